"""Decides what the measurements prove. When in doubt the answer is unproven."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from app.proof.declared import DECLARED
from app.proof.probes import CUT_SHORT
from app.proof.report import Control, Verdict
from app.proof.results import Measured

_AS_LIKELY = 0.85
_DUPLICATE, _CONCURRENT = "webhook_duplicate_side_effect", "webhook_concurrent_delivery"


@dataclass(frozen=True)
class Question:
    """What the user asked to have proved."""

    scores: Mapping[str, float]
    """The classes that it may be about, best first."""
    open_ended: bool = False
    """Nothing was asked, so any violated invariant is a candidate."""
    other_causes: Sequence[str] = ()
    """Classes that can produce the same symptom, likeliest first. They count only if none of `scores` shows."""

    def widened(self) -> "Question":
        scores = dict(self.scores)
        for name in self.other_causes:
            scores.setdefault(name, min(scores.values()) / 2)
        return Question(scores)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    pattern: str | None
    reason: str
    next_step: str = ""


@dataclass(frozen=True)
class Evidence:
    classes: Mapping[str, Measured]
    controls: Sequence[Control]
    blind_spots: Sequence[str]
    """Reasons why the app could have done something unseen."""
    obstacle: str
    """Why the driver got no further than it did."""


def judge(question: Question, evidence: Evidence) -> Judgement:
    # A fault that shows by itself comes before one that only the other tree confirms.
    classes = dict(sorted(evidence.classes.items(), key=lambda entry: not any(p.violated for p in entry[1].old)))
    evidence = replace(evidence, classes=classes)
    targets = _targets(question, classes)
    target = next((each for each in targets if not each.flipped), targets[0]) if targets else None
    if target and target.flipped and (question.open_ended or target.pattern == _CONCURRENT) and _repeats(classes):
        # Whatever else flips, a handler that still repeats a plain redelivery has not been fixed.
        target = classes[_DUPLICATE]
    if (
        DECLARED in classes
        and classes[DECLARED].state_before == "violated"
        and not (target and target.state_before == "violated")
    ):
        target = classes[DECLARED]
    pattern = target.pattern if target else None
    if broken := next((control for control in evidence.controls if not control.intact), None):
        reason = f'The diff breaks the control "{broken.title}". {broken.detail}'
        return Judgement("regressed", pattern, reason, "Keep that behaviour, and remove only the fault.")
    if target and target.state_before == target.state_after == "violated":
        detail = target.after[target.faults(target.after)[0]].detail
        return Judgement(
            "not_fixed", pattern, f"The fault is still there. {detail}", "Change the diff and prove it again."
        )
    for measured in classes.values():
        for key in measured.regressions(target):
            reason = f"The diff breaks an invariant that held ({measured.pattern}). {measured.after[key].detail}"
            return Judgement(
                "regressed", pattern or measured.pattern, reason, "Change the diff so that this holds too."
            )
    if target is None:
        return _about_no_class(question, evidence)
    return _about(target, evidence)


def _repeats(classes: Mapping[str, Measured]) -> bool:
    duplicate = classes.get(_DUPLICATE)
    if duplicate is None or duplicate.state_before != "violated":
        return False
    return any(duplicate.probes[key].plain for key in duplicate.faults(duplicate.after))


def _targets(question: Question, classes: Mapping[str, Measured]) -> list[Measured]:
    if question.open_ended:
        violated = [m for m in classes.values() if m.state_before == "violated" and m.pattern != DECLARED]
        return ([m for m in violated if m.flipped] or violated)[:1]
    asked = [classes[name] for name in question.scores if name in classes]
    violated = [measured for measured in asked if measured.state_before == "violated"]
    if not violated:
        return ([m for m in asked if m.state_before == "held"] or asked)[:1]
    # Where the words fit two measured faults equally, fixing one of them doesn't answer the question.
    best = question.scores[violated[0].pattern]
    return [measured for measured in violated if question.scores[measured.pattern] >= _AS_LIKELY * best]


def _about(target: Measured, evidence: Evidence) -> Judgement:
    pattern = target.pattern
    if target.state_before == "held":
        reason = f"The fault does not show before the diff. {target.before[target.shown or ''].detail}"
        return Judgement(
            "not_reproduced",
            pattern,
            reason,
            _what_flipped(evidence) or "Check that --path holds the code as it was before the fix.",
        )
    if target.state_before == "unmeasured":
        why = next((outcome.detail for outcome in target.before.values()), evidence.obstacle)
        return Judgement("unproven", pattern, f"The fault could not be measured. {why}", _finish_draft(evidence))
    if target.state_after != "held":
        key = next(iter(target.unconfirmed), CUT_SHORT)
        why = (
            target.after[key].detail
            if key in target.after
            else f"Its trial no longer runs: {target.probes[key].title}."
        )
        return Judgement(
            "unproven",
            pattern,
            f"The fault shows before the diff, but not its absence after. {why}",
            _finish_draft(evidence),
        )
    for measured in evidence.classes.values():
        for key in measured.gone_dark:
            reason = (
                f"What held before ({measured.probes[key].title}) can't be measured after. {measured.after[key].detail}"
            )
            return Judgement("unproven", pattern, reason, "Remove that obstacle, and prove the diff again.")
    if evidence.blind_spots:
        reason = f"The invariant flips, but the app may have done something unseen: {evidence.blind_spots[0]}."
        return Judgement(
            "unproven", pattern, reason, "Let the app use a store that Twinproof can read; see docs/proofs.md."
        )
    key = target.shown or ""
    story = f"Before: {target.before[key].detail} After: {target.after[key].detail}"
    if pattern == DECLARED:
        reason = f"The author's own check flips, and no built-in check got worse. {story}"
        return Judgement(
            "proven_declared", pattern, reason, "Review the check in twinproof.yaml: its author chose what it expects."
        )
    return Judgement("proven", pattern, story)


def _about_no_class(question: Question, evidence: Evidence) -> Judgement:
    if question.open_ended and any(measured.state_before == "held" for measured in evidence.classes.values()):
        reason = "No invariant is violated before the diff."
        return Judgement(
            "not_reproduced", None, reason, "Say what goes wrong with --bug, or declare a check in twinproof.yaml."
        )
    if question.open_ended:
        return Judgement("unproven", None, f"Nothing could be measured. {evidence.obstacle}", _finish_draft(evidence))
    declare = "For a bug outside the built-in classes, declare a check in twinproof.yaml."
    reason = "The bug text fits none of the failure classes that Twinproof measures."
    return Judgement("unproven", None, reason, f"{_what_flipped(evidence)} {declare}".strip())


def _what_flipped(evidence: Evidence) -> str:
    flipped = [name for name, measured in evidence.classes.items() if measured.flipped and name != DECLARED]
    return f"The diff does flip {', '.join(flipped)}; to prove that, pass --scenario {flipped[0]}." if flipped else ""


def _finish_draft(evidence: Evidence) -> str:
    return (
        _what_flipped(evidence) or "Finish the draft twinproof.yaml, save it in the app's folder, and run this again."
    )
