"""A delivery that meets a failing dependency ends, after the provider's retry, as a clean one does."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from app.proof.acts import outage_key, steady_effects, up_to
from app.proof.baselines import clean, effective_scenes
from app.proof.explore.perform import NotDriven
from app.proof.explore.walk import Exchange, Step, Walk
from app.proof.observe.compare import gap
from app.proof.observe.model import describe, figures
from app.proof.probes import FailureClass, Outcome, Probe, held, violated
from app.proof.scenes import Scene
from app.proof.tree import RunningTree
from app.twin.faults import Fault

DATABASE = "the database"
_MOST_SCENES = 2
_OWN_RETRIES = (65, 300)


def probes(tree: RunningTree) -> Iterator[Probe]:
    for scene in effective_scenes(tree)[: None if tree.thorough else _MOST_SCENES]:
        for step in clean(tree, scene).effective:
            dependencies = dict.fromkeys(
                (call.dependency, call.operation if call.source == "provider" else "*", call.source)
                for call in step.calls
            )
            if any(effect.source == "database" for effect in step.effects):
                dependencies[DATABASE, "*", "database"] = None
            kind = step.event.type if step.event else ""
            for name, operation, source in dependencies:
                what = name if operation == "*" else f"{name} {operation}"
                run = partial(_outage, tree, scene, step, kind, name, operation)
                # A note to a chat room or an analytics service may be sent on a best-effort basis.
                minor = source == "outbound" and any(effect.source != "outbound" for effect in step.effects)
                yield Probe(outage_key(scene, kind, what), f"{kind} arrives while {what} is down", run, minor)
                if tree.thorough:
                    title = f"{kind} and its first retry arrive while {what} is down"
                    yield Probe(f"{outage_key(scene, kind, what)}, twice", title, partial(run, lasting=True), minor)
                if tree.thorough and source == "provider":
                    title = f"{kind} arrives while {what} is answered 429"
                    yield Probe(f"{outage_key(scene, kind, what)}, 429", title, partial(run, limited=True), minor)


def _outage(
    tree: RunningTree,
    scene: Scene,
    expected: Step,
    kind: str,
    dependency: str,
    operation: str,
    *,
    lasting: bool = False,
    limited: bool = False,
) -> Outcome | None:
    blurred = steady_effects(tree, scene, expected)
    trial = Walk(tree, scene.journey).begin(scene)
    event = up_to(trial, scene, kind)
    mark = trial.mark()

    def during_outage() -> Exchange:
        outage: AbstractContextManager[None]
        if limited:
            outage = tree.twins.faulty(dependency, Fault("rate_limited", operation, times=None))
        else:
            outage = _failing_writes(tree) if dependency == DATABASE else tree.twins.outage(dependency, operation)
        with outage:
            return trial.exchange(trial.signed(scene.provider, event))

    step = trial.act(f"Deliver {kind} while {dependency} is down", during_outage, injected=True)
    if lasting and step.response.ok:
        return None
    if lasting:
        trial.let_pass(1.1)
        step = trial.act(f"Deliver {kind} again, while {dependency} is still down", during_outage, injected=True)
    if not step.response.ok:
        trial.redeliver(scene.provider, event, f"The outage ends, and {kind} is delivered again")
    steady = blurred if gap(expected.effects, trial.since(mark)) else expected.effects
    for seconds in _OWN_RETRIES:
        if gap(steady, trial.since(mark)).missing:
            trial.let_pass(seconds)
    effects = [effect for effect in trial.since(mark) if effect.place in {clean.place for clean in steady}]
    difference = gap(steady, effects)
    totals = dict.fromkeys(figures(steady), "0") | figures(effects)
    answered = f"The app answered {step.response.status or 'nothing'} while {dependency} was down"
    if difference.doubled:
        return violated(
            trial, f"{answered}, and the retry repeated work: {describe(difference.doubled)}.", totals, step
        )
    if difference.missing:
        return violated(trial, f"{answered}, and this never happened: {describe(difference.missing)}.", totals, step)
    return held(trial, f"{answered}, and in the end the work was done once.", totals)


@contextmanager
def _failing_writes(tree: RunningTree) -> Iterator[None]:
    if not tree.app.fail_writes(True):
        raise NotDriven("the app's database can't be made to fail")
    try:
        yield
    finally:
        tree.app.fail_writes(False)


CLASS = FailureClass(probes, stage=1)
