"""Subscription schedules: phases that change a subscription's items when their time comes."""

from collections.abc import Collection

from app.providers.stripe import base, billing, catalogue, customers, shapes, subscriptions
from app.providers.stripe.base import PRICES, SCHEDULES, SUBSCRIPTIONS, Template, api, emit, find, refuse, updating
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.refusals import not_modelled
from app.twin.timing import LAST_TIME, add_interval
from app.twin.world import World

SCHEDULE = Template(
    "subscription_schedule",
    "sub_sched",
    "application canceled_at completed_at created current_phase customer customer_account released_at"
    " released_subscription subscription test_clock",
    billing_mode={"flexible": None, "type": "classic"},
    default_settings={
        "billing_cycle_anchor": "automatic",
        "collection_method": "charge_automatically",
        "default_payment_method": None,
    },
    end_behavior="release",
    livemode=False,
    metadata={},
    phases=[],
    status="not_started",
)

_UPDATED = "subscription_schedule.updated"
_MAX_PHASES = 10


def _phase(items: list[tuple[Json, int]], start: int, end: int, **fields: object) -> Json:
    shown = [
        {"discounts": [], "metadata": {}, "price": price["id"], "quantity": quantity, "tax_rates": []}
        for price, quantity in items
    ]
    usual: Json = {"add_invoice_items": [], "default_tax_rates": [], "discounts": [], "metadata": {}, "trial_end": None}
    terms = {"currency": items[0][0]["currency"], "items": shown, "proration_behavior": "create_prorations"}
    return usual | terms | {"start_date": start, "end_date": end} | fields


def _date(w: World, p: Params, name: str) -> int | None:
    return w.seconds if p.text(name) == "now" else p.integer(name, most=LAST_TIME)


def _phases(w: World, p: Params, start: int, held: Collection[str] = ()) -> list[Json]:
    """A price that is `held` already may have been archived since."""
    phases: list[Json] = []
    if len(p.sequence("phases")) > _MAX_PHASES:
        raise p.invalid("phases", f"takes at most {_MAX_PHASES}")
    for given in p.children("phases"):
        base.unsupported(given, "add_invoice_items", "coupon", "default_tax_rates", "discounts", "transfer_data")
        if given.text("billing_cycle_anchor") == "phase_start" or (
            phases and (given.get("trial_end") or given.flag("trial"))
        ):
            raise not_modelled("a Stripe schedule that resets the billing cycle or starts a later trial")
        items = [
            (
                w.need(PRICES, item.text("price"))
                if item.text("price") in held
                else catalogue.for_item(w, item, recurring=True),
                item.integer("quantity", 1, most=999_999),
            )
            for item in given.require("items").children("items")
        ]
        billing.set_items(billing.SUBSCRIPTION.new(w), [billing.new_item(w, *item) for item in items])
        interval, count = billing.cadence(items[0][0])
        count *= given.integer("iterations", 1, least=1, most=120)
        if length := given.child("duration"):
            interval = length.needed("interval", among=("day", "week", "month", "year"))
            count = length.integer("interval_count", 1, least=1, most=1200)
        end = _date(w, given, "end_date") or int(add_interval(start, interval, count))
        if end < start:
            raise given.invalid("end_date", "must not be before the phase starts")
        proration = given.text("proration_behavior", "create_prorations", among=subscriptions.PRORATIONS)
        trial_end = end if given.flag("trial") else given.integer("trial_end", most=LAST_TIME)
        more = {"metadata": base.metadata(given), "proration_behavior": proration, "trial_end": trial_end}
        phases.append(_phase(items, start, end, **more))
        start = end
    return phases


def _items(w: World, subscription: Json, phase: Json) -> list[Json]:
    """An item that keeps its price keeps its id."""
    held = {item["price"]["id"]: item for item in (subscription["items"] or {}).get("data", ())}
    return [
        held[item["price"]] | {"quantity": item["quantity"]}
        if item["price"] in held
        else billing.new_item(w, w.need(PRICES, item["price"]), item["quantity"])
        for item in phase["items"]
    ]


def _phase_at(schedule: Json, at: float) -> Json | None:
    return next((phase for phase in schedule["phases"] if phase["end_date"] > at), None)


def _enter(w: World, schedule: Json, phase: Json, subscription: Json) -> None:
    w.save(schedule, status="active", current_phase={name: phase[name] for name in ("end_date", "start_date")})
    subscription.update(schedule=schedule["id"], metadata=subscription["metadata"] | phase["metadata"])
    if schedule["end_behavior"] == "cancel":
        billing.schedule_end(w, subscription, schedule["phases"][-1]["end_date"])
    w.schedule(phase["end_date"], "end_phase", schedule_id=schedule["id"], due_at=phase["end_date"])


