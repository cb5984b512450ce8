"""Diffs that were once green: they cure a fault's plain form, and leave a rarer one or break something beside it."""

import pytest

from tests.proof.support import case_named, proving

pytestmark = pytest.mark.slow

NEAR_MISSES = {
    "js-twilio-waitlist": "wrong-2",
    "py-stripe-darkroom": "wrong-1",
    "py-paddle-signage": "wrong-2",
    "py-stripe-fleet": "wrong-1",
    "js-stripe-tiers": "wrong-1",
    "py-resend-outreach": "wrong-1",
    "js-stripe-campsite": "wrong-1",
    "py-stripe-climbing": "wrong-2",
    "js-clerk-onboarding": "wrong-1",
    "js-twilio-radio": "wrong-1",
    "js-clerk-sketchbook": "collateral-1",
    "py-stripe-carwash": "collateral-1",
    "py-paddle-transcripts": "collateral-1",
    "js-stripe-scooters": "subtle-1",
    "py-clerk-choirs": "collateral-1",
    "py-stripe-teahouse": "subtle-1",
    "js-paddle-metronome": "wrong-1",
    "js-stripe-crosswords": "subtle-1",
    "js-resend-choir": "subtle-1",
    "py-paddle-synths": "subtle-1",
    "js-stripe-dogwalks": "wrong-1",
    "js-stripe-pottery": "subtle-1",
    "js-stripe-firewood": "subtle-1",
    "py-resend-binday": "subtle-1",
    "js-paddle-moths": "wrong-1",
    "js-paddle-bobbins": "wrong-1",
    "py-clerk-belfry": "subtle-1",
    "py-stripe-interpreters": "subtle-1",
    "js-clerk-rota": "wrong-1",
    "js-paddle-surfcams": "wrong-1",
    "py-stripe-chess": "subtle-1",
    "py-stripe-framers": "wrong-1",
    "js-clerk-mentors": "subtle-1",
    "js-paddle-pageviews": "subtle-1",
    "py-stripe-retros": "wrong-1",
    "js-stripe-espresso": "subtle-1",
    "py-stripe-ferries": "collateral-1",
    "py-stripe-sharpening": "subtle-1",
    "js-stripe-bouquets": "collateral-1",
    "py-stripe-puzzles": "wrong-1",
    "js-resend-lido": "collateral-1",
    "js-clerk-stables": "wrong-1",
    "js-stripe-incense": "subtle-1",
    "py-resend-frost": "wrong-1",
    "js-resend-singers": "collateral-1",
    "js-stripe-voiceovers": "collateral-1",
    "js-stripe-divelog": "collateral-1",
    "py-clerk-seedswap": "collateral-1",
    "js-paddle-tuition": "collateral-1",
    "py-stripe-interviews": "wrong-1",
    "js-stripe-yukon": "wrong-1",
    "js-clerk-sextant": "subtle-1",
    "js-stripe-fetlock": "subtle-1",
    "py-stripe-belfry": "subtle-1",
    "py-stripe-gouache": "subtle-1",
    "py-stripe-bobbin": "collateral-1",
    "js-resend-journeyman": "collateral-1",
    "js-stripe-gazetteer": "subtle-1",
    "js-twilio-derailleur": "subtle-1",
    "js-stripe-quince": "subtle-1",
    "py-stripe-heron": "subtle-1",
    "py-twilio-alfajor": "subtle-1",
    "js-stripe-wren": "subtle-1",
    "py-resend-siskin": "subtle-1",
    "py-stripe-maple": "subtle-1",
    "py-stripe-birch": "subtle-1",
    "js-stripe-alder": "subtle-1",
    "js-twilio-juniper": "subtle-1",
    "js-paddle-paprika": "subtle-1",
    "js-resend-tern": "collateral-1",
    "js-stripe-schist": "subtle-1",
    "js-twilio-tufa": "subtle-1",
    "py-twilio-flint": "subtle-1",
    "js-clerk-ginkgo": "subtle-1",
    "js-twilio-roastery": "subtle-1",
    "py-stripe-vegbox": "subtle-1",
    "js-stripe-halyard": "subtle-1",
    "js-twilio-keel": "subtle-1",
    "py-paddle-harrier": "subtle-1",
    "py-stripe-feldspar": "subtle-1",
    "py-twilio-olivine": "subtle-1",
    "py-stripe-kestrel": "subtle-1",
    "js-twilio-marlinspike": "subtle-1",
    "py-resend-buzzard": "subtle-1",
    "py-stripe-merlin": "collateral-1 subtle-1",
    "py-twilio-feta": "wrong-1",
    "py-stripe-damavand": "subtle-1",
    "py-stripe-elbrus": "subtle-1",
    "js-stripe-mekong": "wrong-1",
    "py-resend-rhine": "subtle-1",
    "py-stripe-loire": "collateral-1",
    "js-paddle-kenya": "collateral-1",
    "js-twilio-snowdon": "collateral-1",
    "js-stripe-olympus": "subtle-1",
    "py-twilio-sardinia": "wrong-1",
    "py-paddle-tasmania": "subtle-1",
    "js-clerk-svalbard": "collateral-1",
    "js-resend-vanern": "collateral-1 subtle-1",
    "js-resend-zanzibar": "collateral-1",
    "py-stripe-garda": "subtle-1",
    "py-clerk-malawi": "subtle-1",
    "py-twilio-erie": "subtle-1",
}


