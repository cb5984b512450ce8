"""What the app does when nothing goes wrong. Faulty trials, and the other tree, are compared with it."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

from app.proof.explore.hooks import hook_for
from app.proof.explore.perform import NotDriven, refusal, worked
from app.proof.explore.walk import Step, Walk
from app.proof.observe.compare import blur, gap, same
from app.proof.observe.model import Effect
from app.proof.observe.observe import Observation, content
from app.proof.plan import Call, Journey
from app.proof.scenes import Scene
from app.proof.tree import RunningTree
from app.twin.stories import Event, Payments, StoryError, Webhooks

_PROSE = ("message", "detail", "msg")


@dataclass
class Sample:
    steps: list[Step] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    """Net business effects."""
    failure: str | None = None
    charged: bool = False
    """The request itself took the buyer's money."""
    ordered: tuple[str, ...] = ()
    """Where the requests before a payment added records."""

    @property
    def effective(self) -> list[Step]:
        """The deliveries that did something."""
        return [step for step in self.steps if step.event and step.effects]

    @property
    def once(self) -> list[Effect]:
        """The net effects, had work that two steps both did been done by one."""
        repeated = [effect for effect, _ in repeats(self.steps)]
        steps = {effect.place: effect for effect in repeated if effect.delta}
        kept = gap([effect for effect in repeated if not effect.delta], self.effects).extra
        return [steps.get(effect.place, effect) if effect.delta else effect for effect in kept]


@dataclass
class Baseline:
    title: str
    journey: str
    sample: Sample
    rerun: Callable[[], Sample] | None = None

    @cached_property
    def next(self) -> Sample:
        """The same trial, for the next customer."""
        return self.rerun() if self.rerun else self.sample

    @property
    def again(self) -> Sample:
        return self.sample if self.next.failure else self.next

    @property
    def steady(self) -> list[Effect]:
        """What any further clean trial on this tree does. It may run one, so ask before starting your own."""
        return blur(self.again.effects, self.sample.effects)


Series = dict[str, tuple[str, Sample]]


def record_baselines(tree: RunningTree) -> None:
    tree.renew()  # Both trees start from the same state, with nothing left of the planning.
    _calibrate(tree)
    for journey in tree.plan.journeys:
        keep(tree, journey.name, partial(_journey_series, tree, journey))
    for scene in tree.plan.scenes:
        if scene.heard and not (scene.pays and scene.journey in tree.plan.journeys):
            keep(tree, scene.journey.name, partial(_scene_series, tree, scene))
        if scene.pays and scene.journey.uses:
            keep(tree, scene.journey.name, partial(_uses, tree, scene))
    keep(tree, "", partial(_tour, tree))
    keep(tree, "", partial(_undriven, tree))


def keep(tree: RunningTree, journey: str, series: Callable[[], Series]) -> None:
    """Record samples that the other tree has to match."""
    again = cache(series)
    for key, (title, sample) in series().items():
        tree.baselines[key] = Baseline(title, journey, sample, partial(_pick, again, key))


def keep_rejoining(tree: RunningTree, cancellation: Scene) -> None:
    """A cure for late or dropped cancellations must not make one final for the customer."""
    _keep_a_purchase_after(tree, cancellation, "A customer who cancelled can subscribe again")


def keep_abandoning(tree: RunningTree, payment: Scene) -> None:
    title = "A customer who left one checkout unpaid gets only the next, which they pay"
    _keep_a_purchase_after(tree, replace(payment, name="abandoning", story=lambda trial: None), title, payment)


def _keep_a_purchase_after(tree: RunningTree, scene: Scene, title: str, payment: Scene | None = None) -> None:
    journey, key = scene.journey, f"{scene.key}, and then a purchase"

    def series() -> Series:
        try:
            trial = Walk(tree, journey).begin(scene)
            trial.pass_through(scene)
            sample = _second(trial, payment or scene.after, 0, charged=False)
        except (NotDriven, StoryError) as error:
            sample = Sample(failure=str(error))
        return {key: (f"{title} ({journey.name})", sample)}

    if journey.again_from >= 0 and key not in tree.baselines:
        keep(tree, journey.name, series)


