"""One tree's plays: each history is played once, and again where a verdict would rest on it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from app.proof.explore import vocabulary
from app.proof.history.play import Play
from app.proof.history.player import Player
from app.proof.history.steps import Act, Deploy, Fill, History, Many, Present, Restart, opening, paid
from app.proof.observe.names import Names, agreed
from app.proof.observe.places import Facts, Where, differing
from app.proof.plan import Journey
from app.proof.ports import CannotRun
from app.proof.tree import RunningTree


class DeployFailed(Exception):
    """The tree doesn't start on what the old one stored."""

    def __init__(self, error: CannotRun) -> None:
        super().__init__(str(error))
        self.error = error


class TreePlays:
    def __init__(self, tree: RunningTree, old: RunningTree | None = None) -> None:
        """`old` takes the steps before a deploy."""
        self.tree, self.old = tree, old or tree
        self.count = 0
        self.tracks_lines = old is not None
        self._names = Names()
        self._samples: dict[History, list[Play]] = {}
        self._masked: dict[History, tuple[tuple[int, int], Play]] = {}
        self._is_spoiled = False
        self._rehearsed: dict[History, Play] = {}

    def __call__(self, history: History) -> Play:
        if history not in self._samples:
            self._play([history])
        samples = self._samples[history]
        version = self._names.version, len(samples)
        if history not in self._masked or self._masked[history][0] != version:
            self._masked[history] = version, self._merged(samples[-1:] if history.is_racy else samples)
        return self._masked[history][1]

    def __contains__(self, history: History) -> bool:
        return history in self._samples

    @property
    def histories(self) -> list[History]:
        return list(self._samples)

    def prepare(self, histories: Iterable[History]) -> None:
        """Play them now. Those with a deploy share one."""
        self._play([history for history in dict.fromkeys(histories) if history not in self._samples])

    def rehearse(self, deploys: Sequence[History]) -> None:
        """Play them ahead of need. They take the old tree and a boot of their own, so this tree may be busy."""
        with suppress(DeployFailed):
            self._rehearsed = {play.history: play for play in self._across_a_deploy(deploys)} if deploys else {}

    def version(self, histories: Iterable[History]) -> tuple[int, int]:
        """It changes whenever one of their plays may have."""
        return self._names.version, sum(len(self._samples.get(history, ())) for history in histories)

    def with_its_names(self, play: Play) -> Play:
        """Another tree's play. A clock in a text may have ticked between this tree's plays, and not between those."""
        return replace(play, facts=self._names.mask_within_texts(play.facts))

    def as_seen(self, history: History) -> Facts:
        """Its latest play, with no name masked."""
        return self._samples[history][-1].facts

    def is_steadied(self, history: History) -> bool:
        return len(self._samples.get(history, ())) > 1

    def steady(self, histories: Iterable[History]) -> None:
        """Play each again, and a third time if it then went otherwise, to learn its names and outvote a fluke."""
        fresh = [
            history for history in dict.fromkeys(histories) if not self.is_steadied(history) and not history.is_racy
        ]
        self.prepare(fresh)
        self._play(fresh)
        unequal = [history for history in fresh if self._varies(self._samples[history])]
        self._play(unequal)
        for history in unequal:
            self._learn_the_names(history)

    def _learn_the_names(self, history: History) -> None:
        samples = [sample for sample in self._samples[history] if not sample.stopped]
        # A restart takes away whatever earlier customers had added to a total, which makes that no name.
        if len(samples) > 2 and Restart() not in history.steps:
            for part in ("facts", "earlier", "since"):
                self._names.learn([getattr(sample, part) for sample in samples])

    def play_afresh(self, history: History) -> None:
        """On an app that one other customer has used, whichever tree it is."""
        self.tree.renew()
        if not (history.journey.shares_state or history.journey.lists):
            self._add_a_bystander(history.journey)
        self.play_now(history)

    def play_now(self, history: History) -> None:
        """In place of its earlier plays."""
        self._play([history])
        # A code that looked generated in those may happen not to in this one, with nothing left to outvote it.
        self._learn_the_names(history)
        first, *_, last = samples = self._samples[history]
        samples[:] = [replace(last, lines=first.lines, last_lines=first.last_lines)] * len(samples)

    def replay(self, history: History) -> None:
        """A race may go otherwise every time, so its latest play stands alone."""
        self._play([history])

    def _varies(self, samples: Sequence[Play]) -> bool:
        first, second = (self._merged([sample]) for sample in samples[-2:])
        parts = ("facts", "earlier", "since")
        return any(differing(getattr(first, part), getattr(second, part), tuple(Where)) for part in parts)

    def _merged(self, samples: Sequence[Play]) -> Play:
        whole = [sample for sample in samples if sample.is_sound] or samples

        def part(name: str) -> Facts:
            seen = [self._names.mask(getattr(sample, name)) for sample in whole]
            return seen[0] if len(seen) == 1 else agreed(seen)

        return replace(
            whole[-1],
            facts=part("facts"),
            earlier=part("earlier"),
            since=part("since"),
            lines=samples[0].lines,
            last_lines=samples[0].last_lines,
        )

    def _play(self, histories: Sequence[History]) -> None:
        plays = [self._on_one_boot(history) for history in histories if Deploy() not in history.steps]
        deploys = [history for history in histories if Deploy() in history.steps and history not in self._rehearsed]
        plays += [self._rehearsed.pop(history) for history in histories if history in self._rehearsed]
        for play in (*plays, *(self._across_a_deploy(deploys) if deploys else ())):
            self._samples.setdefault(play.history, []).append(play)
            self.count += 1

    def _on_one_boot(self, history: History) -> Play:
        tree, journey = self.tree, history.journey
        if journey.shares_state or (journey.lists and not self._lists_nothing()) or self._is_spoiled or not tree.booted:
            tree.renew()
        if is_crowded := tree.is_crowded(journey):
            tree.renew()
        has_harmed = any(p.where is Where.OTHERS for each in self._samples.get(history, ()) for p in each.facts)
        if is_crowded or has_harmed:
            # Harm to other customers shows only if one is there who is yet unharmed.
            self._add_a_bystander(journey)
        if has_harmed and journey.seller:
            uses = (Act(call) for call in journey.uses if not vocabulary.undoes(call.route))
            unpaid = opening(journey).then(*uses)
            Player(tree, unpaid).run(unpaid.steps)
        # Reading the lines costs as much as a request, so it is done only where they steer or explain something.
        is_plain = history.is_calm and not any(getattr(step, "edits", ()) for step in history.steps)
        is_telling = is_plain or history.ends_late or isinstance(history.last, Present)
        tracks = self.tracks_lines and history not in self and is_telling
        worn = tree.used
        self._is_spoiled = any(
            (type(step) is Many and step.field) or (type(step) is Fill and journey.lists) for step in history.steps
        )
        self._is_spoiled |= history.has_a_mistyped_address
        player = Player(tree, history, tracks_lines=tracks).run(history.steps)
        if worn and player.was_turned_away and journey.name not in tree.hopeless:
            # Earlier customers may have taken the last seat, or used up a rate limit.
            tree.renew()
            player = Player(tree, history, tracks_lines=tracks).run(history.steps)
            if player.was_turned_away:
                tree.hopeless.add(journey.name)
        return player.finish()

    def _add_a_bystander(self, journey: Journey) -> None:
        Player(self.tree, paid(journey)).run(paid(journey).steps).finish()

    def _lists_nothing(self) -> bool:
        """Whether no earlier customer has left an object at a provider."""
        return not any(self.tree.twins.twin(name).event_count for name in self.tree.survey.providers)

    def _across_a_deploy(self, histories: Sequence[History]) -> list[Play]:
        if not self.old.booted or any(history.journey.lists for history in histories):
            self.old.renew()
        cuts = [history.steps.index(Deploy()) for history in histories]
        players = [Player(self.old, h).run(h.steps[:cut]) for h, cut in zip(histories, cuts, strict=True)]
        try:
            deployed = self.tree.deployed_over(self.old)
        except CannotRun as error:
            raise DeployFailed(error) from error
        try:
            for player, cut in zip(players, cuts, strict=True):
                player.go_on_with(deployed)
                player.run(player.history.steps[cut:]).finish()
            return [player.play for player in players]
        finally:
            deployed.close()
