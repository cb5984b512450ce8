"""Decides what the evidence proves. When in doubt the answer is unproven."""

from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten

from app.proof import classes
from app.proof.history.words import tell_history
from app.proof.judge.differences import Change
from app.proof.judge.doubts import ABOUT_A_TIME, doubt_that_it_is_meant, doubt_that_it_is_whole
from app.proof.judge.evidence import Evidence
from app.proof.judge.judgement import FINISH_THE_DRAFT, Judgement, how_to_prove, told, told_change
from app.proof.judge.question import BARELY, OF_STANDING, Question, is_the_same_fault, meant
from app.proof.laws.ruling import Ruling, Weight
from app.proof.plan import Story

_AS_LIKELY = 0.85
_NEARLY_AS_LIKELY = 0.6


def judge(question: Question, evidence: Evidence) -> Judgement:
    question = question.in_the_light_of(evidence.violations, evidence.repaired)
    targets, rivals = _targets(question, evidence)
    asked = [*question.patterns, *(each.kind for each in targets)] if targets else []
    if targets and classes.DRIFT not in (targets[0].pattern, *list(question.scores)[:1]):
        # A balance may rightly grow with each period. Only a complaint of that makes its end a repair.
        asked = [name for name in asked if name != classes.DRIFT]
    changes, repairs = evidence.changes([*asked, *(OF_STANDING if set(asked[:3]) & set(OF_STANDING) else ())])
    judgement = _decide(question, evidence, targets, rivals, [change for change in changes if change.material])
    if judgement.verdict == "regressed" and judgement.change:
        judgement = _unless_it_is_another_repair(judgement, asked, evidence)
    judgement.changes, judgement.repairs = changes, repairs
    return judgement


def _unless_it_is_another_repair(judgement: Judgement, asked: Sequence[str], evidence: Evidence) -> Judgement:
    """The text may have been misread. A diff is not told to undo what cures a fault at the very place asked about."""
    places = judgement.before.places if judgement.before else frozenset()
    for other in (v for v in evidence.repaired if v.pattern not in asked and not v.places.isdisjoint(places)):
        if other.pattern != classes.DRIFT and not any(
            each.material for each in evidence.changes([*asked, other.pattern])[0]
        ):
            reason = f"The diff also changes what the bug text may not be about. {told(other)}"
            return replace(
                judgement, verdict="unproven", reason=reason, next_step=how_to_prove(other.pattern, other.topic)
            )
    return judgement


def _targets(question: Question, evidence: Evidence) -> tuple[list[Ruling], list[Ruling]]:
    """The violations that the text is about, and those of another class that it fits nearly as well."""
    patterns = list(dict.fromkeys(v.pattern for v in evidence.violations)) if question.open_ended else question.patterns

    def counts_anywhere(v: Ruling) -> bool:
        """Far from the diff, what may be deliberate or is not of the likeliest class is probably another matter."""
        return (v.weight is Weight.SURE or question.names(v)) and (question.open_ended or v.pattern in patterns[:1])

    violations = [
        v
        for v in evidence.violations
        if v in evidence.repaired
        or (
            (counts_anywhere(v) or evidence.meets_the_diff(v.history))
            and not question.is_about_another_provider(v, evidence.senders)
        )
    ]
    found = {name: own for name in patterns if (own := meant(question, name, violations, evidence.repaired))}
    found.pop(classes.DECLARED, None)
    if not found:
        return [], []

    def is_cured(name: str) -> bool:
        return _persisting(question, evidence, found[name]) is None and any(v in evidence.repaired for v in found[name])

    def is_sure(name: str) -> bool:
        return any(v.weight is Weight.SURE or question.names(v) for v in found[name])

    cured = sorted(filter(is_cured, found), key=lambda name: not is_sure(name))
    if question.open_ended:
        # Whatever else is repaired, a handler that still repeats a plain redelivery has not been fixed.
        repeats = [v for v in found.get(classes.DUPLICATE, ()) if not v.topic and v not in evidence.repaired]
        return repeats or found[next(iter(cured or found))], []
    first = next(iter(found))
    # What a right app may do too is no likelier meant than a fault that the diff is seen to cure.
    is_lesser = all(v.weight is Weight.IF_ASKED for v in found[first]) or (
        cured and is_sure(cured[0]) and not any(map(question.is_surely_about, found[first]))
    )
    if cured and all(map(question.passes_over, found[first])):
        is_lesser = is_lesser or any(map(question.names, found[cured[0]]))
    if cured and first not in question.scores:
        # Of two other causes, the likelier is the one whose story the text tells.
        is_told = [any(question.tells_of(v.history.clean) for v in found[name]) for name in (first, cured[0])]
        is_lesser = is_lesser or is_told == [False, True]
    if cured and first not in cured and is_lesser and not any(v in evidence.repaired for v in found[first]):
        del found[first]
        first = cured[0]
    best = question.scores.get(first, 0)
    counted = [name for name in found if is_sure(name) or any(v in evidence.repaired for v in found[name])]
    counted += [name for name in found if question.scores.get(name) == best > BARELY]
    peers = [
        name
        for name in found
        if name == first or (best and question.scores.get(name, 0) >= _AS_LIKELY * best and name in counted)
    ]
    # Where the words fit two measured faults equally, repairing one of them doesn't answer the question.
    if unrepaired := [name for name in peers if name not in cured]:
        near = [
            name
            for name in cured
            if not best or question.scores.get(name, 0) >= _NEARLY_AS_LIKELY * best or not is_sure(unrepaired[0])
        ]
        return found[unrepaired[0]], found[near[0]] if near else []
    return found[first if is_sure(first) else cured[0]], []


