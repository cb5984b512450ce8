"""Every difference between the trees is a repair, a break or a change. This finds the changes, and weighs them."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from app.proof import classes
from app.proof.explore.news import OPT_OUT, OTHER_OPT_OUT
from app.proof.history.play import FAILED, REFUSED, Play
from app.proof.history.steps import Act, History, Move
from app.proof.laws.ruling import Ruling
from app.proof.observe.facts import SHOWN_TO_HER
from app.proof.observe.normalise import ID, ME, is_time
from app.proof.observe.places import (
    SHOWN,
    STATE,
    UNSTEADY,
    Place,
    Values,
    Where,
    alike,
    amount,
    by_prominence,
    differing,
    shown,
    values_at,
)
from app.proof.observe.telemetry import is_telemetry
from app.proof.plan import Story

# The providers' own names for how a request is made, as opposed to what it asks for. Their effect shows in the money.
_MANNER = re.compile(
    r"\.(from|reply_?to|\w*url|expand|\w*behavior|confirm|payment_method_(?!types)\w+|automatic_payment_methods|metadata"
    r"|custom_data|off_session|error_on_requires_action|headers|tags|\w*callback|client_reference_id)\b",
    re.I,
)
_RECIPIENT = re.compile(r"\]\.(to|cc|bcc)\b", re.I)
_TOKEN = re.compile(r"‹[^›]*›|https?://[^\s\"'<>]+|\d+(?:[.,]\d+)*|[^\W\d]+")
_UNFILLED = re.compile(r"\{[\w.]+\}|\b(?:undefined|null|None|NaN)\b|\[object \w+\]")
"""What Python and JavaScript write where a value is missing."""
_STEPS_OF_A_LOG = 3
CHARGED, REFUNDED, _QUANTITY = (
    Place(Where.MONEY, f"{name} at the provider") for name in ("charged", "refunded", "quantity")
)


@dataclass(frozen=True)
class Difference:
    history: History
    place: Place
    before: Values
    after: Values
    material: bool
    inherited: bool = False
    """It was there, as large, before the history's last step."""
    is_gone: bool = False
    """No play of the new tree has the place."""

    @property
    def text(self) -> str:
        before, after = (_excerpt(one, other) for one, other in ((self.before, self.after), (self.after, self.before)))
        return f"{self.place.label} {before} -> {after}"

    @property
    def is_her_own(self) -> bool:
        """Whether it matters, and no number of earlier customers can explain it."""
        is_a_purchase = self.place.where is Where.MONEY and len(self.before) == len(self.after)
        is_done_to_others = self.place.where is Where.OTHERS and SHOWN_TO_HER not in self.after
        return self.material and (is_a_purchase or is_done_to_others or self.place.where is Where.GATE)


