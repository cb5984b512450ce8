"""The same event again adds no business effect, and every new event has its own."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from app.proof.baselines import Baseline, Sample, clean, effective_scenes, repeats, sampled, totals_of
from app.proof.explore.walk import Step, Walk
from app.proof.observe.model import DURABLE, Effect, describe, figures
from app.proof.observe.normalise import is_time
from app.proof.probes import FailureClass, Outcome, Probe, held, unmeasured, violated
from app.proof.report import Control
from app.proof.scenes import Scene
from app.proof.tree import RunningTree

THREE_DAYS = 3 * 86400
_MOST_FRESH_BOOTS = 3
_EXPIRY_IN_SQL = re.compile(
    r"""(?is)(event|processed|webhook|seen)[^;]{0,200}?('now',\s*'-|current_timestamp\s*-\s*interval\s*')"""
    r"(\d+ (second|minute)|([1-6]?\d|7[01]) hour|[12] day)"
)


class _Delivered:
    """A subject whose events have been delivered once."""

    def __init__(self, tree: RunningTree, scene: Scene) -> None:
        self.scene, self._tree = scene, tree
        self._deliver()

    def _deliver(self) -> None:
        self.trial = Walk(self._tree, self.scene.journey).begin(self.scene)
        self.steps = self.trial.deliver_all(self.scene.provider, self.trial.happen(self.scene))
        self._app, self._so_far = self._tree.app, list(self.trial.steps)

    @property
    def effective(self) -> list[Step]:
        return [step for step in self.steps if step.event and step.effects]

    def resume(self) -> Walk:
        """Take the trial up again after others have run. A fresh boot in between has forgotten it."""
        if self._app is not self._tree.app:
            self._deliver()
        self.trial.steps = list(self._so_far)
        self.trial.forget_observation()
        self.trial.new_events(self.scene.provider, skip=True)
        return self.trial


def probes(tree: RunningTree) -> Iterator[Probe]:
    scenes = effective_scenes(tree)
    survivors: list[_Delivered] = []
    for scene in scenes:
        title = f"{scene.title}, and the event comes twice"
        yield Probe(f"{scene.key}: again", title, partial(_twice, tree, scene, survivors), plain=True)
        yield _for_the_next_customer(scene, partial(_next_customer, tree, scene))
    for first in survivors:
        title = f"{first.scene.title}, and the event comes again after a later one"
        yield Probe(f"{first.scene.key}: interleaved", title, partial(_interleaved, tree, first, first is survivors[0]))
    for scene in tree.plan.scenes:
        if scene.pays and clean(tree, scene).effects:
            yield Probe(f"{scene.key}: return", "The buyer comes back twice", partial(_return_again, tree, scene))
            if tree.thorough and (scene.journey.follows_return_url or scene.journey.returns):
                title = "The buyer comes back before the event arrives"
                yield Probe(f"{scene.key}: return first", title, partial(_return_first, tree, scene))
            # Two like rows may be a history. Two like messages or top-ups are the very fault.
            minor = not any(effect.kind != "added" for effect, _ in repeats(clean(tree, scene).steps))
            title = "Two events, or an event and the buyer's return, tell of one purchase"
            yield Probe(f"{scene.key}: two events", title, partial(_two_events, tree, scene), minor)
            title = "The same customer buys again"
            yield Probe(f"{scene.key}: second", title, partial(_second_purchase, tree, scene), owed=True)
    if not scenes:
        yield from _swallowing(tree)
    elif survivors and len(survivors) == len(scenes) and tree.thorough:
        yield from _much_later(tree, survivors)


def _for_the_next_customer(scene: Scene, run: Callable[[], Outcome]) -> Probe:
    return Probe(f"{scene.key}: new", f"{scene.title} for the next customer", run, owed=True)


def _repeat(first: _Delivered, when: str = "", places: Collection[str] = ()) -> Outcome:
    """With `places`, only what happens there counts."""
    trial = first.trial
    if not first.effective:
        return unmeasured(trial, "The first delivery did nothing that could be seen.")
    # An event that found its work already done by another may still repeat it when it comes alone.
    events = [step.event for step in first.steps if step.event]
    again = [trial.redeliver(first.scene.provider, event, f"Deliver {event.type} again{when}") for event in events]
    totals = figures(totals_of([*first.steps, *again]))
    counted = [step for step in again if not places or any(_adds(e) and e.place in places for e in step.effects)]
    if step := next((step for step in counted if _repeated(step, first.steps)), None):
        kind = step.event.type if step.event else ""
        return violated(
            trial, f"The same {kind}, delivered again{when}, did more: {describe(step.effects)}.", totals, step
        )
    if any(step.response.status >= 500 for step in again):
        trial.tree.caveat("A repeated event is answered with a server error, so the provider will go on retrying it.")
    return held(trial, f"The repeat{when} added nothing.", totals)


def _repeated(step: Step, first: list[Step]) -> bool:
    """Replaying the earlier of several events may set a status back. That is a matter of order, not of repetition."""
    if len([earlier for earlier in first if earlier.effects]) < 2:
        return bool(step.effects)
    return any(effect.kind != "changed" or (effect.delta or 0) > 0 or is_time(effect.value) for effect in step.effects)


def _twice(tree: RunningTree, scene: Scene, survivors: list[_Delivered]) -> Outcome:
    first = _Delivered(tree, scene)
    outcome = _repeat(first)
    if outcome.state == "held":
        survivors.append(first)
    return outcome


def _interleaved(tree: RunningTree, first: _Delivered, needs_stranger: bool) -> Outcome:
    """A, B, A, where B is another customer's event and, where there can be one, this customer's next."""
    scene, journey = first.scene, first.scene.journey
    if needs_stranger and not journey.shares_state:
        _Delivered(tree, scene)
    trial = first.resume()
    second = tree.baselines.get(f"{journey.name}: an equal second")
    adds_up = any(effect.kind != "changed" or effect.delta for step in first.steps for effect in step.effects)
    if scene.pays and adds_up and second and not second.sample.failure and not _is_recurring(trial):
        trial.subject.round += 1
        trial.perform(journey.actions[journey.again_from :])
        trial.deliver_all(scene.provider, trial.happen(scene))
    elif (later := _next_of_its_kind(tree, scene)) and (places := _added_by_both(tree, scene, later)):
        # The earlier event may now set a date or a status back. That is a matter of order.
        trial.deliver_all(scene.provider, trial.happen(later))
        return _repeat(first, " after a later event", places)
    return _repeat(first, " after a later event")


def _next_of_its_kind(tree: RunningTree, scene: Scene) -> Scene | None:
    if scene.pays:
        return next((s for s in tree.plan.scenes if s.after is scene and s.name == "renewal"), None)
    return scene if scene.repeats and not scene.name.endswith("change") else None


def _added_by_both(tree: RunningTree, one: Scene, other: Scene) -> set[str]:
    first, second = ({e.place for e in clean(tree, scene).effects if _adds(e)} for scene in (one, other))
    return first & second


def _adds(effect: Effect) -> bool:
    return effect.kind in ("added", "sent") or (effect.delta or 0) > 0


def _is_recurring(trial: Walk) -> bool:
    return bool(trial.subject.purchase and trial.subject.purchase.recurring)


def _next_customer(tree: RunningTree, scene: Scene) -> Outcome:
    baseline = tree.baselines[scene.key]
    trial = Walk(tree, scene.journey)
    trial.steps = baseline.again.steps
    if baseline.again.effects:
        return held(trial, "A new event has its own effect.", figures(baseline.again.effects))
    detail = (
        f"Another customer's event was taken for a repeat. The first one did this: {describe(baseline.sample.effects)}."
    )
    return violated(trial, detail, dict.fromkeys(figures(baseline.sample.effects), "0"), trial.steps[-1])


def _second_purchase(tree: RunningTree, scene: Scene) -> Outcome | None:
    """Setting a plan twice does nothing, rightly. Adding to a balance, or paying an order of its own, does."""
    first, request = clean(tree, scene).effects, tree.baselines.get(scene.journey.name)
    seconds = [tree.baselines.get(f"{scene.journey.name}: {kind} second") for kind in ("an equal", "a different")]
    samples = [second.sample for second in seconds if second and not second.sample.failure]
    orders = samples[0].ordered if samples else ()
    increments = [effect for effect in first if effect.delta and abs(effect.delta) > 1]
    owed = increments or [
        effect for effect in first if effect.source != "read-back" and effect.place.startswith(orders)
    ]
    recurring = any(other.after is scene and other.name == "renewal" for other in tree.plan.scenes)
    if recurring or not samples or not owed or (request and request.sample.charged):
        return None
    trial, worst = Walk(tree, scene.journey), min(samples, key=lambda sample: bool(sample.effects))
    trial.steps = worst.steps
    if worst.effects:
        return held(trial, "A second purchase has its own effect.", figures(worst.effects))
    detail = f"A second purchase by the same customer did nothing. The first did this: {describe(owed)}."
    return violated(trial, detail, dict.fromkeys(figures(owed), "0"), worst.steps[-1])


def _return_again(tree: RunningTree, scene: Scene) -> Outcome | None:
    if not (scene.journey.follows_return_url or scene.journey.returns):
        return None
    trial = Walk(tree, scene.journey).begin(scene)
    events, cookies = trial.happen(scene), dict(trial.subject.cookies)
    first = [trial.act(title, exchange) for title, exchange in trial.returns()]
    if not any(step.effects for step in first):
        return None
    trial.deliver_all(scene.provider, events)
    trial.subject.cookies = cookies  # A note in the browser stops nobody.
    again = [trial.act(f"{title} again", exchange, injected=True) for title, exchange in trial.returns()]
    totals = figures(totals_of([*first, *again]))
    if step := next((step for step in again if step.effects), None):
        return violated(trial, f"Coming back a second time did more: {describe(step.effects)}.", totals, step)
    return held(trial, "Coming back a second time added nothing.", totals)


def _return_first(tree: RunningTree, scene: Scene) -> Outcome | None:
    trial = Walk(tree, scene.journey).begin(scene)
    mark, events = trial.mark(), trial.happen(scene)
    steps = [trial.act(title, exchange) for title, exchange in trial.returns()]
    if not any(step.effects for step in steps):
        return None
    steps += [trial.deliver(scene.provider, event, injected=True) for event in events]
    effects = trial.since(mark)
    usual, now = (Counter((e.place, e.delta) for e in each) for each in (clean(tree, scene).effects, effects))
    for effect, step in repeats(steps):
        if any(place == effect.place for place, _ in now - usual):
            return violated(
                trial, f"The event repeated what coming back had done: {effect.text}.", figures(effects), step
            )
    return held(trial, "The event added nothing to what coming back had done.", figures(effects))


def _two_events(tree: RunningTree, scene: Scene) -> Outcome | None:
    sample = clean(tree, scene)
    if len(sample.steps) < 2:
        return None
    trial = Walk(tree, scene.journey)
    trial.steps = sample.steps
    for effect, step in repeats(sample.steps):
        detail = f'"{step.title}" repeated what an earlier step of the same purchase did: {effect.text}.'
        return violated(trial, detail, figures(sample.effects), step)
    return held(trial, "Each step of one purchase does its own work.", figures(sample.effects))


def _swallowing(tree: RunningTree) -> Iterator[Probe]:
    """No delivery does anything. The app may have taken all of them for repeats of its very first."""
    accepted = [s for s in tree.plan.scenes if not s.after and any(step.response.ok for step in clean(tree, s).steps)]
    for scene in accepted[:1]:
        yield _for_the_next_customer(scene, partial(_from_a_fresh_boot, tree, scene))


def _from_a_fresh_boot(tree: RunningTree, scene: Scene) -> Outcome:
    trial = Walk(tree, scene.journey)
    types = [step.event.type for step in clean(tree, scene).steps if step.event]
    for kind in list(dict.fromkeys(reversed(types)))[:_MOST_FRESH_BOOTS]:
        tree.boot()
        runs = []
        for _ in range(2):
            trial = Walk(tree, scene.journey).begin(scene)
            runs.append((trial, trial.deliver_all(scene.provider, [e for e in trial.happen(scene) if e.type == kind])))
        (first_trial, first), (_, second) = runs
        expected = [effect for step in first for effect in step.effects]
        if expected and not any(step.effects for step in second):
            trial.steps = [*first_trial.steps, *trial.steps]
            second[-1].injected = True
            _keep_first_delivery(tree, scene, first)
            detail = f"After the first event since boot ({describe(expected)}), the next customer's did nothing."
            return violated(trial, detail, dict.fromkeys(figures(expected), "0"))
    return unmeasured(trial, "No delivery did anything that could be seen, even as the first since boot.")


def _keep_first_delivery(tree: RunningTree, scene: Scene, steps: list[Step]) -> None:
    """What the one working delivery does is what a fix has to do for all of them."""
    baseline = tree.baselines[scene.key]

    def fresh() -> Sample:
        tree.boot()
        trial = Walk(tree, scene.journey).begin(scene)
        events = [event for event in trial.happen(scene) if any(s.event and s.event.type == event.type for s in steps)]
        return sampled(trial, trial.mark(), trial.deliver_all(scene.provider, events))

    sample = Sample(steps, totals_of(steps))
    tree.baselines[scene.key] = Baseline(baseline.title, baseline.journey, sample, fresh)


def _much_later(tree: RunningTree, survivors: list[_Delivered]) -> Iterator[Probe]:
    durable = [d for d in survivors if any(e.source in DURABLE for step in d.steps for e in step.effects)]
    if not durable:
        tree.caveat("The app keeps its state in memory, so a redelivery after a restart was not judged.")
    if durable and _EXPIRY_IN_SQL.search(tree.survey.source.code):
        tree.gaps.add("it lets its record of events expire by the database's clock, which can't be moved on")
    for when, change in ((" after a restart", _restart), (" three days later", _wait)):
        for first in durable:
            is_due = first is durable[0] or first.scene.journey.shares_state
            title = f"{first.scene.title}, and the event comes again{when}"
            yield Probe(f"{first.scene.key}:{when}", title, partial(_after, first, when, change if is_due else None))


def _after(first: _Delivered, when: str, change: Callable[[RunningTree], None] | None) -> Outcome:
    trial = first.resume()
    if change:
        change(trial.tree)
    return _repeat(first, when)


def _restart(tree: RunningTree) -> None:
    tree.app.restart()


def _wait(tree: RunningTree) -> None:
    tree.app.advance_clock(THREE_DAYS)


def controls(before: Sequence[Probe], after: Sequence[Probe]) -> Iterator[Control]:
    """An old tree whose webhooks never worked has no baseline to keep, so the new one answers for itself."""
    measured = {probe.key for probe in before if probe.outcome and probe.outcome.state != "unmeasured"}
    for probe in after:
        if probe.owed and probe.key not in measured and probe.outcome:
            yield Control(title=f"{probe.title}, and it counts", intact=not probe.violated, detail=probe.outcome.detail)


CLASS = FailureClass(probes, stage=2, controls=controls)
