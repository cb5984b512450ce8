"""Acts: requests and deliveries during which the app calls a provider."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from app.proof.baselines import answer, clean, effective_scenes
from app.proof.explore.walk import Step, Walk
from app.proof.observe.compare import blur
from app.proof.observe.model import Effect
from app.proof.plan import Call, Journey
from app.proof.scenes import Scene
from app.proof.tree import RunningTree
from app.proof.twins import Outcall
from app.twin.stories import Event, StoryError

MOST_DELIVERIES = 2


@dataclass
class Staged:
    """A trial that has come as far as the act."""

    trial: Walk
    perform: Callable[[str], Step]
    """Doing it twice is a retry of the same request."""
    call: Call | None = None

    def effects(self, step: Step) -> list[Effect]:
        return [*step.effects, *([answer(self.trial, self.call, step)] if self.call else [])]


@dataclass
class Act:
    name: str
    journey: Journey
    clean: Step
    steady: Callable[[], list[Effect]]
    stage: Callable[[], Staged]
    scene: Scene | None = None

    @property
    def is_delivery(self) -> bool:
        return self.clean.event is not None

    @property
    def writes(self) -> list[Outcall]:
        """One call for each operation that it changes something with."""
        calls = [call for call in self.clean.calls if call.source == "provider" and call.changed]
        return list({(call.dependency, call.operation): call for call in calls}.values())


def acts(tree: RunningTree) -> Iterator[Act]:
    for journey in tree.plan.journeys:
        baseline = tree.baselines.get(journey.name)
        if journey.target and baseline and baseline.sample.steps:
            stage = partial(_stage_request, tree, journey, journey.target)
            yield Act(journey.name, journey, baseline.sample.steps[0], partial(getattr, baseline, "steady"), stage)
    for scene in effective_scenes(tree)[:MOST_DELIVERIES]:
        for step in clean(tree, scene).effective:
            if step.event:
                stage = partial(_stage_delivery, tree, scene, step.event.type)
                name = f"{step.event.type} ({scene.key})"
                yield Act(name, scene.journey, step, partial(steady_effects, tree, scene, step), stage, scene)


def steady_effects(tree: RunningTree, scene: Scene, step: Step) -> list[Effect]:
    again = next((other for other in tree.baselines[scene.key].again.steps if other.title == step.title), step)
    return blur(again.effects, step.effects)


def up_to(trial: Walk, scene: Scene, event_type: str) -> Event:
    """Deliver the scene's events that come before the first of this type, and return that one."""
    for event in trial.happen(scene):
        if event.type == event_type:
            return event
        trial.deliver(scene.provider, event)
    raise StoryError(f"{event_type} did not happen")


def outage_key(scene: Scene, event_type: str, dependency: str) -> str:
    return f"{scene.key}: {event_type}: {dependency}"


def is_weighty(call: Outcall) -> bool:
    """Whether doing it twice costs someone money or a second message."""
    return "sent" in call.noun or any(
        word in call.operation
        for word in (
            "payment_intent",
            "charge",
            "refund",
            "subscription",
            "transfer",
            "invoice",
            "issue",
            "comment",
            "adjustment",
        )
    )


def _stage_request(tree: RunningTree, journey: Journey, call: Call) -> Staged:
    trial = Walk(tree, journey).set_up(journey.actions[:-1])
    request = trial.performer.request(call)
    return Staged(trial, lambda title: trial.call(call, title, injected=True, request=request), call)


def _stage_delivery(tree: RunningTree, scene: Scene, event_type: str) -> Staged:
    trial = Walk(tree, scene.journey).begin(scene)
    event = up_to(trial, scene, event_type)
    return Staged(trial, lambda title: trial.deliver(scene.provider, event, title, injected=True))
