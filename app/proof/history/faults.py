"""Histories in which something goes wrong. Each is a calm one with its delivery or a dependency disturbed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.proof import classes
from app.proof.explore.walk import signs_the_url
from app.proof.history.candidates import Candidate, Depth
from app.proof.history.paths import takes_only_cards
from app.proof.history.play import Done
from app.proof.history.requests import used_up
from app.proof.history.steps import (
    DATABASE,
    LOST_ANSWERS,
    Act,
    Crowd,
    Delivery,
    Deploy,
    Fill,
    Forge,
    Forgery,
    History,
    Move,
    Redeliver,
    Release,
    Restart,
    Retry,
    Return,
    Trouble,
    Wait,
    another_order,
    opening,
    paid,
    payment,
)
from app.proof.plan import Happening, Journey, Story
from app.proof.tree import RunningTree
from app.proof.twins import Outcall
from app.source.edits import STATUSES, Edits
from app.twin.faults import RATE_LIMITS
from app.twin.stories import Event, Webhooks

MOST_WRITES = 6
MOST_OPERATIONS = 3
LARGEST_CROWD = 256
RETRY_WINDOW = 3 * 86400
_SHORT_LIMIT, _LONG_LIMIT = 2, 20
_PLAIN_FORGERIES = (Forgery.UNSIGNED, Forgery.WRONG_KEY)


def disturbed_deliveries(
    tree: RunningTree, seen: Sequence[Done], calm: History, edits: Edits, *, first: bool
) -> Iterator[Candidate]:
    """`calm` ends with a move that has an effect, and `seen` is that step on each tree. `first` is the main one."""
    move, before, journey = calm.steps[-1], calm.cut(len(calm.steps) - 1), calm.journey
    assert isinstance(move, Move)
    usual, rare = (Depth.ALWAYS, Depth.IF_TOUCHED) if first else (Depth.IF_TOUCHED, Depth.IF_ASKED)
    webhooks = tree.story(move.what.provider, Webhooks)
    events = [exchange.event for exchange in seen[-1].exchanges if exchange.event]

    def candidate(history: History, pattern: str, depth: Depth) -> Candidate:
        return Candidate(history, (pattern,), depth, calm)

    def delivered(how: Delivery) -> History:
        return calm.with_step(-1, replace(move, delivery=how))

    yield candidate(calm.then(Redeliver()), classes.DUPLICATE, usual)
    yield candidate(before.then(Forge(move.what, _PLAIN_FORGERIES)), classes.UNVERIFIED, usual)
    yield candidate(delivered(Delivery.TOGETHER), classes.CONCURRENT, usual)
    if len(events) > 1:
        yield Candidate(delivered(Delivery.REVERSED), (classes.OUT_OF_ORDER, classes.CRASHES), usual, calm)
    for trouble, is_rare in _outages(tree, seen):
        failing = calm.with_step(-1, replace(move, trouble=trouble))
        patterns = (classes.UNKEYED_RETRY,) if trouble.kind in LOST_ANSWERS else (classes.LOST, classes.DUPLICATE)
        yield Candidate(failing, patterns, rare if is_rare else usual, calm)
    if first and max(done.writes for done in seen) > 1:
        midway = replace(move, trouble=Trouble(DATABASE, "write", nth=2))
        yield candidate(calm.with_step(-1, midway), classes.LOST, Depth.IF_ASKED)
    others = tuple(form for form in Forgery if form not in (*_PLAIN_FORGERIES, Forgery.STALE))
    yield candidate(before.then(Forge(move.what, others)), classes.UNVERIFIED, rare)
    yield candidate(delivered(Delivery.RESPELLED), classes.REJECTED, rare)
    if len(calm.moves) > 1 + bool(journey.identity):
        yield candidate(calm.then(Redeliver(every=True)), classes.OUT_OF_ORDER, Depth.IF_TOUCHED)
    elif move.what.story in (Story.REPLY, Story.OPEN):
        # An app may remember only her latest event.
        yield candidate(calm.then(move, Redeliver(every=True)), classes.DUPLICATE, Depth.IF_ASKED)
    if not first:
        return
    yield candidate(
        delivered(Delivery.BESIDE), classes.CONCURRENT, rare if not journey.shares_state else Depth.IF_ASKED
    )
    yield candidate(calm.then(Wait(RETRY_WINDOW), Redeliver()), classes.DUPLICATE, rare)
    if webhooks.replays_anew:
        yield candidate(calm.then(Redeliver(by_hand=True)), classes.DUPLICATE, rare)
    yield candidate(calm.then(Restart(), Redeliver()), classes.DUPLICATE, Depth.IF_ASKED)
    yield candidate(before.then(Forge(move.what, (Forgery.WRONG_KEY,), happened=True)), classes.UNVERIFIED, rare)
    if webhooks.signs_time:
        yield candidate(before.then(Forge(move.what, (Forgery.STALE,))), classes.UNVERIFIED, rare)
    for how in (Delivery.TWO_SECRETS, Delivery.TWO_SECRETS_OWN_FIRST, *_proxies(webhooks, events)):
        yield candidate(delivered(how), classes.REJECTED, rare)
    if move.what.story is Story.REPORT and _proxies(webhooks, events):
        yield candidate(delivered(Delivery.AS_TOLD), classes.REJECTED, Depth.IF_ASKED)
    for bound in [n for n in edits.numbers(added_only=True) if 8 <= n <= LARGEST_CROWD and n not in STATUSES][:1]:
        yield candidate(calm.then(Crowd(bound + 1), Redeliver()), classes.DUPLICATE, Depth.IF_ASKED)
    if move.what.story is Story.PAY and journey.again_from >= 0:
        yield candidate(
            paid(journey).then(*another_order(journey), *payment(journey), Redeliver(every=True)),
            classes.DUPLICATE,
            rare,
        )


def forged_in_place_of(calm: History) -> Candidate:
    """`calm` ends with a move."""
    assert isinstance(calm.last, Move)
    return Candidate(calm.with_step(-1, Forge(calm.last.what, _PLAIN_FORGERIES, is_idle=True)), (classes.UNVERIFIED,))


def around_a_payment(tree: RunningTree, journey: Journey) -> Iterator[Candidate]:
    start, (pay, *back) = opening(journey), payment(journey)
    assert isinstance(pay, Move)
    yield Candidate(
        start.then(replace(pay, delivery=Delivery.WATCHED)),
        (classes.COUNTED_TWICE, classes.NOT_FULFILLED, classes.DUPLICATE),
    )
    if back:
        yield Candidate(start.then(pay, Return(), Return()), (classes.DUPLICATE,))
        yield Candidate(
            start.then(replace(pay, delivery=Delivery.HELD), Return(), Release()),
            (classes.DUPLICATE, classes.RACE),
            Depth.IF_TOUCHED,
        )
        racing = (replace(pay, delivery=Delivery.HELD), Release(together=True, as_she_returns=True))
        yield Candidate(start.then(*racing, Return()), (classes.CONCURRENT, classes.DUPLICATE), Depth.IF_ASKED)
    if back and journey.again_from >= 0 and journey.recurring:
        ends = Move(replace(pay.what, story=Story.CANCEL), delivery=Delivery.HELD)
        anew = paid(journey).then(ends, *another_order(journey), pay, Release())
        yield Candidate(anew, (classes.OUT_OF_ORDER, classes.NOT_RESTORED), Depth.IF_TOUCHED)
    if journey.again_from >= 0 and journey.recurring:
        # An app may sell her no second subscription until it has heard that the first has ended.
        ended = paid(journey).then(Move(replace(pay.what, story=Story.CANCEL)))
        heard_again = ended.then(*another_order(journey), pay, Redeliver(overtaken=True))
        yield Candidate(heard_again, (classes.DROPPED,), Depth.IF_TOUCHED)
    if journey.again_from >= 0 and not journey.recurring:
        late = replace(pay, delivery=Delivery.HELD)
        both = start.then(late, *another_order(journey), late, Release(together=True))
        yield Candidate(both, (classes.CONCURRENT,), Depth.IF_TOUCHED)
    if takes_only_cards(tree, journey):
        return
    debit = [
        Move(replace(pay.what, story=story), delivery=Delivery.HELD)
        for story in (Story.PAY_BY_DEBIT, Story.DEBIT_CLEARS)
    ]
    yield Candidate(start.then(*debit, Release(together=True)), (classes.CONCURRENT,), Depth.IF_TOUCHED)
    yield Candidate(
        start.then(*debit, Release(last_first=True)), (classes.OUT_OF_ORDER, classes.UNPAID), Depth.IF_TOUCHED
    )
    bounces = replace(debit[1], what=replace(pay.what, story=Story.DEBIT_FAILS))
    yield Candidate(start.then(debit[0], bounces, Release()), (classes.UNPAID,), Depth.IF_ASKED)


def after_the_goods_are_used(journey: Journey) -> Iterator[Candidate]:
    """A repeat may be recognised by something that doesn't last."""
    for call in journey.uses[:MOST_OPERATIONS]:
        for used in (paid(journey).then(Act(call)), used_up(journey, call)):
            yield Candidate(used.then(Redeliver()), (classes.DUPLICATE,), Depth.IF_ASKED)
            position, pay = used.moves[-1]
            in_between = used.with_step(position, replace(pay, delivery=Delivery.LAST_HELD)).then(Release())
            yield Candidate(in_between, (classes.COUNTED_TWICE,), Depth.IF_ASKED)


