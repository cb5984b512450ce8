"""One boot of an app, as the proof sees it."""

import codecs
import contextlib
import json
import logging
import re
import ssl
import stat
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from app.errors import TwinproofError
from app.proof.ports import CannotRun, Coverage, Outside, Raised, Route, Snapshot, Stored, Table
from app.twin.wire import Request, Response
from workers.inside.supervisor import frames
from workers.inside.supervisor.network import STORE_PORTS
from workers.inside.supervisor.redis import DUMP as REDIS_DUMP
from workers.runtime import environment, outputs, snapshots, stores
from workers.runtime.container import Container, Stream
from workers.runtime.fileset import FileSet
from workers.runtime.phases import Phases
from workers.runtime.relay import smtp, upstash, web
from workers.runtime.relay.tls import Authority, Connection
from workers.runtime.reports import Reports
from workers.runtime.runners.base import Mount
from workers.runtime.runners.kit import AUTHORITY
from workers.runtime.stacks.plan import FELL_BACK, NEON_HOST, BootPlan

if TYPE_CHECKING:
    from workers.runtime.postgres.server import Postgres

NUDGE_AFTER = 0.015
"""Long enough for requests that were sent together to have arrived, so that a skipped wait hides no race."""
NUDGE_EVERY = 0.002
FOR_A_DEAD_STORE = 8
"""Seconds that a request may take once the app has failed to reach a store."""
FOR_AN_IDLE_APP = 4
"""Seconds that a request is waited for while the app does nothing, and has no timer that could be skipped."""
STACKS_VARIABLE = "TWINPROOF_STACKS"
WATCHED = "/run/twinproof/watched"
REDIS = "--port 6379 --save '' --appendonly no --protected-mode no --dir /run --hz 1 --loglevel warning"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BootImage:
    """What every boot of one project starts from."""

    plan: BootPlan
    phases: Phases
    dependencies: Mount
    env: Mapping[str, str]
    authority: Authority
    source: FileSet
    stacks: list[tuple[str, list[str]]] = field(default_factory=list)
    """What its boots have done, each with the app's own frames. Filled only when STACKS_VARIABLE is set."""


