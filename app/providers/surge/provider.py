"""Surge's manners on the wire, and its stories."""

from collections.abc import Sequence
from typing import Any

import orjson

from app.providers.surge import FINGERPRINT, resources
from app.providers.surge.resources import MESSAGES
from app.twin.objects import public
from app.twin.params import Params
from app.twin.provider import Provider, Story
from app.twin.refusals import ApiError
from app.twin.routes import Operation
from app.twin.signing import NOT_ASCII, SignedWebhooks, hex_hmac, svix_secret, svix_signature
from app.twin.stories import Event, Listings, Messages, Outcome, Person, StoryError, Webhooks
from app.twin.wire import Request
from app.twin.world import World


def _text(w: World, to: str) -> str:
    return resources.send(w, Params({"to": to, "body": "Hello."}), w.settings["account_id"])["id"]


class SurgeWebhooks(SignedWebhooks):
    signature_headers = FINGERPRINT.signature_headers
    ordered = False
    oddities = (("data.metadata", {"campaign": NOT_ASCII}),)

    def _delivery(self, event: Event, url: str, at: int, secrets: Sequence[str]) -> tuple[dict[str, str], bytes]:
        body = orjson.dumps(event.payload)
        older = [f"v1={hex_hmac(secret, f'{at}.'.encode() + body)}" for secret in secrets]
        headers = {
            "content-type": "application/json",
            "webhook-id": event.id,
            "webhook-timestamp": str(at),
            "webhook-signature": svix_signature(secrets, event.id, at, body),
            "surge-signature": ",".join([f"t={at}", *older]),
        }
        return headers, body

    def _stir(self) -> None:
        for _ in range(2):
            resources.emit(self.w, "campaign.approved", {"id": resources.new_id(self.w, "cpn"), "status": "active"})


class SurgeMessages(Story, Messages):
    channel = "sms"
    outcomes = ("delivered", "bounced", "soft_bounced", "failed")
    receives = True

    def recipient(self, object_id: str) -> str | None:
        message = self.w.get(MESSAGES, object_id)
        return message["conversation"]["contact"]["phone_number"] if message and "_inbound" not in message else None

    def send(self, to: Person, like: str | None = None) -> str:
        return _text(self.w, to.phone)

    def report(self, message_id: str, outcome: Outcome) -> None:
        if outcome not in self.outcomes:
            raise StoryError(f"Surge has no status for {outcome}.")
        resources.report(self.w, resources.find(self.w, MESSAGES, message_id), outcome)

    def receive(self, sender: Person, text: str) -> None:
        resources.receive(self.w, sender.phone, text)


class SurgeListings(Story, Listings):
    largest_page = resources.PAGE

    def fill(self, request: Request, count: int, *, varied: bool = False) -> list[str]:
        w, found = self.w, resources.api.find(request.method, request.path)
        numbers = [f"+1202{2_000_000 + w.next_number()}" for _ in range(count)]
        with w.quietly():
            if found and found[0].name == "messages.list":
                return [_text(w, number) for number in numbers]
            if found and found[0].name == "contacts.list":
                return [resources.contact_for(w, Params({"phone_number": number}))["id"] for number in numbers]
        raise StoryError(f"The twin can't fill {request.method} {request.path}.")


class Surge(Provider):
    name = "surge"
    fingerprint = FINGERPRINT
    api = resources.api
    time_step = 1.0
    retry_schedule = tuple(min(15 * 2**attempt, 21600) for attempt in range(19))
    stories = {Webhooks: SurgeWebhooks, Messages: SurgeMessages, Listings: SurgeListings}
    errors = {
        "rejected": (422, "validation_error", "The phone number is not valid."),
        "missing": (422, "validation_error", ""),
        "invalid": (422, "validation_error", ""),
    }
    differences = (
        "Checked against the SDKs only. Error types, the page size of 25 and the gaps between the 20 webhook attempts"
        " are the twin's own.",
        "A sandbox has one account and one number. A message is sent and delivered after a second.",
        "`webhook-id` stays the same on a retry, as the Standard Webhooks format asks.",
        "Blasts, campaigns, calls, users and number purchase are not modelled.",
    )

    def new_settings(self, w: World) -> dict[str, str]:
        secrets = {"api_key": f"sk_test_{w.token(40)}", "webhook_secret": svix_secret(w)}
        return secrets | {
            "account_id": resources.new_id(w, "acct"),
            "phone": "+18015550100",
            "base_url": "https://api.surge.app",
        }

    def present(self, w: World, operation: Operation, params: Params, result: Any) -> Any:
        return public(result)

    def error_body(self, w: World, error: ApiError) -> Any:
        detail = {"detail": {error.details["param"]: [error.message]}} if error.details.get("param") else {}
        return {"error": {"type": error.code, "message": error.message} | detail}


PROVIDER = Surge()
