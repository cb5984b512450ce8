"""A probe is one form of a fault, tried on one route or event type."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from app.proof.explore.perform import NotDriven
from app.proof.explore.walk import Step, Walk
from app.proof.report import Control, State
from app.proof.tree import RunningTree
from app.twin.stories import StoryError

CUT_SHORT = "cut short"


@dataclass
class Outcome:
    state: State
    detail: str
    steps: list[Step] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)
    suspect: bool = False
    """Unmeasured, since a correct app might do the same. It is a violation if the other tree shows that it needn't."""
    excuses: frozenset[tuple[str, str]] = frozenset()
    """Journeys and places at which the fault itself shows, so that a fix has to change them."""
    price_of: str = ""
    """The probe of `webhook_lost_on_failure` whose cure brings this violation with it."""


@dataclass
class Probe:
    key: str
    title: str
    run: Callable[[], Outcome | None]
    """None when the form turns out not to apply."""
    minor: bool = False
    """It decides the class only when no other form was violated, or when the bug text names its topic."""
    topic: str = ""
    outcome: Outcome | None = None
    plain: bool = False
    """It is the fault's most ordinary form."""
    owed: bool = False
    """It has to hold on the new tree even when the old one gave nothing to compare with."""

    @property
    def violated(self) -> bool:
        return self.outcome is not None and self.outcome.state == "violated"


@dataclass(frozen=True)
class FailureClass:
    """Each module of `app.proof.classes` holds one as `CLASS`. Its texts are in specs/classes."""

    probes: Callable[[RunningTree], Iterable[Probe]]
    stage: int = 0
    """Later stages leave more behind: 1 breaks dependencies, 2 moves the clock on, 3 fills the twin."""
    racy: bool = False
    """One trial that holds may have been lucky."""
    excuses: bool = False
    """Its fault is part of what a clean run does, so fixing it changes a baseline."""
    controls: Callable[[Sequence[Probe], Sequence[Probe]], Iterator[Control]] | None = None


def held(trial: Walk, detail: str, figures: dict[str, str] | None = None) -> Outcome:
    return Outcome("held", detail, list(trial.steps), figures or {})


def violated(trial: Walk, detail: str, figures: dict[str, str] | None = None, at: Step | None = None) -> Outcome:
    step = at or next((step for step in reversed(trial.steps) if step.injected), None)
    if step:
        step.offending = True
    return Outcome("violated", detail, list(trial.steps), figures or {})


def unmeasured(trial: Walk, detail: str) -> Outcome:
    return Outcome("unmeasured", detail, list(trial.steps))


def suspect(trial: Walk, detail: str, figures: dict[str, str] | None = None) -> Outcome:
    return Outcome("unmeasured", detail, list(trial.steps), figures or {}, suspect=True)


def run_probe(tree: RunningTree, probe: Probe) -> Outcome | None:
    mark = len(tree.troubles)
    try:
        outcome = probe.run()
    except (NotDriven, StoryError) as error:
        return Outcome("unmeasured", f"The trial could not be set up: {error}.")
    if outcome is None:
        return None
    # A violation that ends in a crash is still one. What a twin could not answer proves nothing either way.
    troubles = [t for t in tree.troubles[mark:] if outcome.state == "held" or t.endswith("not modelled")]
    if troubles:
        return Outcome("unmeasured", f"This could not be judged, because {troubles[0]}.", outcome.steps)
    return outcome
