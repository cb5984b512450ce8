"""Fills a Stripe list with objects that match its filters."""

from collections.abc import Callable

from app.providers.stripe import (
    base,
    billing,
    cards,
    catalogue,
    charges,
    checkout,
    customers,
    discounts,
    forms,
    intents,
    invoicing,
    lines,
    paying,
    refunds,
    search,
    shapes,
)
from app.providers.stripe.base import CHARGES, INTENTS, SUBSCRIPTIONS
from app.twin import filling
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.provider import Story
from app.twin.stories import Listings, Person, StoryError
from app.twin.wire import Request
from app.twin.world import World

_BUYER = Person("Sam Rivera", "sam@example.com", "+14155550100")

_OTHER_STATUSES = {
    "invoices": ("open", "void", "draft", "paid"),
    "subscriptions": ("canceled", "past_due", "active"),
    "checkout.sessions": ("expired", "complete"),
    "payment_intents": ("requires_payment_method", "succeeded"),
}


class StripeListings(Story, Listings):
    largest_page = base.LARGEST_PAGE

    def fill(self, request: Request, count: int, *, varied: bool = False) -> list[str]:
        w = self.w
        found = base.api.find(request.method, request.path)
        resource, _, verb = found[0].name.rpartition(".") if found else ("", "", "")
        query = forms.decode(request.query)
        if found and verb == "list_payment_methods":
            resource, verb, query["customer"] = "payment_methods", "list", found[1][0]
        if resource not in _MAKERS or verb not in ("list", "search"):
            raise StoryError(f"The twin can't fill {request.method} {request.path}.")
        p = Params(_from_search(query["query"]) if verb == "search" else query, brackets=True)

        def make(filler: _Filler, position: int) -> str:
            if varied:
                filler.vary(position)
            value = _MAKERS[resource](filler)
            if varied and position % 3 == 0 and p.text("status") not in (None, "all"):
                # An object can reach a status long after it was made.
                value["created"] -= 30 * 86400
            return w.save(value, **_stamps(value, filler.p))["id"]

        excluded = [_Filler(w, Params(one, brackets=True)) for one in _excluded(w, resource, verb, p) if varied]
        with w.quietly():
            made = filling.interleaved(count, make, _Filler(w, p), excluded)
            if varied and resource in ("payment_intents", "charges") and "status" not in p:
                # The newest was declined, so a page holds fewer payments than items.
                make(_Filler(w, p, card="chargeDeclined"), count)
            return made


def _excluded(w: World, resource: str, verb: str, p: Params) -> list[Json]:
    """Filters that differ from the request's in one way, so that what they match, it doesn't."""
    changes: list[Json] = []
    if (status := p.text("status")) and status not in ("all", "ended"):
        changes += [{"status": other} for other in _OTHER_STATUSES.get(resource, ()) if other != status]
    elif (resource, verb, status) == ("subscriptions", "list", None):
        changes.append({"status": "canceled"})
    if p.text("customer") or p.text("subscription"):
        changes.append({"customer": f"cus_{w.token(14)}", "subscription": None})
    if "active" in p:
        changes.append({"active": not p.flag("active")})
    bounds = p.child("created") if isinstance(p.get("created"), dict) else Params({})
    if since := bounds.integer("gte") or bounds.integer("gt"):
        changes.append({"created": {"lt": since}})
    return [p.values | change for change in changes]


def _from_search(query: str) -> Json:
    filters: Json = {"metadata": {}}
    for clause in search.parse(query)[0]:
        if clause.path[0] == "metadata" and not clause.negated:
            filters["metadata"][clause.path[-1]] = clause.value
        elif clause.operator in (":", "=", "~") and not clause.negated:
            filters[clause.path[0]] = clause.value
    return filters


def _stamps(value: Json, p: Params) -> Json:
    """The metadata and creation time that the filters ask for."""
    fields = {"metadata": p.mapping("metadata")} if p.mapping("metadata") else {}
    if isinstance(p.get("created"), dict) and "created" in value:
        bounds = p.child("created")
        latest = bounds.integer("lte", bounds.integer("lt", 10**11) - 1)
        fields["created"] = min(max(value["created"], bounds.integer("gte", bounds.integer("gt", 0) + 1)), latest)
    return fields


