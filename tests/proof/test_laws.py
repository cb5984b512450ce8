"""Each law on plays written by hand: what keeps it, what breaks it, and what says nothing."""

from dataclasses import replace

import pytest

from app.guide.catalogue import class_texts
from app.proof import classes
from app.proof.history.steps import (
    Act,
    Again,
    Delivery,
    Deploy,
    Fill,
    Forge,
    Forgery,
    Move,
    Redeliver,
    Release,
    Restart,
    Retry,
    Trouble,
    opening,
    paid,
)
from app.proof.laws.ruling import Weight
from app.proof.observe.places import Place, Where
from app.proof.plan import Call, Happening, Journey, Story
from app.proof.ports import Raised, Route
from app.proof.twins import Outcall
from app.twin.wire import Request, Response
from tests.proof.plays import (
    CHECKOUT,
    CREDITS,
    JOURNEY,
    MAILS,
    OPEN,
    PAID,
    UNPAID,
    move,
    play,
    rulings,
    standing,
    state,
    values,
)

BEFORE = play(UNPAID, {CREDITS: 0, OPEN: False}, standings=[standing("open", 0)])
AFTER = play(PAID, {CREDITS: 100, OPEN: True}, standings=[standing()])
DEAD = replace(AFTER, facts=BEFORE.facts)


def test_every_class_has_a_text():
    ids = {value for name, value in vars(classes).items() if name.isupper()}
    assert ids - {classes.DECLARED} == set(class_texts())


@pytest.mark.parametrize(
    ("clean", "since", "expected"),
    [(AFTER, {}, "held"), (AFTER, {CREDITS: 100}, "violated"), (AFTER, {MAILS: 1}, "held"), (DEAD, {}, "idle")],
    ids=["nothing more", "credited again", "an alert about the repeat", "no genuine effect either"],
)
def test_a_repeat_adds_nothing(clean, since, expected):
    history = PAID.then(Redeliver())
    repeated = replace(play(history), facts=clean.facts, earlier=clean.facts, since=values(since))
    assert state(classes.DUPLICATE, history, BEFORE, clean, repeated) == expected


@pytest.mark.parametrize(("credits", "expected"), [(100, "held"), (400, "violated"), (0, "violated")])
def test_copies_at_once_do_the_work_of_one(credits, expected):
    history = UNPAID.then(move(Story.PAY, delivery=Delivery.TOGETHER))
    assert state(classes.CONCURRENT, history, BEFORE, AFTER, play(history, {CREDITS: credits, OPEN: True})) == expected


@pytest.mark.parametrize(("member", "expected"), [(False, "held"), (True, "violated")])
def test_a_late_event_undoes_no_newer_one(member, expected):
    history = UNPAID.then(move(Story.PAY, delivery=Delivery.HELD), move(Story.CANCEL), Release())
    ended = play(history.clean, {CREDITS: 100, OPEN: False})
    late = play(history, {CREDITS: 100, OPEN: member})
    assert state(classes.OUT_OF_ORDER, history, BEFORE, AFTER, ended, late) == expected


@pytest.mark.parametrize(
    ("genuine", "forged", "expected"), [(AFTER, BEFORE, "held"), (AFTER, AFTER, "violated"), (DEAD, BEFORE, "idle")]
)
def test_a_forgery_does_nothing_and_an_app_that_refuses_everything_holds_nothing(genuine, forged, expected):
    history = UNPAID.then(Forge(move(Story.PAY).what, (Forgery.UNSIGNED,)))
    assert state(classes.UNVERIFIED, history, BEFORE, genuine, replace(play(history), facts=forged.facts)) == expected


@pytest.mark.parametrize(("status", "expected"), [(200, "held"), (500, "violated")])
def test_a_genuine_event_is_taken(status, expected):
    taken = play(PAID, {CREDITS: 100}, status=status)
    assert state(classes.CRASHES, PAID, BEFORE, taken) == expected


@pytest.mark.parametrize(("member", "expected"), [(True, "held"), (False, "violated")])
def test_a_customer_who_is_paid_up_again_is_let_in_again(member, expected):
    failed = PAID.then(move(Story.FAIL_RENEWAL))
    history = failed.then(move(Story.RECOVER))
    locked = play(failed, {CREDITS: 100, OPEN: False}, standings=[standing("past_due")])
    back = play(history, {CREDITS: 100, OPEN: member}, standings=[standing(payments=2)])
    assert state(classes.NOT_RESTORED, history, BEFORE, AFTER, locked, back) == expected