def _change_now(w: World, schedule: Json, phase: Json, proration: str) -> None:
    subscription = w.need(SUBSCRIPTIONS, schedule["subscription"])
    with updating(w, subscription, billing.UPDATED):
        _enter(w, schedule, phase, subscription)
        invoice = billing.change_items(w, subscription, _items(w, subscription, phase), proration, w.seconds)
    if invoice:
        billing.collect_now(w, invoice)
    billing.watch(w, subscription)


def _release(w: World, schedule: Json, subscription: Json | None) -> None:
    if subscription:
        subscription["schedule"] = None
    fields = {"released_at": w.seconds, "released_subscription": schedule["subscription"], "subscription": None}
    emit(w, "subscription_schedule.released", w.save(schedule, status="released", current_phase=None, **fields))


@api.timer("start_schedule")
def _start(w: World, schedule_id: str) -> None:
    schedule = w.need(SCHEDULES, schedule_id)
    phase = schedule["phases"][0]
    if (
        schedule["status"] != "not_started"
        or phase["start_date"] > w.now
        or not w.get(base.CUSTOMERS, schedule["customer"])
    ):
        return
    subscription = billing.SUBSCRIPTION.new(w, customer=schedule["customer"], billing_mode=schedule["billing_mode"])
    subscription["default_payment_method"] = schedule["default_settings"]["default_payment_method"]
    billing.set_items(subscription, _items(w, subscription, phase))
    billing.anchor(subscription, w.seconds, phase["trial_end"])
    with updating(w, schedule, _UPDATED):
        _enter(w, w.save(schedule, subscription=subscription["id"]), phase, subscription)
        billing.start(w, subscription)


@api.timer("end_phase")
def _end_phase(w: World, schedule_id: str, due_at: int) -> None:
    """A phase that ends with a billing period is ended by that renewal."""
    schedule = w.need(SCHEDULES, schedule_id)
    if (schedule["current_phase"] or {}).get("end_date") != due_at:
        return
    subscription = w.need(SUBSCRIPTIONS, schedule["subscription"])
    if due_at in (subscription["current_period_end"], subscription["cancel_at"]):
        return
    if phase := _phase_at(schedule, due_at):
        with updating(w, schedule, _UPDATED):
            _change_now(w, schedule, phase, phase["proration_behavior"])
    else:
        with updating(w, subscription, billing.UPDATED):
            _release(w, schedule, subscription)


def _turn_with_period(w: World, subscription: Json) -> None:
    schedule, at = w.get(SCHEDULES, subscription["schedule"]), subscription["current_period_end"]
    if schedule is None or schedule["current_phase"]["end_date"] > at:
        return
    if (phase := _phase_at(schedule, at)) is None:
        _release(w, schedule, subscription)
        return
    cadence = billing.cadence(subscription["items"]["data"][0]["price"])
    with updating(w, schedule, _UPDATED):
        _enter(w, schedule, phase, subscription)
    billing.set_items(subscription, _items(w, subscription, phase))
    if billing.cadence(subscription["items"]["data"][0]["price"]) != cadence:
        subscription.update(billing_cycle_anchor=at, _cycles=0)


def _end_with_subscription(w: World, subscription: Json) -> None:
    schedule = w.get(SCHEDULES, subscription["schedule"])
    if schedule and schedule["status"] == "active" and subscription["status"] in billing.ENDED:
        ran_out = schedule["phases"][-1]["end_date"] == subscription["cancel_at"]
        _finish(w, schedule, "completed" if ran_out else "canceled")


def _finish(w: World, schedule: Json, status: str) -> None:
    w.save(schedule, status=status, current_phase=None, **{f"{status}_at": w.seconds})
    emit(w, f"subscription_schedule.{status}", schedule)


def _open(w: World, schedule_id: str) -> Json:
    schedule = find(w, SCHEDULES, schedule_id)
    if schedule["status"] not in ("not_started", "active"):
        raise refuse(
            f"You cannot change a subscription schedule that is currently in the `{schedule['status']}` status."
        )
    return schedule


def _apply(w: World, schedule: Json, p: Params) -> None:
    schedule["metadata"] = base.metadata(p, schedule["metadata"])
    schedule["end_behavior"] = p.text("end_behavior", schedule["end_behavior"], among=("cancel", "release"))
    settings, name = p.child("default_settings"), "default_payment_method"
    base.unsupported(settings, *settings.values.keys() - {name})
    if settings.text(name):
        schedule["default_settings"][name] = customers.own_method(w, schedule["customer"], settings.text(name), name)


