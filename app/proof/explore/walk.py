"""One fresh subject taken through a journey, with the app observed after each step."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from app.proof.explore.hooks import hook_for
from app.proof.explore.perform import NotDriven, Performer, refusal, worked
from app.proof.observe.model import Effect, business
from app.proof.observe.normalise import Normaliser
from app.proof.observe.observe import Observation, effects_between, read_back, state_of
from app.proof.plan import Action, Buy, Call, Journey, Play, Seed
from app.proof.tree import RunningTree
from app.proof.twins import Outcall
from app.twin.stories import Event, Identity, Payments, Webhooks
from app.twin.wire import Request, Response

if TYPE_CHECKING:
    from app.proof.scenes import Scene

Exchange = tuple[Request, Response]


@dataclass
class Step:
    title: str
    request: Request | None = None
    response: Response = field(default_factory=lambda: Response(0))
    calls: list[Outcall] = field(default_factory=list)
    seen: list[Effect] = field(default_factory=list)
    """Every effect, bookkeeping included."""
    event: Event | None = None
    injected: bool = False
    offending: bool = False

    @property
    def effects(self) -> list[Effect]:
        return business(self.seen)


class Walk:
    def __init__(
        self, tree: RunningTree, journey: Journey, *, quantity: int = 2, variant: int = 0, given_name: str = "Robin"
    ) -> None:
        self.tree, self.journey = tree, journey
        self._quantity, self._variant, self._given_name = quantity, variant, given_name
        self.joins = False
        """It shares its boot with the walk before, even where both are the same customer of the app's own."""
        self._renew()

    def _renew(self) -> None:
        self.subject = self.tree.new_subject(self._given_name)
        self.subject.quantity, self.subject.variant = self._quantity, self._variant
        self.performer = Performer(self.tree, self.subject)
        self.steps: list[Step] = []
        self._latest: Observation | None = None
        self._pages: dict[tuple[str, str], Request] = {}
        self._event_marks = {name: self.tree.twins.twin(name).event_count for name in self.tree.survey.providers}

    def set_up(self, actions: Sequence[Action] | None = None, *, signed_up: bool = True) -> "Walk":
        """Take the subject through the journey, or through `actions` of it."""
        if self.journey.shares_state and self.tree.used and not self.joins:
            self.tree.boot()
        worn = self.tree.used
        try:
            self._set_up(actions, signed_up)
        except NotDriven:
            if not worn or self.journey.name in self.tree.hopeless:
                raise
            # Earlier walks may have taken the last seat, or used up a rate limit.
            self.tree.hopeless.add(self.journey.name)
            self.tree.boot()
            self._renew()
            self._set_up(actions, signed_up)
            self.tree.hopeless.remove(self.journey.name)
        return self

    def _set_up(self, actions: Sequence[Action] | None, signed_up: bool) -> None:
        if signed_up:
            self.sign_up()
        self.perform(self.journey.actions if actions is None else actions)

    def sign_up(self) -> None:
        if provider := self.tree.plan.identity:
            self.subject.user_id = self.tree.story(provider, Identity).sign_up(self.subject.person)
            self.subject.ids.add(self.subject.user_id)
            if any(hook.provider == provider for hook in self.tree.plan.hooks):
                self._unobserved_deliveries(provider, self.new_events(provider))

    def perform(self, actions: Sequence[Action]) -> None:
        for action in actions:
            match action:
                case Call():
                    step = self._unobserved(action.name, partial(self._call, action))
                    if not worked(step.response, action):
                        raise NotDriven(f"{action.name} answered {refusal(step.response)}")
                case Seed():
                    self.performer.seed(action)
                    self._note(f"Seeded {action.name}")
                case Buy():
                    self.performer.buy(action)
                    self._note(action.name.capitalize())
                case Play():
                    self.pass_through(action.scene)

    def begin(self, scene: "Scene") -> "Walk":
        """Everything that comes before the scene."""
        self.set_up(signed_up=not scene.signs_up)
        if scene.after:
            self.pass_through(scene.after)
        return self

    def pass_through(self, scene: "Scene") -> None:
        self._unobserved_deliveries(scene.provider, self.happen(scene))
        if scene.pays:
            for title, exchange in self.returns():
                self._unobserved(title, exchange)

    def happen(self, scene: "Scene", story: Callable[["Walk"], None] | None = None) -> list[Event]:
        """Let the scene, or another `story` in its place, happen at the provider. Returns the events that are due."""
        if scene.after:
            self.new_events(scene.provider)
        (story or scene.story)(self)
        return [event for event in self.new_events(scene.provider) if scene.wants(event)]

    def pretend(self, scene: "Scene") -> list[Event]:
        """The scene's events, although nothing happened at the provider."""
        marks, user, changes = dict(self._event_marks), self.subject.user_id, self.subject.plan_changes
        with self.tree.twins.twin(scene.provider).pretend():
            events = self.happen(scene)
        self._event_marks, self.subject.user_id, self.subject.plan_changes = marks, user, changes
        return events

    def new_events(self, provider: str, *, skip: bool = False) -> list[Event]:
        """`skip` passes over them unread, as when they are another walk's."""
        twin = self.tree.twins.twin(provider)
        events = [] if skip else twin.events(self._event_marks.get(provider, 0))
        self._event_marks[provider] = twin.event_count
        self.subject.events.update((event.id, event) for event in events)
        self.subject.ids.update(event.object_id for event in events)
        return events

    def signed(self, provider: str, event: Event, *, age: float = 0, secrets: Sequence[str] = ()) -> Request:
        hook = hook_for(self.tree.plan.hooks, provider, event)
        if hook is None:
            raise NotDriven(f"no route takes {provider}'s webhooks")
        self.subject.events.setdefault(event.id, event)
        url = self.tree.app.origin + hook.path
        return self.tree.story(provider, Webhooks).request(event, url, at=self.tree.app.now() - age, secrets=secrets)

    def deliver(self, provider: str, event: Event, title: str = "", *, injected: bool = False) -> Step:
        return self.send(title or f"Deliver {event.type}", lambda: self.signed(provider, event), event, injected)

    def deliver_all(self, provider: str, events: Sequence[Event]) -> list[Step]:
        return [self.deliver(provider, event) for event in events]

    def redeliver(self, provider: str, event: Event, title: str = "") -> Step:
        """A retry comes later, and so is signed with a later time."""
        self.let_pass(1.1)
        return self.deliver(provider, event, title or f"Deliver {event.type} again", injected=True)

    def send(
        self, title: str, request: Callable[[], Request], event: Event | None = None, injected: bool = False
    ) -> Step:
        step = self.act(title, lambda: self.exchange(request()), injected=injected)
        step.event = event
        return step

    def call(self, call: Call, title: str = "", *, injected: bool = False, request: Request | None = None) -> Step:
        return self.act(title or call.name, lambda: self._call(call, request), injected=injected)

    def returns(self) -> list[tuple[str, Callable[[], Exchange]]]:
        """What the buyer's browser does after paying."""
        found: list[tuple[str, Callable[[], Exchange]]] = []
        journey, purchase = self.journey, self.subject.purchase
        if journey.follows_return_url and journey.seller and purchase:
            url = self.tree.story(journey.seller, Payments).return_url(purchase) or "/"
            found.append(("The buyer opens the return URL", lambda: self.exchange(self.performer.visit(url))))
        found += [(f"The browser calls {call.name}", partial(self._call, call)) for call in journey.returns]
        return found

    def act(self, title: str, exchange: Callable[[], Exchange], *, injected: bool = False) -> Step:
        before, crashes = self.mark(), self.tree.crashes
        step = self._unobserved(title, exchange)
        step.injected = injected
        step.seen = self._effects(before, self.mark())
        if self.tree.crashes > crashes:
            step.seen = [effect for effect in step.seen if effect.source not in ("memory", "read-back")]
            self.tree.troubles.append("the app crashed")
        return step

    def let_pass(self, seconds: float) -> None:
        self.tree.app.advance_clock(seconds)
        if seconds > 10:
            self._latest = None

    def mark(self) -> Observation:
        """The app as it is now."""
        if self._latest is None:
            tree = self.tree
            pages = {key: read_back(tree.send(request)) for key, request in self._read_backs().items()}
            snapshot = tree.app.snapshot()
            tree.gaps.update(snapshot.gaps)
            self._latest = Observation(state_of(snapshot), pages, len(tree.twins.calls), tree.app.now())
        return self._latest

    def since(self, mark: Observation) -> list[Effect]:
        """The net business effects from `mark` until now."""
        return business(self._effects(mark, self.mark()))

    def forget_observation(self) -> None:
        self._latest = None

    def normaliser(self) -> Normaliser:
        return Normaliser(self.subject, self.tree.app.now(), self.tree.constants)

    def _effects(self, old: Observation, new: Observation) -> list[Effect]:
        calls = self.tree.twins.calls[old.calls : new.calls]
        return effects_between(old, new, calls, self.normaliser(), self.tree.noise)

    def _read_backs(self) -> dict[tuple[str, str], Request]:
        """Pages about the subject. Those of an earlier order stay when a later one is made."""
        for call in self.journey.reads:
            with suppress(NotDriven):
                request = self.performer.request(call)
                self._pages[call.name, request.target] = request
        session = self.performer.session() if self._pages else {}
        for request in self._pages.values():
            if "authorization" not in request.headers or self.subject.user_id:
                request.headers.update(session)
        return self._pages

    def _call(self, call: Call, request: Request | None = None) -> Exchange:
        request = request or self.performer.request(call)
        return request, self.performer.call(call, request)

    def exchange(self, request: Request) -> Exchange:
        response = self.tree.send(request)
        self.performer.keep_cookies(response)
        self.tree.settle()
        return request, response

    def _unobserved_deliveries(self, provider: str, events: Sequence[Event]) -> None:
        for event in events:
            self._unobserved(f"Deliver {event.type}", partial(self.exchange, self.signed(provider, event)))

    def _unobserved(self, title: str, exchange: Callable[[], Exchange]) -> Step:
        mark = len(self.tree.twins.calls)
        step = Step(title, *exchange())
        step.calls = self.tree.twins.calls[mark:]
        self.tree.troubles += [f"{c.dependency} {c.operation} is not modelled" for c in step.calls if not c.modelled]
        self.steps.append(step)
        self._latest = None
        return step

    def _note(self, title: str) -> None:
        self.steps.append(Step(title))
        self._latest = None
