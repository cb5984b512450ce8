"""Where the evidence looks red or green, and yet the answer is unproven."""

import re
from collections.abc import Sequence

from app.proof import classes
from app.proof.history.steps import ORDERS_ANEW, paid
from app.proof.judge.evidence import Evidence
from app.proof.judge.judgement import FINISH_THE_DRAFT, Judgement, how_to_prove, told
from app.proof.judge.question import PLAINLY, Question
from app.proof.laws.delivery import REMOVAL
from app.proof.laws.refunds import EVERY_PAYMENT
from app.proof.laws.ruling import Ruling, Weight

_LIKELIER_CAUSES = 3
ABOUT_A_TIME = re.compile(r"Invalid (time value|Date)|current_period_|date/time|timestamp")
"""In the languages' and databases' own messages."""


def doubt_that_it_is_meant(
    question: Question,
    evidence: Evidence,
    targets: Sequence[Ruling],
    rivals: Sequence[Ruling],
    shown: Ruling,
    still: Ruling,
) -> Judgement | None:
    """A fault `still` shows, but the diff may be right all the same."""
    pattern = shown.pattern
    if rivals:
        reason = f"The bug text fits two faults. The diff repairs {rivals[0].pattern}, but not this one. {told(still)}"
        return Judgement("unproven", pattern, reason, how_to_prove(rivals[0].pattern), evidence.before(still), still)
    if evidence.guessed_schema and still.pattern in (classes.DUPLICATE, classes.CONCURRENT):
        reason = (
            "The fault still shows, on a database that may lack the live "
            f"one's constraints: {evidence.guessed_schema[0]} {told(still)}"
        )
        step = "Add the migration that makes the table and its unique index, and prove the diff again."
        return Judgement("unproven", pattern, reason, step, evidence.before(still) or shown, still)
    if still.lacks_a_table:
        reason = f"The app's set-up left out a table that the live database may have. {told(still)}"
        step = "Name the command that makes the tables under `setup` in twinproof.yaml, or add their migration."
        return Judgement("unproven", pattern, reason, step, evidence.before(still) or shown, still)
    if _is_only_not_shown(still, evidence):
        reason = f"The events now have an effect, but on none of the pages that were read. {told(still)}"
        step = "Keep the diff, and name the page that shows it under `read_backs` in twinproof.yaml."
        return Judgement("unproven", pattern, reason, step, evidence.before(still), still)
    if _fails_anew_on_made_up_data(still, evidence):
        reason = f"The handler now gets further, and fails on a purchase that the driver made up. {told(still)}"
        return Judgement("unproven", pattern, reason, FINISH_THE_DRAFT, evidence.before(still), still)
    if _was_hidden_by(shown, still, evidence):
        reason = f"The usual case is repaired. The handler now gets further, and fails in another way. {told(still)}"
        step = "Keep the diff, make this history end well too, and prove it again."
        return Judgement("unproven", pattern, reason, step, evidence.before(still), still)
    if _fails_on_an_assumed_version(still, evidence):
        reason = f"The handler now gets further, and fails on a time that its API version lacks. {told(still)}"
        step = (
            "Keep the diff. Read the time from where the provider now sends it, or if your webhook endpoint has an "
            "older API version, pin that version in the app."
        )
        return Judgement("unproven", pattern, reason, step, evidence.before(still), still)
    is_a_guess = question.scores and pattern not in (next(iter(question.scores)), classes.DECLARED)
    if (is_a_guess or evidence.is_kept_from_the_diff) and not evidence.repaired and not evidence.runs_the_diff():
        reason = f"No history ran the diff, so it may be about another fault than this one, which stays. {told(still)}"
        return Judgement("unproven", pattern, f"{reason} {evidence.obstacle}", FINISH_THE_DRAFT, shown, still)
    is_left_alone = is_a_guess and still.pattern not in question.scores and not evidence.repairs_any(still.pattern)
    if other := _repaired_in_its_place(question, still, evidence, is_left_alone=bool(is_left_alone)):
        reason = f"The diff repairs this. {told(other)} The text may also mean this, which stays. {told(still)}"
        return Judgement("unproven", pattern, reason, how_to_prove(other.pattern), evidence.before(still), still)
    if is_left_alone and (_is_far_fetched(question, still, evidence) or _is_beside_the_point(still, evidence)):
        reason = f"The fault that the text describes did not show. This one may be another, and stays. {told(still)}"
        step = f"If it is the one meant, change the diff and prove it with --scenario {pattern}."
        return Judgement("unproven", pattern, reason, step, evidence.before(still) or shown, still)
    if is_a_guess and still.pattern not in question.scores and _is_another_failure(still, evidence):
        reason = f"Some failures now end well. This one, which the text may not mean, stays. {told(still)}"
        step = "Keep the diff, make this history end well too, and prove it again."
        return Judgement("unproven", pattern, reason, step, evidence.before(still) or shown, still)
    if not evidence.repaired and _may_be_meant_to(question, still, evidence):
        reason = f"The fault that the text describes did not show. This stays, and may be deliberate. {told(still)}"
        step = f"If it is the one meant, change the diff and prove it with --scenario {pattern}."
        return Judgement("unproven", pattern, reason, step, evidence.before(still) or shown, still)
    if held := _held_as_described(question, evidence, targets):
        reason = f"The fault that the text describes does not show. {told(held)} Another does, and stays. {told(still)}"
        step = f"If that one is meant, change the diff and prove it with --scenario {pattern}."
        return Judgement("unproven", held.pattern, reason, step, held, evidence.after(held))
    if cured := _another_form(still, targets, evidence):
        reason = f"The diff repairs one form of the fault. {told(cured)} Another stays as it was. {told(still)}"
        step = "Keep the diff, make this history end well too, and prove it again."
        return Judgement("unproven", pattern, reason, step, evidence.before(still), still)
    return None