def _from_subscription(w: World, p: Params) -> Json:
    if other := p.values.keys() - {"from_subscription", "expand"}:
        raise base.misuse(f"You cannot set `{min(other)}` if `from_subscription` is set.", param=min(other))
    subscription = find(w, SUBSCRIPTIONS, p.text("from_subscription"), "from_subscription")
    if subscription["schedule"] or subscription["status"] in billing.ENDED:
        raise refuse("You cannot migrate a subscription that has ended or is already attached to a schedule.")
    items = [(item["price"], item["quantity"]) for item in subscription["items"]["data"]]
    phase = _phase(items, subscription["current_period_start"], subscription["current_period_end"])
    shared = {name: subscription[name] for name in ("billing_mode", "customer")}
    schedule = w.add(SCHEDULES, SCHEDULE.new(w, phases=[phase], subscription=subscription["id"], **shared))
    with updating(w, subscription, billing.UPDATED):
        _enter(w, schedule, phase, subscription)
        emit(w, "subscription_schedule.created", schedule)
    return schedule


@api("POST /v1/subscription_schedules", "subscription_schedules.create")
def create(w: World, p: Params) -> Json:
    if p.text("from_subscription"):
        return _from_subscription(w, p)
    start = _date(w, p.require("customer", "phases", "start_date"), "start_date") or 0
    if start < w.clock - 60:
        raise not_modelled("a backdated Stripe schedule")
    mode = billing.new_subscription(w, shapes.caller_version(w))["billing_mode"]
    schedule = SCHEDULE.new(w, customer=customers.given(w, p), phases=_phases(w, p, start), billing_mode=mode)
    _apply(w, schedule, p)
    emit(w, "subscription_schedule.created", w.add(SCHEDULES, schedule))
    w.schedule(start, "start_schedule", schedule_id=schedule["id"])
    _start(w, schedule["id"])
    return schedule


@api("POST /v1/subscription_schedules/{id}", "subscription_schedules.update")
def update(w: World, p: Params, schedule_id: str) -> Json:
    schedule = _open(w, schedule_id)
    current = schedule["current_phase"]
    with updating(w, schedule, _UPDATED):
        _apply(w, schedule, p)
        if p.children("phases"):
            start = _date(w, p.children("phases")[0], "start_date")
            if start is None:
                raise base.misuse("The update is missing a first phase with a `start_date` to anchor end dates to.")
            held = {item["price"] for phase in schedule["phases"] for item in phase["items"]}
            schedule["phases"] = _phases(w, p, start, held)
            if current and current["start_date"] not in (phase["start_date"] for phase in schedule["phases"]):
                raise refuse("You can not modify the start date of the current phase.", param="phases")
            w.schedule(start, "start_schedule", schedule_id=schedule_id)
        if current:
            if (phase := _phase_at(schedule, max(w.now, current["start_date"]))) is None:
                raise refuse("You can not update a phase that has already ended.", param="phases")
            proration = p.text("proration_behavior", "create_prorations", among=subscriptions.PRORATIONS)
            _change_now(w, schedule, phase, proration)
    return schedule


@api("POST /v1/subscription_schedules/{id}/release", "subscription_schedules.release")
def release(w: World, p: Params, schedule_id: str) -> Json:
    schedule = _open(w, schedule_id)
    if (subscription := w.get(SUBSCRIPTIONS, schedule["subscription"])) is None:
        _release(w, schedule, None)
        return schedule
    with updating(w, subscription, billing.UPDATED):
        if schedule["end_behavior"] == "cancel" and not p.flag("preserve_cancel_date"):
            billing.schedule_end(w, subscription, None)
        _release(w, schedule, subscription)
    billing.watch(w, subscription)
    return schedule


@api("POST /v1/subscription_schedules/{id}/cancel", "subscription_schedules.cancel")
def cancel(w: World, p: Params, schedule_id: str) -> Json:
    schedule = _open(w, schedule_id)
    _finish(w, schedule, "canceled")
    if schedule["subscription"]:
        subscriptions.cancel(w, Params({"invoice_now": True, "prorate": True} | p.values), schedule["subscription"])
    return schedule


billing.before_renewal.append(_turn_with_period)
base.after_subscription_event.append(_end_with_subscription)
base.readable(SCHEDULES, "subscription_schedules", "subscription_schedules")
base.listable(SCHEDULES, "subscription_schedules", "subscription_schedules", "customer")
