"""The words and colour of each verdict, on receipts, in lists and in the terminal."""

from typing import Literal, NamedTuple


class Wording(NamedTuple):
    label: str
    tone: Literal["good", "bad", "unsure", "plain"]
    meaning: str

    @property
    def passing(self) -> bool:
        return self.tone in ("good", "plain")


REPORTED = "reported_"
"""Starts the verdict of a run that a user measured and then published."""

VERDICTS = {
    "proven": Wording("Proven", "good", "The old code fails and the new code holds."),
    "not_fixed": Wording("Not fixed", "bad", "The fault is still there after the diff."),
    "regressed": Wording("Regressed", "bad", "The diff breaks something that worked."),
    "proven_declared": Wording("Declared only", "unsure", "Only the author's own check flipped."),
    "not_reproduced": Wording("Not reproduced", "unsure", "The old code already holds, so there is no fix to prove."),
    "unproven": Wording("Unproven", "unsure", "The fix could not be measured."),
    "pattern_proven_fix_unproven": Wording("Pattern only", "unsure", "Reference handlers ran, and your app did not."),
    "no_regression": Wording("No regression", "plain", "Everything that was measured before is no worse after."),
    "held_from_outside": Wording("Held from outside", "plain", "No fault showed in what can be seen from outside."),
    "faults_found": Wording("Faults found", "bad", "A fault was reproduced in the running app."),
    "none_reproduced": Wording("None reproduced", "plain", "Every experiment that could run held."),
    "not_run": Wording("Not run", "unsure", "No experiment could run, so nothing is cleared."),
    "passed": Wording("Passed", "plain", "Every step got the answer it expects from the twin."),
    "failed": Wording("Failed", "bad", "A step did not get the answer it expects from the twin."),
}


def wording(verdict: str) -> Wording:
    if verdict.startswith(REPORTED):
        own = wording(verdict.removeprefix(REPORTED))
        meaning = "Measured on its publisher's own machine. This server did not run it, and can't vouch for it."
        return Wording(f"Self-reported: {own.label.lower()}", "bad" if own.tone == "bad" else "unsure", meaning)
    return VERDICTS.get(verdict) or Wording(verdict.replace("_", " ").capitalize(), "unsure", "")
