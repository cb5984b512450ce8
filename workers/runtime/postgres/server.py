"""Starts the server from a cached cluster, and connects to it over the container's stdio."""

import contextlib
import json
import shlex
import socket
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from app.proof.ports import CannotRun, Table
from app.twin.wire import Request, Response
from workers.inside.supervisor import frames
from workers.runtime.cache import digest
from workers.runtime.container import Container
from workers.runtime.fileset import FileSet
from workers.runtime.phases import Phases
from workers.runtime.postgres import migrations, neon
from workers.runtime.postgres.tables import Tables
from workers.runtime.relay.registry import splice
from workers.runtime.relay.tls import Authority, Connection
from workers.runtime.runners.base import Mount
from workers.runtime.stacks.plan import Database

PORT = 5432
TEMPLATE = "/postgres"
DATA = "/run/postgres"
STORED = "/run/postgres-stored"
KEY = "/run/twinproof/postgres.pem"
SETTINGS = f"""
listen_addresses = '0.0.0.0'
unix_socket_directories = '/run/postgresql'
ssl = on
ssl_cert_file = '{KEY}'
ssl_key_file = '{KEY}'
fsync = off
synchronous_commit = off
full_page_writes = off
wal_level = minimal
max_wal_senders = 0
max_wal_size = 32MB
min_wal_size = 2MB
shared_buffers = 16MB
autovacuum = off
jit = off
max_parallel_workers = 0
max_logical_replication_workers = 0
timezone = 'UTC'
log_min_messages = panic
log_min_error_statement = panic
"""
HAS_VECTORS = (
    "SELECT FROM pg_available_extensions WHERE name = 'vector' UNION ALL SELECT FROM pg_type WHERE typname = 'vector'"
)
# One statement to a line, as single-user mode reads them.
FOLLOW_THE_CLOCK = (
    "ALTER FUNCTION pg_catalog.now() RENAME TO real_now\n"
    "CREATE FUNCTION pg_catalog.now() RETURNS timestamptz LANGUAGE sql STABLE SECURITY DEFINER AS $$ SELECT"
    " transaction_timestamp() + make_interval(secs => pg_read_file('/run/twinproof/clock')::float8) $$\n"
)


def template(phases: Phases) -> Mount:
    """An empty cluster. Copying one takes a small part of the time that initdb does."""
    postgres = phases.runner.require("postgres")
    programs = shlex.quote(str(Path(postgres).parent))
    cluster = f"{TEMPLATE}/cluster"
    steps = [
        f"{programs}/initdb -D {cluster} -U postgres -A trust -E UTF8 --locale=C.UTF-8 --no-sync --wal-segsize=1",
        *(f"{programs}/postgres --single -F -D {cluster} {name} < clock.sql" for name in ("template1", "postgres")),
        f"cat settings >> {cluster}/postgresql.conf",
        f"echo 'host all all all trust' >> {cluster}/pg_hba.conf",
    ]

    def make(folder: Path) -> None:
        with phases.container([Mount(folder, TEMPLATE, writable=True)]) as container:
            container.unpack(FileSet({}).with_texts({"clock.sql": FOLLOW_THE_CLOCK, "settings": SETTINGS}))
            status, output = container.run(" && ".join(steps), "/app", phases.base_env(), 120)
        if status != 0:
            next_step = "Check this machine's Postgres installation."
            raise CannotRun(
                cause="No Postgres cluster can be made.", next_step=next_step, output=output, app_at_fault=False
            )

    key = digest(phases.runner.identity("postgres"), steps, SETTINGS, FOLLOW_THE_CLOCK)
    return Mount(phases.shared_cache.entry("postgres", key, make), TEMPLATE)


