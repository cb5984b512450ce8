"""Sets what both trees have played side by side, as the evidence that the judge reads."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from app.proof import classes
from app.proof.examination import Examination, last_error
from app.proof.explore.hooks import unchecked_senders
from app.proof.explore.planner import TOUR
from app.proof.history.generate import Generator
from app.proof.history.play import Done
from app.proof.history.steps import (
    ORDERS_ANEW,
    ORDERS_BESIDE,
    PAYMENTS,
    PAYS_AGAIN,
    Act,
    Again,
    Fill,
    History,
    Move,
    another_order,
    further_requests,
)
from app.proof.judge.coverage import Line, examine_lines
from app.proof.judge.differences import Change, Context, Difference, Marks, differences_in, logs_among, route_changes
from app.proof.judge.evidence import Evidence
from app.proof.judge.question import Question
from app.proof.laws.ruling import Ruling
from app.proof.observe.normalise import ID, is_ahead
from app.proof.observe.places import Place
from app.proof.obstacles import blind_spots, obstacle
from app.proof.plan import Journey, Story, leaves
from app.proof.ports import CannotRun
from app.proof.tree import RunningTree
from app.proof.twins import decoded
from app.source.edits import Edits
from app.source.files import is_source
from app.source.tweaks import Tweak

_SERIALISES = re.compile(r"\bJSON\.stringify\(|json\.dumps\(")
_PERIOD = re.compile(r"current_period_end|current_?[bB]illing_?[pP]eriod")


class SideBySide:
    def __init__(
        self,
        old: Examination | None,
        new: Examination,
        edits: Edits,
        generator: Generator,
        crash: CannotRun | None,
        *,
        thorough: bool,
    ) -> None:
        """`old` is None if it doesn't start, and `crash` then says why."""
        self.old, self.new, self.edits = old, new, edits
        self._sides = [old, new] if old else [new]
        self.trees = [side.tree for side in self._sides]
        self._generator, self._is_thorough = generator, thorough
        self._start = _start_rulings(crash) if crash else []
        self.compared: dict[History, None] = {}
        """The calm histories, whose plays are compared."""
        self.locked: list[Change] = []
        """Routes that only the new tree keeps her out of."""
        self.unexplained: list[tuple[Tweak, Difference | None]] = []

    def evidence(self, question: Question) -> Evidence:
        old, new, bears_on = self.old, self.new, question.bears_on
        differences, stack = self.differences(), new.tree.project.stack
        return Evidence(
            old=list(filter(bears_on, old.rulings())) if old else self._start[:1],
            new=[*filter(bears_on, new.rulings()), *self._start[1:]],
            differences=differences,
            marks={history: self._marks(history) for history in {each.history for each in differences}},
            route_changes=[*self._route_changes(), *self.locked],
            blind_spots=list(self._blind_spots()),
            obstacle=_new_trouble(self.trees) or obstacle(self.trees[0]),
            is_kept_from_the_diff=not new.tree.plan.near.isdisjoint(new.tree.plan.obstacles),
            lines=self._lines,
            ends_in_new_code=self._ends_in_new_code,
            meets_the_diff=self._meets_the_diff,
            runs_a_changed_function=self._runs_a_changed_function,
            may_come_of_the_diff=self._may_come_of_the_diff,
            guessed_schema=sorted(stack.schema_gaps) if "postgres" in stack.services else (),
            unexplained=self.unexplained,
            lacks_the_period=self._lacks_the_period,
            newly_named=self._newly_named(),
            unchecked_senders=unchecked_senders(self.trees[0]),
            senders={hook.provider for hook in new.tree.plan.hooks},
            respells_as_before=self._respells_as_before(),
            dropped_field=self._dropped_field,
            edits_the_page=self._edits_the_page,
        )

    def _newly_named(self) -> set[str]:
        old, new = (
            {kind for name in tree.survey.providers for kind in tree.survey.events(name)}
            for tree in (self.trees[0], self.trees[-1])
        )
        return new - old

    def _edits_the_page(self, place: Place) -> bool:
        code = {tree.code_of(r) for tree in self.trees for r in tree.routes if place.path.endswith(f" {r.name}")}
        return len(code) != 1 or self.edits.reaches_everywhere

    def _edits_the_route(self, name: str) -> bool:
        own = ((tree.survey.definitions, route) for tree in self.trees for route in tree.routes if route.name == name)
        return len({(route.source, *known.far_reach(route.source, route.file)) for known, route in own}) != 1

    def _dropped_field(self, history: History) -> str:
        last = history.last
        if not (self.old and isinstance(last, Act) and all(history in side.plays for side in self._sides)):
            return ""
        old, new = (_passed_on(side.plays(history).done[-1]) for side in self._sides)
        return next((edit.name for edit in last.edits if edit.name in old - new), "")

    def _lacks_the_period(self, history: History) -> bool:
        play = self.new.plays(history) if history in self.new.plays else None
        reads_it = any(_PERIOD.search(hook.source) for hook in self.new.tree.plan.hooks)
        if not (reads_it and play and any(each.status == "active" for each in play.standings)):
            return False
        return not any(is_ahead(value) for values in play.facts.values() for value in values)

    def _respells_as_before(self) -> bool:
        hooks = (hook for hook in self.new.tree.plan.hooks if not hook.added)
        return any(_SERIALISES.search(hook.source) for hook in hooks) and not _SERIALISES.search(self.edits.text)

    def _lines(self, old_was_dead: bool) -> list[Line]:
        for tree in (tree for tree in self.trees if tree.booted):
            tree.lines()
        return examine_lines(
            self.edits,
            self.old.tree if self.old else None,
            self.new.tree,
            old_was_dead=old_was_dead,
            providers=self.new.tree.survey.providers,
        )

    def _ends_in_new_code(self, history: History) -> bool:
        plays, added = self.new.plays, self.edits.added
        ran = next(filter(None, (plays(each).last_lines for each in (history, history.clean) if each in plays)), {})
        return any(file in added and not lines.isdisjoint(added[file].changed) for file, lines in ran.items())

    def _meets_the_diff(self, history: History) -> bool:
        is_unknown = self.edits.reaches_everywhere or not self.edits.functions or not self.new.tree.is_covered
        if is_unknown or not self._generator.runs_a_change(history.journey):
            return is_unknown
        failed = (
            (done.step for done in self.new.plays(history).done if not done.worked) if history in self.new.plays else ()
        )
        if any(isinstance(s, Act) and s.edits and not self._edits_the_route(s.action.name) for s in failed):
            return False  # A value of the driver's fails there, before the diff has any say.
        # The requests of a tour have little to do with each other.
        is_apart = history.journey.name == TOUR and history in self.new.plays
        return not is_apart or self._generator.runs_a_change_in(self.new.plays(history))

    def _runs_a_changed_function(self, history: History) -> bool:
        is_known = self.edits.functions and not self.edits.reaches_everywhere and history.clean in self.new.plays
        play = self.new.plays(history.clean) if is_known else None
        return not (play and play.lines) or self._generator.runs_a_change_in(play)

    def _may_come_of_the_diff(self, history: History) -> bool:
        """A change may also work from the app's start, where no history sees it run."""
        if not (history.is_calm and history in self.new.plays):
            return True
        is_added_outside = any(each.function(n) is None for each in self.edits.added.values() for n in each.changed)
        return is_added_outside or self._runs_a_changed_function(history)

    def differences(self) -> list[Difference]:
        if self.old is None:
            return []
        places = [
            {place for h in side.plays.histories if h in self.compared for place in side.plays(h).facts}
            for side in self._sides
        ]
        pairs = ((self._parent(history), history) for history in self.compared)
        logs = logs_among((self.old.plays(a), self.old.plays(b)) for a, b in pairs if a in self.compared)
        context = Context(places[0], places[1], self.edits.words, logs)
        found: dict[History, list[Difference]] = {}
        # The gate holds a new route to the laws. The old tree has nothing to set beside it.
        known, served = ({route.name for route in tree.routes} for tree in self.trees)
        added = served - known if self._is_thorough else set()
        compared = [h for h in self.compared if not any(isinstance(s, Act) and s.action.name in added for s in h.steps)]
        for history in sorted(compared, key=lambda each: len(each.steps)):
            earlier = found.get(self._parent(history), ())
            old, new = self.old.plays, self.new.plays
            plays = new.with_its_names(old(history)), old.with_its_names(new(history))
            seen = old.as_seen(history), new.as_seen(history)
            found[history] = [
                each
                for each in differences_in(*plays, context, earlier)
                # A tally that one tree took for a name is still the same tally.
                if ID not in (*each.before, *each.after) or seen[0].get(each.place) != seen[1].get(each.place)
            ]
        pages = tuple(f"{name} " for name in added)
        every = (each for history in compared for each in found[history] if not _is_a_rows_number(each))
        return [each for each in every if not each.place.path.startswith(pages)]

    def _parent(self, history: History) -> History:
        shorter = (history.cut(length) for length in range(len(history.steps) - 1, 0, -1))
        return next((each for each in shorter if each in self.compared), history.cut(0))

    def _marks(self, history: History) -> Marks:
        order = another_order(history.journey)[1:2]

        def since(position: int) -> frozenset[str]:
            done = [each for side in self._sides for each in side.plays(history).done[position:]]
            stories = {each.step.what.story for each in done if isinstance(each.step, Move)}
            titles = {
                exchange.request.path if exchange.event else exchange.title
                for each in done
                for exchange in each.exchanges
            }
            pays: list[str] = [Story.PAY] if not stories.isdisjoint(PAYMENTS) else []
            pays += [PAYS_AGAIN] if pays and sum(story in PAYMENTS for story in history.stories) > 1 else []
            pays += [Story.RENEW] if stories & {Story.RECOVER, Story.END_TRIAL} else []
            orders_again = any(isinstance(a, Again) and b in order for a, b in pairwise(history.steps))
            # A list of her subscriptions that is filled gives her some.
            orders_again |= history.journey.recurring and any(isinstance(step, Fill) for step in history.steps)
            pays += [ORDERS_ANEW if Story.CANCEL in history.stories else ORDERS_BESIDE] if orders_again else []
            first = self.new.plays(history).standings[:1] if orders_again else []
            pays += [ORDERS_ANEW] if any(each.status in ("ending", "ended") for each in first) else []
            # A request of the app's may refund a part, pause, or bill a difference as well.
            for standing in () if position else self.new.plays(history).standings:
                pays += [Story.REFUND_PART] * (0 < standing.refunded < standing.charged)
                is_prorated = standing.subscription and standing.charged > standing.due * standing.payments
                pays += [Story.PRORATE] * bool(is_prorated and further_requests(history))
                pays += [Story.PAUSE] * standing.is_paused
            return frozenset([history.journey.name, *stories, *pays, *titles]).union(*(e.event_types for e in done))

        return Marks(since(0), since(len(self._parent(history).steps)))

    def _route_changes(self) -> Iterable[Change]:
        old, new = self.trees[0], self.trees[-1]
        renamed = {name: route.name for name, route in new.renamed.items()}
        hooks = {f"POST {hook.path}" for hook in new.plan.hooks}
        return route_changes([each.name for each in old.routes], [each.name for each in new.routes], renamed, hooks)

    def _blind_spots(self) -> Iterator[str]:
        yield from blind_spots(self.trees)
        stacks = [tree.project.stack for tree in self.trees]
        for entry in sorted(set(stacks[-1].passed_over) - set(stacks[0].passed_over)):
            yield f"a real build or migration would stop at this, which is new: {entry}"
        for history in self.compared if self.old else ():
            if (doubts := self.new.plays(history).doubts) and self.old and not self.old.plays(history).doubts:
                yield doubts[0]
        for path in sorted(each for each in self.edits.others if each in self.new.tree.loaded and is_source(each)):
            yield f"the server loads {path}, which differs and whose lines are not measured"
        if (self.edits.files & self.new.tree.loaded and not self.new.tree.is_covered) or not self.new.tree.loaded:
            yield "its runtime did not tell which lines ran"


