"""Answers calls to sandboxes from an event loop, at the least cost per call."""

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from app.accounts import quotas, tenants
from app.runs import sandboxes
from app.runs.sandboxes import Sandbox
from app.runs.sender import Sender
from app.runs.specs import ID_PREFIX, Library
from app.storage import schema
from app.storage.backend import Backend
from app.storage.counters import MinuteCounters
from app.storage.database import BUSY_SECONDS, prepare_sqlite, unavailable
from app.storage.twin_store import SpaceGone, SqlStore
from app.twin.provider import Provider
from app.twin.twin import Twin
from app.twin.wire import Request, Response

_REMEMBERED = 20_000
_REMEMBERED_SECONDS = 60


class _Known(NamedTuple):
    sandbox: Sandbox
    until: float


class TwinServer:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._hosted = not backend.settings.local
        self._known: dict[str, _Known] = {}
        self._bundled: dict[str, Provider] = {}
        self._counters = backend.part(MinuteCounters)
        self._sender = backend.part(Sender)
        self._sqlite: sqlite3.Connection | None = None
        if backend.db.sqlite:
            self._sqlite = sqlite3.connect(str(backend.db.url.database), check_same_thread=False)
            prepare_sqlite(self._sqlite)
            self._sqlite.executescript(
                "PRAGMA busy_timeout = 0; PRAGMA wal_autocheckpoint = 8000; PRAGMA cache_size = -32000"
            )

    async def by_id(self, sandbox_id: str) -> Sandbox | None:
        return self._recall(sandbox_id) or await self._look_up(sandbox_id, schema.sandboxes.c.id, [sandbox_id])

    async def by_key(self, candidates: Sequence[str]) -> Sandbox | None:
        digests = [tenants.digest(key) for key in candidates]
        memo = " ".join(digests)
        return self._recall(memo) or await self._look_up(memo, schema.sandboxes.c.key_digest, digests)

    async def handle(self, sandbox: Sandbox, request: Request) -> Response:
        if self._hosted and not self._counters.take_in_hand(key := f"twin:{sandbox.tenant_id}"):
            await asyncio.to_thread(quotas.limit_rate, self.backend, key, self.backend.settings.twin_calls_per_minute)
        provider = self._bundled.get(sandbox.spec) or await asyncio.to_thread(self._load, sandbox.spec)
        try:
            if self._sqlite:
                response, due_at = await self._in_the_loop(self._sqlite, sandbox, provider, request)
            else:
                response, due_at = await asyncio.to_thread(self._on_postgres, sandbox, provider, request)
        except SpaceGone:
            raise sandboxes.not_found(sandbox.id) from None
        if due_at is not None and due_at <= time.time():
            self._sender.wake()
        return response

    def close(self) -> None:
        if self._sqlite:
            self._sqlite.close()

    async def _in_the_loop(
        self, connection: sqlite3.Connection, sandbox: Sandbox, provider: Provider, request: Request
    ) -> tuple[Response, float | None]:
        """SQLite answers faster than a thread can be woken. The loop is given up only to wait for the lock."""
        give_up_at = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                cursor = connection.execute("BEGIN IMMEDIATE")
                try:
                    outcome = self._answer(SqlStore(cursor, sandbox.space, sqlite=True), sandbox, provider, request)
                    cursor.execute("COMMIT")
                    return outcome
                except BaseException:
                    connection.rollback()
                    raise
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > give_up_at:
                    raise unavailable(error) from error
            await asyncio.sleep(0.002)

    def _on_postgres(self, sandbox: Sandbox, provider: Provider, request: Request) -> tuple[Response, float | None]:
        with self.backend.db.write() as connection:
            return self._answer(SqlStore.within(connection, sandbox.space), sandbox, provider, request)

    def _answer(
        self, store: SqlStore, sandbox: Sandbox, provider: Provider, request: Request
    ) -> tuple[Response, float | None]:
        if self._hosted:
            sandboxes.require_room(self.backend.settings, sandbox, store.size)
        twin = Twin(provider, store)
        with twin.world:
            response = twin.handle(request)
            store.due_at = twin.next_due()
        store.finish()
        return response, store.due_at

    def _load(self, spec: str) -> Provider:
        provider = self.backend.part(Library).load(spec).provider
        if not spec.startswith(ID_PREFIX):
            self._bundled[spec] = provider
        return provider

    def _recall(self, memo: str) -> Sandbox | None:
        # A deleted sandbox may be remembered, but its space is gone, which every call notices.
        known = self._known.get(memo)
        return known.sandbox if known and known.until > time.time() else None

    async def _look_up(self, memo: str, column: Any, values: Sequence[str]) -> Sandbox | None:
        found = await asyncio.to_thread(sandboxes.search, self.backend, column.in_(values), limit=1)
        if not found or found[0].expired:
            return None
        if len(self._known) >= _REMEMBERED:
            self._known.clear()
        until = time.time() + _REMEMBERED_SECONDS
        self._known[memo] = _Known(found[0], min(until, found[0].expires_at or until))
        return found[0]
