"""A subscription's life: its start, its periods, prorations, dunning and its end."""

from collections.abc import Callable
from typing import Any

from app.providers.stripe import base, catalogue, customers, discounts, invoicing, lines, meters, setups, shapes
from app.providers.stripe.base import CUSTOMERS, INTENTS, INVOICES, SUBSCRIPTIONS, Template, api, emit, refuse, updating
from app.twin.objects import Json, clone
from app.twin.timing import DAY, HOUR, add_interval
from app.twin.world import World

SUBSCRIPTION = Template(
    "subscription",
    "sub",
    "application application_fee_percent billing_cycle_anchor billing_cycle_anchor_config billing_thresholds cancel_at"
    " canceled_at created currency current_period_end current_period_start customer customer_account days_until_due"
    " default_payment_method default_source description discount ended_at items latest_invoice managed_payments"
    " next_pending_invoice_item_invoice on_behalf_of pause_collection pending_invoice_item_interval"
    " pending_setup_intent pending_update plan quantity schedule start_date test_clock transfer_data trial_end"
    " trial_start",
    automatic_tax={"disabled_reason": None, "enabled": False, "liability": None},
    billing_mode={"flexible": None, "type": "classic"},
    billing_schedules=[],
    cancel_at_period_end=False,
    cancellation_details={"comment": None, "feedback": None, "reason": None},
    collection_method="charge_automatically",
    default_tax_rates=[],
    discounts=[],
    invoice_settings={"account_tax_ids": None, "issuer": {"type": "self"}},
    livemode=False,
    metadata={},
    payment_settings={
        "payment_method_options": None,
        "payment_method_types": None,
        "save_default_payment_method": "off",
    },
    status="incomplete",
    trial_settings={"end_behavior": {"missing_payment_method": "create_invoice"}},
)
ITEM = Template(
    "subscription_item",
    "si",
    "billing_thresholds created current_period_end current_period_start plan price quantity subscription",
    discounts=[],
    metadata={},
    tax_rates=[],
)
UPDATED = "customer.subscription.updated"
ENDED = ("canceled", "incomplete_expired")
INCOMPLETE_LASTS = 23 * HOUR
TRIAL_WARNING = 3 * DAY

before_renewal: list[Callable[[World, Json], None]] = []
"""May change the items of a subscription whose period is ending, as its schedule does."""


def new_subscription(w: World, version: str, **fields: Any) -> Json:
    """Not stored yet. `version` is that of the call that asked for it."""
    subscription = SUBSCRIPTION.new(w, **fields)
    if version >= shapes.CLOVER:
        subscription["billing_mode"] = {"flexible": None, "type": "flexible", "updated_at": w.seconds}
    return subscription


def is_flexible(subscription: Json) -> bool:
    return subscription["billing_mode"]["type"] == "flexible"


def new_item(w: World, price: Json, quantity: int, **fields: Any) -> Json:
    return ITEM.new(w, price=clone(price), quantity=0 if catalogue.is_metered(price) else quantity, **fields)


def set_items(subscription: Json, items: list[Json]) -> None:
    prices = [item["price"] for item in items]
    if not items:
        raise refuse("A subscription must have at least one active plan.", param="items")
    if not all(price["recurring"] for price in prices):
        message = (
            "The price specified is set to `type=one_time` but this field only accepts prices with `type=recurring`."
        )
        raise refuse(message, param="items")
    if len({(price["currency"], *cadence(price)) for price in prices}) > 1 or subscription["currency"] not in (
        None,
        prices[0]["currency"],
    ):
        raise refuse("Currency and interval fields must match across all plans on this subscription.", param="items")
    if len({price["id"] for price in prices}) < len(prices):
        raise refuse("Cannot add multiple subscription items with the same plan.", param="items")
    period = {name: subscription[name] for name in ("current_period_start", "current_period_end")}
    for item in items:
        item.update(period, subscription=subscription["id"], plan=catalogue.as_plan(item["price"]))
    only = items[0] if len(items) == 1 else {}
    shown = base.as_list(f"/v1/subscription_items?subscription={subscription['id']}", items) | {
        "total_count": len(items)
    }
    subscription.update(
        items=shown, plan=only.get("plan"), quantity=only.get("quantity"), currency=prices[0]["currency"]
    )
    subscription["_item_ids"] = [item["id"] for item in items]