def clean(tree: RunningTree, scene: Scene) -> Sample:
    baseline = tree.baselines.get(scene.key)
    return baseline.sample if baseline else Sample()


def effective_scenes(tree: RunningTree) -> list[Scene]:
    """Scenes whose webhooks do something, one for each kind of thing they do."""
    distinct: dict[object, Scene] = {}
    for scene in tree.plan.scenes:
        if steps := clean(tree, scene).effective:
            doings = frozenset((step.event and step.event.type, e.place) for step in steps for e in step.effects)
            distinct.setdefault(doings, scene)
    return list(distinct.values())


def play(trial: Walk, scene: Scene) -> list[Step]:
    """The scene and its deliveries, observed, and the browser's return after a payment."""
    steps = trial.deliver_all(scene.provider, trial.happen(scene))
    return steps + ([trial.act(title, exchange) for title, exchange in trial.returns()] if scene.pays else [])


def sampled(trial: Walk, mark: Observation, steps: list[Step]) -> Sample:
    return Sample(steps, trial.since(mark))


def answer(trial: Walk, call: Call, step: Step) -> Effect:
    """A response, in the shape of an effect."""
    kind = step.response.headers.get("content-type", "")
    leaves = trial.normaliser().fields(content(step.response) if "json" in kind or "csv" in kind else {})
    fields = {name: value for name, value in leaves.items() if name not in _PROSE and "‹other›" not in str(value)}
    text = f"{call.name} answers {refusal(step.response)}"
    return Effect("response", call.name, "added", fields, text, noun=f"answers of {call.name}")


def totals_of(steps: list[Step]) -> list[Effect]:
    """The steps' effects, with the increments of each number added up."""
    sums: dict[str, Effect] = {}
    others = []
    for effect in (effect for step in steps for effect in step.effects):
        if effect.delta:
            earlier = sums[effect.place].delta if effect.place in sums else 0
            sums[effect.place] = replace(effect, delta=effect.delta + (earlier or 0))
        else:
            others.append(effect)
    return [*others, *sums.values()]


def repeats(steps: list[Step]) -> Iterator[tuple[Effect, Step]]:
    """Mail, rows and increments that a later step made exactly as an earlier one had."""
    earlier: list[Effect] = []
    for step in steps:
        additive = [e for e in step.effects if e.kind in ("added", "sent") or (e.delta and abs(e.delta) > 1)]
        for effect in additive:
            if not effect.marker and any(same(other, effect) and other.delta == effect.delta for other in earlier):
                yield effect, step
        earlier += additive


def _pick(series: Callable[[], Series], key: str) -> Sample:
    return series().get(key, ("", Sample(failure="it was not reached")))[1]


def _journey_series(tree: RunningTree, journey: Journey) -> Series:
    series: Series = {}
    payment = next((scene for scene in tree.plan.scenes if scene.pays and scene.journey is journey), None)
    target = journey.target
    key, title = journey.name, f"{journey.name} works as before"
    try:
        trial = Walk(tree, journey).set_up(journey.actions[:-1] if target else None)
        if target:
            series[key] = title, _request_sample(trial, target)
        charged = any(sample.charged for _, sample in series.values())
        if payment:
            key, title = payment.key, f"A paid purchase is fulfilled as before ({journey.name})"
            series[key] = title, sampled(trial, trial.mark(), play(trial, payment))
        for variant, kind in enumerate(("an equal", "a different") if journey.again_from >= 0 else ()):
            noun = "purchase" if payment else "request"
            key, title = f"{journey.name}: {kind} second", f"The same customer's next {noun}, {kind} one, counts too"
            series[key] = f"{title} ({journey.name})", _second(trial, payment, variant, charged=charged)
    except (NotDriven, StoryError) as error:
        series[key] = title, Sample(failure=str(error))
    return series


def _request_sample(trial: Walk, call: Call) -> Sample:
    step = trial.call(call)
    if not worked(step.response, call):
        raise NotDriven(f"{call.name} answered {refusal(step.response)}")
    seller, purchase = trial.journey.seller, trial.subject.purchase
    current = trial.tree.story(seller, Payments).purchase(purchase.id) if seller and purchase else None
    return Sample([step], [*step.effects, answer(trial, call, step)], charged=bool(current and current.paid))