@pytest.mark.parametrize(("member", "expected"), [(False, "held"), (True, "violated")])
def test_a_cancellation_takes_something_away(member, expected):
    history = PAID.then(move(Story.CANCEL))
    ended = play(history, {CREDITS: 100, OPEN: member}, standings=[standing("ended")])
    assert state(classes.DROPPED, history, BEFORE, AFTER, ended) == expected


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({CREDITS: 0, OPEN: False}, "held"),
        ({CREDITS: 100, OPEN: True}, "violated"),
        ({CREDITS: 0, OPEN: True}, "violated"),
    ],
)
def test_a_declined_card_buys_nothing(facts, expected):
    history = UNPAID.then(move(Story.DECLINE))
    declined = play(history, facts, standings=[standing("failed", 0)])
    assert state(classes.DECLINE, history, BEFORE, AFTER, declined) == expected


@pytest.mark.parametrize(("status", "expected"), [(502, "held"), (200, "violated")])
def test_a_refused_call_is_not_passed_off_as_done(status, expected):
    def mail(fault):
        answer = Response(401 if fault else 200)
        sent = ("provider", "resend", "emails.send", "write", "emails sent", {"to": "a@example.com"})
        return Outcall(*sent, not fault, Request("POST", "/emails"), answer, fault=fault)

    history = UNPAID.with_step(0, Act(CHECKOUT, trouble=Trouble("resend", "auth_failure"))).then(Retry())
    clean, failing = play(UNPAID, {MAILS: 1}), play(history)
    clean.done[0].exchanges[0].calls = [mail(None)]
    first = failing.done[0].exchanges[0]
    first.calls, first.response, first.worked = [mail("auth_failure")], Response(status), status == 200
    failing.done[0].troubled, failing.done[1].exchanges = True, []
    assert state(classes.SWALLOWED, history, play(UNPAID.cut(0)), clean, failing) == expected


@pytest.mark.parametrize(("member", "expected"), [(True, "held"), (False, "violated")])
def test_a_deploy_keeps_a_customer_whole(member, expected):
    history = PAID.then(Deploy())
    alone = play(PAID.then(Deploy(real=False)), {OPEN: True})
    deployed = play(history, {OPEN: member}, earlier=values({OPEN: True}))
    assert state(classes.LOSES, history, alone, deployed) == expected


@pytest.mark.parametrize(("made", "expected"), [("cus_1", "held"), ("cus_2", "violated")])
def test_the_customer_that_the_app_made_is_the_one_who_pays(made, expected):
    sent = ("provider", "stripe", "customers.create", "write", "customers", {})
    paying = play(PAID, standings=[standing()])
    paying.done[0].exchanges[0].calls = [Outcall(*sent, True, Request("POST", "/"), Response(200), (made,))]
    assert state(classes.TWO_CUSTOMERS, PAID, paying) == expected


@pytest.mark.parametrize(("credits", "expected"), [(0, "held"), (-25, "violated"), (75, "violated")])
def test_two_parts_of_a_refund_end_as_the_whole_does(credits, expected):
    history, refunded = PAID.then(move(Story.REFUND_PART), move(Story.REFUND)), [standing("refunded")]
    whole = play(PAID.then(move(Story.REFUND)), {CREDITS: 0, OPEN: False}, standings=refunded)
    parts = play(history, {CREDITS: credits, OPEN: False}, standings=refunded)
    assert state(classes.PARTIAL_REFUND, history, BEFORE, AFTER, whole, parts) == expected


@pytest.mark.parametrize(("credits", "expected"), [(200, "held"), (100, "violated")])
def test_a_renewal_that_does_nothing_can_be_asked_about(credits, expected):
    history = PAID.then(move(Story.RENEW))
    renewed = play(history, {CREDITS: credits, OPEN: True}, standings=[standing(payments=2)])
    assert state(classes.NOT_FULFILLED, history, BEFORE, AFTER, renewed) == expected


@pytest.mark.parametrize(("second", "expected"), [("active", "held"), ("trialing", "violated")])
def test_a_trial_is_given_once(second, expected):
    history = PAID.then(move(Story.CANCEL), Again(), *PAID.steps)
    first = replace(AFTER, standings=[standing("trialing", 0)])
    back = replace(play(history), facts=AFTER.facts, standings=[standing("ended", 0), standing(second)])
    assert state(classes.TRIAL_AGAIN, history, BEFORE, first, back) == expected


