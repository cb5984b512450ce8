"""Stripe's stories of buying and subscribing."""

from contextlib import nullcontext
from typing import Literal

from app.providers.stripe import (
    base,
    billing,
    cards,
    catalogue,
    charges,
    checkout,
    customers,
    discounts,
    intents,
    invoicing,
    links,
    paying,
    rates,
    refunds,
    setups,
    standing,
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
from app.twin.stories import Card, Catalogue, Order, Payments, Person, Purchase, Standing, StoryError, Subscriptions
from app.twin.world import World

_KINDS = {kind.name: kind for kind in (SESSIONS, INTENTS, SUBSCRIPTIONS, INVOICES, CHARGES)}
_CARDS = {
    "good": "visa",
    "declined": "chargeDeclined",
    "needs_action": "authenticationRequired",
    "expired": "chargeDeclinedExpiredCard",
}

_TRIAL_DAYS = 14
_EXTRA_AMOUNT = 700


def _object(w: World, purchase: Purchase) -> Json:
    value = w.get(_KINDS[purchase.kind], purchase.id)
    if value is None:
        raise StoryError(f"There is no {purchase.kind} {purchase.id}.")
    return value


def _charge(w: World, purchase: Purchase) -> Json:
    if not (collected := standing.charges_of(w, _object(w, purchase))):
        raise StoryError(f"{purchase.id} has no charge.")
    return collected[-1]


def _extra_price(w: World, beside: Json) -> Json:
    with w.quietly():
        product = catalogue.new_product(w, name="Add-on")["id"]
        return catalogue.new_price(w, _EXTRA_AMOUNT, beside["recurring"], currency=beside["currency"], product=product)


def _saved_card(w: World, customer_id: str, *, good: bool = True) -> Json:
    with w.quietly():
        return cards.attach(w, cards.named(w, "visa" if good else "chargeCustomerFail"), customer_id)


def _method_type(offer: Json, card: str, choice: int) -> str:
    """What the buyer picks on the page of a session or an intent."""
    listed = offer["payment_method_types"] if offer.get("_listed") else None
    if card in ("delayed", "processing"):
        offered = listed or cards.DEBITS.get(offer["currency"] or "usd", ())
        delayed = [kind for kind in offered if kind in cards.DELAYED and kind not in offer.get("_excluded", ())]
        held = "manual" in (offer.get("capture_method"), offer.get("_data", {}).get("capture_method"))
        if held or choice >= len(delayed) or not (offer.get("amount_total") or offer.get("amount")):
            raise StoryError(f"{offer['id']} offers no such delayed method.")
        return delayed[choice]
    if not listed or "card" in listed:
        return "card"
    if card != "good":
        raise StoryError(f"{offer['id']} takes no cards.")
    return min(listed, key=lambda kind: kind in cards.DELAYED)


def _enter_code(w: World, session: Json, percent: int) -> None:
    if not session.get("allow_promotion_codes") or session["status"] != "open":
        raise StoryError(f"{session['id']} takes no promotion code.")
    with w.quietly():
        coupon = discounts.new_coupon(w, percent_off=float(percent))
        promotion = discounts.new_promotion(w, coupon, f"SAVE{percent}{w.hex(6).upper()}")
    w.save(session, discounts=[{"coupon": coupon["id"], "promotion_code": promotion["id"]}])
    checkout.add_up(w, session, session["_items"])


def _add_tax(w: World, session: Json, percent: int) -> None:
    automatic = session.get("automatic_tax") or {}
    if session["object"] != "checkout.session" or session["status"] != "open" or not automatic.get("enabled"):
        raise StoryError(f"{session['id']} is no open checkout with automatic tax.")
    with w.quietly():
        rate = w.add(base.TAX_RATES, rates.TAX_RATE.new(w, percentage=float(percent), active=False))
    for item in session["_items"]:
        item["_tax_rates"] = [rate | {"inclusive": item["price"]["tax_behavior"] == "inclusive"}]
    w.save(session, automatic_tax=automatic | {"status": "complete"})
    checkout.add_up(w, session, session["_items"])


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
    delayed_methods = max(map(len, cards.DEBITS.values()))

    def standing(self, purchase: Purchase) -> Standing:
        return standing.of(self.w, _object(self.w, purchase))

    def purchase(self, object_id: str) -> Purchase | None:
        if link := self.w.get(base.LINKS, object_id):
            return _describe(links.latest_session(self.w, link)) if link["active"] or "_session" in link else None
        value = next(filter(None, (self.w.get(kind, object_id) for kind in _KINDS.values())), None)
        # A charge that belongs to an intent is part of that purchase, not another one.
        if value is None or (value["object"] == "charge" and value["payment_intent"]):
            return None
        return _describe(value)

    def start(self, order: Order) -> Purchase:
        w, metadata = self.w, dict(order.metadata)
        if (order.trial_days and order.kind != "subscription") or (order.extra_item and order.kind == "payment"):
            raise StoryError("Only a subscription has a trial, and a bare payment has no items.")
        customer = self._customer(order)
        if order.kind == "payment":
            fields = {
                "capture_method": intents.usual_capture(w.state["api_version"]),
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
        extra = [checkout.line_item(w, _extra_price(w, price), 1)] if order.extra_item else []
        session = checkout.new_session(
            w,
            "subscription" if price["recurring"] else "payment",
            [checkout.line_item(w, price, order.quantity), *extra],
            _data={"metadata": metadata, "trial_period_days": order.trial_days},
            _from_link=True,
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

    def pay(
        self,
        purchase: Purchase,
        buyer: Person,
        card: Card | Literal["delayed"] = "good",
        *,
        method: int = 0,
        bare: bool = False,
        coupon: int = 0,
        tax: int = 0,
    ) -> None:
        w, value = self.w, _object(self.w, purchase)
        if coupon:
            _enter_code(w, value, coupon)
        if tax:
            _add_tax(w, value, tax)
        if value["status"] == "draft":
            invoicing.finalize(w, value)
        setup, intent = w.get(SETUPS, value.get("pending_setup_intent")), standing.intent_of(w, value)
        offer = value if purchase.kind == "checkout.session" else setup or intent
        if offer is None or offer["status"] not in ("open", *intents.OPEN):
            raise StoryError(f"{purchase.id} awaits no payment.")
        contact = {} if bare else paying.billing_details(buyer)
        kind = _method_type({"currency": None} | offer, card, method)
        chosen = cards.named(w, _CARDS[card], contact) if kind == "card" else cards.of_type(w, kind, contact)
        if purchase.kind == "checkout.session":
            intent = paying.pay(w, value, buyer, chosen, bare=bare)
        else:
            if purchase.kind == "payment_intent" and not (bare or offer["shipping"]):
                offer["shipping"] = paying.shipping(buyer) | {"phone": buyer.phone}
            (setups if setup else intents).attempt(w, offer, chosen)
        if card == "good" and kind != "card" and intent and intent["status"] == "processing":
            intents.settle(w, intent, paid=True)

    def abandon(self, purchase: Purchase) -> None:
        status = _object(self.w, purchase)["status"]
        if (purchase.kind, status) == ("checkout.session", "open"):
            checkout.close(self.w, purchase.id)
        elif (purchase.kind, status) == ("subscription", "incomplete"):
            billing.expire_incomplete(self.w, purchase.id)
        else:
            raise StoryError(f"A {purchase.kind} that is {status} doesn't expire.")

    def settle(self, purchase: Purchase, *, paid: bool) -> None:
        intent = standing.intent_of(self.w, _object(self.w, purchase))
        if intent is None:
            raise StoryError(f"{purchase.id} has no payment under way.")
        intents.settle(self.w, intent, paid=paid)

    def return_url(self, purchase: Purchase) -> str | None:
        value = _object(self.w, purchase)
        if purchase.kind == "checkout.session":
            return paying.return_url(value)
        intent = standing.intent_of(self.w, value)
        return intents.return_url(intent) if intent else None

    def refund(self, purchase: Purchase, *, part: bool = False) -> None:
        charge = _charge(self.w, purchase)
        amount = max(1, (charge["amount_captured"] - charge["amount_refunded"]) // 4) if part else None
        refunds.refund(self.w, charge, amount, reason="requested_by_customer")

    def dispute(self, purchase: Purchase) -> None:
        charges.open_dispute(self.w, _charge(self.w, purchase))

    def win_dispute(self, purchase: Purchase) -> None:
        dispute = self.w.first(base.DISPUTES, charge=_charge(self.w, purchase)["id"])
        if dispute is None or dispute["status"] in ("won", "lost"):
            raise StoryError(f"{purchase.id} has no open dispute.")
        refunds.close(self.w, dispute, "won")

    def reject_refund(self, purchase: Purchase) -> None:
        raise StoryError("A refund needs no approval at Stripe.")

    def lose_customer(self, purchase: Purchase, *, without_a_trace: bool = False) -> None:
        if not (customer := self.standing(purchase).customer):
            raise StoryError(f"{purchase.id} has no customer.")
        self.w.save(customers.named(self.w, customer), _leaves_no_trace=without_a_trace)
        customers.delete(self.w, Params({}), customer)

    def payment_method(self, *, token: bool = False) -> str:
        """In a lenient twin it can be charged again, as `pm_card_visa` and a saved card can."""
        w = self.w
        method = cards.new_method(w, cards.TEST_CARDS[0], method_id=f"card_{w.token(24)}" if token else None)
        w.save(method, _reusable=w.lenient)
        return cards.new_token(w, method)["id"] if token else method["id"]

    def treat_cards_as(self, card: Card) -> None:
        self.w.state["cards"] = None if card == "good" else card


class StripeSubscriptions(Story, Subscriptions):
    def change_quantity(self, purchase: Purchase, quantity: int, *, bills_now: bool = False) -> None:
        self._change(purchase, {"quantity": quantity}, {"proration_behavior": "always_invoice"} if bills_now else {})

    def change_price(self, purchase: Purchase, price: str) -> None:
        self._change(purchase, {"price": price}, {})

    def renew(self, purchase: Purchase, *, paid: bool = True) -> None:
        w, subscription = self.w, self._subscription(purchase, "active", "trialing", "past_due")
        if invoice := billing.renew(w, subscription):
            base.let_pass(w, invoice["customer"], invoicing.DRAFT_LASTS)
            billing.collect_now(w, invoice, _saved_card(w, invoice["customer"], good=paid))
            if not paid and (subscription["collection_method"], subscription["status"]) == ("send_invoice", "active"):
                billing.fall_overdue(w, subscription)

    def recover(self, purchase: Purchase) -> None:
        w = self.w
        owed = list(w.select(INVOICES, {"subscription": self._subscription(purchase)["id"], "status": "open"}))
        if not owed:
            raise StoryError("Nothing is owed.")
        for invoice in owed:
            invoicing.collect(w, invoice, _saved_card(w, invoice["customer"]))

    def give_up(self, purchase: Purchase) -> None:
        billing.leave_unpaid(self.w, self._subscription(purchase, "past_due"))

    def cancel(self, purchase: Purchase) -> None:
        billing.end(self.w, self._subscription(purchase))

    def give_notice(self, purchase: Purchase) -> None:
        subscription = self._subscription(purchase, "active", "trialing", "past_due")
        if subscription["cancel_at"]:
            raise StoryError("It is already set to end.")
        billing.give_notice(self.w, subscription)

    def withdraw_notice(self, purchase: Purchase) -> None:
        subscription = self._subscription(purchase)
        if not subscription["cancel_at"]:
            raise StoryError("It is not set to end.")
        billing.give_notice(self.w, subscription, given=False)

    def start_with_trial(self, purchase: Purchase) -> None:
        w, session = self.w, _object(self.w, purchase)
        if session.get("mode") != "subscription" or session["status"] != "open":
            raise StoryError(f"{purchase.id} is no open checkout for a subscription.")
        if subscriptions.trial_end(w, Params(session["_data"])):
            return
        if not session.get("_from_link"):
            raise StoryError("A session that the app made has a trial only if the app asked for one.")
        w.save(session, _data=session["_data"] | {"trial_period_days": _TRIAL_DAYS})
        checkout.add_up(w, session, session["_items"])

    def end_trial(self, purchase: Purchase, *, paid: bool = True) -> None:
        subscription = self._subscription(purchase, "trialing")
        if subscription["trial_end"] - billing.TRIAL_WARNING > self.w.now:
            base.emit(self.w, "customer.subscription.trial_will_end", subscription)
        self.renew(purchase, paid=paid)

    def pause(self, purchase: Purchase) -> None:
        subscription = self._subscription(purchase, "active")
        if not billing.is_flexible(subscription):
            raise StoryError("In the classic billing mode only a trial that ends with no card pauses a subscription.")
        billing.pause(self.w, subscription)

    def pause_collection(self, purchase: Purchase) -> None:
        subscription = self._subscription(purchase, "active")
        with base.updating(self.w, subscription, billing.UPDATED):
            subscription["pause_collection"] = {"behavior": "void", "resumes_at": None}

    def resume(self, purchase: Purchase) -> None:
        if (subscription := self._subscription(purchase))["pause_collection"]:
            with base.updating(self.w, subscription, billing.UPDATED):
                subscription["pause_collection"] = None
            return
        subscription = self._subscription(purchase, "paused")
        billing.resume(self.w, subscription, _saved_card(self.w, subscription["customer"]))

    def add_item(self, purchase: Purchase, price: str | None = None) -> None:
        subscription = self._subscription(purchase)
        price = price or _extra_price(self.w, subscription["items"]["data"][0]["price"])["id"]
        subscriptions.change(self.w, subscription, Params({}), [Params({"price": price})])

    def remove_item(self, purchase: Purchase) -> None:
        subscription = self._subscription(purchase)
        if len(items := subscription["items"]["data"]) < 2:
            raise StoryError(f"{subscription['id']} has only one item.")
        subscriptions.change(self.w, subscription, Params({}), [Params({"id": items[-1]["id"], "deleted": True})])

    def touch(self, purchase: Purchase) -> None:
        subscription = self._subscription(purchase)
        with base.updating(self.w, subscription, billing.UPDATED):
            subscription["default_payment_method"] = _saved_card(self.w, subscription["customer"])["id"]

    def _change(self, purchase: Purchase, edit: Json, manner: Json) -> None:
        subscription = self._subscription(purchase)
        item = subscription["items"]["data"][0]
        subscriptions.change(
            self.w, subscription, Params(manner), [Params({"id": item["id"], "quantity": item["quantity"]} | edit)]
        )

    def _subscription(self, purchase: Purchase, *statuses: str) -> Json:
        value = _object(self.w, purchase)
        subscription = standing.subscription_of(self.w, value) or self.w.get(SUBSCRIPTIONS, value.get("subscription"))
        if subscription is None or subscription["status"] in ("incomplete", *billing.ENDED):
            raise StoryError(f"{purchase.id} has no running subscription.")
        if statuses and subscription["status"] not in statuses:
            raise StoryError(f"{subscription['id']} is {subscription['status']}.")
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
