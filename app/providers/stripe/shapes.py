"""Turns a stored object into what one API version shows."""

from functools import lru_cache

from app.providers.stripe import base
from app.providers.stripe.base import as_list
from app.twin.objects import Json
from app.twin.world import World

NEWEST = "2026-12-16.endive"
LATEST_CHARGE = "2022-11-15"
AUTOMATIC_METHODS = "2023-08-16"
ASYNC_CAPTURE = "2024-04-10"
BASIL = "2025-03-31"
CLOVER = "2025-09-30"
DAHLIA = "2026-03-25"

# For each object: (version, fields that it removed, fields that it added).
_CHANGES = {
    "charge": (BASIL, "invoice", ""),
    "payment_intent": (BASIL, "invoice", ""),
    "subscription": (BASIL, "current_period_start current_period_end discount", "billing_mode"),
    "subscription_item": (BASIL, "", "current_period_start current_period_end"),
    "invoice": (
        BASIL,
        "application_fee_amount charge discount paid paid_out_of_band payment_intent quote rendering_options"
        " subscription subscription_details tax total_tax_amounts transfer_data",
        "amount_overpaid parent total_taxes",
    ),
    "line_item": (
        BASIL,
        "amount_excluding_tax invoice_item plan price proration proration_details subscription_item tax_amounts"
        " tax_rates type unit_amount_excluding_tax",
        "parent pricing taxes",
    ),
    "invoiceitem": (
        BASIL,
        "plan price subscription subscription_item unit_amount unit_amount_decimal",
        "parent pricing",
    ),
    "checkout.session": (BASIL, "shipping_details", ""),
    "credit_note": (BASIL, "refund tax_amounts", "refunds total_taxes"),
    "credit_note_line_item": (BASIL, "tax_amounts", "taxes"),
    "plan": (BASIL, "aggregate_usage", ""),
    "product": ("2024-04-10", "features", ""),
    "discount": (CLOVER, "coupon", "source"),
    "promotion_code": (CLOVER, "coupon", "promotion"),
}
_HIDDEN = {
    name: (since, frozenset(old.split()), frozenset(new.split())) for name, (since, old, new) in _CHANGES.items()
}
_EMBEDDED = {
    "customer": ("discount",),
    "subscription": ("items", "plan", "discount"),
    "subscription_item": ("price", "plan"),
    "invoice": ("lines", "discount"),
    "line_item": ("price", "plan"),
    "invoiceitem": ("price", "plan"),
    "item": ("price",),
    "credit_note": ("lines",),
    "discount": ("coupon",),
    "promotion_code": ("coupon",),
}


def caller_version(w: World) -> str:
    return w.request.headers.get("stripe-version") or w.state["api_version"]


def render(w: World, value: Json, version: str) -> Json:
    kind = value.get("object", "")
    if kind in ("list", "search_result"):
        return value | {"data": [render(w, item, version) for item in value["data"]]}
    shown = value.copy()
    for name in _unshown(kind, version[:10], tuple(value)):
        del shown[name]
    for name in _EMBEDDED.get(kind, ()):
        if isinstance(shown.get(name), dict):
            shown[name] = render(w, shown[name], version)
    if kind == "charge" and value["id"] in w.scratch.get("capturing", ()):
        shown["balance_transaction"] = None
    if kind == "subscription_item" and value.get("price", {}).get("recurring", {}).get("usage_type") == "metered":
        del shown["quantity"]
    if version < LATEST_CHARGE and kind in ("payment_intent", "charge") and not value.get("deleted"):
        name, held = ("charges", _charges) if kind == "payment_intent" else ("refunds", refunds)
        shown[name] = render(w, held(w, value), version)
    return shown


def lacks(kind: str, name: str, version: str) -> bool:
    """Whether other versions have this field, and this one doesn't."""
    if (kind, name) == ("payment_intent", "charges"):
        return version >= LATEST_CHARGE
    change = _HIDDEN.get(kind)
    return change is not None and name in (change[1] if version >= change[0] else change[2])


@lru_cache(maxsize=1024)
def _unshown(kind: str, version: str, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if name[0] == "_" or lacks(kind, name, version))


def counted(url: str, data: list[Json]) -> Json:
    return as_list(url, data[:10], len(data) > 10) | {"total_count": len(data)}


def _charges(w: World, intent: Json) -> Json:
    charges = intent.get("_charges")
    if charges is None:
        charges = [w.need(base.CHARGES, intent["latest_charge"])] if intent["latest_charge"] else []
    return counted(f"/v1/charges?payment_intent={intent['id']}", charges)


def refunds(w: World, charge: Json) -> Json:
    made = charge["_refunds"] if "_refunds" in charge else base.refunds_of(w, charge)
    return counted(f"/v1/charges/{charge['id']}/refunds", made)


def event(w: World, record: Json, version: str | None = None) -> Json:
    stored = record["payload"]
    version = version or stored["api_version"]
    data = {"object": render(w, stored["object"], version)}
    if stored["before"]:
        data["previous_attributes"] = _difference(render(w, stored["before"], version), data["object"])
    return {
        "id": record["id"],
        "object": "event",
        "api_version": version,
        "created": int(record["at"]) + stored.get("lead", 0),
        "data": data,
        "livemode": False,
        "pending_webhooks": 1,
        "request": stored["request"],
        "type": record["type"],
    }


def _difference(before: Json, after: Json) -> Json:
    """The old values of what changed: hashes key by key, arrays whole."""
    changed = {}
    for name in before | after:
        old, new = before.get(name), after.get(name)
        if old != new:
            changed[name] = _difference(old, new) if isinstance(old, dict) and isinstance(new, dict) else old
    return changed
