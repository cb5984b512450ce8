"""Work on twins' stores in Postgres, for an event loop, on a few threads.

The calls that wait for one space share a transaction, and hold no thread or connection that other spaces need.
"""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeVar

from app.storage.database import Database
from app.storage.errors import Unavailable
from app.storage.twin_store import SqlStore, Unit

Result = TypeVar("Result")
_THREADS = 8
_MOST_IN_A_COMMIT = 32


class _Call(NamedTuple):
    work: Callable[[Any], Any]
    unit: Unit
    future: asyncio.Future[Any]


class ThreadTransactions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._threads = ThreadPoolExecutor(_THREADS, "twins")
        self._lock = threading.Lock()
        self._waiting: dict[int, list[_Call]] = {}

    def run(self, space: int, work: Callable[[Any], Result], unit: Unit = nullcontext) -> asyncio.Future[Result]:
        """As `LoopTransactions.run`."""
        call = _Call(work, unit, asyncio.get_running_loop().create_future())
        with self._lock:
            if space not in self._waiting:
                self._threads.submit(self._take_turn, space)
            self._waiting.setdefault(space, []).append(call)
        return call.future

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _take_turn(self, space: int) -> None:
        with self._lock:
            calls = self._waiting[space][:_MOST_IN_A_COMMIT]
        outcomes = self._outcomes(space, calls)
        with self._lock:
            del self._waiting[space][: len(calls)]
            if self._waiting[space]:
                self._threads.submit(self._take_turn, space)
            else:
                del self._waiting[space]
        calls[0].future.get_loop().call_soon_threadsafe(partial(_answer, calls, outcomes))

    def _outcomes(self, space: int, calls: Sequence[_Call]) -> list[Any]:
        try:
            with self._database.write() as connection:
                store = SqlStore.within(connection, space)
                with calls[0].unit(store) as shared:
                    outcomes = [call.work(shared) for call in calls]
                store.finish()
        except Exception as error:
            # A commit that was cut off may have been made, so after an outage nothing runs a second time.
            if len(calls) == 1 or isinstance(error, Unavailable):
                return [error] * len(calls)
            return [self._outcomes(space, [call])[0] for call in calls]
        return outcomes


def _answer(calls: Sequence[_Call], outcomes: Sequence[Any]) -> None:
    for call, outcome in zip(calls, outcomes, strict=True):
        if not call.future.cancelled():
            (call.future.set_exception if isinstance(outcome, Exception) else call.future.set_result)(outcome)