@pytest.mark.parametrize(("quantity", "expected"), [(2, "held"), (4, "violated")])
def test_a_switch_of_plan_leaves_one_plan_on_the_bill(quantity, expected):
    history = PAID.then(Again(different=True), *PAID.steps)
    switched = replace(play(history), facts=AFTER.facts, standings=[standing(quantity=quantity)])
    other = replace(AFTER, history=replace(PAID, variant=1))
    assert state(classes.TWO_SUBSCRIPTIONS, history, BEFORE, AFTER, other, switched) == expected


@pytest.mark.parametrize(("quantity", "expected"), [(2, "held"), (1, "violated")])
def test_a_switch_of_plan_keeps_the_quantity(quantity, expected):
    history = PAID.then(Act(Call(2, Route("POST", "/plan"))))
    switched = play(history, standings=[replace(standing(quantity=quantity), price="price_2")])
    assert state(classes.DRIFT, history, AFTER, switched) == expected


@pytest.mark.parametrize(("status", "member", "expected"), [("ending", True, "held"), ("ended", False, "violated")])
def test_the_apps_own_cancellation_leaves_the_time_that_is_paid_for(status, member, expected):
    history, page = PAID.then(Act(Call(2, Route("POST", "/cancel")))), Place(Where.VIEW, "GET /me .opens")
    cancelled = play(history, {CREDITS: 100, OPEN: member, page: True}, standings=[standing(status)])
    assert state(classes.NOT_RESTORED, history, BEFORE, AFTER, cancelled) == expected


@pytest.mark.parametrize(("status", "expected"), [(200, "violated"), (409, None)])
def test_orders_of_events_are_not_compared_where_a_request_was_refused_meanwhile(status, expected):
    history = UNPAID.then(move(Story.PAY, delivery=Delivery.HELD), Act(CHECKOUT), move(Story.TOUCH), Release())
    late = play(history, {CREDITS: 0, OPEN: True})
    late.done[2].exchanges[0].worked = status == 200
    clean = play(history.clean, {CREDITS: 100, OPEN: True})
    assert state(classes.OUT_OF_ORDER, history, BEFORE, AFTER, clean, late) == expected


@pytest.mark.parametrize(("credits", "expected"), [(250, "held"), (200, "violated")])
def test_a_second_item_is_set_beside_an_idle_update(credits, expected):
    idle = play(PAID.then(move(Story.TOUCH)), {CREDITS: 200, OPEN: True}, standings=[standing()])
    added = play(PAID.then(move(Story.ADD_ITEM)), {CREDITS: credits, OPEN: True}, standings=[standing(quantity=3)])
    assert state(classes.DRIFT, added.history, BEFORE, AFTER, idle, added) == expected


@pytest.mark.parametrize(
    ("field", "each", "weight"),
    [(".total", 100, Weight.SURE), (".invoices[*].total", 100, Weight.QUESTION), (".checked", 1, Weight.QUESTION)],
)
def test_a_page_may_list_only_the_latest_few_but_not_add_up_only_those(field, each, weight):
    history, sizes = UNPAID.then(Fill("stripe", "invoices.list", 2)), (2, 3, 6, 230)
    readings = [values({Place(Where.ANSWER, f"GET /invoices {field}"): each * min(size, 12)}) for size in sizes]
    listed = play(history, readings=readings, listed=[(size, min(size, 12)) for size in sizes])
    assert [one.weight for one in rulings(history, listed) if one.is_violated] == [weight]


@pytest.mark.parametrize(("credits", "expected"), [(0, "violated"), (100, "held")])
def test_an_error_after_the_answer_is_a_crash_only_if_the_work_is_not_done(credits, expected):
    answered = play(PAID, {CREDITS: credits, OPEN: False}, standings=[standing()])
    answered.done[-1].raised = [Raised("KeyError", "'period_end'", "tasks.py", 12)]
    assert state(classes.CRASHES, PAID, BEFORE, answered) == expected