def _new_trouble(trees: Sequence[RunningTree]) -> str:
    """Such as a call that only the new tree makes, and that a twin lacks."""
    return next((f"The obstacle: {each}." for each in trees[-1].troubles if each not in trees[0].troubles), "")


def _is_a_rows_number(difference: Difference) -> bool:
    """Which only one tree has been played often enough to take for a name."""
    values = (*difference.before, *difference.after)
    is_numbered = ID in values and all(value == ID or str(value).isdigit() for value in values)
    return is_numbered and not difference.material and len(difference.before) == len(difference.after)


def _passed_on(done: Done) -> set[str]:
    """The fields of a request whose text is in a call to a provider, other than as a note for the app itself."""
    calls = (call for call in done.calls if call.source == "provider")
    sent = {str(leaf) for call in calls for leaf in (*leaves(_less_notes(call.params)), *call.request.path.split("/"))}
    bodies = (decoded(each.request.body, each.request.headers.get("content-type", "")) for each in done.exchanges)
    fields = (field for body in bodies if isinstance(body, dict) for field in body.items())
    return {name for name, value in fields if isinstance(value, str) and value and value in sent}


def _less_notes(params: Any) -> Any:
    if not isinstance(params, dict):
        return params
    return {name: _less_notes(value) for name, value in params.items() if name not in ("metadata", "custom_data")}


def _start_rulings(crash: CannotRun) -> list[Ruling]:
    history = History(Journey("the start", ()), ())
    before = Ruling(
        classes.FAILS_TO_START,
        history,
        "violated",
        f"{crash.cause} {last_error(crash.output)}".strip(),
        taints_all=True,
    )
    return [before, Ruling(classes.FAILS_TO_START, history, "held", "It starts, and answers.")]
