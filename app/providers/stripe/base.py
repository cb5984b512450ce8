"""What Stripe's resources share: kinds, ids, errors, metadata, events and lists."""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any

import orjson

from app.twin.objects import Json, Kind, clone
from app.twin.params import Params
from app.twin.refusals import ApiError, not_modelled
from app.twin.routes import Api
from app.twin.world import World

api = Api()


def _folded(value: Json) -> list[tuple[str, str]]:
    """What apps search by. A search matches in any case."""
    email = value.get("email") or (value.get("customer_details") or {}).get("email")
    found = [(f"metadata.{key}", text) for key, text in value["metadata"].items()]
    return [(name, text.lower()) for name, text in (*found, ("folded_email", email)) if text]


CUSTOMERS = Kind("customer", index=("email",), labels=_folded)
METHODS = Kind("payment_method", index=("customer",))
TOKENS = Kind("token")
INTENTS = Kind("payment_intent", index=("customer",), labels=_folded)
SETUPS = Kind("setup_intent", index=("customer",))
CHARGES = Kind("charge", index=("payment_intent", "customer"), labels=_folded)
REFUNDS = Kind("refund", index=("charge", "payment_intent"))
DISPUTES = Kind("dispute", index=("charge", "payment_intent"))
MOVEMENTS = Kind("balance_transaction", index=("source", "type"))
PRODUCTS = Kind("product", stamps=("updated",))
PRICES = Kind("price", index=("lookup_key", "product"))
COUPONS = Kind("coupon")
PROMOTIONS = Kind("promotion_code", index=("_code",))
DISCOUNTS = Kind("discount")
SUBSCRIPTIONS = Kind("subscription", index=("_item_ids", "customer", "status"), labels=_folded)
INVOICES = Kind("invoice", index=("subscription", "customer", "status"), labels=_folded)
INVOICE_ITEMS = Kind("invoiceitem", index=("invoice", "_pending_for", "customer"))
SESSIONS = Kind("checkout.session", index=("payment_intent", "subscription", "customer", "status"), labels=_folded)
PORTALS = Kind("billing_portal.session")
ENDPOINTS = Kind("webhook_endpoint")

PORTAL_SETTINGS = Kind("billing_portal.configuration", stamps=("updated",))
LINKS = Kind("payment_link")
TAX_RATES = Kind("tax_rate")
SHIPPING_RATES = Kind("shipping_rate")
ACCOUNTS = Kind("account")
TRANSFERS = Kind("transfer", index=("transfer_group", "destination"))
REVERSALS = Kind("transfer_reversal", index=("transfer",))
FEES = Kind("application_fee", index=("charge",))
METERS = Kind("billing.meter", index=("event_name",), stamps=("updated",))
FEATURES = Kind("entitlements.feature", index=("lookup_key",))
SCHEDULES = Kind("subscription_schedule", index=("customer",))
CREDIT_NOTES = Kind("credit_note", index=("invoice", "customer"))
BALANCE_ENTRIES = Kind("customer_balance_transaction", index=("customer",))

LEADS = Kind("event_lead", internal=True)
"""By customer, the seconds that stories have let pass for them alone. Their events are dated that much later."""

MAX_AMOUNT = 99_999_999
LARGEST_PAGE = 100
_COMPARISONS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_NAMES_IN_ERRORS = {"payment_method": "PaymentMethod", "setup_intent": "setupintent"}
_NUMBERS = frozenset(("amount", "resumes_at", "interval_count", "maximum_length", "minimum_length", "value", "limit"))

_HASHES_THAT_UNSET = frozenset(
    "automatic_payment_methods delivery_estimate invoice_creation pause_collection payment_intent_data"
    " rendering_options shipping shipping_address_collection subscription_data transfer_data".split()
)

