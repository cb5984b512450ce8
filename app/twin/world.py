"""What a provider's code works on: objects, seeded ids, the virtual clock, timers and events."""

import base64
import hashlib
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import orjson

from app.twin import faults
from app.twin.fingerprint import Fingerprint
from app.twin.objects import Json, Kind, Objects
from app.twin.routes import Api
from app.twin.store import Row, Store
from app.twin.stories import Event
from app.twin.timing import due_rank
from app.twin.wire import Request

EVENTS = Kind("twin.event", index=("type",), internal=True)
TIMERS = Kind("twin.timer", internal=True)
SENT = Kind("twin.sent", index=("to",), internal=True)
STATE_KIND, STATE_ID = "twin.state", "state"

_NO_REQUEST = Request("", "")
_SURVIVES_ROLLBACK = ("counter", "faults")
_ALPHANUMERIC = bytes.maketrans(b"+/", b"Qx")

Savepoint = tuple[int, Json]


class Owner(Protocol):
    """What code that holds only a world may ask of its provider."""

    name: str
    fingerprint: Fingerprint
    api: Api
    time_step: float

    def new_settings(self, w: "World") -> dict[str, str]: ...

    def presented_key(self, request: Request) -> str | None: ...

    def event(self, w: "World", event_id: str, endpoint: Json | None = None) -> Event: ...

    def wants(self, endpoint: Json, event: Json) -> bool: ...