def cadence(price: Json) -> tuple[str, int]:
    return price["recurring"]["interval"], price["recurring"]["interval_count"]


def anchor(subscription: Json, start: int, trial_end: int | None = None) -> None:
    """Begin a billing cycle, or the trial that leads up to one."""
    subscription.update(billing_cycle_anchor=trial_end or start, _cycles=0)
    if trial_end:
        subscription.update(status="trialing", trial_start=subscription["trial_start"] or start, trial_end=trial_end)
        _set_period(subscription, start, trial_end)
    else:
        next_period(subscription, start)


def next_period(subscription: Json, start: int) -> None:
    # Counted from the anchor, so that the 31st stays the 31st after a short month.
    subscription["_cycles"] += 1
    interval, count = cadence(subscription["items"]["data"][0]["price"])
    end = add_interval(subscription["billing_cycle_anchor"], interval, count * subscription["_cycles"])
    _set_period(subscription, start, int(end))


def _set_period(subscription: Json, start: int, end: int) -> None:
    for holder in (subscription, *subscription["items"]["data"]):
        holder.update(current_period_start=start, current_period_end=end)
    if subscription["cancel_at_period_end"]:
        subscription["cancel_at"] = end


def watch(w: World, subscription: Json) -> None:
    """Set the timers for the current period. Those of an earlier plan find that they no longer apply."""
    due = min(subscription["current_period_end"], subscription["cancel_at"] or subscription["current_period_end"])
    if due != subscription.get("_due"):
        w.save(subscription, _due=due)
        w.schedule(due, "end_period", subscription_id=subscription["id"], due_at=due)
    if subscription["status"] == "trialing" and subscription["trial_end"] != subscription.get("_warned_of"):
        w.save(subscription, _warned_of=subscription["trial_end"])
        at = max(w.now, subscription["trial_end"] - TRIAL_WARNING)
        w.schedule(at, "warn_of_trial_end", subscription_id=subscription["id"], trial_end=subscription["trial_end"])


def set_discount(w: World, subscription: Json, offer: Json | None) -> None:
    discount = offer and discounts.redeem(w, offer, customer=subscription["customer"], subscription=subscription["id"])
    subscription.update(discount=clone(discount), discounts=[discount["id"]] if discount else [])


def start(
    w: World,
    subscription: Json,
    *,
    charge: bool = True,
    intent: Json | None = None,
    items: list[Json] | None = None,
    incomplete_first: bool = False,
) -> Json:
    """Store an anchored subscription and bill its first period.

    Checkout gives the `intent` that it has confirmed, and the only one-time `items` that it charged for.
    With `incomplete_first` it is announced before that payment, and then as updated.
    """
    subscription["start_date"] = w.seconds
    w.add(SUBSCRIPTIONS, subscription)
    with base.invoice_events_last(w):
        w.scratch["starting"] = subscription["id"]
        invoice = bill(w, subscription, "subscription_create", items=items, id=intent and intent["invoice"])
        unpaid = clone(subscription) | {"default_payment_method": None}
        invoicing.finalize(w, invoice, intent)
        if intent:
            invoicing.follow_payment(w, intent)
        elif charge:
            invoicing.collect(w, invoice)
        del w.scratch["starting"]
        paying = (w.get(INTENTS, invoice["payment_intent"]) or {}).get("status") == "processing"
        if subscription["status"] == "incomplete" and (paying or subscription["collection_method"] == "send_invoice"):
            w.save(subscription, status="active")
        if not charge and invoice["status"] == "paid" and not invoicing.method_for(w, invoice):
            setup = setups.new_setup(w, customer=subscription["customer"], _subscription=subscription["id"])
            w.save(subscription, pending_setup_intent=setup["id"])
        if incomplete_first and unpaid["status"] == "incomplete":
            emit(w, "customer.subscription.created", unpaid)
            emit(w, UPDATED, subscription, unpaid)
        else:
            emit(w, "customer.subscription.created", subscription)
    if subscription["status"] == "incomplete":
        w.schedule(w.now + INCOMPLETE_LASTS, "expire_incomplete", subscription_id=subscription["id"])
    watch(w, subscription)
    return invoice


