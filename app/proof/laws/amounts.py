"""Part of law 4. The provider asks for the order's total, and the goods are those that were ordered."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from app.proof.classes import AMOUNT
from app.proof.history.play import Play, Plays
from app.proof.history.steps import AT_ANOTHER_PRICE, WITH_CENTS, Act, Again, History, further_requests, opening
from app.proof.laws.goods import Goods, goods_of
from app.proof.laws.ruling import TOTAL, Ruling, Weight, held, violated
from app.proof.observe.places import OUTCOME, STATE, Facts, Place, Where, contrast, differing, grew, is_number, listing
from app.proof.plan import Story
from app.source.files import nouns
from app.twin.pages import WITHOUT_DECIMALS

CHANGED_ORDER, FRACTION = "changed order", "fraction"
_FORMS = {Story.PAY_WITH_COUPON: "coupon", Story.PAY_WITH_TAX: "tax"}
_OF_A_LINE = re.compile(r"items\[\*\]($|\.quantity$|\.price_data\.(unit_amount|currency|product_data))")
_UNITS = {"cent", "pence", "minor", "amount", "price", "order", "grand"}
_DECIMAL = re.compile(r"(?<![\d.])\d[\d,]*\.\d\d(?![\d.])")


def amounts_are_the_orders(history: History, plays: Plays) -> Iterator[Ruling]:
    stories = [story for story in history.stories if story is not Story.SIGN_UP]
    if not (history.journey.seller and history.is_calm):
        return
    play, start = plays(history), opening(history.journey)
    if not (play.is_sound and play.standings):
        return
    tried = start.with_step(-1, replace(start.last, card="declined")) if isinstance(start.last, Act) else start
    if stories == [Story.PAY] and any(history.starts_with(each.then(Again(different=True))) for each in (start, tried)):
        yield from _follows_the_order(play, plays)
    yield from _to_the_cent(play)
    if len(play.standings) > 1 or further_requests(history):
        return
    if set(stories) <= {Story.PAY}:
        yield from _own_total(play)
        yield from _named_total(play)
    elif len(stories) == 1 and stories[0] in AT_ANOTHER_PRICE and (goods := goods_of(history, plays)):
        yield from _face_value(play, goods, _FORMS[stories[0]])


def _to_the_cent(play: Play) -> Iterator[Ruling]:
    edits = (edit for step in play.history.steps for edit in getattr(step, "edits", ()))
    if not (given := next((edit.template for edit in edits if edit.template in WITH_CENTS), None)):
        return
    right, asked = round(given * 100), play.standings[-1].due
    if asked == right - 1:
        yield violated(AMOUNT, play, f"The provider asks for {asked} in minor units, not {right}.", topic=FRACTION)
    elif asked == right:
        yield held(AMOUNT, play, f"The provider asks for {asked} in minor units.", topic=FRACTION)


def _follows_the_order(play: Play, plays: Plays) -> Iterator[Ruling]:
    """Having been to the payment page before she changed her order makes no difference to what it costs."""
    history, start = play.history, opening(play.history.journey)
    at_once = replace(history, steps=(*start.steps[:-1], *history.steps[len(start.steps) :]))
    first, direct = plays(start), plays(at_once)
    steps = (done for each in (play, direct) for done in each.done if not getattr(done.step, "card", None))
    if not (direct.is_sound and direct.standings and all(done.worked for done in steps)):
        return
    asked, right = play.standings[-1].due, direct.standings[-1].due
    if not first.standings or first.standings[-1].due == right:
        return
    if asked == right:
        yield held(AMOUNT, play, f"The provider asks for the new total, {asked}.", topic=CHANGED_ORDER)
    elif asked == first.standings[-1].due:
        detail = f"The provider still asks for {asked}, and the order now comes to {right}."
        yield violated(AMOUNT, play, detail, topic=CHANGED_ORDER, taints_all=True)


def _face_value(play: Play, goods: Goods, topic: str) -> Iterator[Ruling]:
    """A balance grows by what was bought, whatever was paid for it. One that tallies her spending need not."""
    unpaid, full = goods.unpaid, goods.paid.facts
    balances = [p for p in goods.access if p in unpaid and not p.is_count and grew(unpaid, full, p)]
    if not balances or play.standings[-1].charged == goods.paid.standings[-1].charged:
        return
    apart = differing(play.facts, full, STATE)
    if wrong := [place for place in balances if place in apart]:
        detail = f"She got other than she bought: {contrast(wrong, play.facts, full)}."
        yield violated(AMOUNT, play, detail, apart, Weight.IF_ASKED, topic, triggers=[play.history.stories[-1]])
    else:
        yield held(AMOUNT, play, f"She got what she bought: {listing(balances, play.facts)}.", balances, topic)


def _makes_up(due: int, sent: list[int], play: Play) -> bool:
    """Whether figures that the app sent are the price of one line, or of several."""
    prices = [each for each in sent if each >= 50]
    are_lines = len(prices) > 1 and sum(prices) <= due <= max(prices) * play.standings[0].quantity
    return are_lines or any(due % price == 0 for price in prices)


def as_a_figure(value: Any) -> float:
    """An exact decimal is sent as text."""
    return float(value) if is_number(value) or re.fullmatch(r"[1-9]\d{0,7}", str(value)) else 0


def written_in(facts: Facts, minor: int) -> dict[Place, list[int]]:
    """The sums that are spelled with two decimals, in minor units."""
    found = {
        place: [text for value in values for text in _DECIMAL.findall(str(value))] for place, values in facts.items()
    }
    return {p: [round(float(text.replace(",", "")) * minor) for text in texts] for p, texts in found.items() if texts}


def figures_in(facts: Facts, minor: int) -> dict[Place, list[int]]:
    """Each figure, taken for either unit."""
    found = {place: [each for each in map(as_a_figure, values) if each >= 5] for place, values in facts.items()}
    return {
        p: [round(each * unit) for each in figures for unit in (1, minor)] for p, figures in found.items() if figures
    }


def _own_total(play: Play) -> Iterator[Ruling]:
    """The amount at the provider is one that the app itself states for this order."""
    due, journey = play.standings[0].due, play.history.journey
    minor = minor_units(play.standings[0].currency)
    asked = [
        p
        for p, v in play.facts.items()
        if p.where is Where.SENT and _makes_up(due, [int(each) for each in v if str(each).isdigit()], play)
    ]
    own = {p: v for p, v in play.facts.items() if p.where in (Where.ANSWER, Where.VIEW, Where.STORE) and not p.is_count}
    own = {p: v for p, v in own.items() if not p.path.endswith(" status") and p not in play.relative}
    is_varied = any(getattr(step, "edits", ()) for step in play.history.steps)
    if is_varied:
        # A page that quotes a price was asked about her usual order, and this one is another.
        quotes = tuple(f"{call.name} " for call in journey.reads if call.query)
        own = {place: values for place, values in own.items() if not place.path.startswith(quotes)}
    catalogue = {p: own.pop(p) for p in list(own) if p.where is Where.VIEW and "{" not in p.path}
    written = written_in(own, minor)
    stated = written or figures_in(own, minor)
    if is_listed := not stated and minor == 1:
        # Among a catalogue's many figures, only a hundredfold one says anything.
        stated = figures_in(catalogue, minor)
    if not (asked and stated) or journey.is_made_up:
        return
    quantities = {1, play.standings[0].quantity}
    money = [place for place in play.facts if place.where is Where.MONEY and due in play.facts[place]]
    if matching := [
        place for place, sums in stated.items() if any(each * n == due for each in sums for n in quantities)
    ]:
        yield held(AMOUNT, play, f"The provider asks for {due}, and {listing(matching, play.facts, 1)}.", money)
        return
    echoes = [p for p, v in play.facts.items() if p.where in OUTCOME and due in v]
    hundredfold = any(
        due in (each * 100, each / 100) for sums in (written if minor > 1 else stated).values() for each in sums
    )
    # A figure that the driver has raised may be a quantity, and no sum.
    if (is_listed or (is_varied and not written)) and not hundredfold:
        return
    detail = f"The provider asks for {due} in minor units, but {listing(stated, play.facts)}."
    ruling = violated(
        AMOUNT, play, detail, money, Weight.SURE if hundredfold else Weight.IF_ASKED, triggers=[journey.name]
    )
    yield replace(ruling, places=frozenset([*places_of_the_sum(play), *asked, *echoes]))


def _named_total(play: Play) -> Iterator[Ruling]:
    """Its lines may add up to what is asked for, with delivery left out. Only a name tells a total from a subtotal."""
    due, journey = play.standings[0].due, play.history.journey
    minor = minor_units(play.standings[0].currency)
    asked = (p for p in play.facts if p.where is Where.STORE or p.path.startswith(f"{journey.name} ."))
    named = {p: play.facts[p] for p in asked if is_a_total(p)}
    totals = figures_in(named, minor) | written_in(named, minor)
    if not (due and totals) or journey.is_made_up:
        return
    if matching := [place for place, sums in totals.items() if due in sums]:
        yield held(AMOUNT, play, f"The provider asks for {due}, and {listing(matching, play.facts, 1)}.", topic=TOTAL)
    else:
        detail = f"The provider asks for {due} in minor units, but {listing(totals, play.facts)}."
        places = [*places_of_the_sum(play), *(p for p, v in play.facts.items() if p.where in OUTCOME and due in v)]
        yield violated(AMOUNT, play, detail, places, Weight.IF_ASKED, TOTAL, triggers=[journey.name])


def minor_units(currency: str) -> int:
    return 1 if currency.lower() in WITHOUT_DECIMALS else 100


def is_a_total(place: Place) -> bool:
    return nouns(place.path.rpartition(".")[2]) - _UNITS == {"total"}


def places_of_the_sum(play: Play) -> list[Place]:
    """A repair may make up the total of other lines."""
    every = [place for place in play.facts if place.where is Where.MONEY and is_number(play.facts[place][0])]
    lines = [place for place in play.facts if place.where is Where.SENT and _OF_A_LINE.search(place.path)]
    return [*every, Place(Where.MONEY, "refunded at the provider"), *lines]
