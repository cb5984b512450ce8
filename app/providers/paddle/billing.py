"""A purchase's life at Paddle: checkout, the subscription that it starts, renewals and dunning."""

from app.providers.paddle import base, customers, money
from app.providers.paddle.base import CUSTOMERS, PRODUCTS, SUBSCRIPTIONS, TRANSACTIONS, announce, api, stamp
from app.providers.paddle.money import Line
from app.twin.objects import Json, clone, public
from app.twin.stories import Person
from app.twin.timing import DAY, add_interval, from_iso
from app.twin.world import World

PAYABLE = ("draft", "ready", "billed", "past_due")
RETRY_GAPS = tuple(days * DAY for days in (1, 2, 3, 4, 5, 7, 8))
UPDATED = "subscription.updated"


def pay(
    w: World,
    transaction: Json,
    buyer: Person,
    card: str,
    *,
    last4: str = "4242",
    later: str = "good",
    bare: bool = False,
) -> bool:
    """One try in the checkout. `later` is how the same card does at renewals."""
    if transaction["status"] not in PAYABLE:
        raise base.refuse("transaction_immutable", f"Transaction {transaction['id']} is {transaction['status']}.")
    if transaction["status"] == "draft":
        customer = w.get(CUSTOMERS, transaction["customer_id"]) or w.first(CUSTOMERS, email=buyer.email)
        customer = customer or customers.new_customer(w, buyer.email, name=None if bare else buyer.name)
        owner = {"customer_id": customer["id"], "address_id": customers.some_address(w, customer["id"])["id"]}
        announce(w, transaction, "transaction.updated", "transaction.ready", status="ready", **owner)
    if not money.attempt(w, transaction, money.outcome(w, card), last4):
        return False
    subscription = w.get(SUBSCRIPTIONS, transaction["subscription_id"]) or subscribe(w, transaction)
    if subscription:
        w.save(subscription, _card=later)
    _settle(w, transaction)
    return True


def _settle(w: World, transaction: Json) -> None:
    money.complete(w, transaction)
    subscription = w.get(SUBSCRIPTIONS, transaction["subscription_id"])
    if (
        subscription
        and subscription["status"] == "past_due"
        and not w.first(TRANSACTIONS, subscription_id=subscription["id"], status="past_due")
    ):
        announce(w, subscription, UPDATED, "subscription.activated", status="active")


def subscribe(w: World, transaction: Json) -> Json | None:
    recurring = [(item["price"], item["quantity"]) for item in transaction["items"] if item["price"]["billing_cycle"]]
    if not recurring:
        return None
    shared = (
        "customer_id",
        "address_id",
        "business_id",
        "currency_code",
        "collection_mode",
        "billing_details",
        "custom_data",
    )
    nulls = (
        "first_billed_at",
        "next_billed_at",
        "paused_at",
        "canceled_at",
        "discount",
        "scheduled_change",
        "import_meta",
    )
    trial = recurring[0][0]["trial_period"]
    subscription = base.entity(
        w, "sub", status="trialing" if trial else "active", started_at=stamp(w.now), items=[], **dict.fromkeys(nulls)
    )
    subscription.update(
        clone({name: transaction[name] for name in shared}),
        _card="good",
        _credit=0,
        _pending=[],
        current_billing_period=None,
    )
    portal = w.page_url("customer-portal.paddle.com", f"/portal/{subscription['id']}")
    subscription["management_urls"] = {"update_payment_method": portal, "cancel": portal}
    set_items(w, w.add(SUBSCRIPTIONS, subscription), recurring)
    start_period(w, subscription, w.now, trial)
    w.save(transaction, subscription_id=subscription["id"], billing_period=subscription["current_billing_period"])
    base.emit(w, "subscription.created", subscription, transaction_id=transaction["id"])
    base.emit(w, "subscription.trialing" if trial else "subscription.activated", subscription)
    return subscription