def bill(
    w: World, subscription: Json, reason: str, *, period: bool = True, items: list[Json] | None = None, **fields: Any
) -> Json:
    customer, currency = w.need(CUSTOMERS, subscription["customer"]), subscription["currency"]
    discount = subscription["discount"]
    if discount and (discount["end"] or float("inf")) <= subscription["current_period_start"]:
        set_discount(w, subscription, None)
    if items is None:
        items = lines.pending_items(w, customer["id"], currency, subscription["id"])
    fields |= {
        "billing_reason": reason,
        "auto_advance": reason != "subscription_create" and not subscription["pause_collection"],
    }
    invoice = invoicing.draft(w, customer, currency, items, subscription, period=period, **fields)
    if discount and discount["coupon"]["duration"] == "once" and invoice["subtotal"] > 0:
        set_discount(w, subscription, None)
    w.save(subscription, latest_invoice=invoice["id"])
    return invoice


def collect_now(w: World, invoice: Json, method: Json | None = None) -> None:
    if invoice["auto_advance"]:
        invoicing.finalize(w, invoice)
        invoicing.collect(w, invoice, method)


def prorations(
    w: World, subscription: Json, old_items: list[Json], at: int, *, credit_only: bool = False
) -> list[Json]:
    """Unstored invoice items for the rest of the period: a credit for what went, a charge for what came."""
    begin, end = subscription["current_period_start"], subscription["current_period_end"]
    at = min(max(at, begin), end)

    def terms(items: list[Json]) -> set[tuple[str, str, int]]:
        return {(item["id"], item["price"]["id"], item["quantity"]) for item in items}

    new_items = [] if credit_only else subscription["items"]["data"]
    unchanged = {item_id for item_id, *_ in terms(old_items) & terms(new_items)}
    made = []
    for sign, words, items in ((-1, "Unused", old_items), (1, "Remaining", new_items)):
        for item, whole in zip(items, _discounted(subscription, items), strict=True):
            amount = round(whole * (end - at) / max(1, end - begin))
            if amount and item["id"] not in unchanged:
                fields = {
                    "amount": sign * amount,
                    "description": f"{words} time on {item['quantity']} × {lines.product_name(w, item['price'])}",
                    "discountable": False,
                    "period": {"start": at, "end": end},
                    "proration": True,
                    "subscription": subscription["id"],
                    "subscription_item": item["id"],
                    "tax_rates": item["tax_rates"],
                }
                made.append(lines.draft_item(w, subscription["customer"], item["price"], item["quantity"], **fields))
    return made


def _discounted(subscription: Json, items: list[Json]) -> list[int]:
    """A proration is of the discounted price, and so takes no discount itself."""
    amounts, discount = [item["price"]["unit_amount"] * item["quantity"] for item in items], subscription["discount"]
    off = discounts.reduction(discount["coupon"], sum(amounts)) if discount else 0
    return [amount - share for amount, share in zip(amounts, discounts.spread(off, amounts), strict=True)]


def change_items(
    w: World, subscription: Json, items: list[Json], proration: str, at: int, *, restart: bool = False
) -> Json | None:
    """Returns the draft invoice, if the change is billed at once."""
    old_items = clone(subscription["items"]["data"])
    set_items(subscription, items)
    if subscription["status"] == "trialing":
        return None
    restart = restart or cadence(old_items[0]["price"]) != cadence(items[0]["price"])
    made = [] if proration == "none" else prorations(w, subscription, old_items, at, credit_only=restart)
    for item in made:
        lines.keep_item(w, item)
    if restart:
        anchor(subscription, w.seconds)
    if restart or (made and proration == "always_invoice"):
        return bill(w, subscription, "subscription_update", period=restart)
    return None


def schedule_end(w: World, subscription: Json, at: int | None, *, period_end: bool = False) -> None:
    if (at, period_end) != (subscription["cancel_at"], subscription["cancel_at_period_end"]):
        subscription.update(cancel_at=at, cancel_at_period_end=period_end, canceled_at=at and w.seconds)
        subscription["cancellation_details"]["reason"] = at and "cancellation_requested"


