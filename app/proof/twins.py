"""The world beyond one tree's container: twins for its providers, and a recording sink for every other host."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from importlib import import_module
from typing import Any
from urllib.parse import parse_qsl

import orjson

from app import providers
from app.proof.ports import Mail, Sql
from app.proof.standins import StandIns, oauth
from app.twin.faults import Fault
from app.twin.ledger import LedgerEntry
from app.twin.store import MemoryStore, Row
from app.twin.twin import Twin
from app.twin.wire import Request, Response

DATABASE_PROVIDER = "supabase"
SMTP = "smtp"
_SINK_ANSWER = b'{"ok": true, "success": true, "status": "ok", "id": "sink_0001", "data": {}}'
_OVERLAP_SECONDS = 0.08
# A build that holds a publishable key is cached by its content, so the keys must be the same in every proof.
_SEED = 1


@dataclass(frozen=True)
class Outcall:
    """Something that the app sent out of its container."""

    source: str
    """`provider`, `outbound`, `mail`, or `database` for a provider that is the app's own store."""
    dependency: str
    """A provider's name, a host, or `smtp`."""
    operation: str
    kind: str
    noun: str
    params: Any
    changed: bool
    request: Request
    response: Response
    object_ids: tuple[str, ...] = ()
    modelled: bool = True
    fault: str | None = None
    malformed: bool = False
    """The provider refused it for its own parameters."""

    @classmethod
    def of(cls, entry: LedgerEntry, provider: str, source: str = "provider") -> "Outcall":
        shared = {each.name: getattr(entry, each.name) for each in fields(cls) if hasattr(entry, each.name)}
        return cls(source=source, dependency=provider, **shared)

    @property
    def is_message(self) -> bool:
        return self.recipients != "[]"

    @property
    def accepted(self) -> list[Any]:
        """The messages of a batch, less those that its answer lists as refused."""
        answer = decoded(self.response.body, "")
        errors = answer.get("errors") if isinstance(answer, dict) else None
        refused = [each.get("index") for each in errors if isinstance(each, dict)] if isinstance(errors, list) else []
        return [message for index, message in enumerate(self.params) if index not in refused]

    @property
    def recipients(self) -> str:
        """Whom it is addressed to, if it is one message or a batch of them."""
        messages = self.params if isinstance(self.params, list) else [self.params]
        pairs = (pair for message in messages if isinstance(message, dict) for pair in message.items())
        return str([value for name, value in pairs if name.lower() in ("to", "bcc")])


class Twins:
    def __init__(self) -> None:
        self.calls: list[Outcall] = []
        self.unreached: set[str] = set()
        self.clock: Callable[[], float] = time.time
        self._twins: dict[str, Twin] = {}
        self._lock = threading.RLock()
        self._down: set[str] = set()
        self._slow = False
        self._stand_ins = StandIns()

    def twin(self, name: str) -> Twin:
        with self._lock:
            if name not in self._twins:
                provider = providers.load(name)
                self._twins[name] = Twin.in_memory(provider, seed=_SEED, now=lambda: self.clock(), lenient=True)
            return self._twins[name]

    def rows(self) -> dict[str, list[Row]]:
        """The twins as they are now, for `rewind`."""
        stores = {name: twin.store for name, twin in self._twins.items()}
        return {name: store.rows() for name, store in stores.items() if isinstance(store, MemoryStore)}

    def rewind(self, to: Mapping[str, list[Row]]) -> None:
        """No id is used again: an app may remember events in a library's cache, which is not put back."""
        with self._lock:
            earlier, self._twins = (
                self._twins,
                {
                    name: Twin(providers.load(name), MemoryStore(rows), now=lambda: self.clock())
                    for name, rows in to.items()
                },
            )
            for name, twin in earlier.items():
                with twin.world as was, self.twin(name).world as world:
                    world.state["counter"] = was.next_number()

    def copy(self) -> "Twins":
        """Independent twins that stand as these do."""
        other = Twins()
        other.clock = self.clock
        other.rewind(self.rows())
        return other

    def credentials(self) -> set[str]:
        return {secret for twin in self._twins.values() for secret in (twin.api_key, twin.webhook_secret)}

    def http(self, request: Request) -> Response:
        name = next((name for name in providers.names() if providers.fingerprint(name).serves(request.host)), None)
        if not name and oauth.is_discovery(request):
            return oauth.discovery(request)
        if signing_in := oauth.answer(request, self.clock()):
            return signing_in
        with self._lock:
            call = self._to_twin(name, request) if name else self._to_sink(request)
            self.calls.append(call)
        if self._slow:
            call.response.delay = max(call.response.delay, _OVERLAP_SECONDS)
        return call.response

    def mail(self, mail: Mail) -> bool:
        accepted = SMTP not in self._down
        params = {"to": list(mail.recipients), "from": mail.sender, "subject": mail.subject, "text": mail.text}
        request = Request("MAIL", "", body=orjson.dumps(params), base_url="smtp:")
        answer = Response(250 if accepted else 451)
        self.calls.append(Outcall("mail", SMTP, "send", "write", "emails sent", params, accepted, request, answer))
        if self._slow:
            time.sleep(_OVERLAP_SECONDS)
        return accepted

    def postgres_ready(self, sql: Sql) -> None:
        if DATABASE_PROVIDER in self._twins:
            import_module(f"app.providers.{DATABASE_PROVIDER}").attach(self._twins[DATABASE_PROVIDER], sql)

    def unreachable(self, address: str) -> None:
        self.unreached.add(address)

    @contextmanager
    def faulty(self, dependency: str, fault: Fault) -> Iterator[None]:
        """A dependency with no twin is simply down."""
        twin = self._twins.get(dependency)
        twin.arm(fault) if twin else self._down.add(dependency)
        try:
            yield
        finally:
            twin.disarm() if twin else self._down.discard(dependency)

    @contextmanager
    def slow(self) -> Iterator[None]:
        """Every outbound call takes long enough for simultaneous requests to overlap in it."""
        self._slow = True
        try:
            yield
        finally:
            self._slow = False

    def _to_twin(self, name: str, request: Request) -> Outcall:
        twin = self.twin(name)
        with twin.world:
            position = twin.ledger_count
            response = twin.handle(request)
            entries = twin.ledger(position)
        source = "database" if name == DATABASE_PROVIDER else "provider"
        if not entries:
            return Outcall(source, name, request.path, "read", "calls", None, False, request, response)
        return replace(Outcall.of(entries[-1], name, source), request=request, response=response)

    def _to_sink(self, request: Request) -> Outcall:
        down = request.host in self._down
        writes = request.method not in ("GET", "HEAD", "OPTIONS")
        body = b'{"error": "unavailable"}' if down else _SINK_ANSWER
        answer = None if down else self._stand_ins.answer(request)
        return Outcall(
            "outbound",
            request.host,
            f"{request.method} {request.path}",
            "write" if writes else "read",
            f"calls to {request.host}",
            decoded(request.body, request.headers.get("content-type", "")),
            writes and not down,
            request,
            answer or Response(503 if down else 200, {"content-type": "application/json"}, body),
            fault="server_error" if down else None,
        )


def decoded(body: bytes, content_type: str) -> Any:
    """A body as JSON values where it is JSON or a form, else as text."""
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        text = body.decode(errors="replace")
        return dict(parse_qsl(text)) if "urlencoded" in content_type else text
