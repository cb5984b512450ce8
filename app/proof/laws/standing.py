"""Law 3. The same standing at the provider gives the same standing in the app, by whatever path."""

from collections.abc import Iterator
from dataclasses import replace

from app.proof.classes import DRIFT, DROPPED, NOT_RESTORED, OLD_ENDS_NEW, OUTLIVES, TRIAL
from app.proof.explore.perform import refusal
from app.proof.history.play import ACCEPTED, Play, Plays
from app.proof.history.steps import (
    ORDERS_ANEW,
    PAYMENTS,
    Act,
    Again,
    History,
    Move,
    Redeliver,
    another_order,
    further_requests,
    opening,
    paid,
    payment,
)
from app.proof.laws.goods import Goods, goods_of
from app.proof.laws.news import ENDINGS, is_noticed, news_counts
from app.proof.laws.ruling import Ruling, Weight, held, idle, sure_if, telling, violated
from app.proof.observe.look import OPENS
from app.proof.observe.normalise import ID, is_time
from app.proof.observe.places import (
    SHOWN,
    STATE,
    Facts,
    Place,
    Where,
    alike,
    amount,
    contrast,
    differing,
    listing,
    values_at,
)
from app.proof.plan import Happening, Story
from app.twin.stories import Standing

FEW, MANY_MORE = 3, 8
GRACE = "grace"
_RETURNS = (Story.RECOVER, Story.RESUME, Story.WITHDRAW_NOTICE, Story.END_TRIAL)
_UPDATES = (
    Story.CHANGE_QUANTITY,
    Story.CHANGE_PLAN,
    Story.RENEW,
    Story.TOUCH,
    Story.GIVE_NOTICE,
    Story.ADD_ITEM,
    *_RETURNS,
)


def same_standing(history: History, plays: Plays) -> Iterator[Ruling]:
    is_late = history.ends_late and not history.is_racy
    if history.is_calm and history.stories[-2:] in ([Story.CATCH_UP, Story.REFUND], [Story.CATCH_UP, Story.CANCEL]):
        yield from _ends_after_a_request(history, plays)
    if (
        Story.LOSE_CUSTOMER in history.stories
        or not history.moves
        or not (history.is_calm or is_late)
        or (any(_is_a_choice(history)) and not _ends_the_first_of_two(history))
    ):
        return
    play, last = plays(history), history.moves[-1][1].what
    if not play.is_sound:
        return
    if (heard := news_counts(play, last, plays)) is not None:
        rulings = heard
    elif last.story is Story.REMOVE_ITEM:
        rulings = _as_without_the_item(play, plays) if history.is_calm else iter(())
    elif last.story is Story.CANCEL and history == paid(history.journey).then(
        Move(last), *another_order(history.journey)
    ):
        rulings = _can_come_back(play, plays)
    elif last.story is Story.CANCEL and history == paid(history.journey).then(
        Move(last), *another_order(history.journey), *payment(history.journey), Move(last)
    ):
        rulings = _comes_back_as_a_subscriber(play, plays)
    elif play.standings and history.journey.seller and (goods := goods_of(history, plays)):
        rulings = _purchases(play, goods, plays)
    else:
        return
    yield from _when_late(rulings, history, plays) if is_late else rulings


def _when_late(rulings: Iterator[Ruling], history: History, plays: Plays) -> Iterator[Ruling]:
    """Law 1 judges the order of one subscription's events. Here a late one is another way to the same complaint."""
    # The events that came last are not those that the fault is about, so they bring it into no other history.
    for ruling in (replace(each, triggers=frozenset()) for each in rulings if each.pattern != DRIFT):
        yield replace(ruling, weight=Weight.IF_ASKED)
        # An app that tells two subscriptions apart may not start to let one's events make the other's stale.
        is_of_two = ruling.pattern == (NOT_RESTORED if isinstance(history.last, Redeliver) else OLD_ENDS_NEW)
        if is_of_two and not any(
            each.pattern == ruling.pattern and each.is_violated for each in same_standing(history.clean, plays)
        ):
            yield replace(ruling, weight=Weight.IF_NEW, topic="late")


def _is_a_choice(history: History) -> Iterator[bool]:
    """Whether the customer does anything beyond buying, so that the app has more to go by than the provider."""
    usual = opening(history.journey).steps
    return (isinstance(step, Act) and step not in usual for step in history.steps)


