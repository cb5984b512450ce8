"""Paddle's stories."""

from typing import Literal

from app.providers.paddle import base, billing, catalogue, customers, money, standing, subscriptions, transactions
from app.providers.paddle.base import CUSTOMERS, PRICES, PRODUCTS, SUBSCRIPTIONS, TRANSACTIONS
from app.twin import filling
from app.twin.objects import Json, public
from app.twin.params import Params, flat_form
from app.twin.provider import Story
from app.twin.stories import (
    Card,
    Catalogue,
    Listings,
    Order,
    Payments,
    Person,
    Purchase,
    Standing,
    StoryError,
    Subscriptions,
)
from app.twin.wire import Request
from app.twin.world import World

_TRIAL_DAYS = 14
_EXTRA_AMOUNT = 700
_OTHER_STATUSES = {
    "customers.list": ("archived", "active"),
    "prices.list": ("archived", "active"),
    "products.list": ("archived", "active"),
    "subscriptions.list": ("canceled", "paused", "active"),
    "transactions.list": ("ready", "canceled", "completed"),
}


def _transaction(w: World, purchase: Purchase) -> Json:
    latest = w.select(TRANSACTIONS, {"subscription_id": purchase.id}, descending=True)
    transaction = w.get(TRANSACTIONS, purchase.id) or next(latest, None)
    if transaction is None:
        raise StoryError(f"There is no transaction for {purchase.id}.")
    return transaction


def _first_transaction(w: World, purchase: Purchase) -> Json:
    return w.first(TRANSACTIONS, subscription_id=purchase.id) or _transaction(w, purchase)


def _latest_payment(w: World, purchase: Purchase) -> Json:
    paid = [one for one in standing.collected(w, _first_transaction(w, purchase)) if standing.total(one)]
    if not paid:
        raise StoryError(f"Nothing was paid for {purchase.id}.")
    return paid[-1]


def _with_trial(price: Json, days: int) -> Json:
    """For this purchase alone: the price itself stays as other customers know it."""
    return price | {"trial_period": {"interval": "day", "frequency": days}} if price["billing_cycle"] else price


def _extra_price(w: World, beside: Json) -> Json:
    with w.quietly():
        return catalogue.new_price(
            w,
            product_id=catalogue.new_product(w, name="Add-on")["id"],
            unit_price=beside["unit_price"] | {"amount": str(_EXTRA_AMOUNT)},
            **{name: beside[name] for name in ("billing_cycle", "trial_period")},
        )


def _describe(transaction: Json) -> Purchase:
    recurring = [item for item in transaction["items"] if item["price"]["billing_cycle"]]
    paid = transaction["status"] in ("paid", "completed")
    item = (recurring or transaction["items"])[0]
    return Purchase(transaction["id"], "transaction", bool(recurring), paid, item["quantity"], item["price"]["id"])


def _open_checkout(w: World, items: list[tuple[Json, int]], customer: Json, custom_data: Json | None = None) -> Json:
    owner = {"customer_id": customer["id"], "address_id": customers.some_address(w, customer["id"])["id"]}
    transaction = money.blank_transaction(w, status="ready", origin="web", custom_data=custom_data, **owner)
    money.set_lines(w, transaction, money.whole([(public(price), quantity) for price, quantity in items], trial=True))
    return money.store(w, transaction)


