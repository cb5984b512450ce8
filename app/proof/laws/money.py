"""Law 4. Money and goods match."""

from collections.abc import Iterator
from dataclasses import replace

from app.proof.classes import (
    COUNTED_TWICE,
    DECLINE,
    DUPLICATE,
    NOT_FULFILLED,
    UNPAID,
)
from app.proof.explore.walk import signs_in
from app.proof.history.play import ACCEPTED, Play, Plays
from app.proof.history.steps import (
    PAYMENTS,
    Act,
    Again,
    Delivery,
    History,
    Move,
    Release,
    Retry,
    Return,
    further_requests,
    opening,
    paid,
)
from app.proof.laws.billing import (
    a_seat_goes_with_its_member,
    a_switch_keeps_the_quantity,
    billing_ends_too,
    one_customer,
    one_subscription,
    one_trial,
)
from app.proof.laws.goods import Goods, goods_of
from app.proof.laws.refunds import one_payment_is_not_all, part_is_not_the_whole, parts_make_the_whole
from app.proof.laws.ruling import ALLOWANCE, Ruling, Weight, held, idle, sure_if, telling, violated
from app.proof.observe.look import OPENS
from app.proof.observe.normalise import ID, is_time
from app.proof.observe.places import (
    OUTCOME,
    SHOWN,
    STATE,
    Facts,
    Place,
    Where,
    amount,
    contrast,
    differing,
    grew,
    listing,
    values_at,
)
from app.proof.plan import Happening, Story
from app.twin.stories import Standing

DEBIT = "cleared debit"


def money_and_goods_match(history: History, plays: Plays) -> Iterator[Ruling]:
    journey, last = history.journey, history.last
    if journey.seller and isinstance(last, Move) and last.delivery is Delivery.WATCHED:
        yield from _counted_once(plays(history))
    failing = history.steps[-2] if last == Retry() else None
    if journey.recurring and isinstance(failing, Act) and failing.action in journey.uses and plays(history).is_sound:
        yield from billing_ends_too(plays(history), failing, plays)
    if last == Release() and history.stories[-2:] == [Story.PAY_BY_DEBIT, Story.DEBIT_FAILS]:
        # A handler that asks the provider finds the payment no longer clearing.
        goods = goods_of(history, plays)
        yield from _bought_nothing(plays(history), goods) if goods and plays(history).is_sound else ()
    if not journey.seller and history == opening(journey) and Story.PAY in history.stories:
        yield from a_seat_goes_with_its_member(history, plays)
    if not (journey.seller and history.is_calm) or Story.LOSE_CUSTOMER in history.stories:
        return
    play, usual = plays(history), opening(journey).steps
    if not (play.is_sound and play.standings):
        return
    extra = further_requests(history)
    edited = any(isinstance(step, Act) and step.edits for step in history.steps)
    if not extra and not edited and set(history.stories) <= {Story.SIGN_UP, Story.PAY, Story.ABANDON}:
        yield from one_customer(play)
    if extra and journey.recurring and history.starts_with(paid(journey).then(extra[-1])):
        yield from a_switch_keeps_the_quantity(play, extra[-1], plays(paid(journey)))
    if edited or len(history.steps) < len(usual) or not (goods := goods_of(history, plays)):
        return
    statuses = [standing.status for standing in play.standings]
    story, paid_up = history.stories[-1] if history.moves else None, len(goods.paid.history.steps)
    if history == goods.paid.history:
        yield from _adds_to_a_figure(play, goods.unpaid)
    elif story is Story.RENEW and set(history.steps[paid_up:]) == {last}:
        yield from _adds_to_a_figure(play, plays(history.cut(len(history.steps) - 1)).facts)
    if extra:
        yield from billing_ends_too(play, extra[-1], plays) if journey.recurring else ()
    elif story is Story.DEBIT_FAILS and len(statuses) == 1 and (hold := _hold_outlasts_the_debit(play, goods, plays)):
        yield hold
    elif not any(map(_is_settled, play.standings)):
        yield from (
            _bought_nothing(play, goods)
            if history != opening(journey, quantity=history.quantity, variant=history.variant)
            else ()
        )
    elif "processing" in history.cards:
        yield held(DECLINE, play, "The app asked for a payment that ends at once, and it was made.")
    elif story is Story.DEBIT_FAILS and journey.recurring:
        return  # That ends her first subscription, and law 3 tells whether the second outlasts it.
    elif story in (*PAYMENTS, Story.DEBIT_FAILS, Story.ABANDON) and story is not Story.START_TRIAL:
        yield from _fulfilled(play, goods, plays)
        yield from one_subscription(play, plays)
        yield from one_trial(play, goods)
        yield from (
            _return_adds_nothing(play, goods, plays) if history == goods.paid.history and last == Return() else ()
        )
    elif story is Story.RENEW and statuses == ["active"]:
        yield from _renewal_counts(play, goods, plays)
    elif story is Story.PRORATE and history.cut(len(history.steps) - 1) == goods.paid.history:
        yield from _proration_is_no_renewal(play, goods, plays)
    elif story is Story.REFUND_PART:
        yield from part_is_not_the_whole(play, goods, plays)
    elif history.stories[-2:] == [Story.REFUND_PART, Story.REFUND]:
        yield from parts_make_the_whole(play, goods, plays)
    elif story is Story.REFUND and {Story.RENEW, Story.PAY} & set(history.stories[len(goods.paid.history.moves) :]):
        yield from one_payment_is_not_all(play, goods, plays)