def held(subscription: Json) -> list[tuple[Json, int]]:
    return [(item["price"], item["quantity"]) for item in subscription["items"]]


def set_items(w: World, subscription: Json, chosen: list[tuple[Json, int]]) -> None:
    earlier = {item["price"]["id"]: item for item in subscription["items"]}
    items = []
    for price, quantity in chosen:
        item = earlier.get(price["id"]) or {
            "status": "trialing" if subscription["status"] == "trialing" else "active",
            "recurring": True,
            "created_at": stamp(w.now),
            "previously_billed_at": None,
            "next_billed_at": subscription["next_billed_at"],
            "trial_dates": None,
            "price": price,
            "product": public(w.need(PRODUCTS, price["product_id"])),
        }
        items.append(
            item if item.get("quantity") == quantity else item | {"quantity": quantity, "updated_at": stamp(w.now)}
        )
    w.save(subscription, items=items, billing_cycle=chosen[0][0]["billing_cycle"])


def start_period(w: World, subscription: Json, start: float, trial: Json | None = None) -> None:
    length = trial or subscription["billing_cycle"]
    period = {"starts_at": stamp(start), "ends_at": stamp(add_interval(start, length["interval"], length["frequency"]))}
    for item in subscription["items"]:
        item.update({"trial_dates": period} if trial else {"status": "active", "previously_billed_at": stamp(start)})
    if not trial:
        subscription["first_billed_at"] = subscription["first_billed_at"] or stamp(start)
    w.save(subscription, current_billing_period=period)
    plan(w, subscription)


def plan(w: World, subscription: Json) -> None:
    """Work out what comes next, and set the one timer that counts."""
    change, period = subscription["scheduled_change"], subscription["current_billing_period"]
    due = change["effective_at"] if change else period and period["ends_at"]
    billed = None if change and change["action"] != "resume" else due
    for holder in (subscription, *subscription["items"]):
        holder["next_billed_at"] = billed
    if due and due != subscription.get("_due"):
        w.schedule(from_iso(due), "period_ends", subscription_id=subscription["id"], due_at=due)
    w.save(subscription, _due=due)


def bill(w: World, subscription: Json, lines: list[Line], origin: str) -> Json:
    shared = ("customer_id", "address_id", "business_id", "collection_mode", "billing_details", "custom_data")
    transaction = money.blank_transaction(w, status="billed", origin=origin, subscription_id=subscription["id"])
    transaction.update(
        clone({name: subscription[name] for name in shared}), billing_period=subscription["current_billing_period"]
    )
    money.set_lines(w, transaction, lines, subscription["_credit"])
    totals = transaction["details"]["totals"]
    w.save(subscription, _credit=subscription["_credit"] - int(totals["credit"]) + int(totals["credit_to_balance"]))
    transaction["billed_at"] = stamp(w.now)
    return money.store(w, transaction)


def collect(w: World, transaction: Json, card: str | None = None) -> bool:
    """Charge the card on file. A failure starts or continues dunning, which ends in cancellation."""
    subscription = w.need(SUBSCRIPTIONS, transaction["subscription_id"])
    if transaction["collection_mode"] == "manual":
        return True
    if transaction["details"]["totals"]["balance"] == "0":
        money.mark_paid(w, transaction)
    elif not money.attempt(
        w, transaction, "good" if money.outcome(w, card or subscription["_card"]) == "good" else "declined"
    ):
        if transaction["status"] != "past_due":
            announce(w, transaction, "transaction.updated", "transaction.past_due", status="past_due")
        if subscription["status"] != "past_due":
            announce(w, subscription, UPDATED, "subscription.past_due", status="past_due")
        failures = len(transaction["payments"])
        if failures > len(RETRY_GAPS):
            cancel(w, subscription)
        else:
            w.schedule(w.now + RETRY_GAPS[failures - 1], "retry_payment", transaction_id=transaction["id"])
        return False
    _settle(w, transaction)
    return True


