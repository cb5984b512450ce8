"""Calm histories: each event comes once and in order, and nothing fails. Both trees play all of them."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from app.proof import classes
from app.proof.explore.stories import OF_A_SUBSCRIPTION
from app.proof.history.candidates import WORKS, Candidate, Depth
from app.proof.history.domains import tested_domains
from app.proof.history.news import (
    moves_to,
    with_news,
)
from app.proof.history.orders import baskets, quoted_orders
from app.proof.history.requests import other_requests, with_requests
from app.proof.history.steps import (
    Act,
    Again,
    Edit,
    History,
    Move,
    Return,
    another_order,
    at_the_seller,
    opening,
    paid,
    payment,
)
from app.proof.plan import Buy, Call, Journey, Own, Plan, Story, needs
from app.proof.tree import RunningTree
from app.source.edits import Edits
from app.twin.stories import Payments

_MOST_ADD_ONS = 3
_MOST_EDITS = 2
_WAYS_TO_PAY = re.compile(r"""payment_method_types["']?\s*[=:]\s*(?:\[([^\]]*)\])?""")
_STANDING = (classes.DROPPED, classes.OUTLIVES, classes.NOT_RESTORED, classes.OLD_ENDS_NEW, classes.DRIFT)
_FULFILMENT = (classes.NOT_FULFILLED, classes.UNPAID)


def first_histories(journey: Journey) -> Iterator[History]:
    """The journey, its payment, and each piece of news. All else varies these."""
    start = opening(journey)
    yield from dict.fromkeys((start, paid(journey)))
    if journey.seller and paid(journey).last == Return():
        yield start.then(payment(journey)[0])
    for what in journey.news:
        yield from [start.cut(1)] if what.story is Story.SIGN_UP else [start.then(*moves_to(what))]


def calm_histories(tree: RunningTree, journey: Journey, edits: Edits) -> Iterator[Candidate]:
    if journey.seller:
        yield from _ways_to_pay(tree, journey)
        yield from _after_paying(tree.plan, journey)
        yield from _add_ons(tree, journey)
        yield from _paused_collection(tree, journey, edits)
        yield from _new_cards(tree.plan, journey)
    yield from with_news(tree, journey, edits)
    yield from with_requests(tree, journey, edits)
    if "@" in edits.text and (journey.messenger or journey.seller):
        yield Candidate(replace(paid(journey), trait="plus"), depth=Depth.IF_TOUCHED)
    for domain in tested_domains(tree, edits):
        yield Candidate(replace(paid(journey), trait=domain), (classes.AMOUNT,), Depth.IF_TOUCHED)
        for history in islice(quoted_orders(tree, journey), 1):
            yield Candidate(replace(history, trait=domain), (classes.AMOUNT,), Depth.IF_ASKED)


def random_walks(plan: Plan, journey: Journey, rng: random.Random) -> Iterator[Candidate]:
    """Longer histories, of whatever the provider's state machine allows next. Without end, if it has such stories."""
    if not (journey.seller and journey.recurring) and len(journey.news) < 2:
        return
    while True:
        history, state = paid(journey), Story.PAY
        for _ in range(rng.randint(3, 5)):
            if not journey.recurring:
                # A second report would be about a message that the app never sent.
                over = {Story.SIGN_UP, Story.REPORT} if Story.REPORT in history.stories else {Story.SIGN_UP}
                news = [what for what in journey.news if what.story not in over]
                history = history.then(*moves_to(rng.choice(news))) if news else history
            elif state is Story.CANCEL:
                history, state = history.then(*another_order(journey), *payment(journey)), Story.PAY
            else:
                state = rng.choice(
                    [story for story in _NEXT.get(state, _NEXT[Story.PAY]) if _can(plan, journey, story)]
                )
                history = history.then(
                    at_the_seller(journey, state, rng.choice((3, 5, 8)) if state is Story.CHANGE_QUANTITY else None)
                )
            if state is Story.CANCEL and journey.again_from < 0:
                break
        yield Candidate(history)


_NEXT = {
    Story.PAY: tuple(story for story in OF_A_SUBSCRIPTION if story is not Story.ADD_ITEM),
    Story.FAIL_RENEWAL: (Story.RECOVER, Story.CANCEL),
    Story.PAUSE: (Story.RESUME, Story.CANCEL),
    Story.GIVE_NOTICE: (Story.WITHDRAW_NOTICE, Story.CANCEL),
}


