"""Tells whether the container has nothing to do, by asking the kernel and never by waiting a while.

Two looks that find every thread asleep, with no thread having run in between, show a moment at which
nothing was runnable. That holds however slow the machine is, and covers thread pools, child processes
and database servers alike.
"""

import time

from .loop import Loop
from .network import Network
from .processes import read_proc, tasks


def _sleepers() -> dict[str, bytes] | None:
    """Each thread's count of context switches, or None if one is awake."""
    switches = {}
    for task in tasks():
        status = read_proc(f"{task}/status")
        state = status.find(b"\nState:\t") + 8
        if status[state : state + 1] not in (b"S", b"Z", b"T"):
            return None
        switches[task] = status[status.rfind(b"\nvoluntary_ctxt") :]
    return switches


def _is_mongodb(task: str) -> bool:
    """Its housekeeping threads sleep that way for ever."""
    return read_proc(f"{task.partition('/task/')[0]}/comm") == b"mongod\n"


class Quiet:
    def __init__(self, loop: Loop, network: Network) -> None:
        self.loop, self.network = loop, network

    def holds(self) -> bool:
        if self.network.busy or (first := _sleepers()) is None:
            return False
        # A plain sleep that the clock doesn't own, such as SQLite waiting for a lock, ends in more work.
        if any(b"nanosleep" in read_proc(f"{task}/wchan") and not _is_mongodb(task) for task in first):
            return False
        return not self.loop.pump(0) and _sleepers() == first

    def wait(self, deadline: float) -> bool:
        started = time.monotonic()
        self.loop.wait(0)
        while not self.holds():
            now = time.monotonic()
            if now > deadline:
                return False
            self.loop.wait(min(0.02, 0.001 + (now - started) / 20))
        return True
