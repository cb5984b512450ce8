"""Finds the line behind a reproduced fault, from the call stack of its effect and from the rules."""

import re
from collections.abc import Iterator, Sequence

from app.proof.explore.walk import Step
from app.proof.probes import Outcome
from app.proof.tree import RunningTree
from app.repair.rules.suspicion import LIKELY, Suspicion
from workers.jobs.bench import Side
from workers.runtime.running import STACKS_VARIABLE, App

_MOST_FRAMES = 8
_VERBS = {"added": "insert", "changed": "update", "removed": "delete"}


def record_stacks(side: Side) -> None:
    """Call it before the tree boots. Proofs run without it."""
    side.settings.env[STACKS_VARIABLE] = STACKS_VARIABLE


def stack_of(side: Side, outcome: Outcome) -> list[str]:
    """Innermost first. An effect that left no stack, as one in memory doesn't, gets its route's line."""
    steps = sorted((step for step in outcome.steps if step.request), key=lambda step: (step.offending, step.injected))
    if not steps or side.lab is None or not isinstance(side.lab.app, App):
        return []
    files = {file.path for file in side.survey.source.files}
    entry = _entry(side.lab, steps[-1])
    known = [(what, [frame for frame in stack if _file(frame) in files]) for what, stack in side.lab.app.stacks()]
    for sign in _signs(steps[-1]):
        if fitting := [stack for what, stack in known if stack and re.search(sign, what, re.I | re.S)]:
            return min(fitting, key=lambda stack: _distance(entry, stack))[:_MOST_FRAMES]
    return [entry] if _file(entry) in files else []


def best_place(suspicions: Sequence[Suspicion], topic: str, stack: Sequence[str]) -> Suspicion | None:
    """The rule's match that explains the fault best. Without one, the stack's own top is the place."""

    def rank(each: Suspicion) -> tuple[bool, bool, int, bool]:
        on_the_stack = _distance(f"{each.file}:{each.line}", stack) <= 10
        return each.weight >= LIKELY, bool(topic) and each.topic == topic, each.weight, on_the_stack

    return max(suspicions, key=rank, default=None)


def _signs(step: Step) -> Iterator[str]:
    """Patterns for how the agents describe the step's effects, most telling first."""
    for effect in step.effects:
        names = [re.escape(name) for name in re.findall(r"[\w/-]+", effect.place)]
        if effect.source == "database" and names:
            yield rf"^\s*{_VERBS.get(effect.kind, '')}.*\b{names[0]}\b"
        elif effect.source == "file" and names:
            yield names[0]
    for call in sorted(step.calls, key=lambda call: not (call.fault or call.changed)):
        fixed_part = re.split(r"/[^/]*(?:\d[^/]*\d|[A-Z])", call.request.path)[0]
        yield "^smtp$" if call.source == "mail" else re.escape(call.request.host + fixed_part)


def _entry(lab: RunningTree, step: Step) -> str:
    for route in lab.routes:
        shape = re.sub(r"\\\{.*?\\\}", "[^/]+", re.escape(route.path))
        if step.request and route.method == step.request.method and re.fullmatch(shape, step.request.path):
            return f"{route.file}:{max(route.line, 1)}"
    return ":0"


def _file(frame: str) -> str:
    return frame.rpartition(":")[0]


def _distance(place: str, stack: Sequence[str]) -> float:
    lines = (int(frame.rpartition(":")[2]) for frame in stack if _file(frame) == _file(place))
    return min((abs(line - int(place.rpartition(":")[2])) for line in lines), default=float("inf"))
