"""Copies of one event that arrive together do the work of one."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from app.proof.acts import steady_effects, up_to
from app.proof.baselines import clean, effective_scenes
from app.proof.effects.compare import gap
from app.proof.effects.model import describe, figures
from app.proof.lab import Lab
from app.proof.probes import FailureClass, Outcome, Probe, held, violated
from app.proof.scenes import Scene
from app.proof.trial import Exchange, Step, Trial

COPIES = 4
ROUNDS_IN_FOCUS = 4
_MOST_SCENES = 2


def probes(lab: Lab) -> Iterator[Probe]:
    for scene in effective_scenes(lab)[: None if lab.thorough else _MOST_SCENES]:
        for step in clean(lab, scene).effective:
            kind = step.event.type if step.event else ""
            run = partial(_rounds, lab, scene, step, kind, ROUNDS_IN_FOCUS if lab.thorough else 1)
            yield Probe(f"{scene.key}: {kind}", f"{COPIES} copies of {kind} arrive at once", run)


def _rounds(lab: Lab, scene: Scene, expected: Step, kind: str, rounds: int) -> Outcome:
    for _ in range(rounds):
        outcome = _together(lab, scene, expected, kind)
        if outcome.state != "held":
            break
    return outcome


def _together(lab: Lab, scene: Scene, expected: Step, kind: str) -> Outcome:
    trial = Trial(lab, scene.journey).begin(scene)
    event = up_to(trial, scene, kind)
    mark = trial.mark()

    def send_copies() -> Exchange:
        request = trial.signed(scene.provider, event)
        with lab.world.slow(), ThreadPoolExecutor(COPIES) as pool:
            responses = list(pool.map(lab.app.send, [request] * COPIES))
            lab.settle()
        return request, min(responses, key=lambda response: not response.ok)

    step = trial.act(f"Deliver {COPIES} copies of {kind} at once", send_copies, injected=True)
    if not step.response.ok:
        trial.redeliver(scene.provider, event)
    effects = trial.since(mark)
    difference = gap(expected.effects, effects) and gap(steady_effects(lab, scene, expected), effects)
    if difference.doubled or difference.missing:
        what = describe(difference.doubled) or f"missing: {describe(difference.missing)}"
        return violated(
            trial, f"Copies that arrived together did not do the work of one: {what}.", figures(effects), step
        )
    return held(trial, "Copies that arrived together did the work of one.", figures(effects))


CLASS = FailureClass(probes, racy=True)