def renew(
    w: World, subscription: Json, start: float | None = None, card: str | None = None, event: str | None = None
) -> None:
    """Start and bill a period: the next one, or one from `start` for a subscription that was not running."""
    activated = subscription["status"] in ("trialing", "paused")
    if subscription["status"] != "past_due":
        subscription.update(status="active", paused_at=None)
    start_period(w, subscription, start or from_iso(subscription["current_billing_period"]["ends_at"]))
    announce(w, subscription, UPDATED, *filter(None, [event, "subscription.activated" if activated else None]))
    lines = [*money.whole(held(subscription)), *subscription["_pending"]]
    w.save(subscription, _pending=[])
    collect(w, bill(w, subscription, lines, "subscription_recurring"), card)


def _stop(w: World, subscription: Json, status: str, then: Json | None = None) -> None:
    subscription.update(
        {"status": status, f"{status}_at": stamp(w.now)}, current_billing_period=None, scheduled_change=then
    )
    for item in subscription["items"]:
        item["status"] = "inactive" if status == "paused" else item["status"]
    plan(w, subscription)
    announce(w, subscription, UPDATED, f"subscription.{status}")
    for unpaid in list(w.select(TRANSACTIONS, {"subscription_id": subscription["id"], "status": "past_due"})):
        announce(w, unpaid, "transaction.updated", "transaction.canceled", status="canceled")


def cancel(w: World, subscription: Json) -> None:
    _stop(w, subscription, "canceled")


def pause(w: World, subscription: Json, resume_at: str | None) -> None:
    subscription["_paused_period"] = subscription["current_billing_period"]
    then = {"action": "resume", "effective_at": resume_at, "resume_at": None} if resume_at else None
    _stop(w, subscription, "paused", then)


def can_continue(subscription: Json, at: float) -> bool:
    """Whether the period that the pause broke into is still running then."""
    period = subscription["current_billing_period"] or subscription.get("_paused_period")
    return period is not None and from_iso(period["ends_at"]) > at


def resume(w: World, subscription: Json, card: str | None = None) -> None:
    subscription["scheduled_change"] = None
    if not (subscription.pop("_continues", False) and can_continue(subscription, w.now)):
        renew(w, subscription, w.now, card, event="subscription.resumed")
        return
    subscription.update(status="active", paused_at=None, current_billing_period=subscription["_paused_period"])
    for item in subscription["items"]:
        item["status"] = "active"
    plan(w, subscription)
    announce(w, subscription, UPDATED, "subscription.resumed", "subscription.activated")


def schedule(
    w: World, subscription: Json, action: str | None, at: str | None = None, resume_at: str | None = None
) -> None:
    """Set the change that waits, by default for the end of the period, or remove it."""
    with base.updating(w, SUBSCRIPTIONS, subscription):
        when = at or (subscription["current_billing_period"] or {}).get("ends_at")
        subscription["scheduled_change"] = action and {"action": action, "effective_at": when, "resume_at": resume_at}
        plan(w, subscription)


def end_period(w: World, subscription: Json, card: str | None = None) -> None:
    change = subscription["scheduled_change"]
    if change is None:
        renew(w, subscription, card=card)
    elif change["action"] == "pause":
        pause(w, subscription, change["resume_at"])
    else:
        (cancel if change["action"] == "cancel" else resume)(w, subscription)


@api.timer("period_ends")
def _period_ends(w: World, subscription_id: str, due_at: str) -> None:
    subscription = w.need(SUBSCRIPTIONS, subscription_id)
    if subscription["_due"] == due_at:
        end_period(w, subscription)


@api.timer("retry_payment")
def _retry_payment(w: World, transaction_id: str) -> None:
    transaction = w.need(TRANSACTIONS, transaction_id)
    if transaction["status"] == "past_due":
        collect(w, transaction)
