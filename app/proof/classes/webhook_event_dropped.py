"""Bad news (a bounce, a refund, a cancellation, STOP) changes what the app shows or does for that person."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from app.proof.baselines import clean, keep_rejoining
from app.proof.claims import FAILED
from app.proof.explore.perform import NotDriven, worked
from app.proof.explore.walk import Step, Walk
from app.proof.observe.compare import common
from app.proof.observe.model import Effect, describe, figures, state
from app.proof.plan import Journey, Own, Ref, leaves, needs
from app.proof.probes import FailureClass, Outcome, Probe, held, suspect, violated
from app.proof.report import Control
from app.proof.scenes import Scene, purchase_of
from app.proof.tree import RunningTree
from app.source.files import nouns
from app.twin.stories import Subscriptions

# The bad news, and the good news that it must not be confused with.
_NEWS = {
    "bounced": "delivered",
    "complained": "delivered",
    "failed": "delivered",
    "opt-out": "reply Hello",
    "opt-out, as typed": "reply Hello",
    "cancellation": "renewal",
    "failed renewal": "renewal",
    "refund": "",
    "dispute": "",
    "deletion": "profile change",
}
_STOPS_MESSAGES = ("bounced", "complained", "opt-out", "opt-out, as typed")


def probes(tree: RunningTree) -> Iterator[Probe]:
    for scene in tree.plan.scenes:
        if scene.name not in _NEWS or (scene.after and scene.after.pays and not clean(tree, scene.after).effects):
            continue
        if scene.heard or scene.name in ("cancellation", *_STOPS_MESSAGES):
            yield Probe(
                scene.key + ("" if scene.heard else ", not named"),
                scene.title,
                partial(_news, tree, scene),
                topic=scene.name.partition(",")[0],
                owed=scene.heard and scene.name == "cancellation",
            )
            if tree.thorough and scene.heard and scene.name == "cancellation":
                keep_rejoining(tree, scene)
                title = "The subscription is cancelled for the end of its period, which comes"
                yield Probe(f"{scene.key}: with notice", title, partial(_with_notice, tree, scene), topic=scene.name)
            if tree.thorough and scene.heard and scene.journey.shares_state:
                title = f"{scene.title}, beside another that goes on"
                yield Probe(f"{scene.key}: beside another", title, partial(_beside_another, tree, scene))
        else:
            unheard = Outcome("unmeasured", f"The app names none of the events of a {scene.name}.", suspect=True)
            yield Probe(scene.key, scene.title, partial(replace, unheard), topic=scene.name)


def _news(tree: RunningTree, scene: Scene) -> Outcome:
    benign = next((s for s in tree.plan.scenes if s.journey is scene.journey and s.name == _NEWS[scene.name]), None)
    usual = tree.baselines[benign.key].steady if benign and benign.key in tree.baselines else []
    if tree.thorough and not scene.journey.shares_state:
        Walk(tree, scene.journey).begin(scene)  # Someone whom the news is not about.
    trial = Walk(tree, scene.journey).begin(scene)
    mark = trial.mark()
    events = trial.happen(scene if scene.heard else replace(scene, types=None))
    steps = [trial.deliver(scene.provider, event, injected=True) for event in events]
    if spilled := _spill(trial, steps):
        return spilled
    effects = trial.since(mark)
    growing = {effect.place for effect in usual if _grows(effect)}
    own = [
        e
        for e in effects
        if e not in common(usual, effects) and not (_grows(e) and e.place in growing and _is_plain(e))
    ]
    shown = _visible(tree, scene, own)
    totals = figures(shown)
    mailing = _still_mailed(trial) if scene.name in _STOPS_MESSAGES else None
    stops_anyway = mailing is False and benign is not None and benign.heard and _mailed_after(tree, benign) is False
    if stops_anyway and not any(journey.messenger and _is_a_mailing(journey) for journey in tree.plan.journeys):
        mailing, stops_anyway = None, False  # It is a message that is only ever sent once.
    if mailing is not None:
        totals = {"later messages to them": str(int(mailing))} | totals
    if effects and not own and usual and not growing:
        outcome = violated(trial, f"The app treats it as it treats good news: {describe(effects)}.", totals)
    elif stops_anyway and benign:
        outcome = violated(trial, f"The mailings stop after good news too ({benign.title}).", totals)
    elif mailing:
        outcome = violated(trial, "The next mailing still went to them.", totals)
    elif shown or mailing is False:
        return held(trial, f"It changed: {describe(shown) or 'later mailings leave them out'}.", totals)
    else:
        detail = f"It changed only what nobody is shown: {describe(own)}." if own else "It changed nothing."
        # An app that sells a subscription has to end it. Whether it cares about other news is its own affair.
        outcome = (violated if scene.name == "cancellation" and not own else suspect)(trial, detail, totals)
    return replace(outcome, excuses=frozenset((scene.journey.name, effect.place) for effect in effects))


def _with_notice(tree: RunningTree, scene: Scene) -> Outcome | None:
    """It ends as a cancellation without notice does."""
    if not (ended := _visible(tree, scene, clean(tree, scene).effects)):
        return None
    subscriptions = tree.story(scene.provider, Subscriptions)
    trial = Walk(tree, scene.journey).begin(scene)
    mark = trial.mark()
    trial.deliver_all(scene.provider, trial.happen(scene, lambda t: subscriptions.give_notice(purchase_of(t))))
    for event in trial.happen(scene, lambda t: subscriptions.renew(purchase_of(t))):
        trial.deliver(scene.provider, event, injected=True)
    effects = trial.since(mark)
    if shown := [effect for effect in effects if effect.place in {each.place for each in ended}]:
        return held(trial, f"It changed: {describe(shown)}.", figures(shown))
    return violated(trial, f"When the period ended, this did not happen: {describe(ended)}.", figures(effects))


def _beside_another(tree: RunningTree, scene: Scene) -> Outcome | None:
    Walk(tree, scene.journey).begin(scene)
    trial = Walk(tree, scene.journey)
    trial.joins = True
    events = trial.begin(scene).happen(scene)
    return _spill(trial, [trial.deliver(scene.provider, event, injected=True) for event in events])


def _spill(trial: Walk, steps: list[Step]) -> Outcome | None:
    seen = [e for step in steps for e in step.seen if e.business and e.kind in ("changed", "removed")]
    own = {(effect.place, effect.kind) for effect in seen if effect.whose == "mine" and "[*]" in effect.place}
    stored = [effect for effect in seen if effect.source != "read-back"]
    spilled = [effect for effect in stored if effect.whose != "mine" and (effect.place, effect.kind) in own]
    detail = f"It changed records that it is not about: {describe(spilled)}."
    return violated(trial, detail, figures(spilled)) if spilled else None


def _grows(effect: Effect) -> bool:
    return effect.kind == "added" or (effect.delta or 0) > 0


def _is_plain(effect: Effect) -> bool:
    """A record that says what went wrong is news, although good news adds records to the same list."""
    return not nouns(str(list(effect.fields.values()))) & (FAILED | {"bounced", "complained", "canceled", "past"})


def _visible(tree: RunningTree, scene: Scene, effects: list[Effect]) -> list[Effect]:
    """Changes that a page shows, or, where no page shows what was bought, changes to what the app stores."""
    granted = clean(tree, scene.after).effects if scene.after else []
    pages = [effect for effect in effects if effect.source == "read-back"]
    shown_before = {effect.place.partition("[*]")[0] for effect in granted if effect.source == "read-back"}
    if scene.name == "cancellation" and shown_before:
        return [effect for effect in pages if effect.place.partition("[*]")[0] in shown_before]
    if pages or shown_before:
        return pages
    return [effect for effect in state(effects) if effect.kind != "added" or not scene.journey.reads]


def _still_mailed(trial: Walk) -> bool | None:
    """Whether the app still writes to this subject. None if it has no message that it plainly should hold back."""
    mailings, stopped = [], False
    for journey in trial.tree.plan.journeys:
        if not (journey.target and journey.messenger and (needs(journey.target) or _is_a_mailing(journey))):
            continue
        trial.subject.round += 1
        try:
            step = trial.call(journey.target, f"Later, {journey.name}")
        except NotDriven:
            continue
        # A provider may refuse the message itself. The app has still tried to send it.
        tried = any(trial.subject.whose(call.recipients) == "mine" for call in step.calls)
        if not _is_a_mailing(journey):
            stopped |= not tried and step.response.status not in (0, 404, 500)
        elif tried or worked(step.response):
            mailings.append(tried)
    return any(mailings) if mailings else False if stopped else None


def _mailed_after(tree: RunningTree, scene: Scene) -> bool | None:
    trial = Walk(tree, scene.journey).begin(scene)
    trial.pass_through(scene)
    return _still_mailed(trial)


def _is_a_mailing(journey: Journey) -> bool:
    values = list(leaves(journey.actions[-1].templates))
    return not any(isinstance(value, Ref) or value in (Own("email"), Own("phone")) for value in values)


def controls(before: Sequence[Probe], after: Sequence[Probe]) -> Iterator[Control]:
    """Where the old tree's webhooks never worked, the new one has to act on the cancellation that its code names."""
    measured = {probe.key for probe in before}
    for probe in after:
        if probe.owed and probe.key not in measured and probe.outcome:
            yield Control(title=f"{probe.title}, and it counts", intact=not probe.violated, detail=probe.outcome.detail)


CLASS = FailureClass(probes, excuses=True, controls=controls)
