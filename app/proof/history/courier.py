"""Delivers events as a history says, and again as their provider's own policy does."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

from app.proof.explore.walk import Exchange, Walk
from app.proof.history.forgeries import forged, genuine_forms
from app.proof.history.play import Done
from app.proof.history.steps import DATABASE, Delivery, Forge, Trouble
from app.proof.tree import RunningTree
from app.twin.faults import Fault
from app.twin.stories import Event, Webhooks
from app.twin.wire import Request

COPIES = 4
_A_MOMENT = 1.1
_OWN_RETRIES = (2, 10, 60, 600)
"""Seconds that pass after a failure that the provider won't make good, for an app that tries again by itself."""

Parcel = tuple[str, Event]
"""A provider and one of its events."""


@contextmanager
def troubled(tree: RunningTree, trouble: Trouble | None, done: Done) -> Iterator[None]:
    mark = len(tree.twins.calls)
    with ExitStack() as stack:
        if trouble:
            # Many an app dies of each outage. That is for the laws to judge, and no reason to stop.
            stack.callback(setattr, tree, "crashes", tree.crashes)
        if trouble and trouble.dependency == DATABASE:
            tree.app.fail_write(trouble.nth, lasting=trouble.times is None)
            stack.callback(lambda: setattr(done, "troubled", tree.app.fail_write(None) >= trouble.nth or done.troubled))
        elif trouble:
            # One tree may send in a batch what the other sends one by one.
            operation = f"{trouble.operation}*" if trouble.operation.endswith(".send") else trouble.operation
            fault = Fault(trouble.kind, operation, trouble.nth, trouble.times, trouble.seconds)
            stack.enter_context(tree.twins.faulty(trouble.dependency, fault))
        yield
    done.troubled |= any(call.fault or call.response.status == 451 for call in tree.twins.calls[mark:])


class Courier:
    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self.owed: list[Parcel] = []
        """Events that were turned away, and that their provider will send again."""

    def deliver(self, parcels: Sequence[Parcel], done: Done, how: Delivery, trouble: Trouble | None = None) -> None:
        walk = self._walk
        for attempt in range(1, (trouble.rounds if trouble else 1) + 2):
            with troubled(walk.tree, trouble if trouble and attempt <= trouble.rounds else None, done):
                exchanges = [self._once(parcel, done, how if attempt == 1 else _retried(how)) for parcel in parcels]
            gaps = [
                (parcel, self._gap(parcel, exchange, attempt))
                for parcel, exchange in zip(parcels, exchanges, strict=True)
            ]
            parcels = [parcel for parcel, gap in gaps if gap is not None]
            if not parcels:
                break
            walk.tree.app.advance_clock(max(gap or 0 for _, gap in gaps) if trouble else _A_MOMENT)
        self.owed += parcels
        if done.troubled and attempt == 1:
            for seconds in _OWN_RETRIES:
                self._let_pass(seconds)

    def again(self, parcels: Sequence[Parcel], *, by_hand: bool = False) -> None:
        """A repeat comes later, and so is signed with a later time."""
        self._walk.tree.app.advance_clock(_A_MOMENT)
        for provider, event in parcels:
            sent = self._walk.tree.story(provider, Webhooks).replayed(event) if by_hand else event
            self._walk.deliver(provider, sent, title=f"Deliver {event.type} again")

    def forge(self, step: Forge, events: Sequence[Event]) -> None:
        walk, provider = self._walk, step.what.provider
        webhooks = walk.tree.story(provider, Webhooks)
        for form in step.forms:
            for event in events:
                request = forged(form, event, webhooks, partial(walk.signed, provider))
                walk.deliver(provider, event, request, f"Forge {event.type}, {form}")

    def at_once(self, requests: Sequence[tuple[str, Request]]) -> list[Exchange]:
        """With slow providers and writes, so that the app's work on them overlaps."""
        walk, tree = self._walk, self._walk.tree
        mark = len(tree.twins.calls)
        tree.app.slow_writes(len(requests))
        with tree.twins.slow(), ThreadPoolExecutor(len(requests)) as pool:
            responses = list(pool.map(tree.app.send, [request for _, request in requests]))
            tree.settle()
        tree.app.slow_writes(0)
        exchanges = [
            Exchange(*each, response, worked=response.ok) for each, response in zip(requests, responses, strict=True)
        ]
        exchanges[0].calls = tree.twins.calls[mark:]
        walk.steps += exchanges
        return exchanges

    def together(self, parcels: Sequence[Parcel], copies: int, beside: Sequence[tuple[str, Request]] = ()) -> None:
        """All at the same moment, `beside` requests of hers, which start first. What is turned away comes again."""
        walk, sent = self._walk, [parcel for parcel in parcels for _ in range(copies)]
        requests = [(f"Deliver {event.type}, at once", walk.signed(provider, event)) for provider, event in sent]
        exchanges = self.at_once([*beside, *requests])[len(beside) :] if requests else []
        for (provider, event), exchange in zip(sent, exchanges, strict=True):
            exchange.event = event
            exchange.worked = walk.tree.twins.twin(provider).provider.acknowledged(exchange.response.status)
        refused = {
            p[1].id: p for p, exchange in zip(sent, exchanges, strict=True) if self._gap(p, exchange, 1) is not None
        }
        if refused:
            self.again(list(refused.values()))

    def _once(self, parcel: Parcel, done: Done, how: Delivery) -> Exchange:
        walk, (provider, event) = self._walk, parcel
        twin, look = walk.tree.twins.twin(provider), walk.look() if how is Delivery.WATCHED else None
        webhooks = walk.tree.story(provider, Webhooks)
        sign = partial(walk.signed, provider, as_told=how is Delivery.AS_TOLD)
        deliver = walk.deliver_as_deployed if how in (Delivery.ONCE, Delivery.WATCHED) else walk.deliver
        forms = genuine_forms(how, event, webhooks, sign, twin.webhook_secret, walk.tree.app.now)
        for number, request in enumerate(forms):
            exchange = deliver(provider, event, request)
            if not exchange.worked and number:
                # A later spelling is a repeat too, and an app may refuse any repeat.
                is_a_repeat = not walk.deliver(provider, event).worked
                del walk.steps[-1 - is_a_repeat :]
                exchange = walk.steps[-1]
            if not exchange.worked:
                break
        if look:
            done.changes.append(walk.changes_since(look))
        return exchange

    def _gap(self, parcel: Parcel, exchange: Exchange, attempts: int) -> float | None:
        """How long the provider waits before it tries again. None if it doesn't."""
        provider = self._walk.tree.twins.twin(parcel[0]).provider
        # An app that took the connection and then died was reached.
        status = exchange.response.status or 500
        url = exchange.request.base_url + exchange.request.target
        return None if exchange.worked else provider.retry_gap(url, attempts, status)

    def _let_pass(self, seconds: float) -> None:
        tree = self._walk.tree
        mark = len(tree.twins.calls)
        tree.app.advance_clock(seconds)
        self._walk.steps[-1].calls += tree.twins.calls[mark:]


def _retried(how: Delivery) -> Delivery:
    return Delivery.ONCE if how is Delivery.WATCHED else how
