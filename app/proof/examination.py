"""One tree under the laws: the histories that it has played, and the rulings on them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from app.proof import classes
from app.proof.explore.perform import NotDriven
from app.proof.explore.walk import Walk
from app.proof.history.faults import neutral
from app.proof.history.plays import DeployFailed, TreePlays
from app.proof.history.shrink import shrink
from app.proof.history.steps import Deploy, Fill, History, paid
from app.proof.judge.evidence import by_cause
from app.proof.laws.every import rulings_on
from app.proof.laws.ruling import Ruling, Weight
from app.proof.observe.places import OUTCOME, Where
from app.proof.plan import Seed
from app.proof.tree import RunningTree
from app.twin.stories import StoryError

RACE_TRIES = 6
CONFIRMATIONS = 160
_AN_HOUR = 3600


@dataclass
class _Judged:
    rulings: list[tuple[Ruling, list[History]]]
    version: object


class Examination:
    def __init__(self, tree: RunningTree, old: RunningTree | None = None) -> None:
        """`old` is the tree that it would be deployed over."""
        self.tree, self.plays = tree, TreePlays(tree, old)
        self.own: list[Ruling] = []
        """Rulings that come of no law's reading of plays: a failed start, the author's checks."""
        self._judged: dict[History, _Judged] = {}
        self._seen_twice: set[History] = set()
        self._flukes: set[History] = set()

    def __contains__(self, history: History) -> bool:
        return history in self._judged

    def learn_the_noise(self) -> None:
        """Whatever an event that concerns nobody changes is bookkeeping, and so is what a second look stores."""
        plan = self.tree.plan
        for provider in dict.fromkeys(hook.provider for hook in plan.hooks) if plan.journeys else ():
            # Twice, since the first may only load the module that keeps the books.
            once = neutral(plan.journeys[0], provider)
            for play in (TreePlays(self.tree)(history) for history in (once, once.then(*once.steps))):
                self.tree.noise |= {place.path.removesuffix("[*]") for place in play.since if place.where in OUTCOME}
            # A count that moves by one is left out already, so it takes two events to see one.
            self.tree.noise |= {place.path for place in play.relative if place.where is Where.STORE}
        journey = max(plan.journeys, key=lambda each: len(each.reads), default=None)
        if journey and journey.reads:
            with suppress(NotDriven, StoryError):
                walk = Walk(self.tree, journey).set_up()
                # Two, since a count that moves by one is left out already.
                first, _ = walk.look(), walk.look()
                stored = (place for place in walk.changes_since(first) if place.where is Where.STORE)
                self.tree.noise |= {place.path.removesuffix("[*]") for place in stored}

    def learn_the_names(self) -> None:
        """A row's number differs from customer to customer. Until that is known, it could pass for a told failure."""
        self.plays.steady(paid(journey) for journey in self.tree.plan.journeys if not journey.shares_state)

    def examine(self, histories: Iterable[History]) -> None:
        fresh = [history for history in dict.fromkeys(histories) if history not in self._judged]
        deploys = [history for history in fresh if Deploy() in history.steps]
        try:
            self.plays.prepare(deploys)
        except DeployFailed as failure:
            fresh = [history for history in fresh if history not in deploys]
            detail = (
                "The app does not start on what the old code stored. "
                f"{failure.error.cause} {last_error(failure.error.output)}"
            )
            self.own.append(
                Ruling(
                    classes.LOSES, History(deploys[0].journey, (Deploy(),)), "violated", detail.strip(), Weight.IF_NEW
                )
            )
        else:
            self.own += [
                Ruling(classes.LOSES, History(each.journey, (Deploy(),)), "held", "It starts.") for each in deploys[:1]
            ]
        for history in fresh:
            self._judge(history)

    def rulings(self) -> list[Ruling]:
        found = [ruling for history in list(self._judged) for ruling, _ in self._judge(history)]
        return [*self.own, *(each for each in found if not (each.is_violated and each.history in self._flukes))]

    def is_confirmed(self, ruling: Ruling) -> bool:
        if ruling.history not in self._judged:
            return True
        if ruling.history.is_racy and ruling.is_violated and ruling.history not in self._seen_twice:
            return False
        return all(each.is_racy or self.plays.is_steadied(each) for each in self.read_by(ruling))

    def confirm(self, ruling: Ruling) -> None:
        """See it again. What doesn't repeat is noise, or a race, which gets more tries."""
        history = ruling.history
        self.plays.steady(self.read_by(ruling))
        is_a_list = any(place.where is Where.VIEW and place.is_count for place in ruling.places)
        is_seeded = any(isinstance(each, Seed) for each in history.journey.actions)
        if is_a_list and is_seeded and not history.is_racy and self._shows(history, ruling):
            # A list may have grown by the rows that were seeded for earlier customers.
            for each in self.read_by(ruling):
                self.plays.play_afresh(each)
        read = sorted(self.read_by(ruling), key=lambda each: each == history)
        times = [self.plays(each).began for each in read]
        if ruling.places and times and max(times) - min(times) > _AN_HOUR:
            # A page may show what day it is, and a column's default may follow the database's own clock.
            for each in (each for each in read if not each.is_racy and Deploy() not in each.steps):
                self.plays.play_now(each)
        if history.is_racy and ruling.is_violated and self._shows(history, ruling):
            (self._seen_twice if self.chase(ruling) else self._flukes).add(history)

    def confirmed_faults(self, wanted: Callable[[Ruling], bool], most: int = CONFIRMATIONS) -> list[Ruling]:
        """One violation for each cause, each seen twice."""
        for _ in range(most):
            faults = by_cause([each for each in self.rulings() if each.is_violated and wanted(each)])
            if (pending := next((each for each in faults if not self.is_confirmed(each)), None)) is None:
                break
            self.confirm(pending)
        return [each for each in faults if self.is_confirmed(each)]

    def chase(self, ruling: Ruling, tries: int = RACE_TRIES) -> bool:
        """Play a race until it shows this violation."""
        for _ in range(tries):
            self.plays.replay(ruling.history)
            if self._shows(ruling.history, ruling):
                return True
        return False

    def shortest(self, ruling: Ruling) -> History:
        if (
            ruling.history not in self._judged
            or ruling.history.is_racy
            or any(isinstance(step, Deploy | Fill) for step in ruling.history.steps)
        ):
            return ruling.history

        def shows(history: History) -> bool:
            found = (each for each, _ in rulings_on(history, self.plays))
            return any(
                e.is_violated and (e.pattern, e.topic, e.weight) == (ruling.pattern, ruling.topic, ruling.weight)
                for e in found
            )

        return shrink(ruling.history, shows)

    def _shows(self, history: History, ruling: Ruling) -> bool:
        return any(each.is_violated and each.kind == ruling.kind for each, _ in self._judge(history))

    def read_by(self, ruling: Ruling) -> list[History]:
        return next((read for each, read in self._judge(ruling.history) if each.pattern == ruling.pattern), [])

    def _judge(self, history: History) -> list[tuple[Ruling, list[History]]]:
        judged = self._judged.get(history)
        if judged is None or judged.version != self._version(history, judged.rulings):
            rulings = list(rulings_on(history, self.plays))
            self.plays(history)
            judged = self._judged[history] = _Judged(rulings, self._version(history, rulings))
        return judged.rulings

    def _version(self, history: History, rulings: list[tuple[Ruling, list[History]]]) -> object:
        return self.plays.version({history, *(each for _, read in rulings for each in read)})


def last_error(output: str) -> str:
    return next(
        (line.strip()[:200] for line in reversed(output.splitlines()) if "rror" in line and not line.startswith(" ")),
        "",
    )
