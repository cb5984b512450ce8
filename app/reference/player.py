"""Plays a history on a reference handler, so that the laws can rule on it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from app.proof.explore.walk import Exchange
from app.proof.history.forgeries import forged, genuine_forms
from app.proof.history.play import Done, Play
from app.proof.history.steps import (
    Act,
    Delivery,
    Fill,
    Forge,
    History,
    Move,
    Present,
    Redeliver,
    Release,
    Retry,
    Return,
    Step,
    Token,
)
from app.proof.observe.places import Facts, Place, Where
from app.proof.plan import Buy, Happening, Story
from app.proof.twins import Outcall
from app.reference.events import FORMATS
from app.reference.stage import SAM, Handler, Rehearsal
from app.reference.webhook_handlers import PUBLIC_ORIGIN
from app.twin.faults import Fault
from app.twin.stories import Activity, Event, Identity, Listings, Messages, Order, Payments, Subscriptions, Webhooks
from app.twin.wire import Request, Response

WORK = Place(Where.VIEW, "work done")
_ROUTE = Request("POST", "/")


def play(provider: str, handler: Handler, history: History) -> Play:
    """Each history has a twin and a database of its own."""
    with Rehearsal.open(provider, handler) as stage:
        return _Player(stage, history).run()


class _Player:
    def __init__(self, stage: Rehearsal, history: History) -> None:
        self._stage, self._twin, self._play = stage, stage.twin, Play(history)
        self._subject: Any = None
        """The purchase, message, user or issue that the history is about."""
        self._held: list[Event] = []
        self._listed = 0

    def run(self) -> Play:
        play = self._play
        for step in play.history.steps:
            play.earlier, done = self._facts(), Done(step)
            done.exchanges = self._take(step)
            done.troubled = any(call.fault for call in done.calls)
            play.done.append(done)
        play.facts = self._facts()
        play.since = {place: values for place, values in play.facts.items() if play.earlier.get(place) != values}
        if play.history.journey.seller and self._subject:
            play.standings = [self._stage.story(Payments).standing(self._subject)]
        return play

    def _facts(self) -> Facts:
        status, seats = self._stage.account()
        answers = [
            done.exchanges[-1].response.status
            for done in self._play.done
            if isinstance(done.step, Act) and done.exchanges
        ]
        facts: dict[Place, Any] = {Place(Where.ANSWER, "the answer"): (answer,) for answer in answers[-1:]}
        shown = {WORK: self._stage.work_done(), Place(Where.VIEW, "status"): status, Place(Where.VIEW, "seats"): seats}
        return facts | {place: (value,) for place, value in shown.items()}

    def _take(self, step: Step) -> list[Exchange]:
        stage, history = self._stage, self._play.history
        match step:
            case Act(action=Buy() as buy):
                self._subject = stage.story(Payments).start(Order(SAM, buy.kind, quantity=history.quantity))
            case Act():
                return [self._order(step)]
            case Retry() if not self._play.done[-1].worked:
                return [self._call("order-1")]
            case Return():
                return [self._call(self._subject.id)]
            case Present():
                return [self._call(self._token(step.token))]
            case Fill():
                self._listed += len(stage.story(Listings).fill(stage.app.page_request({}), step.count))
            case Move(delivery=Delivery.HELD):
                self._held += self._happen(step.what)
            case Move():
                return [exchange for event in self._happen(step.what) for exchange in self._deliver(event, step)]
            case Release():
                return [self._post(event, self._sign(event)) for event in self._held]
            case Redeliver():
                return [self._post(e.event, self._sign(e.event)) for e in self._play.done[-1].exchanges if e.event]
            case Forge():
                pairs = [(event, form) for event in self._happen(step.what) for form in step.forms]
                return [self._post(each, forged(form, each, stage.story(Webhooks), self._sign)) for each, form in pairs]
        return []

    def _order(self, step: Act) -> Exchange:
        if trouble := step.trouble:
            self._twin.arm(Fault(trouble.kind, "write", times=trouble.times, seconds=trouble.seconds))
        before, exchange = self._stage.work_done(), self._call("order-1")
        self._twin.disarm()
        if self._listed:
            self._play.readings.append({WORK: (self._stage.work_done() - before,)})
            self._play.listed.append((self._listed, self._stage.work_done() - before))
        return exchange

    def _call(self, argument: str) -> Exchange:
        since, status = self._twin.ledger_count, self._stage.run(argument)
        calls = [Outcall.of(entry, self._stage.app.provider) for entry in self._twin.ledger(since)]
        return Exchange("The handler", _ROUTE, Response(status), calls, worked=status < 400)

    def _token(self, token: Token) -> str:
        now = int(time.time())
        claims = dict(token.claims) | {name: now + seconds for name, seconds in token.offsets}
        return str(self._stage.story(Identity).token(self._subject, at=now - 5, claims=claims, forgery=token.forgery))

    def _happen(self, what: Happening) -> list[Event]:
        """Its events, of the types that the handlers are subscribed to."""
        story, subject, since = self._stage.story, self._subject, self._twin.event_count
        stories: dict[Story, Callable[[], Any]] = {
            Story.PAY: lambda: story(Payments).pay(subject, SAM),
            Story.DECLINE: lambda: story(Payments).pay(subject, SAM, what.detail),
            Story.PAY_BY_DEBIT: lambda: story(Payments).pay(subject, SAM, "delayed"),
            Story.DEBIT_CLEARS: lambda: story(Payments).settle(subject, paid=True),
            Story.CHANGE_QUANTITY: lambda: story(Subscriptions).change_quantity(subject, what.detail),
            Story.CANCEL: lambda: story(Subscriptions).cancel(subject),
            # Some providers say that a message was sent only once they know how it fared.
            Story.CATCH_UP: lambda: story(Messages).report(story(Messages).send(SAM), "bounced"),
            Story.REPORT: lambda: None,
            Story.SIGN_UP: lambda: story(Identity).sign_up(SAM),
            Story.DELETE_USER: lambda: story(Identity).delete(subject),
            Story.OPEN: lambda: story(Activity).begin(SAM),
            Story.CLOSE: lambda: story(Activity).end(subject),
            Story.NEUTRAL: lambda: None,
        }
        self._subject = stories[what.story]() or subject
        journey = self._play.history.journey
        if not (journey.recurring or journey.news):
            return []
        events, types = self._twin.events(0 if what.story is Story.REPORT else since), FORMATS[what.provider]
        if what.story is Story.CHANGE_QUANTITY:
            return [event for event in events if event.type.endswith("subscription.updated")]
        wanted = types.ends if what.story is Story.CANCEL or what in journey.news else types.begins
        return [event for event in events if event.type == wanted]

    def _sign(self, event: Event, *, age: float = 0, secrets: Sequence[str] = ()) -> Request:
        url = f"{PUBLIC_ORIGIN}/webhook"
        request: Request = self._stage.story(Webhooks).request(event, url, at=time.time() - age, secrets=secrets)
        return request

    def _deliver(self, event: Event, move: Move) -> list[Exchange]:
        stage, request = self._stage, self._sign(event)
        if move.trouble:
            first = self._post(event, request, stage.run_in_an_outage)
            return [first] if first.worked else [first, self._post(event, request)]
        if move.delivery is Delivery.TOGETHER:
            return [self._post(event, request, stage.run_twice_at_once)]
        if move.delivery is Delivery.PROXY_REWRITES_HOST:
            return [self._post(event, replace(request, base_url="http://localhost:3000"))]
        forms = genuine_forms(
            move.delivery, event, stage.story(Webhooks), self._sign, self._twin.webhook_secret, time.time
        )
        return [self._post(event, each) for each in forms]

    def _post(self, event: Event, request: Request, run: Callable[[Request], int] | None = None) -> Exchange:
        status = (run or self._stage.run)(request)
        return Exchange(event.type, request, Response(status), [], event, self._twin.provider.acknowledged(status))
