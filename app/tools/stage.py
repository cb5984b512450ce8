"""Drives a deployed app and watches its sandboxes. No sandbox is held open while the app is called."""

import asyncio
import random
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, Literal
from urllib.parse import quote, unquote

import orjson
from pydantic import BaseModel, Field

from app.errors import BadInput
from app.proof.explore.walk import Exchange
from app.proof.history.forgeries import forged
from app.proof.history.steps import Forgery
from app.proof.observe.look import Look, content, page_of
from app.proof.observe.normalise import Normaliser
from app.proof.plan import Happening, Story
from app.proof.subject import Subject
from app.proof.twins import Outcall
from app.runs.outbound import GuardedClient, Unreachable
from app.runs.sandboxes import Sandbox
from app.tools import sandboxes
from app.tools.context import Context
from app.tools.fields import Name, Shallow, Url
from app.twin.faults import Fault
from app.twin.stories import Activity, Event, Identity, Messages, Order, Payments, Standing, StoryError, Webhooks
from app.twin.twin import Twin
from app.twin.wire import Request, Response

MAX_SECONDS = 150


class Start(Shallow):
    method: Literal["GET", "POST", "PUT"] = "POST"
    path: Url
    body: Any = Field(None, description="JSON. {email}, {name} and {phone} become a new customer's.")


class AppUnderTest(BaseModel):
    app_url: Url | None = Field(None, description="Where the app is deployed. Without it, only the settings are given.")
    webhook_path: Url | None = Field(None, description="The route that takes the provider's webhooks.")
    start: Start | None = Field(None, description="The request that makes the app start a checkout or send a message.")
    read_back: list[Url] = Field(
        [], max_length=5, description="Paths to GET. {email}, or a field of the start's answer such as {id}, is filled."
    )
    watch: list[Name] = Field([], max_length=5, description="Ids of other sandboxes that the app calls, such as mail.")
    metadata: dict[Name, Name] = Field({}, max_length=20, description="For a purchase that starts outside the app.")
    settle_seconds: float = Field(1.0, ge=0.05, le=10, description="How long a silence means that the app is done.")


def below(app_url: str, path: str) -> str:
    """Ownership is shown for one URL, so nothing above it is called."""
    if not path.startswith("/") or re.search(r"\\|(^|/)\.\.([/;?#]|$)", unquote(unquote(path))):
        raise BadInput(cause=f"{path[:100]!r} is not a path below the app's URL.", next_step="Write it as /path.")
    return app_url.rstrip("/") + path


