"""The operations on subscriptions, and customer portal sessions."""

from app.providers.paddle import base, billing, catalogue, customers, money
from app.providers.paddle.base import PORTALS, SUBSCRIPTIONS, TRANSACTIONS, Page, api, refuse, stamp
from app.providers.paddle.money import Line
from app.twin.objects import Json, clone
from app.twin.params import Params
from app.twin.refusals import not_modelled
from app.twin.timing import add_interval, from_iso
from app.twin.world import World

_MODES = (
    "prorated_immediately",
    "prorated_next_billing_period",
    "full_immediately",
    "full_next_billing_period",
    "do_not_bill",
)
_WHEN = ("next_billing_period", "immediately")


def _changeable(w: World, subscription_id: str) -> Json:
    subscription = base.find(w, SUBSCRIPTIONS, subscription_id)
    if subscription["status"] == "canceled":
        raise refuse("subscription_update_when_canceled", "cannot update subscription, as subscription is canceled")
    return subscription


def _difference(w: World, subscription: Json, old: list[tuple[Json, int]], mode: str, *, restart: bool) -> list[Line]:
    """What a change of items costs or gives back."""
    period, new = subscription["current_billing_period"], billing.held(subscription)
    start, end = from_iso(period["starts_at"]), from_iso(period["ends_at"])
    share = round(min(1, max(0, (end - w.now) / (end - start))), 5) if mode.startswith("prorated") else 1
    proration = {"rate": str(share), "billing_period": {"starts_at": stamp(w.now), "ends_at": period["ends_at"]}}
    if not mode.startswith("prorated"):
        return money.whole([item for item in new if item not in old])
    charges: list[Line] = [
        (price, quantity, share, proration) for price, quantity in new if (price, quantity) not in old
    ]
    credits: list[Line] = [
        (price, quantity, -share, proration) for price, quantity in old if (price, quantity) not in new
    ]
    return [*(money.whole(new) if restart else charges), *credits]


def change(w: World, subscription: Json, p: Params) -> list[Line]:
    """Apply an update. Returns what is to be billed at once."""
    if p.mapping("discount") or p.text("currency_code", subscription["currency_code"]) != subscription["currency_code"]:
        raise not_modelled("Paddle discounts and changes of currency")
    if (
        p.text("customer_id", subscription["customer_id"]) != subscription["customer_id"]
        or p.text("collection_mode") == "manual"
    ):
        raise not_modelled("moving a Paddle subscription to another customer or to invoicing")
    lines: list[Line] = []
    with base.updating(w, SUBSCRIPTIONS, subscription):
        if "custom_data" in p:
            subscription["custom_data"] = p.mapping("custom_data")
        if "scheduled_change" in p:
            if p.get("scheduled_change"):
                raise p.invalid("scheduled_change", "can only be set to null")
            subscription["scheduled_change"] = None
        if "items" in p or "next_billed_at" in p:
            lines = _change_terms(w, subscription, p)
        billing.plan(w, subscription)
    return lines


def _change_terms(w: World, subscription: Json, p: Params) -> list[Line]:
    mode, status = p.needed("proration_billing_mode", among=_MODES), subscription["status"]
    if status == "past_due":
        raise refuse("subscription_update_when_past_due", "cannot update subscription, as subscription is past due")
    if status != "active" and mode != "do_not_bill":
        name = (
            "trialing_items_update_invalid_options"
            if status == "trialing"
            else "incorrect_proration_on_paused_subscription"
        )
        raise refuse(f"subscription_{name}", f"A {status} subscription can only be changed with do_not_bill.")
    if (due := base.moment(p, "next_billed_at")) and status != "paused":
        if due <= max(w.now, from_iso(subscription["current_billing_period"]["starts_at"])):
            raise refuse("subscription_next_billed_at_too_soon", "next_billed_at must be in the future.")
        subscription["current_billing_period"]["ends_at"] = stamp(due)
    if "items" not in p:
        return []
    old, cycle = clone(billing.held(subscription)), subscription["billing_cycle"]
    chosen = catalogue.items(w, p, {price["id"]: quantity for price, quantity in old})
    if not all(price["billing_cycle"] for price, _ in chosen):
        raise refuse("subscription_one_off_new_items_not_valid", "A subscription's items must be recurring.")
    billing.set_items(w, subscription, chosen)
    restart = status == "active" and subscription["billing_cycle"] != cycle
    lines = (
        []
        if mode == "do_not_bill"
        else _difference(w, subscription, [tuple(item) for item in old], mode, restart=restart)
    )
    if restart:
        billing.start_period(w, subscription, w.now)
    if mode.endswith("immediately"):
        return lines
    subscription["_pending"] = [*subscription["_pending"], *lines]
    return []


