"""Webhook endpoints, and the queue of deliveries to them. The twin decides what is due; its host sends it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from app.errors import BadInput, NotFound
from app.twin import faults
from app.twin.objects import Json, Kind
from app.twin.provider import Provider
from app.twin.stories import Webhooks
from app.twin.timing import due_rank
from app.twin.wire import Request
from app.twin.world import World

ENDPOINTS = Kind("twin.endpoint", internal=True)
DELIVERIES = Kind("twin.delivery", index=("event_id",), internal=True)
QUEUE = Kind("twin.queue", index=("delivery",), internal=True)

MAX_ENDPOINTS = 16
LEASE_SECONDS = 60
_KEPT_ANSWER = 1000


@dataclass(frozen=True, slots=True)
class Attempt:
    """A signed request to send now. Report how it went with `Outbox.record`."""

    delivery_id: str
    event_id: str
    event_type: str
    url: str
    request: Request
    timeout: float


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False


def set_endpoint(w: World, endpoint_id: str, url: str, events: Sequence[str], secret: str, **more: Any) -> Json:
    """Add or replace an endpoint. `more` is `enabled`, `api_version`, or what the provider's `wants` reads."""
    fields = {"id": endpoint_id, "url": url, "events": list(events), "secret": secret, "enabled": True} | more
    if endpoint := w.get(ENDPOINTS, endpoint_id):
        return w.save(endpoint, **fields)
    if not is_http_url(url):
        raise BadInput(cause=f"{url!r} is not an http or https URL.", next_step="Give the webhook route's full URL.")
    if w.next_number("endpoints") > MAX_ENDPOINTS:
        raise BadInput(cause=f"A twin holds at most {MAX_ENDPOINTS} webhook endpoints.", next_step="Delete one.")
    return w.add(ENDPOINTS, fields)


def remove_endpoint(w: World, endpoint_id: str) -> bool:
    endpoint = w.get(ENDPOINTS, endpoint_id)
    if endpoint:
        w.remove(endpoint)
        w.state["endpoints"] -= 1
    return endpoint is not None


def enqueue(w: World, event: Json, url: str | None) -> None:
    targets: list[tuple[str | None, str]] = [(None, url)] if url else []
    for endpoint in w.select(ENDPOINTS) if w.state.get("endpoints") else ():
        wanted = any(fnmatchcase(event["type"], pattern) for pattern in endpoint["events"])
        if wanted and endpoint["enabled"] and endpoint["url"] != url and w.provider.wants(endpoint, event):
            targets.append((endpoint["id"], endpoint["url"]))
    if not targets:
        return
    hit = faults.hit(w.state, w.clock, faults.WEBHOOK_KINDS, (event["type"],))
    fault = hit.kind if hit else None
    due = min(w.now, w.clock)
    held = w.state.pop("held_deliveries", [])
    for endpoint_id, target in targets:
        delivery = _new_delivery(w, event["id"], event["type"], endpoint_id, target, fault)
        if hit and fault == "webhook_dropped":
            delivery["status"] = "dropped"
        elif hit and fault in ("webhook_delayed", "webhook_reordered"):
            _queue(w, delivery, due + (hit.seconds or 5))
        else:
            _queue(w, delivery, due)
        if fault == "webhook_repeated":
            _queue(w, _new_delivery(w, event["id"], event["type"], endpoint_id, target, fault), due)
        if fault == "webhook_reordered" and not held:
            w.state["held_deliveries"] = [*w.state.get("held_deliveries", ()), delivery["id"]]
    for delivery_id in held:
        overtaken = w.need(DELIVERIES, delivery_id)
        if overtaken["status"] == "pending" and not overtaken["attempts"] and not overtaken["leased"]:
            _queue(w, overtaken, due)
    if held and fault == "webhook_reordered":
        _release_first(w, event["id"], held, due)


def _release_first(w: World, event_id: str, held: list[str], due: float) -> None:
    """The second event of a swapped pair goes out at once, ahead of the first."""
    for delivery in [*w.select(DELIVERIES, {"event_id": event_id}), *(w.need(DELIVERIES, one) for one in held)]:
        if delivery["status"] == "pending" and not delivery["attempts"] and not delivery["leased"]:
            _queue(w, delivery, due)


def _new_delivery(w: World, event_id: str, event_type: str, endpoint: str | None, url: str, fault: str | None) -> Json:
    delivery: Json = {
        "id": f"dlv_{w.token(20)}",
        "event_id": event_id,
        "event_type": event_type,
        "endpoint_id": endpoint,
        "url": url,
        "status": "pending",
        "fault": fault,
        "created_at": w.now,
        "next_attempt_at": None,
        "leased": False,
        "attempts": [],
    }
    return w.add(DELIVERIES, delivery)


def _queue(w: World, delivery: Json, due: float) -> None:
    if delivery["next_attempt_at"] is not None:
        _unqueue(w, delivery)
    number = w.next_number()
    w.append(QUEUE, {"id": number, "delivery": delivery["id"], "due": due}, due_rank(due, number))
    w.save(delivery, next_attempt_at=due)
    w.state["next_delivery"] = min(due, w.state.get("next_delivery") or due)