def _is_settled(standing: Standing) -> bool:
    return (
        bool(standing.payments)
        or standing.status == "trialing"
        or standing.on_terms
        or (not standing.due and standing.status not in ("open", "abandoned", "failed"))
    )


def _bought_nothing(play: Play, goods: Goods) -> Iterator[Ruling]:
    history, cards = play.history, play.history.cards
    is_slow = Story.PAY_BY_DEBIT in history.stories or (cards == {"processing"} and history.journey.recurring)
    by_card = Story.DECLINE in history.stories or bool(cards and not is_slow)
    pattern = DECLINE if by_card else UNPAID
    topic = "" if by_card else "debit" if is_slow else "return page"
    places = [place for place in goods.places if not place.path.endswith(" status")]
    if Story.STRANGER_PAYS in history.stories:
        # The app may keep a record of that payment.
        places = [place for place in places if place.where in SHOWN]
    if not places:
        yield idle(pattern, play, topic)
        return
    given = [place for place in places if goods.kept(play.facts, place)]
    apart = {place.holder for place in places if place not in given}
    substance = [place for place in given if _is_handed_over(place, play, goods, place.holder in apart)]
    doors = [place for place in places if _is_a_door(place, goods)]
    if doors and set(doors).isdisjoint(given):
        # Where she is kept out, a row that she is never shown is the app's own record of the attempt.
        substance = [place for place in substance if not (place.where is Where.STORE and place.is_count)]
    told = telling(place for place in places if place in play.facts and place not in given) or telling(places)
    if given == places or substance:
        # A provider starts a subscription while its first debit clears.
        is_clearing = history.journey.recurring and topic == "debit"
        weight = sure_if(not is_clearing and (given == places or any(_is_a_door(p, goods) for p in substance)))
        shown = substance or [p for p in given if p in goods.access and p not in play.quoted] or given
        detail = f"With no money taken, {listing(shown, play.facts)}, as for someone who has paid."
        yield violated(pattern, play, detail, given, weight, topic, taints_all=True)
    else:
        ruling = held(pattern, play, f"It bought nothing: {listing(told, play.facts)}.", told, topic)
        yield replace(ruling, surplus=goods.surplus(play.facts))


