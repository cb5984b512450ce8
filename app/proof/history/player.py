"""Plays a history on one tree, with a customer of its own."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from app.proof.explore import links, vocabulary
from app.proof.explore.pages import serves
from app.proof.explore.perform import NotDriven, Performer, worked
from app.proof.explore.walk import Exchange, Walk, signs_in
from app.proof.history.courier import COPIES, Courier, Parcel, troubled
from app.proof.history.play import ACCEPTED, HER_REPLY, REFUSED, Done, Play, outcome_of
from app.proof.history.steps import (
    Act,
    Again,
    Crowd,
    Delivery,
    Deploy,
    Domain,
    Fill,
    Forge,
    History,
    Many,
    Mistype,
    Move,
    Present,
    Redeliver,
    Release,
    Restart,
    Retry,
    Return,
    Step,
    Wait,
    opening,
    paid,
)
from app.proof.history.variations import numbered
from app.proof.observe.facts import Reading, facts_between
from app.proof.observe.look import Look, content
from app.proof.observe.places import Where
from app.proof.plan import Call, Own, Story, Text, with_leaves
from app.proof.tree import RunningTree
from app.twin.stories import Identity, Listings, Messages, Order, Payments, StoryError, Webhooks
from app.twin.wire import Request

ACCENTS = "Zoë Łucja 李"
REACHES = "reaches them"
_UNTIL_A_RETRY = 30
_MOST_DRIFT = 120
_A_SHORT_SESSION = 290


class Player:
    def __init__(self, tree: RunningTree, history: History, *, tracks_lines: bool = False) -> None:
        self._tracks_lines = tracks_lines
        self.history, self.play = history, Play(history)
        _catch_up_with_the_twins(tree)
        self._walk = walk = Walk(tree, history.journey, quantity=history.quantity, variant=history.variant)
        self.play.began = walk.started
        self._courier = Courier(walk)
        person = walk.subject.person
        if history.trait == "accents":
            walk.subject.person = replace(person, name=f"{ACCENTS} {person.name.rpartition(' ')[2]}")
        elif history.trait == "capitals":
            walk.subject.person = replace(person, email=person.email.capitalize().replace("@e", "@E"))
        elif history.trait == "plus":
            walk.subject.person = replace(person, email=person.email.replace("@", "+news@"))
        elif isinstance(history.trait, Domain):
            walk.subject.person = replace(person, email=f"{person.email.partition('@')[0]}@{history.trait}")
        elif history.trait == "known":
            known = Order(person, "checkout", customer=walk.performer.fill(Own("customer")))
            tree.story(history.journey.seller or "", Payments).start(known)
            walk.skip_events()
        self._was_signed_in = walk.started
        self._held: list[Parcel] = []
        self._delivered: list[list[Parcel]] = []
        self._last_request: tuple[Call, Request] | None = None
        self._filled: list[str] = []
        self._tie = ExitStack()
        self._is_tied = False
        self._start: Look | None = None
        self._mark: Look | None = None
        self._troubles = len(tree.troubles)
        self._earlier_ids: set[Any] = set()

    def run(self, steps: Sequence[Step]) -> "Player":
        walk, play = self._walk, self.play
        with self._tie:
            for step in steps:
                if play.stopped:
                    break
                done, mark = Done(step), len(walk.steps)
                try:
                    self._before(step)
                    self._take(step, done)
                except (NotDriven, StoryError) as error:
                    play.stopped = str(error)
                done.exchanges = walk.steps[mark:]
                if self._may_fail_unseen(step) or any(not 0 < each.response.status < 500 for each in done.exchanges):
                    done.raised = walk.tree.app.raised()
                play.done.append(done)
                self._stay_signed_in()
        return self

    def go_on_with(self, tree: RunningTree) -> None:
        look = self._walk.look()
        self.play.shown_before = frozenset(self._read(look, look).values)
        self._walk.move_to(tree)
        self._troubles, self._start = len(tree.troubles), None
        self._sign_in_again()

    def finish(self) -> Play:
        walk, play, tree = self._walk, self.play, self._walk.tree
        play.last_lines = tree.lines() if self._tracks_lines else {}
        end = walk.look()
        reading = self._read(self._start or self._mark or end, end)
        if self._mark:
            calls = tree.twins.calls[self._mark.calls : end.calls]
            play.since = facts_between(self._mark, end, calls, walk.normaliser(), tree.noise).values
        play.standings = [tree.story(provider, Payments).standing(each) for provider, each in walk.purchases]
        if files := walk.subject.files:
            calls = [each for done in play.done for each in done.calls if each.response.ok]
            seen = str((end.state, end.pages, [(each.request.path, each.params) for each in calls]))
            play.files_kept = sum(file in seen for file in files)
        if walk.journey.identity and walk.subject.user_id:
            play.signs_in_as = tree.story(walk.journey.identity, Identity).address_of(walk.subject.user_id)
        play.other_card = walk.subject.other_card
        for standing in play.standings:
            for name in ("status", "due", "charged", "refunded", "currency", "quantity"):
                reading.put(Where.MONEY, f"{name} at the provider", getattr(standing, name))
        self._read_latest(reading, end)
        self._try_gates(reading)
        self._open_a_link()
        play.facts, play.quoted, play.relative = reading.values, frozenset(reading.quoted), frozenset(reading.relative)
        play.doubts = list(dict.fromkeys(tree.troubles[self._troubles :]))
        self._note_lines(play.last_lines)
        return play

    @property
    def was_turned_away(self) -> bool:
        """Whether a request failed that works for every customer of a fresh boot."""
        usual = opening(self.history.journey).steps
        plain = (done for done, step in zip(self.play.done, usual, strict=False) if done.step == step)
        stopped = self.play.stopped and self.play.done[-1].step in usual
        return bool(stopped) or any(isinstance(done.step, Act) and not done.worked for done in plain)

    def _may_fail_unseen(self, step: Step) -> bool:
        """An app may answer an event first, and work on it afterwards."""
        return isinstance(step, Move) and len(self.play.done) == len(self.history.steps) - 1 and self.history.is_calm

    def _before(self, step: Step) -> None:
        walk, play = self._walk, self.play
        if play.done and self._may_fail_unseen(step):
            walk.tree.app.raised()
        if self._start is None and not play.done:
            signs_up = isinstance(step, Move) and step.what.story is Story.SIGN_UP
            self._start = self._look_as_a_neighbour() if signs_up else walk.look(shared_only=True)
            walk.tree.app.raised()
        if len(play.done) == len(self.history.steps) - 1 and self._tracks_lines:
            self._note_lines(walk.tree.lines())
        is_repeat = isinstance(step, Return) and play.done and play.done[-1].step == step
        is_neutral = isinstance(step, Move) and step.what.story is Story.NEUTRAL
        if is_repeat or is_neutral or isinstance(step, Redeliver | Retry | Deploy):
            self._mark = walk.look()
            play.earlier = self._read(self._start or self._mark, self._mark).values
        if isinstance(step, Move) and step.tied and not self._is_tied:
            self._tie.enter_context(walk.tree.story(step.what.provider, Webhooks).same_second())
        elif not (isinstance(step, Move) and step.tied):
            self._tie.close()
        self._is_tied = isinstance(step, Move) and step.tied

    def _take(self, step: Step, done: Done) -> None:
        walk, tree = self._walk, self._walk.tree
        match step:
            case Act():
                self._act(step, done)
            case Move():
                self._move(step, done)
            case Forge():
                self._courier.forge(step, walk.happen(step.what) if step.happened else walk.pretend(step.what))
            case Present():
                self._present(step, done)
            case Again(different):
                self._earlier_ids = self._known_ids()
                walk.subject.round += 1
                walk.subject.variant ^= different
                if walk.journey.recurring:
                    walk.subject.card = None  # She enters it anew, as the last one is attached to a customer.
            case Return():
                walk.come_back()
            case Release(as_she_returns=True):
                calls = ((call.name, walk.performer.request(walk.as_served(call))) for call in walk.journey.returns)
                held, self._held = self._held, []
                self._courier.together(held, 1, [*walk.return_visit(), *calls])
            case Release(together, last_first):
                held, self._held = self._held[:: -1 if last_first else 1], []
                early, self._courier.owed = self._courier.owed, []
                self._courier.together(held, 1) if together else self._courier.deliver(held, done, Delivery.ONCE)
                # An app may turn an event away until the one that it follows has come.
                self._courier.deliver(early, done, Delivery.ONCE)
            case Redeliver(overtaken=True):
                self._courier.again([parcel for move in self._delivered[-2:-1] for parcel in move])
            case Redeliver(every, by_hand):
                parcels = [parcel for move in self._delivered[0 if every else -1 :] for parcel in move]
                self._courier.again(parcels, by_hand=by_hand)
            case Retry() if self._last_request and not self.play.done[-1].worked:
                tree.app.advance_clock(_UNTIL_A_RETRY)
                call, request = self._last_request
                walk.act(call, replace(request, headers=request.headers | self._fresh_session()))
            case Wait(seconds):
                tree.app.advance_clock(seconds)
                walk.skip_events()
            case Restart():
                tree.app.restart()
                self._sign_in_again()
            case Crowd(count):
                for _ in range(count):
                    Player(tree, self.history)._unobserved(self.history.steps[: len(self.play.done)])
                walk.skip_events()
            case Many(call, "", count):
                more = (walk.as_served(numbered(call, n)) for n in range(count))
                done.added = [n for n, each in enumerate(more) if worked(walk.performer.call(each))]
            case Many(call, field, count):
                for number in range(count):
                    self._for_another(call, (call.body or {}) | {field: Text((f"no{number}.", Own("email")))})
            case Mistype(call):
                self._mistype(call)
            case Fill():
                self._fill(step)

    def _act(self, step: Act, done: Done) -> None:
        walk, tree, action = self._walk, self._walk.tree, step.action
        if not isinstance(action, Call):
            walk.act(action)
            return
        for where, name, template in step.edits:
            action = replace(action, **{where: (getattr(action, where) or {}) | {name: template}})  # type: ignore[arg-type]
        if step.manner == "as a form":
            action = replace(action, encoding="form")
        request = self._request(step, walk.as_served(action))
        self._last_request = action, request
        payments = tree.story(walk.journey.seller or "", Payments) if step.card else None
        with ExitStack() as stack:
            if payments:
                payments.treat_cards_as(step.card)  # type: ignore[arg-type]
                stack.callback(payments.treat_cards_as, "good")
                walk.subject.card = None  # Her next try is with another.
            stack.enter_context(troubled(tree, step.trouble, done))
            if step.manner == "twice at once":
                self._courier.at_once([(action.name, request)] * 2)
            else:
                walk.act(action, request)
        if walk.journey.seller and any(isinstance(each, Crowd) for each in self.history.steps):
            done.is_for_another = any(c.changed and walk.performer.is_for_another(c) for c in walk.steps[-1].calls)
        if self._filled and self._start:
            listed = " ".join(
                c.response.body.decode(errors="replace") for c in walk.steps[-1].calls if c.kind == "list"
            )
            self.play.listed.append((len(self._filled), len(set(self._filled) & set(re.findall(r"[\w-]+", listed)))))
            self.play.readings.append(self._read(self._start, walk.look(), only=walk.steps[-1]).values)

    def _request(self, step: Act, call: Call) -> Request:
        walk = self._walk
        request = walk.performer.request(call)
        own = ("cookie", "authorization", *walk.tree.plan.token_headers)
        headers = {name: value for name, value in request.headers.items() if name not in own}
        match step.manner:
            case "stranger":
                headers |= self._neighbour(signed_in=True).performer.session()
            case "anonymous":
                headers |= Performer(walk.tree, walk.tree.new_subject()).session()
            case _:
                return request
        return replace(request, headers=headers)

    def _move(self, step: Move, done: Done) -> None:
        walk, provider = self._walk, step.what.provider
        neighbour = self._neighbour_at(step) if step.delivery is Delivery.BESIDE else []
        parcels = [(provider, event) for event in walk.happen(step.what, step.purchase)]
        self._delivered.append(parcels)
        match step.delivery:
            case Delivery.HELD:
                self._held += parcels
            case Delivery.LAST_HELD:
                self._courier.deliver(parcels[:-1], done, Delivery.ONCE)
                self._held += parcels[-1:]
            case Delivery.TOGETHER:
                for parcel in parcels:
                    self._courier.together([parcel], COPIES)
            case Delivery.BESIDE:
                # The other's go first, so that it is this customer who meets a lock that they hold.
                for pair in zip(neighbour, parcels, strict=False):
                    self._courier.together(pair, COPIES // 2)
            case how:
                counts = bool(parcels) and not step.trouble and len(self.play.done) == len(self.history.steps) - 1
                if counts:
                    walk.tree.app.fail_write(None)
                self._courier.deliver(parcels[:: -1 if how is Delivery.REVERSED else 1], done, how, step.trouble)
                done.writes = walk.tree.app.fail_write(None) if counts else 0

    def _present(self, step: Present, done: Done) -> None:
        walk, tree, token = self._walk, self._walk.tree, step.token
        identity, now = tree.story(tree.plan.identity or "", Identity), tree.app.now()
        claims = tree.plan.claims | dict(token.claims) | {name: int(now) + offset for name, offset in token.offsets}
        text = identity.token(walk.subject.user_id or "", at=now, claims=claims, forgery=token.forgery)  # type: ignore[arg-type]
        calls = [walk.as_served(call) for call in tree.plan.tried_with_tokens]
        mark = len(walk.steps)
        if not step.trouble:
            # A valid token goes first, for apps that remember a session or a key once they have seen it.
            for call in calls if token.kept_for else calls[:1]:
                self._send_with(call, text if token.kept_for else None)
        del walk.steps[mark:]
        tree.app.advance_clock(token.kept_for)
        with troubled(tree, step.trouble, done):
            for call in calls:
                self._send_with(call, text, token.only_in)

    def _send_with(self, call: Call, token: str | None, only_in: str | None = None) -> None:
        self._walk.subject.round += 1
        with suppress(NotDriven):
            request = self._walk.performer.request(call, token)
            if only_in:
                del request.headers["authorization" if only_in == "cookie" else "cookie"]
            self._walk.exchange(call.name, request)

    def _mistype(self, call: Call) -> None:
        walk, journey = self._walk, self.history.journey
        messages = walk.tree.story(journey.messenger or "", Messages)
        address = Own("email" if messages.channel == "email" else "phone")
        # Whatever else has to be unique is another's too.
        other = {Own("email"): Text(("no0.", Own("email"))), address: messages.bad_address}
        self._for_another(call, with_leaves(call.body, other))

    def _for_another(self, call: Call, body: dict[str, Any]) -> None:
        """She keeps her own session, although it may sign the other in."""
        walk = self._walk
        session = dict(walk.subject.cookies), walk.subject.bearer
        walk.performer.call(walk.as_served(replace(call, id=0, body=body)))
        walk.subject.cookies, walk.subject.bearer = session

    def _fill(self, step: Fill) -> None:
        calls = [call for exchange in self._walk.steps for call in exchange.calls if call.operation == step.operation]
        if not calls:
            raise NotDriven(f"the app did not call {step.operation}")
        listings = self._walk.tree.story(step.dependency, Listings)
        self._filled += listings.fill(calls[0].request, step.count, varied=step.varied)
        self._walk.skip_events()

    def _read(self, start: Look, end: Look, only: Exchange | None = None) -> Reading:
        walk, tree = self._walk, self._walk.tree
        calls = only.calls if only else tree.twins.calls[start.calls : end.calls]
        reading = facts_between(start, end, calls, walk.normaliser(), tree.noise, walk.journey.shared_pages)
        asked = [e for done in self.play.done if isinstance(done.step, Act | Return | Retry) for e in done.exchanges]
        for exchange in [only] if only else asked:
            reading.put(Where.ANSWER, exchange.title, outcome_of(exchange))
            reading.put(Where.ANSWER, f"{exchange.title} status", exchange.response.status)
            outcome = "" if exchange.worked else " refusal"
            if exchange.response.status < 500:
                reading.add(Where.ANSWER, f"{exchange.title}{outcome} ", content(exchange.response))
        replies = (
            done for done in self.play.done if isinstance(done.step, Move) and done.step.what.story is Story.REPLY
        )
        for exchange in (exchange for done in replies for exchange in done.exchanges if exchange.worked):
            # Twilio sends her whatever message the webhook's answer holds.
            if "xml" in exchange.response.headers.get("content-type", "") and (said := content(exchange.response)):
                reading.add(Where.ANSWER, HER_REPLY, " ".join(said))
        return reading

    def _read_latest(self, reading: Reading, end: Look) -> None:
        """Which of two like records changed can't be told from their values alone."""
        later = self._known_ids() - self._earlier_ids if self._earlier_ids else set()
        for (route, _), page in end.pages.items() if later else ():
            for record in (page, *(m for value in page.values() if isinstance(value, list) for m in value)):
                is_later = (
                    isinstance(record, dict) and isinstance(record.get("id"), str | int) and record["id"] in later
                )
                if is_later and not self._walk.subject.is_anothers(record):
                    reading.add(Where.LATEST, f"{route} ", record)

    def _known_ids(self) -> set[str | int]:
        return {value for value in self._walk.subject.known.values() if isinstance(value, str | int)}

    def _try_gates(self, reading: Reading) -> None:
        """Last of all, since using what was bought may use it up."""
        walk, journey = self._walk, self.history.journey
        for call in journey.gates:
            with suppress(NotDriven):
                exchange = walk.act(call)
                reading.put(Where.GATE, call.name, ACCEPTED if exchange and exchange.worked else REFUSED)
        for call in journey.mailings if {Story.REPORT, Story.REPLY} & set(self.history.stories) else ():
            with suppress(NotDriven):
                walk.subject.round += 1
                exchange = walk.act(call)
                # A provider may refuse the message itself. The app has still tried to send it.
                tried = exchange and any(walk.subject.whose(sent.recipients) == "mine" for sent in exchange.calls)
                reading.put(Where.GATE, f"{call.name} {REACHES}", bool(tried))

    def _open_a_link(self) -> None:
        """The latest in her messages that one of the app's routes serves."""
        walk = self._walk
        if self.history != paid(self.history.journey):
            return
        sent = [call for exchange in self.play.exchanges for call in exchange.calls if call.response.ok]
        for url in reversed(list(links.personal_links(walk.subject, sent))):
            if route := next((each for each in walk.tree.routes if serves(each, walk, url)), None):
                self.play.link = route.name, walk.tree.send(walk.performer.visit(url)).status
                return

    def _unobserved(self, steps: Sequence[Step]) -> "Player":
        for step in steps:
            self._take(step, Done(step))
        return self

    def _neighbour(self, *, signed_in: bool) -> Walk:
        """Another customer, with an account and no more."""
        walk = self._walk
        other = Walk(walk.tree, walk.journey)
        other.sign_up()
        if signed_in:
            other.perform([action for action in walk.journey.actions if signs_in(action)])
        walk.skip_events()
        return other

    def _look_as_a_neighbour(self) -> Look:
        """A page that all customers share may need a session, which this one has yet to get."""
        walk = self._walk
        if not walk.journey.shared_pages:
            return walk.look(shared_only=True)
        return self._neighbour(signed_in=False).look(shared_only=True)

    def _neighbour_at(self, step: Move) -> list[Parcel]:
        other = Player(self._walk.tree, self.history)._unobserved(self.history.steps[: len(self.play.done)])
        parcels = [(step.what.provider, event) for event in other._walk.happen(step.what)]
        self._walk.skip_events()
        return parcels

    def _stay_signed_in(self) -> None:
        """A provider's retry may come later than her session lasts, and her pages would then seem to have emptied."""
        walk, now = self._walk, self._walk.tree.app.now()
        if now - self._was_signed_in > _A_SHORT_SESSION and self._ways_in():
            self._was_signed_in = now
            if walk.is_signed_out():
                self._sign_in_again()

    def _ways_in(self) -> list[Call]:
        calls = (action for action in self._walk.tree.plan.tour if isinstance(action, Call))
        return [call for call in calls if call.session or vocabulary.is_sign_in(call.route.purpose)]

    def _sign_in_again(self) -> None:
        """A session that lived in the process has ended with it."""
        walk, mark = self._walk, len(self._walk.steps)
        for call in self._ways_in():
            with suppress(NotDriven):
                walk.act(call)
        del walk.steps[mark:]

    def _fresh_session(self) -> dict[str, str]:
        return self._walk.performer.session() if self._walk.subject.user_id else {}

    def _note_lines(self, lines: Mapping[str, frozenset[int]]) -> None:
        known = self.play.lines
        self.play.lines = {**known, **{file: ran | known.get(file, frozenset()) for file, ran in lines.items()}}


def _catch_up_with_the_twins(tree: RunningTree) -> None:
    """Each story is later than the last, so a twin's time runs ahead of the app's."""
    for provider in tree.survey.providers:
        with tree.twins.twin(provider).world as world:
            ahead = world.now - tree.app.now()
        if ahead > _MOST_DRIFT:
            tree.app.advance_clock(ahead)
