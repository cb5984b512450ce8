"""The virtual clock: real time plus an offset that the supervisor moves, and the waits that follow it."""

from __future__ import annotations

import contextlib
import ctypes
import datetime
import gc
import itertools
import sys
import time
import weakref
from _queue import Empty, SimpleQueue
from collections.abc import Callable
from typing import Any

from .hooks import after_import, is_app_file

HOUSEKEEPING = {
    *("uvicorn", "hypercorn", "daphne", "gunicorn", "waitress", "werkzeug", "websockets", "sse_starlette"),
    *("psycopg_pool", "asyncpg", "pymongo", "aiohttp", "sentry_sdk", "posthog", "opentelemetry", "tqdm"),
}
"""Their timers keep connections and buffers tidy, and are no work of the app's."""
SCHEDULERS = {"apscheduler", "aiocron", "rocketry"}

_real_time, _real_monotonic, _real_sleep = time.time, time.monotonic, time.sleep
_real_time_ns, _real_monotonic_ns = time.time_ns, time.monotonic_ns
_real_gmtime, _real_localtime, _real_strftime = time.gmtime, time.localtime, time.strftime


class Timer:
    def __init__(self, site: str, kind: str, delay: float, wake: Callable[[], object]) -> None:
        self.id = next(CLOCK.numbers)
        self.site, self.kind, self.delay, self.wake = site, kind, delay, wake
        self.due = CLOCK.monotonic() + delay
        self.cancelled: Callable[[], bool] = lambda: False
        CLOCK.timers[self.id] = self

    def end(self) -> None:
        CLOCK.fired += 1
        CLOCK.timers.pop(self.id, None)


class Clock:
    def __init__(self) -> None:
        with open("/run/twinproof/clock") as file:
            self.offset = float(file.read())
        self.timers: dict[int, Timer] = {}
        self.loops: weakref.WeakSet[Any] = weakref.WeakSet()
        self.numbers = itertools.count()
        self.fired = 0

    def time(self) -> float:
        return _real_time() + self.offset

    def monotonic(self) -> float:
        return _real_monotonic() + self.offset

    def time_ns(self) -> int:
        return _real_time_ns() + int(self.offset * 1e9)

    def monotonic_ns(self) -> int:
        return _real_monotonic_ns() + int(self.offset * 1e9)

    def gmtime(self, seconds: float | None = None) -> Any:
        return _real_gmtime(self.time() if seconds is None else seconds)

    def localtime(self, seconds: float | None = None) -> Any:
        return _real_localtime(self.time() if seconds is None else seconds)

    def strftime(self, pattern: str, moment: Any = None) -> str:
        return _real_strftime(pattern, moment or self.localtime())

    def sleep(self, seconds: float) -> None:
        if seconds > 0:
            Waiter().wait(seconds, _origin())
        else:
            _real_sleep(seconds)

    def report(self) -> dict[str, Any]:
        now = self.monotonic()
        pending = []
        for timer in list(self.timers.values()):
            if timer.cancelled():
                self.timers.pop(timer.id, None)
            elif timer.kind != "housekeeping":
                pending.append([timer.id, timer.site, timer.due - now, round(timer.delay, 3), timer.kind])
        # This library has no timer of its own: the app asks it, in a loop, whether a job is due.
        idle = getattr(sys.modules.get("schedule"), "idle_seconds", lambda: None)()
        if idle is not None:
            pending.append([-1, "schedule", idle, idle, "scheduler"])
        return {"timers": pending, "fired": self.fired}

    def move(self, offset: float, early: list[int]) -> None:
        self.offset = offset
        for timer in list(self.timers.values()):
            if timer.id in early:
                timer.due = min(timer.due, self.monotonic())
            with contextlib.suppress(RuntimeError):
                timer.wake()
        for loop in list(self.loops):
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(int)


CLOCK = Clock()