def _hold_outlasts_the_debit(play: Play, goods: Goods, plays: Plays) -> Ruling | None:
    """What an abandoned checkout gives back to other customers, a failed debit gives back too."""
    journey = play.history.journey
    left = plays(opening(journey).then(Move(Happening(journey.seller or "", Story.ABANDON))))
    freed = differing(goods.unpaid, left.facts, [Where.VIEW]) if left.is_sound else []
    is_anonymous = not (journey.identity or any(map(signs_in, journey.actions)))
    for_all = {call.name for call in journey.reads if is_anonymous and not (call.path or call.query)}
    freed = [place for place in freed if place.path.startswith((*journey.shared_pages, *for_all))]
    if not freed or any(values_at(play.facts, place) != values_at(goods.unpaid, place) for place in freed):
        return None
    detail = f"It still holds what an abandoned checkout gives back: {contrast(freed, play.facts, left.facts)}."
    places = differing(play.facts, left.facts, STATE)
    return violated(UNPAID, play, detail, places, Weight.QUESTION, "debit", taints_all=True)


def _is_handed_over(place: Place, play: Play, goods: Goods, told_apart: bool) -> bool:
    """Whether a value that the unpaid and the paid share is goods, and not a particular of the order."""
    values = values_at(play.facts, place)
    is_new_record = grew(goods.unpaid, goods.paid.facts, place.holder) or all(
        each.holder != place.holder for each in goods.unpaid
    )
    is_new_record &= place.record is not None or (place.where is not Where.STORE and place.where is not Where.GATE)
    if _is_a_door(place, goods):
        return place.where is not Where.ANSWER and not (is_new_record and place.path.endswith(OPENS))
    if place.where is Where.ANSWER or (is_new_record and told_apart):
        return False
    if place.is_count:
        return values != (0,)
    if place in play.quoted or not values or all(value is None or is_time(value) for value in values):
        return False
    if any(ID in str(value) for value in values):
        return place.where is Where.VIEW and not is_new_record
    total = amount(values)
    return not is_new_record and (total is None or total > (amount(values_at(goods.unpaid, place)) or 0))


def _is_a_door(place: Place, goods: Goods) -> bool:
    return place.where in SHOWN and all(
        v is True or v == ACCEPTED for v in values_at(goods.paid.facts, place) or (None,)
    )


def _fulfilled(play: Play, goods: Goods, plays: Plays) -> Iterator[Ruling]:
    history, journey = play.history, play.history.journey
    position = history.moves[-1][0]
    types = play.done[position].event_types
    if history == goods.paid.history:
        # A page for all need not tell what she has, and a React page may do so only in the browser.
        silent = (*journey.shared_pages, *(f"{call.name} " for call in journey.reads if call.route.is_rendered))
        shows = any(place.where in SHOWN and not place.path.startswith(silent) for place in goods.unpaid)
        if not goods.places and not journey.charges:
            detail = "She paid, and nothing that the app shows, sends or stores changed."
            yield violated(NOT_FULFILLED, play, detail, (), Weight.QUESTION, triggers=[Story.PAY], taints_all=True)
        elif shows and not any(place.where in SHOWN for place in goods.places):
            detail = f"She paid, and nothing that she sees changed: {listing(telling(goods.unpaid), play.facts)}."
            yield violated(
                NOT_FULFILLED,
                play,
                detail,
                telling(goods.unpaid),
                Weight.IF_ASKED,
                triggers=[Story.PAY],
                taints_all=True,
            )
        elif goods.places:
            yield held(
                NOT_FULFILLED,
                play,
                f"The payment counts: {listing(telling(goods.places) or goods.places, play.facts)}.",
                telling(goods.places),
            )
        return
    access = goods.access or goods.keys or [place for place in goods.places if place.is_count]
    settled = [standing for standing in play.standings if _is_settled(standing)]
    # What she had while a debit was clearing is not what it buys.
    waiting = [plays(history.cut(position)).facts] if history.stories[-1] is Story.DEBIT_CLEARS else []
    # An app may sell nothing more to someone who is behind with a payment, and then she has paid for nothing.
    if not access or play.standings[-1].status == "past_due":
        yield idle(NOT_FULFILLED, play)
    elif len(settled) > 1:
        if not journey.recurring:
            yield from _counts_too(play, plays(history.cut(position)), goods)
    elif lacking := [
        p
        for p in access
        if (goods.lacking(play.facts, p, *waiting) and p not in goods.paid.quoted)
        or (goods.lacking(play.facts, p) and p.record in access and goods.lacking(play.facts, p.record))
    ]:
        detail = f"She paid, but {contrast(lacking, play.facts, goods.paid.facts)}."
        is_plain = len(lacking) == len(access) and history.variant == 0 and Again(True) not in history.steps
        # A seller may take only cards, by a setting at the provider.
        topic, triggers = (DEBIT, types) if waiting else ("", frozenset())
        weight = sure_if(is_plain and not topic)
        yield violated(NOT_FULFILLED, play, detail, lacking, weight, topic, triggers=triggers, taints_all=True)
    else:
        yield held(NOT_FULFILLED, play, f"The payment counts: {listing(access, play.facts)}.", access)


