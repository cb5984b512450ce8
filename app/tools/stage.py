"""Drives a deployed app and watches its sandboxes. No sandbox is held open while the app is called."""

import asyncio
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Literal
from urllib.parse import quote, unquote

import orjson
from pydantic import BaseModel, Field

from app.errors import BadInput
from app.gate.outside import Signature, Subject
from app.proof.report import Exchange, SeenEffect, StepRecord
from app.runs.outbound import GuardedClient, Unreachable
from app.runs.sandboxes import Sandbox
from app.tools import sandboxes
from app.tools.context import Context
from app.tools.fields import Name, Shallow, Url
from app.twin.faults import Fault
from app.twin.ledger import LedgerEntry
from app.twin.stories import Activity, Event, Identity, Messages, Order, Payments, Person, StoryError, Webhooks
from app.twin.twin import Twin
from app.twin.wire import Response

MAX_SECONDS = 150
_BOOKKEEPING = re.compile(r"updated|modified|last_?seen|timestamp|event_?id|request_?id|uptime", re.IGNORECASE)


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
        self.starts_in_app = app.start is not None
        self.not_modelled: set[str] = set()
        self._noise: set[str] | None = None
        with self._twin() as twin:
            payments, webhooks = twin.story(Payments), twin.story(Webhooks)
            self.can_delay, self.signs_time = (
                bool(payments and payments.can_delay),
                bool(webhooks and webhooks.signs_time),
            )

    @contextmanager
    def _twin(self, sandbox: Sandbox | None = None) -> Iterator[Twin]:
        with sandboxes.opened(self.context, sandbox or self.watched[0]) as live, live.twin.world:
            yield live.twin

    def subject(self, person: Person | None = None) -> Subject:
        unique = secrets.token_hex(4)
        person = person or Person("Sam Rivera", f"sam-{unique}@example.com", f"+14152{secrets.randbelow(10**6):06}")
        values = {"email": person.email, "name": person.name, "phone": person.phone}
        subject = Subject(person, StepRecord(title="A customer appears at the provider"), values=values)
        made = self._start(subject, self.app.start) if self.app.start else []
        with self._twin() as twin:
            if payments := twin.story(Payments):
                metadata = {name: _filled(value, values) for name, value in self.app.metadata.items()}
                subject.purchase = next(filter(None, map(payments.purchase, made)), None) or payments.start(
                    Order(person, metadata=metadata)
                )
            elif messages := twin.story(Messages):
                subject.message_id = next(filter(messages.recipient, made), None)
        return subject

    def _start(self, subject: Subject, start: Start) -> list[str]:
        marks = self._marks()
        body = b"" if start.body is None else _filled(orjson.dumps(start.body).decode(), subject.values).encode()
        url = self._filled_url(start.path, subject)
        exchange = asyncio.run(self._send(start.method, url, {"content-type": "application/json"}, body))
        if not 200 <= exchange.status < 400:
            raise StoryError(f"{start.method} {start.path} answered {exchange.status or 'nothing'}.")
        self._wait_for_quiet()
        subject.values |= {name: str(value) for name, value in _leaves(exchange.response_body).items()}
        entries = self._entries(marks)
        subject.step = StepRecord(title="Start through the app", calls=[exchange], effects=_provider_effects(entries))
        return [object_id for entry in entries for object_id in entry.object_ids]

    def happen(self, subject: Subject, how: Literal["really", "never", "unpaid", "settled"] = "really") -> list[Event]:
        with self._twin() as twin, twin.pretend() if how == "never" else nullcontext():
            since = twin.event_count
            if (payments := twin.story(Payments)) and subject.purchase:
                if how == "settled":
                    payments.settle(subject.purchase, paid=True)
                else:
                    payments.pay(subject.purchase, subject.person, "delayed" if how == "unpaid" else "good")
            elif identity := twin.story(Identity):
                subject.values["user_id"] = identity.sign_up(subject.person)
            elif messages := twin.story(Messages):
                outcome: Any = "bounced" if "bounced" in messages.outcomes else "failed"
                messages.report(subject.message_id or messages.send(subject.person), outcome)
            elif activity := twin.story(Activity):
                activity.begin(subject.person)
            return twin.events(since)

    def deliver(
        self, title: str, subject: Subject, events: Sequence[Event], signature: Signature = "genuine", copies: int = 1
    ) -> StepRecord:
        noise = self._noisy_fields(subject)
        before, marks = self._read_back(subject), self._marks()
        calls = [call for event in events for call in asyncio.run(self._post(event, signature, copies))]
        self._wait_for_quiet()
        effects, after = _provider_effects(self._entries(marks)), self._read_back(subject)
        changed = (name for name in before | after if before.get(name) != after.get(name))
        fields = dict.fromkeys(_general(name) for name in changed if not _BOOKKEEPING.search(name.partition(" ")[2]))
        effects += [SeenEffect(source="read-back", text=f"{name} changed") for name in fields if name not in noise]
        return StepRecord(title=title, calls=calls, effects=effects)

    @contextmanager
    def providers(self, fault: Literal["delay", "server_error"]) -> Iterator[None]:
        try:
            for sandbox in self.watched:
                with self._twin(sandbox) as twin:
                    twin.arm(Fault(fault, times=None, seconds=0.3 if fault == "delay" else 0))
            yield
        finally:
            for sandbox in self.watched:
                with self._twin(sandbox) as twin:
                    twin.disarm()

    def _noisy_fields(self, subject: Subject) -> set[str]:
        """Those that change by themselves, or with a delivery that concerns nobody."""
        if self._noise is None:
            before = self._read_back(subject)
            with self._twin() as twin:
                neutral = _webhooks(twin).neutral()[:1] if self.app.read_back else []
            for event in neutral:
                asyncio.run(self._post(event, "genuine", 1))
                self._wait_for_quiet()
            after = self._read_back(subject)
            self._noise = {_general(name) for name in before | after if before.get(name) != after.get(name)}
        return self._noise

    async def _post(self, event: Event, signature: Signature, copies: int) -> list[Exchange]:
        with self._twin() as twin:
            webhooks, at = _webhooks(twin), time.time() - (3600 if signature == "stale" else 0)
            keys = [webhooks.other_secret()] if signature == "wrong_key" else []
            request = webhooks.request(event, self.hook, at=at, secrets=keys)
            if signature == "tampered":
                with twin.pretend():
                    other = webhooks.request(webhooks.neutral()[0], self.hook, at=at)
                borrowed = {name: other.headers[name] for name in webhooks.signature_headers if name in other.headers}
                request = replace(request, headers=request.headers | borrowed)
        left_out = webhooks.signature_headers if signature == "unsigned" else ()
        headers = {name: value for name, value in request.headers.items() if name not in left_out}
        url = self.hook.partition("?")[0] + (f"?{request.query}" if request.query else "")
        return await asyncio.gather(*(self._send("POST", url, headers, request.body) for _ in range(copies)))

    async def _send(self, method: str, url: str, headers: dict[str, str], body: bytes = b"") -> Exchange:
        if time.monotonic() > self.deadline:
            raise StoryError(f"The limit of {MAX_SECONDS} s for all trials was reached.")
        try:
            answer = await self.client.request(method, url, headers=headers, body=body, max_bytes=2**18)
        except Unreachable:
            answer = Response(0)
        sent, got = (data.decode(errors="replace") for data in (body, answer.body))
        return Exchange(
            method=method, url=url, request_headers=headers, request_body=sent, status=answer.status, response_body=got
        )

    def _read_back(self, subject: Subject) -> dict[str, Any]:
        seen: dict[str, Any] = {}
        for path in self.app.read_back:
            answer = asyncio.run(self._send("GET", self._filled_url(path, subject), {}))
            if not 0 < answer.status < 500 or answer.status == 429:
                raise StoryError(f"The read-back {path} answered {answer.status or 'nothing'}.")
            seen |= {f"{path} {name}": value for name, value in _leaves(answer.response_body).items()}
        return seen

    def _filled_url(self, path: str, subject: Subject) -> str:
        filled = _filled(path, {name: quote(value, safe="") for name, value in subject.values.items()})
        if unknown := re.search(r"\{[\w.]+\}", filled):
            raise StoryError(f"Nothing gives {unknown[0]} in {path} a value.")
        return below(self.url, filled)

    def _marks(self) -> list[int]:
        marks = []
        for sandbox in self.watched:
            with self._twin(sandbox) as twin:
                marks.append(twin.ledger_count)
        return marks

    def _entries(self, marks: list[int]) -> list[LedgerEntry]:
        entries = []
        for sandbox, mark in zip(self.watched, marks, strict=True):
            with self._twin(sandbox) as twin:
                entries += twin.ledger(mark, 500)
        self.not_modelled |= {entry.operation for entry in entries if not entry.modelled}
        return entries

    def _wait_for_quiet(self) -> None:
        for _ in range(10):
            marks = self._marks()
            time.sleep(self.app.settle_seconds)
            if marks == self._marks():
                return
            if time.monotonic() > self.deadline:
                break
        raise StoryError("The sandboxes never went quiet, so calls can't be tied to deliveries.")


def _webhooks(twin: Twin) -> Webhooks:
    webhooks = twin.story(Webhooks)
    assert webhooks is not None
    return webhooks


def _provider_effects(entries: list[LedgerEntry]) -> list[SeenEffect]:
    return [SeenEffect(source="provider", text=entry.noun) for entry in entries if entry.changed]


def _filled(text: str, values: dict[str, str]) -> str:
    return re.sub(r"\{([\w.]+)\}", lambda found: values.get(found[1], found[0]), text)


def _general(name: str) -> str:
    path, _, field = name.partition(" ")
    return f"{path} {re.sub(r'[^.]*[0-9][^.]*', '*', field)}"


def _leaves(body: str) -> dict[str, Any]:
    """A JSON body's values by dotted path. Any other body is one value."""
    try:
        waiting = [("", orjson.loads(body))]
    except orjson.JSONDecodeError:
        return {"body": body}
    leaves = {}
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            waiting += [(f"{path}.{key}".lstrip(".")[:300], member) for key, member in members]
        else:
            leaves[path or "body"] = value
    return leaves