class App:
    def __init__(self, image: BootImage, outside: Outside, watch: Collection[str] = ()) -> None:
        self._image, self._outside = image, outside
        self._plan, self._limits = image.plan, image.phases.limits
        self._port = int(image.env["PORT"])
        self.origin = f"http://localhost:{self._port}"
        self.closed = False
        self._state = snapshots.Mirror()
        self._state_lock = threading.Lock()
        self._owed_a_tick = False
        self._watched = sorted(watch)
        self._reports = Reports()
        self._checkpoint: Snapshot | None = None
        self._unreached: deque[str] = deque()
        self._absent_store = ""
        self._kept: dict[stores.Store, bytes] = {}
        self._postgres: Postgres | None = None
        mounts = [image.dependencies]
        if self._plan.postgres:
            # Imported here because psycopg takes longer to load than a small app takes to boot.
            from workers.runtime.postgres import server

            mounts.append(server.template(image.phases))
        self._container: Container = image.phases.container(mounts, self._relay, self._note_unreached)
        self._stores = stores.wanted(self._plan, self._container, image.phases)

    def set_up(self, stored: Stored | None = None) -> None:
        """Unpack the tree, start its services and run its migrations."""
        image, plan, container = self._image, self._plan, self._container
        container.unpack(FileSet({}).with_texts({AUTHORITY: image.authority.certificate}))
        container.unpack(FileSet({}).with_texts({WATCHED: json.dumps(self._watched)}))
        container.unpack(image.source)
        parts = stored.parts if stored else {}
        if stored:
            container.call("advance", seconds=stored.clock_offset)
            entries, blob = frames.unpack(parts["files"])
            container.call("unpack", blob, entries=entries, given=False)
        if dump := parts.get("redis"):
            container.call("unpack", dump, entries=[[REDIS_DUMP, stat.S_IFREG | 0o644, len(dump)]], given=False)
        if plan.redis:
            command = f"exec {image.phases.runner.require('redis-server')} {REDIS}"
            container.call("start_service", name="Redis", command=command, env=image.phases.base_env())
            container.call("await_service", port=6379, seconds=self._limits.boot_seconds)
        if plan.postgres:
            from workers.runtime.postgres import server

            self._postgres = server.Postgres(container, plan.postgres, image.phases, plan.source)
            self._postgres.start(image.authority, parts)
            plan.pass_over_in_the_schema(*self._postgres.passed_over)
        for name, store in self._stores.items():
            store.start(parts.get(name))
        for command in plan.setup:
            what = f"The set-up step `{command}`"
            if FELL_BACK in container.must_run(what, command, plan.workdir, image.env, self._limits.setup_seconds):
                plan.pass_over_in_the_schema("The migrations failed, so the tables were made from the app's models.")
        if self._postgres:
            self._outside.postgres_ready(self._postgres)

    def restart(self) -> None:
        plan, seconds = self._plan, self._limits.boot_seconds
        with contextlib.suppress(CannotRun):
            self._collect("raised", *(["coverage"] if self._watched else []))
        self._container.failure = None
        # V8 counts no blocks in code that comes from a cache.
        env = environment.for_the_app(plan, self._image.env) | {"NODE_DISABLE_COMPILE_CACHE": "1"}
        commands = [plan.start, *plan.workers]
        try:
            port = self._container.call("start", commands=commands, directory=plan.workdir, env=env, seconds=seconds)
        except CannotRun as error:
            raise self._for_want_of_a_store(error.output) or error from None
        if port is None:
            said = outputs.gist(self.output())
            raise self._for_want_of_a_store(self.output()) or CannotRun(
                cause=f"The app did not listen on any port within {seconds} s of `{plan.start}`{said}.",
                next_step="Read its last output. If that is the wrong command, set `start` in twinproof.yaml.",
                output=self.output(),
            )
        self._port = int(port)
        self.origin = f"http://localhost:{self._port}"
        if self._checkpoint:
            self._container.call("ask_agents", question="checkpoint")
        if self._postgres:
            self._postgres.make_missing_tables()

    def run(self, command: str, on_output: Callable[[str], None]) -> int:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._container.on_output = lambda data: on_output(decoder.decode(data))
        status, output = self._container.run(command, self._plan.workdir, self._image.env, self._limits.seconds)
        if status is None:
            raise self._limits.passed("seconds", "", output)
        return status if status >= 0 else 128 - status

    def routes(self) -> list[Route]:
        return list(self._plan.routes) or [snapshots.route(found) for found in self._container.call("routes")]

    def send(self, request: Request, timeout: float = 15.0) -> Response:
        self._check()
        self._owed_a_tick = True
        deadline = time.monotonic() + timeout
        client = re.fullmatch(r"\d+((?:\.\d{1,3}){3})", request.headers.get("x-forwarded-for", ""))
        with contextlib.closing(self._container.connect(self._port, f"127{client[1]}" if client else "")) as stream:
            host = f"localhost:{self._port}"
            response = web.exchange(request, host, stream.write, lambda: self._await(stream, deadline))
        if response.status == 0 and (obstacle := self._for_want_of_a_store(self.output())):
            raise obstacle
        if response.status == 0:
            # If the app is dying, this waits until that is known.
            self._container.call("await_quiet", seconds=0.5)
        self._check()
        return response

    def settle(self) -> bool:
        tick, self._owed_a_tick = self._owed_a_tick, False
        settled = self._container.call("settle", seconds=self._limits.settle_seconds, tick=tick)
        self._check()
        return bool(settled)

    def tables(self) -> Sequence[Table]:
        return self.snapshot(memory=False).tables

    def snapshot(self, *, memory: bool = True) -> Snapshot:
        with self._state_lock:
            snapshot = self._state.updated(self._container.call("snapshot", memory=memory))
            for store in filter(None, (self._postgres, *self._stores.values())):
                tables, gaps = store.tables()
                snapshot = replace(snapshot, tables=[*snapshot.tables, *tables], gaps=(*snapshot.gaps, *gaps))
            return replace(snapshot, tables=snapshots.named_apart(snapshot.tables))

    def insert(self, table: Table, row: Mapping[str, Any]) -> Mapping[str, Any] | str:
        table = replace(table, name=table.name.removeprefix(f"{table.database}."))
        if store := self._postgres if table.database == "postgres" else self._stores.get(table.database):
            with self._state_lock:
                return store.insert(table, row)
        plain = json.loads(json.dumps(dict(row), default=str))
        stored: dict[str, Any] | str = self._container.call(
            "insert", database=table.database, table=table.name, row=plain
        )
        return stored

    def update(self, table: Table, row: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
        table = replace(table, name=table.name.removeprefix(f"{table.database}."))
        if self._postgres and table.database == "postgres":
            with self._state_lock:
                return self._postgres.update(table, row, values)
        key = {name: row[name] for name in table.key}
        if store := self._stores.get(table.database):
            with self._state_lock:
                return bool(key) and store.update(table, key, values)
        return bool(
            key and self._container.call("update", database=table.database, table=table.name, key=key, row=values)
        )

    def fail_writes(self, failing: bool) -> bool:
        """Redis fails only where it is the sole database: beside another, it holds locks that the app must release."""
        has_tables = bool(self.tables())
        if not has_tables:
            return bool(self._container.call("fail_redis_writes", failing=failing))
        with self._state_lock:
            for server in filter(None, (self._postgres, *self._stores.values())):
                server.fail_write(1 if failing else None, lasting=True)
        return bool(self._container.call("fail_sqlite_writes", failing=failing) or self._postgres or self._stores)

    def fail_write(self, nth: int | None, *, lasting: bool = False) -> int:
        attempted = int(self._container.call("fail_sqlite_write", nth=nth, lasting=lasting))
        with self._state_lock:
            servers = filter(None, (self._postgres, *self._stores.values()))
            return attempted + sum(server.fail_write(nth, lasting) for server in servers)

    def slow_writes(self, count: int) -> None:
        if self._postgres:
            with self._state_lock:
                self._postgres.slow_writes(count)

    def coverage(self) -> Coverage:
        self._collect("coverage")
        return self._reports.coverage()

    def raised(self) -> list[Raised]:
        self._collect("raised")
        return self._reports.raised()

    def missed_fields(self) -> list[str]:
        replies = self._container.call("ask_agents", question="fields")
        return [str(name) for reply in replies for name in reply.get("fields", ())]

    def stored(self) -> Stored:
        parts = {"files": frames.pack(*self._container.call_for_blob("written"))}
        if self._plan.redis:
            parts["redis"] = self._container.call_for_blob("save_redis")[1]
        with self._state_lock:
            parts |= {name: store.stored() for name, store in self._stores.items()}
        return Stored(self._container.clock_offset, parts | (self._postgres.stored() if self._postgres else {}))

    def now(self) -> float:
        return time.time() + self._container.clock_offset

    def advance_clock(self, seconds: float) -> None:
        self._container.call("advance", seconds=seconds)
        self.settle()

    def checkpoint(self) -> None:
        with contextlib.suppress(CannotRun):
            self._container.call("checkpoint")
            self._container.call("ask_agents", question="checkpoint")
            self._checkpoint = self.snapshot()
            self._kept = {store: store.stored() for store in self._stores.values()}

    def rewind(self) -> bool:
        with contextlib.suppress(CannotRun):
            self.fail_write(None)
            if self._checkpoint and self._container.call("rewind"):
                self._put_the_servers_back(self._checkpoint)
                now = self._state.without_late_constants(self.snapshot(), self._checkpoint)
                return snapshots.are_alike(self._checkpoint, now)
        return False

    def start_over(self) -> bool:
        with contextlib.suppress(CannotRun):
            if checkpoint := self._checkpoint:
                self._collect("raised", *(["coverage"] if self._watched else []))
                self._container.call("end_and_rewind")
                self._put_the_servers_back(checkpoint)
                self.restart()
                self.checkpoint()
                return snapshots.are_alike(replace(checkpoint, memory={}), replace(self.snapshot(), memory={}))
        return False

    def _put_the_servers_back(self, checkpoint: Snapshot) -> None:
        if self._postgres:
            self._postgres.put_back(checkpoint.tables)
            self._outside.postgres_ready(self._postgres)
        for store, stored in self._kept.items():
            store.put_back(stored)

    def output(self) -> str:
        try:
            text = self._container.call("output")
        except CannotRun as failure:
            text = failure.output
        return outputs.without_colours(text)

    def stacks(self) -> list[tuple[str, list[str]]]:
        """The app could forge these, so they only ever say where to look."""
        if STACKS_VARIABLE in self._image.env and not self.closed and not self._container.failure:
            with contextlib.suppress(TwinproofError, TypeError, ValueError):
                for effect, frames_told in self._container.call("stacks"):
                    stack = [frame for frame in frames_told if re.fullmatch(r".+:\d{1,7}", frame)]
                    self._image.stacks.append((str(effect), stack))
        return self._image.stacks

    def close(self) -> None:
        self.stacks()
        self.closed = True
        self._container.close()
        if self._postgres:
            self._postgres.close()

    def _collect(self, *questions: str) -> None:
        for question in questions:
            for reply in self._container.call("ask_agents", question=question):
                self._reports.add(reply)

    def _note_unreached(self, address: str) -> None:
        self._unreached.append(address)
        if name := STORE_PORTS.get(address.rpartition(":")[2]):
            self._absent_store = f"{name} at {address}"

    def _for_want_of_a_store(self, output: str) -> CannotRun | None:
        if not self._absent_store:
            return None
        return CannotRun(
            cause=f"The app needs {self._absent_store}, which is not in its container.",
            next_step="Name it under `services` in twinproof.yaml if it is postgres, redis, mongodb or mariadb."
            " Twinproof has no other server.",
            output=output,
            app_at_fault=False,
        )

    def _check(self) -> None:
        # Told from here, not from the thread that reads the container: that one must never wait for a lock.
        with contextlib.suppress(IndexError):
            while True:
                self._outside.unreachable(self._unreached.popleft())
        self._container.progress.check()
        if self._container.failure:
            raise self._container.failure

    def _await(self, stream: Stream, deadline: float) -> bytes:
        started = time.monotonic()
        patience, looks, at_rest = NUDGE_AFTER, 0, 0
        while (now := time.monotonic()) < (
            min(deadline, started + FOR_A_DEAD_STORE) if self._absent_store else deadline
        ):
            try:
                return stream.read(patience)
            except TimeoutError:
                # Back-offs come in a row. An app that is simply slow is asked less and less often.
                patience = min(NUDGE_AFTER, NUDGE_EVERY + (now - started) / 50)
                self._check()
                self._container.send(frames.NUDGE, 0)
                if now - started > looks + 1:
                    looks += 1
                    at_rest = at_rest + 1 if self._container.call("await_quiet", seconds=0.1) else 0
                if at_rest >= FOR_AN_IDLE_APP:
                    break
        return b""

    def _relay(self, service: str, host: str, stream: Stream) -> None:
        def secured(connection: Connection) -> Connection:
            return self._image.authority.accept(connection, "localhost" if host == "127.0.0.1" else host)

        try:
            connection = secured(stream) if service in ("https", "smtps") else stream
            if self._postgres and service == "https" and host == NEON_HOST:
                self._postgres.carry_neon(connection)
            elif service in ("http", "https"):
                web.serve(connection, service, host, self._answer)
            elif service in ("smtp", "smtps"):
                smtp.Session(connection, secured if service == "smtp" else None, self._outside.mail).serve()
        except ssl.SSLEOFError:
            pass
        except ssl.SSLError:
            self._outside.unreachable(f"{host} (the app refused the relay's certificate)")

    def _answer(self, request: Request) -> Response:
        if self._postgres and request.path == "/sql" and "neon-connection-string" in request.headers:
            return self._postgres.answer_neon(request)
        if self._plan.runtime == "deno" and request.path.startswith("/functions/v1/"):
            with contextlib.suppress(TwinproofError):
                response = self.send(request)
                return response if response.status else Response(504)
            return Response(502)
        if self._plan.redis and upstash.is_for_upstash(request):
            with contextlib.closing(self._container.connect(6379)) as redis:
                return upstash.answer(request, redis)
        try:
            response = self._outside.http(request)
        except Exception:
            log.exception("No answer for the app's call to %s", request.host)
            self._outside.unreachable(f"{request.host} (Twinproof failed to answer)")
            return Response(502)
        if response.delay:
            self._container.pause(response.delay)
        return response
