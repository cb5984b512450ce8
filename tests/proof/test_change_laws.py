"""What she changes in the app, on plays written by hand: her plan and her address."""

from dataclasses import replace

import pytest

from app.proof import classes
from app.proof.history.steps import Act, Edit, paid
from app.proof.observe.normalise import ME
from app.proof.observe.places import Place, Where
from app.proof.plan import Call, Journey, Own, Story
from app.proof.ports import Route
from tests.proof.plays import CREDITS, JOURNEY, move, play, standing, state

TWO_PLANS = replace(JOURNEY, sells_other_price=True)
PLAN, EMAIL = Place(Where.VIEW, "GET /me .plan"), Place(Where.VIEW, "GET /me .email")
REQUEST = Act(Call(2, Route("PATCH", "/me")))


@pytest.mark.parametrize(
    ("plan", "price", "is_heard", "expected"),
    [
        ("scale", "price_2", False, "held"),
        ("free", "price_2", False, "violated"),
        ("starter", "price_2", False, None),
        ("starter", "price_2", True, "violated"),
        ("starter", "price_1", True, None),
    ],
    ids=["the new plan", "neither", "not heard of yet", "heard of and ignored", "a request that switches nothing"],
)
def test_a_switch_gives_the_plan_that_is_billed_and_may_keep_a_balance(plan, price, is_heard, expected):
    def holding(history, plan, price, credits):
        return play(history, {PLAN: plan, CREDITS: credits}, standings=[replace(standing(quantity=1), price=price)])

    asked = paid(TWO_PLANS).then(REQUEST)
    history = asked.then(move(Story.CATCH_UP)) if is_heard else asked
    plays = [
        holding(paid(TWO_PLANS), "starter", "price_1", 10),
        holding(paid(TWO_PLANS, variant=1), "scale", "price_2", 50),
        *(holding(each, plan, price, 60) for each in (asked, history)),
    ]
    assert state(classes.DRIFT, history, *plays) == expected


@pytest.mark.parametrize(
    ("signs_in_as", "expected"),
    [("guest.zq@example.com", "held"), ("ada.zq@example.com", "violated"), ("", "violated"), (None, None)],
    ids=["the new one", "the old one", "one that is not verified", "a twin that can't tell"],
)
def test_she_signs_in_with_the_address_that_she_gave_the_app(signs_in_as, expected):
    start = paid(Journey("an account", (), identity="clerk"))
    history = start.then(replace(REQUEST, edits=(Edit("body", "email", Own("other email")),)))
    before = play(start, {EMAIL: f"ada.{ME}@example.com"}, signs_in_as="ada.zq@example.com")
    after = play(history, {EMAIL: f"guest.{ME}@example.com"}, signs_in_as=signs_in_as)
    assert state(classes.STALE, history, before, after) == expected
