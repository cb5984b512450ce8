"""What becomes of her messages, her address and a repeated event."""

import pytest

from app.proof import classes
from app.proof.history.steps import Redeliver
from app.proof.judge.evidence import Evidence
from app.proof.judge.question import Question
from app.proof.judge.verdict import judge
from app.proof.laws.ruling import REPEAT, Ruling
from app.proof.observe.places import Place, Where
from app.proof.plan import Story
from app.source.survey import Survey
from tests.proof.plays import PAID, UNPAID, move, play, rulings, state
from tests.workers.support import write_tree
from workers.jobs.asking import about_this_app, question_of

BODY, ADDRESS = Place(Where.STORE, "mails[*].body"), Place(Where.STORE, "users[*].email")


@pytest.mark.parametrize(("body", "expected"), [("Hello", "held"), (None, "violated"), ("noted", None)])
def test_a_message_that_is_kept_has_her_words(body, expected):
    wrote = UNPAID.then(move(Story.REPLY, "Hello"))
    assert state(classes.CONTENT_LOST, wrote, play(UNPAID), play(wrote, {BODY: body})) == expected


@pytest.mark.parametrize(("address", "expected"), [("ada.‹me›@x", "held"), ("former.ada.‹me›@x", "violated")])
def test_of_several_addresses_the_primary_one_is_kept(address, expected):
    one, several = (UNPAID.cut(0).then(move(Story.SIGN_UP, shape)) for shape in (None, "several_emails"))
    plays = play(one, {ADDRESS: "ada.‹me›@x"}), play(several, {ADDRESS: address})
    assert state(classes.DROPPED, several, *plays) == expected


@pytest.mark.parametrize(("status", "expected"), [(200, "held"), (500, "violated"), (409, None)])
def test_a_repeat_is_not_answered_with_a_failure(status, expected):
    again = PAID.then(Redeliver())
    assert state(classes.CRASHES, again, play(PAID), play(again, status=status)) == expected


@pytest.mark.parametrize(("topics", "verdict"), [({REPEAT}, "proven"), (set(), "not_fixed")])
def test_a_rare_refusal_that_the_text_does_not_name_gives_way_to_the_fault_that_it_does(topics, verdict):
    again, rare = PAID.then(Redeliver()), Ruling(classes.REJECTED, UNPAID, "violated", "No.", topic="accents")
    old, new = (rulings(again, play(PAID), play(again, status=status)) for status in (500, 200))
    question = Question({classes.REJECTED: 11}, topics={classes.CRASHES: topics}, weak_fits=[classes.CRASHES])
    sides = ([each for each in (*side, rare) if question.bears_on(each)] for side in (old, new))
    assert judge(question, Evidence(*sides)).verdict == verdict


def test_a_text_that_reads_like_a_fault_which_the_app_cannot_have_is_held_to_those_that_it_can(tmp_path):
    survey = Survey(write_tree(tmp_path, {"a.js": 'import { Resend } from "resend";'}))
    asked = question_of("Customers pay with a coupon, and get nothing for it.", None)
    narrowed = about_this_app(asked, survey)

    assert next(iter(asked.scores)) == classes.NOT_FULFILLED
    assert narrowed.weak_fits and {classes.NOT_FULFILLED, classes.REJECTED}.isdisjoint(narrowed.weak_fits)