def _ends_the_first_of_two(history: History) -> bool:
    return (
        history.moves[-1][1].purchase == 0
        and history.stories[-2:] == [Story.PAY, Story.CANCEL]
        and Again() in history.steps
    )


def _ends_after_a_request(history: History, plays: Plays) -> Iterator[Ruling]:
    """Whatever she has asked of the app meanwhile, the end of her purchase takes away what is left of it."""
    goods = goods_of(history, plays)
    if not goods or len(further_requests(history)) != 1 or Again() in history.steps:
        return
    play, before = plays(history), plays(history.cut(len(history.steps) - 1))
    ended = plays(goods.paid.history.then(history.steps[-1]))
    if not all(each.is_sound and len(each.standings) == 1 for each in (play, before, ended)):
        return
    topic = ENDINGS.get(play.standings[0].status)
    undone = [place for place in goods.access if not goods.kept(ended.facts, place)]
    if not (topic and (left := [p for p in undone if not goods.lacking(before.facts, p, ended.facts)])):
        return
    if set(left) & set(differing(before.facts, play.facts, STATE)):
        yield held(DROPPED, play, f"It counted: {listing(left, play.facts)}.", left, topic)
    else:
        detail = f"It took nothing away: {contrast(left, play.facts, ended.facts)}."
        yield violated(DROPPED, play, detail, left, Weight.QUESTION, topic, taints_all=True)


def _purchases(play: Play, goods: Goods, plays: Plays) -> Iterator[Ruling]:
    history, standings = play.history, play.standings
    position, move = history.moves[-1]
    story, live = move.what.story, [each for each in standings if each.status in ("active", "ending")]
    has_begun = story is Story.ABANDON or any(each in PAYMENTS for each in history.stories)
    if story is Story.FAIL_RENEWAL and history == goods.paid.history.then(move):
        yield from _has_grace(play, goods)
    if (
        history == opening(history.journey).then(move)
        and story is Story.ABANDON
        and (hold := _keeps_a_hold(play, plays))
    ):
        yield hold
    elif story not in PAYMENTS and history.is_calm and has_begun:
        # After her notice, the period's end brings no renewal.
        topic = Story.CANCEL if story is Story.RENEW and not live else story
        yield from _with_surplus(is_noticed(play, plays(history.cut(position)), str(topic)), play, goods)
    if story is Story.START_TRIAL or (story is Story.PAY and standings[-1].status == "trialing"):
        yield from _trial(play, goods)
    elif len(standings) == 1 and standings[0].status in ENDINGS and story not in PAYMENTS:
        yield from _with_surplus(_taken_away(play, goods, standings[0]), play, goods)
    elif story in (Story.WIN_DISPUTE, Story.REJECT_REFUND) and standings[-1].status in ("paid", "active"):
        yield from _money_is_back(play, goods, plays)
    elif story is Story.REFUND:
        return  # Of her latest payment, for the period that is running.
    elif live and history.journey.recurring and (len(standings) > 1 or story not in PAYMENTS):
        yield from _still_has_it(play, goods, plays)
    if len(standings) == 1 and standings[0].status in ("active", "ending", "trialing") and story in _UPDATES:
        yield from _follows(play, standings[0], plays)
    if history == goods.paid.history.then(move) and story is Story.ADD_ITEM:
        yield from _every_item_counts(play, goods, plays)


def _keeps_a_hold(play: Play, plays: Plays) -> Ruling | None:
    """What a checkout sets aside, such as a seat or the last of a stock, is given back once it is abandoned."""
    before, opened = (plays(play.history.cut(len(play.history.steps) - back)) for back in (2, 1))
    was, now = before.facts, opened.facts
    shown = [p for p in differing(was, now, [Where.VIEW]) if p in was and len(was[p]) == len(values_at(now, p))]
    stored = [p for p in now if p.where is Where.STORE and p not in was and p.record not in now]
    aside = [
        place
        for place in (*shown, *stored)
        if not (place.is_count or any(is_time(v) or ID in str(v) for v in now[place]))
        and (amount(now[place]) or 0) <= (amount(values_at(was, place)) or 0)
    ]
    if not (aside and before.is_sound and opened.is_sound) or set(aside) & set(differing(now, play.facts, STATE)):
        return None
    detail = f"What it set aside is not given back: {listing(telling(aside), play.facts)}."
    triggers = play.done[-1].event_types
    return violated(DROPPED, play, detail, aside, Weight.IF_ASKED, Story.ABANDON, triggers=triggers, taints_all=True)


