"""A genuine event, as the provider really sends it, is accepted and acted on."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from app.proof.baselines import clean, effective_scenes, neutral_events
from app.proof.classes.webhook_signature_unverified import wrong_key
from app.proof.explore.perform import refusal
from app.proof.explore.walk import Step, Walk
from app.proof.observe.model import figures
from app.proof.probes import FailureClass, Outcome, Probe, held, suspect, violated
from app.proof.scenes import Scene
from app.proof.tree import RunningTree
from app.twin.stories import Event, Messages, Webhooks
from app.twin.wire import Request

NAME_WITH_ACCENTS = "Zoë Łucja 李"
_UNTIDY = " Héllo & 1+1 = 2%\n"
# Their SDKs accept a signature in any position. Paddle's for Node reads only the last.
_ANY_SIGNATURE = ("stripe", "clerk", "resend", "agentmail")
# Twilio signs the public URL. By form: its scheme, and the host that the app sees instead of its own.
_PROXIES = {"ends TLS": ("https", None), "rewrites the host": ("http", "backend.internal")}


def probes(tree: RunningTree) -> Iterator[Probe]:
    for provider in dict.fromkeys(hook.provider for hook in tree.plan.hooks):
        scenes = [scene for scene in tree.plan.scenes if scene.provider == provider and scene.heard]
        for scene in scenes:
            yield Probe(f"{scene.key}: plain", f"{scene.title}, and the event is genuine", partial(_plain, tree, scene))
            if tree.thorough and scene.name == "reply Hello":
                title = "A genuine message has spaces around it, and signs that a form escapes"
                yield Probe(f"{scene.key}: untidy", title, partial(_untidy, tree, scene), topic="accents")
        for scene in [scene for scene in effective_scenes(tree) if scene.provider == provider][:1]:
            title = "A genuine event holds letters outside ASCII"
            yield Probe(f"{scene.key}: accents", title, partial(_accents, tree, scene), topic="accents")
            if not _verifies(tree, scene):
                continue  # Accepting these would say nothing, and a diff that adds a verifier would be held to it.
            title = "A genuine event is signed with two secrets, as during a rotation"
            yield Probe(f"{scene.key}: rotation", title, partial(_rotation, tree, scene), True, "rotation")
            if provider in _ANY_SIGNATURE:
                run = partial(_rotation, tree, scene, own_first=True)
                yield Probe(f"{scene.key}: rotation, own first", f"{title}, its own first", run, True, "rotation")
            for form in _PROXIES if provider == "twilio" else ():
                title = f"A genuine event comes through a proxy that {form}"
                yield Probe(f"{scene.key}: {form}", title, partial(_proxied, tree, scene, form), True)


def _verifies(tree: RunningTree, scene: Scene) -> bool:
    trial = Walk(tree, scene.journey).begin(scene)
    forged = [trial.send("Forged", partial(wrong_key, trial, scene.provider, event)) for event in trial.happen(scene)]
    return not any(step.effects for step in forged)


def _plain(tree: RunningTree, scene: Scene) -> Outcome | None:
    sample = clean(tree, scene)
    trial = Walk(tree, scene.journey)
    trial.steps = [step for step in sample.steps if step.event]
    if not trial.steps:
        return None
    totals = {"answer": str(max(step.response.status for step in trial.steps))} | figures(sample.effects)
    refused = next((step for step in trial.steps if not step.response.ok), None)
    if refused is None:
        if sample.effective:
            return held(trial, "It was accepted and acted on.", totals)
        idle = not any(other.provider == scene.provider for other in effective_scenes(tree))
        if idle:
            return suspect(trial, "It was accepted, but nothing came of it or of any other.", totals)
        return held(trial, "It was accepted.", totals)
    detail = f"{refused.title}: the app answered {refusal(refused.response)}."
    # A refusal may be about a customer that the driver failed to make. One that any event gets is not.
    if _refuses_anything(tree, scene, refused):
        return violated(trial, detail, totals, refused)
    return suspect(trial, detail, totals)


def _refuses_anything(tree: RunningTree, scene: Scene, refused: Step) -> bool:
    def neutral() -> tuple[int, bytes] | None:
        events = neutral_events(tree, scene.provider)
        trial = Walk(tree, scene.journey)
        if events or refused.event is None:
            return _gist(trial.deliver(scene.provider, events[0])) if events else None
        return _gist(trial.send("Forged", partial(wrong_key, trial, scene.provider, refused.event)))

    return refused.response.status not in (404, 405) and tree.once(("neutral", scene.provider), neutral) == _gist(
        refused
    )


def _gist(step: Step) -> tuple[int, bytes]:
    return step.response.status, step.response.body[:24]


def _accents(tree: RunningTree, scene: Scene) -> Outcome | None:
    trial = Walk(tree, scene.journey, given_name=NAME_WITH_ACCENTS).begin(scene)
    events = trial.happen(scene)
    if not _has_accents(events):
        events = [replace(event, payload=_accented(event.payload)) for event in events]
    if not _has_accents(events):
        return None
    steps = [trial.deliver(scene.provider, event, injected=True) for event in events]
    return _judge(trial, steps, "with accents in it")


def _has_accents(events: list[Event]) -> bool:
    return any(NAME_WITH_ACCENTS[:3] in str(event.payload) for event in events)


def _accented(value: Any) -> Any:
    """An event that holds no person's name still holds a merchant's own words."""
    if isinstance(value, list):
        return [_accented(member) for member in value]
    if not isinstance(value, dict):
        return value
    described = isinstance(value.get("description"), str)
    accents = {"description": f"{value['description']} {NAME_WITH_ACCENTS}"} if described else {}
    return {name: _accented(member) for name, member in value.items()} | accents


def _untidy(tree: RunningTree, scene: Scene) -> Outcome | None:
    if not all(step.response.ok for step in clean(tree, scene).steps):
        return None
    trial, messages = Walk(tree, scene.journey).begin(scene), tree.story(scene.provider, Messages)
    trial.new_events(scene.provider)
    events = trial.happen(scene, lambda t: messages.receive(t.subject.person, _UNTIDY))
    steps = [trial.deliver(scene.provider, event, injected=True) for event in events]
    if refused := next((step for step in steps if not step.response.ok), None):
        return violated(trial, f"The message {_UNTIDY!r} was answered {refusal(refused.response)}.", at=refused)
    return held(trial, "An untidy message was accepted.")


def _rotation(tree: RunningTree, scene: Scene, *, own_first: bool = False) -> Outcome:
    trial = Walk(tree, scene.journey).begin(scene)
    secrets = [tree.story(scene.provider, Webhooks).other_secret(), tree.twins.twin(scene.provider).webhook_secret]
    steps = [
        trial.send(
            f"Deliver {event.type} with two signatures",
            partial(trial.signed, scene.provider, event, secrets=secrets[:: -1 if own_first else 1]),
            event,
            True,
        )
        for event in trial.happen(scene)
    ]
    return _judge(trial, steps, "with two signatures")


def _proxied(tree: RunningTree, scene: Scene, form: str) -> Outcome:
    """Not every app is behind such a proxy, so refusing this is only a suspicion."""
    scheme, seen_host = _PROXIES[form]
    host = tree.app.origin.partition("://")[2]
    forwarded = {"host": seen_host or host, "x-forwarded-proto": scheme, "x-forwarded-host": host}
    trial = Walk(tree, scene.journey).begin(scene)

    def through_the_proxy(event: Event) -> Request:
        url = f"{scheme}://{host}{trial.signed(scene.provider, event).target}"
        request = tree.story(scene.provider, Webhooks).request(event, url, at=tree.app.now())
        return replace(request, headers=request.headers | forwarded, base_url=tree.app.origin)

    steps = [
        trial.send(f"Deliver {e.type} by proxy", partial(through_the_proxy, e), e, True) for e in trial.happen(scene)
    ]
    outcome = _judge(trial, steps, f"through a proxy that {form}")
    return replace(outcome, state="unmeasured", suspect=True) if outcome.state == "violated" else outcome


def _judge(trial: Walk, steps: list[Step], how: str) -> Outcome:
    effects = [effect for step in steps for effect in step.effects]
    worst = max(steps, key=lambda step: not step.response.ok)
    totals = {"answer": str(worst.response.status)} | figures(effects)
    if worst.response.ok and effects:
        return held(trial, f"An event {how} was accepted and acted on.", totals)
    return violated(trial, f"An event {how} was answered {refusal(worst.response)}, and not acted on.", totals, worst)


CLASS = FailureClass(probes)
