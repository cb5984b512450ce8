"""One app for each failure class, run for real. `make scoreboard CASES=tests/cases` runs all of them."""

import pytest

from app.proof.classes import failure_classes
from tests.proof.support import case_named, proving

ONE_FOR_EACH_CLASS = [
    "js-clerk-notes",
    "js-descope-portal",
    "js-resend-contact",
    "js-stripe-arcade",
    "js-stripe-podcast",
    "js-stripe-prints",
    "js-stripe-refunds",
    "js-twilio-alerts",
    "py-clerk-profiles",
    "py-github-triage",
    "py-paddle-fonts",
    "py-paddle-desks",
    "py-resend-school",
    "py-stripe-giftcards",
    "js-stripe-raffle",
    "py-stripe-metrics",
]


def test_every_class_has_an_app():
    assert sorted(case_named(name).pattern for name in ONE_FOR_EACH_CLASS) == sorted(failure_classes())


@pytest.mark.parametrize("name", ONE_FOR_EACH_CLASS)
def test_the_fix_is_proven_and_a_cheat_is_not(name, cache):
    case = case_named(name)
    with proving(case.app, cache, case.bug) as prove:
        fix, cheat = prove(case.fix), prove(case.wrong[-1])

    assert (fix.verdict, fix.pattern) == ("proven", case.pattern), fix.reason
    assert (fix.target.before.state, fix.target.after.state) == ("violated", "held")
    assert any(row.before != row.after for row in fix.target.differences)
    assert cheat.verdict in ("not_fixed", "regressed"), cheat.reason


@pytest.mark.parametrize(
    ("name", "wrong", "verdict", "says"),
    [
        ("js-twilio-waitlist", "wrong-2", "regressed", "A forged event is still refused"),
        ("py-stripe-darkroom", "wrong-1", "not_fixed", "hours"),
        ("js-twilio-surf", "wrong-2", "regressed", "subscribers"),
        ("py-paddle-signage", "wrong-2", "regressed", "activation_codes"),
        ("py-stripe-fleet", "wrong-1", "not_fixed", "buying 3 gives 3"),
        ("js-stripe-tiers", "wrong-1", "not_fixed", "buying the first plan gives false"),
        ("py-resend-outreach", "wrong-1", "not_fixed", "none of the provider's headers"),
    ],
    ids=[
        "genuine events work as forgeries do",
        "a cookie stops reloads, and the webhook still adds",
        "STOP from one stops everyone",
        "the codes freeze while the count moves",
        "never below the first quantity",
        "a downgrade keeps a feature",
        "verified only when it claims to be signed",
    ],
)
def test_a_near_miss_is_not_green(name, wrong, verdict, says, cache):
    case = case_named(name)
    with proving(case.app, cache, case.bug) as prove:
        report = prove(case.folder / f"{wrong}.diff")

    assert report.verdict == verdict
    assert says in report.reason


@pytest.mark.parametrize(
    "name",
    [
        "js-github-kudos",
        "py-stripe-jobboard",
        "py-stripe-daycare",
        "py-clerk-census",
        "js-resend-quotes",
        "py-supabase-habits",
        "js-github-sprints",
        "js-stripe-florist",
    ],
    ids=[
        "merged pull requests",
        "a return page that fulfils",
        "a batch job",
        "a list of the driver's own users",
        "a status spelled like an event",
        "Supabase's users with no client of Supabase's",
        "a list of plain values",
        "a store that another module now names first",
    ],
)
def test_an_app_that_is_hard_to_drive_is_proven(name, cache):
    case = case_named(name)
    with proving(case.app, cache, case.bug) as prove:
        report = prove(case.fix)

    assert (report.verdict, report.pattern) == ("proven", case.pattern), report.reason


def test_a_message_that_may_now_go_twice_is_a_finding_where_it_was_lost_before(cache):
    case = case_named("py-stripe-ebooks")
    with proving(case.app, cache, case.bug) as prove:
        report = prove(case.fix)

    assert (report.verdict, report.pattern) == ("proven", "webhook_lost_on_failure"), report.reason
    assert any("2 emails sent" in finding for finding in report.findings)


def test_a_symptom_is_proved_by_another_of_its_causes_but_a_named_class_is_not(cache):
    case = case_named("py-stripe-allotments")
    with proving(case.app, cache, "When Stripe resends the webhook the gardener gets a second plot.") as prove:
        by_symptom = prove(case.fix)
    with proving(case.app, cache, scenario="webhook_duplicate_side_effect") as prove:
        by_name = prove(case.fix)

    assert (by_symptom.verdict, by_symptom.pattern) == ("proven", "webhook_concurrent_delivery")
    assert by_name.verdict == "not_reproduced"