def _adds_to_a_figure(play: Play, before: Facts) -> Iterator[Ruling]:
    """A payment may open the door, and not bring the credits that go with it."""
    figures = (p for p in differing(before, play.facts, STATE) if not p.is_count and p in before)
    if grown := [p for p in figures if grew(before, play.facts, p) and p not in play.quoted | play.relative]:
        yield held(NOT_FULFILLED, play, f"It adds: {contrast(telling(grown), play.facts, before)}.", grown, ALLOWANCE)
    elif play.history.moves:
        types = play.done[play.history.moves[-1][0]].event_types
        detail = "It added to no balance or allowance of hers."
        yield violated(NOT_FULFILLED, play, detail, (), Weight.IF_ASKED, ALLOWANCE, triggers=types)


def _counts_too(play: Play, before: Play, goods: Goods) -> Iterator[Ruling]:
    if not before.is_sound or play.history.journey.charges:
        return
    if changed := differing(before.facts, play.facts, OUTCOME):
        yield held(NOT_FULFILLED, play, f"It counts too: {listing(changed, play.facts)}.", changed, "second")
    else:
        detail = f"Her second payment changed nothing: {listing(goods.access, play.facts)}."
        # A second payment may rightly open nothing more, but an order of its own can't be left as an unpaid one is.
        orders = (place.record for place in goods.access if place.record and place in goods.unpaid)
        weight = sure_if(any(grew(goods.paid.facts, before.facts, record) for record in orders))
        yield violated(NOT_FULFILLED, play, detail, goods.places, weight, "second", taints_all=True)


def _renewal_counts(play: Play, goods: Goods, plays: Plays) -> Iterator[Ruling]:
    """Where the first payment added what was paid to a balance, the next adds to it too."""
    first, before = goods.paid, plays(play.history.cut(play.history.moves[-1][0]))
    charged = first.standings[-1].charged
    balances = [
        p
        for p in goods.access
        if charged and p in goods.unpaid and amount(values_at(first.facts, p)) in (charged, charged / 100)
    ]
    counts = [p for p in goods.access if values_at(first.facts, p) == (1,) and values_at(goods.unpaid, p) == (0,)]
    if not (before.is_sound and goods.places):
        return
    renews = [Story.RENEW]
    if not (balances and all(amount(goods.unpaid[place]) == 0 for place in balances)):
        # Where a subscription gives only access, a renewal may rightly do nothing.
        if changed := differing(before.facts, play.facts, OUTCOME):
            yield held(NOT_FULFILLED, play, f"The renewal counts: {listing(changed, play.facts)}.", changed, "renewal")
        else:
            detail = "The renewal was paid, and nothing that the app shows, sends or stores changed."
            yield violated(
                NOT_FULFILLED, play, detail, (), Weight.IF_ASKED, "renewal", triggers=renews, taints_all=True
            )
    elif any(grew(before.facts, play.facts, place) for place in (*balances, *counts)):
        yield held(NOT_FULFILLED, play, f"The renewal counts: {listing(balances, play.facts)}.", balances, "renewal")
    else:
        detail = f"The renewal was paid, but {listing(balances, play.facts)}, as before it."
        yield violated(
            NOT_FULFILLED, play, detail, balances, Weight.QUESTION, "renewal", triggers=renews, taints_all=True
        )


