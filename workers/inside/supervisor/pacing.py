"""The app's virtual clock, and the rules for which waits are skipped.

Agents report their pending timers. A one-shot timer is work: once nothing else can run, the clock jumps to
it. A timer that always comes back is a poller: it gets a tick after the work is done.
"""

import os
import time
from collections import Counter, namedtuple
from collections.abc import Iterable

from .agents import Agents
from .loop import announce
from .network import Network
from .quiet import Quiet
from .redis import Redis

CLOCK_FILE = "/run/twinproof/clock"
WORK_HORIZON = 65.0
"""A longer timer is an expiry, not work. Only `advance` reaches it."""
POLLER_HORIZON = 300.0
TICK_DRIFT = 5.0
"""How far a tick moves the clock. Slower pollers fire early, so that hundreds of ticks don't expire sessions."""
SKIP_BUDGET = 600.0
ROUNDS_OF_A_POLLER = 25
MAX_TICKS = 4

Timer = namedtuple("Timer", "agent id site due_in delay kind")
"""`kind` is `once`, `interval` or `scheduler`. A scheduler reads the clock, so it can't be fired early."""


class Pacer:
    def __init__(self, agents: Agents, network: Network, quiet: Quiet, redis: Redis) -> None:
        self.agents, self.network, self.quiet, self.redis = agents, network, quiet, redis
        self.offset = 0.0
        self._poller_sites: set[str] = set()
        self._firings: list[object] = []
        self._skipped_in_request = 0.0
        self._publish()

    def advance(self, seconds: float, early: Iterable[Timer] = ()) -> None:
        if seconds > 0:
            self.offset += seconds
            self._publish()
            self.redis.age(seconds)
        for agent in list(self.agents.all):
            self.agents.ask(agent, "clock", offset=self.offset, fire=[t.id for t in early if t.agent is agent])

    def skip_a_wait(self) -> None:
        """Someone waits for the app. If the app waits only for a timer, go there."""
        if self._skipped_in_request > SKIP_BUDGET or not self.quiet.holds():
            return
        timers, unchanged = self._look()
        timers = [timer for timer in timers if timer.due_in <= 2 * WORK_HORIZON]
        if timers and unchanged and self.quiet.holds():
            # A slow poller alone is no reason to think that the request waits for it.
            wanted = [t.due_in for t in timers if not self._is_poller(t) or t.delay <= TICK_DRIFT]
            if wanted:
                wait = max(0.0, min(timer.due_in for timer in timers))
                self._skipped_in_request += wait
                self.advance(wait)

    def settle_after_boot(self, deadline: float) -> None:
        """Whatever waits before any request has come is taken for a poller."""
        if self.quiet.wait(deadline):
            self._poller_sites |= {timer.site for timer in self._look()[0]}
            self.settle(deadline, tick=True)

    def settle(self, deadline: float, tick: bool) -> bool:
        self._skipped_in_request = 0.0
        timers = self._finish_work(deadline, ())
        for _ in range(MAX_TICKS if tick else 0):
            pollers = [timer for timer in timers or () if self._gets_a_tick(timer)]
            if not pollers:
                break
            calls_before = self.network.outbound_frames
            wait = max(t.due_in if t.kind == "scheduler" else min(t.due_in, TICK_DRIFT) for t in pollers)
            self.advance(wait, early=[timer for timer in pollers if timer.kind != "scheduler"])
            timers = self._finish_work(deadline, pollers)
            if self.network.outbound_frames == calls_before:
                break
        return timers is not None

    def count_timers(self) -> int:
        return len(self._look()[0])

    def _finish_work(self, deadline: float, ticked: Iterable[Timer]) -> list[Timer] | None:
        """The timers that remain when no work does, or None if it doesn't end."""
        rounds: Counter[tuple[str, float]] = Counter()
        limit = self.offset + SKIP_BUDGET
        periods = {timer.delay for timer in ticked if timer.kind == "once"}
        while self.quiet.wait(deadline) and time.monotonic() < deadline and self.offset < limit:
            timers, unchanged = self._look()
            if not unchanged:
                continue
            # A poller that re-arms itself does so from another line than the one that started it.
            self._poller_sites |= {timer.site for timer in timers if timer.delay in periods}
            work = [timer for timer in timers if not self._is_poller(timer) and timer.delay <= WORK_HORIZON]
            if not work:
                return timers
            first = min(work, key=lambda timer: timer.due_in)
            rounds[first.site, first.delay] += 1
            self.advance(first.due_in)
            if rounds[first.site, first.delay] >= min(ROUNDS_OF_A_POLLER, SKIP_BUDGET / 2 / max(first.delay, 1)):
                rearmed = self._look()[0] if self.quiet.wait(deadline) else []
                known = {timer.id for timer in timers}
                self._poller_sites |= {t.site for t in rearmed if t.site == first.site and t.id not in known}
        return None

    def _look(self) -> tuple[list[Timer], bool]:
        """The pending timers, and whether none has fired since the last look."""
        replies = self.agents.ask_all("timers")
        before, self._firings = self._firings, [reply.get("fired") for _, reply in replies]
        timers = [Timer(agent, *timer) for agent, reply in replies for timer in reply.get("timers", ())]
        return timers, before == self._firings

    def _is_poller(self, timer: Timer) -> bool:
        return timer.kind != "once" or timer.site in self._poller_sites

    def _gets_a_tick(self, timer: Timer) -> bool:
        if timer.kind == "scheduler":
            return bool(timer.due_in <= WORK_HORIZON)
        return self._is_poller(timer) and timer.delay <= POLLER_HORIZON

    def _publish(self) -> None:
        with open(f"{CLOCK_FILE}.new", "w") as file:
            file.write(f"{self.offset:.6f}")
        os.replace(f"{CLOCK_FILE}.new", CLOCK_FILE)
        announce("clock", offset=self.offset)
