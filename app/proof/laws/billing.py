"""Part of law 4. The provider bills one customer for what she has, once, and only while she has it."""

from collections.abc import Iterator

from app.proof.classes import (
    DRIFT,
    NOT_RESTORED,
    STILL_BILLED,
    TRIAL_AGAIN,
    TWO_CUSTOMERS,
    TWO_SUBSCRIPTIONS,
)
from app.proof.explore import vocabulary
from app.proof.history.play import Play, Plays
from app.proof.history.steps import (
    ORDERS_BESIDE,
    PAYMENTS,
    PAYS_AGAIN,
    Act,
    Again,
    History,
    paid,
)
from app.proof.laws.goods import Goods, goods_of
from app.proof.laws.ruling import Ruling, Weight, held, violated
from app.proof.observe.look import OPENS
from app.proof.observe.places import (
    Place,
    Where,
    amount,
    listing,
    values_at,
)
from app.proof.plan import Call, Own, Story, leaves

_BILLED = ("active", "past_due", "trialing")


def one_customer(play: Play) -> Iterator[Ruling]:
    journey = play.history.journey
    calls = (call for done in play.done for call in done.calls if call.dependency == journey.seller and call.changed)
    made = {call.object_ids[0] for call in calls if call.operation == "customers.create" and call.object_ids}
    customers = made | {standing.customer for standing in play.standings if standing.customer}
    if len(customers) > 1:
        own = (p for p in play.facts if p.where is Where.SENT and p.path.startswith(f"{journey.seller} "))
        places = [place for place in own if "customer" in place.path]
        detail = f"She is {len(customers)} customers at {journey.seller}."
        makers = [each.title for each in play.exchanges if any(c.operation == "customers.create" for c in each.calls)]
        yield violated(TWO_CUSTOMERS, play, detail, places, Weight.QUESTION, triggers=[journey.name, *makers])
    elif customers and Story.PAY in play.history.stories:
        yield held(TWO_CUSTOMERS, play, f"She is one customer at {journey.seller}.")


def one_subscription(play: Play, plays: Plays) -> Iterator[Ruling]:
    history = play.history
    if (
        not history.journey.recurring
        or sum(story in PAYMENTS for story in history.stories) < 2
        or Story.CANCEL in history.stories
    ):
        return
    live = {standing.subscription for standing in play.standings if standing.status in _BILLED}
    if len(live) > 1:
        yield violated(
            TWO_SUBSCRIPTIONS,
            play,
            f"She is billed for {len(live)} subscriptions.",
            (),
            Weight.QUESTION,
            triggers=[ORDERS_BESIDE],
            taints_all=True,
        )
    elif Again(different=True) in history.steps and _bills_both_plans(play, plays):
        detail = "Her one subscription bills the old plan beside the new."
        yield violated(TWO_SUBSCRIPTIONS, play, detail, (), Weight.QUESTION, triggers=[ORDERS_BESIDE], taints_all=True)
    else:
        yield held(TWO_SUBSCRIPTIONS, play, "She is billed for one subscription.")


def one_trial(play: Play, goods: Goods) -> Iterator[Ruling]:
    """Where the app itself gives a first subscription a trial."""
    if len(play.standings) < 2 or play.history.stories[-1] is not Story.PAY or play.standings[0].status != "ended":
        return
    if all(each.status == "trialing" for each in goods.paid.standings):
        if play.standings[-1].status == "trialing":
            detail = "Her second subscription is a free trial too."
            yield violated(TRIAL_AGAIN, play, detail, (), Weight.IF_ASKED, triggers=[PAYS_AGAIN], taints_all=True)
        else:
            yield held(TRIAL_AGAIN, play, "Her second subscription is paid from its start.")


def _bills_both_plans(play: Play, plays: Plays) -> bool:
    alone = [plays(paid(play.history.journey, variant=variant)).standings for variant in (0, 1)]
    both = sum(each[-1].quantity for each in alone) if all(alone) else None
    return any(each.quantity == both for each in play.standings if each.status in _BILLED)