def _can(plan: Plan, journey: Journey, story: Story) -> bool:
    return (
        story in (Story.RECOVER, Story.RESUME, Story.WITHDRAW_NOTICE, Story.CANCEL)
        or (journey.name, story) in plan.emits
    )


def _ways_to_pay(tree: RunningTree, journey: Journey) -> Iterator[Candidate]:
    start, full, pay = opening(journey), paid(journey), payment(journey)
    payments = tree.story(journey.seller or "", Payments)
    again = another_order(journey) if journey.again_from >= 0 else None
    for card, depth in (
        ("declined", Depth.ALWAYS),
        ("needs_action", Depth.IF_TOUCHED),
        ("expired", Depth.IF_ASKED),
        ("processing", Depth.IF_TOUCHED),
    ):
        if journey.charges and isinstance(start.last, Act):
            refused = start.with_step(-1, replace(start.last, card=card))
            yield Candidate(refused.then(at_the_seller(journey, Story.CATCH_UP)), (classes.DECLINE,), depth, start)
            if card == "declined":
                yield Candidate(refused.then(refused.steps[-1]), (classes.DECLINE,), Depth.IF_TOUCHED, start)
                yield Candidate(refused.then(start.last, *pay), (classes.DECLINE,), Depth.IF_TOUCHED, start)
            yield Candidate(refused.then(start.last, *pay), (classes.TWO_CUSTOMERS,), Depth.IF_ASKED)
        elif card != "processing":
            yield Candidate(start.then(*payment(journey, Story.DECLINE, card)), (classes.DECLINE,), depth)
    if again:
        yield Candidate(
            full.then(*again, *pay),
            (classes.DUPLICATE, classes.NOT_FULFILLED, classes.TWO_SUBSCRIPTIONS, classes.TWO_CUSTOMERS),
        )
        yield Candidate(
            full.then(*another_order(journey, different=True), *pay), (classes.TWO_SUBSCRIPTIONS,), Depth.IF_TOUCHED
        )
    if again and journey.recurring:
        switch = (*another_order(journey, different=True), *pay)
        trial, lapse = (
            start.then(*payment(journey, Story.START_TRIAL)),
            full.then(at_the_seller(journey, Story.FAIL_RENEWAL)),
        )
        yield Candidate(lapse.then(*switch), (classes.TWO_SUBSCRIPTIONS,), Depth.IF_TOUCHED, start)
        for earlier in (paid(journey, variant=1), trial):
            yield Candidate(earlier.then(*switch), (classes.TWO_SUBSCRIPTIONS,), Depth.IF_ASKED)
    yield Candidate(paid(journey, variant=1), (classes.AMOUNT,))
    yield Candidate(replace(full, trait="capitals"), depth=Depth.IF_TOUCHED)
    yield Candidate(replace(full, trait="accents"), WORKS, Depth.IF_TOUCHED)
    if not journey.is_made_up:
        yield Candidate(replace(full, trait="known"), (classes.REQUEST_FAILS, classes.MALFORMED), Depth.IF_TOUCHED)
    for how in (None, "without a trace") if again and journey.target else ():
        lost = start.then(at_the_seller(journey, Story.LOSE_CUSTOMER, how), *(again or ()))
        yield Candidate(lost, (classes.REQUEST_FAILS, classes.MALFORMED), Depth.IF_ASKED)
    for history in quoted_orders(tree, journey):
        yield Candidate(history, (classes.AMOUNT,), Depth.IF_ASKED)
    for basket in baskets(journey):
        yield Candidate(basket.both, (classes.AMOUNT, classes.NOT_FULFILLED), Depth.IF_ASKED)
    yield from _second_thoughts(tree.plan, journey)
    if journey.charges:
        return
    if Return() in pay:
        yield Candidate(start.then(Return()), (classes.UNPAID,))
    yield Candidate(
        start.then(at_the_seller(journey, Story.DECLINE), *pay),
        (classes.DECLINE, classes.NOT_FULFILLED),
        Depth.IF_TOUCHED,
    )
    yield Candidate(start.then(*payment(journey, Story.PAY_BARE)), (*WORKS, classes.NOT_FULFILLED), Depth.IF_TOUCHED)
    taxed = [(Story.PAY_WITH_TAX, None)] if "automatic_tax" in tree.survey.source.code else []
    for way in ((Story.PAY_WITH_COUPON, 20), (Story.PAY_WITH_COUPON, 100), *taxed):
        yield Candidate(start.then(*payment(journey, *way)), (*_FULFILMENT, classes.AMOUNT), Depth.IF_TOUCHED)
    yield Candidate(
        start.then(at_the_seller(journey, Story.ABANDON)), (classes.UNPAID, classes.DROPPED), Depth.IF_TOUCHED
    )
    yield Candidate(start.then(at_the_seller(journey, Story.STRANGER_PAYS)), (classes.CRASHES,), Depth.IF_TOUCHED)
    if again:
        yield Candidate(start.then(at_the_seller(journey, Story.ABANDON), *again, *pay), _FULFILMENT, Depth.IF_TOUCHED)
        expires = replace(at_the_seller(journey, Story.ABANDON), purchase=0)
        yield Candidate(start.then(*again, expires, *pay), _FULFILMENT, Depth.IF_TOUCHED)
        yield Candidate(start.then(*again, *pay, expires), (*_FULFILMENT, classes.TWO_CUSTOMERS), Depth.IF_TOUCHED)
    for method in range(payments.delayed_methods if payments.can_delay and not takes_only_cards(tree, journey) else 0):
        debit = start.then(*payment(journey, Story.PAY_BY_DEBIT, method))
        yield Candidate(debit, (classes.UNPAID,), Depth.IF_ASKED if method else Depth.ALWAYS)
        if not method:
            # An app that takes no webhooks can learn of it only when she comes back.
            back = pay[1:] if all(hook.provider != journey.seller for hook in tree.plan.hooks) else ()
            yield Candidate(
                debit.then(at_the_seller(journey, Story.DEBIT_CLEARS), *back), _FULFILMENT, Depth.IF_TOUCHED
            )
            yield Candidate(debit.then(at_the_seller(journey, Story.DEBIT_FAILS)), (classes.UNPAID,), Depth.IF_TOUCHED)
            if again:
                fails = replace(at_the_seller(journey, Story.DEBIT_FAILS), purchase=0)
                yield Candidate(debit.then(*again, *pay, fails), _FULFILMENT, Depth.IF_TOUCHED)