after_subscription_event: list[Callable[[World, Json], None]] = []
"""Told of a subscription after each of its events, so that its schedule and its entitlements can follow."""
_CURRENCIES = frozenset(
    "usd aed afn all amd ang aoa ars aud awg azn bam bbd bdt bgn bhd bif bmd bnd bob brl bsd bwp byn bzd cad cdf chf"
    " clp cny cop crc cve czk djf dkk dop dzd egp etb eur fjd fkp gbp gel gip gmd gnf gtq gyd hkd hnl htg huf idr ils"
    " inr isk jmd jod jpy kes kgs khr kmf krw kwd kyd kzt lak lbp lkr lrd lsl mad mdl mga mkd mmk mnt mop mur mvr mwk"
    " mxn myr mzn nad ngn nio nok npr nzd omr pab pen pgk php pkr pln pyg qar ron rsd rub rwf sar sbd scr sek sgd shp"
    " sle sos srd std szl thb tjs tnd top try ttd twd tzs uah ugx uyu uzs vnd vuv wst"
    " xaf xcd xof xpf yer zar zmw".split()
)


class Template:
    """A resource with the fields of every API version, in Stripe's order. `shapes` picks one version's."""

    def __init__(self, kind: str, prefix: str, nulls: str, **defaults: Any) -> None:
        fields = dict.fromkeys(nulls.split()) | defaults
        self._prefix = prefix
        self._blank = orjson.dumps({"id": None, "object": kind} | dict(sorted(fields.items())))

    def new(self, w: World, **fields: Any) -> Json:
        value: Json = orjson.loads(self._blank)
        if "created" in value:
            value["created"] = w.seconds
        value.update(fields)
        value["id"] = value["id"] or f"{self._prefix}_{w.token(14 if self._prefix in ('cus', 'prod', 'si') else 24)}"
        return value


def refuse(message: str, *, code: str | None = None, param: str | None = None, **details: Any) -> ApiError:
    return ApiError(400, code, message, param=param, **details)


def misuse(message: str, *, code: str | None = None, param: str | None = None) -> ApiError:
    """A refusal that the parameters earn by themselves."""
    return ApiError(400, code, message, param=param, malformed=True)


def no_such(name: str, object_id: str, param: str | None = None) -> ApiError:
    """404 for an id in the path, 400 for one in a parameter."""
    message = f"No such {_NAMES_IN_ERRORS.get(name, name)}: '{object_id}'"
    return ApiError(400 if param else 404, "resource_missing", message, param=param or "id")


def find(w: World, kind: Kind, object_id: str, param: str | None = None) -> Json:
    value = w.get(kind, object_id)
    if value is None:
        raise no_such(kind.name, object_id, param)
    return value


def deleted(value: Json) -> Json:
    return {"id": value["id"], "object": value["object"], "deleted": True}


def unsupported(p: Params, *names: str) -> None:
    """Parameters that would change the outcome, and so must not be ignored."""
    for name in names:
        if p.get(name):
            raise not_modelled(f"the Stripe parameter {p.path(name)}")


def currency(p: Params, default: str | None = None) -> str:
    code = (p.text("currency", default) or p.needed("currency")).lower()
    if code not in _CURRENCIES:
        raise misuse(f"Invalid currency: {code}.", param=p.path("currency"))
    return code


def percent(p: Params, name: str) -> float | None:
    try:
        number = float(p.text(name)) if p.text(name) else None
    except ValueError:
        number = -1
    if number is not None and not 0 <= number <= 100:
        raise p.invalid(name, "must be a number from 0 to 100")
    return number


def metadata(p: Params, current: Json | None = None) -> Json:
    """An empty value removes its key, and an empty `metadata` removes all."""
    if "metadata" not in p:
        return current or {}
    given = p.mapping("metadata")
    merged = {key: value for key, value in ((current or {}) | given).items() if value != ""} if given else {}
    for key, value in merged.items():
        name = f"{p.path('metadata')}[{key}]"
        if not isinstance(value, str):
            raise misuse(f"Invalid value for {name}: metadata values must be strings.", param=name)
        if len(key) > 40 or len(value) > 500:
            raise misuse("Metadata keys can have up to 40 characters, and values up to 500.", param=name)
    if len(merged) > 50:
        raise misuse("Metadata can have up to 50 keys.", param=p.path("metadata"))
    return merged


