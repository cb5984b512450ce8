"""Resend's manners on the wire, and its stories."""

from email.utils import parseaddr
from typing import Any

from app.providers.resend import FINGERPRINT, account, base, contacts, emails
from app.twin.objects import public
from app.twin.params import Params, flat_form
from app.twin.provider import Idempotency, Provider, Story
from app.twin.refusals import ApiError, Refusal
from app.twin.routes import Operation
from app.twin.signing import NOT_ASCII, SVIX_RETRIES, SvixWebhooks, svix_secret
from app.twin.stories import OTHER_SOFT_BOUNCES, Listings, Messages, Outcome, Person, StoryError, Webhooks
from app.twin.wire import Request
from app.twin.world import World


def _greet(w: World, address: str, sender: str | None = None) -> str:
    message = {"from": sender or w.settings["inbox"], "to": address, "subject": "Hello", "text": "Hello."}
    return emails.send(w, Params(message))["id"]


class ResendWebhooks(SvixWebhooks):
    oddities = (("data", {"headers": [{"name": "X-Campaign", "value": NOT_ASCII}]}),)

    def _stir(self) -> None:
        domain = account.create_domain(self.w, Params({"name": f"{self.w.hex(8)}.example.com"}))
        account.delete_domain(self.w, Params({}), domain["id"])


class ResendMessages(Story, Messages):
    channel = "email"
    outcomes = ("delivered", "bounced", "soft_bounced", "complained", "failed", "delayed")
    soft_bounces = OTHER_SOFT_BOUNCES
    receives = True

    def recipient(self, object_id: str) -> str | None:
        email = self.w.get(base.EMAILS, object_id)
        return parseaddr(email["to"][0])[1] if email else None

    def send(self, to: Person, like: str | None = None) -> str:
        return _greet(self.w, to.email, (self.w.get(base.EMAILS, like) or {}).get("from"))

    def report(self, message_id: str, outcome: Outcome) -> None:
        emails.report(self.w, base.find(self.w, base.EMAILS, message_id), outcome)

    def receive(self, sender: Person, text: str) -> None:
        emails.receive(self.w, sender, text)


class ResendListings(Story, Listings):
    largest_page = base.LARGEST_PAGE

    def fill(self, request: Request, count: int, *, varied: bool = False) -> list[str]:
        w, found = self.w, base.api.find(request.method, request.path)
        addresses = [f"reader-{w.hex(8)}@example.com" for _ in range(count)]
        with w.quietly():
            if found and found[0].name == "emails.list":
                return [_greet(w, address) for address in addresses]
            if found and found[0].name == "contacts.list":
                segments = found[1] or Params(flat_form(request.query)).texts("segment_id")
                return [
                    contacts.create(w, Params({"email": one, "first_name": "Sam", "last_name": "Rivera"}), *segments)[
                        "id"
                    ]
                    for one in addresses
                ]
        raise StoryError(f"The twin can't fill {request.method} {request.path}.")


class Resend(Provider):
    name = "resend"
    fingerprint = FINGERPRINT
    api = base.api
    time_step = 0.002
    idempotency = Idempotency(longest=256, operations=("emails.send", "emails.send_batch"))
    failures = (
        "rate_limited",
        "forbidden",
        "rejected",
        "server_error",
        "auth_failure",
        "refused",
        "lost_response",
        "timeout",
        "commit_then_error",
    )
    retry_schedule = SVIX_RETRIES
    stories = {Webhooks: ResendWebhooks, Messages: ResendMessages, Listings: ResendListings}
    errors = {
        "no_key": (401, "missing_api_key", "Missing API Key"),
        "bad_key": (401, "validation_error", "API key is invalid"),
        "rate_limited": (
            429,
            "rate_limit_exceeded",
            "Too many requests. Please limit the number of requests per second.",
        ),
        "forbidden": (403, "validation_error", "The domain is not verified. Please, add and verify your domain."),
        "rejected": (422, "validation_error", "Invalid `to` field. The address was not accepted."),
        "unavailable": (503, "application_error", "The service is temporarily unavailable."),
        "server_error": (500, "application_error", "An unexpected error occurred."),
        "bad_gateway": (502, "application_error", "Bad gateway."),
        "malformed": (400, "validation_error", ""),
        "missing": (422, "missing_required_field", ""),
        "invalid": (422, "validation_error", ""),
        "key_reused": (
            409,
            "invalid_idempotent_request",
            "Same idempotency key used with a different request payload.",
        ),
    }
    differences = (
        "Any `from` address is accepted, and a domain verifies at once, with no DNS.",
        "An email is delivered after a second. `bounced@resend.dev` and `complained@resend.dev` do as they say.",
        "Attachments are accepted but not kept. Opens, clicks, suppression, broadcasts, templates, topics and API keys"
        " are not modelled.",
        "`scheduled_at` takes ISO 8601 or `in N seconds`, `minutes`, `hours` or `days`, and no other wording.",
        "A field that was not given reads back as null, where Resend's spec says string.",
    )

    def new_settings(self, w: World) -> dict[str, str]:
        return {
            "api_key": f"re_{w.token(8)}_{w.token(24)}",
            "webhook_secret": svix_secret(w),
            "inbox": "hello@example.com",
            "base_url": "https://api.resend.com",
        }

    def present(self, w: World, operation: Operation, params: Params, result: Any) -> Any:
        return public(result)

    def explain(self, w: World, refusal: Refusal) -> ApiError:
        error = super().explain(w, refusal)
        if refusal.reason == "missing":
            error.message = f"Missing `{refusal.param}` field."
        elif refusal.reason == "rate_limited":
            error.headers |= {
                "ratelimit-limit": "2",
                "ratelimit-remaining": "0",
                "ratelimit-reset": str(refusal.seconds),
            }
        return error

    def error_body(self, w: World, error: ApiError) -> Any:
        return {"statusCode": error.status, "name": error.code, "message": error.message}


PROVIDER = Resend()
