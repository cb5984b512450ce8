"""Turns rulings and a judgement into the parts of a report."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from app.proof import classes, report
from app.proof.engine import Comparison
from app.proof.examination import Examination
from app.proof.history.play import Done, Play
from app.proof.history.steps import Deploy, History
from app.proof.history.words import tell_history, tell_step
from app.proof.judge.coverage import Line
from app.proof.judge.differences import Change
from app.proof.judge.evidence import Evidence, by_cause, shortest_first
from app.proof.judge.judgement import Judgement
from app.proof.laws.failure import PASSING
from app.proof.laws.ruling import Ruling, Weight
from app.proof.observe.places import foremost, shown, values_at
from app.proof.obstacles import changed_and_untried, not_driven
from app.proof.offer import offered_check
from app.source.edits import Edits
from app.twin.wire import Request, Response

Texts = Mapping[str, tuple[str, str]]
"""Each class's title and invariant."""

_DECLARED_TEXT = ("The author's own check", "The expectations that the author declares are met.")
_BODY = 6000
_MOST_CALLS = 8
_GIVES_UP = "A passing failure is not ridden out"
_MOST_EXCHANGES = 6
_MOST_EFFECTS = 8
_MOST_CHECKS = 24
_MOST_LINES = 2000
_MOST_CHANGES = 30


def report_of(comparison: Comparison, judgement: Judgement, texts: Texts) -> report.Report:
    ended_early = not comparison.is_complete
    evidence, bug = comparison.evidence(), comparison.brief.question.text
    told = judgement.broken or (judgement.after if judgement.verdict == "not_fixed" else None) or judgement.before
    history = judgement.change.history if judgement.change else told.history if told else None
    faults = list(_faults(comparison, evidence, judgement, texts))
    changes = [
        _change(comparison, each)
        for each in judgement.changes[:_MOST_CHANGES]
        if not ended_early or each is judgement.change
    ]
    controls = [
        report.Control(title=each.history, intact=False, detail=each.detail)
        for each in faults
        if each.status == "broken"
    ]
    if judgement.verdict == "regressed":
        controls += [
            report.Control(title=each.history or "The app's routes", intact=False, detail=each.text)
            for each in changes
            if each.material
        ]
    patterns = dict.fromkeys(
        [*filter(None, [judgement.pattern]), *(each.pattern for each in (*evidence.old, *evidence.new))]
    )
    results = [_class_result(name, comparison, evidence, judgement, texts) for name in patterns]
    for result in (each for each in results if each.pattern == judgement.pattern):
        result.controls = controls
    lines = evidence.lines(any(each.taints_all for each in evidence.repaired)) if not ended_early else []
    is_declarable = judgement.change and judgement.verdict in ("unproven", "not_reproduced")
    return report.Report(
        verdict=judgement.verdict,
        reason=judgement.reason,
        next_step=judgement.next_step,
        pattern=judgement.pattern,
        history=tell_history(history) if history else "",
        histories=len(comparison.new.plays.histories),
        changes=changes,
        blind_spots=list(dict.fromkeys(evidence.blind_spots)),
        untried=list(changed_and_untried(comparison.trees[0], comparison.trees[-1])),
        faults=faults,
        lines=[
            report.LineRecord(side=each.side, file=each.file, line=each.number, state=each.state)
            for each in lines[:_MOST_LINES]
        ],
        offered_check=offered_check(judgement.change, bug) if judgement.change and is_declarable else None,
        classes=results,
        controls=controls,
        findings=[f"{each.pattern}: {each.history} {each.detail}" for each in faults if each.status == "remaining"],
        not_checked=list(dict.fromkeys(_not_checked(comparison, evidence, texts, ended_early))),
    )


def timeline(side: Examination, ruling: Ruling, *, with_steps: bool = True) -> report.Check:
    state: report.State = "unmeasured" if ruling.state == "idle" else ruling.state
    played = with_steps and ruling.history in side.plays
    return report.Check(
        key=_key(ruling),
        title=tell_history(ruling.history),
        state=state,
        detail=ruling.detail,
        figures=ruling.figures,
        steps=list(step_records(side.plays(ruling.history), ruling)) if played else [],
    )


def fault_id(ruling: Ruling) -> str:
    """The same for as long as the fault's class, form and flow are."""
    return hashlib.sha256(f"{ruling.pattern} {ruling.topic} {ruling.history.journey.name}".encode()).hexdigest()[:10]


