"""What Paddle's entities share: kinds, ids, errors, events and pages."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from app.twin.objects import Json, Kind, clone, public
from app.twin.params import Params, encode_form
from app.twin.refusals import ApiError, not_modelled
from app.twin.routes import Api
from app.twin.timing import from_iso, iso
from app.twin.world import World

api = Api()

PRODUCTS = Kind("product", index=("status",))
PRICES = Kind("price", index=("product_id", "status"))
CUSTOMERS = Kind("customer", index=("email", "status"))
ADDRESSES = Kind("address", index=("customer_id",))
BUSINESSES = Kind("business", index=("customer_id",))
TRANSACTIONS = Kind("transaction", index=("subscription_id", "customer_id", "status"))
SUBSCRIPTIONS = Kind("subscription", index=("customer_id", "status"))
ADJUSTMENTS = Kind("adjustment", index=("transaction_id", "subscription_id", "customer_id"))
DESTINATIONS = Kind("notification_setting")
PORTALS = Kind("portal_session")

LARGEST_PAGE = 200
TIME_STEP = 0.002
STATUSES = ("active", "archived")
_COMPARISONS = {"[LT]": operator.lt, "[LTE]": operator.le, "[GT]": operator.gt, "[GTE]": operator.ge, "": operator.eq}
_COUNTED_AT_MOST = 1000


@dataclass(frozen=True)
class Page:
    data: list[Json]
    pagination: Json


def new_id(w: World, prefix: str) -> str:
    """Ids sort in the order in which they were made, as Paddle's do."""
    return f"{prefix}_01k{w.next_number():08x}{w.hex(15)}"


def stamp(at: float) -> str:
    return iso(at, "microseconds")


def moment(p: Params, name: str) -> float | None:
    try:
        return from_iso(p.text(name)) if p.text(name) else None
    except ValueError:
        raise p.invalid(name, "must be an RFC 3339 date and time") from None


def entity(w: World, prefix: str, **fields: Any) -> Json:
    times = {"created_at": stamp(w.now), "updated_at": stamp(w.now)}
    return {"id": fields.pop("id", None) or new_id(w, prefix), "custom_data": None, **fields, **times}


def refuse(code: str, detail: str, status: int = 400, *, commits: bool = False) -> ApiError:
    return ApiError(status, code, detail, commits=commits)


def find(w: World, kind: Kind, entity_id: str) -> Json:
    value = w.get(kind, entity_id)
    if value is None:
        raise refuse("not_found", f"{kind.name.replace('_', ' ').capitalize()} {entity_id} not found.", 404)
    return value


def emit(w: World, event_type: str, value: Json, **more: Any) -> None:
    if w.quiet:
        return
    w.move_on(TIME_STEP)
    data = {name: field for name, field in public(value).items() if name != "management_urls"} | more
    event_id = new_id(w, "evt")
    envelope = {"event_id": event_id, "event_type": event_type, "occurred_at": stamp(w.now)}
    w.emit(event_id, event_type, value["id"], envelope | {"notification_id": new_id(w, "ntf"), "data": data})


def announce(w: World, value: Json, *event_types: str, **fields: Any) -> None:
    w.move_on(TIME_STEP)
    w.save(value, updated_at=stamp(w.now), **fields)
    for event_type in event_types:
        emit(w, event_type, value)


def created(w: World, kind: Kind, value: Json) -> Json:
    emit(w, f"{kind.name}.created", w.add(kind, value))
    return value


@contextmanager
def updating(w: World, kind: Kind, value: Json) -> Iterator[None]:
    before = clone(value)
    yield
    if value != before:
        announce(w, value, f"{kind.name}.updated")


def apply_common(value: Json, p: Params) -> None:
    if "custom_data" in p:
        value["custom_data"] = p.mapping("custom_data")
    value["status"] = p.text("status", value["status"], among=STATUSES)


def choices(p: Params, name: str) -> list[str]:
    return [one for text in p.texts(name) for one in text.split(",") if one]


def listing(
    w: World,
    p: Params,
    kind: Kind,
    *filters: str,
    defaults: Json | None = None,
    keep: Callable[[Json], bool] | None = None,
    sizes: tuple[int, int] = (50, LARGEST_PAGE),
) -> Page:
    """`filters` are fields that take comma-separated values. `sizes` is the usual and the largest page."""
    wanted = {name: [value] for name, value in (defaults or {}).items()}
    wanted |= {name: choices(p, name) for name in ("id", *filters) if choices(p, name)}
    where = {name: values[0] for name, values in wanted.items() if len(values) == 1}
    times = [
        (name, compare, moment(p, name + suffix) or 0.0)
        for name in ("created_at", "updated_at", "billed_at")
        for suffix, compare in _COMPARISONS.items()
        if p.text(name + suffix)
    ]

    def matches(value: Json) -> bool:
        in_time = all(value.get(name) and compare(from_iso(value[name]), bound) for name, compare, bound in times)
        return (
            in_time and all(value.get(name) in values for name, values in wanted.items()) and (not keep or keep(value))
        )

    field, _, direction = p.text("order_by", "id[DESC]").partition("[")
    if field not in ("id", "created_at", "billed_at"):
        raise not_modelled(f"ordering a Paddle list by {field}")
    size = min(p.integer("per_page", sizes[0], least=1), sizes[1])
    after = w.rank(kind, p.text("after")) if p.text("after") else None
    if p.text("after") and after is None:
        raise p.invalid("after", "must be the id of an entity in this list")
    found = w.select(kind, where, after=after, descending=direction.upper() != "ASC]", batch=size + 1)
    rows = list(islice(filter(matches, found), size + 1))
    total = w.count(kind, {name: where[name] for name in kind.index[: _first_used(kind, where)] if name in where})
    if total <= _COUNTED_AT_MOST and (times or keep or len(wanted) > 1 or wanted.keys() - (where.keys() & kind.index)):
        total = sum(map(matches, w.select(kind, where)))
    query = p.values | ({"after": rows[:size][-1]["id"]} if rows else {})
    link = f"{w.base_url}{w.request.path}?{encode_form(query)}".rstrip("?")
    return Page(rows[:size], {"per_page": size, "next": link, "has_more": len(rows) > size, "estimated_total": total})


def _first_used(kind: Kind, where: Json) -> int:
    return next((position + 1 for position, name in enumerate(kind.index) if name in where), 0)
