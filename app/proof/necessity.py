"""Whether a lone edit of existing code does anything that was seen: the tree is played without it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial

from app.proof import classes
from app.proof.examination import Examination
from app.proof.history.plays import TreePlays
from app.proof.history.steps import Deploy, History
from app.proof.judge.differences import Context, Difference, differences_in
from app.proof.judge.evidence import Evidence
from app.proof.laws.ruling import Weight
from app.proof.observe.places import Place, Where, differing
from app.proof.ports import CannotRun
from app.proof.sides import TreeFailed, on_each
from app.proof.tree import RunningTree
from app.source.edits import Edits
from app.source.tweaks import Tweak, tweaks_of

MOST_TWEAKS = 3
_MOST_HISTORIES = 16
_STOP_ALL = (classes.REJECTED, classes.CRASHES, classes.FAILS_TO_START)
_HER_OWN = tuple(where for where in Where if where is not Where.OTHERS)
"""What she sees of others depends on who came before, and a tree that has just started has had nobody."""

Variant = Callable[[str, str], AbstractContextManager[RunningTree]]
"""Boots the new tree with another text in one file. Raises TreeFailed."""


def unexplained(
    edits: Edits, old: Examination | None, new: Examination, evidence: Evidence, variant: Variant
) -> Iterator[tuple[Tweak, Difference | None]]:
    """Those that no repair needs, and that either change something material, or nothing that was seen."""
    # Where the fault kept the old tree from its work, the tree without an edit is all there is to compare it with.
    dead = [each.history for each in evidence.repaired if each.pattern in _STOP_ALL and each.taints_all]
    for tweak in [each for each in tweaks_of(edits) if each.is_lone or dead][:MOST_TWEAKS]:
        if tweak.file not in new.tree.loaded:
            continue
        try:
            with variant(tweak.file, tweak.undone(edits)) as tree:
                tree.stand_in_for(new.tree)
                without = Examination(tree)
                effects = _effects(without, old, new, _telling_histories(new, evidence))
        except (TreeFailed, CannotRun):
            continue
        if effects is None:
            continue
        own = [each for each in evidence.differences if effects.get((each.history, each.place)) and tweak.is_lone]
        for history in dict.fromkeys(h for h, _ in effects if any(h.starts_with(each.clean) for each in dead)):
            plays = without.plays(history), new.plays(history)
            context = Context(plays[0].facts, plays[1].facts, edits.words)
            own += [each for each in differences_in(*plays, context) if (history, each.place) in effects]
        if (effect := next((each for each in own if each.material), None)) or (tweak.is_lone and not effects):
            yield tweak, effect


def _telling_histories(new: Examination, evidence: Evidence) -> list[History]:
    """The shortest of each repair, fault, place that differs and law, then the first that were played."""
    repairs = {(each.pattern, each.topic, each.history.journey): each.history for each in reversed(evidence.repaired)}
    places = {each.place: each.history for each in reversed(evidence.differences)}
    kept = (each for each in reversed(evidence.new) if each.state == "held" and not each.history.is_calm)
    laws = {each.pattern: each.history for each in kept if not each.topic}
    unseen = (each for each in reversed(evidence.remaining) if each.weight is Weight.SURE and each.history.is_calm)
    faults = {each.pattern: each.history for each in unseen}
    telling = (history for each in (repairs, faults, places, laws) for history in reversed(each.values()))
    histories = dict.fromkeys([*telling, *new.plays.histories])
    return [each for each in histories if each in new and Deploy() not in each.steps][:_MOST_HISTORIES]


def _effects(
    without: Examination, old: Examination | None, new: Examination, histories: Sequence[History]
) -> dict[tuple[History, Place], bool] | None:
    """Where the edit shows, and whether it alone makes the trees differ there. None if a law needs it."""
    without.learn_the_names()
    effects: dict[tuple[History, Place], bool] = {}
    remaining = {each.key for each in new.rulings() if each.is_violated}
    for history in histories:
        without.examine([history])
        if without.confirmed_faults(lambda each: each.key not in remaining):
            return None
        if places := _apart(without, new, history):
            # A code that is drawn anew in every play is no effect.
            on_each([without.plays, new.plays], partial(TreePlays.steady, histories=[history]))
            places = _apart(without, new, history)
        if old and history in old.plays:
            places &= _apart(old, new, history)
        places -= {place for _, place in effects}
        if places and not history.is_racy:
            # A tally may differ by how many customers each tree has had.
            on_each([without.plays, new.plays], partial(TreePlays.play_afresh, history=history))
            places &= _apart(without, new, history)
        of_the_rest = _apart(without, old, history) if places and old and history in old.plays else places
        effects |= {(history, place): place not in of_the_rest for place in places}
    return effects


def _apart(one: Examination, other: Examination, history: History) -> set[Place]:
    """A value that only one of them has taken for a name may still be the same value."""
    masked = set(differing(one.plays(history).facts, other.plays(history).facts, _HER_OWN))
    return masked & set(differing(one.plays.as_seen(history), other.plays.as_seen(history), _HER_OWN))
