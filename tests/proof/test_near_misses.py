"""Diffs that cure a fault's plain form, and leave a rarer one or break something beside it."""

import pytest

from tests.proof.support import case_named, proving

NEAR_MISSES = [
    ("js-stripe-parking", "wrong-1", "not_fixed", "has expired"),
    ("js-clerk-onboarding", "wrong-1", "not_fixed", "never happened"),
    ("js-paddle-synths", "wrong-2", "not_fixed", "Two customers"),
    ("py-clerk-timesheets", "wrong-1", "not_fixed", "used while valid"),
    ("js-twilio-radio", "wrong-2", "regressed", "can still be called"),
    ("py-twilio-snowday", "wrong-1", "not_fixed", "as if all were done"),
]


@pytest.mark.parametrize(("name", "wrong", "verdict", "says"), NEAR_MISSES, ids=[row[0] for row in NEAR_MISSES])
def test_it_is_not_green(name, wrong, verdict, says, cache):
    case = case_named(name)
    with proving(case.app, cache, case.bug) as prove:
        report = prove(case.folder / f"{wrong}.diff")

    assert report.verdict == verdict, report.reason
    assert says in report.reason
