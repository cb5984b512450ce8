"""Stripe's manners on the wire: keys, forms, versions and errors."""

import re
from functools import cache, reduce
from typing import Any

import orjson

from app.data import data_dir
from app.providers.stripe import (
    FINGERPRINT,
    base,
    credit_notes,
    entitlements,
    forms,
    invoices,
    pages,
    refunds,
    schedules,
    search,
    shapes,
)
from app.providers.stripe.events import StripeWebhooks
from app.providers.stripe.expansion import Expander
from app.providers.stripe.listings import StripeListings
from app.providers.stripe.stories import StripeCatalogue, StripePayments, StripeSubscriptions
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.provider import Idempotency, Provider
from app.twin.refusals import ApiError, Refusal
from app.twin.routes import Operation
from app.twin.stories import Catalogue, Listings, Payments, Subscriptions, Webhooks
from app.twin.timing import HOUR
from app.twin.wire import Request, Response
from app.twin.world import World

__all__ = ["PROVIDER", "credit_notes", "entitlements", "invoices", "pages", "refunds", "schedules", "search"]

_VERSION = re.compile(r"20\d\d-\d\d-\d\d(\.[a-z]+)?(;.*)?")
_FOR_BROWSERS = ("payment_methods.create", "tokens.create")
_WITH_CLIENT_SECRET = tuple(
    f"{kind}_intents.{verb}" for kind in ("payment", "setup") for verb in ("retrieve", "confirm")
)


@cache
def _parameters() -> dict[str, frozenset[str]]:
    """By operation, the top-level parameters that any API version takes."""
    names = orjson.loads((data_dir("specs") / "stripe" / "parameters.json").read_bytes())
    return {operation: frozenset(known.split()) for operation, known in names.items()}