def takes_only_cards(tree: RunningTree, journey: Journey) -> bool:
    """A purchase that the driver starts stands for the app's own, and allows no more than all of those do."""
    lists = _WAYS_TO_PAY.findall(tree.survey.source.code) if isinstance(journey.actions[-1], Buy) else []
    return bool(lists) and all(each.strip("\"' ") == "card" for each in lists)


def _second_thoughts(plan: Plan, journey: Journey) -> Iterator[Candidate]:
    """She gets as far as the payment page or a declined card, changes what she is buying, and goes there again."""
    start, target = opening(journey), journey.target
    if target is None or journey.is_made_up:
        return
    start = start.with_step(-1, Act(target, card="declined")) if journey.charges else start
    made = {action.id for action in journey.actions[:-1]}
    calls = (each for each in other_requests(plan) if each.body and needs(each) <= made)
    edits = [call for call in calls if call.route.method in ("PUT", "PATCH") and needs(call)]
    # A basket is filled by a request that the checkout takes no value from, and an order is edited by one.
    edits += [
        action
        for action in journey.actions[journey.again_from : -1][-1:]
        if isinstance(action, Call) and action.id not in needs(target)
    ]
    for change in [[Act(call)] for call in dict.fromkeys(edits)][:_MOST_EDITS] or [[]] * (not journey.charges):
        history = start.then(Again(different=True), *change, Act(target), *payment(journey))
        yield Candidate(history, (classes.AMOUNT,), Depth.IF_TOUCHED if change else Depth.IF_ASKED)