def doubt_that_it_is_whole(
    question: Question, evidence: Evidence, targets: Sequence[Ruling], shown: Ruling
) -> Judgement | None:
    """The fault is repaired, but its harm may still be done another way."""
    pattern = shown.pattern
    if race := _race_with_the_same_symptom(question, evidence, targets):
        reason = f"A later repeat now does nothing, but the same harm is still done this way. {told(race)}"
        step = (
            "Keep the diff, and make its check and its write one atomic step, as with a unique index. "
            f"If only a later repeat is meant, prove it with --scenario {pattern}."
        )
        return Judgement("unproven", pattern, reason, step, evidence.before(race) or shown, race)
    if hidden := _another_failure_passed_off(evidence, targets):
        reason = f"That failure is now told, but another still passes for success. {told(hidden)}"
        step = "Keep the diff, and tell of every refusal by the provider, or wait and try again."
        return Judgement("unproven", pattern, reason, step, evidence.before(hidden) or shown, hidden)
    if pattern == classes.OUT_OF_ORDER and (back := next((v for v in evidence.remaining if v.topic == REMOVAL), None)):
        reason = f"One order of events now ends well, but another still does not. {told(back)}"
        step = "Keep the diff, and keep a record of each removal, so that an older event can be told from a new one."
        return Judgement("unproven", pattern, reason, step, evidence.before(back) or shown, back)
    if pattern in (classes.REQUEST_FAILS, classes.MALFORMED) and (field := evidence.dropped_field(shown.history)):
        reason = f"The request works now, but her `{field}` no longer reaches the provider. {told(shown)}"
        step = "Pass it on in a form that the provider takes. If it is meant to be ignored, declare a check for that."
        return Judgement("unproven", pattern, reason, step, shown, evidence.after(shown))
    if too_much := _marks_every_payment(evidence):
        reason = f"The fault is repaired, but the new code undoes too much. {told(too_much)}"
        step = "Keep the diff, and act only on the payment that the event is about."
        return Judgement("unproven", pattern, reason, step, shown, evidence.after(shown), broken=too_much)
    if lost := _given_up_for_it(evidence, shown):
        reason = f"That form of the fault is repaired, but another is new. {told(lost)}"
        step = "Keep the diff, make this history end well too, and prove it again."
        return Judgement("unproven", pattern, reason, step, shown, evidence.after(shown), broken=lost)
    if late := evidence.unguarded:
        reason = f"The fault is repaired, but the new code depends on the order of events. {told(late)}"
        step = "Keep the diff, and tell an older event from a newer one there, as the app does elsewhere."
        return Judgement("unproven", pattern, reason, step, evidence.before(late) or shown, late)
    if ignored := evidence.silenced(shown):
        reason = f"It gets another answer now, but the history still ends badly. {told(ignored)}"
        step = "Make this history end well too. If that is how it should end, declare a check for that."
        return Judgement("unproven", pattern, reason, step, shown, ignored)
    if shut_out := _shut_out_the_other_way_round(evidence, targets):
        reason = f"It ends well in one order, and she still loses what she has paid for in the other. {told(shut_out)}"
        step = "Keep the diff, and go by the subscription that is running, whichever ended or began last."
        return Judgement("unproven", pattern, reason, step, evidence.before(shut_out) or shown, shut_out)
    if lost := evidence.ended_with_the_first(shown):
        reason = f"She can come back now, but may still lose what she has paid for. {told(lost)}"
        step = "Keep the diff, and let the end of her first subscription leave the second alone."
        return Judgement("unproven", pattern, reason, step, evidence.before(lost) or shown, lost)
    return None


