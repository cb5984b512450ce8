"""A buggy and a fixed handler for every failure class, and the trials that run both against a twin."""

import inspect
import time
from dataclasses import dataclass
from functools import cache

from pydantic import BaseModel

from app import providers
from app.errors import BadInput
from app.guide.reference import calls, sessions, webhooks
from app.guide.reference.stage import Handler, Pattern, Rehearsal, Seen

PATTERNS: dict[str, Pattern] = webhooks.PATTERNS | calls.PATTERNS | sessions.PATTERNS


class Reaction(BaseModel):
    status: int
    found: str
    holds: bool


class Probe(BaseModel):
    name: str
    control: bool
    """Both handlers should pass a control. Only the fixed one should pass any other probe."""
    expected: str
    buggy_response: Reaction
    fixed_response: Reaction
    expected_diff_observed: bool
    verdict: str


@dataclass(frozen=True)
class Comparison:
    provider: str
    probes: list[Probe]
    buggy_source: str
    fixed_source: str
    helpers_source: str
    """What the handlers call that is particular to the provider."""
    seconds: float

    @property
    def confirmed(self) -> bool:
        return any(not probe.control for probe in self.probes) and all(p.expected_diff_observed for p in self.probes)


@cache
def providers_of(pattern: str) -> tuple[str, ...]:
    """Those to which a class can happen, the most usual first."""
    usual = PATTERNS[pattern].usual
    able = [name for name in providers.names() if PATTERNS[pattern].applies(providers.load(name))]
    return tuple(sorted(able, key=lambda name: name != usual))


def compare(pattern: str, provider: str) -> Comparison:
    if provider not in providers_of(pattern):
        raise BadInput(
            cause=f"{pattern} can't happen with {provider}.",
            next_step=f"Use one of: {', '.join(providers_of(pattern))}.",
        )
    started, definition = time.perf_counter(), PATTERNS[pattern]
    buggy, fixed = definition.handlers(providers.load(provider))
    runs = [_run(definition, provider, handler) for handler in (buggy, fixed)]
    return Comparison(
        provider=provider,
        probes=[_probe(*pair) for pair in zip(*runs, strict=True)],
        buggy_source=inspect.getsource(buggy),
        fixed_source=inspect.getsource(fixed),
        helpers_source="\n\n".join(map(inspect.getsource, definition.helpers(provider))),
        seconds=time.perf_counter() - started,
    )


def _run(pattern: Pattern, provider: str, handler: Handler) -> list[Seen]:
    with Rehearsal.open(provider, handler) as stage:
        return list(pattern.trial(stage))


def _probe(buggy: Seen, fixed: Seen) -> Probe:
    words = {True: "holds", False: "fails"}
    return Probe(
        name=fixed.name,
        control=fixed.control,
        expected=fixed.expected,
        buggy_response=Reaction(status=buggy.status, found=buggy.found, holds=buggy.holds),
        fixed_response=Reaction(status=fixed.status, found=fixed.found, holds=fixed.holds),
        expected_diff_observed=fixed.holds and buggy.holds == fixed.control,
        verdict=f"The buggy handler {words[buggy.holds]} ({buggy.found}); the fixed one {words[fixed.holds]}"
        f" ({fixed.found}).",
    )
