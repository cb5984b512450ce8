import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.proof.probes import Outcome, Probe
from app.proof.report import Control
from app.proof.results import Measured
from app.proof.verdict import Evidence, Question, judge

STATES = {"h": "held", "v": "violated", "u": "unmeasured", "s": "unmeasured"}


def measured(name, before, after):
    """One letter for each probe: held, violated, unmeasured, suspect, or - for one that did not run."""

    def probes(letters):
        outcomes = [(str(n), letter) for n, letter in enumerate(letters) if letter != "-"]
        return [Probe(key, key, None, outcome=Outcome(STATES[c], c, suspect=c == "s")) for key, c in outcomes]

    return Measured(name, probes(before), probes(after))


def verdict(asked, other=("h", "h"), intact=True, blind=()):
    classes = {"asked": measured("asked", *asked), "other": measured("other", *other)}
    evidence = Evidence(classes, [Control(title="c", intact=intact, detail="")], blind, "nothing ran")
    return judge(Question({"asked": 5}), evidence).verdict


@pytest.mark.parametrize(
    ("asked", "other", "expected"),
    [
        (("v", "h"), ("h", "h"), "proven"),
        (("v", "h"), ("v", "v"), "proven"),
        (("v", "h"), ("u", "v"), "proven"),
        (("s", "h"), ("h", "h"), "proven"),
        (("v", "v"), ("h", "h"), "not_fixed"),
        (("v-", "hv"), ("h", "h"), "not_fixed"),
        (("v", "h"), ("h", "v"), "regressed"),
        (("v", "h"), ("h", "s"), "regressed"),
        (("h", "v"), ("h", "h"), "regressed"),
        (("h", "h"), ("v", "h"), "not_reproduced"),
        (("v", "h"), ("h", "u"), "unproven"),
        (("v", "u"), ("h", "h"), "unproven"),
        (("vh", "-h"), ("h", "h"), "unproven"),
        (("u", "h"), ("h", "h"), "unproven"),
        (("s", "s"), ("h", "h"), "unproven"),
        (("", ""), ("v", "h"), "unproven"),
    ],
)
def test_verdicts(asked, other, expected):
    assert verdict(asked, other) == expected


def test_a_broken_control_or_a_blind_spot_keeps_a_flip_from_green():
    assert verdict(("v", "h"), intact=False) == "regressed"
    assert verdict(("v", "h"), blind=["a store that can't be read"]) == "unproven"


PAIRS = st.lists(st.tuples(st.sampled_from("hvus-"), st.sampled_from("hvus-")), max_size=4)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(PAIRS, PAIRS)
def test_green_needs_a_flip_and_nothing_worse(asked, other):
    sides = [tuple("".join(side) for side in zip(*pairs, strict=True)) or ("", "") for pairs in (asked, other)]
    if verdict(*sides) == "proven":
        assert {("v", "h"), ("s", "h")} & set(asked)
        assert all(after == "h" for before, after in asked if before == "v")
        assert all(after != "v" for _, after in asked)
        assert all(after in "h-" for before, after in (*asked, *other) if before == "h")