class LiveStage:
    def __init__(self, context: Context, watched: Sequence[Sandbox], app: AppUnderTest) -> None:
        """The first of `watched` sends the webhooks."""
        self.context, self.watched, self.app = context, watched, app
        self.client = GuardedClient.for_server(context.backend.settings)
        self.url = app.app_url or ""
        self.hook = below(self.url, app.webhook_path or "")
        self.deadline = time.monotonic() + MAX_SECONDS
        self.not_modelled: set[str] = set()
        self.calls: list[Outcall] = []
        self.shared_pages: Sequence[str] = [f"GET {path}" for path in app.read_back if "{" not in path]
        self._started, self._read = time.time(), self._marks()
        self._urls: dict[str, dict[tuple[str, str], None]] = {}
        with self._twin() as twin:
            payments = twin.story(Payments)
            self.can_delay, self.signs_time = bool(payments and payments.can_delay), _webhooks(twin).signs_time
            self.news = _usual_story(twin)

    @contextmanager
    def _twin(self, sandbox: Sandbox | None = None) -> Iterator[Twin]:
        with sandboxes.opened(self.context, sandbox or self.watched[0]) as live, live.twin.world:
            yield live.twin

    def subject(self) -> Subject:
        subject = Subject.new(random.SystemRandom(), len(self._urls))
        subject.known = {name: getattr(subject.person, name) for name in ("email", "name", "phone")}
        self._urls[subject.tag] = {}
        return subject

    def start(self, subject: Subject) -> None:
        mark = len(self.calls)
        if start := self.app.start:
            body = b"" if start.body is None else _filled(orjson.dumps(start.body).decode(), subject.known).encode()
            url = self._filled_url(start.path, subject)
            answer = asyncio.run(self._send(start.method, url, {"content-type": "application/json"}, body))
            if not 200 <= answer.status < 400:
                raise StoryError(f"{start.method} {start.path} answered {answer.status or 'nothing'}.")
            self.settle()
            subject.known |= {name: str(value) for name, value in _leaves(content(answer)).items()}
        made = [object_id for call in self.calls[mark:] for object_id in call.object_ids]
        subject.ids.update(made)
        with self._twin() as twin:
            if payments := twin.story(Payments):
                metadata = {name: _filled(value, subject.known) for name, value in self.app.metadata.items()}
                subject.purchase = next(filter(None, map(payments.purchase, made)), None) or payments.start(
                    Order(subject.person, metadata=metadata)
                )
                self.can_delay &= "checkout" in subject.purchase.kind
            elif messages := twin.story(Messages):
                subject.message_id = next(filter(messages.recipient, made), None)

    def happen(self, subject: Subject, what: Happening, *, really: bool = True) -> list[Event]:
        with self._twin() as twin, nullcontext() if really else twin.pretend():
            since = twin.event_count
            if what.story is Story.NEUTRAL:
                return _webhooks(twin).neutral()[:1]
            if (payments := twin.story(Payments)) and subject.purchase:
                payments.pay(subject.purchase, subject.person, "good" if what.story is Story.PAY else "delayed")
            elif identity := twin.story(Identity):
                subject.known["user_id"] = identity.sign_up(subject.person)
            elif messages := twin.story(Messages):
                outcome: Any = what.detail
                messages.report(subject.message_id or messages.send(subject.person), outcome)
            elif activity := twin.story(Activity):
                activity.begin(subject.person)
            events = twin.events(since)
        subject.events |= {event.id: event for event in events}
        return events

    def deliver(self, events: Sequence[Event], form: Forgery | None = None, copies: int = 1) -> list[Exchange]:
        return [exchange for event in events for exchange in asyncio.run(self._post(event, form, copies))]

    def settle(self) -> None:
        for _ in range(10):
            marks = self._marks()
            time.sleep(self.app.settle_seconds)
            if marks == self._marks():
                return self._take_calls(marks)
            if time.monotonic() > self.deadline:
                break
        raise StoryError("The sandboxes never went quiet, so calls can't be tied to deliveries.")

    def look(self, subject: Subject, *, shared_only: bool = False) -> Look:
        """Pages about an earlier order are still read when a later one is made."""
        paths = [path for path in self.app.read_back if not (shared_only and "{" in path)]
        # A user's id is known only once they have signed up.
        paths = [path for path in paths if "{user_id}" not in path or "user_id" in subject.known]
        urls, pages = self._urls[subject.tag], {}
        urls |= dict.fromkeys((f"GET {path}", self._filled_url(path, subject)) for path in paths)
        for route, url in urls:
            answer = asyncio.run(self._send("GET", url, {}))
            if not 0 < answer.status < 500 or answer.status == 429:
                raise StoryError(f"The read-back {route} answered {answer.status or 'nothing'}.")
            pages[route, url] = page_of(answer)
        return Look({}, pages, len(self.calls))

    def standing(self, subject: Subject) -> Standing | None:
        with self._twin() as twin:
            payments = twin.story(Payments)
            return payments.standing(subject.purchase) if payments and subject.purchase else None

    def normaliser(self, subject: Subject) -> Normaliser:
        return Normaliser(subject, self._started, time.time(), ())

    @contextmanager
    def providers(self, fault: str) -> Iterator[None]:
        try:
            for sandbox in self.watched:
                with self._twin(sandbox) as twin:
                    twin.arm(Fault(fault, times=None, seconds=0.3 if fault == "delay" else 0))
            yield
        finally:
            for sandbox in self.watched:
                with self._twin(sandbox) as twin:
                    twin.disarm()

    async def _post(self, event: Event, form: Forgery | None, copies: int) -> list[Exchange]:
        with self._twin() as twin:
            webhooks, acknowledged = _webhooks(twin), twin.provider.acknowledged

            def sign(event: Event, *, age: float = 0, secrets: Sequence[str] = ()) -> Request:
                return webhooks.request(event, self.hook, at=time.time() - age, secrets=secrets)

            request = forged(form, event, webhooks, sign) if form else sign(event)
        url = self.hook.partition("?")[0] + (f"?{request.query}" if request.query else "")
        answers = await asyncio.gather(*(self._send("POST", url, request.headers, request.body) for _ in range(copies)))
        # The app's answers are its own output, which a receipt's link doesn't share.
        return [
            Exchange(f"Deliver {event.type}", request, Response(each.status), [], event, acknowledged(each.status))
            for each in answers
        ]

    async def _send(self, method: str, url: str, headers: dict[str, str], body: bytes = b"") -> Response:
        if time.monotonic() > self.deadline:
            raise StoryError(f"The limit of {MAX_SECONDS} s for all trials was reached.")
        try:
            return await self.client.request(method, url, headers=headers, body=body, max_bytes=2**18)
        except Unreachable:
            return Response(0)

    def _filled_url(self, path: str, subject: Subject) -> str:
        filled = _filled(path, {name: quote(value, safe="") for name, value in subject.known.items()})
        if unknown := re.search(r"\{[\w.]+\}", filled):
            raise StoryError(f"Nothing gives {unknown[0]} in {path} a value.")
        return below(self.url, filled)

    def _marks(self) -> list[int]:
        marks = []
        for sandbox in self.watched:
            with self._twin(sandbox) as twin:
                marks.append(twin.ledger_count)
        return marks

    def _take_calls(self, marks: list[int]) -> None:
        for sandbox, read in zip(self.watched, self._read, strict=True):
            with self._twin(sandbox) as twin:
                self.calls += [Outcall.of(entry, twin.provider.name) for entry in twin.ledger(read, 500)]
        self._read = marks
        self.not_modelled |= {call.operation for call in self.calls if not call.modelled}


def _usual_story(twin: Twin) -> Happening:
    name, messages = twin.provider.name, twin.story(Messages)
    if twin.story(Payments) or twin.story(Identity):
        return Happening(name, Story.PAY if twin.story(Payments) else Story.SIGN_UP)
    if messages:
        return Happening(name, Story.REPORT, "bounced" if "bounced" in messages.outcomes else "failed")
    return Happening(name, Story.OPEN)


def _webhooks(twin: Twin) -> Webhooks:
    webhooks = twin.story(Webhooks)
    assert webhooks is not None
    return webhooks


def _filled(text: str, values: dict[str, str]) -> str:
    return re.sub(r"\{([\w.]+)\}", lambda found: values.get(found[1], found[0]), text)


def _leaves(body: Any) -> dict[str, Any]:
    """A body's values by dotted path."""
    waiting, leaves = [("", body)], {}
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            waiting += [(f"{path}.{key}".lstrip(".")[:300], member) for key, member in members]
        else:
            leaves[path or "body"] = value
    return leaves
