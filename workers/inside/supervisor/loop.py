"""One thread and one poll. Whatever waits keeps the relay running by pumping the loop."""

import os
import select
import time
from collections.abc import Callable
from typing import Any

from . import frames

WATCH_EVERY = 0.2


class Stopped(Exception):
    """The app died or passed a limit. Carries the kind of stop and a detail."""


class Loop:
    def __init__(self) -> None:
        self._poll = select.poll()
        self._handlers: dict[int, Callable[[int], None]] = {}
        self._next_watch = 0.0
        self.watchdog: Callable[[], None] = lambda: None
        self.stopped: tuple[str, str] | None = None

    def watch(self, fd: int, handler: Callable[[int], None], mask: int = select.POLLIN) -> None:
        self._handlers[fd] = handler
        self._poll.register(fd, mask)

    def forget(self, fd: int) -> None:
        if self._handlers.pop(fd, None):
            self._poll.unregister(fd)

    def pump(self, timeout: float) -> bool:
        """Handle what is ready within `timeout`. False if nothing was."""
        events = self._poll.poll(timeout * 1000)
        for fd, mask in events:
            if handler := self._handlers.get(fd):
                handler(mask)
        if time.monotonic() > self._next_watch:
            self._next_watch = time.monotonic() + WATCH_EVERY
            self.watchdog()
        return bool(events)

    def wait(self, timeout: float) -> bool:
        """`pump`, for work that is pointless once the app has stopped."""
        if self.stopped:
            raise Stopped(*self.stopped)
        return self.pump(timeout)


def send(kind: int, number: int, payload: bytes = b"") -> None:
    rest = memoryview(frames.frame(kind, number, payload))
    try:
        while rest:
            rest = rest[os.write(1, rest) :]
    except BrokenPipeError:
        os._exit(0)


def announce(event: str, **fields: Any) -> None:
    send(frames.EVENT, 0, frames.pack({"event": event, **fields}))
