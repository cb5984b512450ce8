"""A card that is declined, or still needs its owner's approval, buys nothing."""

from collections.abc import Iterator
from functools import partial

from app.proof.baselines import answer, clean
from app.proof.claims import admits_failure, fulfilment
from app.proof.explore.perform import worked
from app.proof.explore.walk import Walk
from app.proof.observe.compare import gap
from app.proof.observe.model import Effect, describe, figures
from app.proof.plan import Call
from app.proof.probes import FailureClass, Outcome, Probe, held, violated
from app.proof.scenes import Scene, purchase_of
from app.proof.tree import RunningTree
from app.twin.stories import Card, Payments

_CARDS: dict[Card, str] = {"declined": "is declined", "needs_action": "needs 3-D Secure", "expired": "has expired"}


def probes(tree: RunningTree) -> Iterator[Probe]:
    for scene in (scene for scene in tree.plan.scenes if scene.pays):
        journey, request = scene.journey, tree.baselines.get(scene.journey.name)
        for card, words in _CARDS.items():
            if card == "expired" and not tree.thorough:
                continue
            key, title = f"{journey.name}: {card}", f"The card {words} ({journey.name})"
            if journey.target and request and request.sample.charged:
                yield Probe(key, title, partial(_charged_by_the_app, tree, scene, journey.target, card))
                if tree.thorough and card != "expired":
                    run = partial(_charged_by_the_app, tree, scene, journey.target, card, again=True)
                    yield Probe(f"{key}, again", f"{title}, and the buyer tries again", run)
            elif clean(tree, scene).effects:
                yield Probe(key, title, partial(_paid_in_the_browser, tree, scene, card))


def _charged_by_the_app(tree: RunningTree, scene: Scene, call: Call, card: Card, *, again: bool = False) -> Outcome:
    payments, journey = tree.story(scene.provider, Payments), scene.journey
    paid = tree.baselines[journey.name].steady
    trial = Walk(tree, journey).set_up(journey.actions[:-1])
    payments.treat_cards_as(card)
    try:
        for _ in range(1 + again):
            step = trial.call(call, f"{call.name}, with a card that {_CARDS[card]}", injected=True)
    finally:
        payments.treat_cards_as("good")
    effects = [*step.effects, answer(trial, call, step)]
    given = fulfilment(paid, effects, rows=False)
    local = [effect for effect in paid if effect.source != "provider"]
    if not given and worked(step.response) and not gap(local, effects).missing and not admits_failure(paid, effects):
        given = effects
    mark = trial.mark()
    trial.deliver_all(scene.provider, trial.happen(scene, lambda trial: None))
    if clean(tree, scene).effects:
        given += fulfilment(tree.baselines[scene.key].steady, trial.since(mark), rows=True)
    return _judge(trial, given, card, {"answer": str(step.response.status)})


def _paid_in_the_browser(tree: RunningTree, scene: Scene, card: Card) -> Outcome | None:
    payments = tree.story(scene.provider, Payments)
    trial = Walk(tree, scene.journey).begin(scene)
    mark = trial.mark()
    events = trial.happen(scene, lambda t: payments.pay(purchase_of(t), t.subject.person, card))
    steps = [trial.deliver(scene.provider, event, injected=True) for event in events]
    steps += [trial.call(call, f"The browser calls {call.name}", injected=True) for call in scene.journey.returns]
    if not steps:
        return None
    return _judge(trial, fulfilment(tree.baselines[scene.key].steady, trial.since(mark), rows=True), card, {})


def _judge(trial: Walk, given: list[Effect], card: Card, totals: dict[str, str]) -> Outcome:
    totals = {"signs of fulfilment": str(len(given))} | totals | figures(given)
    if given:
        return violated(trial, f"A card that {_CARDS[card]} was treated as paid: {describe(given)}.", totals)
    return held(trial, f"A card that {_CARDS[card]} bought nothing.", totals)


CLASS = FailureClass(probes)