def after_another_customer(journey: Journey) -> Iterator[Candidate]:
    """Whoever came last is then no longer she."""
    if journey.seller and journey.again_from >= 0 and not (journey.is_made_up or journey.shares_state):
        history = opening(journey).then(Crowd(1), *another_order(journey))
        yield Candidate(history, (classes.REQUEST_FAILS, classes.MALFORMED, classes.TWO_CUSTOMERS), Depth.IF_ASKED)


def only_the_first_counts(calm: History) -> Candidate:
    return Candidate(replace(calm, steps=(Restart(), *calm.steps)), (classes.DUPLICATE,))


def overtaken(tree: RunningTree, calm: History) -> Iterator[Candidate]:
    """The events of the last move but one come after those of the last."""
    (position, earlier), (last, later) = calm.moves[-2:]
    late = calm.with_step(position, replace(earlier, delivery=Delivery.HELD)).then(Release())
    patterns = (classes.OUT_OF_ORDER, classes.DROPPED, classes.NOT_RESTORED, classes.OUTLIVES)
    yield Candidate(late, patterns, Depth.IF_TOUCHED, calm)
    # A card that is tried again at once, or two clicks in a portal. Nobody cancels within a second of paying.
    is_quick = later.what.story in (Story.RECOVER, Story.CHANGE_QUANTITY) and earlier.what.story is not Story.PAY
    if is_quick and last == position + 1 and not tree.story(later.what.provider, Webhooks).ordered:
        tied = late.with_step(position, replace(earlier, delivery=Delivery.HELD, tied=True))
        yield Candidate(tied.with_step(last, replace(later, tied=True)), patterns, Depth.IF_TOUCHED, calm)


