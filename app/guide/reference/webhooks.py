"""Trials of the classes that are about webhooks."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from app.guide.reference import webhook_handlers as handlers
from app.guide.reference.events import FORMATS
from app.guide.reference.stage import SAM, Handler, Pattern, Rehearsal, Seen, always
from app.twin.provider import Provider
from app.twin.stories import Activity, Event, Identity, Messages, Order, Payments, Person, Subscriptions, Webhooks
from app.twin.wire import Request

_URL = f"{handlers.PUBLIC_ORIGIN}/webhook"


@dataclass(frozen=True)
class Life:
    """The first and the last event about one subscription, message, user or issue."""

    subject: str
    first: Event
    last: Event


def _life(stage: Rehearsal, name: str = SAM.name) -> Life:
    since = stage.twin.event_count
    person = Person(name, f"person{since}@example.com", f"+1415555{since % 10_000:04}")
    if payments := stage.story(Payments):
        purchase = payments.start(Order(person, "subscription"))
        payments.pay(purchase, person)
        stage.story(Subscriptions).cancel(purchase)
    elif messages := stage.story(Messages):
        messages.report(messages.send(person), "bounced")
    elif identity := stage.story(Identity):
        identity.delete(identity.sign_up(person))
    else:
        stage.story(Activity).end(stage.story(Activity).begin(person))
    events, types = {event.type: event for event in stage.twin.events(since)}, FORMATS[stage.app.provider]
    return Life(types.read(_signed(stage, events[types.begins])).subject, events[types.begins], events[types.ends])


def _signed(stage: Rehearsal, event: Event, *, age: float = 0, secrets: Sequence[str] = ()) -> Request:
    return stage.story(Webhooks).request(event, _URL, at=time.time() - age, secrets=secrets)


def _deliver(stage: Rehearsal, *events: Event) -> int:
    return [stage.run(_signed(stage, event)) for event in events][-1]


def _another_event(stage: Rehearsal) -> Seen:
    life = _life(stage)
    return stage.done(f"A new {life.first.type}", _deliver(stage, life.first), life.subject, 1, control=True)


def duplicate(stage: Rehearsal) -> Iterator[Seen]:
    life = _life(stage)
    status = stage.run(_signed(stage, life.first, age=60))
    yield stage.done(f"{life.first.type} is delivered", status, life.subject, 1, control=True)
    yield stage.done("The same event again, signed afresh", _deliver(stage, life.first), life.subject, 1)
    yield _another_event(stage)


def concurrent(stage: Rehearsal) -> Iterator[Seen]:
    life = _life(stage)
    request, overtaken = _signed(stage, life.first), threading.Event()

    def second_copy() -> int:
        with stage.process() as app:
            app.db.set_trace_callback(lambda statement: None if statement.startswith("SELECT") else overtaken.set())
            try:
                return stage.run(request, app=app)
            finally:
                overtaken.set()

    with ThreadPoolExecutor(1) as pool, stage.process() as first:
        copies = []

        def wait_for_the_copy() -> None:
            """The first copy's work is slow: it lasts until the second has ended, or has begun to write."""
            copies.append(pool.submit(second_copy))
            overtaken.wait()

        first.before_work = wait_for_the_copy
        status = max(stage.run(request, app=first), *(copy.result() for copy in copies), 0)
    yield stage.done(f"Two copies of {life.first.type} at once", status, life.subject, 1)
    yield _another_event(stage)


def lost(stage: Rehearsal) -> Iterator[Seen]:
    def outage() -> None:
        raise ConnectionError("a dependency is down")

    life = _life(stage)
    with stage.process() as failing:
        failing.before_work = outage
        status = stage.run(_signed(stage, life.first), app=failing)
    if not stage.twin.provider.acknowledged(status):
        _deliver(stage, life.first)
    yield stage.done("A dependency fails, and a refused event is sent again", status, life.subject, 1)
    life = _life(stage)
    yield stage.done("A clean event, twice", _deliver(stage, life.first, life.first), life.subject, 1, control=True)


def out_of_order(stage: Rehearsal) -> Iterator[Seen]:
    for swapped in (False, True):
        life = _life(stage)
        events = (life.last, life.first) if swapped else (life.first, life.last)
        name, status = ", then ".join(event.type for event in events), _deliver(stage, *events)
        yield Seen(name, status, stage.account("status", life.subject), f"status: {life.last.type}", not swapped)


