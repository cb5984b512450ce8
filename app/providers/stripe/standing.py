"""Where a purchase stands, read from the objects that it is made of."""

from app.providers.stripe import catalogue
from app.providers.stripe.base import CHARGES, CUSTOMERS, DISPUTES, INTENTS, INVOICES, SETUPS, SUBSCRIPTIONS
from app.providers.stripe.customers import default_method
from app.twin.objects import Json
from app.twin.stories import Standing, Status
from app.twin.world import World

_OF_SUBSCRIPTIONS: dict[str, Status] = {
    "canceled": "ended",
    "incomplete_expired": "abandoned",
    "past_due": "past_due",
    "paused": "paused",
    "unpaid": "past_due",
}
_OF_PAYMENTS: dict[str, Status] = {
    "canceled": "abandoned",
    "failed": "failed",
    "processing": "processing",
    "requires_capture": "paid",
    "succeeded": "paid",
}
_OF_ORDERS: dict[str, Status] = {"expired": "abandoned", "void": "abandoned", "paid": "paid", "uncollectible": "failed"}


def subscription_of(w: World, value: Json) -> Json | None:
    if value["object"] == "checkout.session":
        return w.get(SUBSCRIPTIONS, value["subscription"])
    return value if value["object"] == "subscription" else None


def intent_of(w: World, value: Json) -> Json | None:
    """The payment intent behind a checkout, or behind a subscription's latest invoice."""
    if value["object"] == "payment_intent":
        return value
    if value["object"] == "subscription":
        value = w.need(INVOICES, value["latest_invoice"])
    return w.get(INTENTS, value.get("_intent") or value["payment_intent"])


def charges_of(w: World, value: Json) -> list[Json]:
    """Those that collected money, oldest first."""
    found: list[Json | None] = [value]
    if value["object"] != "charge":
        intents = [intent_of(w, payable) for payable in _invoices(w, subscription_of(w, value)) or [value]]
        found = [w.get(CHARGES, intent["latest_charge"]) for intent in intents if intent]
    return [charge for charge in found if charge and charge["captured"]]


def _is_in_dispute(w: World, charge: Json) -> bool:
    return charge["disputed"] and any(one["status"] != "won" for one in w.select(DISPUTES, {"charge": charge["id"]}))


def of(w: World, value: Json) -> Standing:
    subscription, charges = subscription_of(w, value), charges_of(w, value)
    invoices = _invoices(w, subscription)
    charged, refunded = (sum(charge[name] for charge in charges) for name in ("amount_captured", "amount_refunded"))
    status = _subscription_status(w, subscription, invoices[0]) if subscription else _payment_status(w, value)
    settled = sum(map(_pays_a_period, invoices)) if subscription else status == "paid" and value.get("mode") != "setup"
    if status != "ended" and any(_is_in_dispute(w, charge) for charge in charges):
        status = "disputed"
    elif status != "ended" and 0 < charged == refunded:
        status = "refunded"
    items = subscription["items"]["data"] if subscription else value.get("_items", [])
    items = [item for item in items if item["price"]["recurring"]] or items
    items = sorted(items, key=lambda item: catalogue.is_metered(item["price"]))
    first = invoices[0] if value is subscription else value
    return Standing(
        status=status,
        charged=charged,
        due=first.get("amount_total") or first.get("amount_due") or first.get("amount") or 0,
        refunded=refunded,
        currency=value["currency"] or "usd",
        price=items[0]["price"]["id"] if items else None,
        quantity=sum(item["quantity"] for item in items) if items else 1,
        payments=int(settled),
        customer=value["customer"],
        subscription=subscription["id"] if subscription else None,
        email=(w.get(CUSTOMERS, value["customer"]) or {}).get("email"),
        card=_card(w, value, subscription),
        on_terms=bool(subscription and subscription["collection_method"] == "send_invoice"),
        is_paused=bool(subscription and (subscription["pause_collection"] or subscription["status"] == "paused")),
        has_notice=bool(subscription and subscription["cancel_at"]),
    )


def _card(w: World, value: Json, subscription: Json | None) -> str | None:
    if subscription:
        customer = w.get(CUSTOMERS, subscription["customer"])
        return subscription["default_payment_method"] or (default_method(customer) if customer else None)
    setup = value if value["object"] == "setup_intent" else w.get(SETUPS, value.get("setup_intent"))
    return setup["payment_method"] if setup and setup["status"] == "succeeded" else None


def _invoices(w: World, subscription: Json | None) -> list[Json]:
    return list(w.select(INVOICES, {"subscription": subscription["id"]})) if subscription else []


def _pays_a_period(invoice: Json) -> bool:
    lines = invoice["_lines"]
    return invoice["status"] == "paid" and any(line["type"] == "subscription" and line["amount"] for line in lines)


def _payment_status(w: World, value: Json) -> Status:
    if value["object"] in ("checkout.session", "invoice") and value["status"] in _OF_ORDERS:
        return _OF_ORDERS[value["status"]]
    if value["status"] == "complete" and value["payment_status"] != "unpaid":
        return "paid"
    attempt = value if value["object"] == "charge" else intent_of(w, value) or w.get(SETUPS, value.get("setup_intent"))
    if attempt is None:
        return "open"
    failed = attempt.get("last_payment_error") or attempt.get("last_setup_error")
    return _OF_PAYMENTS.get(attempt["status"], "failed" if failed else "open")


def _subscription_status(w: World, subscription: Json, first_invoice: Json) -> Status:
    status = subscription["status"]
    if status in _OF_SUBSCRIPTIONS:
        return _OF_SUBSCRIPTIONS[status]
    if (first := _payment_status(w, first_invoice)) == "processing" or status == "incomplete":
        return first
    if subscription["pause_collection"]:
        return "paused"
    return "ending" if subscription["cancel_at"] else "trialing" if status == "trialing" else "active"