@pytest.mark.parametrize(
    ("in_order", "weights"), [(True, {Weight.IF_ASKED, Weight.IF_NEW}), (False, {Weight.IF_ASKED})]
)
def test_the_late_start_of_a_second_subscription_counts_where_the_app_tells_two_apart(in_order, weights):
    late = PAID.then(Again(), Act(CHECKOUT), move(Story.PAY, delivery=Delivery.HELD), move(Story.CANCEL, purchase=0))
    late, both = late.then(Release()), [standing("ended"), standing()]
    ended = play(PAID.then(move(Story.CANCEL)), {CREDITS: 100, OPEN: False}, standings=[standing("ended")])
    clean = play(late.clean, {CREDITS: 100, OPEN: in_order}, standings=both)
    found = rulings(late, BEFORE, AFTER, ended, clean, play(late, {CREDITS: 100, OPEN: False}, standings=both))
    assert {each.weight for each in found if each.is_violated and each.pattern == classes.OLD_ENDS_NEW} == weights


@pytest.mark.parametrize(("credits", "expected"), [(200, "held"), (100, "violated")])
def test_two_payments_that_come_together_both_count(credits, expected):
    late, both = move(Story.PAY, delivery=Delivery.HELD), [standing(), standing()]
    history = UNPAID.then(late, Again(), Act(CHECKOUT), late, Release(together=True))
    others = [play(history.clean, {CREDITS: 200}, standings=both), play(history.clean.cut(4), {CREDITS: 100})]
    assert state(classes.CONCURRENT, history, *others, play(history, {CREDITS: credits}, standings=both)) == expected


@pytest.mark.parametrize(("rows", "expected"), [(0, "held"), (1, "violated")])
def test_a_late_event_brings_back_nothing_that_was_removed(rows, expected):
    members = Place(Where.STORE, "members[*]")
    history = UNPAID.then(move(Story.PAY, delivery=Delivery.HELD), move(Story.CANCEL), Release())
    known = (play(UNPAID), play(PAID, {members: 1}), play(history.clean), play(history, {members: rows}))
    assert state(classes.OUT_OF_ORDER, history, *known) == expected


@pytest.mark.parametrize(("facts", "expected"), [(BEFORE.facts, "held"), (AFTER.facts, "violated")])
def test_a_debit_that_fails_before_its_webhook_comes_buys_nothing(facts, expected):
    debit = (move(story, delivery=Delivery.HELD) for story in (Story.PAY_BY_DEBIT, Story.DEBIT_FAILS))
    history = UNPAID.then(*debit, Release())
    assert state(classes.UNPAID, history, BEFORE, AFTER, replace(play(history), facts=facts)) == expected


@pytest.mark.parametrize(("opens", "expected"), [(True, "held"), (False, "violated")])
def test_someone_who_signs_up_again_is_let_in_again(opens, expected):
    page, first = Place(Where.VIEW, "GET /me .opens"), UNPAID.cut(0).then(move(Story.SIGN_UP))
    history = first.then(move(Story.DELETE_USER), move(Story.SIGN_UP))
    assert state(classes.NOT_RESTORED, history, play(first, {page: True}), play(history, {page: opens})) == expected


UNTIL = Place(Where.VIEW, "GET /me .until")


@pytest.mark.parametrize(
    ("first", "renewed", "expected"),
    [
        ("‹now›", "‹time +31 days›", ["violated", "held"]),
        ("‹time +31 days›", "‹time +59 days›", ["held", "held"]),
        ("‹time +30 days›", "‹time +30 days›", ["held", "violated"]),
    ],
    ids=["the invoice's own period", "the period that is paid for", "thirty days from now"],
)
def test_the_end_of_a_paid_period_lies_ahead_and_moves_with_a_renewal(first, renewed, expected):
    times = {PAID: first, PAID.then(move(Story.RENEW)): renewed}
    plays = [play(history, {UNTIL: time}, standings=[standing()]) for history, time in times.items()]
    found = (each for history in times for each in rulings(history, BEFORE, *plays))
    assert [each.state for each in found if each.topic == "period end"] == expected


def test_a_fault_on_a_retired_price_counts_only_when_it_is_asked_about():
    history = PAID.then(move(Story.RETIRE_PRICE), move(Story.CANCEL))
    kept = replace(play(history, standings=[standing("ended")]), facts=AFTER.facts)
    found = [each for each in rulings(history, BEFORE, AFTER, kept) if each.is_violated]
    assert [(e.pattern, e.weight, e.topic) for e in found] == [(classes.DROPPED, Weight.IF_ASKED, "retired price")]


