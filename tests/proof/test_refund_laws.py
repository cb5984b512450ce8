"""The laws on what a refund returns and undoes, and on an idle update, on plays written by hand."""

import json
from dataclasses import replace

import pytest

from app.proof import classes
from app.proof.history.steps import Act
from app.proof.observe.places import Place, Where
from app.proof.plan import Call, Own, Story
from app.proof.ports import Route
from tests.proof.plays import CREDITS, OPEN, PAID, UNPAID, move, play, standing, state

REFUND = Call(2, Route("POST", "/refunds"), body={}, options={("body", "amount"): [Own("part")]})
NOTED, MARK = Place(Where.ANSWER, "POST /refunds .sum"), Place(Where.VIEW, "GET /gifts .items[*].status")
BEFORE = play(UNPAID, {CREDITS: 0, OPEN: False}, standings=[standing("open", 0)])
AFTER = play(PAID, {CREDITS: 100, OPEN: True}, standings=[standing()])


def refunded(returned, body, facts=None):
    seen = play(PAID.then(Act(REFUND)), facts, standings=[replace(standing(), refunded=returned)])
    exchange = seen.done[-1].exchanges[0]
    exchange.request = replace(exchange.request, body=json.dumps(body).encode())
    return seen


@pytest.mark.parametrize(
    ("asked", "returned", "pattern", "expected"),
    [
        (3, 300, classes.PARTIAL_REFUND, "held"),
        (0, 0, classes.PARTIAL_REFUND, "held"),
        (3, 2000, classes.PARTIAL_REFUND, "violated"),
        ("0.00", 2000, classes.PARTIAL_REFUND, "violated"),
        (3, 30, classes.AMOUNT, "violated"),
        (500, 2000, classes.PARTIAL_REFUND, None),
    ],
)
def test_a_refund_is_of_the_part_that_was_asked_for(asked, returned, pattern, expected):
    seen = refunded(returned, {"amount": asked})
    assert state(pattern, seen.history, AFTER, seen) == expected


@pytest.mark.parametrize(
    ("noted", "returned", "expected"),
    [(950, 950, "held"), (9.5, 950, "held"), (1000, 2000, "violated"), (120, 2000, None)],
)
def test_a_refund_is_of_the_sum_that_the_app_notes(noted, returned, expected):
    seen = refunded(returned, {}, {NOTED: noted})
    assert state(classes.PARTIAL_REFUND, seen.history, play(PAID, standings=[standing()]), seen) == expected


@pytest.mark.parametrize(("first", "expected"), [("received", "held"), ("refunded", "violated")])
def test_the_refund_of_one_payment_leaves_the_other(first, expected):
    def with_gifts(history, *marks):
        return replace(play(history, standings=[standing()]), facts={MARK: marks})

    renewed = PAID.then(move(Story.RENEW))
    plays = [with_gifts(PAID, "received"), with_gifts(PAID.then(move(Story.REFUND)), "refunded")]
    plays += [
        with_gifts(renewed, "received", "received"),
        with_gifts(renewed.then(move(Story.REFUND)), first, "refunded"),
    ]
    assert state(classes.PARTIAL_REFUND, plays[-1].history, BEFORE, *plays) == expected


@pytest.mark.parametrize(("is_open", "expected"), [(False, "held"), (True, "violated")])
def test_the_rest_of_a_refund_ends_what_a_part_left(is_open, expected):
    gone, used = [replace(standing(), status="refunded")], PAID.then(Act(REFUND), move(Story.CATCH_UP))
    at_once = play(PAID.then(move(Story.REFUND)), {CREDITS: 100, OPEN: False}, standings=gone)
    part = play(used, {CREDITS: 100, OPEN: True}, standings=[standing()])
    rest = play(used.then(move(Story.REFUND)), {CREDITS: 100, OPEN: is_open}, standings=gone)
    assert state(classes.DROPPED, rest.history, BEFORE, AFTER, at_once, part, rest) == expected


@pytest.mark.parametrize(("credits", "expected"), [(90, "held"), (100, "violated"), (80, "violated")])
def test_an_idle_update_gives_back_nothing_that_she_has_spent(credits, expected):
    spent = PAID.then(Act(Call(2, Route("POST", "/renders"))))
    plays = [play(PAID, {CREDITS: 100}), play(PAID.then(move(Story.TOUCH)), {CREDITS: 100}), play(spent, {CREDITS: 90})]
    touched = play(spent.then(move(Story.TOUCH)), {CREDITS: credits})
    assert state(classes.ERASES, touched.history, *plays, touched) == expected