def _bill_now(w: World, subscription: Json, p: Params, lines: list[Line], origin: str) -> None:
    paid = not lines or billing.collect(w, billing.bill(w, subscription, lines, origin))
    if not paid and p.text("on_payment_failure", "prevent_change") == "prevent_change":
        raise refuse("subscription_payment_declined", "payment declined")


def _preview_details(w: World, lines: list[Line], credit: int = 0) -> Json:
    details = money.details(w, lines, credit)
    line_items = [{name: value for name, value in line.items() if name != "id"} for line in details["line_items"]]
    return {"tax_rates_used": details["tax_rates_used"], "totals": details["totals"], "line_items": line_items}


def _forecasts(w: World, subscription: Json) -> Json:
    recurring, due, cycle = (
        money.whole(billing.held(subscription)),
        subscription["next_billed_at"],
        subscription["billing_cycle"],
    )
    upcoming = None
    if due:
        period = {
            "starts_at": due,
            "ends_at": stamp(add_interval(from_iso(due), cycle["interval"], cycle["frequency"])),
        }
        details = _preview_details(w, [*recurring, *subscription["_pending"]], subscription["_credit"])
        upcoming = {"billing_period": period, "details": details, "adjustments": []}
    return {"next_transaction": upcoming, "recurring_transaction_details": _preview_details(w, recurring)}


@api("GET /subscriptions/{id}", "subscriptions.get")
def get(w: World, p: Params, subscription_id: str) -> Json:
    subscription, wanted = base.find(w, SUBSCRIPTIONS, subscription_id), base.choices(p, "include")
    forecasts = _forecasts(w, subscription) if wanted else {}
    return subscription | {name: value for name, value in forecasts.items() if name in wanted}


@api("GET /subscriptions", "subscriptions.list")
def list_subscriptions(w: World, p: Params) -> Page:
    prices, actions = set(base.choices(p, "price_id")), base.choices(p, "scheduled_change_action")

    def keep(subscription: Json) -> bool:
        priced = not prices or any(price["id"] in prices for price, _ in billing.held(subscription))
        return priced and (not actions or (subscription["scheduled_change"] or {}).get("action") in actions)

    filters = ("customer_id", "address_id", "status", "collection_mode")
    return base.listing(w, p, SUBSCRIPTIONS, *filters, keep=keep if prices or actions else None)


@api("PATCH /subscriptions/{id}", "subscriptions.update")
def update(w: World, p: Params, subscription_id: str) -> Json:
    subscription = _changeable(w, subscription_id)
    _bill_now(w, subscription, p, change(w, subscription, p), "subscription_update")
    return subscription


@api("PATCH /subscriptions/{id}/preview", "subscriptions.preview_update", kind="read")
def preview_update(w: World, p: Params, subscription_id: str) -> Json:
    savepoint = w.savepoint()
    subscription = _changeable(w, subscription_id)
    lines = change(w, subscription, p)
    preview = (
        clone(subscription) | _forecasts(w, subscription) | {"immediate_transaction": None, "update_summary": None}
    )
    if lines:
        details = _preview_details(w, lines, subscription["_credit"])
        amounts = [int(line["totals"]["total"]) for line in details["line_items"]]
        charge, credit, code = (
            sum(n for n in amounts if n > 0),
            sum(n for n in amounts if n < 0),
            subscription["currency_code"],
        )
        result = {"action": "charge" if charge + credit >= 0 else "credit", "amount": str(abs(charge + credit))}
        sums = {"charge": {"amount": str(charge)}, "credit": {"amount": str(credit)}, "result": result}
        preview["update_summary"] = {name: value | {"currency_code": code} for name, value in sums.items()}
        preview["immediate_transaction"] = {
            "billing_period": preview["current_billing_period"],
            "details": details,
            "adjustments": [],
        }
    w.roll_back(savepoint)
    del preview["id"]
    return preview


@api("POST /subscriptions/{id}/cancel", "subscriptions.cancel")
def cancel(w: World, p: Params, subscription_id: str) -> Json:
    subscription = _changeable(w, subscription_id)
    if p.text("effective_from", among=_WHEN) == "immediately" or subscription["status"] == "paused":
        billing.cancel(w, subscription)
    else:
        _refuse_if_scheduled(subscription)
        billing.schedule(w, subscription, "cancel")
    return subscription


def _refuse_if_scheduled(subscription: Json) -> None:
    if subscription["scheduled_change"]:
        raise refuse("subscription_locked_pending_changes", "cannot update subscription, pending scheduled changes")


