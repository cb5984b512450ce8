"""A proof from top to bottom: learn the app, play histories on both trees, judge them, and see each fault again."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from app.proof import classes
from app.proof.declared import Compiler, declared_checks, run_check
from app.proof.examination import CONFIRMATIONS, Examination
from app.proof.history.candidates import Candidate, Depth
from app.proof.history.generate import Generator
from app.proof.history.plays import TreePlays
from app.proof.history.steps import (
    Deploy,
    Forge,
    History,
)
from app.proof.judge.differences import Change, Difference
from app.proof.judge.evidence import Evidence, by_cause
from app.proof.judge.judgement import Judgement
from app.proof.judge.question import Question
from app.proof.judge.verdict import judge
from app.proof.laws.ruling import Ruling, Weight
from app.proof.manifest import DeclaredCheck, Manifest
from app.proof.necessity import Variant, unexplained
from app.proof.observe.places import Where
from app.proof.plan import Journey
from app.proof.planning import learn, newly_locked, renamed_routes, subscriptions
from app.proof.ports import CannotRun
from app.proof.side_by_side import SideBySide
from app.proof.sides import on_each
from app.proof.tree import RunningTree
from app.source.edits import Edits

WALKS = 3
"""Random longer histories in a proof, unless more are asked for."""
MOST_IN_A_STAGE = 100
"""Of calm histories, and again of disturbed ones."""
MOST_CONFIRMATIONS = 40
RACE_ROUNDS = 3
_AFRESH_AT_ONCE = 6
_SIDE_FAULTS = 3
_RED = ("not_fixed", "regressed")

Phase = Callable[[str, str], None]


@dataclass(frozen=True)
class Brief:
    question: Question
    manifest: Manifest
    histories: int = 0
    """At least so many are played."""
    thorough: bool = False
    """Nothing ends it early, and a refuted diff is measured whole."""


@dataclass
class Memory:
    """What is kept of the old tree from one diff to the next."""

    examination: Examination | None = None
    refuting: list[History] = field(default_factory=list)
    """Histories that refuted earlier diffs, the latest first."""


class Comparison:
    def __init__(
        self,
        old: RunningTree | None,
        new: RunningTree,
        edits: Edits,
        brief: Brief,
        memory: Memory,
        phase: Phase,
        crash: CannotRun | None = None,
        variant: Variant | None = None,
    ) -> None:
        """`old` is None if it doesn't start, and `crash` then says why."""
        self.edits, self.brief, self._memory, self._phase = edits, brief, memory, phase
        self.trees = [old, new] if old else [new]
        phase("drive", "Learning how to use the app")
        new.renamed = renamed_routes(old, new) if old else {}
        new.constants |= self.trees[0].constants
        kept = memory.examination
        if old and kept and kept.tree is old and old.plan.subscribed == subscriptions(self.trees, brief.manifest)[1]:
            new.plan = old.plan
        else:
            learn(self.trees, brief.manifest, edits.versions)
            memory.examination, memory.refuting = Examination(old) if old else None, []
        self.is_reused = kept is not None and kept is memory.examination
        self.old, self.new = memory.examination, Examination(new, old)
        self._sides = [self.old, self.new] if self.old else [self.new]
        self._generator = Generator([side.plays for side in self._sides], edits, new.seed)
        self._both = SideBySide(self.old, self.new, edits, self._generator, crash, thorough=brief.thorough)
        self.left_out: set[History] = set()
        self._seen_afresh: set[History] = set()
        self._chased: set[History] = set()
        self._variant = variant
        self.is_complete = False
        self._lists_all = False

    def prove(self) -> Judgement:
        for judgement in self._stages():
            if (
                judgement.verdict in _RED
                and not self.brief.thorough
                and (judgement := self._shrunk(judgement)).verdict in _RED
            ):
                break
        else:
            self._phase("judge", "Seeing each fault again, and shrinking it")
            self._lists_all = True
            self._confirm_what_is_listed()
            judgement = self._explained(self._shrunk(self._judge()))
        refuted = judgement.broken or judgement.after if judgement.verdict in _RED else None
        history = judgement.change.history if judgement.change else refuted.history if refuted else None
        if history and judgement.verdict != "proven" and Deploy() not in history.steps and history in self.new:
            self._memory.refuting = list(dict.fromkeys([history, *self._memory.refuting]))[:5]
        return judgement

    def _explained(self, judgement: Judgement) -> Judgement:
        if judgement.verdict == "proven" and self._variant and not self.brief.thorough:
            tweaks = unexplained(self.edits, self.old, self.new, self.evidence(), self._variant)
            self._both.unexplained = list(islice(tweaks, 1))
        return self._judge() if self._both.unexplained else judgement

    def _confirm_what_is_listed(self) -> None:
        """Faults that the verdict doesn't rest on. A proof lists only the first few."""
        repaired = {each.key for each in self.evidence().repaired}

        def is_listed(side: Examination, ruling: Ruling) -> bool:
            return ruling.weight is Weight.SURE and (side is self.new or ruling.key in repaired)

        most = CONFIRMATIONS if self.brief.thorough else _SIDE_FAULTS
        on_each(self._sides, lambda side: side.confirmed_faults(partial(is_listed, side), most))

    def _stages(self) -> Iterator[Judgement]:
        """From the histories that most often refute a diff to the rarest, with what the evidence says after each."""
        question, generator = self.brief.question, self._generator
        journeys = self.new.tree.plan.journeys
        self._phase("measure", f"Playing histories of {len(journeys)} flow{'s' * (len(journeys) != 1)} on both trees")
        checks = declared_checks(self.trees[0], self.brief.manifest)
        on_each(self._sides, lambda side: self._begin(side, checks))
        if self._memory.refuting:
            self._play([*self._memory.refuting, *self._other_places_of_the_fault()])
            if (judgement := self._judge()).verdict == "not_fixed" and not self._rests_on_a_guess(judgement):
                yield judgement
        on_each(self._sides, Examination.learn_the_names)
        self._play(generator.first())
        asked = list(question.scores)
        for patterns in (asked[:1], asked, question.patterns):
            for deepest in (Depth.ALWAYS, Depth.IF_ASKED):
                for source in (generator.calm, generator.disturbed):
                    self._play(
                        each.history
                        for each in source()
                        if each.depth <= deepest and set(each.patterns) & set(patterns)
                    )
                judgement = self._judge()
                is_found = judgement.before is not None and question.is_surely_about(judgement.before)
                if judgement.verdict == "not_fixed" and is_found and not self._rests_on_a_guess(judgement):
                    yield judgement
            if judgement.before and is_found and not question.passes_over(judgement.before):
                asked = [judgement.before.pattern]
                break
        self._play(self._wanted(generator.calm(), asked))
        if self.old:
            self._both.locked = [Change(None, True, note=each) for each in newly_locked(self.old.tree, self.new.tree)]
        self._play(each.history for each in generator.walks(WALKS))
        if not self._rests_on_a_guess(calmly := self._judge()):
            yield calmly
        everywhere = not (judgement.before and judgement.before.is_violated) or self._rests_on_a_guess(judgement)
        if self.brief.thorough:
            # The plain forms on both trees, so that what a change repairs is listed too.
            self._play(self._wanted((each for each in generator.disturbed() if each.depth is Depth.ALWAYS), asked))
        deploys = self._deploys()
        disturbed = self._wanted(generator.disturbed(), asked)
        if everywhere and not self.brief.thorough:
            self._play(disturbed)
        else:
            self._play_on_the_new_tree(disturbed, meanwhile=deploys[0] if deploys else [])
        self._race_again(asked)
        yield self._judge()
        for group in deploys:
            self.new.examine(group)
        while (missing := self.brief.histories - len(self.new.plays.histories)) > 0 and self._play_more(missing):
            pass
        judgement = self._judge()
        if judgement.verdict not in _RED and not (judgement.before and judgement.before.is_violated) and asked:
            self._play(each.history for each in generator.calm() if each.depth is Depth.LAST_RESORT)
            judgement = self._judge()
        if judgement.lacks_lines:
            for source in (generator.calm, generator.disturbed):
                self._play(each.history for each in source() if not each.history.journey.shares_state)
            judgement = self._judge()
        self.is_complete = True
        yield judgement

    def _other_places_of_the_fault(self) -> list[History]:
        """An app may have one fault in two places, and this diff be about the other."""
        known = [each for each in self.old.rulings() if each.is_violated] if self.old else []
        patterns = {each.pattern for each in known if each.history in self._memory.refuting}
        sure = (each for each in known if each.pattern in patterns and each.weight is Weight.SURE)
        return [each.history for each in by_cause(sure) if Deploy() not in each.history.steps]

    def _rests_on_a_guess(self, judgement: Judgement) -> bool:
        """What stays is only another cause of the symptom, so the diff may yet be seen to cure the real one."""
        question, after = self.brief.question, judgement.after
        scores = question.scores
        is_a_guess = bool(scores) and judgement.pattern not in (*scores, classes.DECLARED)
        is_a_guess |= after is not None and (question.is_unsure_of(after) or question.passes_over(after))
        return bool(is_a_guess and after and after.is_violated) and not self.evidence().repairs_any(judgement.pattern)

    def _begin(self, side: Examination, checks: list[tuple[Journey, DeclaredCheck, Compiler]]) -> None:
        side.own = [run_check(side.tree, *check) for check in checks]
        if side is self.old and self.is_reused:
            return
        side.learn_the_noise()
        side.tree.lines()

    def _wanted(self, candidates: Iterable[Candidate], asked: Collection[str]) -> list[History]:
        """In a large app, those near the diff come first, and of them those of the class that was asked about."""
        generator = self._generator
        wanted = [each for each in candidates if each.history not in self.new and generator.wanted(each, asked)]
        near = {journey: generator.runs_a_change(journey) for journey in self.new.tree.plan.journeys}
        wanted.sort(key=lambda e: (not near.get(e.history.journey), set(asked).isdisjoint(e.patterns), e.depth))
        histories = list(dict.fromkeys(each.history for each in wanted))
        self.left_out.update(histories[MOST_IN_A_STAGE:])
        return histories[:MOST_IN_A_STAGE]

    def _play(self, histories: Iterable[History]) -> None:
        fresh = list(dict.fromkeys(histories))
        on_each(self._sides, lambda side: side.examine(fresh))
        self._both.compared |= dict.fromkeys(history for history in fresh if history.is_calm)

    def _play_on_the_new_tree(self, histories: Sequence[History], meanwhile: Sequence[History]) -> None:
        """The old tree plays one only once the new one has done badly in it, and so is free for the deploy."""
        new = self.new
        on_each(self._sides, lambda side: new.examine(histories) if side is new else new.plays.rehearse(meanwhile))
        self._both.compared |= dict.fromkeys(history for history in histories if history.is_calm)

    def _play_more(self, count: int) -> bool:
        played = len(self.new.plays.histories)
        for source in (self._generator.calm, self._generator.disturbed):
            self._play([each.history for each in source() if each.history not in self.new][:count])
        left = count - (len(self.new.plays.histories) - played)
        self._play(each.history for each in self._generator.walks(len(self.new.plays.histories) + left) if left > 0)
        return len(self.new.plays.histories) > played

    def _race_again(self, asked: Collection[str]) -> None:
        """A race may hold by luck."""
        asked = [*asked, classes.CONCURRENT] if classes.DUPLICATE in asked else asked

        def chase(side: Examination) -> None:
            held = [r for r in side.rulings() if r.history.is_racy and r.state == "held" and r.pattern in asked]
            lucky = side is self.new or not any(r.is_violated and r.pattern in asked for r in side.rulings())
            for ruling in held if lucky else ():
                side.chase(ruling, RACE_ROUNDS)

        on_each(self._sides, chase)

    def _deploys(self) -> list[list[History]]:
        """In groups that can share one."""
        if not (self.old and self._keeps_anything(self.old.tree)):
            return []
        # Where the trees differ before the deploy, by the fault or by a new price, they rightly differ after it.
        damaged = {each.history for each in self._both.differences() if each.material}
        histories = self._generator.deploys()
        whole = [h for h in histories if h.journey.lists or h.cut(h.steps.index(Deploy())) not in damaged]
        groups = ([h for h in whole if not h.journey.lists], *([h] for h in whole if h.journey.lists))
        return [group[:1] if any(h.journey.shares_state for h in group) else group for group in groups]

    @staticmethod
    def _keeps_anything(tree: RunningTree) -> bool:
        snapshot = tree.app.snapshot()
        return bool(snapshot.tables or snapshot.files or snapshot.redis)

    def _judge(self) -> Judgement:
        """A verdict stands once all that it rests on has been seen twice."""
        for _ in range(MOST_CONFIRMATIONS):
            self._catch_the_old_tree_up()
            evidence = self.evidence()
            judgement = judge(self.brief.question, evidence)
            if not self._confirm(judgement, evidence):
                return judgement
        return Judgement(
            "unproven",
            judgement.pattern,
            "The app does something else each time it is given the same history.",
            "Remove what is random in it.",
        )

    def _catch_the_old_tree_up(self) -> None:
        if self.old is None:
            return
        faults = [each for each in self.new.rulings() if each.is_violated and each.weight is not Weight.IF_ASKED]
        families = {each.history.family for each in faults}
        deploys = any(Deploy() in each.steps for each in families)
        wanted = [h for h in self.new.plays.histories if h in self.new and h.family in families]
        if deploys and not any(each.pattern == classes.LOSES for each in self.old.own):
            wanted += [h for h in self._generator.deploys()[:1] if not any(Deploy() in each.steps for each in wanted)]
        self.old.examine(wanted)
        for ruling in (each for each in faults if each.history.is_racy and each.history not in self._chased):
            self._chased.add(ruling.history)
            if not any(each.is_violated and each.key == ruling.key for each in self.old.rulings()):
                self.old.chase(ruling)

    def _confirm(self, judgement: Judgement, evidence: Evidence) -> bool:
        """Whether anything had yet to be seen again."""
        shown = [change for change in judgement.changes if self._lists_all or change is judgement.change]
        histories = [d.history for change in shown for d in change.differences]
        faults = [judgement.after, judgement.broken, *(evidence.breaks if self._lists_all else ())]
        wanted = {
            self.new: [each for each in faults if each and each.is_violated],
            self.old: [each for each in (judgement.before, *judgement.repairs) if each and each.is_violated],
        }
        # That a law held counts as much, and may as well come of a value that differs in every play.
        wanted[self.new] += [judgement.after] if judgement.after and judgement.verdict == "proven" else []
        wanted[self.old] += filter(None, [judgement.broken and evidence.before(judgement.broken)])
        pending = {side: [each for each in wanted[side] if not side.is_confirmed(each)] for side in self._sides}
        unsteady = [h for h in dict.fromkeys(histories) if not all(side.plays.is_steadied(h) for side in self._sides)]

        def confirm(side: Examination) -> None:
            side.plays.steady(unsteady[:2])
            for ruling in pending[side][:2]:
                side.confirm(ruling)

        if not (unsteady or any(pending.values())):
            material = [change for change in shown if change.material]
            return self._break_afresh(judgement.broken) or self._see_afresh(material, evidence.differences)
        on_each(self._sides, confirm)
        return True

    def _break_afresh(self, broken: Ruling | None) -> bool:
        """The old tree may have held by what its last customer left, or by a poller's beat. Whether that was due."""
        if broken is None or broken.history.is_racy or broken.history in self._seen_afresh:
            return False
        shared, places = tuple(broken.history.journey.shared_pages), broken.places
        is_shared = broken.history.is_calm and any(place.path.startswith(shared) for place in places)
        is_unseen = bool(places) and all(place.where is Where.STORE for place in places)
        # A forgery that changes a page and nothing behind it is likelier a page that other customers have changed.
        is_shared |= isinstance(broken.history.last, Forge) and {place.where for place in places} == {Where.VIEW}
        if not (is_shared or is_unseen) or Deploy() in broken.history.steps:
            return False
        self._seen_afresh.add(broken.history)
        for history in self.new.read_by(broken):
            on_each([side.plays for side in self._sides], partial(TreePlays.play_afresh, history=history))
        return True

    def _see_afresh(self, changes: Sequence[Change], differences: Sequence[Difference]) -> bool:
        """A difference may come of what earlier customers left on one tree, or of its date. Whether any was due."""
        doubted = (change for change in changes if change.may_come_of_others)
        change = next((each for each in doubted if each.history and each.history not in self._seen_afresh), None)
        if change is None or change.history is None:
            return False
        histories = [change.history]
        if any(each.journey is change.history.journey for each in self._seen_afresh):
            # It has done so in this flow before.
            places = {each.place for each in change.differences if each.material}
            histories += [each.history for each in differences if each.material and each.place in places]
        histories = [each for each in dict.fromkeys(histories) if each not in self._seen_afresh][:_AFRESH_AT_ONCE]
        self._seen_afresh.update(histories)
        today = max(tree.app.now() for tree in self.trees)

        def play(side: Examination) -> None:
            side.tree.app.advance_clock(max(0, today - side.tree.app.now()))
            for history in histories:
                side.plays.play_afresh(history)

        on_each(self._sides, play)
        return True

    def _shrunk(self, judgement: Judgement) -> Judgement:
        ruling = judgement.broken or (judgement.after if judgement.verdict == "not_fixed" else judgement.before)
        side = self.old if ruling is judgement.before else self.new
        if not (ruling and ruling.is_violated and side) or (shortest := side.shortest(ruling)) == ruling.history:
            return judgement
        self._play([shortest])
        return self._judge()

    def evidence(self) -> Evidence:
        return self._both.evidence(self.brief.question)
