"""Copies of one event that arrive together do the work of one."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from app.proof.acts import steady_effects, up_to
from app.proof.baselines import clean, effective_scenes
from app.proof.explore.walk import Exchange, Step, Walk
from app.proof.observe.compare import gap
from app.proof.observe.model import Effect, describe, figures
from app.proof.probes import FailureClass, Outcome, Probe, held, violated
from app.proof.scenes import Scene
from app.proof.tree import RunningTree

COPIES = 4
ROUNDS_IN_FOCUS = 4
_MOST_SCENES = 2


def probes(tree: RunningTree) -> Iterator[Probe]:
    for scene in effective_scenes(tree)[: None if tree.thorough else _MOST_SCENES]:
        for step in clean(tree, scene).effective:
            kind = step.event.type if step.event else ""
            run = partial(_rounds, tree, scene, step, kind, ROUNDS_IN_FOCUS if tree.thorough else 1)
            yield Probe(f"{scene.key}: {kind}", f"{COPIES} copies of {kind} arrive at once", run)
            if tree.thorough and not scene.journey.shares_state:
                both = partial(_two_customers, tree, scene, step, kind)
                yield Probe(f"{scene.key}: {kind}: two", f"Copies of two customers' {kind} arrive at once", both)


def _rounds(tree: RunningTree, scene: Scene, expected: Step, kind: str, rounds: int) -> Outcome:
    for _ in range(rounds):
        outcome = _together(tree, scene, expected, kind)
        if outcome.state != "held":
            break
    return outcome


def _together(tree: RunningTree, scene: Scene, expected: Step, kind: str) -> Outcome:
    trial = Walk(tree, scene.journey).begin(scene)
    event = up_to(trial, scene, kind)
    mark = trial.mark()

    def send_copies() -> Exchange:
        request = trial.signed(scene.provider, event)
        with tree.twins.slow(), ThreadPoolExecutor(COPIES) as pool:
            responses = list(pool.map(tree.app.send, [request] * COPIES))
            tree.settle()
        return request, min(responses, key=lambda response: not response.ok)

    step = trial.act(f"Deliver {COPIES} copies of {kind} at once", send_copies, injected=True)
    if not step.response.ok:
        trial.redeliver(scene.provider, event)
    effects = trial.since(mark)
    difference = gap(expected.effects, effects) and gap(steady_effects(tree, scene, expected), effects)
    if difference.doubled or difference.missing:
        what = describe(difference.doubled) or f"missing: {describe(difference.missing)}"
        return violated(
            trial, f"Copies that arrived together did not do the work of one: {what}.", figures(effects), step
        )
    return held(trial, "Copies that arrived together did the work of one.", figures(effects))


def _two_customers(tree: RunningTree, scene: Scene, expected: Step, kind: str) -> Outcome | None:
    """A lock that all customers share drops one's event, or is taken over by the other's."""
    if not (owed := _own(steady_effects(tree, scene, expected))):
        return None
    waiting = []
    for _ in range(2):
        trial = Walk(tree, scene.journey).begin(scene)
        waiting.append((trial, up_to(trial, scene, kind)))
    first = waiting[0][0]
    first.forget_observation()
    marks = [trial.mark() for trial, _ in waiting]
    requests = [trial.signed(scene.provider, event) for trial, event in waiting]

    def send_both() -> Exchange:
        with tree.twins.slow(), ThreadPoolExecutor(COPIES) as pool:
            responses = list(pool.map(tree.app.send, requests * (COPIES // 2)))
            tree.settle()
        for number, request in enumerate(requests):
            if not all(response.ok for response in responses[number::2]):
                first.exchange(request)
        return requests[0], responses[0]

    step = first.act(f"Deliver copies of two customers' {kind} at once", send_both, injected=True)
    for (trial, _), mark in zip(waiting, marks, strict=True):
        trial.forget_observation()
        done = _own(trial.since(mark))
        difference = gap(owed, done, lambda one, other: one.place == other.place and one.delta in (None, other.delta))
        doubled = [effect for effect in difference.extra if effect.place in {each.place for each in owed}]
        if doubled or difference.missing:
            what = describe(doubled) or f"missing: {describe(difference.missing)}"
            return violated(first, f"Two customers' events did not each count once: {what}.", figures(done), step)
    return held(first, "Two customers' events that arrived together each counted once.")


def _own(effects: list[Effect]) -> list[Effect]:
    """What is stored for, or sent to, this customer. A page also shows what others did."""
    return [effect for effect in effects if effect.whose == "mine" and effect.source != "read-back"]


CLASS = FailureClass(probes, racy=True)
