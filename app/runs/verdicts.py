"""The words and colour of each verdict, on receipts, in lists and in the terminal."""

from typing import Literal, NamedTuple


class Wording(NamedTuple):
    label: str
    tone: Literal["good", "bad", "unsure", "plain"]
    meaning: str


VERDICTS = {
    "proven": Wording("Proven", "good", "The old code fails and the new code holds."),
    "not_fixed": Wording("Not fixed", "bad", "The fault is still there after the diff."),
    "regressed": Wording("Regressed", "bad", "The diff breaks something that worked."),
    "proven_declared": Wording("Declared only", "unsure", "Only the author's own check flipped."),
    "not_reproduced": Wording("Not reproduced", "unsure", "The old code already holds, so there is no fix to prove."),
    "unproven": Wording("Unproven", "unsure", "The fix could not be measured."),
    "pattern_proven_fix_unproven": Wording("Pattern only", "unsure", "Reference handlers ran, and your app did not."),
    "passed": Wording("Passed", "plain", "Every step got the answer it expects from the twin."),
    "failed": Wording("Failed", "bad", "A step did not get the answer it expects from the twin."),
}


def wording(verdict: str) -> Wording:
    return VERDICTS.get(verdict) or Wording(verdict.replace("_", " ").capitalize(), "unsure", "")