class Waiter:
    """Stands in for the lock that a Condition releases, and also wakes when the clock moves."""

    def __init__(self) -> None:
        self._wakings: SimpleQueue[bool] = SimpleQueue()

    def release(self) -> None:
        self._wakings.put(True)

    def wait(self, seconds: float, origin: tuple[str, str]) -> bool:
        timer = Timer(*origin, seconds, lambda: self._wakings.put(False))
        try:
            while (left := timer.due - CLOCK.monotonic()) > 0:
                with contextlib.suppress(Empty):
                    if self._wakings.get(timeout=min(left, 86400)):
                        return True
            return False
        finally:
            if timer.kind == "housekeeping":
                CLOCK.timers.pop(timer.id, None)
            else:
                timer.end()


def _origin() -> tuple[str, str]:
    """Where a wait comes from, and its kind."""
    frame: Any = sys._getframe(2)
    lines: list[str] = []
    library = ""
    while frame and len(lines) < 3:
        path = frame.f_code.co_filename
        if is_app_file(path):
            lines.append(f"{path}:{frame.f_lineno}")
        elif not lines and not library and "/site-packages/" in path:
            library = path.partition("/site-packages/")[2].partition("/")[0]
        elif frame.f_code.co_name == "_run_once":
            break
        elif path.endswith("/threading.py") and frame.f_code.co_name == "run":
            lines.append(getattr(getattr(frame.f_locals.get("self"), "function", None), "__qualname__", ""))
        frame = frame.f_back
    kind = "housekeeping" if library in HOUSEKEEPING else "scheduler" if library in SCHEDULERS else "once"
    return " ".join([library, *lines]), kind


def _patch_threading(threading: Any) -> None:
    real_wait = threading.Condition.wait

    def wait(self: Any, timeout: float | None = None) -> bool:
        if timeout is None or timeout <= 0 or not self._is_owned():
            return bool(real_wait(self, timeout))
        waiter = Waiter()
        self._waiters.append(waiter)
        saved = self._release_save()
        try:
            return waiter.wait(timeout, _origin())
        finally:
            self._acquire_restore(saved)
            with contextlib.suppress(ValueError):
                self._waiters.remove(waiter)

    threading.Condition.wait = wait
    threading._time = time.monotonic


def _patch_asyncio(base_events: Any) -> None:
    real_call_at = base_events.BaseEventLoop.call_at

    def call_at(loop: Any, when: float, callback: Any, *arguments: Any, context: Any = None) -> Any:
        CLOCK.loops.add(loop)
        site, kind = _origin()
        if kind == "housekeeping" or when is None or when == float("inf"):
            return real_call_at(loop, when, callback, *arguments, context=context)

        def fire() -> None:
            timer.end()
            callback(*arguments)

        def fire_early() -> None:
            if timer.id in CLOCK.timers and not handle.cancelled():
                handle._run()
                handle.cancel()

        def wake() -> None:
            if timer.due <= CLOCK.monotonic() < when:
                loop.call_soon_threadsafe(fire_early)

        handle = real_call_at(loop, when, fire, context=context)
        timer = Timer(site, kind, when - loop.time(), wake)
        timer.due = when
        timer.cancelled = lambda: handle.cancelled() or loop.is_closed()
        return handle

    base_events.BaseEventLoop.call_at = call_at


def _patch_datetime() -> None:
    """Changes the built-in class itself. A subclass would fail the exact type checks of drivers and validators."""

    def now(cls: Any, tz: Any = None) -> Any:
        return cls.fromtimestamp(CLOCK.time(), tz)

    def utcnow(cls: Any) -> Any:
        return now(cls, datetime.timezone.utc).replace(tzinfo=None)  # noqa: UP017

    attributes = gc.get_referents(datetime.datetime.__dict__)[0]
    attributes.update(now=classmethod(now), utcnow=classmethod(utcnow))
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))


def install() -> None:
    for name in ("time", "monotonic", "time_ns", "monotonic_ns", "gmtime", "localtime", "strftime", "sleep"):
        setattr(time, name, getattr(CLOCK, name))
    _patch_datetime()
    after_import("threading", _patch_threading)
    after_import("asyncio.base_events", _patch_asyncio)
