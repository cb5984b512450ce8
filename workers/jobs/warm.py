"""Keeps measured trees running between jobs, so that a find, fix, prove loop measures the old tree once.

It lives in one process's memory. Nothing that an app or its author can write to is ever read as a measurement,
and no other version of the engine can be handed one.
"""

import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

MOST_KEPT = 2
KEPT_SECONDS = 600.0


class Kept(Protocol):
    made_at: float

    def close(self) -> None: ...


class WarmTrees:
    """Keeps nothing unless it is open, which a process that runs one job never makes it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Hashable, tuple[Kept, threading.Timer]] = {}
        self._openers = 0

    @property
    def is_open(self) -> bool:
        return self._openers > 0

    @contextmanager
    def open(self) -> Iterator[None]:
        with self._lock:
            self._openers += 1
        try:
            yield
        finally:
            with self._lock:
                self._openers -= 1
                keys = [] if self._openers else list(self._kept)
            for key in keys:
                self._discard(key)

    def take(self, key: Hashable) -> Any:
        """The taker has it alone, and either closes it or puts it back."""
        with self._lock:
            if key not in self._kept:
                return None
            side, expiry = self._kept.pop(key)
        expiry.cancel()
        return side

    def put(self, key: Hashable, side: Kept) -> None:
        """Closes `side` if it can't be kept."""
        left = side.made_at + KEPT_SECONDS - time.monotonic()
        expiry = threading.Timer(left, self._discard, [key])
        expiry.daemon = True
        self._discard(key)
        with self._lock:
            if kept := self._openers > 0 and left > 0 and key not in self._kept:
                self._kept[key] = side, expiry
                expiry.start()
            surplus = list(self._kept)[:-MOST_KEPT]
        if not kept:
            side.close()
        for oldest in surplus:
            self._discard(oldest)

    def _discard(self, key: Hashable) -> None:
        if side := self.take(key):
            side.close()


WARM_TREES = WarmTrees()
