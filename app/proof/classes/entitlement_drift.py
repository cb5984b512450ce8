"""What a customer holds follows from their subscription as it is now, not from how it got there."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from app.proof.baselines import clean, play
from app.proof.explore.perform import NotDriven
from app.proof.explore.walk import Walk
from app.proof.observe.end_state import Value, end_state, size_of
from app.proof.observe.observe import Observation
from app.proof.probes import FailureClass, Outcome, Probe, held, suspect, violated
from app.proof.report import Control
from app.proof.scenes import Scene, purchase_of
from app.proof.tree import RunningTree
from app.source.files import nouns
from app.twin.stories import Subscriptions

FIRST, MOST, LAST = 5, 8, 3
_ANOTHER = "A second subscription is bought beside the first"
_FOLLOWS = "set by the quantity"
_MONEY = {"amount", "total", "paid", "price", "revenue", "cent", "spent", "mrr", "cost", "subtotal", "tax"}
_CONSUMED = {"credit", "token", "balance", "minute", "point", "coin", "remaining"}
_SEATS = {"seat", "license", "licence", "quantity", "qty", "member", "slot", "user"}

State = dict[str, Value]


def probes(tree: RunningTree) -> Iterator[Probe]:
    for scene in tree.plan.scenes:
        if scene.name == "quantity change" and scene.after and (clean(tree, scene.after).effects or scene.heard):
            purchases = _Purchases(tree, scene, scene.after)
            name = scene.journey.name
            for quantity in (LAST, MOST):
                yield Probe(f"{name}: buy {quantity}", f"Buying {quantity}", partial(purchases.plain, quantity), True)
            title = f"The quantity goes {FIRST}, {MOST}, {LAST}"
            yield Probe(f"{name}: changes", title, purchases.changes)
            yield Probe(f"{name}: renewal", f"A subscription for {LAST} renews", purchases.renewal)
            if tree.thorough and scene.journey.again_from >= 0:
                yield Probe(f"{name}: another", _ANOTHER, purchases.another, True)
        if scene.name == "plan change" and scene.after and scene.journey.sells_other_price:
            title = "The plan changes, and changes back"
            yield Probe(f"{scene.journey.name}: plans", title, _Plans(tree, scene, scene.after).changes, minor=True)


class _Purchases:
    """Purchases that differ in quantity."""

    what = "quantity"

    def __init__(self, tree: RunningTree, change: Scene, payment: Scene) -> None:
        self._tree, self._change, self._payment = tree, change, payment
        self._bought: dict[int, tuple[Walk, State]] = {}
        self._direct = payment.journey.has_quantity

    def plain(self, quantity: int) -> Outcome | None:
        """Not a test in itself: `controls` compares its figures between the trees."""
        names = self._entitlements()
        trial, state = self._buy(quantity)
        # Where the quantity can only be changed after buying, the old figure has the fault in it.
        figures = {name: _figure(state, name) if self._direct else _FOLLOWS for name in names}
        return Outcome("unmeasured", "", trial.steps, figures) if names else None

    def changes(self) -> Outcome | None:
        names = self._entitlements()
        trial, mark = self._start(FIRST)
        started = _holdings(trial, mark)
        states = {}
        for quantity in (MOST, LAST):
            self._set(trial, quantity, injected=True)
            states[quantity] = _holdings(trial, mark)
        if not names:
            return (
                suspect(trial, f"Nothing that the app holds depends on the {self.what}.")
                if self._change.heard
                else None
            )
        # A figure that stays as first bought, beside one that moves, is the record of that purchase.
        moving = [name for name in names if any(_figure(s, name) != _figure(started, name) for s in states.values())]
        shown = [name for name in names if _is_shown(name)]
        judged = moving + ([] if set(shown) & set(moving) else shown) if moving else names
        for quantity, state in reversed(states.items()):
            outcome = self._compare(trial, judged, state, quantity, self._history(quantity))
            if outcome.state == "violated":
                stale = not moving and not self._must_follow()
                return replace(outcome, state="unmeasured", suspect=True) if stale else outcome
        return self._compare(trial, judged, states[LAST], LAST, self._history(LAST))

    def renewal(self) -> Outcome | None:
        names = [name for name in self._entitlements() if not nouns(name) & _CONSUMED]
        renewal = next((s for s in self._tree.plan.scenes if s.after is self._payment and s.name == "renewal"), None)
        if not names or renewal is None or not renewal.heard:
            return None
        trial, mark = self._start(LAST)
        for event in trial.happen(renewal):
            trial.deliver(renewal.provider, event, injected=True)
        return self._compare(trial, names, _holdings(trial, mark), LAST, "after a renewal")

    def another(self) -> Outcome | None:
        """For `controls`. Where an upgrade already comes out right, adding two subscriptions up is deliberate."""
        names, journey = self._entitlements(), self._payment.journey
        if not (names and self._direct):
            return None
        trial, mark = self._start(FIRST)
        self._set(trial, MOST)
        if self._compare(trial, names, _holdings(trial, mark), MOST, "").state != "held":
            return None
        trial.subject.round += 1
        trial.perform(journey.actions[journey.again_from :])
        play(trial, self._payment)
        state = _holdings(trial, mark)
        return Outcome("unmeasured", "", trial.steps, {name: _figure(state, name) for name in names})

    def _compare(self, trial: Walk, names: list[str], state: State, quantity: int, when: str) -> Outcome:
        expected = self._buy(quantity)[1]
        names = [name for name in names if name in state or not _became_history(name, expected, state)]
        totals = {name: _figure(state, name) for name in names}
        wrong = [name for name in names if _value(state, name) != _value(expected, name)]
        if not wrong:
            return held(trial, f"The customer holds, {when}, what buying {self._name(quantity)} gives.", totals)
        right = expected[wrong[0]].text if wrong[0] in expected else state[wrong[0]].was
        detail = f"{wrong[0]} is {totals[wrong[0]]} {when}; buying {self._name(quantity)} gives {right}."
        places = {value.place for name in names if (value := state.get(name) or expected.get(name))}
        excuses = frozenset((trial.journey.name, place) for stem in places for place in (stem, *_fields(stem, names)))
        return replace(violated(trial, detail, totals), excuses=excuses)

    def _name(self, quantity: int) -> str:
        return str(quantity)

    def _history(self, until: int) -> str:
        return f"after quantities {FIRST}, {MOST}" + (f", {LAST}" if until == LAST else "")

    def _must_follow(self) -> bool:
        return self._change.heard

    def _telling(self, names: list[str], few: State, many: State) -> list[str]:
        return [name for name in names if all(_is_count(_value(state, name)) for state in (few, many))] or names

    def _entitlements(self) -> list[str]:
        """The figures that depend on what was bought, pages first."""
        few, many = self._buy(LAST)[1], self._buy(MOST)[1]
        names = [name for name in {**few, **many} if _value(few, name) != _value(many, name)]
        names = [name for name in names if not nouns(name) & _MONEY or nouns(name.rpartition(".")[2]) & _SEATS]
        names = self._telling(names, few, many)
        if 0 not in self._bought:
            # Whatever differs between two equal purchases is a serial number, not an entitlement.
            trial, mark = self._start(LAST)
            self._bought[0] = trial, _holdings(trial, mark)
        steady = [name for name in names if _value(self._bought[0][1], name) == _value(few, name)]
        return sorted(steady, key=lambda name: not _is_shown(name))

    def _buy(self, quantity: int) -> tuple[Walk, State]:
        if quantity not in self._bought:
            trial, mark = self._start(quantity)
            self._bought[quantity] = trial, _holdings(trial, mark)
        return self._bought[quantity]

    def _start(self, quantity: int) -> tuple[Walk, Observation]:
        """Buy the quantity: through the app where it takes one, else by changing it at the provider straight after."""
        if self._direct:
            with suppress(NotDriven):
                return self._pay(quantity)
            self._direct = False
        trial, mark = self._pay(2)
        self._set(trial, quantity)
        return trial, mark

    def _pay(self, quantity: int) -> tuple[Walk, Observation]:
        trial = Walk(self._tree, self._payment.journey, quantity=quantity).begin(self._payment)
        if self._direct and purchase_of(trial).quantity != quantity:
            raise NotDriven("the quantity does not reach the provider")
        mark = trial.mark()
        play(trial, self._payment)
        return trial, mark

    def _set(self, trial: Walk, quantity: int, *, injected: bool = False) -> None:
        provider = self._change.provider
        subscriptions = self._tree.story(provider, Subscriptions)
        for event in trial.happen(self._change, lambda t: subscriptions.change_quantity(purchase_of(t), quantity)):
            trial.deliver(provider, event, f"Deliver {event.type}, quantity {quantity}", injected=injected)


class _Plans(_Purchases):
    """Purchases that differ in plan: MOST stands for the other plan, and any other quantity for the first."""

    what = "plan"

    def _name(self, quantity: int) -> str:
        return "the second plan" if quantity == MOST else "the first plan"

    def _history(self, until: int) -> str:
        return "after moving to another plan" + (" and back" if until == LAST else "")

    def _must_follow(self) -> bool:
        """An app that hears of changes to a subscription may still offer no way to change plans."""
        return False

    def _telling(self, names: list[str], few: State, many: State) -> list[str]:
        return [name for name in names if not nouns(name) & _CONSUMED]

    def _start(self, quantity: int) -> tuple[Walk, Observation]:
        variant = int(quantity == MOST)
        trial = Walk(self._tree, self._payment.journey, quantity=2 - variant, variant=variant).begin(self._payment)
        mark = trial.mark()
        play(trial, self._payment)
        return trial, mark

    def _set(self, trial: Walk, quantity: int, *, injected: bool = False) -> None:
        for event in trial.happen(self._change):
            trial.deliver(self._change.provider, event, f"Deliver {event.type}, {self._name(quantity)}", injected=True)


def controls(before: Sequence[Probe], after: Sequence[Probe]) -> Iterator[Control]:
    now = {probe.key: probe.outcome.figures for probe in after if probe.outcome}
    yield from _still_follow(before, now)
    yield from _still_add_up(before, now)
    for probe in before:
        if not (probe.outcome and probe.title.startswith("Buying") and probe.outcome.figures):
            continue
        quantity, figures = probe.title.split()[1], now.get(probe.key, {})
        spare = [value for name, value in figures.items() if name not in probe.outcome.figures]
        # The old figure may itself be the fault, if the purchase's own events were added up.
        wrong = [
            f"{name} was {old} and is now {figures.get(name, 'gone')}"
            for name, old in probe.outcome.figures.items()
            if figures.get(name) not in (old, quantity) and (name in figures or _is_shown(name) or old not in spare)
        ]
        detail = "; ".join(wrong or (f"{name} is {value}" for name, value in figures.items()))
        yield Control(title=f"{probe.title} gives what it gave before", intact=not wrong, detail=f"{detail}.")


def _still_follow(before: Sequence[Probe], now: Mapping[str, Mapping[str, str]]) -> Iterator[Control]:
    """A figure that drifted has not been fixed by freezing it at what was first bought."""
    for probe in before:
        journey, _, form = probe.key.rpartition(": ")
        if form in ("changes", "plans") and probe.outcome and probe.violated:
            bought, judged = now.get(f"{journey}: buy {LAST}", {}), now.get(probe.key, {})
            owed = [name for name in probe.outcome.figures if name in bought or _is_shown(name)]
            if frozen := [name for name in owed if judged and name not in judged]:
                detail = f"{frozen[0]} now stays as first bought."
                yield Control(title="A change of quantity or plan still counts", intact=False, detail=detail)


def _still_add_up(before: Sequence[Probe], now: Mapping[str, Mapping[str, str]]) -> Iterator[Control]:
    for probe in (probe for probe in before if probe.title == _ANOTHER):
        for name, old in probe.outcome.figures.items() if probe.outcome else ():
            if old == str(FIRST + MOST) and (new := now.get(probe.key, {}).get(name, old)) != old:
                detail = f"With subscriptions for {MOST} and {FIRST}, {name} was {old} and is now {new}."
                yield Control(title="Two subscriptions still add up", intact=False, detail=detail)


def _is_shown(name: str) -> bool:
    return name.removeprefix(size_of("")).startswith("GET")


def _holdings(trial: Walk, mark: Observation) -> State:
    return end_state(trial.since(mark), inner_sizes=True)


def _fields(place: str, names: list[str]) -> Iterator[str]:
    """A record's field is a place of its own once the record exists."""
    return (f"{place}.{name.rpartition('.')[2]}" for name in names)


def _became_history(name: str, expected: State, state: State) -> bool:
    return name in expected and size_of(expected[name].place) in state


def _value(state: State, name: str) -> object:
    return state[name].value if name in state else None


def _figure(state: State, name: str) -> str:
    return state[name].text if name in state else "unchanged"


def _is_count(value: object) -> bool:
    return value is None or type(value) in (int, float)


CLASS = FailureClass(probes, excuses=True, controls=controls)