@dataclass
class Change:
    """The differences that have one cause, with the shortest history that shows it."""

    history: History | None
    material: bool
    differences: list[Difference] = field(default_factory=list)
    note: str = ""
    """What changed, where no history is needed to see it."""

    @property
    def text(self) -> str:
        told = [each for each in self.differences if each.material == self.material]
        told = list({(each.before, each.after): each for each in reversed(told)}.values())[::-1]
        more = f"; and {len(told) - 4} more" if len(told) > 4 else ""
        subject = f"{self.history.journey.name}: " if self.history else ""
        return self.note or subject + "; ".join(each.text for each in told[:4]) + more

    @property
    def may_come_of_others(self) -> bool:
        """Earlier customers may also have taken the last of what she orders again."""
        usual = {action.name for action in self.history.journey.actions} if self.history else ()
        answers = (each for each in self.differences if each.place.where is Where.ANSWER and each.place.path in usual)
        is_sold_out = any(REFUSED in (*each.before, *each.after) for each in answers)
        return is_sold_out or not any(each.is_her_own for each in self.differences)

    @property
    def id(self) -> str:
        """Bound to the values, so that accepting one price accepts no other."""
        said = sorted(str((each.place.path, each.before, each.after)) for each in self.differences if each.material)
        return hashlib.sha256(str([self.note, said or self.text]).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Context:
    """What is known of the two trees beyond one history."""

    old_places: Collection[Place]
    new_places: Collection[Place]
    """Every place that any play of that tree has."""
    edited_words: Collection[str]
    """The words on the diff's own lines."""
    logs: Collection[Place] = ()
    """The old tree's, as `logs_among` finds them."""


@dataclass(frozen=True)
class Marks:
    """The stories, event types and routes of a history."""

    every: frozenset[str] = frozenset()
    latest: frozenset[str] = frozenset()
    """Those since the longest shorter history that was compared."""


def differences_in(old: Play, new: Play, context: Context, earlier: Sequence[Difference] = ()) -> list[Difference]:
    """`earlier` are those of the longest history that this one starts with."""
    # An answer of 5xx on the old tree is no behaviour to keep.
    if old.doubts or new.doubts or any(FAILED in values for p, values in old.facts.items() if p.where is Where.ANSWER):
        return []
    places = differing(old.facts, new.facts, tuple(Where))
    # She sees nothing of others on a tree that has had none yet.
    places = [p for p in places if p in new.facts or values_at(old.facts, p) != (SHOWN_TO_HER,)]
    # A list of hers that was the same in every play, and now grows with each customer, shows her theirs.
    lists = (p for p, values in new.facts.items() if values == UNSTEADY and p.where is Where.VIEW and p.is_count)
    places += [place for place in lists if old.facts.get(place, UNSTEADY) != UNSTEADY]
    gaps = {each.place: _gap(each.before, each.after) for each in earlier}
    sides = ((place, values_at(old.facts, place), values_at(new.facts, place)) for place in places)
    return [
        Difference(
            old.history,
            p,
            before,
            after,
            _is_material(p, old, new, context),
            gaps.get(p) == _gap(before, after),
            p not in context.new_places,
        )
        for p, before, after in sides
    ]


def _gap(before: Values, after: Values) -> object:
    sums = amount(before), amount(after)
    if sums[0] is not None and sums[1] is not None:
        return round(sums[1] - sums[0], 6)
    return Counter(before) - Counter(after), Counter(after) - Counter(before)


def is_repair(difference: Difference, ruling: Ruling, marks: Marks, kept: Collection[Ruling]) -> bool:
    """Whether a violation that the diff repairs accounts for a difference.

    `kept` is what the old tree held on the way there.
    """
    history, place, faulty = difference.history, difference.place, ruling.history.clean
    if not ruling.history.is_calm and not (ruling.expected or (ruling.taints_all and ruling.triggers)):
        return False
    if history == faulty and place in ruling.expected:
        return alike(difference.after, ruling.expected[place])
    if difference.is_gone and place.where is Where.STORE and ruling.pattern == classes.DRIFT and place in ruling.places:
        return any(each.where in SHOWN for each in ruling.places)  # What was stored and went stale is now worked out.
    # Every journey starts with the same sign-up.
    follows = history.starts_with(faulty) or (faulty.stories == [Story.SIGN_UP] and history.steps[:1] == faulty.steps)
    # All replies are one type of event, so it is the text that brings the fault into another history.
    follows |= faulty.stories[-1:] == [Story.REPLY] and _says_the_same(history, faulty)
    # She tries another card only where the first one's refusal is no longer taken for a payment.
    follows |= bool(faulty.cards) and _is_of_a_try(place) and history.starts_with(faulty.cut(len(faulty.steps) - 1))
    if place.where is Where.MONEY and place != _QUANTITY and _was_right_with_this_option(history, ruling, kept):
        return False
    if not ruling.taints_all:
        related = place in ruling.places or (
            place.where not in (Where.MONEY, Where.OTHERS, Where.VIEW) and _echoes(place, ruling)
        )
        at_fault = marks.every if difference.inherited or place not in ruling.places else marks.latest
        is_triggered = (
            ruling.triggers <= at_fault if ruling.takes_all_triggers else not ruling.triggers.isdisjoint(at_fault)
        )
        # A debit that clears tells of the payment in other events.
        is_triggered |= ruling.takes_all_triggers and Story.DEBIT_CLEARS in at_fault
        # A quantity that is added and not set also adds a second subscription to the first.
        is_triggered |= ruling.pattern == classes.DRIFT and history.journey.recurring and _pays_twice(history)
        is_carried = follows and (difference.inherited or place not in ruling.places or not ruling.triggers)
        return related and (history == faulty or is_carried or is_triggered)
    # A refund that the history itself makes is none of the app's. The old tree may have stopped short of it.
    is_a_refund = place == REFUNDED and {Story.REFUND, Story.REFUND_PART}.isdisjoint(history.stories)
    if place not in ruling.places and (
        amount(difference.after) if is_a_refund else place.where is Where.OTHERS and difference.after
    ):
        return False
    if follows:
        return True
    if place.where is Where.MONEY and faulty.starts_with(history):
        return False  # It was paid before the fault had anything to do with it.
    is_held_here = any(
        (each.pattern, each.topic) == (ruling.pattern, ruling.topic)
        and (not ruling.places or not ruling.places.isdisjoint(each.places))
        for each in kept
    )
    # An app that pauses her itself may read the new standing before any event tells of it.
    is_paused = ruling.topic == Story.PAUSE and Story.PAUSE in marks.every
    return (is_paused or (bool(ruling.triggers) and ruling.triggers <= marks.every)) and not is_held_here


def moves_alike(difference: Difference, explained: Iterable[Difference]) -> bool:
    """Whether an answer's figure moves by just as much as a repaired one, which it then tells under another name."""
    own = _shifts(difference)
    states = (each for each in explained if each.place.where in STATE and not each.place.is_count)
    is_a_figure = difference.place.where is Where.ANSWER and len(own) == 1 and not difference.place.is_count
    return is_a_figure and any(_shifts(e) == own and difference.history.starts_with(e.history) for e in states)


def _shifts(difference: Difference) -> set[float]:
    before, after = difference.before, difference.after
    if len(before) != len(after) or amount(before) is None or amount(after) is None:
        return set()
    return {round(new - old, 6) for old, new in zip(before, after, strict=True)}


def _was_right_with_this_option(history: History, ruling: Ruling, kept: Collection[Ruling]) -> bool:
    """A fault that takes one value of a field accounts for nothing with another, with which the law held."""
    own, faulty = ({e[:2] for step in h.steps for e in getattr(step, "edits", ())} for h in (history, ruling.history))
    return bool(own & faulty) and any((each.kind, each.history) == (ruling.kind, history) for each in kept)


def _says_the_same(history: History, faulty: History) -> bool:
    opts_out = faulty.moves[-1][1].what.detail == OPT_OUT
    return faulty.last in history.steps or (opts_out and any(m.what.detail == OTHER_OPT_OUT for _, m in history.moves))


def _pays_twice(history: History) -> bool:
    return history.stories.count(Story.PAY) > 1 and Story.CANCEL not in history.stories


def _echoes(place: Place, ruling: Ruling) -> bool:
    """Whether it is the same field as one at which the fault shows, seen in an answer, a message or the store."""
    if place.where is Where.GATE or (
        place.where is Where.SENT and not place.is_count and not _RECIPIENT.search(place.path)
    ):
        return not any(each.where is Where.MONEY for each in ruling.places) and place.where is Where.GATE
    return any(each.path.rpartition(".")[2] == place.path.rpartition(".")[2] for each in ruling.places)


def grouped(differences: Iterable[Difference]) -> list[Change]:
    """A longer history shows the cause of a shorter one again, and maybe more of its consequences."""
    changes: list[Change] = []
    ordered = sorted(differences, key=lambda each: (not each.material, _length(each.history)))
    for history in dict.fromkeys(each.history for each in ordered):
        own = {each.place: each for each in ordered if each.history == history}
        found = [own[place] for place in by_prominence(own)]
        material = any(each.material for each in found)
        cause = next((change for change in changes if change.material >= material and _causes(change, found)), None)
        if cause is None:
            changes.append(cause := Change(history, material))
        known = {each.place for each in cause.differences}
        cause.differences += [each for each in found if each.place not in known]
    return changes


def _causes(change: Change, found: Sequence[Difference]) -> bool:
    if change.history and replace(found[0].history, trait=change.history.trait).starts_with(change.history):
        return True
    known = {each.place: each for each in change.differences}
    weighed = [each for each in found if each.material == change.material and each.place in known]
    if not change.material:
        return len(weighed) == len(found)
    return any(_in_proportion(known[each.place], each) for each in weighed)


def _in_proportion(one: Difference, other: Difference) -> bool:
    sums = [amount(values) for each in (one, other) for values in (each.before, each.after)]
    if one.place.is_count and one.place.where is Where.SENT and None not in sums:
        # Each step of a longer history may lose or gain the same call again.
        return len({(after or 0) > (before or 0) for before, after in (sums[:2], sums[2:])}) == 1
    if None in sums:
        return set(one.before) - set(one.after) <= set(other.before) and set(one.after) - set(one.before) <= set(
            other.after
        )
    a, b, c, d = (each or 0 for each in sums)
    return abs(a * d - b * c) < 1e-6


def _length(history: History) -> tuple[int, bool]:
    return len(history.steps), not history.is_plain or any(getattr(step, "edits", ()) for step in history.steps)


def _is_material(place: Place, old: Play, new: Play, context: Context) -> bool:
    before, after = values_at(old.facts, place), values_at(new.facts, place)
    is_new, is_gone = place not in context.old_places, place not in context.new_places
    match place.where:
        case Where.MONEY | Where.SENT if _is_of_a_try(place) and _confirms_apart(new) and not _confirms_apart(old):
            # One payment that is tried again takes the place of a payment for each try. The sums taken still count.
            return place.where is Where.MONEY and not set(after) <= set(before)
        case Where.MONEY if place in (CHARGED, REFUNDED):
            return amount(before) != amount(after) or len(before) == len(after)
        case Where.MONEY | Where.GATE:
            return True
        case Where.OTHERS:
            is_harm = not {"removed", SHOWN_TO_HER}.isdisjoint(after)
            return is_harm or (bool(after) and Place(Where.STORE, place.path) in context.old_places)
        case Where.SENT:
            return not is_telemetry(place) and _is_a_material_call(place, old, new, context)
        case Where.STORE:
            if is_gone:
                renamed = any(p.where is Where.STORE and p not in context.old_places for p in new.facts)
                return not renamed and (place.is_count or None not in before)
            is_shown = any(each.where in SHOWN for each in old.facts)
            is_aside = all(is_time(v) or v is None for v in (*before, *after)) or _gains_an_id(before, after)
            is_aside |= place.record in context.logs and _is_a_line_in_a_log(place, old, new)
            return not is_new and not (is_shown and is_aside)
    is_shared = place.where is Where.VIEW and place.path.startswith(tuple(new.history.journey.shared_pages))
    if is_shared and is_new and any(f"{ME}@" in str(value) for value in after):
        return True  # Whoever opens that page now sees her address.
    if place.where in (Where.VIEW, Where.ANSWER) and new.history.cards and _gains_an_id(before, after):
        return False  # Where her card did not pay, law 4 tells whether an id that she is shown is goods.
    if place.where is Where.ANSWER and (place.path.endswith(" status") or " refusal " in place.path):
        return False
    if place.where is Where.ANSWER and FAILED in after:
        return before.count("accepted") != after.count("accepted")
    return not is_new and not _is_wording(before, after, context, least_words=3) and not _adds_prose(place, old, new)


def _confirms_apart(play: Play) -> bool:
    return any(call.operation.endswith(".confirm") for done in play.done for call in done.calls)


def _is_of_a_try(place: Place) -> bool:
    if place.where is Where.MONEY:
        return place not in (CHARGED, REFUNDED)
    return place.is_count and " payment_intents." in place.path


def _gains_an_id(before: Values, after: Values) -> bool:
    return set(before) <= {None, "", ID} and set(after) == {ID} and len(before) == len(after)


def logs_among(pairs: Iterable[tuple[Play, Play]]) -> set[Place]:
    """The stored collections that grow whatever she does. An order's lines grow only with an order.

    Each pair is a play, and one that goes further.
    """
    grown_by: dict[Place, set[object]] = {}
    for shorter, longer in pairs:
        further = longer.history.steps[len(shorter.history.steps) :]
        what = next(
            (s.what.story if isinstance(s, Move) else s.action.name for s in further if isinstance(s, Move | Act)), None
        )
        for place, values in longer.facts.items():
            is_stored = place.where is Where.STORE and place.is_count
            if what and is_stored and (amount(values) or 0) > (amount(values_at(shorter.facts, place)) or 0):
                grown_by.setdefault(place, set()).add(what)
    return {place for place, steps in grown_by.items() if len(steps) >= _STEPS_OF_A_LOG}


def _is_a_line_in_a_log(place: Place, old: Play, new: Play) -> bool:
    """Among as many lines as before, a word that others had already. Any word, if the lines outnumber the steps."""
    before, after = values_at(old.facts, place), values_at(new.facts, place)
    if not (all(isinstance(value, str | None) for value in before) and len(before) == len(after)):
        return False
    return len(before) > len(old.history.moves if set(before) == set(after) else old.history.steps)


def _is_a_material_call(place: Place, old: Play, new: Play, context: Context) -> bool:
    operation = Place(Where.SENT, place.path[: place.path.index("[*]") + 3])
    before, after = values_at(old.facts, place), values_at(new.facts, place)
    fields = [each for each in {**old.facts, **new.facts} if each.path.startswith(operation.path)]
    is_message = any(_RECIPIENT.search(each.path) for each in fields)
    counts = [values_at(play.facts, operation)[0] for play in (old, new)]
    if counts[0] != counts[1]:
        texts = [each for each in fields if not each.is_count and len(values_at(new.facts, each)) == counts[1]]
        is_a_copy = counts[0] and all(
            set(values_at(new.facts, each)) == set(values_at(old.facts, each)) for each in texts
        )
        is_added = is_message and not is_a_copy and str(counts[1]) > str(counts[0])
        return not is_added and place == operation
    if _RECIPIENT.search(place.path):
        return True
    is_left_to_the_provider = place.path.endswith(".amount") and not (before and after) and old.standings
    if is_left_to_the_provider and not differing(old.facts, new.facts, [Where.MONEY]):
        return False
    if "." in place.path.partition(" ")[0] and not before and set(after) == {ID}:
        return False  # A host with no twin, such as one for analytics, is told an id where it was told nothing.
    if _MANNER.search(place.path) or place not in context.old_places:
        return False
    return not _is_wording(before, after, context, least_words=1 if is_message else 3)


def _is_wording(before: Values, after: Values, context: Context, *, least_words: int) -> bool:
    """Whether only words differ that the diff itself spells, with no figure replaced, and no date or link lost."""
    if len(before) != len(after) and least_words == 1:
        return False
    texts = [[v for v in one if v not in other] for one, other in ((before, after), (after, before))]
    if not all(
        isinstance(text, str) and len(text.split()) >= least_words for side in texts for text in side
    ) or not all(texts):
        return False
    if len(_UNFILLED.findall(" ".join(texts[1]))) > len(_UNFILLED.findall(" ".join(texts[0]))):
        return False
    old, new = (set(_TOKEN.findall(" ".join(side))) for side in texts)
    gone, come = ({token for token in tokens if not token.isalpha()} for tokens in (old - new, new - old))
    if (gone and come) or any(token.startswith(("http", "‹id", "‹time")) for token in gone):
        return False
    words = {token for token in old ^ new if token.isalpha()}
    return 2 * sum(word in context.edited_words for word in words) >= len(words) and (bool(words) or old == new)


def _adds_prose(place: Place, old: Play, new: Play) -> bool:
    """A page of text that only gains lines."""
    lines = Place(place.where, place.path.removesuffix(".") + ".")
    before, after = values_at(old.facts, lines), values_at(new.facts, lines)
    is_text = place.path.rstrip(".").endswith(" .items[*]") and all(isinstance(line, str) for line in (*before, *after))
    return (
        is_text and bool(before) and set(before) < set(after) and all(" " in line for line in set(after) - set(before))
    )


def _excerpt(values: Values, other: Values) -> str:
    """Of a long text, the part around where it starts to differ."""
    own, theirs = (
        [value for value in one if value not in two] or list(one) for one, two in ((values, other), (other, values))
    )
    if not (own and theirs and isinstance(own[0], str) and isinstance(theirs[0], str)):
        return shown(values)
    start = next((n for n, pair in enumerate(zip(own[0], theirs[0], strict=False)) if pair[0] != pair[1]), 0)
    text = own[0] if start < 40 else f"...{own[0][start - 20 :]}"
    return shown((f'"{text}"' if " " in text else text, *own[1:]))


def route_changes(
    old: Collection[str], new: Collection[str], renamed: dict[str, str], hooks: Collection[str]
) -> Iterator[Change]:
    for name in sorted(set(old) - set(new)):
        if name in renamed:
            # The provider goes on sending to the old address until someone changes it there.
            yield Change(None, name in hooks, note=f"{name} is now {renamed[name]}")
        else:
            yield Change(None, True, note=f"{name} is gone")
    for name in sorted(set(new) - set(old) - set(renamed.values())):
        yield Change(None, False, note=f"{name} is new")
