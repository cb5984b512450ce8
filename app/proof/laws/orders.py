"""Part of law 4. An order costs what it was quoted at, and gives what its lines would give apart."""

from collections.abc import Iterator
from dataclasses import replace

from app.proof.classes import AMOUNT, NOT_FULFILLED
from app.proof.history.orders import baskets, the_usual_quote
from app.proof.history.play import Play, Plays
from app.proof.history.steps import History, opening
from app.proof.laws.amounts import figures_in, is_a_total, minor_units, places_of_the_sum, written_in
from app.proof.laws.ruling import Ruling, Weight, held, violated
from app.proof.observe.places import STATE, Place, Where, amount, by_prominence, differing, listing, values_at

QUOTE, BASKET = "quote", "basket"


def the_quote_is_the_price(history: History, plays: Plays) -> Iterator[Ruling]:
    """A request is a quote where its answer holds the price of the usual order."""
    if not (history.is_calm and (usual := the_usual_quote(history))):
        return
    play, fields = plays(history), _holding_the_price(plays(usual))
    if not (fields and play.is_sound and play.standings and all(done.worked for done in play.done)):
        return
    # With no discount, the list price is the total too.
    due, fields = play.standings[-1].due, [place for place in fields if is_a_total(place)] or fields
    if matching := [place for place in _holding_the_price(play) if place in fields]:
        detail = f"The provider asks for {due}, and {listing(matching, play.facts, 1)}."
        yield held(AMOUNT, play, detail, topic=QUOTE)
    else:
        detail = f"The provider asks for {due} in minor units, but {listing(fields, play.facts)}."
        places, triggers = places_of_the_sum(play), [history.journey.name]
        yield violated(AMOUNT, play, detail, places, Weight.QUESTION, QUOTE, triggers=triggers)


def _holding_the_price(play: Play) -> list[Place]:
    if not (play.is_sound and play.standings and all(done.worked for done in play.done)):
        return []
    standing, quote = play.standings[-1], f"{play.done[-2].exchanges[-1].title} ."
    minor = minor_units(standing.currency)
    answer = {p: values for p, values in play.facts.items() if p.where is Where.ANSWER and p.path.startswith(quote)}
    stated = figures_in(answer, minor) | written_in(answer, minor)
    return [place for place, sums in stated.items() if standing.due in sums]


def a_basket_is_its_lines(history: History, plays: Plays) -> Iterator[Ruling]:
    """A bundle may rightly give more, and what each order gives alike may be given once."""
    basket = next((each for each in baskets(history.journey) if each.both == history), None)
    if basket is None or not all(plays(each).is_sound and all(d.worked for d in plays(each).done) for each in basket):
        return
    both, first, second = (_gains(plays(each), plays) for each in basket)
    apart = {place: round(first.get(place, 0) + second.get(place, 0), 6) for place in {**first, **second}}
    flat = {place for place in first if first[place] == second.get(place) == both.get(place)}
    play, sums = plays(history), by_prominence(apart.keys() - flat)
    if wrong := [place for place in sums if both.get(place, 0) != apart[place]]:
        got, right = both.get(wrong[0], 0), apart[wrong[0]]
        detail = f"It moved {wrong[0].label} by {got:g}, and its lines, each bought alone, by {right:g}."
        pattern = AMOUNT if abs(got) > abs(right) else NOT_FULFILLED
        ruling = violated(pattern, play, detail, wrong, Weight.IF_ASKED, BASKET, triggers=[history.journey.name])
        single = (place for place in wrong if len(values_at(play.facts, place)) == 1)
        rightly = {p: (round(play.facts[p][0] - both.get(p, 0) + apart[p], 6),) for p in single}
        yield replace(ruling, expected=rightly)
    elif sums:
        ruling = held(AMOUNT, play, f"It gave what its lines give apart: {listing(sums, play.facts)}.", sums, BASKET)
        yield from (ruling, replace(ruling, pattern=NOT_FULFILLED))


def _gains(play: Play, plays: Plays) -> dict[Place, float]:
    """By how much the payment moved each figure."""
    unpaid = plays(play.history.cut(len(opening(play.history.journey).steps))).facts
    changed = (place for place in differing(unpaid, play.facts, STATE) if not place.is_count)
    sums = {place: (amount(values_at(unpaid, place)), amount(values_at(play.facts, place))) for place in changed}
    return {place: round(new - old, 6) for place, (old, new) in sums.items() if old is not None and new is not None}
