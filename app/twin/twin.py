"""A twin: a provider's behaviour over a store and a clock."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from app.errors import BadInput
from app.twin import faults, ledger
from app.twin.dispatch import dispatch
from app.twin.faults import Fault
from app.twin.ledger import LEDGER, LedgerEntry
from app.twin.objects import Json
from app.twin.outbox import Outbox, enqueue
from app.twin.provider import Provider
from app.twin.store import MemoryStore, Store
from app.twin.stories import Event
from app.twin.timing import DAY
from app.twin.wire import Request, Response
from app.twin.world import EVENTS, SENT, World

S = TypeVar("S")

MAX_ADVANCE = 731 * DAY
MAX_OFFSET = 100 * 365 * DAY


class Twin:
    """Thread-safe. It keeps nothing between calls but its store, so any process can serve the next one."""

    def __init__(self, provider: Provider, store: Store, *, now: Callable[[], float] = time.time) -> None:
        """Open the twin that `create` put in this store."""
        self.provider = provider
        self.store = store
        self.world = World(provider, store, now, enqueue)
        self.outbox = Outbox(provider, self.world)

    @classmethod
    def create(
        cls,
        provider: Provider,
        store: Store,
        *,
        seed: int,
        now: Callable[[], float] = time.time,
        lenient: bool = False,
        base_url: str | None = None,
    ) -> "Twin":
        """Start an account in an empty store. Its ids and its keys follow from `seed`.

        A lenient twin takes any key, makes the catalogue objects that a caller names, and leaves
        a message's fate to `Messages.report`. `base_url` is where the twin is served, if not at the provider's host.
        """
        twin = cls(provider, store, now=now)
        with twin.world as w, w.quietly():
            w.state.update(seed=f"{provider.name}:{seed}", lenient=lenient, api_version=provider.api_version)
            w.state["served_at"] = base_url
            w.state["settings"] = provider.new_settings(w) | ({"base_url": base_url} if base_url else {})
            provider.set_up(w)
        return twin

    @classmethod
    def in_memory(
        cls, provider: Provider, *, seed: int, now: Callable[[], float] = time.time, lenient: bool = False
    ) -> "Twin":
        return cls.create(provider, MemoryStore(), seed=seed, now=now, lenient=lenient)

    def handle(self, request: Request) -> Response:
        with self.world as w:
            return dispatch(self.provider, w, request)

    def story(self, kind: Callable[..., S]) -> S | None:
        """The provider's implementation of one of the classes in `app.twin.stories`."""
        stories: Any = self.provider.stories
        return stories[kind](self.world) if kind in stories else None

    def settings(self) -> dict[str, str]:
        """Values for an app's environment, by role."""
        with self.world as w:
            return self.provider.settings(w)

    def configure(self, **settings: str) -> None:
        """Replace settings by role, for an app that has its own written into its source."""
        with self.world as w:
            w.state["settings"] = w.settings | settings

    @property
    def api_key(self) -> str:
        return self._state("settings")["api_key"]

    @property
    def webhook_secret(self) -> str:
        return self._state("settings")["webhook_secret"]

    @webhook_secret.setter
    def webhook_secret(self, secret: str) -> None:
        self.configure(webhook_secret=secret)

    @property
    def api_version(self) -> str | None:
        """The account's version: it shapes events, and the answers to calls that name none."""
        return self._state("api_version")

    @api_version.setter
    def api_version(self, version: str) -> None:
        with self.world as w:
            w.state["api_version"] = version

    @property
    def event_count(self) -> int:
        return self._state("events") or 0

    @property
    def ledger_count(self) -> int:
        return self._state("ledger") or 0

    def events(self, since: int = 0, limit: int | None = None) -> list[Event]:
        with self.world as w:
            return [self.provider.event(w, record["id"]) for record in islice(w.select(EVENTS, after=since), limit)]

    def ledger(self, since: int = 0, limit: int | None = None) -> list[LedgerEntry]:
        with self.world as w:
            return [ledger.unpack(record) for record in islice(w.select(LEDGER, after=since), limit)]

    def sent(self, to: str | None = None, limit: int = 100) -> list[Json]:
        """Mail and SMS as their recipients got them, newest first."""
        with self.world as w:
            return list(islice(w.select(SENT, {"to": to}, descending=True), limit))

    @contextmanager
    def pretend(self) -> Iterator[None]:
        """Undo, at exit, all that stories did inside. Their ids are never used again. Other threads wait."""
        with self.world as w:
            savepoint = w.savepoint()
            try:
                yield
            finally:
                w.roll_back(savepoint)

    def arm(self, fault: Fault) -> None:
        with self.world as w:
            faults.arm(w.state, fault)

    def disarm(self) -> None:
        with self.world as w:
            w.state["faults"] = []

    def armed(self) -> list[Fault]:
        """The faults that can still hit."""
        with self.world as w:
            return faults.listed(w.state, w.clock, spent=False)

    def spent(self) -> list[Fault]:
        """The faults that have hit as often or as long as they were armed to."""
        with self.world as w:
            return faults.listed(w.state, w.clock, spent=True)

    @property
    def clock(self) -> float:
        with self.world as w:
            return w.clock

    def advance(self, seconds: float) -> None:
        """Move the virtual clock on. All that falls due on the way happens in order, each at its own time."""
        with self.world as w:
            offset = w.state.get("offset", 0.0) + seconds
            if not 0 <= seconds <= MAX_ADVANCE or offset > MAX_OFFSET:
                raise BadInput(
                    cause=f"The clock can't move by {seconds} seconds.",
                    next_step="Move it forward, by at most two years at a time and a hundred in all.",
                )
            w.state["offset"] = offset
            w.catch_up()

    def next_due(self) -> float | None:
        """The real time at which a timer or a delivery next falls due. Call `outbox.claim` then."""
        with self.world as w:
            times = [due for due in (w.state.get("next_timer"), w.state.get("next_delivery")) if due is not None]
            return min(times) - w.state.get("offset", 0.0) if times else None

    def _state(self, name: str) -> Any:
        with self.world as w:
            return w.state.get(name)
