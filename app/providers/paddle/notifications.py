"""Events, notification destinations, and how a notification is signed."""

from collections.abc import Sequence
from dataclasses import replace

import orjson

from app.providers.paddle import FINGERPRINT, base, catalogue
from app.providers.paddle.base import DESTINATIONS, PRODUCTS, Page, api
from app.twin import outbox
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.refusals import not_modelled
from app.twin.signing import ESCAPED, NOT_ASCII, SignedWebhooks, hex_hmac
from app.twin.stories import Event
from app.twin.wire import Response
from app.twin.world import EVENTS, World


def new_secret(w: World, destination_id: str) -> str:
    return f"pdl_{destination_id}_{w.token(32)}"


class PaddleWebhooks(SignedWebhooks):
    signature_headers = ("paddle-signature",)
    replays_anew = True
    oddities = (
        ("data.custom_data", {"campaign": ESCAPED}),
        ("data.custom_data", {"campaign": NOT_ASCII}),
        ("data.custom_data", {"campaign": "spring", "2026": 20.0}),
    )

    def _delivery(self, event: Event, url: str, at: int, secrets: Sequence[str]) -> tuple[dict[str, str], bytes]:
        body = orjson.dumps(event.payload)
        signatures = [f"h1={hex_hmac(secret, f'{at}:'.encode() + body)}" for secret in secrets]
        headers = {"content-type": "application/json", "user-agent": "Paddle", "paddle-version": "1"}
        return headers | {"paddle-signature": ";".join([f"ts={at}", *signatures])}, body

    def replayed(self, event: Event) -> Event:
        """A replay is a notification of its own, of the same event."""
        return replace(event, payload=event.payload | {"notification_id": base.new_id(self.w, "ntf")})

    def _stir(self) -> None:
        product = catalogue.new_product(self.w, name="Sticker")
        with base.updating(self.w, PRODUCTS, product):
            product["status"] = "archived"


def _event_type(name: str) -> Json:
    group = name.partition(".")[0].replace("_", " ").capitalize()
    return {"name": name, "description": f"The {name} event.", "group": group, "available_versions": [1]}


@api("GET /event-types", "event_types.list")
def list_event_types(w: World, p: Params) -> list[Json]:
    return [_event_type(name) for name in FINGERPRINT.event_types]


@api("GET /events", "events.list")
def list_events(w: World, p: Params) -> Page:
    types = base.choices(p, "event_type")
    page = base.listing(w, p, EVENTS, keep=(lambda record: record["type"] in types) if types else None)
    events = [{name: value for name, value in one["payload"].items() if name != "notification_id"} for one in page.data]
    return Page(events, page.pagination)


def _apply(w: World, destination: Json, p: Params) -> Json:
    destination.update({name: p.text(name, destination.get(name)) for name in ("description", "destination")})
    destination["active"] = p.flag("active", destination["active"])
    if "subscribed_events" in p:
        destination["subscribed_events"] = [_event_type(name) for name in p.texts("subscribed_events")]
    if not outbox.is_http_url(destination["destination"]):
        raise p.invalid("destination", "must be an http or https URL")
    names = [event["name"] for event in destination["subscribed_events"]]
    secret = destination["endpoint_secret_key"]
    outbox.set_endpoint(w, destination["id"], destination["destination"], names, secret, enabled=destination["active"])
    return w.save(destination)


@api("POST /notification-settings", "notification_settings.create", status=201)
def create(w: World, p: Params) -> Json:
    if p.require("description", "destination", "subscribed_events").needed("type", among=("url", "email")) == "email":
        raise not_modelled("Paddle notifications by email")
    destination_id = base.new_id(w, "ntfset")
    usual = {
        "type": "url",
        "active": True,
        "api_version": 1,
        "include_sensitive_fields": False,
        "traffic_source": "platform",
    }
    return _apply(
        w, w.add(DESTINATIONS, {"id": destination_id, "endpoint_secret_key": new_secret(w, destination_id)} | usual), p
    )


@api("GET /notification-settings/{id}", "notification_settings.get")
def get(w: World, p: Params, destination_id: str) -> Json:
    return base.find(w, DESTINATIONS, destination_id)


@api("PATCH /notification-settings/{id}", "notification_settings.update")
def update(w: World, p: Params, destination_id: str) -> Json:
    return _apply(w, base.find(w, DESTINATIONS, destination_id), p)


@api("DELETE /notification-settings/{id}", "notification_settings.delete")
def delete(w: World, p: Params, destination_id: str) -> Response:
    w.remove(base.find(w, DESTINATIONS, destination_id))
    outbox.remove_endpoint(w, destination_id)
    return Response(204)


@api("GET /notification-settings", "notification_settings.list")
def list_destinations(w: World, p: Params) -> Page:
    return base.listing(w, p, DESTINATIONS, keep=lambda one: p.flag("active") in (None, one["active"]))