def billing_ends_too(play: Play, step: Act, plays: Plays) -> Iterator[Ruling]:
    history = play.history
    position = len(history.steps) - 1 - history.steps[::-1].index(step)
    before, goods = plays(history.cut(position)), goods_of(history, plays)
    if not (
        goods
        and (bought := goods.access or goods.keys)
        and before.is_sound
        and before.standings
        and play.done[position].worked
    ):
        return
    if not play.standings or step.manner != "plain":
        return
    if before.standings[-1].status not in _BILLED:
        yield from _checkout_closes_too(play, step) if before.standings[-1].status == "open" else ()
        return
    had = [p for p in bought if not goods.lacking(before.facts, p)]
    gone = [
        p
        for p in had
        if (goods.lacking(play.facts, p) and amount(values_at(before.facts, p)) is None) or not values_at(play.facts, p)
    ]
    closed = [
        p for p in play.facts if p.path.endswith(OPENS) and play.facts[p] == (False,) and before.facts.get(p) == (True,)
    ]
    if play.standings[-1].status not in _BILLED or play.standings[-1].has_notice:
        yield held(STILL_BILLED, play, f"The subscription is {play.standings[-1].status} at the provider.")
        is_the_last = all(move.what.story is Story.CATCH_UP for n, move in history.moves if n > position)
        if history.is_calm and is_the_last and before.standings[-1].status == "active" and had and goods.access:
            yield from _paid_time_is_kept(play, step, had, gone)
    elif (closed and len(gone) == len(had)) or (gone and len(gone) == len(had)):
        detail = (
            f"In the app {listing(gone or closed, play.facts)}, but the "
            f"subscription is still {play.standings[-1].status} at the provider."
        )
        bought_by = history.journey.name if history.journey.charges else Story.PAY
        yield violated(STILL_BILLED, play, detail, gone, triggers=[step.action.name, bought_by], taints_all=True)


def a_seat_goes_with_its_member(history: History, plays: Plays) -> Iterator[Ruling]:
    """Where one request adds to the quantity that is billed, the request that undoes it takes that off again."""
    target, topic = history.journey.target, "seat"
    if not (target and vocabulary.undoes(target.route) and all(isinstance(step, Act) for step in history.steps[-2:])):
        return
    before, added, play = (plays(history.cut(len(history.steps) - back)) for back in (2, 1, 0))
    if not all(each.is_sound and each.standings and each.done[-1].worked for each in (before, added, play)):
        return
    first, most, last = (each.standings[-1].quantity for each in (before, added, play))
    if first < most == last:
        detail = f"She is still billed for {last}, not {first}."
        yield violated(STILL_BILLED, play, detail, (), Weight.QUESTION, topic, triggers=[target.name], taints_all=True)
    elif first == last < most:
        yield held(STILL_BILLED, play, f"She is billed for {first} again.", topic=topic)


def _checkout_closes_too(play: Play, step: Act) -> Iterator[Ruling]:
    """One that stays open could still start a subscription, for someone who has left."""
    topic = "open checkout"
    if play.standings[-1].status == "abandoned":
        yield held(STILL_BILLED, play, "Her open checkout was closed.", topic=topic)
    elif isinstance(step.action, Call) and vocabulary.undoes(step.action.route):
        yield violated(
            STILL_BILLED, play, "Her checkout can still be paid.", (), Weight.IF_ASKED, topic, taints_all=True
        )


def a_switch_keeps_the_quantity(play: Play, step: Act, before: Play) -> Iterator[Ruling]:
    if not before.standings or Own("quantity") in leaves(step.action.templates):
        return
    old, new, topic = before.standings[-1], play.standings[-1], "plan switch"
    if old.price != new.price and old.quantity > new.quantity == 1:
        detail = f"The switch of plan cut the quantity from {old.quantity} to 1."
        yield violated(DRIFT, play, detail, (), Weight.QUESTION, topic, triggers=[step.action.name], taints_all=True)
    elif old.price != new.price and old.quantity == new.quantity > 1:
        yield held(DRIFT, play, f"The quantity is still {old.quantity}.", topic=topic)


def _paid_time_is_kept(play: Play, step: Act, had: list[Place], gone: list[Place]) -> Iterator[Ruling]:
    standing = play.standings[-1]
    topic = str(Story.GIVE_NOTICE) if standing.status == "ending" else "own cancellation"
    has_an_account = any(p.path.endswith(OPENS) and values == (True,) for p, values in play.facts.items())
    doors = {place for place in had if place.where is Where.GATE or place.path.endswith(OPENS)}
    is_shut_out = gone == had or (bool(doors) and doors <= set(gone))
    if standing.status == "ending" and not is_shut_out:
        yield held(
            NOT_RESTORED, play, f"She keeps what she paid for: {listing(set(had) - set(gone), play.facts)}.", had, topic
        )
    elif gone and has_an_account and not standing.refunded and (standing.status == "ended" or is_shut_out):
        detail = f"The period is paid for, but {listing(gone, play.facts)}."
        triggers = [step.action.name, Story.PAY]
        yield violated(NOT_RESTORED, play, detail, gone, Weight.IF_ASKED, topic, triggers=triggers, taints_all=True)