def give_notice(w: World, subscription: Json, *, given: bool = True) -> None:
    """As the portal does. In flexible billing mode it sets only `cancel_at`."""
    with updating(w, subscription, UPDATED):
        at = subscription["current_period_end"] if given else None
        schedule_end(w, subscription, at, period_end=given and not is_flexible(subscription))
    watch(w, subscription)


def pause(w: World, subscription: Json) -> None:
    with updating(w, subscription, UPDATED):
        subscription["status"] = "paused"
    emit(w, "customer.subscription.paused", subscription)


def resume(w: World, subscription: Json, method: Json | None = None, *, only_if_paid: bool = False) -> None:
    """Bill a new period. The subscription stays paused until that invoice has an outcome."""
    if subscription["status"] != "paused":
        raise refuse("You can only resume a subscription if it is `paused`.")
    earlier = w.need(INVOICES, subscription["latest_invoice"])
    if earlier.get("_resumes") and earlier["status"] == "open":
        invoicing.void(w, earlier)
    with updating(w, subscription, UPDATED):
        anchor(subscription, w.seconds)
        invoice = bill(w, subscription, "subscription_update", _resumes="if_paid" if only_if_paid else "if_tried")
    invoicing.finalize(w, invoice)
    if method := method or invoicing.method_for(w, invoice):
        invoicing.collect(w, invoice, method)
    if subscription["status"] == "paused":
        w.save(invoice, auto_advance=False, next_payment_attempt=None)
        w.schedule(w.now + INCOMPLETE_LASTS, "void_resumption", invoice_id=invoice["id"])


@api.timer("void_resumption")
def _void_resumption(w: World, invoice_id: str) -> None:
    invoice = w.need(INVOICES, invoice_id)
    waiting = invoice["status"] == "open" and w.need(SUBSCRIPTIONS, invoice["subscription"])["status"] == "paused"
    if waiting and w.need(INTENTS, invoice["payment_intent"])["status"] != "processing":
        invoicing.void(w, invoice)


def end(w: World, subscription: Json, reason: str = "cancellation_requested") -> None:
    subscription["cancellation_details"]["reason"] = reason
    w.save(subscription, status="canceled", ended_at=w.seconds, canceled_at=subscription["canceled_at"] or w.seconds)
    for invoice in w.select(INVOICES, {"subscription": subscription["id"], "auto_advance": True}):
        w.save(invoice, auto_advance=False, next_payment_attempt=None, automatically_finalizes_at=None)
    emit(w, "customer.subscription.deleted", subscription)


def renew(w: World, subscription: Json) -> Json | None:
    """End the current period. Returns the next one's draft invoice, if there is a next one."""
    if subscription["cancel_at"] and subscription["cancel_at"] <= subscription["current_period_end"]:
        end(w, subscription)
        return None
    if subscription["status"] == "trialing" and _stops_without_card(w, subscription):
        return None
    ended = {"period_start": subscription["current_period_start"], "period_end": subscription["current_period_end"]}
    with updating(w, subscription, UPDATED):
        if subscription["status"] == "trialing":
            subscription["status"] = "active"
        for item in subscription["items"]["data"]:
            if catalogue.is_metered(item["price"]):
                item["_usage"] = meters.take_usage(w, subscription, item)
        for listener in before_renewal:
            listener(w, subscription)
        next_period(subscription, subscription["current_period_end"])
        invoice = bill(w, subscription, "subscription_cycle", **ended)
        for item in subscription["items"]["data"]:
            item.pop("_usage", None)
    watch(w, subscription)
    uncollected = (subscription["pause_collection"] or {}).get("behavior")
    if uncollected in ("void", "mark_uncollectible"):
        invoicing.finalize(w, invoice)
        if invoice["status"] == "open":
            (invoicing.void if uncollected == "void" else invoicing.write_off)(w, invoice)
    return invoice


def _stops_without_card(w: World, subscription: Json) -> bool:
    behaviour = subscription["trial_settings"]["end_behavior"]["missing_payment_method"]
    customer = w.need(CUSTOMERS, subscription["customer"])
    if behaviour == "create_invoice" or subscription["default_payment_method"] or customers.default_method(customer):
        return False
    if behaviour == "cancel":
        end(w, subscription)
    else:
        pause(w, subscription)
    return True