class PaddlePayments(Story, Payments):
    can_delay = False

    def purchase(self, object_id: str) -> Purchase | None:
        if subscription := self.w.get(SUBSCRIPTIONS, object_id):
            item = subscription["items"][0]
            return Purchase(object_id, "subscription", True, True, item["quantity"], item["price"]["id"])
        transaction = self.w.get(TRANSACTIONS, object_id)
        return _describe(transaction) if transaction else None

    def start(self, order: Order) -> Purchase:
        w, buyer, custom_data = self.w, order.buyer, dict(order.metadata) or None
        customer = w.get(CUSTOMERS, order.customer) if order.customer else w.first(CUSTOMERS, email=buyer.email)
        customer = customer or customers.new_customer(
            w, buyer.email, id=order.customer, name=buyer.name, custom_data=custom_data
        )
        cycle = catalogue.MONTHLY if order.kind == "subscription" else None
        with w.quietly():
            price = w.get(PRICES, order.price) or catalogue.new_price(
                w, amount=order.amount, id=order.price, billing_cycle=catalogue.MONTHLY, _assumed=True
            )
        if price.get("_assumed"):
            price = price | {"billing_cycle": cycle}
        if cycle and not price["billing_cycle"]:
            raise StoryError(f"The price {price['id']} doesn't recur.")
        if order.trial_days and not cycle:
            raise StoryError("Only a subscription has a trial.")
        price = _with_trial(price, order.trial_days) if order.trial_days else price
        extra = [(_extra_price(w, price), 1)] if order.extra_item else []
        return _describe(_open_checkout(w, [(price, order.quantity), *extra], customer, custom_data))

    def standing(self, purchase: Purchase) -> Standing:
        return standing.of(self.w, _first_transaction(self.w, purchase))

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
        if card in ("delayed", "processing"):
            raise StoryError("A Paddle checkout never completes before its money arrives.")
        if tax:
            raise StoryError("The twin calculates no tax.")
        if coupon:
            raise StoryError("Paddle's discounts are not modelled.")
        billing.pay(self.w, _transaction(self.w, purchase), buyer, card, bare=bare)

    def abandon(self, purchase: Purchase) -> None:
        raise StoryError("A Paddle checkout that is left stays open, and no event tells of it.")

    def settle(self, purchase: Purchase, *, paid: bool) -> None:
        raise StoryError("Paddle has no delayed payments to settle.")

    def return_url(self, purchase: Purchase) -> str | None:
        """Paddle.js knows the success URL; the API never sees it."""
        return None

    def refund(self, purchase: Purchase, *, part: bool = False) -> None:
        transaction, parts = _latest_payment(self.w, purchase), None
        if part:
            item_id, left = max(transactions.unadjusted(self.w, transaction).items(), key=lambda item: item[1])
            parts = [Params({"item_id": item_id, "type": "partial", "amount": max(1, left // 4)})]
        adjustment = transactions.adjust(self.w, transaction, "refund", "Requested by the customer", parts)
        transactions.approve(self.w, adjustment["id"])

    def dispute(self, purchase: Purchase) -> None:
        transactions.adjust(self.w, _latest_payment(self.w, purchase), "chargeback", "fraud")

    def win_dispute(self, purchase: Purchase) -> None:
        where = {"transaction_id": _latest_payment(self.w, purchase)["id"], "action": "chargeback"}
        if (chargeback := self.w.first(base.ADJUSTMENTS, status="approved", **where)) is None:
            raise StoryError(f"{purchase.id} has no open dispute.")
        transactions.reverse(self.w, chargeback)

    def reject_refund(self, purchase: Purchase) -> None:
        asked = transactions.adjust(self.w, _latest_payment(self.w, purchase), "refund", "Requested by the customer")
        transactions.undo(self.w, asked, "rejected")

    def lose_customer(self, purchase: Purchase, *, without_a_trace: bool = False) -> None:
        raise StoryError("Paddle deletes no customer.")

    def payment_method(self, *, token: bool = False) -> str:
        """Only an id: Paddle's API takes no cards."""
        return base.new_id(self.w, "paymtd")

    def treat_cards_as(self, card: Card) -> None:
        if card == "processing":
            raise StoryError("Paddle reports no payment as still processing.")
        self.w.state["cards"] = None if card == "good" else card


class PaddleSubscriptions(Story, Subscriptions):
    def change_quantity(self, purchase: Purchase, quantity: int, *, bills_now: bool = False) -> None:
        self._change(purchase, {"quantity": quantity}, bills_now)

    def change_price(self, purchase: Purchase, price: str) -> None:
        self._change(purchase, {"price_id": price})

    def renew(self, purchase: Purchase, *, paid: bool = True) -> None:
        subscription = self._subscription(purchase)
        if subscription["status"] == "paused":
            raise StoryError(f"{subscription['id']} is paused.")
        for overdue in (
            list(self.w.select(TRANSACTIONS, {"subscription_id": subscription["id"], "status": "past_due"}))
            if paid
            else ()
        ):
            billing.collect(self.w, overdue, "good")
        billing.end_period(self.w, subscription, "good" if paid else "declined")

    def recover(self, purchase: Purchase) -> None:
        where = {"subscription_id": self._subscription(purchase)["id"], "status": "past_due"}
        if not (owed := list(self.w.select(TRANSACTIONS, where))):
            raise StoryError("Nothing is owed.")
        for transaction in owed:
            billing.collect(self.w, transaction, "good")

    def give_up(self, purchase: Purchase) -> None:
        raise StoryError("Paddle cancels or pauses a subscription that it can't collect for. It leaves none unpaid.")

    def cancel(self, purchase: Purchase) -> None:
        billing.cancel(self.w, self._subscription(purchase))

    def give_notice(self, purchase: Purchase) -> None:
        subscription = self._subscription(purchase, "active", "trialing")
        if subscription["scheduled_change"]:
            raise StoryError("A change is already scheduled.")
        billing.schedule(self.w, subscription, "cancel")

    def withdraw_notice(self, purchase: Purchase) -> None:
        subscription = self._subscription(purchase)
        if (subscription["scheduled_change"] or {}).get("action") != "cancel":
            raise StoryError("It is not set to end.")
        billing.schedule(self.w, subscription, None)

    def start_with_trial(self, purchase: Purchase) -> None:
        w, transaction = self.w, _transaction(self.w, purchase)
        recurring = [item["price"] for item in transaction["items"] if item["price"]["billing_cycle"]]
        if not recurring or transaction["status"] not in ("draft", "ready") or transaction["subscription_id"]:
            raise StoryError(f"{purchase.id} is no open checkout for a subscription.")
        if recurring[0]["trial_period"]:
            return
        if recurring[0]["type"] == "custom":
            raise StoryError("A price that the app spelt out has a trial only if the app asked for one.")
        items = [(_with_trial(item["price"], _TRIAL_DAYS), item["quantity"]) for item in transaction["items"]]
        money.set_lines(w, w.save(transaction), money.whole(items, trial=True))

    def end_trial(self, purchase: Purchase, *, paid: bool = True) -> None:
        billing.end_period(self.w, self._subscription(purchase, "trialing"), "good" if paid else "declined")

    def pause(self, purchase: Purchase) -> None:
        billing.pause(self.w, self._subscription(purchase, "active"), None)

    def resume(self, purchase: Purchase) -> None:
        billing.resume(self.w, self._subscription(purchase, "paused"), "good")

    def add_item(self, purchase: Purchase, price: str | None = None) -> None:
        price = price or _extra_price(self.w, self._subscription(purchase)["items"][0]["price"])["id"]
        self._set_items(purchase, [*self._items(purchase), {"price_id": price, "quantity": 1}])

    def remove_item(self, purchase: Purchase) -> None:
        if len(items := self._items(purchase)) < 2:
            raise StoryError(f"{purchase.id} has only one item.")
        self._set_items(purchase, items[:-1])

    def touch(self, purchase: Purchase) -> None:
        base.announce(self.w, self._subscription(purchase), billing.UPDATED)

    def _change(self, purchase: Purchase, edit: Json, bills_now: bool = False) -> None:
        first, *others = self._items(purchase)
        self._set_items(purchase, [first | edit, *others], bills_now)

    def _items(self, purchase: Purchase) -> list[Json]:
        held = billing.held(self._subscription(purchase))
        return [{"price_id": price["id"], "quantity": quantity} for price, quantity in held]

    def _set_items(self, purchase: Purchase, items: list[Json], bills_now: bool = False) -> None:
        subscription = self._subscription(purchase)
        prorated = "prorated_immediately" if bills_now else "prorated_next_billing_period"
        mode = prorated if subscription["status"] == "active" else "do_not_bill"
        subscriptions.update(self.w, Params({"items": items, "proration_billing_mode": mode}), subscription["id"])

    def _subscription(self, purchase: Purchase, *statuses: str) -> Json:
        subscription = self.w.get(SUBSCRIPTIONS, _transaction(self.w, purchase)["subscription_id"])
        if subscription is None or subscription["status"] == "canceled":
            raise StoryError(f"{purchase.id} has no running subscription.")
        if statuses and subscription["status"] not in statuses:
            raise StoryError(f"{subscription['id']} is {subscription['status']}.")
        return subscription


class PaddleCatalogue(Story, Catalogue):
    def add_price(self, *, recurring: bool, price_id: str | None = None, lookup_key: str | None = None) -> str:
        w, cycle = self.w, catalogue.MONTHLY if recurring else None
        with w.quietly():
            return (
                w.get(PRICES, price_id) or catalogue.new_price(w, id=price_id, billing_cycle=cycle, name=lookup_key)
            )["id"]

    def add_product(self, product_id: str | None = None) -> str:
        with self.w.quietly():
            return (self.w.get(PRODUCTS, product_id) or catalogue.new_product(self.w, id=product_id))["id"]


class PaddleListings(Story, Listings):
    largest_page = base.LARGEST_PAGE

    def fill(self, request: Request, count: int, *, varied: bool = False) -> list[str]:
        found = base.api.find(request.method, request.path)
        operation, query = found[0].name if found else request.path, Params(flat_form(request.query))
        filters = {name: values[0] for name in query.values if (values := base.choices(query, name))}
        others = _OTHER_STATUSES.get(operation, ())
        shown = base.choices(query, "status") or (("active",) if "archived" in others else others)
        excluded = [filters | {"status": other} for other in others if other not in shown]
        if "customer_id" in filters and "subscription_id" not in filters:
            excluded.append(filters | {"customer_id": base.new_id(self.w, "ctm")})

        def make(chosen: dict[str, str], position: int) -> str:
            amount, currency = filling.varied_amount(position), filling.varied_currency(position)
            unit_price = {"amount": str(amount), "currency_code": currency.upper()} if varied else None
            return self._make(operation, chosen, unit_price)["id"]

        with self.w.quietly():
            return filling.interleaved(count, make, filters, excluded if varied else ())

    def _make(self, operation: str, filters: dict[str, str], unit_price: Json | None) -> Json:
        w = self.w
        if operation == "products.list":
            return catalogue.new_product(w, status=filters.get("status", "active"))
        if operation == "prices.list":
            product_id = filters.get("product_id") and catalogue.named_product(w, filters["product_id"])["id"]
            cycle = None if filters.get("recurring") == "false" else catalogue.MONTHLY
            return catalogue.new_price(
                w, product_id=product_id, billing_cycle=cycle, unit_price=unit_price, status=filters.get("status")
            )
        if operation not in ("customers.list", "transactions.list", "subscriptions.list", "adjustments.list"):
            raise StoryError(f"The twin can't fill {operation}.")
        subscription = w.get(SUBSCRIPTIONS, filters.get("subscription_id")) or {}
        customer_id = subscription.get("customer_id") or filters.get("customer_id")
        email = filters.get("email") or f"{filters.get('search', 'customer')}-{w.hex(8)}@example.com"
        customer = w.get(CUSTOMERS, customer_id) or customers.new_customer(w, email, id=customer_id)
        if operation == "customers.list":
            return w.save(customer, status=filters.get("status", "active"))
        cycle = catalogue.MONTHLY if operation == "subscriptions.list" else None
        price = w.get(PRICES, filters.get("price_id")) or catalogue.new_price(
            w, id=filters.get("price_id"), billing_cycle=cycle, unit_price=unit_price
        )
        made = _open_checkout(w, [(price, 1)], customer)
        if operation != "transactions.list" or filters.get("status", "completed") in ("paid", "completed"):
            billing.pay(w, made, Person("", email, ""), "good")
        if operation == "subscriptions.list":
            made = w.need(SUBSCRIPTIONS, made["subscription_id"])
        elif operation == "adjustments.list":
            made = transactions.adjust(w, made, "refund", "Requested by the customer")
        return w.save(
            made, **{name: filters[name] for name in ("status", "subscription_id", "origin") if name in filters}
        )
