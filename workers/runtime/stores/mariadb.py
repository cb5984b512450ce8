"""A real MariaDB, for apps that use it or MySQL."""

import contextlib
import datetime
import decimal
import itertools
import json
import re
import shlex
import socket
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pymysql
from pymysql.constants import CLIENT

from app.proof.ports import CannotRun, Column, Table
from workers.runtime.container import Container
from workers.runtime.fileset import FileSet
from workers.runtime.phases import Phases
from workers.runtime.relay.registry import splice
from workers.runtime.stacks.plan import Database

PORT = 3306
MAX_ROWS = 20000
DATA = "/run/mariadb"
# With no grant tables, any user and password are let in.
FLAGS = (
    f"--no-defaults --datadir={DATA} --socket={DATA}/socket --tmpdir={DATA} --port={PORT} --bind-address=0.0.0.0"
    " --skip-grant-tables --skip-name-resolve --character-set-server=utf8mb4 --default-time-zone=+00:00"
    " --innodb-buffer-pool-size=16M --innodb-log-file-size=4M --innodb-use-native-aio=0 --innodb-doublewrite=0"
    " --innodb-flush-method=nosync --innodb-flush-log-at-trx-commit=0 --innodb-stats-persistent=0"
    f" --aria-pagecache-buffer-size=1M --key-buffer-size=1M --log-error={DATA}/log"
)
COLUMNS = """
SELECT c.table_name, c.column_name, c.column_type, c.is_nullable = 'NO' AND c.column_default IS NULL AND c.extra = '',
    NULLIF(c.column_default, 'NULL'), c.column_key = 'PRI'
FROM information_schema.columns c JOIN information_schema.tables t USING (table_schema, table_name)
WHERE c.table_schema = DATABASE() AND t.table_schema = DATABASE() AND t.table_type = 'BASE TABLE'
ORDER BY 1, c.ordinal_position
"""
REFERENCES = """
SELECT table_name, column_name, referenced_table_name, referenced_column_name FROM information_schema.key_column_usage
WHERE table_schema = DATABASE() AND referenced_table_name IS NOT NULL
"""
SCHEMA_VERSION = "SHOW GLOBAL STATUS WHERE variable_name RLIKE '^Com_(create|alter|drop|rename)_(table|index)$'"
# Neither a sequence nor a MyISAM table is rolled back with the statement that fails.
FAULTS = """
CREATE DATABASE twinproof; CREATE SEQUENCE twinproof.writes NOCACHE ENGINE=MyISAM;
CREATE TABLE twinproof.fault (first int, last int) ENGINE=MyISAM; INSERT INTO twinproof.fault VALUES (0, 0);
"""
TRIGGER = """
CREATE TRIGGER IF NOT EXISTS {name} BEFORE {action} ON {table} FOR EACH ROW IF @twinproof IS NULL THEN
    SET @write = NEXTVAL(twinproof.writes);
    IF EXISTS (SELECT 1 FROM twinproof.fault WHERE @write BETWEEN first AND last) THEN
        SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1030, MESSAGE_TEXT = 'could not write to the database';
    END IF;
END IF
"""


