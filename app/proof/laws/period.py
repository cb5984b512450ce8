"""Part of law 3. An app that keeps the end of a paid period keeps one that lies ahead, and moves it with a renewal."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace

from app.proof.classes import NOT_FULFILLED
from app.proof.explore.stories import OF_A_SUBSCRIPTION
from app.proof.history.play import Play, Plays
from app.proof.history.steps import History, Move, paid
from app.proof.laws.ruling import PERIOD, Ruling, Weight, held, violated
from app.proof.observe.normalise import is_ahead, is_time
from app.proof.observe.places import STATE, Place, listing, values_at
from app.proof.plan import Story

_DRIFT_IN_DAYS = 366


def the_paid_period_is_known(history: History, plays: Plays) -> Iterator[Ruling]:
    journey, first = history.journey, paid(history.journey)
    renews = history.starts_with(first) and isinstance(history.last, Move) and history.stories[-1] is Story.RENEW
    if not (journey.recurring and journey.seller and history.is_calm and (history == first or renews)):
        return
    play = plays(history)
    if not play.is_sound or [each.status for each in play.standings] != ["active"]:
        return
    ahead = _times_ahead(play)
    if not ahead:
        if past := [p for p, values in play.facts.items() if p.where in STATE and any(map(_is_the_epoch, values))]:
            detail = f"The period is paid for, but {listing(past, play.facts)}, which is in 1970."
            yield replace(_violated(play, detail, past), weight=Weight.QUESTION)
        elif blank := [p for p, values in play.facts.items() if p.where in STATE and any(map(_may_be_a_time, values))]:
            yield _violated(play, "The period is paid for, but no time that the app keeps or shows lies ahead.", blank)
    elif not renews:
        yield held(NOT_FULFILLED, play, f"It has the period's end: {listing(ahead, play.facts)}.", ahead, PERIOD)
    elif play.done[-1].exchanges and (before := plays(history.cut(len(history.steps) - 1))).is_sound:
        if moved := [place for place in ahead if values_at(before.facts, place) != play.facts[place]]:
            yield held(NOT_FULFILLED, play, f"The period's end moved: {listing(moved, play.facts)}.", moved, PERIOD)
        else:
            yield _violated(play, f"The next period is paid for, but {listing(ahead, play.facts)}, as before.", ahead)


def _times_ahead(play: Play) -> list[Place]:
    return [place for place, values in play.facts.items() if place.where in STATE and any(map(is_ahead, values))]


def _is_the_epoch(value: object) -> bool:
    """What is made of a time that was missing."""
    found = re.search(r"‹time -(\d+) days›", str(value))
    return found is not None and abs(int(found[1]) - time.time() / 86400) < _DRIFT_IN_DAYS


def _may_be_a_time(value: object) -> bool:
    return value is None or is_time(value)


def _violated(play: Play, detail: str, times: list[Place]) -> Ruling:
    """A flag beside such a time may follow from it."""
    holders = {place.holder for place in times}
    flags = [p for p, values in play.facts.items() if p.holder in holders and any(each is False for each in values)]
    ruling = violated(NOT_FULFILLED, play, detail, [*times, *flags], Weight.IF_ASKED, PERIOD)
    return replace(ruling, triggers=frozenset([Story.PAY, Story.PAY_BY_DEBIT, Story.RESUME, *OF_A_SUBSCRIPTION]))