def address(given: Json | None) -> Json:
    return {
        name: (given or {}).get(name) or None for name in ("city", "country", "line1", "line2", "postal_code", "state")
    }


def echo(value: Json, p: Params, *names: str) -> None:
    """Keep settings that only have to read back, over their defaults."""
    for name in names:
        if name in p:
            value[name] = _laid_over(name, value.get(name), _typed(name, p.get(name)))


def _laid_over(name: str, usual: Any, given: Any) -> Any:
    if name not in _HASHES_THAT_UNSET and not isinstance(usual, dict):
        return given
    if given is None:
        return None if name in _HASHES_THAT_UNSET else usual
    if not isinstance(given, dict):
        raise misuse(f"Invalid {name}: must be a hash", param=name)
    usual = usual or {}
    return usual | {key: _laid_over(key, usual.get(key), item) for key, item in given.items()}


def _typed(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_typed(name, item) for item in value]
    if isinstance(value, dict):
        return value if name == "metadata" else {key: _typed(key, item) for key, item in value.items()}
    if name in _NUMBERS and value.isdecimal() and len(value) < 16:
        return int(value)
    return {"true": True, "false": False, "": None}.get(value, value)


def emit(w: World, event_type: str, value: Json, before: Json | None = None) -> None:
    if w.quiet:
        return
    # Versions before 2022-11-15 embed these, and an event must show them as they were.
    if value["object"] == "payment_intent":
        value = value | {"_charges": [w.need(CHARGES, value["latest_charge"])] if value["latest_charge"] else []}
    elif value["object"] == "charge":
        value = value | {"_refunds": refunds_of(w, value)}
    held = w.scratch.get("held_events")
    if held is not None and event_type.startswith("invoice"):
        held.append((event_type, clone(value), before))
        return
    request = {"id": None, "idempotency_key": None}
    if w.request.path.startswith("/v1/"):
        request = {"id": request_id(w), "idempotency_key": w.request.headers.get("idempotency-key")}  # type: ignore[dict-item]
    payload = {"object": value, "before": before, "request": request, "api_version": w.state["api_version"]}
    customer_id = value["id"] if value["object"] == "customer" else value.get("customer") or value.get("_customer")
    if lead := w.get(LEADS, customer_id):
        payload["lead"] = lead["seconds"]
    w.emit(f"evt_{w.token(24)}", event_type, value.get("id") or customer_id, payload)
    for listener in after_subscription_event if value["object"] == "subscription" else ():
        listener(w, value)


def let_pass(w: World, customer_id: str, seconds: int) -> None:
    lead = w.get(LEADS, customer_id) or w.add(LEADS, {"id": customer_id, "seconds": 0})
    w.save(lead, seconds=lead["seconds"] + seconds)


def refunds_of(w: World, charge: Json) -> list[Json]:
    return list(w.select(REFUNDS, {"charge": charge["id"]}, descending=True)) if charge["amount_refunded"] else []


def request_id(w: World) -> str:
    if "request_id" not in w.scratch:
        w.scratch["request_id"] = f"req_{w.token(14)}"
    return w.scratch["request_id"]


@contextmanager
def invoice_events_last(w: World) -> Iterator[None]:
    """A new subscription is announced in the state that its first invoice gave it, yet before that invoice."""
    held: list[tuple[str, Json, Json | None]] = []
    w.scratch["held_events"] = held
    try:
        yield
    finally:
        del w.scratch["held_events"]
    for event in held:
        emit(w, *event)


@contextmanager
def updating(w: World, value: Json, event_type: str) -> Iterator[None]:
    """Save what the block changes, and emit the event if a caller could see a difference."""
    before = clone(value)
    yield
    w.save(value)
    if any(before.get(name) != field for name, field in value.items() if name[0] != "_"):
        emit(w, event_type, value, before)


def as_list(url: str, data: list[Json], has_more: bool = False) -> Json:
    return {"object": "list", "data": data, "has_more": has_more, "url": url}


