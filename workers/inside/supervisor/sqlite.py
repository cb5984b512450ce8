"""Reads, seeds and breaks SQLite databases: files directly, those in memory through their process's agent."""

import contextlib
import json
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .files import signature

MAX_ROWS = 20000
Execute = Callable[[str, Sequence[Any]], list[Sequence[Any]]]


class Refused(Exception):
    """The database's own error message."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextlib.contextmanager
def opened(path: str) -> Iterator[Execute]:
    import sqlite3

    try:
        with contextlib.closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as connection:

            def execute(sql: str, values: Sequence[Any]) -> list[Sequence[Any]]:
                try:
                    return connection.execute(sql, values).fetchall()
                except sqlite3.OperationalError as error:
                    if "Could not decode" not in str(error):
                        raise
                    connection.text_factory = lambda data: data.decode(errors="replace")
                    return connection.execute(sql, values).fetchall()

            yield execute
    except (sqlite3.Error, OverflowError) as error:
        raise Refused(str(error)) from error


def file_version(path: str) -> list[Any] | None:
    """Equal for two calls only if the database is the same. None if that can't be told."""
    stamps = []
    for name in (path, f"{path}-wal"):
        with contextlib.suppress(FileNotFoundError):
            stamps.append(signature(os.stat(name)))
    return None if None in stamps else stamps


class Read(NamedTuple):
    shape: dict[str, Any]
    rows: list[Sequence[Any]]


class Reader:
    def __init__(self) -> None:
        self._shapes: dict[tuple[str, str], dict[str, Any]] = {}

    def tables(self, execute: Execute, database: str, gaps: list[str]) -> dict[str, Read]:
        """Each table, by a key that is unique among databases."""
        found = {}
        for name, definition in _definitions(execute):
            if (database, definition) not in self._shapes:
                self._shapes[database, definition] = {"database": database, "name": name}
                self._shapes[database, definition] |= _shape(execute, name, definition)
            rows = execute(f"SELECT * FROM {quoted(name)} LIMIT {MAX_ROWS + 1}", ())
            if len(rows) > MAX_ROWS:
                gaps.append(f"The table {name} has more than {MAX_ROWS} rows.")
            found[f"{database}/{name}"] = Read(self._shapes[database, definition], rows)
        return found


def difference(before: Read | None, now: Read) -> dict[str, Any]:
    """The rows as new ones, each a list, and runs of earlier ones, each `{from, to}`. The shape only if it is new."""
    earlier = before.rows if before and before.shape is now.shape else []
    places = dict(zip(earlier, range(len(earlier)), strict=True))
    parts: list[Any] = []
    run: dict[str, int] = {"to": -1}
    for row, place in zip(now.rows, map(places.get, now.rows), strict=True):
        if place is None:
            parts.append(list(map(_plain, row)))
            run = {"to": -1}
        elif place == run["to"]:
            run["to"] += 1
        else:
            parts.append(run := {"from": place, "to": place + 1})
    return {"rows": parts, "shape": None if earlier else now.shape}


def insert(execute: Execute, table: str, row: dict[str, Any]) -> dict[str, Any]:
    values = [json.dumps(value) if isinstance(value, dict | list) else value for value in row.values()]
    clause = f"({', '.join(map(quoted, row))}) VALUES ({', '.join('?' * len(row))})" if row else "DEFAULT VALUES"
    stored = execute(f"INSERT INTO {quoted(table)} {clause} RETURNING *", values)[0]
    names = [column[1] for column in execute(f"PRAGMA table_xinfo({quoted(table)})", ())]
    return dict(zip(names, map(_plain, stored), strict=True))


def update(execute: Execute, table: str, key: dict[str, Any], row: dict[str, Any]) -> None:
    given, where = ([f"{quoted(name)} = ?" for name in each] for each in (row, key))
    execute(
        f"UPDATE {quoted(table)} SET {', '.join(given)} WHERE {' AND '.join(where)}", [*row.values(), *key.values()]
    )


def fail_writes(execute: Execute, failing: bool) -> None:
    for name, _ in _definitions(execute):
        for action in ("INSERT", "UPDATE", "DELETE"):
            trigger = quoted(f"twinproof_{action}_{name}")
            # An overflow, because RAISE gives a constraint error, which apps take for "seen already".
            body = f"BEFORE {action} ON {quoted(name)} BEGIN SELECT abs(-9223372036854775807 - 1); END"
            execute(
                f"CREATE TRIGGER IF NOT EXISTS {trigger} {body}" if failing else f"DROP TRIGGER IF EXISTS {trigger}", ()
            )


def _definitions(execute: Execute) -> list[Sequence[Any]]:
    ordinary = "type = 'table' AND substr(name, 1, 7) != 'sqlite_' AND sql NOT LIKE 'CREATE VIRTUAL%'"
    return execute(f"SELECT name, sql FROM sqlite_master WHERE {ordinary} ORDER BY name", ())


def _shape(execute: Execute, table: str, definition: str) -> dict[str, Any]:
    listed = execute(f"PRAGMA table_xinfo({quoted(table)})", ())
    key = [column[1] for column in sorted(listed, key=lambda column: column[5]) if column[5]]
    references = {
        link[3]: [link[2], link[4] or _first_key(execute, link[2])]
        for link in execute(f"PRAGMA foreign_key_list({quoted(table)})", ())
    }
    columns = []
    for _, name, kind, not_null, default, in_key, generated in listed:
        automatic = generated or (key == [name] and kind.upper() == "INTEGER")
        check = re.search(rf"\b{re.escape(name)}[\"`\]]?\s+IN\s*\(([^)]*)\)", definition, re.IGNORECASE)
        columns.append(
            {
                "name": name,
                "type": kind.lower(),
                "required": bool((not_null or in_key) and default is None and not automatic),
                "references": references.get(name),
                "choices": re.findall(r"'([^']*)'", check[1]) if check else [],
                "default": default,
            }
        )
    return {"columns": columns, "key": key}


def _first_key(execute: Execute, table: str) -> str:
    return next((column[1] for column in execute(f"PRAGMA table_info({quoted(table)})", ()) if column[5]), "rowid")


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.hex()
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