def _unqueue(w: World, delivery: Json) -> None:
    for entry in list(w.select(QUEUE, {"delivery": delivery["id"]})):
        w.remove(entry)
    w.save(delivery, next_attempt_at=None)


class Outbox:
    def __init__(self, provider: Provider, w: World) -> None:
        self._provider = provider
        self._world = w

    def add_endpoint(self, url: str, events: Sequence[str] = ("*",), *, secret: str | None = None) -> Json:
        """Send the events whose types match to `url`, signed with the twin's webhook secret by default."""
        with self._world as w:
            return dict(set_endpoint(w, f"ep_{w.token(20)}", url, events, secret or w.settings["webhook_secret"]))

    def remove_endpoint(self, endpoint_id: str) -> None:
        with self._world as w:
            if not remove_endpoint(w, endpoint_id):
                raise NotFound(cause=f"There is no webhook endpoint {endpoint_id!r}.", next_step="List the endpoints.")

    def endpoints(self) -> list[Json]:
        with self._world as w:
            return list(w.select(ENDPOINTS))

    def deliveries(self, *, limit: int = 100, before: str | None = None, event_id: str | None = None) -> list[Json]:
        """The delivery log, newest first. `status` is pending, delivered, failed or dropped."""
        with self._world as w:
            after = w.rank(DELIVERIES, before) if before else None
            return list(islice(w.select(DELIVERIES, {"event_id": event_id}, after=after, descending=True), limit))

    def claim(self, limit: int = 20) -> list[Attempt]:
        """The deliveries that are due, in order. One that is never recorded comes due again after a minute."""
        with self._world as w:
            attempts: list[Attempt] = []
            clock = w.clock
            while len(attempts) < limit and (w.state.get("next_delivery") or clock + 1) <= clock:
                entry = w.first(QUEUE)
                if entry and entry["due"] <= clock:
                    attempts += self._lease(w, w.need(DELIVERIES, entry["delivery"]))
                self._note_next(w)
            return attempts

    def record(
        self,
        delivery_id: str,
        status: int | None,
        *,
        answer: str = "",
        error: str | None = None,
        timed_out: bool = False,
    ) -> Json:
        """Note the receiver's HTTP status, or the `error` that kept it from answering, and plan the retry."""
        with self._world as w:
            delivery = self._delivery(w, delivery_id)
            if delivery["fault"] == "webhook_unacknowledged" and not delivery["attempts"] and status is not None:
                status, error = None, f"The receiver answered {status}, but the armed fault lost that answer."
            attempt = {"at": w.clock, "status": status, "answer": answer[:_KEPT_ANSWER], "error": error}
            _unqueue(w, delivery)
            w.save(delivery, leased=False, attempts=[*delivery["attempts"], attempt])
            if status is not None and self._provider.acknowledged(status):
                delivery["status"] = "delivered"
            elif (
                gap := self._provider.retry_gap(delivery["url"], len(delivery["attempts"]), status, timed_out=timed_out)
            ) is None:
                delivery["status"] = "failed"
            else:
                # Counted from when it was due, so that moving the clock on brings every retry that falls in between.
                _queue(w, delivery, delivery.get("was_due_at", w.clock) + gap)
            self._note_next(w)
            return dict(delivery)

    def resend(self, delivery_id: str) -> Json:
        """Queue the same event for the same URL again, as a new delivery."""
        with self._world as w:
            old = self._delivery(w, delivery_id)
            new = _new_delivery(w, old["event_id"], old["event_type"], old["endpoint_id"], old["url"], None)
            _queue(w, new, w.clock)
            return dict(new)

    def _lease(self, w: World, delivery: Json) -> list[Attempt]:
        endpoint = w.get(ENDPOINTS, delivery["endpoint_id"])
        if delivery["endpoint_id"] and not (endpoint and endpoint["enabled"]):
            _unqueue(w, delivery)
            delivery["status"] = "dropped"
            return []
        w.save(delivery, leased=True, was_due_at=delivery["next_attempt_at"])
        _queue(w, delivery, w.clock + LEASE_SECONDS)
        event = w.provider.event(w, delivery["event_id"], endpoint)
        webhooks = self._provider.stories[Webhooks](w)
        url = delivery["url"].partition("#")[0]
        request = webhooks.request(event, url, at=w.wall(), secrets=[endpoint["secret"]] if endpoint else ())
        for header in webhooks.signature_headers if endpoint and not endpoint["secret"] else ():
            del request.headers[header]
        return [Attempt(delivery["id"], event.id, event.type, url, request, self._provider.webhook_timeout)]

    @staticmethod
    def _note_next(w: World) -> None:
        entry = w.first(QUEUE)
        w.state["next_delivery"] = entry and entry["due"]

    @staticmethod
    def _delivery(w: World, delivery_id: str) -> Json:
        delivery = w.get(DELIVERIES, delivery_id)
        if delivery is None:
            raise NotFound(cause=f"There is no delivery {delivery_id!r}.", next_step="List the deliveries.")
        return delivery
