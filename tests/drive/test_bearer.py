import random

import pytest

from app.proof.explore.bearer import keep_token
from app.proof.plan import Call
from app.proof.ports import Route
from app.proof.subject import Subject

SECRET = "4f1c" * 12
OPEN = Call(1, Route("POST", "/teams"))


def bearer_after(*answers, call=OPEN, may_guess=True):
    subject = Subject.new(random.Random(1), 1)
    for answer in answers:
        keep_token(subject, call, [(("body", name), value) for name, value in answer.items()], [], may_guess=may_guess)
    return subject.bearer


@pytest.mark.parametrize("name", ["secret", "accessKey", "schluessel"])
def test_a_long_secret_under_any_name_is_taken_for_her_token(name):
    assert bearer_after({"id": "9" * 32, name: SECRET}) == SECRET


def test_a_named_token_takes_the_place_of_a_guess_and_not_of_another():
    assert bearer_after({"secret": SECRET}, {"token": "one"}, {"token": "two"}) == "one"


@pytest.mark.parametrize(
    "answer", [{"ref": "0b9c1a52-7c1e-4a54-9d0e-3f4a5b6c7d8e"}, {"url": f"https://a.example/{SECRET}"}, {"code": "A1"}]
)
def test_an_id_a_link_or_a_short_code_is_not(answer):
    assert bearer_after(answer) is None


def test_nothing_is_guessed_for_staff_or_where_the_app_reads_no_bearer():
    assert bearer_after({"secret": SECRET}, call=Call(1, OPEN.route, operator=True)) is None
    assert bearer_after({"secret": SECRET}, may_guess=False) is None
