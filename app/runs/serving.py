"""Answers calls to sandboxes from an event loop, at the least cost per call."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from app.accounts import quotas, tenants
from app.runs import sandboxes
from app.runs.admission import Places
from app.runs.sandboxes import Sandbox
from app.runs.sender import Sender
from app.runs.specs import ID_PREFIX, Library
from app.settings import Settings
from app.storage import schema
from app.storage.backend import Backend
from app.storage.counters import MinuteCounters
from app.storage.loop_transactions import LoopTransactions
from app.storage.thread_transactions import ThreadTransactions
from app.storage.twin_store import SpaceGone, SqlStore
from app.twin.provider import Provider
from app.twin.twin import Twin
from app.twin.wire import Request, Response

_REMEMBERED = 20_000
_REMEMBERED_SECONDS = 60


class _Known(NamedTuple):
    sandbox: Sandbox
    until: float


@dataclass(slots=True)
class _Call:
    sandbox: Sandbox
    provider: Provider
    request: Request
    limits: Settings | None
    due_at: float | None = None
    """Of the calls that share a unit, one learns when the sandbox next has something to send."""

    @contextmanager
    def unit(self, store: SqlStore) -> Iterator[Twin]:
        if self.limits:
            sandboxes.require_room(self.limits, self.sandbox, store.size)
        twin = Twin(self.provider, store)
        with twin.world:
            yield twin
            self.due_at = store.due_at = twin.next_due()

    def answer(self, twin: Twin) -> Response:
        twin.world.let_go()
        return twin.handle(self.request)


class TwinServer:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._hosted = not backend.settings.local
        self._known: dict[str, _Known] = {}
        self._bundled: dict[str, Provider] = {}
        self._counters = backend.part(MinuteCounters)
        self._places = Places(backend.settings.twin_calls_at_once, "sandbox calls")
        self._sender = backend.part(Sender)
        self._transactions = (LoopTransactions if backend.db.sqlite else ThreadTransactions)(backend.db)

    async def by_id(self, sandbox_id: str) -> Sandbox | None:
        return self._recall(sandbox_id) or await self._look_up(sandbox_id, schema.sandboxes.c.id, [sandbox_id])

    async def by_key(self, candidates: Sequence[str]) -> Sandbox | None:
        digests = [tenants.digest(key) for key in candidates]
        memo = " ".join(digests)
        return self._recall(memo) or await self._look_up(memo, schema.sandboxes.c.key_digest, digests)

    async def handle(self, sandbox: Sandbox, request: Request) -> Response:
        settings, tenant_id = self.backend.settings, sandbox.tenant_id if self._hosted else ""
        self._places.take(tenant_id)
        try:
            if self._hosted and not self._counters.take_in_hand(key := f"twin:{tenant_id}"):
                await asyncio.to_thread(quotas.limit_rate, self.backend, key, settings.twin_calls_per_minute)
            provider = self._bundled.get(sandbox.spec) or await asyncio.to_thread(self._load, sandbox.spec)
            call = _Call(sandbox, provider, request, settings if self._hosted else None)
            response = await self._transactions.run(sandbox.space, call.answer, call.unit)
        except SpaceGone:
            raise sandboxes.not_found(sandbox.id) from None
        finally:
            self._places.give_back(tenant_id)
        if call.due_at is not None and call.due_at <= time.time():
            self._sender.wake()
        return response

    def close(self) -> None:
        self._transactions.close()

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
        self._places.take()
        try:
            found = await asyncio.to_thread(sandboxes.search, self.backend, column.in_(values), limit=1)
        finally:
            self._places.give_back()
        if not found or found[0].expired:
            return None
        if len(self._known) >= _REMEMBERED:
            self._known.clear()
        until = time.time() + _REMEMBERED_SECONDS
        self._known[memo] = _Known(found[0], min(until, found[0].expires_at or until))
        return found[0]
