"""Part of law 3. A change of plan that she asks of the app gives her the plan that she is then billed for."""

from collections.abc import Iterator
from dataclasses import replace

from app.proof.classes import DRIFT
from app.proof.history.play import Plays
from app.proof.history.steps import Act, History, at_the_seller, paid
from app.proof.laws.ruling import Ruling, Weight, held, telling, violated
from app.proof.laws.standing import depends_on
from app.proof.observe.places import STATE, alike, amount, contrast, differing, listing, values_at
from app.proof.plan import Story

SWITCH = "own switch"


def a_switch_gives_the_other_plan(history: History, plays: Plays) -> Iterator[Ruling]:
    journey, full = history.journey, paid(history.journey)
    if not (journey.sells_other_price and history.is_calm and history.starts_with(full)):
        return
    heard = history.last == at_the_seller(journey, Story.CATCH_UP)
    further = history.steps[len(full.steps) : len(history.steps) - heard]
    if not (1 <= len(further) <= 2 and isinstance(further[0], Act) and isinstance(request := further[-1], Act)):
        return
    # An earlier request may have added an item, so it is the last one alone that shows which plan it asks for.
    four = [plays(each) for each in (full, full.then(request), paid(journey, variant=1), history)]
    first, alone, direct, play = four
    if not all(each.is_sound and [one.status for one in each.standings] == ["active"] for each in four):
        return
    is_a_switch = first.standings[0].price != alone.standings[0].price == direct.standings[0].price
    if not (is_a_switch and all(done.worked for done in play.done)):
        return
    # A balance may rightly keep what the first plan gave, and a record of the first purchase stays.
    names = [p for p in depends_on(first, direct) if not p.is_count and amount(values_at(direct.facts, p)) is None]
    names = [p for p in telling(names) if len(values_at(play.facts, p)) == len(values_at(direct.facts, p)) == 1]
    moving = [p for p in names if not alike(values_at(play.facts, p), values_at(first.facts, p))]
    # Until the provider tells of it, nothing need have moved.
    judged = moving or (names if heard else [])
    if wrong := [p for p in judged if not alike(values_at(play.facts, p), values_at(direct.facts, p))]:
        detail = f"She holds other than the plan that she is billed for: {contrast(wrong, play.facts, direct.facts)}."
        ruling = violated(DRIFT, play, detail, wrong, Weight.IF_ASKED, SWITCH, triggers=[request.action.name])
        yield replace(ruling, places=frozenset([*wrong, *differing(play.facts, direct.facts, STATE)]))
    elif judged:
        detail = f"She holds the plan that she is billed for: {listing(judged, play.facts)}."
        yield held(DRIFT, play, detail, judged, SWITCH)
