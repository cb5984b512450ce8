"""Both trees' rulings side by side: what the diff repairs, breaks, leaves and changes."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from app.proof import classes
from app.proof.history.steps import ORDERS_ANEW, Forge, History, Redeliver, Release, further_requests
from app.proof.judge.coverage import Line
from app.proof.judge.differences import Change, Difference, Marks, grouped, is_repair, moves_alike
from app.proof.judge.question import OF_STANDING
from app.proof.laws.amounts import FRACTION
from app.proof.laws.delivery import REMOVAL
from app.proof.laws.failure import SECOND_TRY, TOLD
from app.proof.laws.messages import CUT_SHORT
from app.proof.laws.ruling import ALLOWANCE, PERIOD, REFUSED, TAKEN, TOTAL, Ruling, Weight
from app.proof.observe.facts import SHOWN_TO_HER
from app.proof.observe.places import OUTCOME, SHOWN, Place, Where
from app.proof.plan import Story
from app.source.tweaks import Tweak


@dataclass
class Evidence:
    old: Sequence[Ruling] = ()
    new: Sequence[Ruling] = ()
    differences: Sequence[Difference] = ()
    marks: Mapping[History, Marks] = field(default_factory=dict)
    route_changes: Sequence[Change] = ()
    blind_spots: Sequence[str] = ()
    """Reasons why the app could have done something unseen."""
    obstacle: str = ""
    """Why the driver got no further than it did."""
    is_kept_from_the_diff: bool = False
    """A route that leads to the diff could not be driven."""
    lines: Callable[[bool], Sequence[Line]] = lambda old_was_dead: ()
    ends_in_new_code: Callable[[History], bool] = lambda history: False
    """Whether a history's last step runs a line that the diff adds."""
    meets_the_diff: Callable[[History], bool] = lambda history: True
    """Whether its flow runs a function that the diff changes."""
    runs_a_changed_function: Callable[[History], bool] = lambda history: True
    """Whether it does so itself, as far as that is known."""
    may_come_of_the_diff: Callable[[History], bool] = lambda history: True
    """False where it is known that nothing which the diff changes had a part in it."""
    guessed_schema: Sequence[str] = ()
    """Where the database may lack what the live one has, such as a unique index."""
    unexplained: Sequence[tuple[Tweak, Difference | None]] = ()
    """Edits of existing code that no repair needs, each with what it changes, if any history shows that."""
    lacks_the_period: Callable[[History], bool] = lambda history: False
    """Whether it leaves a subscription running, and the new tree with no time that lies ahead."""
    newly_named: Collection[str] = ()
    """The types of event that only the new tree names."""
    unchecked_senders: Collection[str] = ()
    """The providers whose signatures the old tree has no code to check."""
    senders: Collection[str] = ()
    """The providers whose webhooks the app takes."""
    respells_as_before: bool = False
    """A webhook's handler serialises JSON anew, on a line that the diff leaves alone."""
    dropped_field: Callable[[History], str] = lambda history: ""
    """A field of her last request whose value the old tree passed on to a provider, and the new tree does not."""
    edits_the_page: Callable[[Place], bool] = lambda place: True
    """Whether the diff changes the code behind the page on which she is shown others."""

    @cached_property
    def violations(self) -> list[Ruling]:
        """The old tree's, shortest first."""
        return shortest_first(each for each in self.old if each.is_violated)

    @cached_property
    def remaining(self) -> list[Ruling]:
        """The new tree's violations, shortest first."""
        return shortest_first(each for each in self.new if each.is_violated)

    @cached_property
    def repaired(self) -> list[Ruling]:
        return [each for each in self.violations if (after := self.after(each)) and after.state == "held"]

    @cached_property
    def breaks(self) -> list[Ruling]:
        counted = (each for each in self.remaining if each.weight is not Weight.IF_ASKED or each.history.rarity)
        return [each for each in counted if self._was_kept(each)]

    def after(self, ruling: Ruling) -> Ruling | None:
        """What the new tree makes of the same history. Its worst, where a write is counted."""
        return _worst(ruling, self._new.get(ruling.key, ()))

    def before(self, ruling: Ruling) -> Ruling | None:
        return _worst(ruling, self._old.get(ruling.key, ()))

    def runs_the_diff(self) -> bool:
        """False if it adds lines that matter, and none of them ran."""
        states = {line.state for line in self.lines(False) if line.side == "after"}
        return "ran" in states or "unexamined" not in states

    def repairs_any(self, pattern: str | None) -> bool:
        return any(each.pattern == pattern for each in self.repaired)

    def first_unexamined(self) -> Line | None:
        return next((line for line in self.lines(False) if line.state == "unexamined"), None)

    def is_only_in_new_code(self, ruling: Ruling) -> bool:
        """Whether the old tree never showed this class at all, and the diff's own lines do."""
        was_dead = any(each.taints_all and each.weight is Weight.SURE for each in self.repaired)
        return not (self._had(ruling) or was_dead) and self.ends_in_new_code(ruling.history)

    def silenced(self, fault: Ruling) -> Ruling | None:
        """What is still wrong where an event used to be turned away: it does little, or nothing for a second order."""
        if fault.pattern not in (classes.REJECTED, classes.CRASHES):
            # A value that the provider used to refuse may now get through as another.
            refused = {each.history for each in self.repaired if each.pattern == classes.MALFORMED}
            return next((e for e in self.remaining if e.topic in (FRACTION, CUT_SHORT) and e.history in refused), None)
        if any(each.history == fault.history and each.place.where in OUTCOME for each in self.differences):
            unpaid = (e for e in self.remaining if (e.pattern, e.weight) == (classes.NOT_FULFILLED, Weight.SURE))
            return next((each for each in unpaid if each.topic), None)
        left = (each for each in self.remaining if each.history == fault.history)
        return next((e for e in left if e.weight in (Weight.SURE, Weight.QUESTION) or e.history.rarity), None)

    def ended_with_the_first(self, fault: Ruling) -> Ruling | None:
        """Where the app itself takes her notice and sells her another, which then ends when the first does."""
        if fault.pattern != classes.NOT_RESTORED or ORDERS_ANEW not in fault.triggers:
            return None
        ended = (each for each in self.remaining if (each.pattern, each.weight) == (classes.OLD_ENDS_NEW, Weight.SURE))
        return next((each for each in ended if further_requests(each.history)), None)

    def uncovered_by(self, fault: Ruling) -> Ruling | None:
        """Where all that breaks is a second subscription, which the old tree kept only by ending none."""
        ended_none = fault in self.repaired and (fault.pattern, fault.topic) == (classes.DROPPED, Story.CANCEL)
        of_two = {each.history: each for each in reversed(self.breaks) if each.pattern == classes.OLD_ENDS_NEW}
        is_all = self.breaks and all(each.history in of_two for each in self.breaks)
        return of_two[self.breaks[0].history] if ended_none and is_all else None

    @cached_property
    def unguarded(self) -> Ruling | None:
        """Where an app that copes with late events is misled by one only since the diff."""
        if self._rejects_all:
            return None  # How it copes with any event was never seen.
        is_guarded = {each.state for each in self.new if each.topic == REMOVAL} == {"held"}
        late = [each for each in self.remaining if (each.pattern, each.weight) == (classes.OUT_OF_ORDER, Weight.SURE)]
        known = (each for each in self.violations if each not in self.repaired)
        if any(each.pattern == classes.OUT_OF_ORDER and each.weight is Weight.SURE for each in known):
            return None
        if is_guarded and late:
            return late[0]
        if not all(self.ends_in_new_code(each.history) for each in late if each.history.last == Release()):
            return None
        # The end of her first subscription, which used to be ignored, told after she has paid for another.
        heard = (each for each in self.repaired if each.history.is_calm)
        if not any((each.pattern, each.topic) == (classes.DROPPED, Story.CANCEL) for each in heard):
            return None
        locked_out = (each for each in self.remaining if each.pattern == classes.NOT_RESTORED)
        returns = (each for each in locked_out if each.history.stories[-2:] == [Story.CANCEL, Story.PAY])
        return next((e for e in returns if e.history.ends_late and self.ends_in_new_code(e.history)), None)

    def changes(self, asked: Collection[str]) -> tuple[list[Change], list[Ruling]]:
        """What no repair accounts for, and the repairs that account for the rest.

        Behaviour that may have been deliberate is repaired only if it is of a class that was `asked` about.
        """

        def is_asked(ruling: Ruling) -> bool:
            return ruling.kind in asked or (ruling.topic in (REFUSED, TOTAL) and ruling.pattern in asked)

        repairs = [
            (v, self._with_its_reach(v))
            for v in self.repaired
            if v.weight is Weight.SURE or (is_asked(v) and v.weight is not Weight.IF_NEW)
        ]
        held = [each for each in self.old if each.state == "held" and each.history.is_calm]
        left: list[Difference] = []
        explained: list[Difference] = []
        used: dict[tuple[str, str], Ruling] = {}
        kept: dict[History, list[Ruling]] = {}
        for difference in self.differences:
            history = difference.history
            if history not in kept:
                kept[history] = [
                    each
                    for each in held
                    if history.starts_with(each.history) and each.history.moves[-1:] == history.moves[-1:]
                ]
            marks = self.marks.get(history, Marks())
            causes = (v for v, reach in repairs if is_repair(difference, reach, marks, kept[history]))
            if cause := next(causes, None):
                used[cause.pattern, cause.topic] = used.get((cause.pattern, cause.topic), cause)
                explained.append(difference)
            else:
                left.append(difference)
        left = [each for each in left if not moves_alike(each, explained)]
        if any(each.pattern in OF_STANDING for each in used.values()):
            left = [each for each in left if not self._is_a_choice_between_two(each)]
        if any(each.taints_all and each.weight is Weight.SURE for each in used.values()):
            # A page for all, such as a leaderboard, had nobody to show while the fault kept everyone out.
            left = [each for each in left if each.after != (SHOWN_TO_HER,) or self.edits_the_page(each.place)]
        changes = [*grouped(left), *self.route_changes]
        return sorted(changes, key=lambda change: not change.material), list(used.values())

    def _is_a_choice_between_two(self, difference: Difference) -> bool:
        """Where both trees bill her for two subscriptions, either may be the one that the app shows."""
        twice = (each for each in self.remaining if each.pattern == classes.TWO_SUBSCRIPTIONS and self.before(each))
        is_shown = difference.place.where in (Where.VIEW, Where.STORE, Where.LATEST) and not difference.place.is_count
        return is_shown and any(difference.history.starts_with(each.history) for each in twice)

    def _with_its_reach(self, repair: Ruling) -> Ruling:
        """Only the new tree can show where an allowance, or the end of a period, is kept."""
        after = self.after(repair)
        if after and repair.topic == PERIOD:
            return replace(repair, places=repair.places | after.places)
        return replace(repair, places=after.places) if after and repair.topic == ALLOWANCE else repair

    def _had(self, ruling: Ruling) -> bool:
        return any(each.kind == ruling.kind for each in self.violations)

    def _was_locked_out(self, ruling: Ruling) -> bool:
        """Whether her second try at a message did nothing only because any failure left the request half done."""
        trouble = ruling.history.trouble
        stuck = (each for each in self.repaired if each.pattern == classes.SWALLOWED and each.weight is Weight.SURE)
        is_a_message = trouble is not None and trouble.dependency != ruling.history.journey.seller
        return is_a_message and any(each.history.clean == ruling.history.clean for each in stuck)

    def _now_shows(self, ruling: Ruling, earlier: Sequence[Ruling]) -> bool:
        """Whether what went wrong only in the store now goes wrong in what she has."""
        is_shown = ruling.weight is Weight.SURE and any(place.where in SHOWN for place in ruling.places)
        hidden = [each.places for each in earlier if each.is_violated]
        was_hidden = bool(hidden) and all({place.where for place in places} == {Where.STORE} for places in hidden)
        is_elsewhere = all(places.isdisjoint(ruling.places) for places in hidden)
        return is_shown and was_hidden and is_elsewhere and not any(each.taints_all for each in self.repaired)

    def _was_kept(self, ruling: Ruling) -> bool:
        """Whether the old tree did better in this history."""
        is_doubled = (ruling.pattern, ruling.weight) == (classes.COUNTED_TWICE, Weight.SURE)
        if is_doubled and not ruling.triggers.isdisjoint(self.newly_named) and not self._had(ruling):
            return True
        if isinstance(last := ruling.history.last, Forge) and last.what.provider in self.unchecked_senders:
            if ruling.topic == TAKEN:
                return False
            crashed = (each for each in self.repaired if each.pattern == classes.REJECTED and each.taints_all)
            if next(crashed, None):
                return False  # Only its fault kept forgeries out.
        earlier = self._by_history.get(ruling.history.family, [])
        own = [each for each in earlier if each.kind == ruling.kind]
        if ruling.weight is Weight.IF_NEW or ruling.pattern in OF_STANDING or ruling.topic == SECOND_TRY:
            own = [each for each in own if each.topic == ruling.topic]
        if ruling.topic == SECOND_TRY and ruling.weight is Weight.IF_NEW and self._was_locked_out(ruling):
            return False
        if ruling.topic == TOLD:
            return any(each.state == "held" for each in own)
        if self._now_shows(ruling, own):
            return True
        faults = [each for each in earlier if each.is_violated and each.weight in (Weight.SURE, Weight.QUESTION)]
        if any(each.is_violated for each in own) or (faults and not ruling.history.is_calm):
            return False
        # An app that never heard of her debit gave nothing for it for that reason.
        if ruling.pattern == classes.UNPAID and any(
            each.pattern == classes.REJECTED and each.weight is Weight.SURE and each in self.repaired for each in faults
        ):
            return False
        # A balance that both trees let grow on the way there may meet the right figure again by chance.
        drifts = (e for e in self.violations if e.pattern == classes.DRIFT and e not in self.repaired)
        on_the_way = ruling.history.cut(len(ruling.history.steps) - 1)
        if ruling.pattern == classes.DRIFT and any(on_the_way.starts_with(each.history) for each in drifts):
            return False
        # An app that never looked at a claim took a token without it for that reason. Clerk's own check refuses one.
        if ruling.pattern == classes.REQUEST_FAILS and any(
            (each.pattern, each.topic) == (classes.TOKEN_CLAIMS, ruling.topic) for each in self.repaired
        ):
            return False
        # A request that passed a refusal off as done did not work.
        if ruling.pattern == classes.REQUEST_FAILS and any(e.is_violated and e.topic == REFUSED for e in earlier):
            return False
        # An app that turned every event away gave forgeries nothing to do. It may not start to take them.
        turned_away = ruling.pattern == classes.UNVERIFIED and ruling.topic != "replay" and own and self._rejects_all
        steps = ruling.history.clean.steps
        # Someone who pays and had the goods must keep them, even where it was the fault that gave them.
        was_dead = ruling.pattern not in (classes.NOT_FULFILLED, classes.NOT_RESTORED) and any(
            v.taints_all and v.history != ruling.history and steps[: len(v.history.steps)] == v.history.steps
            for v in self.repaired
        )
        at_fault = {place for each in self.repaired for place in each.places}
        held = [each for each in own if each.state == "held" and each.surplus.isdisjoint(at_fault)]
        if ruling.pattern == classes.LOST and not any(place.is_count for place in ruling.places):
            # Work that only the new tree does, and that a failure leaves as the old tree always left it.
            held = [each for each in held if not each.places.isdisjoint(ruling.places)]
        if was_dead:
            # What the old tree did do in spite of the fault, it did once.
            repeats = ruling.pattern == classes.DUPLICATE and isinstance(ruling.history.last, Redeliver)
            repeats &= not any(each.pattern in (classes.REJECTED, classes.CRASHES) for each in self.repaired)
            held = [each for each in held if repeats and not each.places.isdisjoint(ruling.places)]
        return bool(held or turned_away)

    @cached_property
    def _rejects_all(self) -> bool:
        """At one address, at least."""
        rejections = (each for each in self.violations if each.pattern == classes.REJECTED)
        return any(e.weight is Weight.SURE or (e.weight is Weight.QUESTION and not e.topic) for e in rejections)

    @cached_property
    def _old(self) -> dict[tuple[str, History], list[Ruling]]:
        return _by_key(self.old)

    @cached_property
    def _new(self) -> dict[tuple[str, History], list[Ruling]]:
        return _by_key(self.new)

    @cached_property
    def _by_history(self) -> dict[History, list[Ruling]]:
        found: dict[History, list[Ruling]] = {}
        for ruling in self.old:
            found.setdefault(ruling.history.family, []).append(ruling)
        return found


