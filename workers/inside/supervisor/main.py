"""Takes the worker's calls, one at a time, until the worker's end of the pipe closes."""

import json
import os
import sys
import time
from collections import deque
from typing import Any

from . import frames
from .agents import Agents
from .checkpoint import Checkpoint
from .confine import confine
from .files import Files, changed_from
from .loop import Loop, Stopped, send
from .network import Network, connect, listening_ports
from .pacing import Pacer
from .processes import Processes
from .quiet import Quiet
from .redis import Redis
from .state import State
from .writes import Writes

SERVICE_PORTS = {3306, 5432, 6379, 9229, 27017, 27018}


class Supervisor:
    """Each `do_` method is a call that the worker can make."""

    def __init__(self, settings: dict[str, Any]) -> None:
        limits = settings["limits"]
        self.loop = loop = Loop()
        self.network = Network(loop)
        self.seccomp = confine(
            become_nobody=settings["become_nobody"],
            # Backstops, a little past the limits at which the watchdog stops the app and says why.
            tasks=limits["tasks"] + 32,
            memory=limits["memory"] + 2**30,
            file_size=limits["install_disk"],
        )
        os.umask(0o022)
        os.makedirs("/run/twinproof", exist_ok=True)
        self.processes = Processes(loop, limits, settings["writable"])
        self.quiet = Quiet(loop, self.network)
        self.agents = Agents(loop, self.network, self.quiet)
        self.redis = Redis()
        self.files = Files()
        self.pacer = Pacer(self.agents, self.network, self.quiet, self.redis)
        self.state = State(self.files, self.agents, self.redis)
        self.writes = Writes()
        self._checkpoint: tuple[Checkpoint, int] | None = None
        self._services: list[int] = []
        self._calls: deque[tuple[int, bytes]] = deque()
        self._nudged = False
        self._reader = frames.Reader()
        loop.watch(0, self._receive)

    def serve(self) -> None:
        while True:
            if self._calls:
                number, payload = self._calls.popleft()
                send(frames.REPLY, number, self._answer(payload))
            elif self._nudged and not self.loop.stopped:
                self._nudged = False
                self._answer(frames.pack({"op": "skip_a_wait"}))
            else:
                self.loop.pump(0.2)

    def _receive(self, _: int) -> None:
        data = os.read(0, 1 << 20)
        if not data:
            # The kernel ends every process of the container with its first.
            os._exit(0)
        for kind, number, payload in self._reader.feed(data):
            if kind == frames.CALL:
                self._calls.append((number, payload))
            elif kind == frames.NUDGE:
                self._nudged = True
            else:
                self.network.receive(kind, number, payload)

    def _answer(self, payload: bytes) -> bytes:
        arguments, blob = frames.unpack(payload)
        if blob:
            arguments["blob"] = blob
        try:
            result = getattr(self, f"do_{arguments.pop('op')}")(**arguments)
        except Stopped as stop:
            return frames.pack({"stopped": [*stop.args, self.processes.tail()]})
        except Exception as error:
            return frames.pack({"error": f"{type(error).__name__}: {error}"})
        result, blob = result if isinstance(result, tuple) else (result, b"")
        return frames.pack({"result": result}, blob)

    def do_hello(self) -> dict[str, Any]:
        return {"seccomp": self.seccomp}

    def do_unpack(self, entries: list[list[Any]], blob: bytes = b"", given: bool = True) -> None:
        try:
            self.files.unpack(entries, blob, given)
        finally:
            self.processes.check_limits()

    def do_written(self) -> tuple[list[list[Any]], bytes]:
        return self.files.written()

    def do_changed_from(self, folder: str, template: str) -> tuple[list[list[Any]], bytes]:
        return changed_from(folder, template)

    def do_save_redis(self) -> tuple[None, bytes]:
        return None, self.redis.saved()

    def do_built(self) -> tuple[list[list[Any]], bytes]:
        return self.files.built()

    def do_run(self, command: str, directory: str, env: dict[str, str], seconds: float, echo: bool) -> dict[str, Any]:
        """Run a command to its end. The status is None if it didn't end in time."""
        self.processes.output.clear()
        self.processes.echo = echo
        pid = self.processes.spawn(command, directory, env)
        deadline = time.monotonic() + seconds
        while self.processes.statuses[pid] is None and time.monotonic() < deadline:
            self.loop.wait(0.2)
        self.processes.check_limits()
        self.loop.wait(0)
        return {"status": self.processes.statuses[pid], "output": self.processes.tail()}

    def do_start_service(self, name: str, command: str, env: dict[str, str]) -> None:
        pid = self.processes.spawn(command, "/", env)
        self.processes.vital[pid] = name
        self._services.append(pid)

    def do_await_service(self, port: int, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not (peer := connect(port)):
            if time.monotonic() > deadline:
                return False
            self.loop.wait(0.005)
        peer.close()
        return port != 6379 or self.redis.attach()

    def do_start(self, commands: list[str], directory: str, env: dict[str, str], seconds: float) -> int | None:
        """Start the app, in place of any earlier start. Returns the port it listens on, or None."""
        self._end_the_app()
        for position, command in enumerate(commands):
            self.processes.vital[self.processes.spawn(command, directory, env)] = (
                "Its worker" if position else "The app"
            )
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            idle = self.quiet.wait(time.monotonic() + 0.5)
            if ports := listening_ports() - self.network.ports.keys() - SERVICE_PORTS:
                self.pacer.settle_after_boot(time.monotonic() + 5)
                ports = listening_ports() - self.network.ports.keys() - SERVICE_PORTS or ports
                return int(env["PORT"]) if int(env["PORT"]) in ports else min(ports)
            if idle and time.monotonic() > self.network.store_missed_at + 5:
                break
            if idle:
                self.pacer.skip_a_wait()
                self.loop.wait(0.01)
        return None

    def _end_the_app(self) -> None:
        if self.agents.all or self.processes.vital.keys() - set(self._services) or self.loop.stopped:
            self.processes.kill_all_but(self._services)
        if self.loop.stopped and self.loop.stopped[0] == "exit":
            self.loop.stopped = None

    def do_skip_a_wait(self) -> None:
        self.pacer.skip_a_wait()

    def do_await_quiet(self, seconds: float) -> bool:
        return self.quiet.wait(time.monotonic() + seconds)

    def do_settle(self, seconds: float, tick: bool) -> bool:
        return self.pacer.settle(time.monotonic() + seconds, tick)

    def do_advance(self, seconds: float) -> None:
        self.pacer.advance(seconds)

    def do_routes(self) -> list[Any]:
        # A queue's worker has imported the same routes as the server.
        found = (route for _, reply in self.agents.ask_all("routes") for route in reply.get("routes", ()))
        return list({(route["method"], route["path"]): route for route in found}.values())

    def do_stacks(self) -> list[Any]:
        self.loop.wait(0)
        stacks, self.agents.stacks = self.agents.stacks, []
        return stacks

    def do_ask_agents(self, question: str) -> list[dict[str, Any]]:
        replies = [reply for _, reply in self.agents.ask_all(question) if "loaded" not in reply]
        return replies + [self.agents.coverage.popleft() for _ in range(len(self.agents.coverage))]

    def do_checkpoint(self) -> None:
        self._checkpoint = Checkpoint(self.files), self.pacer.count_timers()

    def do_rewind(self) -> bool:
        """False if a timer has been set since, which would act on what is no longer there."""
        assert self._checkpoint
        if self.pacer.count_timers() > self._checkpoint[1]:
            return False
        self._checkpoint[0].rewind()
        self.agents.ask_all("rewind")
        return True

    def do_end_and_rewind(self) -> None:
        assert self._checkpoint
        self._end_the_app()
        self._checkpoint[0].rewind()
        self.redis.empty()

    def do_snapshot(self, memory: bool) -> dict[str, Any]:
        self.processes.check_limits()
        self.loop.wait(0)
        return self.state.changes(memory)

    def do_insert(self, database: str, table: str, row: dict[str, Any]) -> dict[str, Any] | str:
        return self.state.insert(database, table, row)

    def do_update(self, database: str, table: str, key: dict[str, Any], row: dict[str, Any]) -> bool:
        return self.state.update(database, table, key, row)

    def do_fail_sqlite_writes(self, failing: bool) -> bool:
        return self.state.fail_writes(failing)

    def do_fail_sqlite_write(self, nth: int | None, lasting: bool) -> int:
        return self.writes.fail(nth, lasting)

    def do_fail_redis_writes(self, failing: bool) -> bool:
        if self.redis.attached:
            self.redis.fail_writes(failing)
        return self.redis.attached

    def do_output(self) -> str:
        return self.processes.tail()


def main() -> None:
    Supervisor(json.loads(sys.argv[1])).serve()
