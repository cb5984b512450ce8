"""Runs a workflow against a twin, as a client that never retries."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import orjson

from app.errors import BadInput
from app.flows import stories
from app.flows.model import FlowRun, FlowStep, Scenario, StepResult, Workflow
from app.flows.values import ABSENT, StepFailed, at_path, fill
from app.twin.faults import Fault
from app.twin.stories import Person
from app.twin.twin import Twin
from app.twin.wire import Response

_ERROR_CODES = ("error.code", "errors.0.code", "errorCode", "error_code", "name", "code", "error.type")
_ERROR_MESSAGES = ("error.message", "error.detail", "errors.0.long_message", "errorDescription", "message", "msg")
_SECRET_SETTINGS = ("api_key", "webhook_secret")


def run_workflow(twin: Twin, workflow: Workflow, scenario: Scenario | None = None) -> FlowRun:
    """Stops at the first step that fails. Without a scenario, whatever is armed on the twin applies."""
    started = time.perf_counter()
    with twin.world, _armed(twin, scenario):
        run = _Run(twin)
        results: list[StepResult] = []
        for step in workflow.steps:
            stopped = bool(results) and results[-1].status != "passed"
            skipped = StepResult(
                name=step.name, description=step.description, status="skipped", detail="An earlier step failed."
            )
            results.append(skipped if stopped else run.take(step))
        return FlowRun(
            workflow_id=workflow.id,
            name=workflow.name,
            description=workflow.description,
            scenario=scenario.id if scenario else None,
            injected=run.injected(),
            passed=all(result.status == "passed" for result in results),
            duration_ms=_since(started),
            steps=results,
            ledger_span=(run.first_call, twin.ledger_count),
            event_span=(run.first_event, twin.event_count),
        )


@contextmanager
def _armed(twin: Twin, scenario: Scenario | None) -> Iterator[None]:
    if scenario is None:
        yield
        return
    before = twin.world.state.get("faults", [])
    twin.disarm()
    for fault in scenario.faults:
        twin.arm(fault)
    try:
        yield
    finally:
        twin.world.state["faults"] = before


def _since(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 2)


class _Run:
    def __init__(self, twin: Twin) -> None:
        self.twin = twin
        self.first_call, self.first_event = twin.ledger_count, twin.event_count
        self.armed, self.seen = twin.armed(), [entry["seen"] for entry in twin.world.state.get("faults", ())]
        self.settings = dict(twin.world.settings)
        unique, phone = twin.world.hex(8), f"+14152{twin.world.digits(6)}"
        self.someone = Person("Sam Rivera", f"sam-{unique}@example.com", phone)
        self.saved: dict[str, Any] = {
            role: value for role, value in self.settings.items() if role not in _SECRET_SETTINGS
        }
        self.saved |= {"run": unique, "email": self.someone.email, "mobile": phone}

    def injected(self) -> list[str]:
        """A fault that was not spent at the start fired if a call from its `occurrence` on came since."""
        entries = zip(self.twin.world.state.get("faults", ()), self.seen, strict=True)
        met = [
            Fault(**one["fault"]) for one, seen in entries if one["seen"] > max(seen, one["fault"]["occurrence"] - 1)
        ]
        return list(dict.fromkeys(fault.kind for fault in met if fault in self.armed))

    def take(self, step: FlowStep) -> StepResult:
        started, since = time.perf_counter(), self.twin.event_count
        data: dict[str, Any] = {}
        try:
            self.twin.world.catch_up()
            detail, result = self._act(step, data)
            self._check(step, result)
            passed = True
        except (StepFailed, BadInput) as failure:
            detail, passed = str(failure), False
        data["events"] = [{"id": event.id, "type": event.type} for event in self.twin.events(since)]
        return StepResult(
            name=step.name,
            description=step.description,
            status="passed" if passed else "failed",
            detail=detail,
            duration_ms=_since(started),
            data=data,
        )

    def _act(self, step: FlowStep, data: dict[str, Any]) -> tuple[str, Any]:
        if step.call:
            return self._call(step, step.call, data)
        if step.story:
            return f"Played {step.story}.", stories.play(
                self.twin, step.story, fill(step.arguments, self.saved), self.someone
            )
        if step.advance is not None:
            self.twin.advance(step.advance)
            return f"Moved the clock on by {step.advance:.0f} s.", None
        if step.sent:
            data["sent"] = self._latest_message(fill(step.sent, self.saved))
            return f"Read the {data['sent']['channel']} to {data['sent']['to'][0]}.", data["sent"]
        emitted = (event.type for event in self.twin.events(self.first_event))
        for wanted in step.events or ():
            if wanted not in emitted:
                raise StepFailed(f"No {wanted} event came in its turn.")
        return f"Emitted {', '.join(step.events or ())}.", None

    def _latest_message(self, to: str) -> dict[str, Any]:
        messages = self.twin.sent(to, limit=1)
        if not messages:
            raise StepFailed(f"Nothing was sent to {to}.")
        code = re.search(r"\b[0-9]{4,10}\b", messages[0]["text"] or "")
        return messages[0] | {"code": code and code[0]}

    def _call(self, step: FlowStep, call: str, data: dict[str, Any]) -> tuple[str, Any]:
        method, _, template = call.partition(" ")
        path = fill(template, self.saved, lambda text: quote(text, safe=""))
        query, body = fill(step.query, self.saved), fill(step.body, self.saved)
        request = self.twin.provider.client_request(self.settings, method, path, query, body)
        headers = {name.lower(): str(value) for name, value in fill(step.headers, self.saved).items()}
        data["request"] = {"method": method, "path": request.target, "body": body}
        response = self.twin.handle(replace(request, headers=request.headers | headers))
        if response.drop:
            raise StepFailed(f"{method} {path} got no answer: the connection was closed after {response.delay:g} s.")
        answer = _decoded(response)
        data["response"] = {"status": response.status, "body": answer}
        wanted = step.expect.status
        if not (
            response.ok if wanted is None else response.status in ([wanted] if isinstance(wanted, int) else wanted)
        ):
            raise StepFailed(f"{method} {path} answered {response.status}{'' if response.ok else _complaint(answer)}")
        return f"{method} {path} answered {response.status}" + (
            f" after {response.delay:g} s." if response.delay else "."
        ), answer

    def _check(self, step: FlowStep, result: Any) -> None:
        for path, wanted in fill(step.expect.body, self.saved).items():
            found = at_path(result, path)
            if found != wanted:
                raise StepFailed(
                    f"Expected {path} to be {wanted!r}, but it is {'absent' if found is ABSENT else repr(found)}."
                )
        for name, path in step.save.items():
            self.saved[name] = at_path(result, path)
            if self.saved[name] is ABSENT:
                raise StepFailed(f"The answer has no {path} to save.")


def _decoded(response: Response) -> Any:
    try:
        return orjson.loads(response.body)
    except orjson.JSONDecodeError:
        return response.body.decode(errors="replace") or None


def _complaint(answer: Any) -> str:
    code, message = (
        next((found for path in paths if isinstance(found := at_path(answer, path), str | int)), "")
        for paths in (_ERROR_CODES, _ERROR_MESSAGES)
    )
    return f" {code}".rstrip() + (f": {message}" if message else ".")
