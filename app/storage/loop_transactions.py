"""Work on twins' stores in SQLite, run in the event loop itself: SQLite answers sooner than a thread wakes.

Calls that arrive together share one commit, the dearest step. Each is still all or nothing, and none is answered
before that commit.
"""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from typing import Any, NamedTuple, TypeVar

from app.storage.checkpoints import Checkpoints
from app.storage.database import BUSY_SECONDS, Database, prepare_sqlite, unavailable
from app.storage.twin_store import SqlStore, Unit

Result = TypeVar("Result")
_MOST_IN_A_COMMIT = 128


class _Call(NamedTuple):
    space: int
    work: Callable[[Any], Any]
    unit: Unit
    future: asyncio.Future[Any]
    give_up_at: float


class _Busy(Exception):
    """Another process holds the write lock."""


class LoopTransactions:
    def __init__(self, database: Database) -> None:
        self._connection = sqlite3.connect(str(database.url.database), check_same_thread=False)
        prepare_sqlite(self._connection)
        # No foreign key can break here: a store finds its space in the transaction, and never deletes one.
        self._connection.executescript("PRAGMA busy_timeout = 0; PRAGMA cache_size = -32000; PRAGMA foreign_keys = OFF")
        self._checkpoints = Checkpoints(str(database.url.database))
        self._waiting: list[_Call] = []
        self._singly = 0
        self._turns = database.turns

    def run(self, space: int, work: Callable[[Any], Result], unit: Unit = nullcontext) -> asyncio.Future[Result]:
        """`work` may be called twice, so it must change nothing but the store.

        It is given what `unit` makes of the store, which the calls to one space in one commit share.
        """
        loop = self._loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._gather, 0, 0)
        self._waiting.append(_Call(space, work, unit, loop.create_future(), time.monotonic() + BUSY_SECONDS))
        return self._waiting[-1].future

    def close(self) -> None:
        self._checkpoints.close()
        self._connection.close()

    def _gather(self, seen: int, still: int) -> None:
        """Let requests that have already arrived join the commit. One takes two turns of the loop to get here."""
        count = len(self._waiting)
        still = still + 1 if count == seen else 0
        if still < 2 and count < _MOST_IN_A_COMMIT:
            self._loop.call_soon(self._gather, count, still)
        else:
            self._next_commit()

    def _next_commit(self) -> None:
        if self._turns.take(self._on_turn):
            self._use_turn()

    def _on_turn(self) -> None:
        try:
            self._loop.call_soon_threadsafe(self._use_turn)
        except RuntimeError:  # The loop has closed.
            self._turns.pass_on()

    def _use_turn(self) -> None:
        calls, loop = self._waiting[: 1 if self._singly else _MOST_IN_A_COMMIT], self._loop
        try:
            outcomes = self._commit(calls)
        except _Busy:
            loop.call_later(0.002, self._next_commit)
            return
        except Exception as error:
            if len(calls) > 1:
                # All were rolled back. Run them again one at a time, so that only the faulty one fails.
                self._singly = len(calls)
                loop.call_soon(self._next_commit)
                return
            outcomes = [unavailable(error) if isinstance(error, sqlite3.OperationalError) else error]
        finally:
            self._turns.pass_on()
        self._singly = max(0, self._singly - 1)
        del self._waiting[: len(calls)]
        for call, outcome in zip(calls, outcomes, strict=True):
            if not call.future.cancelled():
                (call.future.set_exception if isinstance(outcome, Exception) else call.future.set_result)(outcome)
        if self._waiting:
            loop.call_soon(self._next_commit)

    def _commit(self, calls: Sequence[_Call]) -> list[Any]:
        try:
            cursor = self._connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY and time.monotonic() < calls[0].give_up_at:
                raise _Busy from error
            raise
        try:
            stores = {space: SqlStore(cursor, space, sqlite=True) for space in {call.space for call in calls}}
            with ExitStack() as exits:
                units = {call.space: call.unit for call in calls}
                shared = {space: exits.enter_context(unit(stores[space])) for space, unit in units.items()}
                outcomes = [call.work(shared[call.space]) for call in calls]
            for store in stores.values():
                store.finish()
            cursor.execute("COMMIT")
        except BaseException:
            self._connection.rollback()
            raise
        self._checkpoints.note_commit()
        return outcomes
