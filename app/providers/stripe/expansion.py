"""The `expand` parameter: references become objects, and fields that are left out unless asked for appear."""

from collections.abc import Callable
from typing import Any

from app.providers.stripe import base, shapes
from app.providers.stripe.base import misuse
from app.providers.stripe.shapes import counted
from app.twin.objects import Json, Kind
from app.twin.refusals import not_modelled
from app.twin.world import World

_DEEPEST = 4

_REFERENCES: dict[str, Kind] = {
    name: kind
    for kind, names in {
        base.ACCOUNTS: "account destination on_behalf_of",
        base.BALANCE_ENTRIES: "customer_balance_transaction",
        base.CHARGES: "charge latest_charge originating_transaction source_transaction",
        base.COUPONS: "coupon",
        base.CREDIT_NOTES: "credit_note",
        base.CUSTOMERS: "customer",
        base.DISCOUNTS: "discount discounts",
        base.FEATURES: "feature",
        base.FEES: "application_fee",
        base.INTENTS: "payment_intent",
        base.INVOICE_ITEMS: "invoice_item",
        base.INVOICES: "invoice latest_invoice",
        base.LINKS: "payment_link",
        base.METHODS: "default_payment_method default_source payment_method",
        base.MOVEMENTS: "balance_transaction",
        base.PORTAL_SETTINGS: "configuration",
        base.PRICES: "default_price price",
        base.PRODUCTS: "product",
        base.PROMOTIONS: "promotion_code",
        base.REFUNDS: "refund source_refund",
        base.REVERSALS: "transfer_reversal",
        base.SCHEDULES: "schedule",
        base.SETUPS: "pending_setup_intent setup_intent",
        base.SHIPPING_RATES: "shipping_rate",
        base.SUBSCRIPTIONS: "subscription",
        base.TAX_RATES: "tax_rate",
        base.TRANSFERS: "transfer",
    }.items()
    for name in names.split()
}
_SOURCES = {
    "ch": base.CHARGES,
    "dp": base.DISPUTES,
    "fee": base.FEES,
    "re": base.REFUNDS,
    "tr": base.TRANSFERS,
    "trr": base.REVERSALS,
}
_OWNERS = {kind.name: kind for kind in (*_REFERENCES.values(), base.SESSIONS)}
_TO_WHAT_IS_NOT_MODELLED = ("application", "destination_payment", "tax_code")
_ABSENT_WHEN_EMPTY = (("charge", "transfer"), ("refund", "failure_balance_transaction"), ("line_item", "invoice_item"))
_ADDED_IN_BASIL = (("invoice", "payments"), ("invoice", "confirmation_secret"))


def _subscriptions(w: World, customer: Json) -> Json:
    found = w.select(base.SUBSCRIPTIONS, {"customer": customer["id"]}, descending=True)
    live = [one for one in found if one["status"] not in ("canceled", "incomplete_expired")]
    return counted(f"/v1/customers/{customer['id']}/subscriptions", live)


def _sources(w: World, customer: Json) -> Json:
    if customer["default_source"]:
        raise not_modelled("a Stripe customer's `sources`")
    return counted(f"/v1/customers/{customer['id']}/sources", [])


def _confirmation_secret(w: World, invoice: Json) -> Json | None:
    intent = w.get(base.INTENTS, invoice["payment_intent"])
    return intent and {"client_secret": intent["client_secret"], "type": "payment_intent"}


def _parts(stored: Json) -> Json:
    return stored.get("_parts") or {"discounts": [], "taxes": []}


_INCLUDABLE: dict[tuple[str, str], Callable[[World, Json], Any]] = {
    ("charge", "refunds"): shapes.refunds,
    ("checkout.session", "line_items"): lambda _, one: counted(
        f"/v1/checkout/sessions/{one['id']}/line_items", one["_items"]
    ),
    ("coupon", "applies_to"): lambda *_: None,
    ("coupon", "currency_options"): lambda _, one: (
        {one["currency"]: {"amount_off": one["amount_off"]}} if one["currency"] else {}
    ),
    ("customer", "cash_balance"): lambda *_: None,
    ("customer", "invoice_credit_balance"): lambda _, one: {one["currency"] or "usd": -one["balance"]},
    ("customer", "sources"): _sources,
    ("customer", "subscriptions"): _subscriptions,
    ("customer", "tax"): lambda *_: {"automatic_tax": "not_collecting", "ip_address": None, "location": None},
    ("customer", "tax_ids"): lambda _, one: counted(f"/v1/customers/{one['id']}/tax_ids", []),
    ("invoice", "confirmation_secret"): _confirmation_secret,
    ("invoice", "payments"): lambda _, one: counted("/v1/invoice_payments", one["_payments"]),
    ("item", "discounts"): lambda _, one: _parts(one)["discounts"],
    ("item", "taxes"): lambda _, one: _parts(one)["taxes"],
    ("payment_link", "line_items"): lambda _, one: counted(f"/v1/payment_links/{one['id']}/line_items", one["_items"]),
    ("plan", "tiers"): lambda *_: [],
    ("price", "currency_options"): lambda _, one: {
        one["currency"]: {name: one[name] for name in ("tax_behavior", "unit_amount", "unit_amount_decimal")}
    },
    ("price", "tiers"): lambda *_: [],
}


