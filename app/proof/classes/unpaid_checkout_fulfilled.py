"""A checkout is fulfilled when its money has arrived, and not before."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from app.proof.baselines import Sample, Series, clean, keep, keep_abandoning
from app.proof.claims import fulfilment, goods_of
from app.proof.explore.perform import NotDriven
from app.proof.explore.walk import Walk
from app.proof.observe.model import describe, figures
from app.proof.observe.observe import Observation
from app.proof.probes import FailureClass, Outcome, Probe, held, violated
from app.proof.scenes import Scene, purchase_of
from app.proof.tree import RunningTree
from app.twin.stories import Payments, StoryError


def probes(tree: RunningTree) -> Iterator[Probe]:
    for scene in (scene for scene in tree.plan.scenes if scene.pays):
        journey, request = scene.journey, tree.baselines.get(scene.journey.name)
        if request and request.sample.charged:
            continue
        if tree.thorough:
            keep_abandoning(tree, scene)
        if clean(tree, scene).effects and (journey.follows_return_url or journey.returns):
            title = f"The buyer comes back without paying ({journey.name})"
            yield Probe(f"{journey.name}: return", title, partial(_comes_back, tree, scene), topic="return")
        if tree.story(scene.provider, Payments).can_delay and not _cards_only(tree, scene):
            if clean(tree, scene).effects:
                title = f"The checkout completes before its money arrives ({journey.name})"
                yield Probe(f"{journey.name}: delayed", title, partial(_delayed, tree, scene), topic="delayed")
                if tree.thorough:
                    title = f"The checkout completes, and its money never arrives ({journey.name})"
                    yield Probe(f"{journey.name}: failed", title, partial(_never_paid, tree, scene), topic="delayed")
            keep(tree, journey.name, partial(_paid_later, tree, scene))


def _cards_only(tree: RunningTree, scene: Scene) -> bool:
    request = tree.baselines.get(scene.journey.name)
    calls = [call for step in request.sample.steps for call in step.calls] if request else []
    asked = (
        value
        for call in calls
        if isinstance(call.params, dict)
        for name, value in call.params.items()
        if name.endswith("payment_method_types")
    )
    return any(value in (["card"], {"0": "card"}) for value in asked)


def _comes_back(tree: RunningTree, scene: Scene) -> Outcome:
    trial = Walk(tree, scene.journey).begin(scene)
    mark = trial.mark()
    for title, exchange in trial.returns():
        trial.act(f"{title}, without paying", exchange, injected=True)
    return _judge(trial, scene, mark, "Coming back without paying")


def _delayed(tree: RunningTree, scene: Scene) -> Outcome | None:
    started = _complete_unpaid(tree, scene)
    if started is None:
        return None
    outcome = _judge(started[0], scene, started[1], "A checkout whose money had not arrived")
    # Stripe itself calls a subscription active while its first debit is on the way.
    excusable = outcome.state == "violated" and purchase_of(started[0]).recurring
    return replace(outcome, state="unmeasured", suspect=True) if excusable else outcome


def _never_paid(tree: RunningTree, scene: Scene) -> Outcome | None:
    started = _complete_unpaid(tree, scene)
    if started is None or purchase_of(started[0]).recurring:
        return None
    (trial, mark), payments = started, tree.story(scene.provider, Payments)
    for event in trial.happen(scene, lambda t: payments.settle(purchase_of(t), paid=False)):
        trial.deliver(scene.provider, event, injected=True)
    return _judge(trial, scene, mark, "A checkout whose payment failed")


def _complete_unpaid(tree: RunningTree, scene: Scene) -> tuple[Walk, Observation] | None:
    payments = tree.story(scene.provider, Payments)
    trial = Walk(tree, scene.journey).begin(scene)
    if "checkout" not in purchase_of(trial).kind or (purchase_of(trial).recurring and not tree.thorough):
        return None
    mark = trial.mark()
    for event in trial.happen(scene, lambda t: payments.pay(purchase_of(t), t.subject.person, "delayed")):
        trial.deliver(scene.provider, event, f"Deliver {event.type}, unpaid", injected=True)
    for title, exchange in trial.returns():
        trial.act(title, exchange, injected=True)
    return trial, mark


def _paid_later(tree: RunningTree, scene: Scene) -> Series:
    key, title = f"{scene.key}: later", f"A checkout that is paid later is fulfilled, once ({scene.journey.name})"
    try:
        if (started := _complete_unpaid(tree, scene)) is None:
            return {}
        (trial, mark), payments = started, tree.story(scene.provider, Payments)
        trial.deliver_all(scene.provider, trial.happen(scene, lambda t: payments.settle(purchase_of(t), paid=True)))
        for name, exchange in [] if clean(tree, scene).effective else trial.returns():
            trial.act(name, exchange)
    except (NotDriven, StoryError) as error:
        return {key: (title, Sample(failure=str(error)))}
    steps = [step for step in trial.steps if step.seen]
    return {key: (title, Sample(steps, goods_of(trial.since(mark))))}


def _judge(trial: Walk, scene: Scene, mark: Observation, what: str) -> Outcome:
    paid = trial.tree.baselines[scene.key].steady
    given = fulfilment(paid, trial.since(mark), rows=True)
    totals = dict.fromkeys(figures(goods_of(paid)), "0") | figures(given)
    if given:
        step = next((step for step in trial.steps if step.injected and step.effects), None)
        return violated(trial, f"{what} was fulfilled: {describe(given)}.", totals, step)
    return held(trial, f"{what} was not fulfilled.", totals)


CLASS = FailureClass(probes)