def _given_up_for_it(evidence: Evidence, fault: Ruling) -> Ruling | None:
    """The old tree may have held there only thanks to the fault, so it is no break."""
    held = {(each.key, each.topic) for each in evidence.old if each.state == "held"}
    held -= {(each.key, each.topic) for each in evidence.violations}
    own = (each for each in evidence.remaining if each.kind == fault.kind and each.history.is_calm)
    return next((e for e in own if e.weight in (Weight.SURE, Weight.QUESTION) and (e.key, e.topic) in held), None)


def _marks_every_payment(evidence: Evidence) -> Ruling | None:
    """An app that ignored refunds has no ruling to break."""
    marked = (each for each in evidence.remaining if each.topic == EVERY_PAYMENT)
    return next((each for each in marked if not evidence.before(each)), None)


def _another_form(still: Ruling, targets: Sequence[Ruling], evidence: Evidence) -> Ruling | None:
    """A repair that only the surer violations of its class, in other stories, keep from being the one meant."""
    if any(each in evidence.repaired for each in targets) or evidence.ends_in_new_code(still.history):
        return None
    cured = (each for each in evidence.repaired if each.kind == still.kind and each.weight is not Weight.IF_NEW)
    return next((each for each in cured if each.history.stories != still.history.stories), None)


def _repaired_in_its_place(
    question: Question, still: Ruling, evidence: Evidence, *, is_left_alone: bool
) -> Ruling | None:
    """What the diff cures, where the fault that stays is only another cause of the symptom, or may be deliberate."""
    if still.raised and any(each.raised == still.raised for each in evidence.repaired):
        return None  # The same exception in another place is the same fault.
    if (question.is_unsure_of(still) or question.passes_over(still)) and not evidence.repairs_any(still.pattern):
        return next((v for v in evidence.repaired if v.weight is Weight.SURE or v.pattern in question.patterns), None)
    return next((v for v in evidence.repaired if v.weight is Weight.SURE and is_left_alone), None)


def _is_only_not_shown(still: Ruling, evidence: Evidence) -> bool:
    """Whether a payment's events, which used to fail or be turned away, now change what is stored."""
    is_stored = (still.pattern, still.weight, still.topic) == (classes.NOT_FULFILLED, Weight.IF_ASKED, "")
    cured = (v for v in evidence.repaired if v.pattern in (classes.REJECTED, classes.CRASHES))
    return is_stored and any(still.history.starts_with(each.history) for each in cured)


def _is_another_failure(still: Ruling, evidence: Evidence) -> bool:
    """Whether the diff cures its class for other ways in which the call can fail."""
    cured = (each.history.trouble for each in evidence.repaired if each.pattern == still.pattern)
    kinds = {trouble.kind for trouble in cured if trouble}
    return bool(kinds and still.history.trouble and still.history.trouble.kind not in kinds)


def _fails_anew_on_made_up_data(ruling: Ruling, evidence: Evidence) -> bool:
    before = evidence.before(ruling)
    is_made_up = ruling.pattern == classes.CRASHES and ruling.history.journey.has_made_up_data
    return is_made_up and before is not None and (before.raised or before.said) != (ruling.raised or ruling.said)


def _fails_on_an_assumed_version(ruling: Ruling, evidence: Evidence) -> bool:
    """No file states a webhook endpoint's version, and the old tree failed before it could matter."""
    before = evidence.before(ruling)
    is_about_a_time = ruling.pattern == classes.CRASHES and ABOUT_A_TIME.search(ruling.raised)
    return bool(is_about_a_time and before and before.raised and not ABOUT_A_TIME.search(before.raised))