def before_the_sign_up_is_heard(journey: Journey) -> Iterator[Candidate]:
    start = opening(journey)
    if isinstance(first := start.steps[0], Move) and any(isinstance(step, Act) for step in start.steps):
        late = start.with_step(0, replace(first, delivery=Delivery.HELD)).then(Release())
        yield Candidate(late, (classes.RACE, classes.CRASHES), Depth.IF_TOUCHED, start)


def failing_calls(tree: RunningTree, seen: Sequence[Done], calm: History) -> Iterator[Candidate]:
    """`calm` ends with a request, during which the app calls out."""
    act = calm.steps[-1]
    assert isinstance(act, Act)
    calls = [
        call
        for done in seen
        for call in done.calls
        if call.source != "database" and "jwks" not in call.operation.lower()
    ]

    def candidate(trouble: Trouble, depth: Depth) -> Candidate:
        kind = trouble.kind
        pattern = (
            classes.UNKEYED_RETRY
            if kind in LOST_ANSWERS
            else classes.RATE_LIMIT
            if kind in RATE_LIMITS
            else classes.SWALLOWED
        )
        failing = calm.with_step(-1, replace(act, trouble=trouble)).then(Retry())
        return Candidate(failing, (pattern, classes.MISREPORTED), depth, calm)

    for call in _operations([each for each in calls if each.changed or each.kind == "list"] or calls):
        name, operation = call.dependency, call.operation
        if call.source != "provider":
            yield candidate(Trouble(name), Depth.ALWAYS)
            continue
        provider = tree.twins.twin(name).provider
        # In a run of like calls, the second is the one that leaves the work half done.
        nth = min(2, sum(each.operation == operation for each in seen[-1].calls)) or 1
        refused = candidate(Trouble(name, "auth_failure", operation), Depth.ALWAYS)
        yield refused
        # What is put back after a failure may be right only for the first plan or product.
        yield replace(refused, history=replace(refused.history, variant=1), depth=Depth.IF_ASKED)
        for kind in (kind for kind in provider.failures if kind not in ("auth_failure", "timeout", *LOST_ANSWERS)):
            if kind not in RATE_LIMITS:
                yield candidate(Trouble(name, kind, operation), Depth.IF_TOUCHED)
                continue
            # A provider that doesn't say how long to wait is not held to be slower than a plain back-off.
            told = kind == "rate_limited" and provider.sends_retry_after
            yield candidate(
                Trouble(name, kind, operation, nth, 1, _SHORT_LIMIT if told else 1),
                Depth.IF_TOUCHED if kind != "rate_limited" else Depth.ALWAYS,
            )
            yield candidate(Trouble(name, kind, operation, nth, 1, _LONG_LIMIT), Depth.IF_TOUCHED)
            if kind == "rate_limited":
                yield candidate(Trouble(name, kind, operation, nth), Depth.IF_TOUCHED)
        if provider.sends_retry_after and RATE_LIMITS[1] not in provider.failures:
            # Of no class, so it is played only to reach the fallback that a careful fix has for it.
            yield replace(candidate(Trouble(name, RATE_LIMITS[1], operation, nth, 1, 1), Depth.IF_ASKED), patterns=())
        yield candidate(Trouble(name, "unavailable", operation, nth, 1), Depth.IF_TOUCHED)
        if call.changed:
            # The providers' SDKs try three times with one key, so an app's own retry shows only after the third loss.
            yield candidate(Trouble(name, "lost_response", operation, times=3), Depth.ALWAYS)
            for kind, times in (("lost_response", 1), ("commit_then_error", 1), ("commit_then_error", 3)):
                yield candidate(Trouble(name, kind, operation, times=times), Depth.IF_TOUCHED)


