"""A first-come queue for SQLite's one writer, or for the connections to Postgres.

Neither SQLite's lock nor SQLAlchemy's pool keeps an order. Under load an unlucky thread then waits until it times out,
while others take turn after turn.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.storage.errors import Unavailable


class Turns:
    def __init__(self, at_once: int) -> None:
        self._lock = threading.Lock()
        self._free = at_once
        self._waiting: deque[Callable[[], object]] = deque()

    def take(self, later: Callable[[], object]) -> bool:
        """True if the turn is the caller's now. Else `later` is called, from any thread, when it is."""
        with self._lock:
            if not self._free:
                self._waiting.append(later)
                return False
            self._free -= 1
            return True

    def withdraw(self, later: Callable[[], object]) -> bool:
        """False if the turn has already been given."""
        with self._lock:
            if waits := later in self._waiting:
                self._waiting.remove(later)
            return waits

    def pass_on(self) -> None:
        with self._lock:
            following = self._waiting.popleft() if self._waiting else None
            self._free += following is None
        if following:
            following()

    @contextmanager
    def held(self, seconds: float) -> Iterator[None]:
        """For a thread."""
        given = threading.Event()
        try:
            if not self.take(given.set):
                given.wait(seconds)
        except BaseException:
            if not self.withdraw(given.set):
                self.pass_on()
            raise
        if self.withdraw(given.set):
            raise Unavailable(cause=f"The database stayed busy for {seconds:g} s.", next_step="Try again in a moment.")
        try:
            yield
        finally:
            self.pass_on()
