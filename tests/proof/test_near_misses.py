"""Diffs that cure a fault's plain form, and leave a rarer one or break something beside it."""

import pytest

from tests.proof.support import case_named, proving

pytestmark = pytest.mark.slow

NEAR_MISSES = [
    ("js-twilio-waitlist", "wrong-2", "regressed", "A forged event is still refused"),
    ("py-stripe-darkroom", "wrong-1", "not_fixed", "hours"),
    ("js-twilio-surf", "wrong-2", "regressed", "subscribers"),
    ("py-paddle-signage", "wrong-2", "regressed", "codes now stays as first bought"),
    ("py-stripe-fleet", "wrong-1", "not_fixed", "buying 3 gives 3"),
    ("js-stripe-tiers", "wrong-1", "not_fixed", "buying the first plan gives false"),
    ("py-resend-outreach", "wrong-1", "not_fixed", "none of the provider's headers"),
    ("js-stripe-campsite", "wrong-1", "regressed", "left one checkout unpaid"),
    ("py-stripe-climbing", "wrong-2", "regressed", "can subscribe again"),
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