class World(Objects):
    def __init__(
        self,
        provider: Owner,
        store: Store,
        wall: Callable[[], float],
        enqueue: Callable[["World", Json, str | None], None],
    ) -> None:
        super().__init__(store)
        self.provider = provider
        self.wall = wall
        """Real time, which signatures and tokens carry because the app checks them against its own clock."""
        self.now = 0.0
        """The time to write on objects: the virtual clock, but never before the last event."""
        self.request = _NO_REQUEST
        self.operation = ""
        self.fault: str | None = None
        self.scratch: Json = {}
        """The provider's notes on the current request."""
        self._enqueue = enqueue
        self._lock = threading.RLock()
        self._depth = 0
        self._state_row: Row | None = None

    def __enter__(self) -> "World":
        """Begin a unit of work, or join the one under way. An exception undoes the whole unit."""
        self._lock.acquire()
        self._depth += 1
        if self._depth == 1:
            try:
                self._begin()
            except BaseException:
                self._end()
                raise
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if self._depth == 1 and error_type is None:
                self._commit()
            elif self._depth == 1 and self._undo:
                self._undo_to(0)
        finally:
            self._end()

    def _begin(self) -> None:
        self._state_row = self.store.get(STATE_KIND, STATE_ID)
        self.state = orjson.loads(self._state_row.data) if self._state_row else {}
        self.scratch = {}
        self.catch_up()

    def _commit(self) -> None:
        self._serialise()
        self._stage(self._state_row, Row(STATE_KIND, STATE_ID, 0, (), orjson.dumps(self.state)))
        self._write()

    def _end(self) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._forget()
            self._undo.clear()
            self.changed.clear()
        self._lock.release()

    @contextmanager
    def serving(self, request: Request) -> Iterator[None]:
        """One request within the unit. What came before it in the unit is not its doing."""
        if self._depth > 1:
            self.take_changed()
            self.catch_up()
        self.request, self.fault = request, None
        try:
            yield
        finally:
            self.request, self.operation, self.scratch = _NO_REQUEST, "", {}

    def savepoint(self) -> Savepoint:
        self.flush()
        return len(self._undo), dict(self.state)

    def roll_back(self, savepoint: Savepoint) -> None:
        length, state = savepoint
        self._undo_to(length)
        self.state = state | {name: self.state[name] for name in _SURVIVES_ROLLBACK if name in self.state}
        self.changed.clear()

    def take_changed(self) -> list[str]:
        if self._dirty:
            self._serialise()
        changed = list(self.changed)
        self.changed.clear()
        return changed

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Make things that were always there: no events, and no change in the ledger."""
        before, self.quiet = self.quiet, True
        try:
            yield
        finally:
            self.quiet = before

    @property
    def lenient(self) -> bool:
        return bool(self.state["lenient"])

    @property
    def settings(self) -> dict[str, str]:
        return self.state["settings"]

    @property
    def base_url(self) -> str:
        return self.request.base_url or self.settings["base_url"]

    def page_url(self, host: str, path: str) -> str:
        """A link for a browser: under the address where the twin is served, else at the provider's own `host`."""
        own = self.request.base_url and not self.provider.fingerprint.serves(self.request.host)
        return (self.state["served_at"] or (self.request.base_url if own else f"https://{host}")) + path

    def random_bytes(self, length: int) -> bytes:
        return hashlib.shake_128(f"{self.state['seed']}:{self.next_number()}".encode()).digest(length)

    def token(self, length: int) -> str:
        """Seeded letters and digits."""
        return base64.b64encode(self.random_bytes(length))[:length].translate(_ALPHANUMERIC).decode()

    def hex(self, length: int) -> str:
        return self.random_bytes(length).hex()[:length]

    def digits(self, length: int) -> str:
        return str(int.from_bytes(self.random_bytes(16)) % 10**length).zfill(length)

    def uuid(self) -> str:
        return str(uuid.UUID(bytes=self.random_bytes(16), version=4))

    @property
    def clock(self) -> float:
        return self.wall() + self.state.get("offset", 0.0)

    @property
    def seconds(self) -> int:
        return int(self.now)

    def move_on(self, step: float) -> None:
        """Make `now` later than the last event, by a difference that shows at this resolution."""
        self.now = self.state.get("held_at") or max(self.now, self.state.get("last_event_at", 0.0) + step)

    @contextmanager
    def holding_time(self) -> Iterator[None]:
        """`now` stands still, across units of work. The lock is not held in between, so the app can call."""
        with self:
            self.move_on(self.provider.time_step)
            before, self.state["held_at"] = self.state.get("held_at"), self.now
        try:
            yield
        finally:
            with self:
                self.state["held_at"] = before

    def schedule(self, due: float, action: str, **arguments: Any) -> None:
        """Call the provider's timer `action` when the virtual clock reaches `due`."""
        number = self.next_number()
        self.append(TIMERS, {"id": number, "due": due, "action": action, "arguments": arguments}, due_rank(due, number))
        self.state["next_timer"] = min(due, self.state.get("next_timer") or due)

    def catch_up(self) -> None:
        """Run the timers that are due, in order, each at its own time."""
        clock = self.clock
        while (due := self.state.get("next_timer")) is not None and due <= clock:
            timer = self.first(TIMERS)
            self.state["next_timer"] = timer and timer["due"]
            if timer and timer["due"] <= clock:
                self.remove(timer)
                self.now = max(timer["due"], self.state.get("last_event_at", 0.0))
                self.provider.api.timers[timer["action"]](self, **timer["arguments"])
                self.take_changed()
        self.now = self.state.get("held_at") or max(clock, self.state.get("last_event_at", 0.0))

    def emit(self, event_id: str, event_type: str, object_id: Any, payload: Any, *, url: str | None = None) -> None:
        """Record an event, and queue it for `url` if given and for each endpoint that wants it."""
        if self.quiet:
            return
        record = {"id": event_id, "type": event_type, "object_id": str(object_id), "payload": payload, "at": self.now}
        self.append(EVENTS, record, self.next_number("events"))
        self.state["last_event_at"] = self.now
        if url or self.state.get("endpoints"):
            self._enqueue(self, record, url)

    def post(self, message_id: str, channel: str, sender: str, to: list[str], **content: str | None) -> None:
        """Keep a mail or SMS as its recipient would see it. `content` is any of subject, text and html."""
        message = {"id": message_id, "channel": channel, "from": sender, "to": to, "at": self.now}
        self.append(SENT, message | {"subject": None, "text": None, "html": None} | content, self.next_number())

    def declines(self) -> bool:
        """Whether an armed fault declines the charge that is being made."""
        hit = faults.hit(self.state, self.clock, ("declined",), (self.operation, "write"))
        if hit:
            self.fault = hit.kind
        return hit is not None
