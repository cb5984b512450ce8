"""A buggy and a fixed handler for the common failure classes, each held to the laws on a twin."""

import inspect
import time
from dataclasses import dataclass
from functools import cache, partial

from pydantic import BaseModel

from app import providers
from app.errors import BadInput
from app.guide.catalogue import class_texts
from app.proof.history.play import Plays
from app.proof.history.steps import History, Retry
from app.proof.history.words import tell_history
from app.proof.laws.every import rulings_on
from app.reference.patterns import PATTERNS
from app.reference.player import play
from app.twin.twin import Twin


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
    """Those for which a class has handlers, the most usual first."""
    if (definition := PATTERNS.get(pattern)) is None:
        return ()
    able = [name for name in providers.names() if definition.applies(providers.load(name))]
    return tuple(sorted(able, key=lambda name: name != definition.usual))


def compare(pattern: str, provider: str) -> Comparison:
    if provider not in providers_of(pattern):
        raise BadInput(
            cause=f"{pattern} can't happen with {provider}.",
            next_step=f"Use one of: {', '.join(providers_of(pattern))}.",
        )
    started, definition = time.perf_counter(), PATTERNS[pattern]
    buggy, fixed = definition.pair(providers.load(provider))
    controls, trials = definition.trial(Twin.in_memory(providers.load(provider), seed=1))
    sides = [cache(partial(play, provider, handler)) for handler in (buggy, fixed)]
    return Comparison(
        provider=provider,
        probes=[_probe(pattern, history, history in controls, *sides) for history in (*controls, *trials)],
        buggy_source=inspect.getsource(buggy),
        fixed_source=inspect.getsource(fixed),
        helpers_source=inspect.getsource(definition.helper(provider)) if definition.helper else "",
        seconds=time.perf_counter() - started,
    )


def _probe(pattern: str, history: History, control: bool, *sides: Plays) -> Probe:
    buggy, fixed = (_reaction(None if control else pattern, history, plays) for plays in sides)
    words = {True: "holds", False: "fails"}
    return Probe(
        name=tell_history(history),
        control=control,
        expected="No law is violated." if control else class_texts()[pattern].invariant,
        buggy_response=buggy,
        fixed_response=fixed,
        expected_diff_observed=fixed.holds and buggy.holds == control,
        verdict=f"The buggy handler {words[buggy.holds]}: {buggy.found}"
        f" The fixed one {words[fixed.holds]}: {fixed.found}",
    )


def _reaction(pattern: str | None, history: History, plays: Plays) -> Reaction:
    """Without a class, every law counts. With one, having no effect at all is not holding."""
    rulings = [ruling for ruling, _ in rulings_on(history, plays) if ruling.kind == (pattern or ruling.pattern)]
    worst = min(rulings, key=lambda each: ("violated", "held", "idle").index(each.state), default=None)
    steps = [done for done in plays(history).done if done.exchanges and not isinstance(done.step, Retry)]
    status = steps[-1].exchanges[-1].response.status
    if worst is None:
        return Reaction(status=status, found="No law could rule on it.", holds=False)
    return Reaction(
        status=status, found=worst.detail, holds=worst.state == "held" or not (pattern or worst.is_violated)
    )
