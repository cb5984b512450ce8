"""Events, webhook endpoints, and how a webhook is signed."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import orjson

from app.providers.stripe import base, discounts, shapes
from app.providers.stripe.base import ENDPOINTS, Template, api, find, refuse
from app.twin import outbox
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.signing import ESCAPED, NOT_ASCII, SignedWebhooks, hex_hmac
from app.twin.stories import Event
from app.twin.world import EVENTS, World

ENDPOINT = Template(
    "webhook_endpoint",
    "we",
    "api_version application created description enabled_events url",
    livemode=False,
    metadata={},
    status="enabled",
)


class StripeWebhooks(SignedWebhooks):
    signature_headers = ("stripe-signature",)
    ordered = False
    oddities = (
        ("data.object.metadata", {"campaign": "spring", "2026": "yes"}),
        ("data.object.metadata", {"campaign": NOT_ASCII}),
        ("data.object.metadata", {"campaign": ESCAPED}),
        ("data.object.application_fee_percent", 20.0),
    )

    def _delivery(self, event: Event, url: str, at: int, secrets: Sequence[str]) -> tuple[dict[str, str], bytes]:
        body = orjson.dumps(event.payload, option=orjson.OPT_INDENT_2)
        signed = f"{at}.".encode() + body
        signatures = [f"v1={hex_hmac(secret, signed)}" for secret in secrets]
        # Test mode adds a `v0` that no secret verifies.
        signature = ",".join([f"t={at}", *signatures, f"v0={hex_hmac('v0', signed)}"])
        headers = {
            "content-type": "application/json; charset=utf-8",
            "user-agent": "Stripe/1.0 (+https://stripe.com/docs/webhooks)",
            "accept": "*/*; q=0.5, application/xml",
            "cache-control": "no-cache",
            "stripe-signature": signature,
        }
        return headers, body

    def _stir(self) -> None:
        w = self.w
        coupon = discounts.new_coupon(w, percent_off=5.0)
        with base.updating(w, coupon, "coupon.updated"):
            coupon["name"] = "Five percent"
        w.remove(coupon)
        base.emit(w, "coupon.deleted", coupon)


@api("GET /v1/events/{id}", "events.retrieve")
def retrieve(w: World, p: Params, event_id: str) -> Json:
    record = w.get(EVENTS, event_id)
    if record is None:
        raise base.no_such("event", event_id)
    return shapes.event(w, record)


@api("GET /v1/events", "events.list")
def list_events(w: World, p: Params) -> Json:
    base.unsupported(p, "delivery_success")
    patterns = p.texts("types") or [p.text("type", "*")]
    exact = patterns[0] if len(patterns) == 1 and "*" not in patterns[0] else None
    page = base.listing(w, p, EVENTS, {"type": exact}, lambda one: any(fnmatchcase(one["type"], x) for x in patterns))
    return page | {"data": [shapes.event(w, record) for record in page["data"]]}


def _apply(w: World, endpoint: Json, p: Params) -> Json:
    endpoint.update(p.given("description"), metadata=base.metadata(p, endpoint["metadata"]))
    endpoint.update(
        url=p.text("url", endpoint["url"]), enabled_events=p.texts("enabled_events") or endpoint["enabled_events"]
    )
    if not outbox.is_http_url(endpoint["url"]):
        raise refuse(
            "Invalid URL: An explicit scheme (such as https) must be provided.", code="url_invalid", param="url"
        )
    if "disabled" in p:
        endpoint["status"] = "disabled" if p.flag("disabled") else "enabled"
    more = {"enabled": endpoint["status"] == "enabled", "api_version": endpoint["api_version"]}
    outbox.set_endpoint(w, endpoint["id"], endpoint["url"], endpoint["enabled_events"], endpoint["_secret"], **more)
    return w.save(endpoint)


@api("POST /v1/webhook_endpoints", "webhook_endpoints.create")
def create_endpoint(w: World, p: Params) -> Json:
    p.require("url", "enabled_events")
    endpoint = w.add(ENDPOINTS, ENDPOINT.new(w, api_version=p.text("api_version"), _secret=f"whsec_{w.token(32)}"))
    return _apply(w, endpoint, p) | {"secret": endpoint["_secret"]}


@api("POST /v1/webhook_endpoints/{id}", "webhook_endpoints.update")
def update_endpoint(w: World, p: Params, endpoint_id: str) -> Json:
    return _apply(w, find(w, ENDPOINTS, endpoint_id), p)


@api("DELETE /v1/webhook_endpoints/{id}", "webhook_endpoints.delete")
def delete_endpoint(w: World, p: Params, endpoint_id: str) -> Json:
    endpoint = find(w, ENDPOINTS, endpoint_id)
    w.remove(endpoint)
    outbox.remove_endpoint(w, endpoint_id)
    return base.deleted(endpoint)


@api("GET /v1/webhook_endpoints", "webhook_endpoints.list")
def list_endpoints(w: World, p: Params) -> Json:
    return base.listing(w, p, ENDPOINTS)


base.readable(ENDPOINTS, "webhook_endpoints", "webhook_endpoints")
