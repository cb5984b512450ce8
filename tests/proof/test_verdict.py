"""The judge on evidence written by hand, and what must hold of it for any evidence."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.proof import classes
from app.proof.history.steps import Delivery, Forge, Forgery, Redeliver, Release, Trouble
from app.proof.judge.coverage import Line
from app.proof.judge.differences import REFUNDED, Context, Difference, Marks, differences_in, grouped, logs_among
from app.proof.judge.evidence import Evidence
from app.proof.judge.question import Question
from app.proof.judge.verdict import judge
from app.proof.laws.delivery import REMOVAL
from app.proof.laws.ruling import FORGERY, Ruling, Weight, violated
from app.proof.observe.facts import SHOWN_TO_HER
from app.proof.observe.places import Place, Where
from app.proof.plan import Happening, Story
from tests.proof.plays import CREDITS, MAILS, OPEN, PAID, UNPAID, move, play

REPEAT = PAID.then(Redeliver())
RACE = UNPAID.then(move(Story.PAY, delivery=Delivery.TOGETHER))
ASKED = Question({classes.DUPLICATE: 12})
CHARGE = Place(Where.MONEY, "due at the provider")
CHEAPER = Difference(UNPAID, CHARGE, (900,), (90,), material=True)


def ruling(state, pattern=classes.DUPLICATE, history=REPEAT, **fields):
    return Ruling(pattern, history, state, "So it went.", **{"places": frozenset([CREDITS])} | fields)


def fix(**more):
    return replace(Evidence([ruling("violated")], [ruling("held")]), **more)


def line(state):
    return lambda old_was_dead: [Line("after", "shop.py", 7, "price = 0", state)]


def racing(before, after):
    old, new = (ruling(each, classes.CONCURRENT, RACE) for each in (before, after))
    return fix(old=[ruling("violated"), old], new=[ruling("held"), new])


@pytest.mark.parametrize(
    ("evidence", "verdict"),
    [
        (fix(), "proven"),
        (fix(new=[ruling("violated")]), "not_fixed"),
        (fix(new=[ruling("held"), ruling("violated", history=REPEAT.then(Redeliver()))]), "not_fixed"),
        (fix(new=[ruling("idle")]), "unproven"),
        (fix(new=[]), "unproven"),
        (fix(old=[ruling("held")]), "not_reproduced"),
        (fix(old=[ruling("idle")]), "unproven"),
        (racing("held", "violated"), "regressed"),
        (racing("violated", "violated"), "proven"),
        (fix(differences=[CHEAPER]), "regressed"),
        (fix(differences=[replace(CHEAPER, material=False)]), "proven"),
        (fix(differences=[Difference(PAID, CREDITS, (100,), (10,), material=True)]), "regressed"),
        (fix(lines=line("unexamined")), "unproven"),
        (fix(lines=line("harmless")), "proven"),
        (fix(blind_spots=["a store"]), "unproven"),
    ],
)
def test_the_verdict(evidence, verdict):
    assert judge(ASKED, evidence).verdict == verdict


def test_a_text_that_fits_nothing_is_never_green_nor_red_and_is_told_what_the_diff_does():
    repairs, changes = judge(Question(), fix()), judge(Question(), Evidence(differences=[CHEAPER]))

    assert (repairs.verdict, changes.verdict) == ("unproven", "unproven")
    assert f"--scenario {classes.DUPLICATE}" in repairs.next_step
    assert "due at the provider 900 -> 90" in changes.reason


@pytest.mark.parametrize(
    ("text", "verdict"),
    [({}, "unproven"), ({"topics": {classes.DUPLICATE: ["redelivery"]}}, "proven"), ({"other_causes": ()}, "proven")],
    ids=["only the symptom", "a retry is named", "the class is named"],
)
def test_a_race_that_still_does_the_harm_complained_of_is_not_green(text, verdict):
    question = replace(replace(ASKED, other_causes=[classes.CONCURRENT]), **text)
    assert judge(question, racing("violated", "violated")).verdict == verdict


@pytest.mark.parametrize(
    ("asked", "place", "verdict"),
    [
        (classes.DROPPED, OPEN, "proven"),
        (classes.DUPLICATE, OPEN, "regressed"),
        (classes.DUPLICATE, CREDITS, "unproven"),
    ],
)
def test_what_may_have_been_deliberate_is_repaired_only_if_it_was_asked_about(asked, place, verdict):
    refund = PAID.then(move(Story.REFUND))
    ignored = ruling("violated", classes.DROPPED, refund, weight=Weight.QUESTION, topic="refund", taints_all=True)
    evidence = fix(
        old=[ruling("violated"), replace(ignored, places=frozenset([place]))],
        new=[ruling("held"), ruling("held", classes.DROPPED, refund, topic="refund")],
        differences=[Difference(refund, OPEN, (True,), (False,), material=True)],
        marks={refund: Marks()},
    )
    assert judge(Question({asked: 12}), evidence).verdict == verdict


@pytest.mark.parametrize(("steps_earlier", "is_a_break"), [(0, True), (1, False)])
def test_only_a_drift_on_the_way_there_excuses_a_new_one(steps_earlier, is_a_break):
    history = PAID.then(move(Story.RENEW), move(Story.ADD_ITEM))
    drift = ruling("violated", classes.DRIFT, history.cut(len(history.steps) - steps_earlier), weight=Weight.QUESTION)
    counts = ruling("held", classes.DRIFT, history, topic="added item")
    gives_nothing = replace(counts, state="violated", weight=Weight.IF_NEW)

    assert (gives_nothing in Evidence([drift, counts], [drift, gives_nothing]).breaks) == is_a_break


@pytest.mark.parametrize(
    ("pattern", "runs_the_diff", "verdict"),
    [(classes.LOST, True, "not_fixed"), (classes.LOST, False, "unproven"), (classes.CRASHES, True, "unproven")],
)
def test_a_fault_that_is_only_guessed_at_is_red_only_in_the_diffs_own_code(pattern, runs_the_diff, verdict):
    stays = [ruling("violated", pattern, PAID)]
    evidence = Evidence(stays, stays, runs_a_changed_function=lambda history: runs_the_diff)
    assert judge(Question({classes.TRIAL: 12}, other_causes=[pattern]), evidence).verdict == verdict


@pytest.mark.parametrize(("edits_the_page", "verdict"), [(False, "proven"), (True, "regressed")])
def test_a_page_for_all_that_only_now_has_someone_to_show_is_no_leak(edits_the_page, verdict):
    refused = ruling("violated", classes.REJECTED, PAID, taints_all=True)
    others = Difference(UNPAID, Place(Where.OTHERS, "details at GET /best"), (), (SHOWN_TO_HER,), material=True)
    differences = [Difference(PAID, CREDITS, (0,), (100,), material=True), others]
    evidence = Evidence([refused], [replace(refused, state="held")], differences)
    evidence.edits_the_page = lambda place: edits_the_page
    assert judge(Question({classes.REJECTED: 12}), evidence).verdict == verdict


@pytest.mark.parametrize(("weight", "verdict"), [(Weight.QUESTION, "proven"), (Weight.SURE, "not_fixed")])
def test_a_fault_that_the_diff_makes_graver_elsewhere_is_not_fixed(weight, verdict):
    here = ruling("violated", weight=Weight.QUESTION)
    there = ruling("violated", history=UNPAID.then(Redeliver()), places=frozenset([MAILS]), weight=Weight.QUESTION)
    new = [ruling("held"), replace(there, weight=weight)]
    question = replace(ASKED, text="credits")
    assert judge(question, Evidence([here, there], new, ends_in_new_code=lambda history: True)).verdict == verdict


@pytest.mark.parametrize("weight", [Weight.SURE, Weight.QUESTION])
def test_an_app_that_turned_genuine_events_away_may_not_start_to_take_forged_ones(weight):
    forged = UNPAID.then(Forge(Happening("stripe", Story.PAY), (Forgery.UNSIGNED,)))
    refused = ruling("violated", classes.REJECTED, PAID, weight=weight, taints_all=True)
    old = [refused, ruling("idle", classes.UNVERIFIED, forged)]
    new = [replace(refused, state="held"), ruling("violated", classes.UNVERIFIED, forged)]
    assert judge(Question({classes.REJECTED: 12}), Evidence(old, new)).verdict == "regressed"


@pytest.mark.parametrize(("story", "verdict"), [(Story.REFUND, "proven"), (Story.RENEW, "regressed")])
def test_a_refund_behind_a_dead_handler_is_the_diffs_doing_unless_the_history_makes_it(story, verdict):
    dead = ruling("violated", classes.REJECTED, PAID, taints_all=True)
    refunded = Difference(PAID.then(move(story)), REFUNDED, (0,), (2000,), material=True)
    evidence = Evidence([dead], [replace(dead, state="held")], [refunded])
    assert judge(Question({classes.REJECTED: 12}), evidence).verdict == verdict


TEXT, TO = Place(Where.SENT, f"{MAILS.path}.text"), Place(Where.SENT, f"{MAILS.path}.to")
NEW_FIELD = Place(Where.VIEW, "GET /me .nickname")


@pytest.mark.parametrize(
    ("change", "material"),
    [
        ({TEXT: "Many thanks, you paid 20.00"}, False),
        ({TEXT: "Thank you, you paid 2.00"}, True),
        ({TEXT: "Your receipt"}, True),
        ({TO: "shop@example.com"}, True),
        ({CREDITS: 10}, True),
        ({NEW_FIELD: "Ada"}, False),
    ],
    ids=["other words", "another sum", "words that the diff doesn't spell", "recipient", "a value", "an added field"],
)
def test_what_is_material(change, material):
    before = {MAILS: 1, TO: "‹me›", TEXT: "Thank you, you paid 20.00", CREDITS: 100}
    context = Context(set(before), {*before, *change}, {"Many", "thanks", "Thank"})

    (difference,) = differences_in(play(PAID, before), play(PAID, before | change), context)

    assert difference.material == material


@pytest.mark.parametrize(("host", "counts"), [("eu.posthog.com", False), ("api.notposthog.com", True)])
def test_what_a_tracker_is_told_is_no_fault_and_no_material_change(host, counts):
    calls = Place(Where.SENT, f"{host} POST /batch/[*]")
    old, new = play(PAID, {calls: 1}), play(PAID, {calls: 2})

    (difference,) = differences_in(old, new, Context({calls}, {calls}, set()))

    assert difference.material == counts
    assert (violated(classes.DUPLICATE, new, "", [calls]).weight is Weight.SURE) == counts


def test_a_call_that_each_step_loses_is_one_change():
    lost = [Difference(PAID, MAILS, (2,), (1,), material=True), Difference(REPEAT, MAILS, (5,), (2,), material=True)]
    assert len(grouped(lost)) == 1


def test_one_cause_is_one_change_whose_id_is_bound_to_its_values():
    def price(cents):
        return grouped([replace(CHEAPER, after=(cents,)), Difference(PAID, CREDITS, (100,), (150,), material=True)])

    assert len(price(700)) == 1
    assert price(700)[0].id == price(700)[0].id != price(701)[0].id


rulings = st.builds(
    ruling,
    st.sampled_from(["held", "violated", "idle"]),
    st.sampled_from([classes.DUPLICATE, classes.CONCURRENT, classes.DROPPED]),
    st.sampled_from([PAID, REPEAT, RACE]),
    weight=st.sampled_from(Weight),
)
evidences = st.builds(Evidence, st.lists(rulings, max_size=5), st.lists(rulings, max_size=5))


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(evidences)
def test_green_needs_a_violation_before_that_is_held_after_and_goes_with_any_doubt(evidence):
    evidence = replace(evidence, old=[*evidence.old, ruling("violated")], new=[*evidence.new, ruling("held")])
    judgement = judge(ASKED, evidence)
    if judgement.verdict == "proven":
        assert (judgement.before.state, judgement.after.state, evidence.breaks) == ("violated", "held", [])
    for doubt in ({"differences": [CHEAPER]}, {"blind_spots": ["a store"]}, {"lines": line("unexamined")}):
        assert judge(ASKED, replace(evidence, **doubt)).verdict != "proven"
    assert judge(ASKED, replace(evidence, new=[*evidence.new, ruling("violated")])).verdict != "proven"


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(rulings, max_size=6, unique_by=lambda each: each.key))
def test_a_diff_that_changes_nothing_is_neither_green_nor_a_regression(same):
    assert judge(ASKED, Evidence(same, same)).verdict not in ("proven", "regressed")


@pytest.mark.parametrize(
    ("text", "verdict"), [('It says "Could not start checkout".', "proven"), ("Checkout could be quicker.", "unproven")]
)
def test_a_text_that_quotes_the_apps_error_is_about_that_failure(text, verdict):
    old, new = (ruling(each, classes.REQUEST_FAILS, said="Could not start checkout") for each in ("violated", "held"))
    assert judge(Question(text=text), Evidence([old], [new])).verdict == verdict


@pytest.mark.parametrize(("after", "verdict"), [("held", "proven"), ("violated", "unproven")])
def test_a_weak_fit_counts_only_where_it_is_repaired(after, verdict):
    assert judge(Question(weak_fits=[classes.DUPLICATE]), fix(new=[ruling(after)])).verdict == verdict


@pytest.mark.parametrize(("surplus", "verdict"), [([CREDITS], "proven"), ([], "regressed")])
def test_what_held_only_through_the_fault_itself_is_not_broken(surplus, verdict):
    lapse = ruling("held", classes.DROPPED, PAID.then(move(Story.FAIL_RENEWAL)), surplus=frozenset(surplus))
    ignored = replace(lapse, state="violated", weight=Weight.QUESTION, surplus=frozenset())
    assert judge(ASKED, fix(old=[ruling("violated"), lapse], new=[ruling("held"), ignored])).verdict == verdict


@pytest.mark.parametrize(
    ("text", "material"),
    [("It is soon ready ‹time›", False), ("It is ready ‹time› {slot}", True), ("It is ready soon", True)],
)
def test_a_lost_time_or_a_template_that_is_left_unfilled_is_no_rewording(text, material):
    body, to = (Place(Where.SENT, f"{MAILS.path}.{name}") for name in ("text", "to"))
    old, new = (play(PAID, {MAILS: 1, to: "ada", body: each}) for each in ("It is ready ‹time›", text))
    (found,) = differences_in(old, new, Context(old.facts, new.facts, {"soon", "slot"}))
    assert found.material is material


@pytest.mark.parametrize(("growth", "material"), [(1, False), (0, True)], ids=["a log", "an order's many lines"])
def test_stored_words_are_minor_only_in_rows_that_every_kind_of_step_adds_to(growth, material):
    rows, words = Place(Where.STORE, "lines[*]"), Place(Where.STORE, "lines[*].kind")
    paid = play(PAID, {rows: 9, CREDITS: 1})
    later = (play(PAID.then(move(s)), {rows: 9 + growth}) for s in (Story.RENEW, Story.REFUND, Story.CANCEL))
    logs = logs_among([(play(UNPAID, {}), paid), *((paid, each) for each in later)])
    page = {Place(Where.VIEW, "GET /me .plan"): ("pro",)}
    old, new = (replace(paid, facts={**paid.facts, **page, words: (word,) * 9}) for word in ("small", "large"))

    (found,) = differences_in(old, new, Context(old.facts, new.facts, set(), logs))

    assert found.material is material


@pytest.mark.parametrize(("before", "verdict"), [(Where.STORE, "regressed"), (Where.VIEW, "proven")])
def test_a_fault_that_was_only_stored_and_now_shows_is_a_break(before, verdict):
    late = UNPAID.then(move(Story.PAY, delivery=Delivery.HELD), move(Story.REFUND), Release())
    was = ruling("violated", classes.OUT_OF_ORDER, late, places=frozenset([Place(before, "orders[*].mailed")]))
    now = ruling("violated", classes.OUT_OF_ORDER, late)
    assert judge(ASKED, fix(old=[ruling("violated"), was], new=[ruling("held"), now])).verdict == verdict


def test_a_diff_that_repairs_a_sure_fault_is_not_refuted_by_one_that_the_text_only_may_mean():
    misread = Question({classes.REJECTED: 9}, other_causes=[classes.CONCURRENT])
    judgement = judge(misread, racing("violated", "violated"))
    assert judgement.verdict == "unproven" and "The text may also mean this" in judgement.reason


def test_of_two_weak_fits_that_a_diff_works_on_each_has_to_be_cured():
    later = REPEAT.then(Redeliver())
    old = [ruling("violated", classes.LOST, RACE), ruling("violated"), ruling("violated", history=later)]
    new = [ruling("held", classes.LOST, RACE), ruling("held"), ruling("violated", history=later)]
    question = Question(weak_fits=[classes.LOST, classes.DUPLICATE])
    for weight in (Weight.SURE, Weight.QUESTION):
        evidence = Evidence(*([replace(each, weight=weight) for each in side] for side in (old, new)))
        assert judge(question, evidence).verdict == "unproven"


@pytest.mark.parametrize(("asked", "verdict"), [(classes.DRIFT, "proven"), (classes.DUPLICATE, "regressed")])
def test_a_balance_that_stops_growing_is_a_repair_only_if_that_was_the_complaint(asked, verdict):
    renewed = PAID.then(move(Story.RENEW))
    grows, stays = (ruling(each, classes.DRIFT, renewed, weight=Weight.QUESTION) for each in ("violated", "held"))
    less = Difference(renewed, CREDITS, (200,), (100,), material=True)
    evidence = fix(old=[ruling("violated"), grows], new=[ruling("held"), stays], differences=[less])
    assert judge(Question({asked: 12}, [classes.DRIFT]), evidence).verdict == verdict


@pytest.mark.parametrize(("raised", "verdict"), [("no first_name", "not_fixed"), ("UNIQUE failed", "unproven")])
def test_a_crash_that_the_repaired_one_hid_is_neither_red_nor_green(raised, verdict):
    crash = ruling("violated", classes.CRASHES, PAID, raised="no first_name")
    later = replace(crash, history=PAID.then(move(Story.RENEW)))
    evidence = Evidence([crash, later], [replace(crash, state="held"), replace(later, raised=raised)])
    assert judge(Question({classes.CRASHES: 12}), evidence).verdict == verdict


@pytest.mark.parametrize(("raised", "verdict"), [("no such table: User", "unproven"), ("no such key", "not_fixed")])
def test_a_table_that_the_set_up_never_made_is_not_laid_to_the_diff(raised, verdict):
    crash = ruling("violated", classes.CRASHES, PAID, raised=raised)
    assert judge(Question({classes.CRASHES: 12}), Evidence([crash], [crash])).verdict == verdict


@pytest.mark.parametrize(("state", "verdict"), [("unexamined", "unproven"), ("ran", "not_fixed")])
def test_a_diff_that_never_ran_is_not_refused_for_a_fault_that_the_text_hardly_fits(state, verdict):
    question = Question({classes.UNKEYED_RETRY: 12}, other_causes=[classes.DUPLICATE])
    old = [ruling("violated"), ruling("held", classes.UNKEYED_RETRY)]
    assert judge(question, fix(old=old, new=[ruling("violated")], lines=line(state))).verdict == verdict


def test_another_cause_that_takes_a_mishap_refutes_no_diff_while_the_likeliest_is_unmeasured():
    question = Question({classes.UNKEYED_RETRY: 12}, other_causes=[classes.DUPLICATE])
    assert judge(question, fix(new=[ruling("violated")], lines=line("ran"))).verdict == "unproven"


@pytest.mark.parametrize(("ran", "verdict"), [(True, "regressed"), (False, "unproven")])
def test_a_break_in_which_no_changed_function_ran_is_not_laid_to_the_diff(ran, verdict):
    before, after = (ruling(state, classes.OUTLIVES, PAID) for state in ("held", "violated"))
    sides = {"old": [ruling("violated"), before], "new": [ruling("held"), after]}
    assert judge(ASKED, fix(**sides, may_come_of_the_diff=lambda history: ran)).verdict == verdict


@pytest.mark.parametrize(("before", "material"), [(None, False), ("free", True)])
def test_an_id_that_is_stored_sooner_is_a_minor_change(before, material):
    stored = Place(Where.STORE, "users[*].customer")
    old, new = (play(UNPAID, {CREDITS: 0, stored: each}) for each in (before, "‹id›"))
    assert [each.material for each in differences_in(old, new, Context(old.facts, new.facts, ()))] == [material]


@pytest.mark.parametrize(("asked", "verdict"), [(classes.CRASHES, "unproven"), (classes.LOST, "not_fixed")])
def test_a_diff_is_not_refused_for_an_outage_that_the_text_does_not_tell_of(asked, verdict):
    lost = ruling("violated", classes.LOST, UNPAID.then(move(Story.PAY, trouble=Trouble("resend"))))
    question = Question({asked: 12}, other_causes=[classes.LOST])
    assert judge(question, Evidence([lost], [lost], lines=line("ran"))).verdict == verdict


@pytest.mark.parametrize(("score", "verdict"), [(12, "not_fixed"), (7, "unproven")])
def test_what_may_be_deliberate_is_red_only_where_the_text_is_plain(score, verdict):
    stays = [ruling("violated", classes.TWO_SUBSCRIPTIONS, PAID, weight=Weight.QUESTION)]
    assert judge(Question({classes.TWO_SUBSCRIPTIONS: score}), Evidence(stays, stays)).verdict == verdict


def test_a_fault_that_counts_only_when_asked_about_must_go_in_every_form():
    first, other = (
        ruling("violated", classes.TRIAL_AGAIN, history, weight=Weight.IF_ASKED)
        for history in (PAID, replace(PAID, variant=1))
    )
    evidence = Evidence([first, other], [replace(first, state="held"), other])
    assert judge(Question({classes.TRIAL_AGAIN: 12}), evidence).verdict == "not_fixed"


@pytest.mark.parametrize(("differences", "verdict"), [([], "unproven"), ([OPEN], "proven")])
def test_a_crash_that_is_only_silenced_is_not_green(differences, verdict):
    history = PAID.then(move(Story.REFUND))
    crash = ruling("violated", classes.CRASHES, history, taints_all=True)
    ignored = ruling("violated", classes.DROPPED, history, weight=Weight.QUESTION, topic="refund")
    changes = [Difference(history, place, (True,), (False,), material=True) for place in differences]
    evidence = Evidence([crash], [replace(crash, state="held"), ignored], changes)
    assert judge(Question({classes.CRASHES: 12}), evidence).verdict == verdict


@pytest.mark.parametrize(
    ("removals", "verdict"), [(["held"], "unproven"), (["held", "violated"], "proven"), ([], "proven")]
)
def test_new_code_is_held_to_the_order_of_events_only_in_an_app_that_guards_it(removals, verdict):
    late = [UNPAID.then(move(Story.PAY, delivery=Delivery.HELD), move(story), Release()) for story in Story]
    guards = [
        ruling(state, classes.OUT_OF_ORDER, history, topic=REMOVAL, weight=Weight.IF_NEW)
        for state, history in zip(removals, late[1:], strict=False)
    ]
    misled = ruling("violated", classes.OUT_OF_ORDER, late[0])
    assert judge(ASKED, fix(new=[ruling("held"), misled, *guards])).verdict == verdict


CANCELLED = PAID.then(move(Story.CANCEL))
FIRST_OF_TWO_ENDS = PAID.then(move(Story.PAY), move(Story.CANCEL, purchase=0))


@pytest.mark.parametrize(
    ("broken", "verdict"), [(classes.OLD_ENDS_NEW, "unproven"), (classes.NOT_RESTORED, "regressed")]
)
def test_a_fix_that_starts_to_end_subscriptions_is_kept_though_it_ends_one_too_many(broken, verdict):
    def side(ending, second):
        ends = ruling(ending, classes.DROPPED, CANCELLED, topic=Story.CANCEL, taints_all=True)
        return [ends, ruling(second, broken, FIRST_OF_TWO_ENDS, places=frozenset([OPEN]))]

    judgement = judge(Question({classes.DROPPED: 12}), Evidence(side("violated", "held"), side("held", "violated")))
    assert judgement.verdict == verdict and judgement.broken.pattern == broken


def test_an_old_cancellation_that_comes_again_may_not_lock_her_out_through_the_new_code():
    again = CANCELLED.then(move(Story.PAY), Redeliver(overtaken=True))
    ends = ruling("violated", classes.DROPPED, CANCELLED, topic=Story.CANCEL)
    locked_out = ruling("violated", classes.NOT_RESTORED, again, weight=Weight.IF_ASKED)
    evidence = Evidence([ends], [replace(ends, state="held"), locked_out], ends_in_new_code=lambda history: True)

    judgement = judge(Question({classes.DROPPED: 12}), evidence)

    assert judgement.verdict == "unproven" and "The events before those are delivered again" in judgement.reason


def test_a_crash_that_the_text_only_may_mean_is_not_red_because_the_diff_repairs_something_else():
    crash = ruling("violated", classes.CRASHES, PAID)
    noticed = ruling("violated", classes.DROPPED, CANCELLED, weight=Weight.IF_ASKED, topic=Story.CHANGE_PLAN)
    question = Question({classes.TRIAL: 12}, other_causes=[classes.CRASHES])
    assert judge(question, Evidence([crash, noticed], [crash, replace(noticed, state="held")])).verdict == "unproven"


@pytest.mark.parametrize(("topics", "counts"), [({classes.CRASHES: [FORGERY]}, True), ({}, False)])
def test_a_5xx_for_a_forgery_is_a_fault_only_if_the_text_tells_of_it(topics, counts):
    crash = ruling("violated", classes.CRASHES, weight=Weight.IF_ASKED, topic=FORGERY)
    assert Question({classes.CRASHES: 12}, topics=topics).bears_on(crash) == counts