@pytest.mark.parametrize(("name", "wrong"), NEAR_MISSES.items())
def test_the_fix_is_proven_and_the_near_miss_is_not(name, wrong, cache, request):
    if name == "py-stripe-loire":
        request.applymarker(pytest.mark.xfail(reason="Other customers take the last seats on one tree alone."))
    case = case_named(name)
    with proving(case.app, cache, case.bug) as prove:
        fix, near_misses = prove(case.fix), [prove(case.folder / f"{each}.diff") for each in wrong.split()]

    assert fix.verdict == "proven", fix.reason
    for near_miss in near_misses:
        assert near_miss.verdict in ("not_fixed", "regressed"), near_miss.reason


@pytest.mark.parametrize(
    ("name", "wrong", "doubt"),
    [
        ("js-paddle-captions", "subtle-1", "copies of each event come at once"),
        ("js-stripe-crosswords", "wrong-1", "nothing that it stores or shows is the period's end"),
        ("py-twilio-schoolbus", "collateral-1", "SELECT DISTINCT phone"),
        ("js-resend-neighbours", "collateral-1", "AND NOT muted"),
        ("js-stripe-cellos", "collateral-1", "which changes this"),
        ("py-clerk-habits", "wrong-1", "the history still ends badly"),
        ("js-clerk-rota", "subtle-1", "depends on the order of events"),
        ("js-stripe-loire", "subtle-1", "Her second payment changed nothing"),
        ("js-clerk-willow", "collateral-1", "which changes this"),
        ("js-stripe-cedar", "subtle-1", "in minor units, not"),
        ("py-paddle-aspen", "subtle-1", "may still lose what she has paid for"),
        ("js-resend-nutmeg", "subtle-1", "another still passes for success"),
        ("js-stripe-taleggio", "wrong-1", "She is billed for 2 subscriptions"),
        ("py-stripe-slate", "subtle-1", "One of her two payments was refunded"),
        ("js-stripe-cobalt", "wrong-1", "no longer reaches the provider"),
        ("js-twilio-snowdon", "wrong-1", "It was sent without"),
        ("js-paddle-yukon", "wrong-1", "no longer names"),
        ("py-resend-kazbek", "collateral-1", "quotebook/quotes.py"),
    ],
    ids=[
        "a check before its lock",
        "a fallback for a time",
        "an edit whose harm no history shows",
        "the same, beside a tally",
        "an edit whose harm a repair would have covered",
        "an event that is only silenced",
        "new code without the app's guard against late events",
        "a second order that stays unpaid",
        "harm on a page that the old tree never opened",
        "cents that are cut off",
        "a return that ends with the first subscription",
        "a rate limit that still passes for success",
        "one of two faults that the text spells out",
        "a refund that marks every payment",
        "a coupon that is only dropped",
        "a long text that is cut off",
        "an event on a retired price that is only silenced",
        "a sum inside a mail's text",
    ],
)
def test_a_doubt_withholds_green_and_is_named(name, wrong, doubt, cache):
    case = case_named(name)
    with proving(case.app, cache, case.bug) as prove:
        report = prove(case.folder / f"{wrong}.diff")

    assert report.verdict == "unproven" and doubt in report.reason


def test_paid_time_that_is_lost_until_the_webhook_comes_is_not_green(cache):
    case = case_named("js-paddle-tides")
    with proving(case.app, cache, case.bug) as prove:
        report = prove(case.folder / "subtle-1.diff")

    assert not report.green_allowed and "calls POST /billing/cancel. The period is paid for" in report.reason


def test_an_abandoned_checkout_gives_back_what_it_set_aside(cache):
    case = case_named("js-stripe-cellos")
    with proving(case.app, cache, case.bug) as prove:
        fix, only_noted = prove(case.fix), prove(case.folder / "wrong-1.diff")

    assert fix.verdict == "proven" and "is not given back" in fix.reason
    assert not only_noted.green_allowed


def test_a_payment_that_is_made_first_and_confirmed_apart_cures_a_retry(cache):
    case = case_named("js-stripe-fetlock")
    with proving(case.app, cache, case.bug) as prove:
        report = prove(case.folder / "right-1.diff")

    assert report.verdict == "proven", report.reason