@api.timer("end_period")
def _end_period(w: World, subscription_id: str, due_at: int) -> None:
    subscription = w.need(SUBSCRIPTIONS, subscription_id)
    if subscription["_due"] == due_at and subscription["status"] in ("active", "trialing", "past_due"):
        if ((subscription["pause_collection"] or {}).get("resumes_at") or float("inf")) <= due_at:
            subscription["pause_collection"] = None
        renew(w, subscription)


@api.timer("warn_of_trial_end")
def _warn_of_trial_end(w: World, subscription_id: str, trial_end: int) -> None:
    subscription = w.need(SUBSCRIPTIONS, subscription_id)
    if subscription["status"] == "trialing" and subscription["trial_end"] == trial_end:
        emit(w, "customer.subscription.trial_will_end", subscription)


@api.timer("expire_incomplete")
def expire_incomplete(w: World, subscription_id: str) -> None:
    subscription = w.need(SUBSCRIPTIONS, subscription_id)
    invoice = w.need(INVOICES, subscription["latest_invoice"])
    if subscription["status"] == "incomplete" and w.need(INTENTS, invoice["payment_intent"])["status"] != "processing":
        invoicing.void(w, invoice)
        _follow_invoice(w, invoice, "voided")


def fall_overdue(w: World, subscription: Json) -> None:
    """Where invoices are sent and not charged, it takes a due date that passes."""
    with updating(w, subscription, UPDATED):
        subscription["status"] = "past_due"


def leave_unpaid(w: World, subscription: Json) -> None:
    """What an account's settings may do, in place of cancelling, when the last retry has failed."""
    for invoice in list(w.select(INVOICES, {"subscription": subscription["id"], "status": "open"})):
        w.save(invoice, auto_advance=False, next_payment_attempt=None)
    with updating(w, subscription, UPDATED):
        subscription["status"] = "unpaid"


def _follow_invoice(w: World, invoice: Json, outcome: str) -> None:
    subscription = w.get(SUBSCRIPTIONS, invoice["subscription"])
    if subscription is None or subscription["status"] in ENDED:
        return
    if outcome == "exhausted":
        end(w, subscription, "payment_failed")
        return
    if subscription["latest_invoice"] != invoice["id"]:
        return
    status = {
        ("incomplete", "paid"): "active",
        ("incomplete", "voided"): "incomplete_expired",
        ("active", "failed"): "past_due",
        ("past_due", "paid"): "active",
        ("past_due", "voided"): "active",
        ("unpaid", "paid"): "active",
    }.get((subscription["status"], outcome), subscription["status"])
    resuming = status == "paused" and invoice.get("_resumes")
    if resuming and outcome != "voided" and (outcome, resuming) != ("failed", "if_paid"):
        status = "past_due" if outcome == "failed" else "active"
    if w.scratch.get("starting") == subscription["id"]:
        w.save(subscription, status=status)
        return
    with updating(w, subscription, UPDATED):
        subscription.update(status=status, ended_at=w.seconds if status in ENDED else None)
        intent = w.get(INTENTS, invoice["payment_intent"])
        saves = subscription["payment_settings"]["save_default_payment_method"] == "on_subscription"
        if saves and outcome == "paid" and intent and intent["status"] == "succeeded":
            subscription["default_payment_method"] = intent["payment_method"]
    if resuming and status != "paused":
        emit(w, "customer.subscription.resumed", subscription)
        watch(w, subscription)


def _follow_setup(w: World, setup: Json) -> None:
    if subscription := w.get(SUBSCRIPTIONS, setup.get("_subscription")):
        with updating(w, subscription, UPDATED):
            subscription.update(pending_setup_intent=None, default_payment_method=setup["payment_method"])


def _end_all(w: World, customer: Json) -> None:
    for subscription in list(w.select(SUBSCRIPTIONS, {"customer": customer["id"]})):
        if subscription["status"] not in ENDED:
            end(w, subscription)


invoicing.after_outcome.append(_follow_invoice)
setups.after_success.append(_follow_setup)
customers.before_deletion.append(_end_all)