def shortest_first(rulings: Iterable[Ruling]) -> list[Ruling]:
    return sorted(rulings, key=lambda each: (each.weight.value, bool(each.topic), len(each.history.steps)))


def by_cause(violations: Iterable[Ruling]) -> list[Ruling]:
    """The shortest of each class, and any other that shares neither a trigger nor a place with it."""
    found: list[Ruling] = []
    for ruling in shortest_first(violations):
        alike = [each for each in found if each.pattern == ruling.pattern]
        if not any(_have_one_cause(each, ruling) for each in alike):
            found.append(ruling)
    return found


def _have_one_cause(one: Ruling, other: Ruling) -> bool:
    if one.pattern == classes.DROPPED:
        return one.topic == other.topic
    is_apart = one.triggers and other.triggers and one.triggers.isdisjoint(other.triggers)
    return (
        not is_apart
        or not one.places.isdisjoint(other.places)
        or one.pattern in (classes.REJECTED, classes.TOKEN_SIGNATURE)
    )


def _by_key(rulings: Iterable[Ruling]) -> dict[tuple[str, History], list[Ruling]]:
    found: dict[tuple[str, History], list[Ruling]] = {}
    for ruling in rulings:
        found.setdefault(ruling.key, []).append(ruling)
    return found


def _worst(ruling: Ruling, others: Sequence[Ruling]) -> Ruling | None:
    """A lesser form, which may be deliberate, is no persistence of a sure one."""

    def counts(other: Ruling) -> bool:
        if not other.is_violated:
            return True
        if other.weight is Weight.IF_NEW:
            return ruling.weight is Weight.IF_NEW and other.topic == ruling.topic
        return (
            other.weight is not Weight.IF_ASKED
            or ruling.weight is Weight.IF_ASKED
            or other.pattern != classes.OUT_OF_ORDER
            or other.detail == ruling.detail
        )

    counted = [
        each
        if counts(each)
        else Ruling(each.pattern, each.history, "held", "That no longer happens.", figures=each.figures)
        for each in others
    ]
    order = ("violated", "held", "idle")
    return min(counted, key=lambda each: (order.index(each.state), each.topic != ruling.topic), default=None)
