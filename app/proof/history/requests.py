"""Calm histories in which she makes a request again, with other values, or beside the usual ones."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from app.proof import classes
from app.proof.explore import vocabulary
from app.proof.explore.links import CODES
from app.proof.explore.walk import signs_in
from app.proof.history.candidates import WORKS, Candidate, Depth
from app.proof.history.news import (
    after_a_bad_address,
    later_mailings,
    long_mailings,
    long_messages,
)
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
    Step,
    another_order,
    at_the_seller,
    opening,
    paid,
    payment,
)
from app.proof.history.variations import value_of, variations
from app.proof.plan import Action, Call, Given, Journey, Own, Plan, Ref, Story, needs
from app.proof.tree import RunningTree
from app.source.edits import Edits
from app.twin.stories import Listings

MOST_PAGES = 3
_SPENDINGS = 12
_MOST_DETOURS = 4
_MOST_EARLIER_USES = 3


def with_requests(tree: RunningTree, journey: Journey, edits: Edits) -> Iterator[Candidate]:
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
        touch = at_the_seller(journey, Story.TOUCH)
        # Twice over, since one of them may have nothing to do until another has been made.
        used = full.then(*uses[:_MOST_EARLIER_USES] * 2, at_the_seller(journey, Story.CATCH_UP))
        yield Candidate(used.then(touch), (classes.ERASES,), Depth.IF_TOUCHED, full.then(touch))
    for first, then in journey.sequels:
        yield Candidate(full.then(Act(first), Act(then)), (classes.REQUEST_FAILS,))
    yield from _detours(tree.plan, journey)
    if journey.recurring:
        # What she asks of the provider meanwhile may add a line to the next invoice.
        renewal = at_the_seller(journey, Story.RENEW)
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
    others = (each for each in other_requests(plan) if each.path and each not in journey.actions)
    detours = [call for call in (*journey.links, *others) if _is_about_hers(call) and needs(call) <= made]
    for call in (
        detours[:_MOST_DETOURS] if isinstance(start.last, Act) and start.last.action.name == journey.name else ()
    ):
        yield Candidate(start.with_step(-1, Act(call)).then(start.steps[-1]), depth=Depth.IF_TOUCHED, near=start)


def other_requests(plan: Plan) -> list[Call]:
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
    heard = [at_the_seller(journey, Story.CATCH_UP)] if journey.seller else []
    used = full.then(use, *heard)
    patterns = (classes.STILL_BILLED, classes.REQUEST_FAILS, classes.MALFORMED)
    yield Candidate(used, patterns)
    repeats: list[Step] = [step for _ in range(3) for step in (use, Again())]
    yield Candidate(full.then(*repeats[:-1]), depth=Depth.IF_TOUCHED, near=full.then(use))
    if journey.seller:
        yield Candidate(used_up(journey, call), depth=Depth.IF_TOUCHED, near=full.then(use))
    yield from _switches_after_an_add_on(tree, journey, use, edits)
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
    refunded = (full.then(at_the_seller(journey, story)) for story in (Story.REFUND, Story.REFUND_PART))
    for moved in (start.then(at_the_seller(journey, Story.ABANDON)), *refunded):
        yield Candidate(moved.then(use), patterns[1:], Depth.IF_TOUCHED, full.then(use))
    reaches_the_seller = _has_a_journey(tree.plan, call)
    ending = Story.CANCEL if journey.recurring else Story.REFUND
    if (journey.name, ending) in tree.plan.emits and _only_makes(tree.plan, call):
        # What she has made with it has to outlast her purchase.
        ends = at_the_seller(journey, ending)
        yield Candidate(full.then(use, ends), depth=Depth.IF_TOUCHED, near=full.then(ends))
    if (journey.name, ending) in tree.plan.emits and reaches_the_seller:
        # The app may have a state of its own for what she has half undone.
        ends = at_the_seller(journey, ending)
        yield Candidate(used.then(ends), (classes.DROPPED, *WORKS), Depth.IF_TOUCHED, full.then(ends))
    for other in [each for each in journey.uses if _only_makes(tree.plan, each)][:1] if reaches_the_seller else ():
        yield Candidate(full.then(Act(other), use, *heard), depth=Depth.IF_TOUCHED, near=full.then(use))
    if journey.again_from >= 0:
        anew = used.then(*another_order(journey), *payment(journey))
        yield Candidate(anew, depth=Depth.IF_TOUCHED)
        if journey.recurring and (reaches_the_seller or vocabulary.undoes(call.route)):
            # An app may sell a second only to someone who has cancelled the first.
            old_ends = replace(at_the_seller(journey, Story.CANCEL), purchase=0)
            yield Candidate(anew.then(old_ends), (classes.OLD_ENDS_NEW, classes.NOT_RESTORED), Depth.IF_ASKED)
            overtaken = anew.with_step(len(full.steps) + 1, replace(heard[0], delivery=Delivery.HELD)).then(Release())
            yield Candidate(overtaken, (classes.OUT_OF_ORDER,), Depth.IF_ASKED)
    if journey.recurring:
        # Before the provider has told of it.
        yield Candidate(full.then(use), (classes.NOT_RESTORED,), Depth.IF_ASKED)
        for story in (Story.FAIL_RENEWAL, Story.CANCEL, Story.PAUSE, Story.GIVE_NOTICE):
            yield Candidate(
                full.then(at_the_seller(journey, story), use, *heard), patterns, Depth.IF_TOUCHED, full.then(use)
            )
        trial = start.then(*payment(journey, Story.START_TRIAL))
        yield Candidate(trial.then(use, *heard), patterns[1:], Depth.IF_ASKED)
        if len(start.steps) > 1:
            yield Candidate(start.cut(len(start.steps) - 1).then(use), patterns[:1], Depth.IF_TOUCHED, full.then(use))


def _switches_after_an_add_on(tree: RunningTree, journey: Journey, use: Act, edits: Edits) -> Iterator[Candidate]:
    """A request that chooses among the app's own options may change her plan."""
    if not (journey.sells_other_price and isinstance(use.action, Call) and use.action.has_a_choice):
        return
    others = (each for each in journey.uses if each is not use.action and not vocabulary.undoes(each.route))
    for add_on in [each for each in others if _has_a_journey(tree.plan, each)][:1]:
        choices = (each for each in variations(tree, use, edits) if any(type(e.template) is Given for e in each.edits))
        for switch in (use, *islice(choices, 1)):
            yield Candidate(paid(journey).then(Act(add_on), switch), (classes.DRIFT,), Depth.IF_ASKED)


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
