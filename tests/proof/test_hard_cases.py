"""Right fixes of apps that are hard to drive or to judge."""

import pytest

from tests.proof.support import case_named, proving

pytestmark = pytest.mark.slow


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