class _Filler:
    def __init__(self, w: World, p: Params, card: str = "visa") -> None:
        self.w, self.p, self._card = w, p, card
        self.currency = p.text("currency", "usd")
        self.subscription = w.get(SUBSCRIPTIONS, p.text("subscription"))
        self._owner: Json | None = None
        self.amount = catalogue.DEFAULT_AMOUNT
        self._prices: dict[tuple[bool, int, str], Json] = {}

    def vary(self, position: int) -> None:
        self.amount = filling.varied_amount(position)
        if not (self.p.text("currency") or self.subscription):
            self.currency = filling.varied_currency(position)

    @property
    def owner(self) -> Json:
        if self._owner is None:
            customer_id = self.subscription["customer"] if self.subscription else self.p.text("customer")
            self._owner = self.w.get(base.CUSTOMERS, customer_id) or customers.new_customer(
                self.w, id=customer_id, email=_BUYER.email
            )
        return self._owner

    def _price(self, recurring: bool) -> Json:
        terms = (recurring, self.amount, self.currency)
        if terms not in self._prices:
            every, price_id = catalogue.recurrence() if recurring else None, self.p.text("price")
            self._prices[terms] = self.w.get(base.PRICES, price_id) or catalogue.new_price(
                self.w, self.amount, every, id=price_id, currency=self.currency
            )
        return self._prices[terms]

    def customer(self) -> Json:
        email = self.p.text("email") or f"customer-{self.w.hex(8)}@example.com"
        return customers.new_customer(self.w, email=email, name=self.p.text("name", _BUYER.name))

    def method(self) -> Json:
        return cards.attach(self.w, cards.named(self.w, "visa"), self.owner["id"])

    def intent(self) -> Json:
        intent = intents.new_intent(self.w, amount=self.amount, currency=self.currency, customer=self.owner["id"])
        if self.p.text("status", "succeeded") == "succeeded":
            intents.attempt(self.w, intent, cards.named(self.w, self._card))
        return intent

    def charge(self) -> Json:
        return self.w.need(CHARGES, self.intent()["latest_charge"])

    def movement(self) -> Json:
        return self.w.need(base.MOVEMENTS, self.charge()["balance_transaction"])

    def refund(self) -> Json:
        charge_id = self.p.text("charge") or (self.w.get(INTENTS, self.p.text("payment_intent")) or {}).get(
            "latest_charge"
        )
        charge = self.w.get(CHARGES, charge_id)
        return refunds.refund(self.w, charge, 1) if charge else refunds.refund(self.w, self.charge())

    def dispute(self) -> Json:
        return charges.open_dispute(self.w, self.charge())

    def product(self) -> Json:
        return catalogue.new_product(self.w, active=self.p.flag("active", True))

    def price(self) -> Json:
        every = (
            None
            if self.p.text("type") == "one_time"
            else catalogue.recurrence(self.p.child("recurring").text("interval", "month"))
        )
        product = self.p.text("product") and catalogue.named_product(self.w, self.p.text("product"))["id"]
        return catalogue.new_price(
            self.w, self.amount, every, product=product, currency=self.currency, active=self.p.flag("active", True)
        )

    def coupon(self) -> Json:
        return discounts.new_coupon(self.w, percent_off=10.0)

    def invoice_item(self) -> Json:
        return lines.keep_item(self.w, lines.draft_item(self.w, self.owner["id"], self._price(False), 1))

    def invoice(self) -> Json:
        w, status = self.w, self.p.text("status", "paid")
        invoice = invoicing.draft(w, self.owner, self.currency, [self.invoice_item()], self.subscription)
        if status != "draft":
            invoicing.finalize(w, invoice)
        if status == "paid" and invoice["status"] == "open":
            intents.attempt(w, w.need(INTENTS, invoice["payment_intent"]), cards.named(w, "visa"))
        elif status in ("void", "uncollectible"):
            (invoicing.void if status == "void" else invoicing.write_off)(w, invoice)
        return invoice

    def subscribed(self) -> Json:
        w, status = self.w, self.p.text("status", "active")
        owner = self.owner if self.p.text("customer") else self.customer()
        method = cards.attach(w, cards.named(w, "visa"), owner["id"])
        subscription = billing.new_subscription(
            w, shapes.caller_version(w), customer=owner["id"], default_payment_method=method["id"]
        )
        billing.set_items(subscription, [billing.new_item(w, self._price(True), 1)])
        billing.anchor(subscription, w.seconds)
        billing.start(w, subscription)
        return w.save(subscription, status={"all": "active", "ended": "canceled"}.get(status, status))

    def session(self) -> Json:
        w = self.w
        session = checkout.new_session(
            w, "payment", [checkout.line_item(w, self._price(False), 1)], customer=self.owner["id"]
        )
        if self.p.text("status", "complete") == "complete":
            paying.pay(w, session, _BUYER, cards.named(w, "visa"))
        return w.save(session, status=self.p.text("status", "complete"))


_MAKERS: dict[str, Callable[[_Filler], Json]] = {
    "balance_transactions": _Filler.movement,
    "charges": _Filler.charge,
    "checkout.sessions": _Filler.session,
    "coupons": _Filler.coupon,
    "customers": _Filler.customer,
    "disputes": _Filler.dispute,
    "invoice_items": _Filler.invoice_item,
    "invoices": _Filler.invoice,
    "payment_intents": _Filler.intent,
    "payment_methods": _Filler.method,
    "prices": _Filler.price,
    "products": _Filler.product,
    "refunds": _Filler.refund,
    "subscriptions": _Filler.subscribed,
}
