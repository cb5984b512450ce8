"""Paddle's stories."""

from typing import Literal

from app.providers.paddle import base, billing, catalogue, customers, money, subscriptions, transactions
from app.providers.paddle.base import CUSTOMERS, PRICES, PRODUCTS, SUBSCRIPTIONS, TRANSACTIONS
from app.twin.objects import Json, public
from app.twin.params import Params, flat_form
from app.twin.provider import Story
from app.twin.stories import Card, Catalogue, Listings, Order, Payments, Person, Purchase, StoryError, Subscriptions
from app.twin.wire import Request
from app.twin.world import World


def _transaction(w: World, purchase: Purchase) -> Json:
    latest = w.select(TRANSACTIONS, {"subscription_id": purchase.id}, descending=True)
    transaction = w.get(TRANSACTIONS, purchase.id) or next(latest, None)
    if transaction is None:
        raise StoryError(f"There is no transaction for {purchase.id}.")
    return transaction


def _describe(transaction: Json) -> Purchase:
    recurring = [item for item in transaction["items"] if item["price"]["billing_cycle"]]
    paid = transaction["status"] in ("paid", "completed")
    item = (recurring or transaction["items"])[0]
    return Purchase(transaction["id"], "transaction", bool(recurring), paid, item["quantity"], item["price"]["id"])


def _open_checkout(w: World, price: Json, quantity: int, customer: Json, custom_data: Json | None = None) -> Json:
    owner = {"customer_id": customer["id"], "address_id": customers.some_address(w, customer["id"])["id"]}
    transaction = money.blank_transaction(w, status="ready", origin="web", custom_data=custom_data, **owner)
    money.set_lines(w, transaction, money.whole([(public(price), quantity)], trial=True))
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
        return _describe(_open_checkout(w, price, order.quantity, customer, custom_data))

    def pay(self, purchase: Purchase, buyer: Person, card: Card | Literal["delayed"] = "good") -> None:
        if card == "delayed":
            raise StoryError("A Paddle checkout never completes before its money arrives.")
        billing.pay(self.w, _transaction(self.w, purchase), buyer, card)

    def settle(self, purchase: Purchase, *, paid: bool) -> None:
        raise StoryError("Paddle has no delayed payments to settle.")

    def return_url(self, purchase: Purchase) -> str | None:
        """Paddle.js knows the success URL; the API never sees it."""
        return None

    def refund(self, purchase: Purchase) -> None:
        transactions.approve(
            self.w,
            transactions.adjust(self.w, _transaction(self.w, purchase), "refund", "Requested by the customer")["id"],
        )

    def dispute(self, purchase: Purchase) -> None:
        transactions.adjust(self.w, _transaction(self.w, purchase), "chargeback", "fraud")

    def payment_method(self, *, token: bool = False) -> str:
        """Only an id: Paddle's API takes no cards."""
        return base.new_id(self.w, "paymtd")

    def treat_cards_as(self, card: Card) -> None:
        self.w.state["cards"] = None if card == "good" else card


class PaddleSubscriptions(Story, Subscriptions):
    def change_quantity(self, purchase: Purchase, quantity: int) -> None:
        self._change(purchase, quantity=quantity)

    def change_price(self, purchase: Purchase, price: str) -> None:
        self._change(purchase, price_id=price)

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

    def cancel(self, purchase: Purchase) -> None:
        billing.cancel(self.w, self._subscription(purchase))

    def give_notice(self, purchase: Purchase) -> None:
        billing.schedule(self.w, self._subscription(purchase), "cancel")

    def _change(self, purchase: Purchase, **edit: str | int) -> None:
        subscription = self._subscription(purchase)
        items = [{"price_id": price["id"], "quantity": quantity} for price, quantity in billing.held(subscription)]
        mode = "prorated_next_billing_period" if subscription["status"] == "active" else "do_not_bill"
        subscriptions.change(
            self.w, subscription, Params({"items": [items[0] | edit, *items[1:]], "proration_billing_mode": mode})
        )

    def _subscription(self, purchase: Purchase) -> Json:
        subscription = self.w.get(SUBSCRIPTIONS, _transaction(self.w, purchase)["subscription_id"])
        if subscription is None or subscription["status"] == "canceled":
            raise StoryError(f"{purchase.id} has no running subscription.")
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

    def fill(self, request: Request, count: int) -> list[str]:
        found = base.api.find(request.method, request.path)
        query = Params(flat_form(request.query))
        filters = {name: values[0] for name in query.values if (values := base.choices(query, name))}
        with self.w.quietly():
            return [self._make(found[0].name if found else request.path, filters)["id"] for _ in range(count)]

    def _make(self, operation: str, filters: dict[str, str]) -> Json:
        w = self.w
        if operation == "products.list":
            return catalogue.new_product(w, status=filters.get("status", "active"))
        if operation == "prices.list":
            product_id = filters.get("product_id") and catalogue.named_product(w, filters["product_id"])["id"]
            cycle = None if filters.get("recurring") == "false" else catalogue.MONTHLY
            return catalogue.new_price(w, product_id=product_id, billing_cycle=cycle, status=filters.get("status"))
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
            w, id=filters.get("price_id"), billing_cycle=cycle
        )
        made = _open_checkout(w, price, 1, customer)
        billing.pay(w, made, Person("", email, ""), "good")
        if operation == "subscriptions.list":
            made = w.need(SUBSCRIPTIONS, made["subscription_id"])
        elif operation == "adjustments.list":
            made = transactions.adjust(w, made, "refund", "Requested by the customer")
        return w.save(
            made, **{name: filters[name] for name in ("status", "subscription_id", "origin") if name in filters}
        )
