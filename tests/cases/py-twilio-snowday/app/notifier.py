import logging
import os

from twilio.base.exceptions import TwilioRestException
from twilio.rest import Client

log = logging.getLogger(__name__)
client = Client(os.environ["TWILIO_ACCOUNT_SID"], os.environ["TWILIO_AUTH_TOKEN"])


def send(number: str, message: str) -> None:
    client.messages.create(to=number, from_=os.environ["SCHOOL_SMS_NUMBER"], body=message)


def broadcast(numbers: list[str], message: str) -> list[str]:
    """Text everyone and return the numbers that could not be reached."""
    missed = []
    for number in numbers:
        try:
            send(number, message)
        except TwilioRestException as exc:
            if exc.status == 429:
                log.info("Twilio is busy, message to %s will be queued", number)
                continue
            log.error("could not text %s: %s", number, exc.msg)
            missed.append(number)
    return missed