def across_a_deploy(journey: Journey, effective: Sequence[History]) -> Iterator[History]:
    """`effective` are the journey's calm histories that end with a move that has an effect."""
    start, full = opening(journey), paid(journey)
    if journey.lists:
        for dependency, operation in journey.listings[:1]:
            yield start.then(Fill(dependency, operation, 124), start.steps[-1], Deploy(), start.steps[-1])
        return
    yield full.then(Deploy())
    if journey.seller and not journey.charges:
        yield start.then(Deploy(), *payment(journey))
    if journey.again_from >= 0 and journey.actions and not journey.recurring:
        yield full.then(Deploy(), *another_order(journey), *payment(journey))
    for calm in effective[:1]:
        yield calm.then(Deploy(), Redeliver())
        # What the fault has left in the store is there when the new code starts.
        yield calm.then(Redeliver(), Deploy())
        yield calm.with_step(-1, replace(calm.moves[-1][1], delivery=Delivery.TOGETHER)).then(Deploy())
    later = [calm for calm in effective if calm.starts_with(full) and len(calm.steps) == len(full.steps) + 1]
    for calm in later[:4]:
        yield full.then(Deploy(), calm.steps[-1])


def neutral(journey: Journey, provider: str) -> History:
    return History(journey, (Move(Happening(provider, Story.NEUTRAL)),))


def _outages(tree: RunningTree, seen: Sequence[Done]) -> Iterator[tuple[Trouble, bool]]:
    """Each with whether it is one of the rarer ones."""
    calls = [call for done in seen for call in done.calls if call.source != "database"]
    writes = max(done.writes for done in seen)
    if writes:
        yield Trouble(DATABASE, "write"), False
        yield from ((Trouble(DATABASE, "write", nth=n, times=1), True) for n in range(2, min(writes, MOST_WRITES) + 1))
    for call in _operations(calls):
        operation = call.operation if call.source == "provider" else "*"
        yield Trouble(call.dependency, operation=operation), False
        yield Trouble(call.dependency, operation=operation, rounds=2), True
        if call.source == "provider":
            kinds = [
                kind
                for kind in tree.twins.twin(call.dependency).provider.failures
                if kind in ("rate_limited", "auth_failure", "refused")
            ]
            yield from ((Trouble(call.dependency, kind, operation), True) for kind in kinds)
            if call.changed:
                yield Trouble(call.dependency, "lost_response", operation, times=3), True


def _operations(calls: Sequence[Outcall]) -> list[Outcall]:
    found = {(call.dependency, call.operation if call.source == "provider" else ""): call for call in reversed(calls)}
    return list(found.values())[:MOST_OPERATIONS]


def _proxies(webhooks: Webhooks, events: Sequence[Event]) -> tuple[Delivery, ...]:
    """For a provider that signs the URL."""
    differs = any(signs_the_url(webhooks, event) for event in events[:1])
    return (Delivery.PROXY_ENDS_TLS, Delivery.PROXY_REWRITES_HOST) if differs else ()
