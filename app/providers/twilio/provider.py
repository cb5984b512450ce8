"""Twilio's manners on the wire, and its stories."""

import base64
import hmac
from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

from app.providers.twilio import FINGERPRINT, base, messages, verify
from app.providers.twilio.messages import MESSAGES
from app.twin import filling
from app.twin.objects import Json, public
from app.twin.params import Params, encode_form, flat_form
from app.twin.provider import Provider, Story
from app.twin.refusals import ApiError, Refusal
from app.twin.routes import Operation
from app.twin.signing import NOT_ASCII, SignedWebhooks
from app.twin.stories import Event, Listings, Messages, Outcome, Person, StoryError, Webhooks
from app.twin.wire import Request
from app.twin.world import World

__all__ = ["PROVIDER", "verify"]

_FORM = "application/x-www-form-urlencoded"


def _text(w: World, to: str, sender: str | None = None) -> Json:
    return messages.create(
        w, Params({"To": to, "From": sender or w.settings["phone"], "Body": "Hello."}), w.settings["account_id"]
    )


class TwilioWebhooks(SignedWebhooks):
    signature_headers = ("x-twilio-signature",)
    signs_time = False
    ordered = False
    oddities = (("FromCity", NOT_ASCII), ("FromCountry", ""))

    def _delivery(self, event: Event, url: str, at: int, secrets: Sequence[str]) -> tuple[dict[str, str], bytes]:
        signed = url + "".join(name + value for name, value in sorted(event.payload.items()))
        headers = {
            "content-type": f"{_FORM}; charset=UTF-8",
            "user-agent": "TwilioProxy/1.1",
            "i-twilio-idempotency-token": event.id,
            "x-twilio-signature": base64.b64encode(hmac.digest(secrets[-1].encode(), signed.encode(), "sha1")).decode(),
        }
        return headers, encode_form(event.payload).encode()

    def _stir(self) -> None:
        for _ in range(2):
            messages.become(self.w, _text(self.w, f"+1202555{self.w.digits(4)}"), "queued")


class TwilioMessages(Story, Messages):
    channel = "sms"
    outcomes = ("delivered", "bounced", "soft_bounced", "failed", "unsubscribed")
    coded_outcomes = MappingProxyType({"unsubscribed": "21610"})
    receives = True
    files_field = "MediaUrl"
    bad_address = "+15005550001"

    def recipient(self, object_id: str) -> str | None:
        message = self.w.get(MESSAGES, object_id)
        return message["to"] if message and message["direction"] != "inbound" else None

    def send(self, to: Person, like: str | None = None) -> str:
        return _text(self.w, to.phone)["sid"]

    def report(self, message_id: str, outcome: Outcome) -> None:
        if outcome not in self.outcomes:
            raise StoryError(f"Twilio has no status for {outcome}.")
        messages.report(self.w, base.find(self.w, MESSAGES, message_id), outcome)

    def receive(self, sender: Person, text: str) -> None:
        messages.receive(self.w, sender.phone, text)

    def code_of(self, object_id: str) -> str | None:
        return (self.w.get(verify.VERIFICATIONS, object_id) or {}).get("_code")

    def receive_files(self, sender: Person, text: str, types: Sequence[str]) -> list[str]:
        return messages.receive(self.w, sender.phone, text, types)


class TwilioListings(Story, Listings):
    largest_page = base.LARGEST_PAGE

    def fill(self, request: Request, count: int, *, varied: bool = False) -> list[str]:
        found, p = base.api.find(request.method, request.path), Params(flat_form(request.query))
        if not found or found[0].name != "messages.list":
            raise StoryError(f"The twin can't fill {request.method} {request.path}.")

        def make(ends: Json, _: int) -> str:
            message = _text(self.w, ends.get("To") or "+14155550100", ends.get("From"))
            messages.report(self.w, message, "delivered")
            return message["sid"]

        ends = p.given("To", "From")
        excluded = [ends | {end: "+12025550199"} for end in ends if varied and ends[end]]
        with self.w.quietly():
            return filling.interleaved(count, make, ends, excluded)


