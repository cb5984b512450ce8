"""Tells whether the container has nothing to do, by asking the kernel and never by waiting a while.

Two looks that find every thread asleep, with no thread having run in between, show a moment at which
nothing was runnable. That holds however slow the machine is, and covers thread pools, child processes
and database servers alike.
"""

import time

from .loop import Loop
from .network import Network
from .processes import read_proc, tasks

A_GLANCE = 0.0001
GLANCE_FOR = 0.01
"""Most work ends within this, and the loop's own wait is rounded up to whole milliseconds."""


def _switches(task: str) -> bytes | None:
    """A thread's count of context switches, or None if it is awake."""
    status = read_proc(f"{task}/status")
    state = status.find(b"\nState:\t") + 8
    return status[status.rfind(b"\nvoluntary_ctxt") :] if status[state : state + 1] in (b"S", b"Z", b"T") else None


def _is_mongodb(task: str) -> bool:
    """Its housekeeping threads sleep that way for ever."""
    return read_proc(f"{task.partition('/task/')[0]}/comm") == b"mongod\n"


class Quiet:
    def __init__(self, loop: Loop, network: Network) -> None:
        self.loop, self.network = loop, network
        self._at_rest: dict[str, bytes] = {}
        """The last look that found no thread awake or in a plain sleep, and was borne out by a second."""
        self._awake = ""

    def holds(self) -> bool:
        if self.network.busy or (first := self._sleepers()) is None:
            return False
        moved = (task for task, count in first.items() if self._at_rest.get(task) != count)
        # A plain sleep that the clock doesn't own, such as SQLite waiting for a lock, ends in more work.
        if any(b"nanosleep" in read_proc(f"{task}/wchan") and not _is_mongodb(task) for task in moved):
            return False
        if self.loop.pump(0) or self._sleepers() != first:
            return False
        self._at_rest = first
        return True

    def wait(self, deadline: float) -> bool:
        started = time.monotonic()
        self.loop.wait(0)
        while not self.holds():
            now = time.monotonic()
            if now > deadline:
                return False
            if now - started > GLANCE_FOR or self.network.busy:
                self.loop.wait(min(0.02, 0.001 + (now - started) / 20))
            elif not self.loop.wait(0):
                time.sleep(A_GLANCE + (now - started) / 10)
        return True

    def _sleepers(self) -> dict[str, bytes] | None:
        """None if a thread is awake, which is likeliest of the one that was the last time."""
        if self._awake and b"\nState:\tR" in read_proc(f"{self._awake}/status"):
            return None
        switches, self._awake = {}, ""
        for task in tasks():
            if (count := _switches(task)) is None:
                self._awake = task
                return None
            switches[task] = count
        return switches