def _has_grace(play: Play, goods: Goods) -> Iterator[Ruling]:
    ended = [place for place in goods.access if goods.lacking(play.facts, place)]
    if ended and not _is_still_let_in(goods, ended):
        detail = f"The provider is still trying, but {contrast(ended, play.facts, goods.paid.facts)}."
        triggers = [Story.FAIL_RENEWAL]
        yield violated(NOT_RESTORED, play, detail, ended, Weight.IF_ASKED, GRACE, triggers=triggers, taints_all=True)
    elif goods.access:
        yield held(
            NOT_RESTORED, play, f"She is still let in: {listing(goods.access, play.facts)}.", goods.access, GRACE
        )


def _can_come_back(play: Play, plays: Plays) -> Iterator[Ruling]:
    """Someone whose subscription has ended can buy one as anyone can."""
    last = play.done[-1].exchanges[-1:]
    if last and last[0].worked:
        yield held(NOT_RESTORED, play, "She can subscribe again.")
        yield from _comes_back_as_a_subscriber(play, plays)
    elif last:
        detail = f"She can't subscribe again: {last[0].title} answered {refusal(last[0].response)}."
        yield violated(NOT_RESTORED, play, detail, (), Weight.IF_ASKED, triggers=[ORDERS_ANEW], taints_all=True)


def _comes_back_as_a_subscriber(play: Play, plays: Plays) -> Iterator[Ruling]:
    """What her cancellation took away, a new order gives back only with a new subscription."""
    goods, ended, topic = (
        goods_of(play.history, plays),
        plays(play.history.cut(len(paid(play.history.journey).steps) + 1)),
        "return",
    )
    lost = [place for place in goods.access if goods.lacking(ended.facts, place)] if goods and ended.is_sound else []
    if not (goods and lost):
        return
    if all(each.status == "ended" for each in play.standings) and all(goods.kept(play.facts, place) for place in lost):
        detail = f"The provider has no subscription of hers, and yet {listing(lost, play.facts)}."
        yield violated(OUTLIVES, play, detail, lost, Weight.QUESTION, topic, triggers=[ORDERS_ANEW], taints_all=True)
    elif len(play.standings) > 1:
        yield held(OUTLIVES, play, "She has it only as long as a subscription.", lost, topic)


def _with_surplus(rulings: Iterator[Ruling], play: Play, goods: Goods) -> Iterator[Ruling]:
    return (replace(each, surplus=goods.surplus(play.facts)) for each in rulings)


def _every_item_counts(play: Play, goods: Goods, plays: Plays) -> Iterator[Ruling]:
    """An app may look at the first item alone. Set beside an idle update, that shows even through a drift."""
    untouched = plays(goods.paid.history.then(Move(Happening(play.history.journey.seller or "", Story.TOUCH))))
    if not (untouched.is_sound and goods.access):
        return
    if counted := [place for place in differing(untouched.facts, play.facts, STATE) if place in goods.access]:
        yield held(DRIFT, play, f"The second item counts: {listing(counted, play.facts)}.", counted, Story.ADD_ITEM)
    else:
        detail = f"The second item gave nothing: {listing(goods.access, play.facts)}."
        yield violated(DRIFT, play, detail, goods.access, Weight.IF_NEW, Story.ADD_ITEM)


def _as_without_the_item(play: Play, plays: Plays) -> Iterator[Ruling]:
    """What a second item brought goes with it."""
    history, steps = play.history, len(play.history.steps)
    touch = Move(Happening(history.journey.seller or "", Story.TOUCH))
    never, with_it = plays(history.cut(steps - 2).then(touch)), plays(history.cut(steps - 1))
    brought = telling(p for p in differing(never.facts, with_it.facts, STATE) if not p.is_count and p in never.facts)
    brought = [p for p in brought if len(never.facts[p]) == len(values_at(play.facts, p))]
    brought = [p for p in brought if not any(is_time(value) or ID in str(value) for value in never.facts[p])]
    if not (never.is_sound and with_it.is_sound and brought):
        return
    if kept := [place for place in brought if values_at(play.facts, place) == values_at(with_it.facts, place)]:
        detail = f"She still holds what the item gave: {contrast(kept, play.facts, never.facts)}."
        yield violated(DRIFT, play, detail, kept, Weight.QUESTION, triggers=play.done[-1].event_types)
    else:
        yield held(DRIFT, play, f"What the item gave has gone: {listing(brought, play.facts)}.", brought)