def _faults(
    comparison: Comparison, evidence: Evidence, judgement: Judgement, texts: Texts
) -> Iterator[report.FaultRecord]:
    is_sure = [each for each in evidence.remaining if each.weight is Weight.SURE and each not in evidence.breaks]
    # A fault in new code is new, whatever was measurable before.
    is_new = [each for each in is_sure if comparison.brief.thorough and evidence.is_only_in_new_code(each)]
    is_sure = [each for each in is_sure if each not in is_new]
    still = judgement.after if judgement.verdict == "not_fixed" else None
    repaired = [each for each in evidence.repaired if each.weight is Weight.SURE or each == judgement.before]
    old = comparison.old
    groups = {
        "broken": _once(each for each in by_cause([*evidence.breaks, *is_new]) if comparison.new.is_confirmed(each)),
        "repaired": [
            each
            for each in by_cause(repaired)
            if each == judgement.before
            or (all(each.pattern != other.pattern for other in is_sure) and (not old or old.is_confirmed(each)))
        ],
        "remaining": [
            each
            for each in by_cause(is_sure)
            if comparison.new.is_confirmed(each) and not (still and each.pattern == still.pattern)
        ],
    }
    for status, rulings in groups.items():
        yield from (fault_record(comparison.new, comparison.edits, each, status, texts) for each in rulings)


def _once(rulings: Iterable[Ruling]) -> list[Ruling]:
    """Two laws may see one fault, in the same history and the same places."""
    found: dict[object, Ruling] = {}
    for ruling in rulings:
        # An app that has stopped trying again gives up on every kind of failure.
        gives_up = ruling.history.clean if ruling.topic == PASSING else None
        found.setdefault(gives_up or (ruling.history, ruling.places or ruling.pattern), ruling)
    return list(found.values())


def fault_record(side: Examination, edits: Edits, ruling: Ruling, status: Any, texts: Texts) -> report.FaultRecord:
    return report.FaultRecord(
        id=fault_id(ruling),
        pattern=ruling.pattern,
        title=_GIVES_UP if ruling.topic == PASSING else texts.get(ruling.pattern, _DECLARED_TEXT)[0],
        status=status,
        history=tell_history(ruling.history),
        detail=ruling.detail,
        lines=_lines_run(side, edits, ruling.history),
    )


def _change(comparison: Comparison, change: Change) -> report.ChangeRecord:
    history = change.history
    return report.ChangeRecord(
        id=change.id,
        material=change.material,
        text=change.text,
        history=tell_history(history) if history else "",
        lines=_lines_run(comparison.new, comparison.edits, history) if history else [],
    )


def _lines_run(side: Examination, edits: Edits, history: History) -> list[str]:
    """Those of its last step first. A constant or a schema is run by no history, so it stands in where none is."""
    played = (side.plays(each) for each in (history, history.clean) if each in side.plays)
    play = next((each for each in played if each.lines), Play(history))
    changed = [(file, line) for file, lines in edits.added.items() for line in lines.changed]
    gaps = [(file, place.start) for (file, _), place in edits.rewritten.items() if not place]
    ran = [
        each
        for lines in (play.last_lines, play.lines)
        for each in (*changed, *gaps)
        if each[1] in lines.get(each[0], ())
    ]
    constants = [(file, line) for file, line in changed if edits.added[file].function(line) is None]
    return [f"{file}:{line}" for file, line in dict.fromkeys(ran or constants or changed or gaps)][:5]


def _class_result(
    pattern: str, comparison: Comparison, evidence: Evidence, judgement: Judgement, texts: Texts
) -> report.ClassResult:
    own = [
        [each for each in side if each.pattern == pattern and _is_told(each, judgement)]
        for side in (evidence.old, evidence.new)
    ]
    is_target = pattern == judgement.pattern and judgement.before is not None
    leading = (
        [judgement.before, judgement.after]
        if is_target
        else [next((e for e in shortest_first(side) if e.is_violated), None) for side in own]
    )
    key = next((_key(each) for each in leading[::-1] if each), None)
    sides = []
    for examination, rulings, lead in zip((comparison.old, comparison.new), own, leading, strict=True):
        ordered = sorted(
            shortest_first(rulings), key=lambda each: (each is not lead, not each.is_violated, each.state == "idle")
        )
        lead = lead or next(iter(ordered), None)
        checks = {
            _key(each): timeline(examination or comparison.new, each, with_steps=False)
            for each in reversed(ordered[:_MOST_CHECKS])
        }
        if lead:
            checks[_key(lead)] = timeline(
                examination or comparison.new, lead, with_steps=bool(examination) and (is_target or lead.is_violated)
            )
        state = checks[_key(lead)].state if lead else "unmeasured"
        sides.append(
            report.Measurement(
                state=state,
                detail=lead.detail if lead else "No history was played for it.",
                checks=list(checks.values())[::-1],
            )
        )
    title, invariant = texts.get(pattern, _DECLARED_TEXT)
    differences = _figures(*leading) if is_target else []
    return report.ClassResult(
        pattern=pattern,
        title=title,
        invariant=invariant,
        before=sides[0],
        after=sides[1],
        shown=key,
        differences=differences,
    )


