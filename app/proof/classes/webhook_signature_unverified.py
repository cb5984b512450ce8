"""An event that the provider never sent has no effect."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from app.proof.baselines import clean, effective_scenes
from app.proof.explore.walk import Step, Walk
from app.proof.observe.compare import common
from app.proof.observe.model import Effect, describe, figures
from app.proof.probes import FailureClass, Outcome, Probe, held, suspect, unmeasured, violated
from app.proof.report import Control
from app.proof.scenes import Scene
from app.proof.tree import RunningTree
from app.twin.stories import Event, Webhooks
from app.twin.wire import Request

STALE_SECONDS = 2 * 86400
_STALE = "signed two days ago"
Forge = Callable[[Walk, str, Event], Request]


def _unsigned(trial: Walk, provider: str, event: Event) -> Request:
    request, names = trial.signed(provider, event), trial.tree.story(provider, Webhooks).signature_headers
    return replace(request, headers={name: value for name, value in request.headers.items() if name not in names})


def _blank(trial: Walk, provider: str, event: Event) -> Request:
    request, names = trial.signed(provider, event), trial.tree.story(provider, Webhooks).signature_headers
    return replace(request, headers=request.headers | {name: "" for name in names if name in request.headers})


def wrong_key(trial: Walk, provider: str, event: Event) -> Request:
    return trial.signed(provider, event, secrets=[trial.tree.story(provider, Webhooks).other_secret()])


def _two_wrong_keys(trial: Walk, provider: str, event: Event) -> Request:
    return trial.signed(provider, event, secrets=[trial.tree.story(provider, Webhooks).other_secret()] * 2)


def _tampered(trial: Walk, provider: str, event: Event) -> Request:
    """The headers of a genuine delivery, on another body."""
    other = event.payload | {"Note": "original"} if isinstance(event.payload, dict) else []
    return replace(trial.signed(provider, replace(event, payload=other)), body=trial.signed(provider, event).body)


def _bare(trial: Walk, provider: str, event: Event) -> Request:
    request = trial.signed(provider, event)
    return replace(request, headers={name: value for name, value in request.headers.items() if name == "content-type"})


def _malformed(forge: Forge, trial: Walk, provider: str, event: Event) -> Request:
    """A verifier fails on this in another way than on a wrong signature."""
    request, names = forge(trial, provider, event), trial.tree.story(provider, Webhooks).signature_headers
    return replace(request, headers=request.headers | dict.fromkeys(names, "x"))


def _stale(trial: Walk, provider: str, event: Event) -> Request:
    return trial.signed(provider, event, age=STALE_SECONDS)


_FORGERIES: dict[str, Forge] = {
    "with no signature": _unsigned,
    "signed with the wrong key": wrong_key,
    "with an empty signature": _blank,
    "with another body's signature": _tampered,
    "with two wrong signatures": _two_wrong_keys,
    _STALE: _stale,
}
_IN_DEPTH: dict[str, Forge] = {
    "with none of the provider's headers": _bare,
    "with a malformed signature": partial(_malformed, _unsigned),
    "with a malformed signature and no other header": partial(_malformed, _bare),
}


def probes(tree: RunningTree) -> Iterator[Probe]:
    scenes = effective_scenes(tree)
    for scene in scenes:
        signs_time = tree.story(scene.provider, Webhooks).signs_time
        forms = [form for form, forge in _FORGERIES.items() if forge is not _stale or signs_time]
        if not tree.thorough and scene.after:
            del forms[2:]
        if tree.thorough:
            forms += _IN_DEPTH
        attempts = _Attempts(tree, scene, forms)
        for form in forms:
            yield Probe(f"{scene.key}: {form}", f"{scene.title}, says an event {form}", partial(attempts.outcome, form))
    for provider in dict.fromkeys(hook.provider for hook in tree.plan.hooks):
        first = next((s for s in tree.plan.scenes if s.provider == provider and s.heard), None)
        if first:
            yield Probe(
                f"{first.key}: refused", "A true event, signed with the wrong key", partial(_refusal, tree, first), True
            )


class _Attempts:
    """One subject is sent each forgery in turn, until one gets through, and then the genuine event."""

    def __init__(self, tree: RunningTree, scene: Scene, forms: list[str]) -> None:
        self._tree, self._scene, self._forms = tree, scene, forms
        self._outcomes: dict[str, Outcome] | None = None

    def outcome(self, form: str) -> Outcome | None:
        if self._outcomes is None:
            self._outcomes = self._run()
        return self._outcomes.get(form)

    def _run(self) -> dict[str, Outcome]:
        scene = self._scene
        genuine = clean(self._tree, scene).effects
        trial = Walk(self._tree, scene.journey).begin(scene)
        acted_on = {step.event.type for step in clean(self._tree, scene).effective if step.event}
        set_up, events = list(trial.steps), [event for event in trial.pretend(scene) if event.type in acted_on]
        outcomes: dict[str, Outcome] = {}
        for form in self._forms:
            trial.steps = list(set_up)
            steps = [_forged(trial, scene.provider, event, form) for event in events]
            done = [effect for step in steps for effect in _like(genuine, step.effects)]
            totals = dict.fromkeys(figures(genuine), "0") | figures(done) | {"answer": str(steps[-1].response.status)}
            if done:
                at = next(step for step in steps if _like(genuine, step.effects))
                return outcomes | {
                    form: violated(trial, f"An event {form} was acted on: {describe(done)}.", totals, at)
                }
            outcomes[form] = held(trial, f"An event {form} did nothing.", totals)
        steps = trial.deliver_all(scene.provider, trial.happen(scene))
        if not any(step.effects for step in steps):
            return dict.fromkeys(self._forms, unmeasured(trial, "The genuine event, sent last, did nothing either."))
        for outcome in outcomes.values():
            outcome.steps += steps
        return outcomes


def _forged(trial: Walk, provider: str, event: Event, form: str) -> Step:
    forge = (_FORGERIES | _IN_DEPTH)[form]
    return trial.send(f"Forge {event.type}, {form}", partial(forge, trial, provider, event), event, True)


def _like(genuine: list[Effect], effects: list[Effect]) -> list[Effect]:
    """A record of the refusal, or an alert about it, is not what a forger is after."""
    places = {effect.place for effect in genuine}

    def may_be_an_alert(effect: Effect) -> bool:
        return effect.source in ("provider", "mail") and not effect.whose and not common(genuine, [effect])

    return [effect for effect in effects if effect.place in places and not may_be_an_alert(effect)]


def _refusal(tree: RunningTree, scene: Scene) -> Outcome | None:
    """An app that asks the provider before it acts is safe from events that never happened. This sees past that."""
    trial = Walk(tree, scene.journey).begin(scene)
    steps = [_forged(trial, scene.provider, event, "signed with the wrong key") for event in trial.happen(scene)]
    if not steps:
        return None
    totals = {"answer": str(steps[-1].response.status)}
    if done := [effect for step in steps for effect in _like(clean(tree, scene).effects, step.effects)]:
        return suspect(trial, f"An event signed with the wrong key was acted on: {describe(done)}.", totals)
    if all(400 <= step.response.status < 500 for step in steps) or clean(tree, scene).effects:
        return held(trial, "An event signed with the wrong key did nothing.", totals)
    return None


def controls(before: Sequence[Probe], after: Sequence[Probe]) -> Iterator[Control]:
    """An old tree that turned every event away gave forgeries nothing to do. The new one may not start taking them."""
    states = {probe.key: probe.outcome.state for probe in before if probe.outcome}
    if "held" not in states.values() or any(p.violated or (p.outcome and p.outcome.suspect) for p in before):
        return
    for probe in after:
        is_forgery = not probe.key.endswith(_STALE)
        if probe.outcome and probe.violated and probe.key not in states and is_forgery:
            yield Control(title="A forged event is still refused", intact=False, detail=probe.outcome.detail)


CLASS = FailureClass(probes, controls=controls)
