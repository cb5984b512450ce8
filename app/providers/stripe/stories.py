"""Stripe's stories of buying and subscribing."""

from contextlib import nullcontext
from typing import Literal

from app.providers.stripe import (
    billing,
    cards,
    catalogue,
    charges,
    checkout,
    customers,
    intents,
    invoicing,
    paying,
    refunds,
    setups,
    subscriptions,
)
from app.providers.stripe.base import (
    CHARGES,
    CUSTOMERS,
    INTENTS,
    INVOICES,
    PRICES,
    PRODUCTS,
    SESSIONS,
    SETUPS,
    SUBSCRIPTIONS,
)
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.provider import Story
from app.twin.stories import Card, Catalogue, Order, Payments, Person, Purchase, StoryError, Subscriptions
from app.twin.world import World

_KINDS = {kind.name: kind for kind in (SESSIONS, INTENTS, SUBSCRIPTIONS, INVOICES, CHARGES)}
_CARDS = {
    "good": "visa",
    "declined": "chargeDeclined",
    "needs_action": "authenticationRequired",
    "expired": "chargeDeclinedExpiredCard",
}


def _object(w: World, purchase: Purchase) -> Json:
    value = w.get(_KINDS[purchase.kind], purchase.id)
    if value is None:
        raise StoryError(f"There is no {purchase.kind} {purchase.id}.")
    return value


def _intent(w: World, value: Json) -> Json | None:
    """The payment intent behind a purchase's latest payment."""
    if value["object"] == "payment_intent":
        return value
    if value["object"] == "subscription":
        value = w.need(INVOICES, value["latest_invoice"])
    return w.get(INTENTS, value.get("_intent") or value["payment_intent"])


def _charge(w: World, purchase: Purchase) -> Json:
    value = _object(w, purchase)
    charge = value if purchase.kind == "charge" else w.get(CHARGES, (_intent(w, value) or {}).get("latest_charge"))
    if charge is None:
        raise StoryError(f"{purchase.id} has no charge.")
    return charge


def _describe(value: Json) -> Purchase:
    kind = value["object"]
    if kind == "checkout.session":
        paid = value["status"] == "complete" and value["payment_status"] != "unpaid"
        items = sorted(value["_items"], key=lambda item: not item["price"]["recurring"])
        quantity, price = (items[0]["quantity"], items[0]["price"]["id"]) if items else (1, None)
        return Purchase(value["id"], kind, value["mode"] == "subscription", paid, quantity, price)
    if kind == "subscription":
        paid = value["status"] not in ("incomplete", "incomplete_expired")
        item = value["items"]["data"][0]
        return Purchase(value["id"], kind, True, paid, item["quantity"], item["price"]["id"])
    return Purchase(value["id"], kind, False, value["status"] in ("succeeded", "paid", "requires_capture"))


class StripePayments(Story, Payments):
    can_delay = True

    def purchase(self, object_id: str) -> Purchase | None:
        value = next(filter(None, (self.w.get(kind, object_id) for kind in _KINDS.values())), None)
        # A charge that belongs to an intent is part of that purchase, not another one.
        if value is None or (value["object"] == "charge" and value["payment_intent"]):
            return None
        return _describe(value)

    def start(self, order: Order) -> Purchase:
        w, metadata = self.w, dict(order.metadata)
        customer = self._customer(order)
        if order.kind == "payment":
            fields = {
                "currency": "usd",
                "customer": customer["id"],
                "metadata": metadata,
                "receipt_email": order.buyer.email,
            }
            return _describe(intents.new_intent(w, amount=order.amount * order.quantity, **fields))
        recurring = order.kind == "subscription"
        with nullcontext() if order.announce else w.quietly():
            price = w.get(PRICES, order.price) or catalogue.new_price(w, order.amount, id=order.price, _assumed=True)
        if price.get("_assumed"):
            catalogue.set_recurring(w.save(price), catalogue.recurrence() if recurring else None)
        if recurring and not price["recurring"]:
            raise StoryError(f"The price {price['id']} doesn't recur.")
        session = checkout.new_session(
            w,
            "subscription" if price["recurring"] else "payment",
            [checkout.line_item(w, price, order.quantity)],
            _data={"metadata": metadata},
            client_reference_id=order.reference,
            customer=customer["id"],
            customer_email=order.buyer.email,
            metadata=metadata,
        )
        return _describe(session)

    def _customer(self, order: Order) -> Json:
        w, buyer = self.w, order.buyer
        known = w.get(CUSTOMERS, order.customer) if order.customer else w.first(CUSTOMERS, email=buyer.email)
        contact = {"email": buyer.email, "name": buyer.name, "phone": buyer.phone}
        return known or customers.new_customer(w, id=order.customer, metadata=dict(order.metadata), **contact)

    def pay(self, purchase: Purchase, buyer: Person, card: Card | Literal["delayed"] = "good") -> None:
        w, value = self.w, _object(self.w, purchase)
        contact = {"name": buyer.name, "email": buyer.email}
        method = cards.bank_account(w, contact) if card == "delayed" else cards.named(w, _CARDS[card], contact)
        if purchase.kind == "checkout.session":
            paying.pay(w, value, buyer, method)
            return
        if value["status"] == "draft":
            invoicing.finalize(w, value)
        intent = _intent(w, value)
        if setup := w.get(SETUPS, value.get("pending_setup_intent")):
            setups.attempt(w, setup, method)
        elif intent is None or intent["status"] not in intents.OPEN:
            raise StoryError(f"{purchase.id} awaits no payment.")
        else:
            intents.attempt(w, intent, method)

    def settle(self, purchase: Purchase, *, paid: bool) -> None:
        intent = _intent(self.w, _object(self.w, purchase))
        if intent is None:
            raise StoryError(f"{purchase.id} has no payment under way.")
        intents.settle(self.w, intent, paid=paid)

    def return_url(self, purchase: Purchase) -> str | None:
        value = _object(self.w, purchase)
        if purchase.kind == "checkout.session":
            return paying.return_url(value)
        intent = _intent(self.w, value)
        return intents.return_url(intent) if intent else None

    def refund(self, purchase: Purchase) -> None:
        refunds.refund(self.w, _charge(self.w, purchase), reason="requested_by_customer")

    def dispute(self, purchase: Purchase) -> None:
        charges.open_dispute(self.w, _charge(self.w, purchase))

    def payment_method(self, *, token: bool = False) -> str:
        """In a lenient twin it can be charged again, as `pm_card_visa` and a saved card can."""
        w = self.w
        method = cards.new_method(w, cards.TEST_CARDS[0], method_id=f"card_{w.token(24)}" if token else None)
        w.save(method, _reusable=w.lenient)
        return cards.new_token(w, method)["id"] if token else method["id"]

    def treat_cards_as(self, card: Card) -> None:
        self.w.state["cards"] = None if card == "good" else card