def _trial(play: Play, goods: Goods) -> Iterator[Ruling]:
    if not goods.access:
        yield idle(TRIAL, play)
    elif all(goods.lacking(play.facts, place) for place in goods.access):
        detail = f"The trial gave nothing: {contrast(goods.access, play.facts, goods.paid.facts)}."
        yield violated(TRIAL, play, detail, goods.access, Weight.QUESTION, taints_all=True)
    else:
        yield held(TRIAL, play, f"The trial counts: {listing(goods.access, play.facts)}.", goods.access)


def _taken_away(play: Play, goods: Goods, standing: Standing) -> Iterator[Ruling]:
    topic, access = ENDINGS[standing.status], goods.access
    # An app that sells a subscription has to end it. Whether it cares about other news is its own affair.
    pattern = OUTLIVES if standing.status == "paused" else DROPPED
    if not access:
        yield idle(pattern, play, topic)
        return
    kept = [place for place in access if goods.kept(play.facts, place)]
    doors = [
        place for place in access if set(values_at(goods.paid.facts, place)) <= {True, ACCEPTED} and not place.is_count
    ]
    doors = [p for p in doors if all(type(v) is not int for v in values_at(goods.paid.facts, p))]
    tiers = [
        p
        for p in access
        if not p.is_count and p in goods.unpaid and None not in goods.unpaid[p] and p not in goods.paid.quoted
    ]
    words = [p for p in tiers if all(isinstance(value, str) for value in goods.unpaid[p])]
    last = next((done for done in reversed(play.done) if isinstance(done.step, Move)), play.done[-1])
    if kept == access and not _told_apart(play, goods):
        consumed = (
            all(
                amount(values_at(goods.paid.facts, p)) is not None and p not in doors
                for p in access
                if p in tiers or p.is_count
            )
            and not words
            and not doors
        )
        weight = sure_if(standing.status == "ended" and not consumed)
        detail = f"It took nothing away: {goods.told(access)}, as for someone who pays."
        yield violated(pattern, play, detail, access, weight, topic, triggers=last.event_types, taints_all=True)
        return
    if pattern != OUTLIVES:
        yield held(
            pattern, play, f"It counted: {listing(set(access) - set(kept) or access, play.facts)}.", access, topic
        )
    if (
        still := [place for place in kept if place in doors]
        if doors and set(doors) <= set(kept)
        else []
        if doors
        else [p for p in kept if p in words]
    ):
        detail = f"It was noted, but {goods.told(still)}, as for someone who pays."
        ruling = violated(OUTLIVES, play, detail, still, Weight.QUESTION, topic, triggers=last.event_types)
        # A repair may take away anything that the payment gave.
        yield replace(ruling, places=frozenset(place for place in goods.places if place.where in STATE))
    else:
        yield held(
            OUTLIVES, play, f"It counted: {listing(set(access) - set(kept) or access, play.facts)}.", access, topic
        )


def _told_apart(play: Play, goods: Goods) -> bool:
    """Whether what is shown, or else stored, says in some other place that it has ended."""
    sources = SHOWN if any(place.where in SHOWN for place in goods.access) else STATE
    changed = differing(goods.paid.facts, play.facts, sources)
    return any(
        p in goods.paid.facts
        and not p.is_count
        and len(values_at(play.facts, p)) == len(goods.paid.facts[p])
        and not all(map(is_time, goods.paid.facts[p]))
        for p in changed
    )


