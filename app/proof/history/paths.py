"""Calm histories: each event comes once and in order, and nothing fails. Both trees play all of them."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from app.proof import classes
from app.proof.explore import vocabulary
from app.proof.explore.links import CODES
from app.proof.explore.stories import OF_A_SUBSCRIPTION
from app.proof.explore.walk import signs_in
from app.proof.history.candidates import WORKS, Candidate, Depth
from app.proof.history.domains import tested_domains
from app.proof.history.news import (
    after_a_bad_address,
    later_mailings,
    long_mailings,
    long_messages,
    moves_to,
    with_news,
)
from app.proof.history.orders import baskets, quoted_orders
from app.proof.history.steps import (
    A_WRONG_CODE,
    Act,
    Again,
    Delivery,
    Edit,
    Fill,
    History,
    Move,
    Release,
    Return,
    Step,
    another_order,
    opening,
    paid,
    payment,
)
from app.proof.history.variations import value_of, variations
from app.proof.plan import Action, Buy, Call, Given, Happening, Journey, Own, Plan, Ref, Story, needs
from app.proof.tree import RunningTree
from app.source.edits import Edits
from app.twin.stories import Listings, Payments

MOST_PAGES = 3
_SPENDINGS = 12
_MOST_ADD_ONS = 3
_MOST_DETOURS = 4
_MOST_EDITS = 2
_MOST_EARLIER_USES = 3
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
    yield from _requests(tree, journey, edits)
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
                    _move(journey, state, rng.choice((3, 5, 8)) if state is Story.CHANGE_QUANTITY else None)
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
            yield Candidate(refused.then(_move(journey, Story.CATCH_UP)), (classes.DECLINE,), depth, start)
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
        trial, lapse = start.then(*payment(journey, Story.START_TRIAL)), full.then(_move(journey, Story.FAIL_RENEWAL))
        yield Candidate(lapse.then(*switch), (classes.TWO_SUBSCRIPTIONS,), Depth.IF_TOUCHED, start)
        for earlier in (paid(journey, variant=1), trial):
            yield Candidate(earlier.then(*switch), (classes.TWO_SUBSCRIPTIONS,), Depth.IF_ASKED)
    yield Candidate(paid(journey, variant=1), (classes.AMOUNT,))
    yield Candidate(replace(full, trait="capitals"), depth=Depth.IF_TOUCHED)
    yield Candidate(replace(full, trait="accents"), WORKS, Depth.IF_TOUCHED)
    if not journey.is_made_up:
        yield Candidate(replace(full, trait="known"), (classes.REQUEST_FAILS, classes.MALFORMED), Depth.IF_TOUCHED)
    for how in (None, "without a trace") if again and journey.target else ():
        lost = start.then(_move(journey, Story.LOSE_CUSTOMER, how), *(again or ()))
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
        start.then(_move(journey, Story.DECLINE), *pay), (classes.DECLINE, classes.NOT_FULFILLED), Depth.IF_TOUCHED
    )
    yield Candidate(start.then(*payment(journey, Story.PAY_BARE)), (*WORKS, classes.NOT_FULFILLED), Depth.IF_TOUCHED)
    taxed = [(Story.PAY_WITH_TAX, None)] if "automatic_tax" in tree.survey.source.code else []
    for way in ((Story.PAY_WITH_COUPON, 20), (Story.PAY_WITH_COUPON, 100), *taxed):
        yield Candidate(start.then(*payment(journey, *way)), (*_FULFILMENT, classes.AMOUNT), Depth.IF_TOUCHED)
    yield Candidate(start.then(_move(journey, Story.ABANDON)), (classes.UNPAID, classes.DROPPED), Depth.IF_TOUCHED)
    yield Candidate(start.then(_move(journey, Story.STRANGER_PAYS)), (classes.CRASHES,), Depth.IF_TOUCHED)
    if again:
        yield Candidate(start.then(_move(journey, Story.ABANDON), *again, *pay), _FULFILMENT, Depth.IF_TOUCHED)
        expires = replace(_move(journey, Story.ABANDON), purchase=0)
        yield Candidate(start.then(*again, expires, *pay), _FULFILMENT, Depth.IF_TOUCHED)
        yield Candidate(start.then(*again, *pay, expires), (*_FULFILMENT, classes.TWO_CUSTOMERS), Depth.IF_TOUCHED)
    for method in range(payments.delayed_methods if payments.can_delay and not takes_only_cards(tree, journey) else 0):
        debit = start.then(*payment(journey, Story.PAY_BY_DEBIT, method))
        yield Candidate(debit, (classes.UNPAID,), Depth.IF_ASKED if method else Depth.ALWAYS)
        if not method:
            # An app that takes no webhooks can learn of it only when she comes back.
            back = pay[1:] if all(hook.provider != journey.seller for hook in tree.plan.hooks) else ()
            yield Candidate(debit.then(_move(journey, Story.DEBIT_CLEARS), *back), _FULFILMENT, Depth.IF_TOUCHED)
            yield Candidate(debit.then(_move(journey, Story.DEBIT_FAILS)), (classes.UNPAID,), Depth.IF_TOUCHED)
            if again:
                fails = replace(_move(journey, Story.DEBIT_FAILS), purchase=0)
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
    calls = (each for each in _other_requests(plan) if each.body and needs(each) <= made)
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
        moves = [each if isinstance(each, Move) else _move(journey, each) for each in stories]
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
        yield Candidate(full.then(*[_move(journey, Story.REFUND_PART)] * 3), (classes.PARTIAL_REFUND,), Depth.IF_ASKED)
    if (journey.name, Story.REFUND) in plan.emits and (journey.recurring or journey.again_from >= 0):
        second = (_move(journey, Story.RENEW),) if journey.recurring else (*another_order(journey), *payment(journey))
        refund = _move(journey, Story.REFUND)
        yield Candidate(full.then(*second, refund), (classes.PARTIAL_REFUND,), Depth.IF_TOUCHED, full.then(refund))
    yield from path(Story.DISPUTE, patterns=(classes.DROPPED,))
    yield from path(Story.DISPUTE, Story.WIN_DISPUTE, patterns=(classes.NOT_RESTORED, classes.DROPPED, classes.CRASHES))
    yield from path(Story.REJECT_REFUND, patterns=(classes.NOT_RESTORED,))
    if not journey.recurring:
        return
    yield from path(Story.CANCEL, always=True)
    yield from path(Story.RENEW, patterns=(*_STANDING, classes.NOT_FULFILLED))
    yield from path(Story.RENEW, Story.RENEW, patterns=(classes.NOT_FULFILLED,))
    more, fewer = (_move(journey, Story.CHANGE_QUANTITY, quantity) for quantity in (8, 3))
    yield from path(more, patterns=(classes.DRIFT, classes.COUNTED_TWICE))
    yield Candidate(full.then(_move(journey, Story.PRORATE)), (classes.COUNTED_TWICE,), Depth.IF_ASKED)
    if journey.has_quantity:
        yield from path(fewer, patterns=(classes.DRIFT,), start=paid(journey, quantity=5))
    for story in (Story.FAIL_RENEWAL, Story.PAUSE, Story.GIVE_NOTICE, Story.CHANGE_PLAN, Story.TOUCH, Story.ADD_ITEM):
        yield from path(story)
    if journey.sells_other_price:
        back = paid(journey, variant=1).then(_move(journey, Story.CHANGE_PLAN))
        yield Candidate(back, (classes.DRIFT,), Depth.IF_ASKED)
        behind = (_move(journey, story) for story in (Story.FAIL_RENEWAL, Story.CHANGE_PLAN, Story.RECOVER))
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
        retired = full.then(_move(journey, Story.RETIRE_PRICE), _move(journey, story))
        yield Candidate(retired, (*_STANDING, *WORKS), Depth.LAST_RESORT)
    trial = opening(journey).then(*payment(journey, Story.START_TRIAL))
    yield Candidate(trial, (classes.TRIAL, classes.NOT_FULFILLED))
    yield Candidate(
        trial.then(_move(journey, Story.END_TRIAL)), (classes.TRIAL, classes.NOT_RESTORED), Depth.IF_TOUCHED
    )
    if journey.sells_other_price:
        yield Candidate(trial.then(_move(journey, Story.CHANGE_PLAN)), (classes.DRIFT,), Depth.IF_ASKED)
    yield Candidate(trial.then(_move(journey, Story.GIVE_NOTICE)), (classes.NOT_RESTORED,), Depth.IF_ASKED)
    yield Candidate(full.then(_move(journey, Story.END_TRIAL)), (classes.TRIAL, classes.NOT_RESTORED), Depth.IF_ASKED)
    if journey.again_from >= 0:
        second = (*another_order(journey), *payment(journey))
        yield Candidate(
            full.then(_move(journey, Story.CANCEL), *second), (*_STANDING, classes.NOT_FULFILLED, classes.TRIAL_AGAIN)
        )
        returns = full.then(_move(journey, Story.CANCEL), *another_order(journey))
        yield Candidate(returns, (classes.NOT_RESTORED, classes.OUTLIVES), Depth.IF_ASKED)
        leaves_again = returns.then(*payment(journey), _move(journey, Story.CANCEL))
        yield Candidate(leaves_again, (classes.OUTLIVES,), Depth.IF_ASKED)
        other = (*another_order(journey, different=True), *payment(journey))
        yield Candidate(full.then(_move(journey, Story.CANCEL), *other), (classes.TRIAL_AGAIN,), Depth.IF_ASKED)
        old_ends = replace(_move(journey, Story.CANCEL), purchase=0)
        yield Candidate(full.then(*second, old_ends), _STANDING, Depth.IF_TOUCHED)


def _add_ons(tree: RunningTree, journey: Journey) -> Iterator[Candidate]:
    """Any price that the app names, beside its two plans, may be one."""
    named = [
        price for price in dict.fromkeys(tree.variables.prices_at(journey.seller or "")) if price != journey.other_price
    ]
    for price in (None, *named[-_MOST_ADD_ONS:]) if (journey.name, Story.ADD_ITEM) in tree.plan.emits else ():
        there_and_back = _move(journey, Story.ADD_ITEM, price), _move(journey, Story.REMOVE_ITEM)
        yield Candidate(paid(journey).then(*there_and_back), (classes.DRIFT,), Depth.IF_ASKED)


def _paused_collection(tree: RunningTree, journey: Journey, edits: Edits) -> Iterator[Candidate]:
    """Few apps are ready for it, so it is for those that name it."""
    if journey.recurring and any("pause_collection" in code for code in (tree.survey.source.code, edits.text)):
        paused = paid(journey).then(_move(journey, Story.PAUSE, "collection"))
        yield Candidate(paused, _STANDING)
        yield Candidate(paused.then(_move(journey, Story.RESUME)), _STANDING, Depth.IF_TOUCHED)


def _new_cards(plan: Plan, journey: Journey) -> Iterator[Candidate]:
    """A subscriber saves another card, also once hers has failed."""
    full, earlier = paid(journey), {action.id for action in journey.actions}
    saving = (each for each in plan.journeys if each.saves_a_card and journey.recurring)
    for other in (each for each in saving if needs(each.actions[-1]) <= earlier):
        for before in (full, full.then(_move(journey, Story.FAIL_RENEWAL))):
            history = before.then(Act(other.actions[-1]), *payment(other))
            yield Candidate(history, (classes.STALE,), Depth.IF_ASKED)
    later = [each.target for each in plan.journeys if each.target and needs(each.target) <= earlier]
    for call in dict.fromkeys((*journey.uses, *later)) if journey.recurring else ():
        cards = [Edit("body", name, Own("other card")) for name, v in (call.body or {}).items() if v == Own("card")]
        if cards and call.name != journey.name:
            for before in (full, full.then(_move(journey, Story.FAIL_RENEWAL))):
                history = before.then(Act(call, tuple(cards)))
                yield Candidate(history, (classes.STALE, classes.NOT_RESTORED), Depth.IF_ASKED)


def _requests(tree: RunningTree, journey: Journey, edits: Edits) -> Iterator[Candidate]:
    start, full = opening(journey), paid(journey)
    for position, step in enumerate(start.steps):
        if isinstance(step, Act) and isinstance(step.action, Call) and _is_varied_here(tree.plan, journey, step.action):
            is_the_purchase = journey.seller and step == start.last
            if step.action.route.method != "GET" and not (is_the_purchase or signs_in(step.action)):
                once = start.cut(position + 1)
                yield Candidate(once.then(step), depth=Depth.IF_TOUCHED)
                if step.action.name == journey.name:
                    # A key that is made of a count may tell the second from the first, and not from the third.
                    yield Candidate(once.then(step, step), depth=Depth.IF_TOUCHED, near=once)
            for varied in variations(tree, step, edits):
                # Another's ids and no session are asked about once the thing exists, and what follows is not theirs.
                whole = full if varied.edits else start.cut(position + 1)
                # A value that the diff names may matter to any later step.
                is_named = any(value_of(value) in edits.strings for *_, value in varied.edits if type(value) is Given)
                yield Candidate(
                    whole.with_step(position, varied),
                    (classes.REQUEST_FAILS, classes.MALFORMED, classes.AMOUNT),
                    Depth.IF_TOUCHED,
                    None if is_named else start.cut(position + 1),
                )
                if step == start.last and any(type(value) is Given for *_, value in varied.edits):
                    # Another kind of message may be reported on in another way.
                    for report in [what for what in journey.news if what.story is Story.REPORT][:1]:
                        reported = start.with_step(position, varied).then(Move(report))
                        yield Candidate(reported, WORKS, Depth.IF_TOUCHED, start)
    if not journey.seller and journey.again_from >= 0 and journey.actions:
        yield Candidate(start.then(*another_order(journey)), depth=Depth.IF_TOUCHED)
    for call in journey.uses:
        yield from _uses(tree, journey, call, edits)
    for call in (each for each in journey.actions if isinstance(each, Call) and each.route.method in ("PUT", "PATCH")):
        yield from _new_addresses(journey, call) if journey.identity and not journey.seller else ()
    if journey.recurring and (uses := [Act(call) for call in journey.uses if not vocabulary.undoes(call.route)]):
        touch = _move(journey, Story.TOUCH)
        # Twice over, since one of them may have nothing to do until another has been made.
        used = full.then(*uses[:_MOST_EARLIER_USES] * 2, _move(journey, Story.CATCH_UP))
        yield Candidate(used.then(touch), (classes.ERASES,), Depth.IF_TOUCHED, full.then(touch))
    for first, then in journey.sequels:
        yield Candidate(full.then(Act(first), Act(then)), (classes.REQUEST_FAILS,))
    yield from _detours(tree.plan, journey)
    if journey.recurring:
        # What she asks of the provider meanwhile may add a line to the next invoice.
        renewal = _move(journey, Story.RENEW)
        further = [each.actions[-1] for each in tree.plan.journeys if each.actions[:-1] == journey.actions]
        for action in (each for each in (*journey.uses, *further) if _has_a_journey(tree.plan, each)):
            yield Candidate(full.then(Act(action), renewal), depth=Depth.IF_TOUCHED, near=full.then(renewal))
    if _has_sessions(tree) and (pages := [call for call in journey.reads if call.path or call.query][:MOST_PAGES]):
        for manner in ("stranger", "anonymous"):
            yield Candidate(full.then(*(Act(page, manner=manner) for page in pages)))
    yield from _lists(tree, journey)
    yield from long_mailings(journey)
    yield from later_mailings(journey)
    yield from long_messages(journey)
    yield from after_a_bad_address(journey)
    yield from _with_a_wrong_code(tree.plan, journey)


def _detours(plan: Plan, journey: Journey) -> Iterator[Candidate]:
    """Before the last request she makes another about the same things, which may mute, archive or reprice them."""
    start, made = opening(journey), {action.id for action in journey.actions[:-1]}
    others = (each for each in _other_requests(plan) if each.path and each not in journey.actions)
    detours = [call for call in (*journey.links, *others) if _is_about_hers(call) and needs(call) <= made]
    for call in (
        detours[:_MOST_DETOURS] if isinstance(start.last, Act) and start.last.action.name == journey.name else ()
    ):
        yield Candidate(start.with_step(-1, Act(call)).then(start.steps[-1]), depth=Depth.IF_TOUCHED, near=start)


def _other_requests(plan: Plan) -> list[Call]:
    """Those that work with no purchase."""
    known = (*plan.tour, *(use for each in plan.journeys if not each.seller for use in each.uses))
    return [each for each in known if isinstance(each, Call)]


def _is_about_hers(call: Call) -> bool:
    return bool(needs(call)) or any(isinstance(value, Own) for value in call.path.values())


def _has_sessions(tree: RunningTree) -> bool:
    return bool(tree.plan.identity) or any(map(signs_in, tree.plan.tour))


def _is_varied_here(plan: Plan, journey: Journey, call: Call) -> bool:
    """A request that several journeys share is varied in the first."""
    return next(each for each in plan.journeys if call in each.actions) is journey


def _uses(tree: RunningTree, journey: Journey, call: Call, edits: Edits) -> Iterator[Candidate]:
    start, full, use = opening(journey), paid(journey), Act(call)
    heard = [_move(journey, Story.CATCH_UP)] if journey.seller else []
    used = full.then(use, *heard)
    patterns = (classes.STILL_BILLED, classes.REQUEST_FAILS, classes.MALFORMED)
    yield Candidate(used, patterns)
    repeats: list[Step] = [step for _ in range(3) for step in (use, Again())]
    yield Candidate(full.then(*repeats[:-1]), depth=Depth.IF_TOUCHED, near=full.then(use))
    if journey.seller:
        yield Candidate(used_up(journey, call), depth=Depth.IF_TOUCHED, near=full.then(use))
    for varied in variations(tree, use, edits):
        yield Candidate(full.then(varied), depth=Depth.IF_TOUCHED, near=full.then(use))
        if journey.seller and any(name in call.sums and value == 0 for _, name, value in varied.edits):
            yield Candidate(full.then(use, varied), (classes.PARTIAL_REFUND,), Depth.IF_ASKED)
    makers = [each for each in journey.actions if each.id in needs(call) and each is not journey.target]
    if call.path and makers and isinstance(makers[-1], Call) and not signs_in(makers[-1]):
        # What she does to one of her things has to leave the other alone.
        yield Candidate(full.then(Again(), Act(makers[-1]), use), depth=Depth.IF_TOUCHED, near=full.then(use))
    yield from _new_addresses(journey, call)
    if not journey.seller:
        return
    for other in (each for each in journey.uses[:_MOST_EARLIER_USES] if each is not call):
        yield Candidate(full.then(Act(other), *heard, use, *heard), patterns[1:], Depth.LAST_RESORT)
    for unpaid in (start.then(use), start.then(*repeats, use)):
        yield Candidate(unpaid, depth=Depth.IF_TOUCHED, near=full.then(use))
    # What the request acts on at the provider may no longer be as the app left it.
    refunded = (full.then(_move(journey, story)) for story in (Story.REFUND, Story.REFUND_PART))
    for moved in (start.then(_move(journey, Story.ABANDON)), *refunded):
        yield Candidate(moved.then(use), patterns[1:], Depth.IF_TOUCHED, full.then(use))
    reaches_the_seller = _has_a_journey(tree.plan, call)
    ending = Story.CANCEL if journey.recurring else Story.REFUND
    if (journey.name, ending) in tree.plan.emits and _only_makes(tree.plan, call):
        # What she has made with it has to outlast her purchase.
        ends = _move(journey, ending)
        yield Candidate(full.then(use, ends), depth=Depth.IF_TOUCHED, near=full.then(ends))
    if (journey.name, ending) in tree.plan.emits and reaches_the_seller:
        # The app may have a state of its own for what she has half undone.
        ends = _move(journey, ending)
        yield Candidate(used.then(ends), (classes.DROPPED, *WORKS), Depth.IF_TOUCHED, full.then(ends))
    for other in [each for each in journey.uses if _only_makes(tree.plan, each)][:1] if reaches_the_seller else ():
        yield Candidate(full.then(Act(other), use, *heard), depth=Depth.IF_TOUCHED, near=full.then(use))
    if journey.again_from >= 0:
        anew = used.then(*another_order(journey), *payment(journey))
        yield Candidate(anew, depth=Depth.IF_TOUCHED)
        if journey.recurring and (reaches_the_seller or vocabulary.undoes(call.route)):
            # An app may sell a second only to someone who has cancelled the first.
            old_ends = replace(_move(journey, Story.CANCEL), purchase=0)
            yield Candidate(anew.then(old_ends), (classes.OLD_ENDS_NEW, classes.NOT_RESTORED), Depth.IF_ASKED)
            overtaken = anew.with_step(len(full.steps) + 1, replace(heard[0], delivery=Delivery.HELD)).then(Release())
            yield Candidate(overtaken, (classes.OUT_OF_ORDER,), Depth.IF_ASKED)
    if journey.recurring:
        # Before the provider has told of it.
        yield Candidate(full.then(use), (classes.NOT_RESTORED,), Depth.IF_ASKED)
        for story in (Story.FAIL_RENEWAL, Story.CANCEL, Story.PAUSE, Story.GIVE_NOTICE):
            yield Candidate(full.then(_move(journey, story), use, *heard), patterns, Depth.IF_TOUCHED, full.then(use))
        trial = start.then(*payment(journey, Story.START_TRIAL))
        yield Candidate(trial.then(use, *heard), patterns[1:], Depth.IF_ASKED)
        if len(start.steps) > 1:
            yield Candidate(start.cut(len(start.steps) - 1).then(use), patterns[:1], Depth.IF_TOUCHED, full.then(use))


def _new_addresses(journey: Journey, call: Call) -> Iterator[Candidate]:
    full = paid(journey)
    for name in (name for name, value in (call.body or {}).items() if value == Own("email")):
        moves_house = Act(call, (Edit("body", name, Own("other email")),))
        before_she_buys = [len(opening(journey).steps) - 1] if journey.seller else []
        for position in (len(full.steps), *before_she_buys) if journey.seller or journey.identity else ():
            history = full.cut(position).then(moves_house, *full.steps[position:])
            yield Candidate(history, (classes.STALE,), Depth.IF_ASKED)


def used_up(journey: Journey, call: Call) -> History:
    """To the end of a small balance, and past it. A request that takes a sum takes all that she paid."""
    sums = [name for name, value in (call.body or {}).items() if value in (Own("amount"), Own("part"))]
    use = Act(call, tuple(Edit("body", name, Own("all that she paid")) for name in sums))
    return paid(journey, quantity=1).then(*(Again(), use) * (2 if sums else _SPENDINGS))


def _only_makes(plan: Plan, call: Call) -> bool:
    return not (vocabulary.undoes(call.route) or _has_a_journey(plan, call))


def _has_a_journey(plan: Plan, action: Action) -> bool:
    return any(each.name == action.name for each in plan.journeys)


def _lists(tree: RunningTree, journey: Journey) -> Iterator[Candidate]:
    start = opening(journey)
    for dependency, operation in journey.listings:
        largest = tree.story(dependency, Listings).largest_page
        again = start.steps[-1]
        yield Candidate(start.then(Fill(dependency, operation, 3, varied=True), again), (classes.PAGINATION,))
        # Unequal batches tell a figure that grows with the items from one that grows with the requests.
        fills = [Fill(dependency, operation, count) for count in (2, 1, 3, 2 * largest + 24)]
        fills.append(Fill(dependency, operation, largest + 12, varied=True))
        yield Candidate(
            start.then(*(step for fill in fills for step in (fill, again))),
            (classes.PAGINATION,),
            Depth.IF_TOUCHED,
            start,
        )


def _with_a_wrong_code(plan: Plan, journey: Journey) -> Iterator[Candidate]:
    start = opening(journey)
    usual = [*(start.cut(n + 1) for n in range(len(start.steps))), *(paid(journey).then(Act(c)) for c in journey.uses)]
    for history in usual:
        call = history.last.action if isinstance(history.last, Act) else None
        if isinstance(call, Call) and (call in journey.uses or _is_varied_here(plan, journey, call)):
            for name in (n for n, value in (call.body or {}).items() if isinstance(value, Ref) and value.path in CODES):
                mistyped = history.with_step(-1, Act(call, (Edit("body", name, A_WRONG_CODE),)))
                yield Candidate(mistyped, (classes.WRONG_CODE,), Depth.IF_TOUCHED, history)


def _move(journey: Journey, story: Story, detail: int | str | None = None) -> Move:
    return Move(Happening(journey.seller or "", story, detail))
