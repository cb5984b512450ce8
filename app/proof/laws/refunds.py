"""Part of law 4. A refund returns the sum that was meant, and undoes no more than that."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from app.proof.classes import AMOUNT, PARTIAL_REFUND
from app.proof.explore.walk import Exchange
from app.proof.history.play import Play, Plays
from app.proof.history.steps import Act, History, Move, paid
from app.proof.laws.amounts import as_a_figure
from app.proof.laws.goods import Goods
from app.proof.laws.ruling import Ruling, Weight, held, violated
from app.proof.observe.places import STATE, Place, Where, amount, contrast, differing, grew, listing, values_at
from app.proof.plan import Call, Happening, Story
from app.proof.twins import decoded

EVERY_PAYMENT = "every payment"
_LEAST_SUM = 100
"""In minor units. A smaller figure is more likely a count."""


def refunds_are_as_stated(history: History, plays: Plays) -> Iterator[Ruling]:
    """What a request makes the provider return is the part that it names, or else the sum that the app notes."""
    full, seller = paid(history.journey), history.journey.seller
    act, later, *_ = (*history.steps[len(full.steps) :], None, None)
    if isinstance(act, Act) and isinstance(later, Act) and later.action is act.action and later.edits:
        full, act = full.then(act), later  # After an earlier part.
    if not (seller and isinstance(act, Act) and act.manner == "plain" and history.is_calm):
        return
    if history not in (full.then(act), full.then(act, Move(Happening(seller, Story.CATCH_UP)))):
        return
    before, play = plays(full), plays(history)
    if not (before.is_sound and play.is_sound and len(play.standings) == 1 == len(before.standings)):
        return
    exchanges, standing = play.done[len(full.steps)].exchanges, play.standings[0]
    standing = replace(standing, refunded=standing.refunded - before.standings[0].refunded)
    asked = _part_asked(act, exchanges[-1], standing.charged) if exchanges else None
    if not (standing.refunded or asked == 0):
        return
    sums = {asked, round(asked * 100)} if asked is not None else _noted(before, plays(full.then(act)))
    places = [p for p in play.facts if p.where is Where.MONEY or (p.where is Where.SENT and "refund" in p.path)]
    if standing.refunded in sums:
        for pattern in (PARTIAL_REFUND, AMOUNT):
            yield held(pattern, play, f"The provider returned {standing.refunded} in minor units.", places)
    elif sums := sums if asked is not None else _of_her_goods(sums, before):
        pattern = PARTIAL_REFUND if play.standings[0].refunded == standing.charged else AMOUNT
        meant = f"{asked:g} was asked for" if asked is not None else f"the app notes {max(sums):g}"
        detail = f"The provider returned {standing.refunded} of {standing.charged} in minor units, and {meant}."
        yield violated(pattern, play, detail, places, Weight.QUESTION, triggers=[act.action.name], taints_all=True)


def _part_asked(act: Act, exchange: Exchange, charged: int) -> float | None:
    """The sum in a request, if it is less than the payment in either unit."""
    body = decoded(exchange.request.body, exchange.request.headers.get("content-type", ""))
    names = act.action.sums if isinstance(act.action, Call) and isinstance(body, dict) else []
    figures = [float(text) for name in names if (text := str(body.get(name))).replace(".", "", 1).isdecimal()]
    return next((each for each in figures if each * 100 < charged), None)


def _noted(before: Play, play: Play) -> set[float]:
    """The sums that the request brought into what the app answers, shows or stores, each taken for either unit."""
    figures: set[float] = set()
    for place in differing(before.facts, play.facts, (*STATE, Where.ANSWER)):
        if not (place.is_count or place.path.endswith(" status") or place in play.relative):
            old, new = (values_at(each.facts, place) for each in (before, play))
            figures |= {as_a_figure(value) for value in Counter(new) - Counter(old)}
            figures.add(abs((amount(new) or 0) - (amount(old) or 0)))
    sums = {round(each * unit) for each in figures if each >= 5 for unit in (1, 100)}
    return {each for each in sums if _LEAST_SUM <= each <= before.standings[0].charged}


def _of_her_goods(sums: set[float], bought: Play) -> set[float]:
    """Those that some of what she bought would cost. Another figure may be her credits, or a fee."""
    sent = (value for place, values in bought.facts.items() if place.where is Where.SENT for value in values)
    prices = {*map(as_a_figure, sent), bought.standings[0].charged / bought.history.quantity}
    return {each for each in sums if any(price >= _LEAST_SUM and each % price == 0 for price in prices)}


def one_payment_is_not_all(play: Play, goods: Goods, plays: Plays) -> Iterator[Ruling]:
    """Where each payment has a record that its refund marks, a refund of one of two marks one."""
    history, once = play.history, goods.paid.facts
    single = plays(goods.paid.history.then(Move(Happening(history.journey.seller or "", Story.REFUND))))
    both = plays(history.cut(len(history.steps) - 1))
    if not (single.is_sound and both.is_sound):
        return
    changed = (place for place in differing(once, single.facts, STATE) if place.record and not place.is_count)
    marks = [p for p in changed if len(values_at(once, p)) == 1 and values_at(both.facts, p) == once[p] * 2]
    if wrong := [p for p in marks if p in single.facts and values_at(play.facts, p) == single.facts[p] * 2]:
        detail = f"One of her two payments was refunded, and {listing(wrong, play.facts)}."
        yield violated(PARTIAL_REFUND, play, detail, wrong, Weight.QUESTION, EVERY_PAYMENT, taints_all=True)
    elif marks:
        yield held(
            PARTIAL_REFUND, play, f"Her other payment stands: {listing(marks, play.facts)}.", marks, EVERY_PAYMENT
        )


def part_is_not_the_whole(play: Play, goods: Goods, plays: Plays) -> Iterator[Ruling]:
    position, move = play.history.moves[-1]
    whole = plays(play.history.with_step(position, replace(move, what=replace(move.what, story=Story.REFUND))))
    undone = [place for place in goods.access if whole.is_sound and not goods.kept(whole.facts, place)]
    if not undone:
        return
    if any(place in undone for place in differing(whole.facts, play.facts, STATE)):
        yield held(PARTIAL_REFUND, play, f"It was told from a whole one: {listing(undone, play.facts)}.", undone)
    else:
        detail = f"Only a part was refunded, and {listing(undone, play.facts)}, as after a refund of it all."
        yield violated(
            PARTIAL_REFUND, play, detail, undone, Weight.QUESTION, triggers=[Story.REFUND_PART], taints_all=True
        )


def parts_make_the_whole(play: Play, goods: Goods, plays: Plays) -> Iterator[Ruling]:
    whole, topic = plays(goods.paid.history.then(play.history.steps[-1])), "parts"
    undone = [p for p in goods.access if not p.is_count and whole.is_sound and not goods.kept(whole.facts, p)]

    # A running total of what was refunded.
    totals = differing(goods.paid.facts, whole.facts, STATE) if whole.is_sound else []
    undone += [p for p in totals if not p.is_count and p in goods.paid.facts and grew(goods.paid.facts, whole.facts, p)]

    def ends_alike(place: Place) -> bool:
        one, other = (values_at(each.facts, place) for each in (play, whole))
        return set(one) == set(other) or (amount(one) is not None and amount(one) == amount(other))

    if wrong := [place for place in undone if not ends_alike(place)]:
        detail = f"Refunded in two parts, it did not end as at once: {contrast(wrong, play.facts, whole.facts)}."
        places = differing(play.facts, whole.facts, STATE)
        triggers = play.done[-1].event_types
        yield violated(PARTIAL_REFUND, play, detail, [*wrong, *places], Weight.QUESTION, topic, triggers=triggers)
    elif undone:
        yield held(PARTIAL_REFUND, play, f"It ended as one refund does: {listing(undone, play.facts)}.", undone, topic)