def _still_has_it(play: Play, goods: Goods, plays: Plays) -> Iterator[Ruling]:
    history, story = play.history, play.history.stories[-1]
    several, topic = len(play.standings) > 1, str(story) if story is Story.GIVE_NOTICE else ""
    pattern = OLD_ENDS_NEW if several and story not in PAYMENTS else NOT_RESTORED
    if not goods.access:
        yield idle(pattern, play)
        return
    cancel = Move(Happening(history.journey.seller or "", Story.CANCEL))
    ended = plays(goods.paid.history.then(cancel)).facts
    interrupted = [
        plays(history.cut(n + 1).clean).facts
        for n, move in history.moves[-2:-1]
        if story in _RETURNS[:2] and move.what.story in (Story.FAIL_RENEWAL, Story.PAUSE)
    ]
    lacking = [
        p for p in goods.access if goods.lacking(play.facts, p, ended, *interrupted) and not _is_about_the_plan(p, play)
    ]
    if history.stories[-2:] == [Story.START_TRIAL, Story.GIVE_NOTICE]:
        # She keeps no more than the trial gave.
        in_the_trial = plays(history.cut(history.moves[-1][0]).clean).facts
        lacking = [place for place in lacking if goods.kept(in_the_trial, place)]
    if story is Story.GIVE_NOTICE and _is_still_let_in(goods, lacking):
        lacking = []
    if Story.CHANGE_QUANTITY in history.stories:
        # The new quantity is as it was through an interruption that left it alone.
        lacking = [
            p for p in lacking if goods.lacking(play.facts, p, ended) or amount(values_at(play.facts, p)) is None
        ]
    if lacking:
        detail = f"The subscription is paid up, but {contrast(lacking, play.facts, goods.paid.facts)}."
        deliberate = story is Story.GIVE_NOTICE or len(lacking) < len(goods.access) / 2
        anew = [ORDERS_ANEW] if story in PAYMENTS and Story.CANCEL in history.stories else []
        yield violated(pattern, play, detail, lacking, sure_if(not deliberate), topic, triggers=anew, taints_all=True)
    else:
        yield held(pattern, play, f"It counts: {listing(goods.access, play.facts)}.", goods.access, topic)


def _is_still_let_in(goods: Goods, lacking: list[Place]) -> bool:
    """A page may rightly say that it won't renew. It is the doors that count, or else any flag that stays."""
    if doors := {place for place in goods.access if place.where is Where.GATE or place.path.endswith(OPENS)}:
        return doors.isdisjoint(lacking)
    flags = (place for place in goods.access if any(value is True for value in values_at(goods.paid.facts, place)))
    return any(place not in lacking for place in flags)


def _money_is_back(play: Play, goods: Goods, plays: Plays) -> Iterator[Ruling]:
    """She stands as one who has paid, and not as one whose money was returned."""
    story = play.history.stories[-1]
    taken = Story.DISPUTE if story is Story.WIN_DISPUTE else Story.REFUND
    gone = plays(goods.paid.history.then(Move(Happening(play.history.journey.seller or "", taken))))
    undone = [place for place in goods.access if gone.is_sound and not goods.kept(gone.facts, place)]
    if lacking := [p for p in undone if values_at(play.facts, p) == values_at(gone.facts, p) and not p.is_count]:
        detail = f"The seller has the money, but {contrast(lacking, play.facts, goods.paid.facts)}."
        # A seller may want no more to do with someone who has disputed.
        weight = Weight.IF_ASKED if story is Story.WIN_DISPUTE else Weight.QUESTION
        yield violated(NOT_RESTORED, play, detail, lacking, weight, str(story), taints_all=True)
    elif kept := undone or goods.access:
        yield held(NOT_RESTORED, play, f"She has what she paid for: {listing(kept, play.facts)}.", kept, str(story))


def _is_about_the_plan(place: Place, play: Play) -> bool:
    """A cheaper plan may rightly lack what the first one gave."""
    return place.where in STATE and (
        play.history.stories.count(Story.CHANGE_PLAN) % 2 == 1 or Again(True) in play.history.steps
    )


