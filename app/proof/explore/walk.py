"""One fresh subject's way through an app: their requests, what happens to them at a provider, and its webhooks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from app.proof.explore import vocabulary
from app.proof.explore.hooks import hook_for
from app.proof.explore.perform import NotDriven, Performer, refusal, worked
from app.proof.explore.stories import tell
from app.proof.observe.facts import Facts, facts_between
from app.proof.observe.look import Look, page_of, state_of
from app.proof.observe.normalise import Normaliser
from app.proof.plan import Action, Buy, Call, Happening, Journey, Occur, Seed, Story
from app.proof.tree import RunningTree
from app.proof.twins import Outcall
from app.twin.stories import Event, Payments, Purchase, Webhooks
from app.twin.wire import Request, Response


@dataclass
class Exchange:
    """One request to the app, and what the app sent out while it worked on it."""

    title: str
    request: Request
    response: Response
    calls: list[Outcall] = field(default_factory=list)
    event: Event | None = None
    worked: bool = True
    """The request was accepted, or the provider counts the delivery as done."""


class Walk:
    def __init__(self, tree: RunningTree, journey: Journey, *, quantity: int = 2, variant: int = 0) -> None:
        self.tree, self.journey = tree, journey
        self._quantity, self._variant = quantity, variant
        self._renew()

    def _renew(self) -> None:
        self.subject = self.tree.new_subject()
        self.subject.quantity, self.subject.variant = self._quantity, self._variant
        self.steps: list[Exchange] = []
        self.purchases: list[tuple[str, Purchase]] = []
        """Each with its provider, in order."""
        self._pages: dict[tuple[str, str], Request] = {}
        self.move_to(self.tree)
        self.started = self.tree.app.now()

    def move_to(self, tree: RunningTree) -> None:
        """Go on with this boot. What has happened at its twins until now is not delivered."""
        self.tree, self.performer = tree, Performer(tree, self.subject)
        self._event_marks = {name: tree.twins.twin(name).event_count for name in tree.survey.providers}

    def set_up(self, actions: Sequence[Action] | None = None) -> "Walk":
        """Take the subject through the journey, or through `actions` of it."""
        if self.journey.shares_state and self.tree.used:
            self.tree.renew()
            self._renew()
        worn = self.tree.used
        try:
            self.sign_up()
            self.perform(self.journey.actions if actions is None else actions)
        except NotDriven:
            if not worn or self.journey.name in self.tree.hopeless:
                raise
            # Earlier subjects may have taken the last seat, or used up a rate limit.
            self.tree.hopeless.add(self.journey.name)
            self.tree.renew()
            self._renew()
            self.set_up(actions)
            self.tree.hopeless.remove(self.journey.name)
        return self

    def set_up_beside(self) -> "Walk":
        """The same while another walk is under way, which a fresh start of the app would end."""
        self.sign_up()
        self.perform(self.journey.actions)
        return self

    def sign_up(self) -> None:
        if provider := self.tree.plan.identity:
            self.pass_through(Happening(provider, Story.SIGN_UP))

    def perform(self, actions: Sequence[Action]) -> None:
        for action in actions:
            if (exchange := self.act(action)) and not exchange.worked:
                raise NotDriven(f"{action.name} answered {refusal(exchange.response)}")

    def act(self, action: Action, request: Request | None = None) -> Exchange | None:
        exchange = None
        match action:
            case Call():
                call = self.as_served(action)
                mark, request = len(self.tree.twins.calls), request or self.performer.request(call)
                response = self.performer.call(call, request)
                exchange = self._note(action.name, request, response, mark)
                exchange.worked = worked(response, call)
            case Seed():
                self.performer.seed(action)
            case Buy():
                self.performer.buy(action)
            case Occur():
                self.pass_through(action.happening)
        self._note_purchase(exchange)
        return exchange

    def as_served(self, call: Call) -> Call:
        route = self.tree.renamed.get(call.name)
        return replace(call, route=route) if route else call

    def pass_through(self, what: Happening) -> None:
        for event in self.happen(what):
            self.deliver_as_deployed(what.provider, event)
        if what.story is Story.PAY:
            self.come_back()

    def happen(self, what: Happening, purchase: int = -1, *, every: bool = False) -> list[Event]:
        """The events that are due afterwards: those that the app is subscribed to, or `every` one."""
        if what.story is Story.NEUTRAL:
            events = self.tree.story(what.provider, Webhooks).neutral()
            self.new_events(what.provider)
            return [event for event in events if event.type not in self.tree.survey.events(what.provider)][:1]
        own = [each for provider, each in self.purchases if provider == what.provider]
        tell(self.tree, self.journey, self.subject, what, own[purchase] if own else None)
        # She is only moved to such a price in place of having bought it long ago.
        events = self.new_events(what.provider, skip=what.story is Story.RETIRE_PRICE)
        return [event for event in events if every or self.tree.plan.hears(what.provider, event.type)]

    def pretend(self, what: Happening, *, every: bool = False) -> list[Event]:
        """The story's events, although nothing happened at the provider."""
        subject, marks = self.subject, dict(self._event_marks)
        kept = subject.user_id, subject.team_id, subject.plan_changes, subject.message_id, subject.activity_id
        try:
            with self.tree.twins.twin(what.provider).pretend():
                return self.happen(what, every=every)
        finally:
            self._event_marks = marks
            subject.user_id, subject.team_id, subject.plan_changes, subject.message_id, subject.activity_id = kept

    def new_events(self, provider: str, *, skip: bool = False) -> list[Event]:
        """`skip` passes over them unread, as when they are another subject's."""
        twin = self.tree.twins.twin(provider)
        events = [] if skip else twin.events(self._event_marks.get(provider, 0))
        self._event_marks[provider] = twin.event_count
        events = [event for event in events if self.subject.whose(str(event.payload)) != "other"]
        self.subject.events.update((event.id, event) for event in events)
        self.subject.ids.update(event.object_id for event in events)
        return events

    def skip_events(self) -> None:
        for provider in self.tree.survey.providers:
            self.new_events(provider, skip=True)

    def signed(
        self, provider: str, event: Event, *, age: float = 0, secrets: Sequence[str] = (), as_told: bool = False
    ) -> Request:
        hook = hook_for(self.tree.plan.hooks, provider, event)
        if hook is None:
            raise NotDriven(f"no route takes {provider}'s webhooks")
        self.subject.events.setdefault(event.id, event)
        route = self.tree.renamed.get(f"POST {hook.path}")
        origin, proxy = self.tree.app.origin, self.tree.proxies.get(provider)
        url = origin if proxy is None else f"https://{proxy or urlsplit(origin).netloc}"
        if is_behind_a_gateway := self.tree.project.stack.runtime == "deno":
            url = self.tree.variables.env["SUPABASE_URL"]
        url += self._callback(event, route.path if route else hook.path, provider, as_told=as_told)
        request = self.tree.story(provider, Webhooks).request(event, url, at=self.tree.app.now() - age, secrets=secrets)
        if proxy is not None or is_behind_a_gateway:
            told = {"x-forwarded-proto": "https", "x-forwarded-host": urlsplit(url).netloc}
            request = replace(request, base_url=origin, headers=request.headers | told)
        # Each subject's events come from an address of their own, as no real provider's hit an app's rate limit.
        return replace(request, headers=request.headers | {"x-forwarded-for": self.subject.address})

    def _callback(self, event: Event, path: str, provider: str, *, as_told: bool) -> str:
        """Twilio reports at the URL that a message was sent with. A message of the driver's stands for the app's."""
        calls = [call for step in self.steps for call in step.calls if isinstance(call.params, dict)]
        calls.sort(key=lambda call: event.object_id not in call.object_ids)
        urls = (urlsplit(str(call.params.get("StatusCallback", ""))) for call in calls)
        # The provider's name stands in a hook's path for any parameter.
        served = "/".join("[^/]+" if part == provider else re.escape(part) for part in path.split("/"))
        # A proxy may stand before the app, or a variable hold more of the address than the driver guessed.
        given = {urlsplit(value).path for value in self.tree.variables.env.values() if value.startswith("http")}
        own = (url for url in urls if re.fullmatch(served, url.path) or (as_told and url.path not in {"", *given}))
        own = (url for url in own if url.query or url.path != path)
        return next((f"{url.path}?{url.query}".rstrip("?") for url in own), path)

    def deliver(self, provider: str, event: Event, request: Request | None = None, title: str = "") -> Exchange:
        unwanted = "" if self.tree.plan.hears(provider, event.type) else event.type
        exchange = self.exchange(title or f"Deliver {event.type}", request or self.signed(provider, event), unwanted)
        exchange.event = event
        exchange.worked = self.tree.twins.twin(provider).provider.acknowledged(exchange.response.status)
        return exchange

    def deliver_as_deployed(self, provider: str, event: Event, request: Request | None = None) -> Exchange:
        """An app may check a signed URL for a proxy that ends TLS, or against a public address in its settings."""
        exchange, known = self.deliver(provider, event, request), self.tree.proxies
        if provider in known:
            return exchange
        is_refused = exchange.response.status in (400, 401, 403)
        if is_refused and signs_the_url(self.tree.story(provider, Webhooks), event):
            for host in ("", *self.tree.variables.public_hosts):
                known[provider] = host
                self.steps.remove(exchange)
                if (exchange := self.deliver(provider, event)).worked:
                    return exchange
        known[provider] = None
        return exchange

    def come_back(self) -> None:
        """What the buyer's browser does after paying."""
        for title, request in self.return_visit():
            self.exchange(title, request)
        for call in self.journey.returns:
            self.act(call)

    def return_visit(self) -> Iterator[tuple[str, Request]]:
        if self.journey.follows_return_url and self.purchases:
            provider, purchase = self.purchases[-1]
            url = self.tree.story(provider, Payments).return_url(purchase) or "/"
            yield "Open the return URL", self.performer.visit(url)

    def exchange(self, title: str, request: Request, unwanted: str = "") -> Exchange:
        mark = len(self.tree.twins.calls)
        response = self.tree.send(request, unwanted=unwanted)
        self.performer.keep_cookies(response)
        self.tree.settle()
        return self._note(title, request, response, mark)

    def look(self, *, shared_only: bool = False) -> Look:
        """The app as it is now. Pages about an earlier order are still read when a later one is made."""
        tree, pages = self.tree, {}
        for key, request in self._read_backs().items():
            if not shared_only or key[0] in self.journey.shared_pages:
                pages[key] = page_of(tree.send(request))
        snapshot = tree.app.snapshot()
        tree.gaps.update(snapshot.gaps)
        return Look(state_of(snapshot), pages, len(tree.twins.calls))

    def is_signed_out(self) -> bool:
        return any(self.tree.send(request).status == 401 for request in self._read_backs().values())

    def forget_pages(self) -> None:
        self._pages.clear()

    def normaliser(self) -> Normaliser:
        return Normaliser(self.subject, self.started, self.tree.app.now(), self.tree.constants)

    def changes_since(self, look: Look, *, shared_only: bool = False) -> Facts:
        """The business that the app has done since then."""
        now = self.look(shared_only=shared_only)
        calls = self.tree.twins.calls[look.calls : now.calls]
        return facts_between(look, now, calls, self.normaliser(), self.tree.noise).values

    def _read_backs(self) -> dict[tuple[str, str], Request]:
        for call in self.journey.reads:
            with suppress(NotDriven):
                request = self.performer.request(self.as_served(call))
                self._pages[call.name, request.target] = request
        session = self.performer.session() if self._pages else {}
        for request in self._pages.values():
            if "authorization" not in request.headers or self.subject.user_id or self.subject.bearer:
                request.headers.update(session)
        return self._pages

    def _note(self, title: str, request: Request, response: Response, mark: int) -> Exchange:
        calls = self.tree.twins.calls[mark:]
        self.tree.troubles += [f"{c.dependency} {c.operation} is not modelled" for c in calls if not c.modelled]
        if lacking := response.headers.get("twinproof-lacks"):
            self.tree.troubles.append(f"the import {lacking} has no counterpart on npm")
        self.steps.append(Exchange(title, request, response, calls, worked=worked(response)))
        return self.steps[-1]

    def _note_purchase(self, exchange: Exchange | None) -> None:
        purchase = self.subject.purchase
        if purchase and all(purchase.id != known.id for _, known in self.purchases):
            calls = exchange.calls if exchange else []
            seller = next((call.dependency for call in calls if purchase.id in call.object_ids), None)
            seller = seller or self.journey.seller or self.tree.provider_with(Payments) or ""
            standing = self.tree.story(seller, Payments).standing
            # The subscription that a checkout has made is no further purchase.
            running = {standing(known).subscription for provider, known in self.purchases if provider == seller}
            if not (own := standing(purchase).subscription) or own not in running:
                self.purchases.append((seller, purchase))


def signs_the_url(webhooks: Webhooks, event: Event) -> bool:
    one, other = (webhooks.request(event, url, at=0).headers for url in ("http://a/", "http://b/"))
    return any(one.get(name) != other.get(name) for name in webhooks.signature_headers)


def signs_in(action: Action) -> bool:
    """Whether it gives the subject an account or a session."""
    purpose = action.route.purpose if isinstance(action, Call) else ""
    return bool(getattr(action, "session", "")) or vocabulary.is_sign_in(purpose) or vocabulary.is_sign_up(purpose)