class Postgres:
    def __init__(self, container: Container, database: Database, phases: Phases, source: FileSet) -> None:
        self._container, self._database, self._phases = container, database, phases
        self._migrations = migrations.Migrations(container, database, phases, source)
        self._connections: list[psycopg.Connection[Any]] = []
        self._tables: Tables | None = None

    def start(self, authority: Authority, stored: Mapping[str, bytes]) -> None:
        container, database = self._container, self._database
        container.unpack(FileSet({}).with_texts({KEY: authority.server_pem("localhost")}, mode=0o600))
        postgres = shlex.quote(self._phases.runner.require("postgres"))
        if "postgres" in stored:
            entries, blob = frames.unpack(stored["postgres"])
            container.call(
                "unpack", blob, entries=[[f"{STORED}/{name}", *rest] for name, *rest in entries], given=False
            )
        command = f"mkdir -p /run/postgresql {STORED} && cp -Rp {TEMPLATE}/cluster {DATA} && cp -R {STORED}/. {DATA}"
        command += f" && rm -rf {STORED} {DATA}/postmaster.pid && exec {postgres} -D {DATA}"
        container.call("start_service", name="Postgres", command=command, env=self._phases.base_env())
        container.call("await_service", port=PORT, seconds=container.limits.boot_seconds)
        connection = self._first_connection()
        for role in database.roles:
            with contextlib.suppress(psycopg.ProgrammingError):
                connection.execute(sql.SQL("CREATE ROLE {} SUPERUSER LOGIN").format(sql.Identifier(role)))
        if database.name != "postgres":
            with contextlib.suppress(psycopg.errors.DuplicateDatabase):
                connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(database.name)))
            connection.close()
            connection = self._connect(database.name, autocommit=True)
        if "postgres" in stored:
            connection.execute("DROP SCHEMA IF EXISTS twinproof CASCADE")
        if database.wants_vectors and not connection.execute(HAS_VECTORS).fetchall():
            connection.execute(Path(__file__).with_name("vector.sql").read_bytes())
        self._migrations.apply(json.loads(stored["postgres scripts"]) if "postgres" in stored else None, connection)
        self._tables = Tables(connection, database.supabase)

    def connect(self) -> psycopg.Connection[Any]:
        return self._connect(self._database.name, autocommit=False)

    def answer_neon(self, request: Request) -> Response:
        return neon.answer(request, lambda: self._connect(self._database.name, autocommit=True))

    def carry_neon(self, client: Connection) -> None:
        neon.carry(client, self._container.connect(PORT))

    @property
    def passed_over(self) -> list[str]:
        return self._migrations.passed_over

    def make_missing_tables(self) -> None:
        if self._database.own_scripts and not any("." not in table.name for table in self.tables()[0]):
            self._migrations.apply_leniently(self._database.own_scripts)

    def tables(self) -> tuple[list[Table], list[str]]:
        assert self._tables
        try:
            return self._tables.read()
        except psycopg.Error as error:
            if self._container.failure:
                raise self._container.failure from error
            return [], [f"Postgres could not be read: {error}"]

    def insert(self, table: Table, row: Mapping[str, Any]) -> Mapping[str, Any] | str:
        assert self._tables
        try:
            return self._tables.insert(table.name, row)
        except psycopg.Error as error:
            return str(error)

    def update(self, table: Table, row: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
        assert self._tables
        try:
            self._tables.update(table, row, values)
        except psycopg.Error:
            return False
        return True

    def slow_writes(self, count: int) -> None:
        assert self._tables
        with contextlib.suppress(psycopg.Error):
            self._tables.slow_writes(count)

    def fail_write(self, nth: int | None, lasting: bool) -> int:
        assert self._tables
        try:
            return self._tables.fail_write(nth, lasting)
        except psycopg.Error as error:
            cause = f"Postgres took no fault: {error}"
            raise self._container.failure or CannotRun(cause=cause, next_step="Run it again.") from error

    def put_back(self, tables: Sequence[Table]) -> None:
        assert self._tables
        with contextlib.suppress(psycopg.Error):
            self._tables.put_back(tables)

    def stored(self) -> dict[str, bytes]:
        """The cluster's files as a crash would leave them, and the names of the scripts that made it."""
        with contextlib.closing(self._connect(self._database.name, autocommit=True)) as connection:
            connection.execute("CHECKPOINT")
        files = frames.pack(*self._container.call_for_blob("changed_from", folder=DATA, template=f"{TEMPLATE}/cluster"))
        scripts = [*self._database.scripts, *self._database.loose_scripts]
        return {"postgres": files, "postgres scripts": json.dumps(scripts).encode()}

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def _first_connection(self) -> psycopg.Connection[Any]:
        """The port opens a moment before the server takes connections."""
        for _ in range(100 * self._container.limits.boot_seconds):
            self._container.progress.check()
            if self._container.failure:
                raise self._container.failure
            with contextlib.suppress(psycopg.OperationalError):
                return self._connect("postgres", autocommit=True)
            self._container.pause(0.01)
        raise CannotRun(cause="Postgres did not start.", next_step="Run it again.", app_at_fault=False)

    def _connect(self, name: str, *, autocommit: bool) -> psycopg.Connection[Any]:
        """libpq wants a socket with a path. That path exists only until it has connected."""

        def carry(listener: socket.socket) -> None:
            with contextlib.suppress(OSError), listener.accept()[0] as peer:
                splice(self._container.connect(PORT), peer)

        with (
            tempfile.TemporaryDirectory(prefix="twinproof-", dir="/tmp") as folder,
            socket.socket(socket.AF_UNIX) as listener,
        ):
            listener.bind(f"{folder}/.s.PGSQL.{PORT}")
            listener.listen(1)
            listener.settimeout(30)
            threading.Thread(target=carry, args=(listener,), name="postgres", daemon=True).start()
            connection = psycopg.connect(
                host=folder,
                hostaddr="",
                port=PORT,
                user="postgres",
                password="postgres",
                dbname=name,
                options="-c statement_timeout=15s -c lock_timeout=5s",
                connect_timeout=30,
                autocommit=autocommit,
            )
        self._connections = [*(other for other in self._connections if not other.closed), connection]
        return connection