def _after_paying(plan: Plan, journey: Journey) -> Iterator[Candidate]:
    full = paid(journey)

    def path(
        *stories: Story | Move, patterns: tuple[str, ...] = _STANDING, start: History = full, always: bool = False
    ) -> Iterator[Candidate]:
        moves = [each if isinstance(each, Move) else at_the_seller(journey, each) for each in stories]
        if all((journey.name, move.what.story) in plan.emits for move in moves[:1]):
            emits = plan.emits[journey.name, moves[0].what.story]
            is_heard = any(plan.hears(moves[0].what.provider, kind) for kind in emits)
            depth = Depth.IF_ASKED if not is_heard else Depth.ALWAYS if always or len(moves) == 1 else Depth.IF_TOUCHED
            yield Candidate(start.then(*moves), patterns, Depth.ALWAYS if always else depth)

    yield from path(Story.REFUND, patterns=(classes.DROPPED,))
    yield from path(Story.REFUND_PART, patterns=(classes.PARTIAL_REFUND,))
    yield from path(Story.REFUND_PART, Story.REFUND, patterns=(classes.PARTIAL_REFUND,))
    if (journey.name, Story.REFUND_PART) in plan.emits:
        # Running totals that are added up come to more than the whole.
        yield Candidate(
            full.then(*[at_the_seller(journey, Story.REFUND_PART)] * 3), (classes.PARTIAL_REFUND,), Depth.IF_ASKED
        )
    if (journey.name, Story.REFUND) in plan.emits and (journey.recurring or journey.again_from >= 0):
        second = (
            (at_the_seller(journey, Story.RENEW),)
            if journey.recurring
            else (*another_order(journey), *payment(journey))
        )
        refund = at_the_seller(journey, Story.REFUND)
        yield Candidate(full.then(*second, refund), (classes.PARTIAL_REFUND,), Depth.IF_TOUCHED, full.then(refund))
    yield from path(Story.DISPUTE, patterns=(classes.DROPPED,))
    yield from path(Story.DISPUTE, Story.WIN_DISPUTE, patterns=(classes.NOT_RESTORED, classes.DROPPED, classes.CRASHES))
    yield from path(Story.REJECT_REFUND, patterns=(classes.NOT_RESTORED,))
    if not journey.recurring:
        return
    yield from path(Story.CANCEL, always=True)
    yield from path(Story.RENEW, patterns=(*_STANDING, classes.NOT_FULFILLED))
    yield from path(Story.RENEW, Story.RENEW, patterns=(classes.NOT_FULFILLED,))
    more, fewer = (at_the_seller(journey, Story.CHANGE_QUANTITY, quantity) for quantity in (8, 3))
    yield from path(more, patterns=(classes.DRIFT, classes.COUNTED_TWICE))
    yield Candidate(full.then(at_the_seller(journey, Story.PRORATE)), (classes.COUNTED_TWICE,), Depth.IF_ASKED)
    if journey.has_quantity:
        yield from path(fewer, patterns=(classes.DRIFT,), start=paid(journey, quantity=5))
    for story in (Story.FAIL_RENEWAL, Story.PAUSE, Story.GIVE_NOTICE, Story.CHANGE_PLAN, Story.TOUCH, Story.ADD_ITEM):
        yield from path(story)
    if journey.sells_other_price:
        back = paid(journey, variant=1).then(at_the_seller(journey, Story.CHANGE_PLAN))
        yield Candidate(back, (classes.DRIFT,), Depth.IF_ASKED)
        behind = (at_the_seller(journey, story) for story in (Story.FAIL_RENEWAL, Story.CHANGE_PLAN, Story.RECOVER))
        yield Candidate(full.then(*behind), (classes.DRIFT,), Depth.IF_ASKED)
    for first, *rest in (
        (more, fewer),
        (Story.CHANGE_PLAN, Story.CHANGE_PLAN),
        (Story.FAIL_RENEWAL, Story.RECOVER),
        (Story.FAIL_RENEWAL, Story.GIVE_UP),
        (Story.FAIL_RENEWAL, Story.CANCEL),
        (Story.PAUSE, Story.RESUME),
        (Story.GIVE_NOTICE, Story.RENEW),
        (Story.GIVE_NOTICE, Story.WITHDRAW_NOTICE),
        (Story.RENEW, Story.CANCEL),
        (Story.TOUCH, Story.CANCEL),
        (Story.ADD_ITEM, Story.PAUSE, Story.RESUME),
    ):
        yield from path(first, *rest)
    for story in (Story.CANCEL, Story.PAUSE, Story.RENEW):
        retired = full.then(at_the_seller(journey, Story.RETIRE_PRICE), at_the_seller(journey, story))
        yield Candidate(retired, (*_STANDING, *WORKS), Depth.LAST_RESORT)
    trial = opening(journey).then(*payment(journey, Story.START_TRIAL))
    yield Candidate(trial, (classes.TRIAL, classes.NOT_FULFILLED))
    yield Candidate(
        trial.then(at_the_seller(journey, Story.END_TRIAL)), (classes.TRIAL, classes.NOT_RESTORED), Depth.IF_TOUCHED
    )
    if journey.sells_other_price:
        yield Candidate(trial.then(at_the_seller(journey, Story.CHANGE_PLAN)), (classes.DRIFT,), Depth.IF_ASKED)
    yield Candidate(trial.then(at_the_seller(journey, Story.GIVE_NOTICE)), (classes.NOT_RESTORED,), Depth.IF_ASKED)
    yield Candidate(
        full.then(at_the_seller(journey, Story.END_TRIAL)), (classes.TRIAL, classes.NOT_RESTORED), Depth.IF_ASKED
    )
    if journey.again_from >= 0:
        second = (*another_order(journey), *payment(journey))
        yield Candidate(
            full.then(at_the_seller(journey, Story.CANCEL), *second),
            (*_STANDING, classes.NOT_FULFILLED, classes.TRIAL_AGAIN),
        )
        returns = full.then(at_the_seller(journey, Story.CANCEL), *another_order(journey))
        yield Candidate(returns, (classes.NOT_RESTORED, classes.OUTLIVES), Depth.IF_ASKED)
        leaves_again = returns.then(*payment(journey), at_the_seller(journey, Story.CANCEL))
        yield Candidate(leaves_again, (classes.OUTLIVES,), Depth.IF_ASKED)
        other = (*another_order(journey, different=True), *payment(journey))
        yield Candidate(full.then(at_the_seller(journey, Story.CANCEL), *other), (classes.TRIAL_AGAIN,), Depth.IF_ASKED)
        old_ends = replace(at_the_seller(journey, Story.CANCEL), purchase=0)
        yield Candidate(full.then(*second, old_ends), _STANDING, Depth.IF_TOUCHED)