@pytest.mark.parametrize(("was_shown", "expected"), [(False, "held"), (True, "violated")])
def test_only_a_new_field_may_be_empty_for_what_came_before_a_deploy(was_shown, expected):
    empty, before = values({UNTIL: None}), frozenset([UNTIL] * was_shown)
    deployed = play(PAID.then(Deploy()), {UNTIL: None}, earlier=empty, shown_before=before)
    alone = play(PAID.then(Deploy(real=False)), {UNTIL: "‹now›"})
    assert state(classes.LOSES, deployed.history, deployed, alone) == expected


@pytest.mark.parametrize(("counted", "expected"), [(230, "held"), (10, "violated")])
def test_an_app_that_only_counts_a_list_need_not_read_it_all(counted, expected):
    history, sizes = UNPAID.then(Fill("clerk", "memberships.list", 2)), (2, 3, 6, 230)
    taken, free = (Place(Where.ANSWER, f"GET /seats .{name}") for name in ("taken", "free"))
    readings = [values({taken: n, free: max(0, 15 - n)}) for n in (2, 3, 6, counted)]
    listed = play(history, readings=readings, listed=[(size, min(size, 10)) for size in sizes])
    assert state(classes.PAGINATION, history, listed) == expected


@pytest.mark.parametrize(("is_sent", "expected"), [(True, "held"), (False, "violated")])
def test_a_request_that_the_provider_only_replays_is_not_counted_as_done(is_sent, expected):
    twice = play(UNPAID.then(Act(CHECKOUT)), {CREDITS: 2})
    sent = Outcall(
        "provider", "resend", "emails.send", "write", "mails", {}, is_sent, Request("POST", "/"), Response(200)
    )
    twice.done[-1].exchanges[0].calls = [sent]
    assert state(classes.SWALLOWED, twice.history, play(UNPAID, {CREDITS: 1}), twice) == expected


@pytest.mark.parametrize(("email", "expected"), [("alex.‹me›@x", None), ("former.‹me›@x", "violated")])
def test_an_app_that_picks_the_primary_address_does_so_after_a_change_too(email, expected):
    place, edit = Place(Where.STORE, "users[*].email"), move(Story.EDIT_PROFILE)
    one, several = (UNPAID.cut(0).then(move(Story.SIGN_UP, shape)) for shape in (None, "several_emails"))
    seen = {one: "‹me›@x", several: "‹me›@x", one.then(edit): "alex.‹me›@x", several.then(edit): email}
    assert state(classes.DROPPED, several.then(edit), *(play(h, {place: v}) for h, v in seen.items())) == expected


@pytest.mark.parametrize(("credits", "expected"), [(100, "held"), (150, "violated")])
def test_what_a_second_item_brought_goes_with_it(credits, expected):
    added = PAID.then(move(Story.ADD_ITEM))
    others = play(PAID.then(move(Story.TOUCH)), {CREDITS: 100}), play(added, {CREDITS: 150})
    removed = play(added.then(move(Story.REMOVE_ITEM)), {CREDITS: credits})
    assert state(classes.DRIFT, removed.history, *others, removed) == expected


@pytest.mark.parametrize(("left", "expected"), [(5, "held"), (4, "violated")])
def test_a_failed_debit_gives_back_what_an_abandoned_checkout_does(left, expected):
    journey = replace(JOURNEY, recurring=False, shared_pages={"GET /stock"})
    stock, start = Place(Where.VIEW, "GET /stock .left"), opening(journey)
    fails = start.then(move(Story.PAY_BY_DEBIT), move(Story.DEBIT_FAILS))
    plays = [
        play(start, {stock: 4, OPEN: False}),
        play(paid(journey), {stock: 4, OPEN: True}, standings=[standing("paid")]),
        play(start.then(move(Story.ABANDON)), {stock: 5, OPEN: False}),
        play(fails, {stock: left, OPEN: False}, standings=[standing("failed", payments=0)]),
    ]
    assert state(classes.UNPAID, fails, *plays) == expected


@pytest.mark.parametrize(("error", "expected"), [("Assignment to constant variable.", "violated"), ("No plan", None)])
def test_a_slip_in_the_program_is_a_failure_whatever_its_status(error, expected):
    refused = play(UNPAID, status=400)
    refused.done[-1].exchanges[0].response.body = f'{{"error": "{error}"}}'.encode()
    assert state(classes.REQUEST_FAILS, UNPAID, refused) == expected


