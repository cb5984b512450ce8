"""Sends the webhooks that sandboxes' outboxes hold. Every API process runs one; a lease keeps each sandbox in order."""

import asyncio
import contextlib
import logging
import time
from collections import Counter
from typing import Any

from sqlalchemy import Connection, or_, select, update

from app.errors import BadInput, NotFound
from app.runs import sandboxes
from app.runs.outbound import GuardedClient, TooSlow
from app.runs.sandboxes import Sandbox
from app.storage import schema
from app.storage.backend import Backend
from app.storage.errors import Unavailable
from app.storage.schema import twin_spaces
from app.twin.outbox import LEASE_SECONDS, Attempt

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_AT_ONCE = 200
_AT_ONCE_PER_TENANT = 20
_TURN_SECONDS = 10


class Sender:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.client = GuardedClient.for_webhooks(backend.settings)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._woken = asyncio.Event()
        self._turns: dict[asyncio.Task[None], str] = {}

    def wake(self) -> None:
        """Look for due deliveries now, not at the next poll. Safe from any thread."""
        if self._loop and not self._woken.is_set():
            self._loop.call_soon_threadsafe(self._woken.set)

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        try:
            while True:
                self._woken.clear()
                try:
                    for sandbox in await asyncio.to_thread(self._lease_due, Counter(self._turns.values())):
                        turn = asyncio.create_task(self._take_turn(sandbox))
                        self._turns[turn] = sandbox.tenant_id
                        turn.add_done_callback(self._turns.pop)
                except Exception as error:
                    log.warning("Due webhooks could not be looked up", exc_info=not isinstance(error, Unavailable))
                    await asyncio.sleep(2)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), _POLL_SECONDS)
        finally:
            self._loop = None
            if self._turns:
                await asyncio.wait(self._turns, timeout=5)

    def _lease_due(self, busy: Counter[str]) -> list[Sandbox]:
        now, table = time.time(), schema.sandboxes
        due = (twin_spaces.c.due_at <= now) & (twin_spaces.c.sending_until < now)
        query = (
            select(table)
            .join(twin_spaces, twin_spaces.c.space == table.c.space)
            .where(due, or_(table.c.expires_at.is_(None), table.c.expires_at > now))
            .where(table.c.tenant_id.not_in([tenant for tenant, count in busy.items() if count >= _AT_ONCE_PER_TENANT]))
            .order_by(twin_spaces.c.sending_until)
            .limit(max(0, min(_AT_ONCE_PER_TENANT, _AT_ONCE - busy.total())))
        )
        with self.backend.db.read() as connection:
            candidates = [Sandbox(**row) for row in connection.execute(query).mappings()]
        leased = []
        for sandbox in candidates:
            with self.backend.db.write(synced=False) as connection:
                lease = update(twin_spaces).where(twin_spaces.c.space == sandbox.space, due)
                if connection.execute(lease.values(sending_until=now + LEASE_SECONDS)).rowcount:
                    leased.append(sandbox)
        return leased

    async def _take_turn(self, sandbox: Sandbox) -> None:
        ends_at = time.monotonic() + _TURN_SECONDS
        try:
            attempt = await asyncio.to_thread(self._step, sandbox, None, True)
            while attempt:
                outcome = await self._send(attempt)
                go_on = self._loop is not None and time.monotonic() < ends_at
                attempt = await asyncio.to_thread(self._step, sandbox, outcome, go_on)
        except (NotFound, Unavailable):
            return  # The sandbox is gone, or the lease will run out and the delivery be made again.
        except Exception:
            log.exception("A sandbox's outbox failed", extra={"spec": sandbox.spec})
        self.wake()

    async def _send(self, attempt: Attempt) -> dict[str, Any]:
        """The arguments of `Outbox.record`."""
        request = attempt.request
        try:
            answer = await self.client.request(
                request.method,
                attempt.url,
                headers=request.headers,
                body=request.body,
                timeout=attempt.timeout,
                max_bytes=4096,
            )
        except BadInput as error:
            outcome: dict[str, Any] = {"status": None, "error": error.cause, "timed_out": isinstance(error, TooSlow)}
        else:
            outcome = {"status": answer.status, "answer": answer.body.decode(errors="replace")}
        return outcome | {"delivery_id": attempt.delivery_id}

    def _step(self, sandbox: Sandbox, outcome: dict[str, Any] | None, go_on: bool) -> Attempt | None:
        """Record the last attempt and claim the next, in one transaction."""
        with sandboxes.opened(self.backend, sandbox, synced=False) as live:
            if outcome:
                with contextlib.suppress(NotFound):  # The sandbox was reset meanwhile.
                    live.twin.outbox.record(**outcome)
            attempt = next(iter(live.twin.outbox.claim(1)), None) if go_on else None
            _hold(live.connection, sandbox, LEASE_SECONDS if attempt else 0)
            return attempt


def _hold(connection: Connection, sandbox: Sandbox, seconds: float) -> None:
    until = time.time() + seconds
    connection.execute(update(twin_spaces).where(twin_spaces.c.space == sandbox.space).values(sending_until=until))