@api("POST /subscriptions/{id}/pause", "subscriptions.pause")
def pause(w: World, p: Params, subscription_id: str) -> Json:
    subscription, until = _changeable(w, subscription_id), base.moment(p, "resume_at")
    if subscription["status"] != "active":
        raise refuse("subscription_not_active", f"cannot pause a subscription that is {subscription['status']}")
    _refuse_if_scheduled(subscription)
    resume_at = stamp(until) if until else None
    _note_on_resume(subscription, p, until or w.now)
    if p.text("effective_from", among=_WHEN) == "immediately":
        billing.pause(w, subscription, resume_at)
    else:
        billing.schedule(w, subscription, "pause", resume_at=resume_at)
    return subscription


def _note_on_resume(subscription: Json, p: Params, at: float) -> None:
    how = p.text("on_resume", among=("continue_existing_billing_period", "start_new_billing_period"))
    if how:
        subscription["_continues"] = how == "continue_existing_billing_period"
    if how and subscription["_continues"] and not billing.can_continue(subscription, at):
        raise refuse(
            "subscription_continuing_existing_billing_period_not_allowed",
            "The existing billing period ends before the subscription resumes.",
        )


@api("POST /subscriptions/{id}/resume", "subscriptions.resume")
def resume(w: World, p: Params, subscription_id: str) -> Json:
    subscription = _changeable(w, subscription_id)
    waiting = subscription["scheduled_change"] or {}
    at = None if p.text("effective_from", "immediately") == "immediately" else base.moment(p, "effective_from")
    if subscription["status"] != "paused" and not (at and waiting.get("action") == "pause"):
        raise refuse("subscription_must_be_paused", "Only a paused subscription can be resumed.")
    _note_on_resume(w.save(subscription), p, at or w.now)
    if at is None:
        billing.resume(w, subscription)
    elif subscription["status"] == "paused":
        billing.schedule(w, subscription, "resume", stamp(at))
    elif at <= from_iso(waiting["effective_at"]):
        raise p.invalid("effective_from", "must be later than the scheduled pause")
    else:
        billing.schedule(w, subscription, "pause", waiting["effective_at"], stamp(at))
    return subscription


@api("POST /subscriptions/{id}/activate", "subscriptions.activate")
def activate(w: World, p: Params, subscription_id: str) -> Json:
    subscription = _changeable(w, subscription_id)
    if subscription["status"] != "trialing":
        raise refuse("subscription_cannot_activate", "Only a trialing subscription can be activated.")
    billing.renew(w, subscription, w.now)
    return subscription


@api("POST /subscriptions/{id}/charge", "subscriptions.charge", status=201)
def charge_once(w: World, p: Params, subscription_id: str) -> Json:
    subscription = _changeable(w, subscription_id)
    chosen = catalogue.items(w, p)
    if any(price["billing_cycle"] and not w.need(base.PRICES, price["id"]).get("_assumed") for price, _ in chosen):
        raise refuse("subscription_one_off_new_items_not_valid", "A one-time charge takes only one-time prices.")
    if p.needed("effective_from", among=_WHEN) == "immediately":
        _bill_now(w, subscription, p, money.whole(chosen), "subscription_charge")
        return subscription
    return w.save(subscription, _pending=[*subscription["_pending"], *money.whole(chosen)])


@api("GET /subscriptions/{id}/update-payment-method-transaction", "subscriptions.get_payment_method_transaction")
def payment_method_transaction(w: World, p: Params, subscription_id: str) -> Json:
    subscription = _changeable(w, subscription_id)
    if overdue := w.first(TRANSACTIONS, subscription_id=subscription_id, status="past_due"):
        return overdue
    owner = {name: subscription[name] for name in ("customer_id", "address_id", "custom_data")}
    transaction = money.blank_transaction(
        w, status="ready", origin="subscription_payment_method_change", subscription_id=subscription_id, **owner
    )
    money.set_lines(w, transaction, [(price, quantity, 0, None) for price, quantity in billing.held(subscription)])
    return money.store(w, transaction)


@api("POST /customers/{id}/portal-sessions", "portal_sessions.create", status=201)
def create_portal(w: World, p: Params, customer_id: str) -> Json:
    portal_id = base.new_id(w, "cpls")
    links = []
    for subscription_id in p.texts("subscription_ids"):
        url = customers.part(w, SUBSCRIPTIONS, customer_id, subscription_id)["management_urls"]["cancel"]
        links.append({"id": subscription_id, "cancel_subscription": url, "update_subscription_payment_method": url})
    urls = {
        "general": {"overview": w.page_url("customer-portal.paddle.com", f"/portal/{portal_id}")},
        "subscriptions": links,
    }
    return w.add(
        PORTALS,
        {
            "id": portal_id,
            "customer_id": customers.named(w, customer_id)["id"],
            "urls": urls,
            "created_at": stamp(w.now),
        },
    )