class MariaDB:
    def __init__(self, container: Container, database: Database, phases: Phases, source: FileSet) -> None:
        self._container, self._database, self._phases, self._source = container, database, phases, source
        self._connection = pymysql.Connection(
            user="root", autocommit=True, defer_connect=True, client_flag=CLIENT.MULTI_STATEMENTS, read_timeout=30
        )
        self._schema_version: object = None
        self._tables: dict[str, Table] = {}

    def start(self, stored: bytes | None) -> None:
        container, database = self._container, self._database
        command = f"mkdir -p {DATA} && exec {shlex.quote(self._phases.runner.require('mariadbd'))} {FLAGS}"
        container.call("start_service", name="MariaDB", command=command, env=self._phases.base_env())
        container.call("await_service", port=PORT, seconds=container.limits.boot_seconds)
        ours, theirs = socket.socketpair()
        threading.Thread(target=self._carry, args=(theirs,), name="mariadb", daemon=True).start()
        applied, dump = json.loads(stored) if stored else ([], {})
        step = "Starting MariaDB"
        try:
            self._connection.connect(ours)
            self._run(f"CREATE DATABASE {_quoted(database.name)}; USE {_quoted(database.name)}; {FAULTS}")
            self._run("SET @twinproof = 1")
            self._unchecked("".join(f"{creation}; {insertions}" for creation, insertions in dump.values()))
            for script in (name for name in database.scripts if name not in applied):
                step = f"The migration {script}"
                self._run(self._source.text(script).replace("--> statement-breakpoint", ""))
        except pymysql.Error as error:
            cause = f"{step} failed: {error.args[-1]}."
            raise container.failure or CannotRun(cause=cause, next_step="Correct it.") from error
        self._apply_leniently([name for name in database.loose_scripts if name not in applied])

    def tables(self) -> tuple[list[Table], list[str]]:
        try:
            self._read_schema()
            for name, table in self._tables.items():
                if (rows := self._rows(table)) != table.rows:
                    self._tables[name] = replace(table, rows=rows)
        except pymysql.Error as error:
            if self._container.failure:
                raise self._container.failure from error
            return [], [f"MariaDB could not be read: {error}"]
        tables = list(self._tables.values())
        return tables, [f"The table {t.name} has more than {MAX_ROWS} rows." for t in tables if len(t.rows) > MAX_ROWS]

    def insert(self, table: Table, row: Mapping[str, Any]) -> Mapping[str, Any] | str:
        types = {column.name: column.type for column in table.columns}
        values = ", ".join(self._connection.escape(_typed(value, types.get(name, ""))) for name, value in row.items())
        try:
            names = ", ".join(map(_quoted, row))
            stored = self._run(f"INSERT INTO {_quoted(table.name)} ({names}) VALUES ({values}) RETURNING *")[0]
        except pymysql.Error as error:
            return str(error.args[-1])
        return dict(zip(types, map(_plain, stored), strict=False))

    def update(self, table: Table, key: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
        escape = self._connection.escape
        where, given = (
            [f"{_quoted(name)} = {escape(value)}" for name, value in each.items()] for each in (key, values)
        )
        try:
            self._run(f"UPDATE {_quoted(table.name)} SET {', '.join(given)} WHERE {' AND '.join(where)}")
        except pymysql.Error:
            return False
        return True

    def fail_write(self, nth: int | None, lasting: bool) -> int:
        """MariaDB has no statement triggers, so each row counts as a write."""
        try:
            self._read_schema()
            for number, table in enumerate(self._tables):
                for action in ("INSERT", "UPDATE", "DELETE"):
                    name = _quoted(f"twinproof_{action}_{number}_{table}"[:64])
                    self._run(TRIGGER.format(name=name, action=action, table=_quoted(table)))
            attempted = self._run("SELECT NEXTVAL(twinproof.writes) - 1")[0][0]
            last = 2**31 - 1 if nth and lasting else nth or 0
            self._run(
                f"ALTER SEQUENCE twinproof.writes RESTART; UPDATE twinproof.fault SET first={nth or 0}, last={last}"
            )
        except pymysql.Error as error:
            cause = f"MariaDB took no fault: {error}"
            raise self._container.failure or CannotRun(cause=cause, next_step="Run it again.") from error
        return int(attempted)

    def stored(self) -> bytes:
        """The names of the scripts that made it, and a dump."""
        self._read_schema()
        dump = {}
        for table in map(_quoted, self._tables):
            rows = map(self._connection.escape, self._run(f"SELECT * FROM {table}"))
            insertions = "".join(f"INSERT IGNORE INTO {table} VALUES {row};" for row in rows)
            dump[table] = (self._run(f"SHOW CREATE TABLE {table}")[0][1], insertions)
        return json.dumps([[*self._database.scripts, *self._database.loose_scripts], dump]).encode()

    def put_back(self, stored: bytes) -> None:
        dump = json.loads(stored)[1].items()
        with contextlib.suppress(pymysql.Error):
            self._unchecked("".join(f"DELETE FROM {table}; {insertions}" for table, (_, insertions) in dump))

    def _unchecked(self, statements: str) -> None:
        self._run(f"SET foreign_key_checks = 0; {statements} SET foreign_key_checks = 1")

    def _carry(self, peer: socket.socket) -> None:
        with peer:
            splice(self._container.connect(PORT), peer)

    def _apply_leniently(self, names: list[str]) -> None:
        for name in names:
            for statement in re.split(r";[ \t]*\n", self._source.text(name)):
                if not re.search(r"(?im)^\s*(USE\s|(CREATE|DROP) (DATABASE|SCHEMA))", statement):
                    with contextlib.suppress(pymysql.Error):
                        self._run(statement)

    def _run(self, statements: str) -> list[tuple[Any, ...]]:
        with self._connection.cursor() as cursor:
            cursor.execute(statements)
            rows = list(cursor.fetchall())
            while cursor.nextset():
                pass
        return rows

    def _read_schema(self) -> None:
        if (version := self._run(SCHEMA_VERSION)) != self._schema_version:
            self._schema_version, self._tables = version, {table.name: table for table in self._described()}

    def _described(self) -> Iterator[Table]:
        links = {(table, name): (other, its) for table, name, other, its in self._run(REFERENCES)}
        for table, group in itertools.groupby(self._run(COLUMNS), key=lambda row: row[0]):
            columns, key = [], []
            for _, name, kind, required, default, in_key in group:
                choices = tuple(re.findall(r"'([^']*)'", kind))
                kind = "boolean" if kind == "tinyint(1)" else "enum" if choices else kind
                columns.append(Column(name, kind, bool(required), links.get((table, name)), choices, default))
                key += [name] if in_key else []
            yield Table("mariadb", table, tuple(columns), tuple(key), [])

    def _rows(self, table: Table) -> list[dict[str, Any]]:
        names = [column.name for column in table.columns]
        order = f"ORDER BY {', '.join(map(_quoted, table.key))}" if table.key else ""
        rows = self._run(f"SELECT * FROM {_quoted(table.name)} {order} LIMIT {MAX_ROWS + 1}")
        return [dict(zip(names, map(_plain, row), strict=False)) for row in rows]


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _typed(value: Any, kind: str) -> Any:
    if isinstance(value, str) and kind.startswith(("datetime", "timestamp")):
        return re.sub(r"Z$|\+00:00$", "", value)
    return json.dumps(value) if isinstance(value, dict | list) else value


def _plain(value: Any) -> Any:
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if isinstance(value, datetime.timedelta) else value