def _was_hidden_by(fault: Ruling, ruling: Ruling, evidence: Evidence) -> bool:
    """Whether a crash that every customer met, and that is repaired, kept the old tree from this one."""
    before, history = evidence.before(ruling), fault.history
    is_everyones = fault in evidence.repaired and paid(history.journey).starts_with(history)
    return (
        is_everyones
        and before is not None
        and bool(fault.raised and ruling.raised)
        and fault.raised == before.raised != ruling.raised
    )


def _is_far_fetched(question: Question, ruling: Ruling, evidence: Evidence) -> bool:
    """Whether it takes a mishap to show, and the symptom has a likelier cause that was not ruled out."""
    is_ruled_out = any(each.kind in question.scores and each.state == "held" for each in evidence.old)
    is_likely = is_ruled_out and ruling.pattern in question.other_causes[:_LIKELIER_CAUSES]
    return not (ruling.history.is_calm or is_likely)


def _is_beside_the_point(ruling: Ruling, evidence: Evidence) -> bool:
    """Whether the diff is about something else."""
    if not ruling.history.trouble:
        # What an event crashes on may be no more than something that the container lacks.
        return ruling.pattern == classes.CRASHES or not evidence.runs_a_changed_function(ruling.history)
    return any(line.state == "ran" for line in evidence.lines(False))


def _may_be_meant_to(question: Question, ruling: Ruling, evidence: Evidence) -> bool:
    """What a right app may do too counts against a diff only where all of it ran, and the text is plain."""
    if ruling.weight is Weight.SURE or question.names(ruling) or ruling.pattern == classes.DECLARED:
        return False
    return question.scores.get(ruling.pattern, 0) < PLAINLY or evidence.first_unexamined() is not None


def _held_as_described(question: Question, evidence: Evidence, targets: Sequence[Ruling]) -> Ruling | None:
    """Where a text names a form or a story of its class, that held, and the diff leaves a mere look-alike as it was."""
    best = next(iter(question.scores), None)
    if not best or targets[0].pattern in (*question.scores, classes.DECLARED) or evidence.repaired:
        return None
    held = (each for each in evidence.old if each.kind == best and each.state == "held")
    is_untold = not any(question.tells_of(each.history) for each in targets)
    return next(
        (each for each in held if question.names(each) or (is_untold and question.tells_of(each.history))), None
    )


def _another_failure_passed_off(evidence: Evidence, targets: Sequence[Ruling]) -> Ruling | None:
    """Where a refused key is told now, and a rate limit on the same call is still answered as a success."""

    def outcome(ruling: Ruling) -> tuple[object, ...]:
        trouble = ruling.history.trouble
        return ruling.history.clean, trouble and trouble.operation, ruling.figures.get("answer")

    cured = {outcome(each) for each in targets if each.pattern == classes.SWALLOWED and each in evidence.repaired}
    hidden = (each for each in evidence.remaining if each.pattern == classes.RATE_LIMIT and not each.topic)
    return next((each for each in hidden if each.figures.get("answer", "")[:1] == "2" and outcome(each) in cured), None)


def _shut_out_the_other_way_round(evidence: Evidence, targets: Sequence[Ruling]) -> Ruling | None:
    """Her first subscription may end after she has bought the second, or before."""
    places = {place for each in targets if each.pattern == classes.OLD_ENDS_NEW for place in each.places}
    sure = (each for each in evidence.remaining if (each.pattern, each.weight) == (classes.NOT_RESTORED, Weight.SURE))
    return next((each for each in sure if ORDERS_ANEW in each.triggers and not each.places.isdisjoint(places)), None)


def _race_with_the_same_symptom(question: Question, evidence: Evidence, targets: Sequence[Ruling]) -> Ruling | None:
    """A text that tells of doubled work, and not of how the event came twice, is about overlapping copies too."""
    if targets[0].pattern != classes.DUPLICATE or classes.CONCURRENT not in question.patterns:
        return None
    if "redelivery" in question.topics.get(classes.DUPLICATE, ()):
        return None
    places = {place for target in targets for place in target.places}
    races = (each for each in evidence.remaining if each.pattern == classes.CONCURRENT and each.weight is Weight.SURE)
    return next((each for each in races if not each.places.isdisjoint(places)), None)