@pytest.mark.parametrize(("status", "expected"), [(200, "held"), (500, "violated")])
def test_an_event_that_comes_after_her_own_request_is_still_taken(status, expected):
    late = UNPAID.then(move(Story.PAY, delivery=Delivery.HELD), Act(CHECKOUT), Release())
    assert state(classes.CRASHES, late, play(late, status=status), play(late.clean)) == expected


@pytest.mark.parametrize(("status", "expected"), [(500, "violated"), (400, "held")])
def test_a_forgery_is_turned_away_without_a_crash(status, expected):
    forged = UNPAID.then(Forge(move(Story.PAY).what, (Forgery.WRONG_KEY,)))
    assert (
        state(classes.CRASHES, forged, BEFORE, AFTER, play(forged, {CREDITS: 0, OPEN: False}, status=status))
        == expected
    )


def test_the_events_that_came_late_are_no_trigger_of_the_news_that_was_dropped():
    journey = Journey("POST /subscribers", (CHECKOUT,))
    journey.news += (
        (good := Happening("resend", Story.REPORT, "delivered")),
        Happening("resend", Story.REPORT, "bounced"),
    )
    start, reached = opening(journey), {Place(Where.GATE, "POST /mailing reaches them"): True}
    late = start.then(Move(good, delivery=Delivery.HELD), Move(journey.news[1]), Release())

    found = rulings(late, play(start), play(start.then(Move(good)), reached), play(late, reached))

    assert [each.triggers for each in found if each.pattern == classes.DROPPED and each.is_violated] == [frozenset()]


@pytest.mark.parametrize(("named", "expected"), [(False, "held"), (True, "violated")])
def test_a_row_that_only_logs_a_refused_request_is_no_effect_of_a_forgery(named, expected):
    rows, what = Place(Where.STORE, "requests[*]"), Place(Where.STORE, "requests[*].what")
    logged, history = values({rows: 1, what: "called"}), UNPAID.then(Forge(move(Story.PAY).what, (Forgery.UNSIGNED,)))
    forged = play(history, status=403, quoted=frozenset([what] * named))
    genuine = replace(AFTER, facts={**AFTER.facts, **logged})
    found = state(classes.UNVERIFIED, history, BEFORE, genuine, replace(forged, facts={**BEFORE.facts, **logged}))
    assert found == expected


@pytest.mark.parametrize(("last", "expected"), [(300 * 342, "held"), (300 * 230 + 7, "violated")])
def test_a_price_for_each_item_needs_only_the_length_that_a_list_tells(last, expected):
    history, sizes = UNPAID.then(Fill("clerk", "memberships.list", 2)), (2, 3, 6, 230, 342)
    used, cost = (Place(Where.ANSWER, f"GET /usage .{name}") for name in ("used", "cost"))
    readings = [values({used: size, cost: last if size == 342 else 300 * size}) for size in sizes]
    listed = play(history, readings=readings, listed=[(size, min(size, 100)) for size in sizes])
    assert state(classes.PAGINATION, history, listed) == expected


@pytest.mark.parametrize(("member", "expected"), [(False, "held"), (True, "violated")])
def test_a_stored_row_is_no_goods_for_someone_who_is_kept_out(member, expected):
    rows, history = Place(Where.STORE, "marks[*]"), UNPAID.then(move(Story.DECLINE))
    declined = play(history, {CREDITS: 0, OPEN: member, rows: 1}, standings=[standing("failed", 0)])
    bought = replace(AFTER, facts={**AFTER.facts, rows: (1,)})
    assert state(classes.DECLINE, history, BEFORE, bought, declined) == expected


@pytest.mark.parametrize(("status", "expected"), [("past_due", "idle"), ("active", "violated")])
def test_someone_in_arrears_who_was_sold_nothing_more_has_paid_for_nothing(status, expected):
    history = PAID.then(move(Story.FAIL_RENEWAL), Again(), Act(CHECKOUT), move(Story.PAY))
    shut_out = play(history, {CREDITS: 0, OPEN: False}, standings=[standing(status)])
    assert state(classes.NOT_FULFILLED, history, BEFORE, AFTER, shut_out) == expected


def test_what_a_restart_alone_changes_is_no_effect_of_the_first_event():
    history, page = replace(PAID, steps=(Restart(), *PAID.steps)), {Place(Where.VIEW, "GET /shops .opens"): (True,)}
    restarted = [replace(play(each), facts={**BEFORE.facts, **page}) for each in (history, history.cut(2))]
    assert state(classes.DUPLICATE, history, BEFORE, DEAD, *restarted) is None