class StripeSubscriptions(Story, Subscriptions):
    def change_quantity(self, purchase: Purchase, quantity: int) -> None:
        self._change(purchase, quantity=quantity)

    def change_price(self, purchase: Purchase, price: str) -> None:
        self._change(purchase, price=price)

    def renew(self, purchase: Purchase, *, paid: bool = True) -> None:
        w, subscription = self.w, self._subscription(purchase)
        if invoice := billing.renew(w, subscription):
            with w.quietly():
                method = cards.attach(w, cards.named(w, "visa" if paid else "chargeCustomerFail"), invoice["customer"])
            billing.collect_now(w, invoice, method)

    def recover(self, purchase: Purchase) -> None:
        w = self.w
        owed = list(w.select(INVOICES, {"subscription": self._subscription(purchase)["id"], "status": "open"}))
        if not owed:
            raise StoryError("Nothing is owed.")
        for invoice in owed:
            with w.quietly():
                method = cards.attach(w, cards.named(w, "visa"), invoice["customer"])
            invoicing.collect(w, invoice, method)

    def cancel(self, purchase: Purchase) -> None:
        billing.end(self.w, self._subscription(purchase))

    def give_notice(self, purchase: Purchase) -> None:
        subscriptions.change(self.w, self._subscription(purchase), Params({"cancel_at_period_end": True}), [])

    def _change(self, purchase: Purchase, **edit: str | int) -> None:
        subscription = self._subscription(purchase)
        item = subscription["items"]["data"][0]
        subscriptions.change(
            self.w, subscription, Params({}), [Params({"id": item["id"], "quantity": item["quantity"]} | edit)]
        )

    def _subscription(self, purchase: Purchase) -> Json:
        value = _object(self.w, purchase)
        subscription = (
            value if purchase.kind == "subscription" else self.w.get(SUBSCRIPTIONS, value.get("subscription"))
        )
        if subscription is None or subscription["status"] in ("incomplete", *billing.ENDED):
            raise StoryError(f"{purchase.id} has no running subscription.")
        return subscription


class StripeCatalogue(Story, Catalogue):
    def add_price(self, *, recurring: bool, price_id: str | None = None, lookup_key: str | None = None) -> str:
        w = self.w
        with w.quietly():
            held = w.get(PRICES, price_id) if price_id else w.first(PRICES, lookup_key=lookup_key)
            # An id read from source is a guess at its kind, which the app's first call may correct.
            assumed = w.lenient and bool(price_id or lookup_key)
            every = catalogue.recurrence() if recurring else None
            return (held or catalogue.new_price(w, every=every, id=price_id, lookup_key=lookup_key, _assumed=assumed))[
                "id"
            ]

    def add_product(self, product_id: str | None = None) -> str:
        with self.w.quietly():
            return (self.w.get(PRODUCTS, product_id) or catalogue.new_product(self.w, id=product_id))["id"]