class Twilio(Provider):
    name = "twilio"
    fingerprint = FINGERPRINT
    api = base.api
    sends_retry_after = False
    failures = (
        "rejected",
        "auth_failure",
        "rate_limited",
        "server_error",
        "forbidden",
        "refused",
        "lost_response",
        "timeout",
        "commit_then_error",
    )
    stories = {Webhooks: TwilioWebhooks, Messages: TwilioMessages, Listings: TwilioListings}
    errors = {
        "no_key": (401, 20003, "Authentication Error - No credentials provided"),
        "bad_key": (401, 20003, "Authenticate"),
        "rate_limited": (429, 20429, "Too Many Requests"),
        "forbidden": (403, 20403, "Forbidden"),
        "rejected": (400, 20001, "A parameter is not valid"),
        "unavailable": (503, 20503, "Service is unavailable. Please try again"),
        "server_error": (500, 20500, "An internal server error has occurred"),
        "bad_gateway": (503, 20503, "Service is unavailable. Please try again"),
        "malformed": (400, 20001, ""),
        "missing": (400, 20001, ""),
        "invalid": (400, 20001, ""),
        "not_modelled": (400, 20001, ""),
    }
    differences = (
        "Any `From` is accepted, and a number is checked for its form only. The magic test numbers give their errors.",
        "A message is sent and delivered after a second, with a callback for each. `price` stays null, and outgoing"
        " media and content templates are not fetched. A received file is one pixel, served with no redirect.",
        "STOP blocks every sender of the account, not just the one that it went to. TwiML in an answer is"
        " logged, not run.",
        "A sandbox's own endpoints get every status callback and inbound message, signed with the auth token.",
        "Voice, Conversations, number purchase and API keys are not modelled. Lists page forwards only.",
    )

    def new_settings(self, w: World) -> dict[str, str]:
        token = w.hex(32)
        sids = {
            "account_id": base.sid(w, "AC"),
            "service_id": base.sid(w, "VA"),
            "messaging_service_id": base.sid(w, "MG"),
        }
        return {
            "api_key": token,
            "webhook_secret": token,
            "phone": "+15005550006",
            "base_url": "https://api.twilio.com",
        } | sids

    def decode(self, w: World, operation: Operation) -> Params:
        return Params(flat_form(f"{w.request.query}&{w.request.body.decode(errors='replace')}"))

    def client_request(self, settings: dict[str, str], method: str, path: str, query: Json, body: Any) -> Request:
        credentials = base64.b64encode(f"{settings['account_id']}:{settings['api_key']}".encode()).decode()
        headers = {"authorization": f"Basic {credentials}", "content-type": _FORM}
        return Request(
            method, path, encode_form(query), headers, encode_form(body or {}).encode(), settings["base_url"]
        )

    def present(self, w: World, operation: Operation, params: Params, result: Any) -> Any:
        return public(result)

    def explain(self, w: World, refusal: Refusal) -> ApiError:
        if refusal.reason == "rejected" and w.operation == "messages.create":
            return ApiError(400, 21211, "Invalid 'To' Phone Number")
        if refusal.reason == "rejected" and w.operation.startswith("verifications."):
            return ApiError(400, 60200, "Invalid parameter `To`")
        return super().explain(w, refusal)

    def error_body(self, w: World, error: ApiError) -> Any:
        more_info = f"https://www.twilio.com/docs/errors/{error.code}"
        return {"code": error.code, "message": error.message, "more_info": more_info, "status": error.status}

    def retry_gap(self, url: str, attempts: int, status: int | None, *, timed_out: bool = False) -> float | None:
        """One retry if the connection failed, unless the URL's fragment says otherwise, as in `#rc=3&rp=5xx`."""
        overrides = Params(flat_form(url.partition("#")[2]))
        count, policies = str(overrides.get("rc", "1")), set(str(overrides.get("rp", "ct")).split(","))
        failure = {"rt" if timed_out else "ct"} if status is None else {f"{status // 100}xx"}
        allowed = min(int(count), 5) if count in tuple("0123456789") else 1
        return 1.0 if attempts <= allowed and policies & (failure | {"all"}) else None


PROVIDER = Twilio()