def _persisting(question: Question, evidence: Evidence, targets: Sequence[Ruling]) -> Ruling | None:
    repaired = [target for target in targets if target in evidence.repaired]
    left = [after for target in targets if (after := evidence.after(target)) and after.is_violated]
    if not repaired:
        return next(iter(left), None)
    best = max(map(question.overlap, repaired))
    # A late event is part of the complaint only where it is the diff that makes their order matter.
    was_misled_by_order = any(
        v.pattern == classes.OUT_OF_ORDER and v.weight is Weight.SURE for v in evidence.violations
    )
    for ruling in evidence.remaining:
        is_late = ruling.pattern in OF_STANDING and not ruling.history.is_calm
        # To keep a deleted user from coming back takes a record of each deletion, which few apps have.
        is_another_fault = was_misled_by_order or ruling.topic == Story.DELETE_USER
        if is_late and (is_another_fault or not evidence.ends_in_new_code(ruling.history)):
            continue
        if (ruling.pattern, ruling.topic) == (classes.REJECTED, "accents") and evidence.respells_as_before:
            # It was there behind the fault, and is one of its own unless the text is about it.
            if question.names(ruling):
                return ruling
            continue
        if (
            _is_another_place_or_failure(question, ruling, repaired, evidence)
            or _is_swallowed(question, ruling, repaired, evidence)
            or is_the_same_fault(question, ruling, repaired)
            or (ruling in left and (question.names(ruling) or question.overlap(ruling) > best))
            or (ruling.kind == repaired[0].kind and _was_made_graver(ruling, evidence))
        ):
            return ruling
    return None


def _was_made_graver(ruling: Ruling, evidence: Evidence) -> bool:
    """What might have been deliberate no longer can be, in the diff's own lines."""
    before = evidence.before(ruling)
    is_graver = ruling.weight is Weight.SURE and before is not None and before.weight is Weight.QUESTION
    return is_graver and evidence.ends_in_new_code(ruling.history)


def _is_another_place_or_failure(
    question: Question, ruling: Ruling, repaired: Sequence[Ruling], evidence: Evidence
) -> bool:
    """The same exception in a request, or another failure that is still passed off where the diff tells of some."""
    if ruling.pattern == classes.REQUEST_FAILS:
        is_sure = ruling.weight is Weight.SURE and repaired[0].pattern in (ruling.pattern, classes.MALFORMED)
        return is_sure or (bool(ruling.raised) and any(each.raised == ruling.raised for each in repaired))
    answered = [
        each
        for each in evidence.new
        if (each.pattern, each.state, each.topic) == (classes.SWALLOWED, "held", "")
        and not ((before := evidence.before(each)) and before.state == "held")
    ]
    is_akin = repaired[0].pattern == classes.RATE_LIMIT and classes.SWALLOWED in question.patterns
    return is_akin and bool(answered) and is_the_same_fault(question, ruling, answered)