def _second(trial: Walk, payment: Scene | None, variant: int, *, charged: bool) -> Sample:
    subject, journey = trial.subject, trial.journey
    subject.round, subject.variant = subject.round + 1, variant
    mark, first = trial.mark(), len(trial.steps)
    try:
        trial.perform(journey.actions[journey.again_from :])
    except NotDriven as error:
        return Sample(failure=str(error))
    ordered = tuple(effect.place for effect in trial.since(mark) if effect.kind == "added")
    if payment:
        mark = mark if charged else trial.mark()
        play(trial, payment)
    return Sample(trial.steps[first:], trial.since(mark), ordered=ordered)


def _scene_series(tree: RunningTree, scene: Scene) -> Series:
    title = f"{scene.title}: handled as before"
    try:
        trial = Walk(tree, scene.journey).begin(scene)
        series = {scene.key: (title, sampled(trial, trial.mark(), play(trial, scene)))}
        if scene.repeats and series[scene.key][1].effects:
            series[f"{scene.key} again"] = f"{title} the next time", sampled(trial, trial.mark(), play(trial, scene))
    except (NotDriven, StoryError) as error:
        return {scene.key: (title, Sample(failure=str(error)))}
    return series


def _uses(tree: RunningTree, payment: Scene) -> Series:
    journey, sample = payment.journey, Sample()
    try:
        trial = Walk(tree, journey).set_up()
        trial.pass_through(payment)
        trial.perform(journey.uses)
    except (NotDriven, StoryError) as error:
        sample = Sample(failure=str(error))
    return {f"{journey.name}: uses": (f"What was bought can still be used ({journey.name})", sample)}


def _tour(tree: RunningTree) -> Series:
    """Routes that no journey takes must still work."""
    taken = {action.id for journey in tree.plan.journeys for action in journey.actions}
    if all(action.id in taken for action in tree.plan.tour):
        return {}
    trial = Walk(tree, Journey("every route", tuple(tree.plan.tour)))
    sample = Sample()
    try:
        trial.sign_up()
        trial.perform(tree.plan.tour)
    except (NotDriven, StoryError) as error:
        sample = replace(sample, failure=str(error))
    return {"tour": ("The app's other routes still work", sample)}


def _undriven(tree: RunningTree) -> Series:
    """A route that the driver could not satisfy can at least be seen not to have been locked."""
    series: Series = {}
    trial = Walk(tree, Journey("a stranger to these routes", ()))
    calls = {name: call for name, call in tree.plan.attempts.items() if name in tree.plan.obstacles}
    if not calls:
        return series
    with suppress(NotDriven, StoryError):
        trial.set_up(tree.plan.tour)
        for name, call in calls.items():
            sample = Sample()
            series[f"{name}: open"] = f"{name} can still be called", sample
            with suppress(NotDriven):
                response = trial.exchange(trial.performer.request(call))[1]
                if response.status in (401, 403):
                    sample.failure = f"{name} answered {refusal(response)}"
    return series


def _calibrate(tree: RunningTree) -> None:
    """Learn what changes by itself, and what any delivery at all changes."""
    journey = max(tree.plan.journeys, key=lambda j: len(j.reads), default=None)
    journey = journey or next((scene.journey for scene in tree.plan.scenes), Journey("nobody", ()))
    try:
        trial = Walk(tree, journey).set_up()
    except (NotDriven, StoryError):
        trial = Walk(tree, Journey("nobody", ()))
    mark = trial.mark()
    tree.settle()
    trial.forget_observation()
    seen = Counter(effect.place for effect in trial.since(mark))
    for provider in dict.fromkeys(hook.provider for hook in tree.plan.hooks):
        for event in neutral_events(tree, provider)[:1]:
            seen.update(e.place for e in trial.deliver(provider, event).seen if e.whose != "mine" or e.kind == "sent")
    tree.noise |= set(seen)


def neutral_events(tree: RunningTree, provider: str) -> list[Event]:
    events = tree.story(provider, Webhooks).neutral()
    return [e for e in events if e.type not in tree.survey.events(provider) and hook_for(tree.plan.hooks, provider, e)]
