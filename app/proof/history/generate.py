"""Which histories to play: short ones that cover each step and pair, then more of them where the diff is."""

import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice

from app.proof.history import faults
from app.proof.history.candidates import Candidate, Depth
from app.proof.history.paths import calm_histories, first_histories, random_walks
from app.proof.history.play import Play
from app.proof.history.plays import TreePlays
from app.proof.history.steps import AT_ANOTHER_PRICE, Act, History, Move, opening, payment
from app.proof.history.tokens import unusual_tokens
from app.proof.observe.places import OUTCOME, differing
from app.proof.plan import Call, Journey, Occur, Story
from app.proof.ports import Route
from app.source.edits import Edits
from app.twin.stories import OTHER_SOFT_BOUNCES

MOST_KINDS_OF_EVENT = 6
FEW_JOURNEYS = 3


class Generator:
    def __init__(self, trees: Sequence[TreePlays], edits: Edits | None, seed: int) -> None:
        """The last of `trees` is the new one. With no `edits`, everything counts as touched."""
        self._trees, self._new, self._seed = trees, trees[-1], seed
        self._tree, self._edits = self._new.tree, edits
        self._journeys = self._tree.plan.journeys

    def first(self) -> list[History]:
        return [history for journey in self._journeys for history in first_histories(journey)]

    def calm(self) -> Iterator[Candidate]:
        for journey in self._journeys:
            yield from calm_histories(self._tree, journey, self._edits or Edits())

    def walks(self, count: int) -> Iterator[Candidate]:
        walks = [
            random_walks(self._tree.plan, each, random.Random(self._seed))
            for each in self._journeys
            if self._is_touched_at_all(each)
        ]
        turns = (next(each, None) for _ in range(count) for each in walks)
        return islice(filter(None, turns), count)

    def disturbed(self) -> Iterator[Candidate]:
        """They vary the calm histories that have been played so far."""
        kinds: set[frozenset[str]] = set()
        asked: set[object] = set()
        for journey in self._journeys:
            hooked = any(hook.provider == journey.seller for hook in self._tree.plan.hooks)
            if journey.seller and (hooked or journey.follows_return_url or journey.returns):
                yield from faults.around_a_payment(self._tree, journey)
            if hooked:
                yield from faults.after_the_goods_are_used(journey)
            yield from faults.after_another_customer(journey)
            yield from self._deliveries(journey, kinds)
            yield from self._requests(journey, asked)
            if any(hook.provider == journey.identity for hook in self._tree.plan.hooks):
                yield from faults.before_the_sign_up_is_heard(journey)
        if self._tree.plan.guarded and self._tree.plan.identity and self._journeys:
            yield from unusual_tokens(self._tree, opening(self._journeys[-1]))

    def deploys(self) -> list[History]:
        found = (
            faults.across_a_deploy(each, self.effective(each))
            for each in self._journeys
            if self._is_touched_at_all(each)
        )
        return list(dict.fromkeys(history for each in found for history in each))

    def wanted(self, candidate: Candidate, asked: Collection[str]) -> bool:
        if candidate.depth is Depth.LAST_RESORT:
            return False
        if not set(asked).isdisjoint(candidate.patterns):
            return True
        journey = candidate.history.journey
        if journey.shares_state or journey.lists:
            # Each of its histories takes a boot.
            return candidate.depth is Depth.ALWAYS or (
                candidate.depth is Depth.IF_TOUCHED and candidate.history.is_calm and journey.lists
            )
        if candidate.depth is Depth.ALWAYS:
            return self._is_touched_at_all(journey) or (
                candidate.history.is_calm and len(self._journeys) <= FEW_JOURNEYS
            )
        if candidate.depth is Depth.IF_ASKED:
            return False
        return self._is_touched(self._new(candidate.near)) if candidate.near else self._is_touched_at_all(journey)

    def effective(self, journey: Journey) -> list[History]:
        """The calm histories played so far that end with a move whose events do something, on either tree."""
        found = []
        for history in sorted(self._new.histories, key=lambda each: len(each.steps)):
            if (
                history.journey is journey
                and history.is_calm
                and history.is_plain
                and isinstance(history.last, Move)
                and self._is_usual(history)
            ):
                before = history.cut(len(history.steps) - 1)
                if any(history in plays and _has_effect(plays(history), plays(before)) for plays in self._trees):
                    found.append(history)
        main = (Story.PAY, Story.SIGN_UP, Story.OPEN, Story.CANCEL)
        return sorted(
            found,
            key=lambda each: (
                each.stories[-1] not in main or len(each.moves) > 2 + bool(journey.identity),
                len(each.steps),
            ),
        )

    def _is_usual(self, history: History) -> bool:
        plain = all(
            not (step.edits or step.card) and step.manner == "plain" for step in history.steps if isinstance(step, Act)
        )
        odd = (Story.STRANGER_PAYS, Story.NEUTRAL, Story.PAY_BARE, *AT_ANOTHER_PRICE)
        shaped = any(move.what.story is Story.SIGN_UP and move.what.detail for _, move in history.moves)
        is_odd = bool(set(odd) & set(history.stories) or history.rarity)
        # The provider's policy for an event is tried where that event is all that happens.
        is_odd |= Story.CATCH_UP in history.stories[:-1] or _refunds_one_of_two(history)
        return plain and not (shaped or is_odd or any(m.what.detail in OTHER_SOFT_BOUNCES for _, m in history.moves))

    def _deliveries(self, journey: Journey, kinds: set[frozenset[str]]) -> Iterator[Candidate]:
        effective, first = self.effective(journey), True
        for calm in effective:
            seen = [plays(calm).done[-1] for plays in self._trees if calm in plays]
            kind = frozenset([*seen[-1].event_types, *([journey.name] if calm.stories[-1] is Story.PAY else [])])
            is_a_sign_up = calm.stories[-1] is Story.SIGN_UP
            kind |= (
                {str(calm.last.what.detail)}
                if isinstance(calm.last, Move) and calm.stories[-1] is Story.REPLY
                else set()
            )
            if kind not in kinds and len(kinds) < MOST_KINDS_OF_EVENT * len(self._journeys):
                kinds.add(kind)
                yield from faults.disturbed_deliveries(self._tree, seen, calm, self._edits or Edits(), first=first)
                first = is_a_sign_up
        for calm in (
            each for each in self._new.histories if each.journey is journey and each.is_calm and self._is_usual(each)
        ):
            if (len(calm.moves) > 1 and calm in effective) or (
                len(calm.moves) > 1 and calm.cut(len(calm.steps) - 1) in effective
            ):
                (position, earlier), (_, later) = calm.moves[-2:]
                heard = all(
                    self._new(calm).is_sound and self._new(calm).done[n].exchanges
                    for n in (position, calm.moves[-1][0])
                )
                if (
                    heard
                    and calm.last == later
                    and earlier.what.provider == later.what.provider
                    and len(calm.steps) <= len(opening(journey).steps) + 7
                ):
                    yield from faults.overtaken(self._tree, calm)
        for calm in effective[:1]:
            before = calm.cut(len(calm.steps) - 1)
            if not all(calm in plays and _has_effect(plays(calm), plays(before)) for plays in self._trees):
                yield faults.only_the_first_counts(calm)
        told = (each for each in first_histories(journey) if isinstance(each.last, Move) and each in self._new)
        for calm in islice((each for each in told if self._new(each).done[-1].exchanges), 0 if effective else 1):
            yield faults.forged_in_place_of(calm)
        if not effective and journey.seller and any(hook.provider == journey.seller for hook in self._tree.plan.hooks):
            yield faults.only_the_first_counts(opening(journey).then(payment(journey)[0]))

    def _requests(self, journey: Journey, asked: set[object]) -> Iterator[Candidate]:
        start = opening(journey)
        if not self._new(start).is_sound:
            return
        ends = [start.cut(n + 1) for n, step in enumerate(start.steps) if isinstance(step, Act)]
        ends += [history.cut(len(history.steps) - 1) for history in self._new.histories if _is_a_use(history, journey)]
        for calm in ends:
            act, position = calm.steps[-1], len(calm.steps) - 1
            whole = next((each for each in self._new.histories if each.is_calm and each.starts_with(calm)), calm)
            seen = [
                play.done[position]
                for plays in self._trees
                if whole in plays and len((play := plays(whole)).done) > position
            ]
            calls_out = any(
                call.source != "database" and "jwks" not in call.operation.lower()
                for done in seen
                for call in done.calls
            )
            if isinstance(act, Act) and isinstance(act.action, Call) and act.action.name not in asked and calls_out:
                asked.add(act.action.name)
                yield from faults.failing_calls(self._tree, seen, calm)

    def _is_touched(self, play: Play) -> bool:
        """Whether its last step runs a function that the diff changes."""
        edits = self._edits
        if edits is None or not self._tree.is_covered:
            return True
        last = play.history.last
        if edits.reaches_everywhere and not (isinstance(last, Act) and last.action.name in self._tree.plan.far):
            return True
        return _ran_any(play.last_lines, edits.functions)

    def _is_touched_at_all(self, journey: Journey) -> bool:
        edits = self._edits
        if edits is None or edits.reaches_everywhere or not self._tree.is_covered or len(self._journeys) == 1:
            return True
        return self.runs_a_change(journey)

    def runs_a_change(self, journey: Journey) -> bool:
        """Whether any of its plays so far ran a function that the diff changes."""
        functions = self._edits.functions if self._edits else {}
        if journey.identity and len(self._journeys) > FEW_JOURNEYS and not journey.news:
            # Every journey starts with the same sign-up, which is tried in the one that has its news.
            paths = {hook.path for hook in self._tree.plan.hooks if hook.provider == journey.identity}
            paths -= {hook.path for hook in self._tree.plan.hooks if hook.provider != journey.identity}
            handlers = [route for route in self._tree.routes if route.method == "POST" and route.path in paths]
            functions = {file: lines - _lines_of(handlers, file) for file, lines in functions.items()}
        plays = (self._new(history) for history in self._new.histories if history.journey is journey)
        if len(self._journeys) > FEW_JOURNEYS and not journey.seller and any(type(a) is Occur for a in journey.actions):
            # Its payment is only the way there, and is tried in the journey that it belongs to.
            return any(_ran_any(play.last_lines, functions) for play in plays if isinstance(play.history.last, Act))
        return any(_ran_any(play.lines, functions) for play in plays)

    def runs_a_change_in(self, play: Play) -> bool:
        return self._edits is not None and _ran_any(play.lines, self._edits.functions)


def _refunds_one_of_two(history: History) -> bool:
    stories = history.stories
    return stories[-1:] == [Story.REFUND] and stories.count(Story.PAY) + stories.count(Story.RENEW) > 1


def _ran_any(ran: Mapping[str, frozenset[int]], wanted: Mapping[str, set[int]]) -> bool:
    return any(not lines.isdisjoint(wanted.get(file, ())) for file, lines in ran.items())


def _lines_of(routes: Sequence[Route], file: str) -> set[int]:
    own = (route for route in routes if route.file == file)
    return {line for route in own for line in range(route.line, route.line + route.source.count("\n") + 1)}


def _has_effect(play: Play, before: Play) -> bool:
    return play.is_sound and bool(play.done[-1].exchanges) and bool(differing(before.facts, play.facts, OUTCOME))


def _is_a_use(history: History, journey: Journey) -> bool:
    used = history.steps[-2] if len(history.steps) > 1 and history.journey is journey else None
    return (
        isinstance(used, Act)
        and used == Act(used.action)
        and used.action in journey.uses
        and history.stories[-2:] == [Story.PAY, Story.CATCH_UP]
    )