def _counted_once(play: Play) -> Iterator[Ruling]:
    done = play.done[-1] if play.is_sound else None
    if done is None or not any(done.changes):
        return

    def added(changes: Facts) -> set[Place]:
        return {p for p, v in changes.items() if (amount(v) or 0) > 0 and (p.is_count or p.record not in changes)}

    def messages(changes: Facts) -> Facts:
        return {place: values for place, values in changes.items() if place.where is Where.SENT}

    pairs = [(a, b) for n, a in enumerate(done.changes) for b in done.changes[n + 1 :]]
    twice = {p for a, b in pairs for p in added(a) & added(b) if a[p] == b[p] and p.where in STATE}
    twice |= {p for a, b in pairs if messages(a) == messages(b) for p in messages(a) if p.is_count}
    if not twice:
        yield held(
            COUNTED_TWICE,
            play,
            "Its events added up to one purchase.",
            {p for each in done.changes for p in added(each)},
        )
        return
    acting = [
        e.event.type
        for e, changes in zip(done.exchanges, done.changes, strict=False)
        if e.event and twice & set(changes)
    ]
    detail = f"{' and '.join(acting)} each counted it: {listing(twice, play.facts)}."
    # A list of what happened may rightly gain a line for each event.
    weight = sure_if(any(not place.is_count or place.where is Where.SENT for place in twice))
    related = {place for place in play.facts if place.record in twice}
    ruling = violated(COUNTED_TWICE, play, detail, twice, weight, triggers=acting)
    once = {p: next(each[p] for each in done.changes if p in each) for p in twice}
    start = {
        p: (amount(values_at(play.facts, p)) or 0) - sum(amount(each.get(p, ())) or 0 for each in done.changes)
        for p in twice
    }
    expected = {p: (start[p] + (amount(once[p]) or 0),) for p in twice}
    yield replace(ruling, places=frozenset(twice | related), expected=expected, takes_all_triggers=True)


def _return_adds_nothing(play: Play, goods: Goods, plays: Plays) -> Iterator[Ruling]:
    told = plays(play.history.cut(len(play.history.steps) - 1))
    granted = [place for place in differing(goods.unpaid, told.facts, OUTCOME) if grew(goods.unpaid, told.facts, place)]
    if again := [place for place in granted if grew(told.facts, play.facts, place)]:
        detail = f"The event and the return page both did the work: {contrast(again, play.facts, told.facts)}."
        ruling = violated(DUPLICATE, play, detail, again, triggers=[Story.PAY])
        places = differing(told.facts, play.facts, (*OUTCOME, Where.ANSWER, Where.LATEST))
        yield replace(ruling, places=frozenset(places), expected={p: values_at(told.facts, p) for p in again})
    elif told.is_sound:
        yield held(DUPLICATE, play, "The return page added nothing.", granted)


def _proration_is_no_renewal(play: Play, goods: Goods, plays: Plays) -> Iterator[Ruling]:
    renewed = plays(goods.paid.history.then(Move(Happening(play.history.journey.seller or "", Story.RENEW))))
    allowance = [
        p
        for p in goods.access
        if not p.is_count and grew(goods.paid.facts, renewed.facts, p) and p not in goods.paid.quoted
    ]
    if not (allowance and renewed.is_sound and play.standings[0].charged > goods.paid.standings[0].charged):
        return
    if same := [place for place in allowance if values_at(play.facts, place) == values_at(renewed.facts, place)]:
        detail = f"The proration gave what a renewal gives: {contrast(same, play.facts, goods.paid.facts)}."
        triggers = [Story.PRORATE]
        yield violated(
            COUNTED_TWICE, play, detail, same, Weight.QUESTION, "proration", triggers=triggers, taints_all=True
        )
    else:
        yield held(COUNTED_TWICE, play, "The proration was not taken for a renewal.", allowance, "proration")
