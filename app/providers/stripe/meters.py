"""Meters, and the usage that is reported to them."""

from itertools import pairwise
from typing import Any

from app.providers.stripe import base, customers
from app.providers.stripe.base import METERS, Template, api, emit, find, refuse
from app.twin.objects import Json, Kind
from app.twin.params import Params
from app.twin.timing import DAY, HOUR, MINUTE
from app.twin.world import World

METER = Template(
    "billing.meter",
    "mtr_test",
    "created display_name event_name event_time_window updated",
    customer_mapping={"event_payload_key": "stripe_customer_id", "type": "by_id"},
    default_aggregation={"formula": "sum"},
    livemode=False,
    status="active",
    status_transitions={"deactivated_at": None},
    value_settings={"event_payload_key": "value"},
)
USAGE = Kind("billing.meter_event", index=("_customer",), key="identifier")

_WINDOWS = {"hour": HOUR, "day": DAY}
_OLDEST_EVENT = 35 * DAY
_LONGEST_SUMMARY = 366 * DAY


def _new_meter(w: World, **fields: Any) -> Json:
    return w.add(METERS, METER.new(w, updated=w.seconds, **fields))


def named(w: World, meter_id: str, param: str | None = None) -> Json:
    if base.assumed(w, METERS, meter_id):
        with w.quietly():
            _new_meter(w, id=meter_id, display_name="Usage", event_name=meter_id, _assumed=True)
    return find(w, METERS, meter_id, param)


def _reported(w: World, meter: Json, customer_id: str) -> list[Json]:
    """Nothing tells which event name belongs to a meter that the twin assumed, so it counts them all."""
    name = None if meter.get("_assumed") else meter["event_name"]
    return list(w.select(USAGE, {"_customer": customer_id, "event_name": name}))


def _aggregate(meter: Json, events: list[Json]) -> int:
    formula = meter["default_aggregation"]["formula"]
    if formula == "last":
        return events[-1]["_value"] if events else 0
    return len(events) if formula == "count" else sum(event["_value"] for event in events)


def take_usage(w: World, subscription: Json, item: Json) -> int:
    """What the customer has used of a metered item since it was last billed."""
    meter = w.need(METERS, item["price"]["recurring"]["meter"])
    events = [one for one in _reported(w, meter, subscription["customer"]) if one["timestamp"] >= item["created"]]
    billed, item["_billed_events"] = item.get("_billed_events", 0), len(events)
    return _aggregate(meter, events[billed:])


@api("POST /v1/billing/meters", "billing.meters.create")
def create(w: World, p: Params) -> Json:
    p.require("display_name", "event_name").child("default_aggregation").needed(
        "formula", among=("count", "last", "sum")
    )
    base.unsupported(p, "event_time_window")
    if w.first(METERS, event_name=p.text("event_name"), status="active"):
        raise refuse("An active meter with this event name already exists.", param="event_name")
    meter = _new_meter(w, default_aggregation=p.child("default_aggregation").given("formula"))
    meter.update(p.given("display_name", "event_name"))
    for name in ("customer_mapping", "value_settings"):
        meter[name]["event_payload_key"] = p.child(name).text("event_payload_key", meter[name]["event_payload_key"])
    emit(w, "billing.meter.created", meter)
    return meter


@api("POST /v1/billing/meter_events", "billing.meter_events.create", noun="usage events reported")
def report(w: World, p: Params) -> Json:
    name, payload = p.needed("event_name"), p.require("payload").child("payload")
    meter = w.first(METERS, event_name=name, status="active")
    if meter is None and not w.lenient:
        raise refuse(f"No active meter found for event_name: {name}", param="event_name")
    keys = meter or METER.new(w)
    counted = keys["default_aggregation"]["formula"] == "count" or meter is None
    customer_key, value_key = (keys[part]["event_payload_key"] for part in ("customer_mapping", "value_settings"))
    identifier = p.text("identifier", longest=100) or w.uuid()
    if w.get(USAGE, identifier):
        raise refuse(f"An event already exists with identifier {identifier}.", param="identifier")
    at = p.integer("timestamp", w.seconds, least=int(w.clock) - _OLDEST_EVENT, most=w.seconds + 5 * MINUTE)
    event = {
        "object": USAGE.name,
        "created": w.seconds,
        "event_name": name,
        "identifier": identifier,
        "livemode": False,
    }
    notes = {
        "_customer": payload.needed(customer_key) if meter else payload.text(customer_key),
        "_value": (payload if counted else payload.require(value_key)).integer(value_key, 1, least=-(10**15)),
    }
    return w.add(USAGE, event | {"payload": payload.values, "timestamp": at} | notes)


@api("GET /v1/billing/meters/{id}/event_summaries", "billing.meters.list_event_summaries")
def list_summaries(w: World, p: Params, meter_id: str) -> Json:
    meter, start = named(w, meter_id), p.require("start_time", "end_time").integer("start_time")
    window = _WINDOWS.get(p.text("value_grouping_window", among=_WINDOWS))
    end = p.integer("end_time", least=start + 1, most=start + _LONGEST_SUMMARY if window else 10**15)
    for name in ("start_time", "end_time"):
        if p.integer(name) % (window or MINUTE):
            raise p.invalid(name, "must be aligned with the boundaries of a minute, or of the grouping window")
    events = _reported(w, meter, customers.named(w, p.needed("customer"))["id"])
    summaries = [
        {"id": f"mtrusg_{since}", "object": "billing.meter_event_summary", "livemode": False, "meter": meter["id"]}
        | {"start_time": since, "end_time": until}
        | {"aggregated_value": _aggregate(meter, [one for one in events if since <= one["timestamp"] < until])}
        for since, until in pairwise(range(start, end + 1, window or end - start))
    ]
    return base.listing_of(w, p, summaries[::-1])


api("GET /v1/billing/meters/{id}", "billing.meters.retrieve")(lambda w, _, meter_id: named(w, meter_id))
base.listable(METERS, "billing/meters", "billing.meters", "status")