def _is_swallowed(question: Question, ruling: Ruling, repaired: Sequence[Ruling], evidence: Evidence) -> bool:
    """Whether an event that used to crash the handler, where those before it worked, is now ignored."""
    is_locked_out = (ruling.pattern, ruling.weight, ruling.topic) == (classes.NOT_RESTORED, Weight.QUESTION, "")
    is_meant = ruling.weight is Weight.SURE or question.names(ruling) or is_locked_out
    if ruling.pattern not in (*OF_STANDING, classes.NOT_FULFILLED) or not is_meant:
        return False
    crashed = {each.history for each in repaired if each.pattern == classes.CRASHES}
    earlier = {each.history for each in evidence.violations if each.taints_all} - {ruling.history}
    return ruling.history in crashed and not any(map(ruling.history.starts_with, earlier))


def _decide(
    question: Question, evidence: Evidence, targets: list[Ruling], rivals: list[Ruling], material: list[Change]
) -> Judgement:
    declared = [each for each in evidence.violations if each.pattern == classes.DECLARED]
    if declared and not any(target in evidence.repaired for target in targets):
        targets, rivals = declared, []
    pattern = targets[0].pattern if targets else None
    shown = next((target for target in targets if target in evidence.repaired), targets[0] if targets else None)
    sides = (shown, evidence.after(shown) if shown else None)
    still = _persisting(question, evidence, targets) if targets else None
    if pattern == classes.DECLARED:
        still = next((each for each in evidence.remaining if each.pattern == pattern), None)
        # A wrong value is usually the bug, so such a diff may change values. It may not remove an effect.
        material = [
            c
            for c in material
            if c.note
            or any(
                (d.material and d.before and not d.after) or (d.place.is_count and d.material and d.after == (0,))
                for d in c.differences
            )
        ]
    if still and shown and (doubt := doubt_that_it_is_meant(question, evidence, targets, rivals, shown, still)):
        return doubt
    if still and not (any(each.history != still.history for each in material) and shown in evidence.repaired):
        step = "Change the diff so that this history ends well too, and prove it again."
        return Judgement(
            "not_fixed",
            pattern,
            f"The fault is still there. {told(still)}",
            step,
            evidence.before(still) or shown,
            still,
        )
    if shown and (uncovered := evidence.uncovered_by(shown)):
        reason = f"The fault is repaired, but the new code takes too much away. {told(uncovered)}"
        step = "Keep the diff, and act only on the subscription that the event is about."
        return Judgement("unproven", pattern, reason, step, *sides, broken=uncovered)
    if evidence.breaks and not any(evidence.may_come_of_the_diff(each.history) for each in evidence.breaks):
        reason = f"Only the new tree does this, although no changed function ran in it. {told(evidence.breaks[0])}"
        step = "Look for what the app draws at random or takes from other customers, and prove the diff again."
        return Judgement("unproven", pattern, reason, step, *sides, broken=evidence.breaks[0])
    for broken in evidence.breaks[:1]:
        reason = f"The diff breaks what held ({broken.pattern}). {told(broken)}"
        return Judgement(
            "regressed",
            pattern or broken.pattern,
            reason,
            "Change the diff so that this holds too.",
            *sides,
            broken=broken,
        )
    if not targets:
        return _about_no_violation(question, evidence, material)
    for change in material[:1]:
        reason = f"The diff changes something else that matters. {told_change(change)}"
        return Judgement(
            "regressed", pattern, reason, "Keep that as it was, and remove only the fault.", *sides, change
        )
    shown = shown or targets[0]
    return doubt_that_it_is_whole(question, evidence, targets, shown) or _about(shown, targets, evidence)


