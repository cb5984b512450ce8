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