def folded(w: World, name: str, text: str | None) -> tuple[str, str] | None:
    """The label that finds this text. An account that was stored without such labels is scanned."""
    return (name, text.lower()) if text and w.state.get("folded_labels") else None


def listing(
    w: World,
    p: Params,
    kind: Kind,
    where: Json | None = None,
    keep: Callable[[Json], bool] | None = None,
    label: tuple[str, str] | None = None,
) -> Json:
    """One page, newest first."""
    limit, cursor, backwards = _paging(p)
    after = w.rank(kind, cursor) if cursor else None
    if cursor and after is None:
        raise no_such(kind.name, cursor, "ending_before" if backwards else "starting_after")
    found: Iterable[Json] = w.select(kind, where, label=label, after=after, descending=not backwards, batch=limit + 1)
    if "created" in p:
        in_range = _created_filter(p)
        found = (value for value in found if in_range(value.get("created") or value.get("date") or int(value["at"])))
    return _page(w, filter(keep, found) if keep else found, limit, backwards)


def listing_of(w: World, p: Params, items: list[Json]) -> Json:
    """One page of what an object holds, such as an invoice's lines."""
    limit, cursor, backwards = _paging(p)
    if cursor:
        ids = [item["id"] for item in items]
        if cursor not in ids:
            raise no_such("object", cursor, "ending_before" if backwards else "starting_after")
        items = items[: ids.index(cursor)][::-1] if backwards else items[ids.index(cursor) + 1 :]
    return _page(w, items, limit, backwards)


def _paging(p: Params) -> tuple[int, str | None, bool]:
    if p.text("starting_after") and p.text("ending_before"):
        raise misuse("You may only specify one of these parameters: ending_before, starting_after.")
    limit = min(p.integer("limit", 10, least=1), LARGEST_PAGE)
    return limit, p.text("starting_after") or p.text("ending_before"), bool(p.text("ending_before"))


def _page(w: World, found: Iterable[Json], limit: int, backwards: bool) -> Json:
    page = list(islice(found, limit + 1))
    return as_list(w.request.path, page[:limit][::-1] if backwards else page[:limit], len(page) > limit)


def _created_filter(p: Params) -> Callable[[int], bool]:
    if not isinstance(p.get("created"), dict):
        exact = p.integer("created")
        return lambda created: exact is None or created == exact
    bounds = p.child("created")
    tests = [(compare, bounds.integer(name)) for name, compare in _COMPARISONS.items() if bounds.get(name)]
    return lambda created: all(compare(created, bound) for compare, bound in tests)


def readable(kind: Kind, path: str, name: str) -> None:
    """Declare the plain retrieve operation."""
    api(f"GET /v1/{path}/{{id}}", f"{name}.retrieve")(lambda w, _, object_id: find(w, kind, object_id))


def listable(kind: Kind, path: str, name: str, *texts: str, flags: tuple[str, ...] = ()) -> None:
    """Declare the plain list operation, with these fields as its filters."""
    api(f"GET /v1/{path}", f"{name}.list")(
        lambda w, p: listing(w, p, kind, p.given(*texts) | {flag: p.flag(flag) for flag in flags})
    )


def updatable(
    kind: Kind, path: str, name: str, event: str | None, apply: Callable[[Json, Params], None] | None = None
) -> None:
    """Declare the update of an object's metadata, its `active` flag, and whatever `apply` sets."""

    @api(f"POST /v1/{path}/{{id}}", f"{name}.update")
    def update(w: World, p: Params, object_id: str) -> Json:
        value = find(w, kind, object_id)
        with updating(w, value, event) if event else nullcontext():
            value["metadata"] = metadata(p, value["metadata"])
            if "active" in value:
                value["active"] = p.flag("active", value["active"])
            if apply:
                apply(value, p)
        return w.save(value)


def assumed(w: World, kind: Kind, object_id: str) -> bool:
    """Whether this is an id from the app's own data, for which a lenient twin is to make an object."""
    return w.lenient and not w.get(kind, object_id) and not w.removed(kind, object_id)