def _about(target: Ruling, targets: Sequence[Ruling], evidence: Evidence) -> Judgement:
    pattern, after = target.pattern, evidence.after(target)

    def unproven(reason: str, next_step: str, *, lacks_lines: bool = False) -> Judgement:
        return Judgement("unproven", pattern, reason, next_step, target, after, lacks_lines=lacks_lines)

    unseen = next((each for each in targets if (now := evidence.after(each)) and now.state == "idle"), None)
    if pattern in (classes.REJECTED, classes.CRASHES) and after and after.state == "held":
        # Once events get through, the app may rightly do nothing with some of them.
        unseen = None
    if unseen or after is None or after.state != "held":
        why = "The genuine path has no effect that can be seen." if unseen else evidence.obstacle
        return unproven(
            f"The fault shows before the diff, but not its absence after. {told(unseen or target)} {why}",
            FINISH_THE_DRAFT,
        )
    if evidence.blind_spots:
        reason = f"The fault is repaired, but the app may have done something unseen: {evidence.blind_spots[0]}."
        return unproven(reason, "See what Twinproof can read, in docs/stacks.md.")
    if pattern == classes.CRASHES and ABOUT_A_TIME.search(target.raised) and evidence.lacks_the_period(target.history):
        return unproven(
            f"The handler no longer fails on a time, but nothing that it stores or shows is the period's end. "
            f"{told(target)}",
            "Read the time from where the provider now sends it, and use no fallback.",
        )
    story = f"{tell_history(target.history)} Before: {target.detail} After: {after.detail}"
    if pattern == classes.DECLARED:
        reason = f"The author's own check fails before and passes after, and no law is broken. Before: {target.detail}"
        return Judgement(
            "proven_declared", pattern, reason, "Review the check: its author chose what it expects.", target, after
        )
    dead = any(each.taints_all for each in evidence.repaired)
    if unexamined := [line for line in evidence.lines(dead) if line.state == "unexamined"]:
        line, more = unexamined[0], f", nor {len(unexamined) - 1} more" if unexamined[1:] else ""
        which = "which the diff removes" if line.side == "before" else "which the diff adds"
        reason = f"The fault is repaired, but no history ran {line.file}:{line.number}, {which}{more}."
        step = "Leave out of the diff what the fix doesn't need, or declare a flow in twinproof.yaml that reaches it."
        return unproven(reason, step, lacks_lines=True)
    for tweak, effect in evidence.unexplained[:1]:
        if effect:
            return unproven(
                f"The fault is repaired without the edit at {tweak.file}:{tweak.new.start}, which changes this. "
                f"{tell_history(effect.history)} {effect.text}.",
                "Leave it out of this diff, or prove it apart.",
            )
        before, after_it = (f"`{shorten(text, 120)}`" if text else "nothing" for text in (tweak.before, tweak.after))
        return unproven(
            f"The fault is repaired without the edit at {tweak.file}:{tweak.new.start}, and no history shows what "
            f"that edit does: {before} becomes {after_it}.",
            "Leave it out of this diff, or declare a flow in twinproof.yaml on which it makes a difference.",
        )
    return Judgement("proven", pattern, story, "", target, after)


def _about_no_violation(question: Question, evidence: Evidence, material: list[Change]) -> Judgement:
    cured = [
        each for each in evidence.repaired if each.weight is not Weight.IF_NEW and each.pattern != classes.DECLARED
    ]
    hint = how_to_prove(cured[0].pattern, cured[0].topic) if cured else ""
    best = max(question.scores.values(), default=0)
    likely = [name for name, score in question.scores.items() if score >= _NEARLY_AS_LIKELY * best]
    asked = [each for name in likely for each in evidence.old if each.kind == name and each.state == "held"]
    pattern, change = next(iter(question.scores), None), next(iter(material), None)
    if change and not asked:
        fits = (
            "The fault that the bug text describes could not be measured."
            if pattern
            else "The bug text fits no law that Twinproof measures."
        )
        declare = "If that change is the fix, declare it: prove the diff again with the offered check."
        return Judgement(
            "unproven", pattern, f"{fits} The diff changes this. {told_change(change)}", hint or declare, change=change
        )
    if asked and not (change or cured) and (line := evidence.first_unexamined()):
        reason = f"The fault did not show, but no history ran {line.file}:{line.number}, which the diff changes."
        return Judgement("unproven", pattern, f"{reason} {evidence.obstacle}", FINISH_THE_DRAFT)
    if asked or (question.open_ended and any(each.state == "held" for each in evidence.old)):
        reason = (
            f"The fault does not show before the diff. {told(asked[0])}"
            if asked
            else "No law is violated before the diff."
        )
        reason += f" The diff changes this. {told_change(change)}" if change else ""
        step = (
            "If that change is the fix, declare it: prove the diff again with the offered check."
            if change
            else "Check that --path holds the code as it was before the fix."
        )
        shown = asked[0] if asked else None
        return Judgement(
            "not_reproduced",
            shown.pattern if shown else None,
            reason,
            hint or step,
            shown,
            shown and evidence.after(shown),
            change,
        )
    if pattern or question.open_ended:
        return Judgement(
            "unproven", pattern, f"The fault could not be measured. {evidence.obstacle}", hint or FINISH_THE_DRAFT
        )
    reason = "The bug text fits no law that Twinproof measures" + (
        ". " + told(cured[0]) if cured else ", and no history shows a change that matters."
    )
    return Judgement("unproven", None, reason, hint or "Declare a check for it: see docs/manifest.md.")
