"""Turns measurements into the parts of a report."""

from app.proof import report
from app.proof.explore.walk import Step
from app.proof.probes import Outcome
from app.proof.results import Measured, Outcomes
from app.twin.wire import Request, Response

_BODY = 6000
_MOST_CALLS = 12
_MOST_EFFECTS = 16
_MOST_STEPS = 30


def class_result(measured: Measured, title: str, invariant: str, *, in_full: bool) -> report.ClassResult:
    """`in_full` keeps every check's timeline. Otherwise only violations keep theirs."""
    shown = measured.shown
    return report.ClassResult(
        pattern=measured.pattern,
        title=title,
        invariant=invariant,
        before=_measurement(measured, measured.before, measured.state_before, in_full),
        after=_measurement(measured, measured.after, measured.state_after, in_full),
        controls=measured.controls,
        shown=shown,
        differences=_differences(measured.before.get(shown or ""), measured.after.get(shown or "")),
    )


def _measurement(measured: Measured, outcomes: Outcomes, state: report.State, in_full: bool) -> report.Measurement:
    checks = [
        report.Check(
            key=key,
            title=measured.probes[key].title,
            state=outcome.state,
            detail=outcome.detail,
            figures=outcome.figures,
            steps=[_step(step) for step in outcome.steps[-_MOST_STEPS:]]
            if outcome.state == "violated" or (in_full and key == measured.shown)
            else [],
        )
        for key, outcome in outcomes.items()
    ]
    telling = sorted((check for check in checks if check.state == state), key=lambda check: check.key != measured.shown)
    detail = telling[0].detail if telling else "The app has no flow that this class applies to."
    return report.Measurement(state=state, detail=detail, checks=checks)


def _differences(before: Outcome | None, after: Outcome | None) -> list[report.Difference]:
    if before is None or after is None:
        return []

    def figure(outcome: Outcome, label: str) -> str:
        other = (before.figures | after.figures)[label]
        return outcome.figures.get(label, "0" if other.lstrip("+-").isdigit() else "unchanged")

    labels = before.figures | after.figures
    found = [
        report.Difference(label=label, before=figure(before, label), after=figure(after, label)) for label in labels
    ]
    return sorted(found, key=lambda difference: difference.before == difference.after)


def _step(step: Step) -> report.StepRecord:
    effects = sorted(
        (effect for effect in step.seen if effect.whose != "other"), key=lambda effect: not effect.business
    )
    return report.StepRecord(
        title=step.title,
        injected=step.injected,
        offending=step.offending,
        exchange=_exchange(step.request, step.response, local=True) if step.request else None,
        calls=[_exchange(call.request, call.response) for call in step.calls[:_MOST_CALLS]],
        effects=[
            report.SeenEffect(source=effect.source, text=effect.text, business=effect.business)
            for effect in effects[:_MOST_EFFECTS]
        ],
    )


def _exchange(request: Request, response: Response, *, local: bool = False) -> report.Exchange:
    return report.Exchange(
        method=request.method,
        url=request.target if local else request.base_url + request.target,
        request_headers=request.headers,
        request_body=_text(request.body),
        status=0 if response.drop else response.status,
        response_body="" if response.drop else _text(response.body),
    )


def _text(body: bytes) -> str:
    text = body[:_BODY].decode(errors="replace")
    # Cutting at a line's or a field's end leaves no half of a credential that redaction would miss.
    return (
        text
        if len(body) <= _BODY
        else f"{text[: max(text.rfind(chr(10)), text.rfind(','), 0)]}\n[{len(body)} bytes in all]"
    )