class Expander:
    def __init__(self, w: World, version: str, result: Json) -> None:
        self.w = w
        self.version = version
        self._met: dict[str, Json] = {}
        """Stored objects by id, for those that can't be looked up, such as a session's items."""
        self._meet(result)

    def expand(self, shown: Json, path: str) -> Json:
        steps = path.split(".")
        if len(steps) > _DEEPEST:
            message = f"You cannot expand more than {_DEEPEST} levels of a property. Property: {path}"
            raise misuse(message, code="property_expansion_max_depth")
        return self._follow(shown, steps)

    def _meet(self, value: Json) -> None:
        listed = value["data"] if value.get("object") in ("list", "search_result") else [value]
        self._met |= {one["id"]: one for one in listed if "id" in one}

    def _stored(self, shown: Json) -> Json:
        kind = _OWNERS.get(shown["object"])
        return self._met.get(shown.get("id", "")) or (self.w.need(kind, shown["id"]) if kind else shown)

    def _show(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._show(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "object" not in value:
            return {name: self._show(field) for name, field in value.items()}
        self._meet(value)
        return shapes.render(self.w, value, self.version)

    def _follow(self, shown: Any, steps: list[str]) -> Any:
        """Returns a copy, as a stored object shares its nested values with what is shown."""
        if isinstance(shown, list):
            return [self._follow(item, steps) for item in shown]
        if not steps or shown is None or (isinstance(shown, dict) and shown.get("deleted")):
            return shown
        if not isinstance(shown, dict):
            raise _cannot(steps[0])
        key = (shown.get("object", ""), steps[0])
        # Stripe passes over a reference that basil removed, which is how so many upgrades came to read `undefined`.
        removed = self.version >= shapes.BASIL and shapes.lacks(*key, self.version) and key[1] in _REFERENCES
        if removed or (key in _ABSENT_WHEN_EMPTY and steps[0] not in shown):
            return shown
        value = self._field(shown, steps[0])
        if key == ("checkout.session", "total_details") and steps[1:2] == ["breakdown"] and value:
            value = {"breakdown": self._show(_parts(self._stored(shown)))} | value
        return shown | {steps[0]: self._follow(value, steps[1:])}

    def _field(self, shown: Json, name: str) -> Any:
        kind = shown.get("object", "")
        if name == "metadata":
            raise _cannot(name)
        if name in shown:
            value = shown[name]
            return (
                [self._resolve(name, item) for item in value] if isinstance(value, list) else self._resolve(name, value)
            )
        too_new = (kind, name) in _ADDED_IN_BASIL and self.version < shapes.BASIL
        if too_new or kind in ("list", "search_result") or shapes.lacks(kind, name, self.version):
            raise _cannot(name)
        if (kind, name) not in _INCLUDABLE:
            raise not_modelled(f"expanding `{name}` of a Stripe {kind or 'hash'}")
        return self._show(_INCLUDABLE[kind, name](self.w, self._stored(shown)))

    def _resolve(self, name: str, value: Any) -> Any:
        if value is None or isinstance(value, dict):
            return value
        if name == "subscription_item":
            holder = self.w.first(base.SUBSCRIPTIONS, _item_ids=value)
            items = holder["items"]["data"] if holder else []
            return self._show(next((one for one in items if one["id"] == value), _gone(value, name)))
        if name in _TO_WHAT_IS_NOT_MODELLED or str(value).startswith("py_"):
            raise not_modelled(f"expanding Stripe's `{name}`")
        kind = _SOURCES.get(str(value).partition("_")[0]) if name == "source" else _REFERENCES.get(name)
        if kind is None:
            raise _cannot(name)
        return self._show(self.w.get(kind, value) or _gone(value, kind.name))


def _gone(object_id: str, kind: str) -> Json:
    return {"id": object_id, "object": kind, "deleted": True}


def _cannot(name: str) -> Exception:
    return misuse(f"This property cannot be expanded ({name}).")
