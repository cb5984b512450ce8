import os
from functools import wraps

import db
from flask import Blueprint, Response, abort, request
from twilio.request_validator import RequestValidator
from twilio.rest import Client
from twilio.twiml.messaging_response import MessagingResponse

PUBLIC_URL = os.environ["PUBLIC_URL"].rstrip("/")
AUTH_TOKEN = os.environ["TWILIO_AUTH_TOKEN"]
RESTAURANT = os.getenv("RESTAURANT_NAME", "Our restaurant")

# Callbacks can overtake each other, so a status only ever moves forward.
PROGRESS = {"queued": 0, "sending": 1, "sent": 2, "delivered": 3, "undelivered": 3, "failed": 3}

client = Client(os.environ["TWILIO_ACCOUNT_SID"], AUTH_TOKEN)
validator = RequestValidator(AUTH_TOKEN)
hooks = Blueprint("sms", __name__, url_prefix="/sms")


def page_party(party):
    page = db.one("insert into page (party_id) values (?) returning id", party["id"])
    try:
        message = client.messages.create(
            to=party["phone"],
            from_=os.environ["TWILIO_FROM_NUMBER"],
            body=f"{RESTAURANT}: {party['name']}, your table for {party['size']} is ready. "
            "Reply 1 if you're on your way or 9 to give it up.",
            status_callback=f"{PUBLIC_URL}/sms/status?page={page['id']}",
        )
    except Exception:
        db.query("update page set status = 'failed' where id = ?", page["id"])
        raise
    db.query("update page set sid = ? where id = ?", message.sid, page["id"])


def signed_by_twilio(view):
    @wraps(view)
    def guarded():
        # We sit behind a proxy, so request.url is not the address Twilio called.
        url = PUBLIC_URL + request.path
        if not validator.validate(url, request.form, request.headers.get("X-Twilio-Signature", "")):
            abort(403)
        return view()

    return guarded


@hooks.post("/status")
@signed_by_twilio
def status():
    new = request.form.get("MessageStatus")
    if new in PROGRESS:
        earlier = [s for s, rank in PROGRESS.items() if rank < PROGRESS[new]]
        marks = ",".join("?" * len(earlier))
        db.query(
            f"update page set status = ?, error_code = ? where id = ? and status in ({marks})",
            new,
            request.form.get("ErrorCode"),
            request.args.get("page", type=int),
            *earlier,
        )
    return "", 204


@hooks.post("/reply")
@signed_by_twilio
def reply():
    party = db.one(
        "select * from party where phone = ? and state in ('waiting', 'paged', 'coming') order by id desc",
        request.form.get("From"),
    )
    answer = request.form.get("Body", "").strip()
    twiml = MessagingResponse()

    if party is None:
        twiml.message("You're not on our waitlist at the moment.")
    elif answer == "9":
        db.query("update party set state = 'left' where id = ?", party["id"])
        twiml.message("We've taken you off the list. See you another time!")
    elif answer == "1" and party["state"] != "waiting":
        db.query("update party set state = 'coming' where id = ?", party["id"])
        twiml.message("Great, we'll hold your table for ten minutes.")
    else:
        twiml.message("You're on the list. Reply 9 to leave it.")
    return Response(str(twiml), mimetype="text/xml")
