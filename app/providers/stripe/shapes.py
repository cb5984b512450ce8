"""Turns a stored object into what one API version shows, and expands references."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from app.providers.stripe import base
from app.providers.stripe.base import as_list, refuse
from app.twin.objects import Json, Kind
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
    "discount": ("coupon",),
    "promotion_code": ("coupon",),
}
_REFERENCES: dict[str, Kind] = {
    "balance_transaction": base.MOVEMENTS,
    "charge": base.CHARGES,
    "coupon": base.COUPONS,
    "customer": base.CUSTOMERS,
    "default_payment_method": base.METHODS,
    "default_price": base.PRICES,
    "default_source": base.METHODS,
    "discounts": base.DISCOUNTS,
    "invoice": base.INVOICES,
    "latest_charge": base.CHARGES,
    "latest_invoice": base.INVOICES,
    "payment_intent": base.INTENTS,
    "payment_method": base.METHODS,
    "pending_setup_intent": base.SETUPS,
    "price": base.PRICES,
    "product": base.PRODUCTS,
    "promotion_code": base.PROMOTIONS,
    "setup_intent": base.SETUPS,
    "subscription": base.SUBSCRIPTIONS,
}
_SOURCES = {"ch": base.CHARGES, "re": base.REFUNDS, "dp": base.DISPUTES}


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
    if version < LATEST_CHARGE and kind in ("payment_intent", "charge"):
        name = "charges" if kind == "payment_intent" else "refunds"
        shown[name] = render(w, _INCLUDABLE[kind, name](w, value), version)
    return shown


@lru_cache(maxsize=1024)
def _unshown(kind: str, version: str, names: tuple[str, ...]) -> tuple[str, ...]:
    hidden: frozenset[str] = frozenset()
    if change := _HIDDEN.get(kind):
        hidden = change[1] if version >= change[0] else change[2]
    return tuple(name for name in names if name[0] == "_" or name in hidden)


def _counted(url: str, data: list[Json]) -> Json:
    return as_list(url, data[:10], len(data) > 10) | {"total_count": len(data)}


def _charges(w: World, intent: Json) -> Json:
    charges = intent.get("_charges")
    if charges is None:
        charges = [w.need(base.CHARGES, intent["latest_charge"])] if intent["latest_charge"] else []
    return _counted(f"/v1/charges?payment_intent={intent['id']}", charges)


def _refunds(w: World, charge: Json) -> Json:
    refunds = charge["_refunds"] if "_refunds" in charge else base.refunds_of(w, charge)
    return _counted(f"/v1/charges/{charge['id']}/refunds", refunds)


def _subscriptions(w: World, customer: Json) -> Json:
    found = w.select(base.SUBSCRIPTIONS, {"customer": customer["id"]}, descending=True)
    live = [one for one in found if one["status"] not in ("canceled", "incomplete_expired")]
    return _counted(f"/v1/customers/{customer['id']}/subscriptions", live)


def _confirmation_secret(w: World, invoice: Json) -> Json | None:
    intent = w.get(base.INTENTS, invoice["payment_intent"])
    return intent and {"client_secret": intent["client_secret"], "type": "payment_intent"}


_INCLUDABLE: dict[tuple[str, str], Callable[[World, Json], Any]] = {
    ("payment_intent", "charges"): _charges,
    ("charge", "refunds"): _refunds,
    ("customer", "subscriptions"): _subscriptions,
    ("customer", "tax_ids"): lambda _, customer: _counted(f"/v1/customers/{customer['id']}/tax_ids", []),
    ("checkout.session", "line_items"): lambda _, session: _counted(
        f"/v1/checkout/sessions/{session['id']}/line_items", session["_items"]
    ),
    ("invoice", "payments"): lambda _, invoice: _counted("/v1/invoice_payments", invoice["_payments"]),
    ("invoice", "confirmation_secret"): _confirmation_secret,
    ("price", "tiers"): lambda *_: [],
    ("price", "currency_options"): lambda _, price: {
        price["currency"]: {name: price[name] for name in ("tax_behavior", "unit_amount", "unit_amount_decimal")}
    },
}
_OWNERS = {kind.name: kind for kind in (*_REFERENCES.values(), base.SESSIONS)}
_ADDED_IN_BASIL = (("invoice", "payments"), ("invoice", "confirmation_secret"))


class Expander:
    def __init__(self, w: World, version: str) -> None:
        self.w = w
        self.version = version

    def expand(self, shown: Json, stored: Json, path: str) -> Json:
        steps = path.split(".")
        if len(steps) > 4:
            raise refuse(
                f"You cannot expand more than 4 levels of a property. Property: {path}",
                code="property_expansion_max_depth",
            )
        return self._follow(shown, steps, stored)

    def _follow(self, shown: Any, steps: list[str], stored: Json | None = None) -> Any:
        """Returns a copy, as a stored object shares its nested values with what is shown."""
        if isinstance(shown, list):
            return [self._follow(item, steps) for item in shown]
        if not steps or shown is None or (isinstance(shown, dict) and shown.get("deleted")):
            return shown
        if not isinstance(shown, dict):
            raise base.misuse(f"This property cannot be expanded ({steps[0]}).")
        return shown | {steps[0]: self._follow(self._field(shown, steps[0], stored), steps[1:])}

    def _field(self, shown: Json, name: str, stored: Json | None) -> Any:
        key = (shown.get("object", ""), name)
        too_new = key in _ADDED_IN_BASIL and self.version < BASIL
        if name not in shown and key in _INCLUDABLE and name != "charges" and not too_new:
            value = _INCLUDABLE[key](self.w, stored or self.w.need(_OWNERS[key[0]], shown["id"]))
            return render(self.w, value, self.version) if isinstance(value, dict) else value
        if name not in shown:
            raise base.misuse(f"This property cannot be expanded ({name}).")
        value = shown[name]
        if isinstance(value, list):
            return [self._resolve(name, item) for item in value]
        return self._resolve(name, value)

    def _resolve(self, name: str, value: Any) -> Any:
        if value is None or isinstance(value, dict):
            return value
        kind = _SOURCES.get(str(value)[:2]) if name == "source" else _REFERENCES.get(name)
        if kind is None:
            raise base.misuse(f"This property cannot be expanded ({name}).")
        target = self.w.get(kind, value)
        return render(self.w, target, self.version) if target else {"id": value, "object": kind.name, "deleted": True}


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