def _follows(play: Play, standing: Standing, plays: Plays) -> Iterator[Ruling]:
    """The customer holds what buying this quantity of this plan gives."""
    history, journey = play.history, play.history.journey
    story, moved = history.stories[-1], history.stories.count(Story.CHANGE_PLAN) % 2
    first = plays(paid(journey, quantity=history.quantity, variant=history.variant))
    if not first.standings or (moved and not journey.sells_other_price):
        return
    direct = _bought(history, standing.quantity, history.variant ^ moved, plays)
    by_quantity = depends_on(_bought(history, FEW, 0, plays), _bought(history, MANY_MORE, 0, plays))
    by_plan = (
        depends_on(_bought(history, 3, 0, plays), _bought(history, 3, 1, plays))
        if journey.sells_other_price and Story.CHANGE_PLAN in history.stories
        else []
    )
    # Someone who buys the other plan also opens the other of the pages that the app lists.
    chosen = tuple(f"{call.name} " for call in journey.reads if call.has_a_choice)
    by_plan = [place for place in by_plan if not place.path.startswith(chosen)]
    if history.stories[-2:] == [Story.START_TRIAL, Story.CHANGE_PLAN]:
        # Only what the trial gave, as buying does, has to follow her plan.
        in_the_trial = plays(history.cut(history.moves[-1][0])).facts
        by_plan, by_quantity = [p for p in by_plan if alike(values_at(in_the_trial, p), values_at(first.facts, p))], []
    if direct is None or not (names := telling(dict.fromkeys([*by_quantity, *by_plan]))):
        return
    start = first.facts
    moving = [p for p in names if not alike(values_at(play.facts, p), values_at(start, p))]
    # A figure that stays as first bought, beside one that moves, is the record of that purchase.
    flags = [p for p in names if not p.record and any(type(value) is bool for value in values_at(start, p))]
    flags += _moves_the_other_way(history, [p for p in names if moving and p not in moving], plays)
    judged = list(dict.fromkeys([*moving, *flags])) if moving else names
    wrong = [p for p in judged if not alike(values_at(play.facts, p), values_at(direct.facts, p))]
    wrong = [
        p
        for p in wrong
        if p.is_count or len(values_at(play.facts, p)) == len(values_at(direct.facts, p)) or p.record in judged
    ]
    renews = not {Story.RENEW, Story.RECOVER, Story.RESUME}.isdisjoint(history.stories)
    # No period makes the name of a plan grow.
    is_a_name = moved and any(amount(values_at(play.facts, place)) is None for place in wrong or judged)
    topic = "items" if Story.ADD_ITEM in history.stories else "renewal" if renews and not is_a_name else ""
    if not wrong:
        yield held(DRIFT, play, f"She holds what buying that gives: {listing(judged, play.facts)}.", judged, topic)
        return
    # What is used up may rightly grow with each period, and an app may sell a quantity that can't change.
    weight = sure_if(moving and not topic and story in (Story.CHANGE_QUANTITY, Story.TOUCH))
    detail = f"She holds other than buying that gives: {contrast(wrong, play.facts, direct.facts)}."
    related = differing(play.facts, direct.facts, STATE)
    before = plays(history.cut(history.moves[-1][0])).facts
    acted = any(not alike(values_at(before, place), values_at(play.facts, place)) for place in wrong)
    ruling = violated(
        DRIFT, play, detail, wrong, weight, topic, triggers=play.done[-1].event_types if acted or not moving else ()
    )
    yield replace(ruling, places=frozenset([*wrong, *related]))


def _moves_the_other_way(history: History, staying: list[Place], plays: Plays) -> list[Place]:
    """What an upgrade brings is no record of a purchase, and a downgrade has to take it away."""
    journey, last = history.journey, history.steps[-1]
    if not staying or history != paid(journey, variant=history.variant).then(last) or journey.has_quantity:
        return []
    back = plays(paid(journey, variant=1 - history.variant).then(last))
    goal = plays(paid(journey, variant=history.variant))
    is_a_switch = back.is_sound and history.stories[-1] is Story.CHANGE_PLAN
    return [p for p in staying if is_a_switch and alike(values_at(back.facts, p), values_at(goal.facts, p))]


def _bought(history: History, quantity: int, variant: int, plays: Plays) -> Play | None:
    """Through the app where it takes a quantity, else by changing it at the provider straight after."""
    journey = history.journey
    play = (
        plays(paid(journey, quantity=quantity - variant, variant=variant))
        if journey.has_quantity
        else plays(paid(journey, variant=variant))
    )
    if play.is_sound and play.standings and play.standings[-1].quantity != quantity:
        change = Move(Happening(journey.seller or "", Story.CHANGE_QUANTITY, quantity))
        play = plays(paid(journey, variant=variant).then(change))
    return play if play.is_sound and play.standings else None


def depends_on(one: Play | None, other: Play | None) -> list[Place]:
    """Places that differ between two purchases, other than the money that each cost."""
    if one is None or other is None:
        return []

    def is_money(place: Place) -> bool:
        return all(_is_the_bill(each.facts, place, each.standings[-1]) for each in (one, other))

    def is_plain(place: Place) -> bool:
        return not any(is_time(v) or ID in str(v) for each in (one, other) for v in values_at(each.facts, place))

    return [p for p in differing(one.facts, other.facts, STATE) if not is_money(p) and is_plain(p)]


def _is_the_bill(facts: Facts, place: Place, standing: Standing) -> bool:
    total = amount(values_at(facts, place))
    bills = (standing.charged, standing.due, standing.charged / 100, standing.due / 100)
    return total in bills or any(f"{bill:.2f}" in str(values_at(facts, place)) for bill in bills[2:])