class Stripe(Provider):
    name = "stripe"
    fingerprint = FINGERPRINT
    api = base.api
    api_version = shapes.NEWEST
    time_step = 1.0
    idempotency = Idempotency(replay_header="idempotent-replayed", keeps_server_errors=True)
    failures = (
        "rate_limited",
        "refused",
        "server_error",
        "lost_response",
        "auth_failure",
        "unavailable",
        "rejected",
        "forbidden",
        "timeout",
        "commit_then_error",
    )
    sends_retry_after = False
    retry_schedule = tuple(hours * HOUR for hours in (1, 1, 2, 4, 8, 16, 16, 24))
    stories = {
        Webhooks: StripeWebhooks,
        Payments: StripePayments,
        Subscriptions: StripeSubscriptions,
        Catalogue: StripeCatalogue,
        Listings: StripeListings,
    }
    errors = {
        "no_key": (
            401,
            None,
            "You did not provide an API key. Provide it in the Authorization header, using Bearer auth.",
        ),
        "bad_key": (401, None, "Invalid API Key provided."),
        "rate_limited": (
            429,
            "rate_limit",
            "Request rate limit exceeded. Learn more at https://stripe.com/docs/rate-limits.",
        ),
        "forbidden": (403, None, "The provided key does not have the required permissions for this endpoint."),
        "rejected": (400, None, "Invalid request: a value was not accepted."),
        "server_error": (500, None, "An unknown error occurred"),
        "unavailable": (503, None, "Stripe is temporarily unavailable."),
        "bad_gateway": (502, None, "An error occurred with our connection to Stripe."),
        "malformed": (400, None, ""),
        "missing": (400, "parameter_missing", ""),
        "invalid": (400, None, ""),
    }
    differences = (
        "Tax is calculated only from tax rates. Stripe Tax, Terminal, Issuing, payouts, quotes, test clocks, pending"
        " updates, tiered prices, fractions of a cent and `/v2` are not modelled.",
        "In a proof, a price that a Checkout names with no quantity, beside one with a quantity, counts as metered.",
        "Connect has accounts, onboarding, destination charges and transfers. `Stripe-Account` is ignored, so a direct"
        " charge lands on the platform, and an account's events lack `account`. Customer sessions and ephemeral keys"
        " open nothing.",
        "Only cards and US bank accounts have their details. Other methods succeed at once, or after four days if they"
        " are delayed ones. The dashboard is taken to offer each currency's bank debits, and a method that redirects.",
        "Unknown parameters are refused at the top level, and in a checkout session's line items, `subscription_data`"
        " and `payment_intent_data`. One that any API version takes is accepted in all, except `coupon` and"
        " `promotion_code` from 2025-03-31. An old version may show fields added after it.",
        "An asynchronous capture ends, and search catches up, as soon as the call is answered. Funds are available at"
        " once, less 2.9% + 30, in their own currency.",
        "A renewal is charged an hour after its draft. A failed one is retried after 3, 5 and 7 days, and then the"
        " subscription is canceled: one of the schedules that an account can choose. A resumption is charged at once.",
        "Flexible billing mode prorates as the classic one does. A subscription or checkout takes one discount, and"
        " the buyer takes the first shipping option. Usage is billed only at a renewal.",
        "As at Stripe, a 500 is replayed under its idempotency key, so after `server_error_once` use a new one.",
        "The gaps between webhook retries and the deadline are the twin's own. Requests run one at a time, so an"
        " idempotency key in use never gives 409.",
        "`invoice_pdf` opens the invoice's page. Stripe.js can't be pointed at a twin.",
    )

    def new_settings(self, w: World) -> dict[str, str]:
        return {
            "api_key": f"sk_test_51{w.token(46)}",
            "publishable_key": f"pk_test_51{w.token(46)}",
            "webhook_secret": f"whsec_{w.token(32)}",
            "account_id": f"acct_{w.token(16)}",
            "base_url": "https://api.stripe.com",
        }

    def set_up(self, w: World) -> None:
        w.state["folded_labels"] = True

    def authenticate(self, w: World, operation: Operation | None) -> None:
        key, settings = self.presented_key(w.request), w.settings
        if key and key == settings["api_key"] != settings["publishable_key"]:
            return
        if operation is None or key != settings["publishable_key"]:
            super().authenticate(w, operation)
            return
        request = w.request
        secret = str(forms.decode(f"{request.query}&{request.body.decode(errors='replace')}").get("client_secret"))
        intent = w.get(base.SETUPS if secret.startswith("seti_") else base.INTENTS, secret.partition("_secret_")[0])
        knows = intent and intent["client_secret"] == secret and intent["id"] in request.path.split("/")
        if operation.name not in _FOR_BROWSERS and not (knows and operation.name in _WITH_CLIENT_SECRET):
            raise ApiError(403, "secret_key_required", "This API call cannot be made with a publishable API key.")

    def decode(self, w: World, operation: Operation) -> Params:
        request = w.request
        if (version := request.headers.get("stripe-version")) and not _VERSION.fullmatch(version):
            raise base.misuse(f"Invalid Stripe API version: {version}")
        if request.body and "json" in request.headers.get("content-type", ""):
            raise base.misuse(
                "Invalid request (check that your POST content type is application/x-www-form-urlencoded)."
            )
        if not (request.query or request.body):
            return Params({}, brackets=True)
        values = forms.decode(f"{request.query}&{request.body.decode(errors='replace')}")
        if values and (unknown := values.keys() - _parameters()[operation.name]):
            name = min(unknown)
            raise base.misuse(f"Received unknown parameter: {name}", code="parameter_unknown", param=name)
        return Params(values, brackets=True)

    def client_request(self, settings: dict[str, str], method: str, path: str, query: Json, body: Any) -> Request:
        headers = {
            "authorization": f"Bearer {settings['api_key']}",
            "content-type": "application/x-www-form-urlencoded",
        }
        return Request(
            method, path, forms.encode(query), headers, forms.encode(body or {}).encode(), settings["base_url"]
        )

    def present(self, w: World, operation: Operation, params: Params, result: Any) -> Any:
        version = shapes.caller_version(w)
        shown = shapes.render(w, result, version)
        if "expand" not in params:
            return shown
        return reduce(Expander(w, version, result).expand, params.texts("expand"), shown)

    def respond(self, w: World, status: int, body: Any) -> Response:
        version = shapes.caller_version(w)
        headers = {"content-type": "application/json", "request-id": base.request_id(w)}
        headers["stripe-version"] = (
            version if version == shapes.NEWEST or _VERSION.fullmatch(version) else shapes.NEWEST
        )
        if key := w.request.headers.get("idempotency-key"):
            headers["idempotency-key"] = key
        return Response(status, headers, orjson.dumps(body, option=orjson.OPT_INDENT_2))

    def explain(self, w: World, refusal: Refusal) -> ApiError:
        if refusal.reason == "key_reused":
            message = (
                "Keys for idempotent requests can only be used with the same parameters they were first used with. "
                f"Try using a key other than '{refusal.param}' if you meant to execute a different request."
            )
            return ApiError(400, None, message, type="idempotency_error")
        error = super().explain(w, refusal)
        if refusal.reason == "missing":
            error.message = f"Missing required param: {refusal.param}."
        elif refusal.reason == "invalid" and re.search("an integer|equal to", refusal.message):
            error.code = "parameter_invalid_integer"
        return error

    def error_body(self, w: World, error: ApiError) -> Any:
        body: Json = {"code": error.code, "message": error.message}
        body["type"] = "api_error" if error.status >= 500 else "invalid_request_error"
        if error.code and error.code != "not_modelled":
            body["doc_url"] = f"https://stripe.com/docs/error-codes/{str(error.code).replace('_', '-')}"
        for name, detail in error.details.items():
            body[name] = shapes.render(w, detail, shapes.caller_version(w)) if isinstance(detail, dict) else detail
        return {"error": {name: body[name] for name in sorted(body) if body[name] is not None}}

    def event_payload(self, w: World, record: Json, endpoint: Json | None) -> Any:
        return shapes.event(w, record, (endpoint or {}).get("api_version"))


PROVIDER = Stripe()