def _add_ons(tree: RunningTree, journey: Journey) -> Iterator[Candidate]:
    """Any price that the app names, beside its two plans, may be one."""
    named = [
        price for price in dict.fromkeys(tree.variables.prices_at(journey.seller or "")) if price != journey.other_price
    ]
    for price in (None, *named[-_MOST_ADD_ONS:]) if (journey.name, Story.ADD_ITEM) in tree.plan.emits else ():
        there_and_back = at_the_seller(journey, Story.ADD_ITEM, price), at_the_seller(journey, Story.REMOVE_ITEM)
        yield Candidate(paid(journey).then(*there_and_back), (classes.DRIFT,), Depth.IF_ASKED)


def _paused_collection(tree: RunningTree, journey: Journey, edits: Edits) -> Iterator[Candidate]:
    """Few apps are ready for it, so it is for those that name it."""
    if journey.recurring and any("pause_collection" in code for code in (tree.survey.source.code, edits.text)):
        paused = paid(journey).then(at_the_seller(journey, Story.PAUSE, "collection"))
        yield Candidate(paused, _STANDING)
        yield Candidate(paused.then(at_the_seller(journey, Story.RESUME)), _STANDING, Depth.IF_TOUCHED)


def _new_cards(plan: Plan, journey: Journey) -> Iterator[Candidate]:
    """A subscriber saves another card, also once hers has failed."""
    full, earlier = paid(journey), {action.id for action in journey.actions}
    saving = (each for each in plan.journeys if each.saves_a_card and journey.recurring)
    for other in (each for each in saving if needs(each.actions[-1]) <= earlier):
        for before in (full, full.then(at_the_seller(journey, Story.FAIL_RENEWAL))):
            history = before.then(Act(other.actions[-1]), *payment(other))
            yield Candidate(history, (classes.STALE,), Depth.IF_ASKED)
    later = [each.target for each in plan.journeys if each.target and needs(each.target) <= earlier]
    for call in dict.fromkeys((*journey.uses, *later)) if journey.recurring else ():
        cards = [Edit("body", name, Own("other card")) for name, v in (call.body or {}).items() if v == Own("card")]
        if cards and call.name != journey.name:
            for before in (full, full.then(at_the_seller(journey, Story.FAIL_RENEWAL))):
                history = before.then(Act(call, tuple(cards)))
                yield Candidate(history, (classes.STALE, classes.NOT_RESTORED), Depth.IF_ASKED)