def _is_told(ruling: Ruling, judgement: Judgement) -> bool:
    """What may be deliberate is shown as a violation only where the verdict takes it for one."""
    return (
        not ruling.is_violated
        or ruling.weight is Weight.SURE
        or ruling in (judgement.before, judgement.after, judgement.broken)
    )


def _figures(before: Ruling | None, after: Ruling | None) -> list[report.Difference]:
    if before is None or after is None:
        return []
    labels = [label for label in before.figures if label in after.figures]
    found = [
        report.Difference(label=label, before=before.figures[label], after=after.figures[label]) for label in labels
    ]
    return sorted(found, key=lambda difference: difference.before == difference.after)


def _key(ruling: Ruling) -> str:
    return hashlib.sha256(tell_history(ruling.history.family).encode()).hexdigest()[:12]


def step_records(play: Play, ruling: Ruling | None = None) -> Iterator[report.StepRecord]:
    clean = play.history.clean.steps
    for done in (each for each in play.done if tell_step(each.step)):
        is_last = done is play.done[-1]
        places = foremost(ruling.places)[:_MOST_EFFECTS] if is_last and ruling else []
        yield report.StepRecord(
            title=tell_step(done.step).replace("She ", "Ada ", 1),
            injected=done.step not in clean and done.step != Deploy(real=False),
            offending=bool(is_last and ruling and ruling.is_violated),
            calls=list(_exchanges(done)),
            effects=[
                report.SeenEffect(source=str(p.where), text=f"{p.label}: {shown(values_at(play.facts, p))}")
                for p in places
            ],
        )


def _exchanges(done: Done) -> Iterator[report.Exchange]:
    for exchange in sorted(done.exchanges, key=lambda each: each.worked and len(done.exchanges) > _MOST_EXCHANGES)[
        :_MOST_EXCHANGES
    ]:
        yield _exchange(exchange.request, exchange.response, exchange.event.type if exchange.event else "")
        calls = [call for call in exchange.calls if call.source != "database" or call.fault]
        yield from (_exchange(call.request, call.response) for call in calls[:_MOST_CALLS])


def _exchange(request: Request, response: Response, event_type: str | None = None) -> report.Exchange:
    """`event_type` is None for a call that the app made."""
    url = request.base_url + request.target if event_type is None else f"{request.target} {event_type}".strip()
    return report.Exchange(
        method=request.method,
        url=url,
        request_headers=request.headers,
        request_body=_text(request.body),
        status=0 if response.drop else response.status,
        response_body="" if response.drop else _text(response.body),
    )


def _text(body: bytes) -> str:
    text = body[:_BODY].decode(errors="replace")
    # Cutting at a line's or a field's end leaves no half of a credential that redaction would miss.
    cut = max(text.rfind("\n"), text.rfind(","), 0)
    return text if len(body) <= _BODY else f"{text[:cut]}\n[{len(body)} bytes in all]"


def _not_checked(comparison: Comparison, evidence: Evidence, texts: Texts, ended_early: bool) -> Iterator[str]:
    if ended_early:
        yield "The diff was refuted early, so the remaining histories were not played."
    yield from not_driven(comparison.trees)
    if comparison.old is None:
        yield "The old tree does not start, so there was no earlier behaviour to compare with."
    if ended_early:
        return
    if left := [each for each in comparison.left_out if each not in comparison.new]:
        yield f"{len(left)} more histories, the furthest from the diff, were not played. --histories N plays more."
    lines = evidence.lines(True)
    for state, words in (
        ("harmless", "can only refuse, raise or log"),
        ("not loaded", "are in code that the server never loads"),
    ):
        if files := _spans([each for each in lines if each.state == state and each.side == "after"]):
            yield f"No history ran these changed lines, which {words}: {files}."
    if untried := [
        name for name in texts if all(each.pattern != name for each in evidence.new) and name != classes.FAILS_TO_START
    ]:
        yield f"No history was played for: {', '.join(untried)}."


def _spans(lines: Sequence[Line]) -> str:
    files: dict[str, list[str]] = {}
    for line in lines:
        files.setdefault(line.file, []).append(str(line.number))
    return "; ".join(
        f"{file}:{', '.join(numbers[:8])}{', ...' * (len(numbers) > 8)}" for file, numbers in list(files.items())[:6]
    )