def unverified(stage: Rehearsal) -> Iterator[Seen]:
    hooks = stage.story(Webhooks)

    def unsigned(event: Event) -> Request:
        request = _signed(stage, event)
        kept = {name: value for name, value in request.headers.items() if name not in hooks.signature_headers}
        return replace(request, headers=kept)

    forgeries: dict[str, Callable[[Event], Request]] = {
        "An event with no signature": unsigned,
        "An event signed with another key": lambda event: _signed(stage, event, secrets=[hooks.other_secret()]),
    }
    if hooks.signs_time:
        forgeries["An event signed a day ago"] = lambda event: _signed(stage, event, age=86_400)
    for name, forge in forgeries.items():
        life = _life(stage)
        yield stage.done(name, stage.run(forge(life.first)), life.subject, 0)
    yield _another_event(stage)


def rejected(stage: Rehearsal) -> Iterator[Seen]:
    def through_a_proxy(life: Life, *secrets: str) -> int:
        return stage.run(replace(_signed(stage, life.first, secrets=secrets), base_url="http://localhost:3000"))

    other = stage.story(Webhooks).other_secret()
    life = _life(stage, "Zoë Müller")
    yield stage.done("A genuine event, through a proxy", through_a_proxy(life), life.subject, 1)
    life = _life(stage)
    status = through_a_proxy(life, other, stage.twin.webhook_secret)
    yield stage.done("A genuine event while the secret is rotated", status, life.subject, 1)
    life = _life(stage)
    yield stage.done("A forged event", through_a_proxy(life, other), life.subject, 0, control=True)


def dropped(stage: Rehearsal) -> Iterator[Seen]:
    life = _life(stage)
    for event, expected in ((life.first, "active"), (life.last, "ended")):
        status = _deliver(stage, event)
        yield Seen(
            event.type, status, stage.account("status", life.subject), f"status: {expected}", event is life.first
        )


def drift(stage: Rehearsal) -> Iterator[Seen]:
    def seats_after(name: str, first: int, *changes: int) -> Seen:
        since, payments = stage.twin.event_count, stage.story(Payments)
        purchase = payments.start(Order(SAM, "subscription", quantity=first))
        payments.pay(purchase, SAM)
        for quantity in changes:
            stage.story(Subscriptions).change_quantity(purchase, quantity)
        types = ("subscription.created", "subscription.updated")
        events = [event for event in stage.twin.events(since) if event.type.endswith(types)]
        status = _deliver(stage, *events)
        return Seen(name, status, stage.account("seats", events[0].object_id), "seats: 3", not changes)

    yield seats_after("Buy 3 seats", 3)
    yield seats_after("Buy 5 seats, change to 8, then to 3", 5, 8, 3)


def _verifiers(provider: Provider) -> tuple[Handler, Handler]:
    """Twilio signs the URL and the form's fields; the others sign the body's bytes."""
    if provider.name == "twilio":
        return handlers.verifies_the_inner_url, handlers.verifies_the_public_url
    return handlers.verifies_a_parsed_body, handlers.verifies_the_raw_request


def _pattern(
    trial: Callable[[Rehearsal], Iterator[Seen]],
    pair: Callable[[Provider], tuple[Handler, Handler]],
    story: type = Webhooks,
) -> Pattern:
    def helpers(provider: str) -> list[Callable[..., Any]]:
        return [FORMATS[provider].is_signed if trial in (unverified, rejected) else FORMATS[provider].read]

    return Pattern(trial, pair, lambda provider: story in provider.stories and provider.name in FORMATS, helpers)


PATTERNS = {
    "webhook_duplicate_side_effect": _pattern(
        duplicate, always(handlers.works_on_every_delivery, handlers.claims_with_the_work)
    ),
    "webhook_concurrent_delivery": _pattern(
        concurrent, always(handlers.checks_then_records, handlers.claims_with_the_work)
    ),
    "webhook_lost_on_failure": _pattern(lost, always(handlers.records_before_the_work, handlers.claims_with_the_work)),
    "webhook_out_of_order": _pattern(
        out_of_order, always(handlers.keeps_the_last_to_arrive, handlers.keeps_the_latest_to_happen)
    ),
    "webhook_signature_unverified": _pattern(
        unverified, always(handlers.trusts_the_body, handlers.verifies_the_raw_request)
    ),
    "webhook_genuine_rejected": _pattern(rejected, _verifiers),
    "webhook_event_dropped": _pattern(dropped, always(handlers.handles_only_good_news, handlers.handles_bad_news_too)),
    "entitlement_drift": _pattern(drift, always(handlers.adds_the_quantity, handlers.sets_the_quantity), Subscriptions),
}
