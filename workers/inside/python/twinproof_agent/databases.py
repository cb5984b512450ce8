"""SQLite: keeps track of databases in memory, which the supervisor can't open, and fails the writes that it picks."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import os
import re
import weakref
from typing import Any

from .hooks import after_import

TALLY = "/run/twinproof/writes"
FAILING = "/run/twinproof/failing-writes"
WRITE = r"(?is)(^|;)(\s|--[^\n]*\n|/\*.*?\*/)*(WITH\b.*\)\s*)?(INSERT|UPDATE|DELETE|REPLACE)\s"
RUNNERS = ("execute", "executemany", "executescript")

connections: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_numbers = itertools.count()


def install() -> None:
    after_import("sqlite3.dbapi2", _track)


def _is_to_fail(sql: object) -> bool:
    if not isinstance(sql, str) or not re.search(WRITE, sql) or not os.path.exists(FAILING):
        return False
    with open(TALLY, "ab", buffering=0) as tally, open(FAILING) as failing:
        tally.write(b".")
        first, last = json.load(failing)
        return bool(first <= tally.tell() <= last)


def _track(dbapi: Any) -> None:
    original = dbapi.connect

    def guarded(base: type, name: str) -> Any:
        def run(self: Any, sql: Any, *arguments: Any, **options: Any) -> Any:
            if _is_to_fail(sql):
                error = dbapi.OperationalError("disk I/O error")
                error.sqlite_errorcode, error.sqlite_errorname = 10, "SQLITE_IOERR"
                raise error
            return getattr(base, name)(self, sql, *arguments, **options)

        return run

    @functools.cache
    def cursor_class(base: Any) -> Any:
        if not isinstance(base, type):
            return base
        return type(base.__name__, (base,), {name: guarded(base, name) for name in RUNNERS})

    @functools.cache
    def connection_class(base: Any) -> type:
        def cursor(self: Any, factory: Any = None) -> Any:
            if factory is None and base.cursor is not dbapi.Connection.cursor:
                return base.cursor(self)
            return base.cursor(self, cursor_class(factory or dbapi.Cursor))

        def shortcut(name: str) -> Any:
            return lambda self, *arguments: getattr(self.cursor(), name)(*arguments)

        built_in = [name for name in RUNNERS if getattr(base, name) is getattr(dbapi.Connection, name)]
        methods = {name: shortcut(name) if name in built_in else guarded(base, name) for name in RUNNERS}
        return type(base.__name__, (base,), {**methods, "cursor": cursor})

    @functools.wraps(original)
    def connect(database: Any, *arguments: Any, **options: Any) -> Any:
        if len(arguments) > 3 or not isinstance(base := options.get("factory", dbapi.Connection), type):
            return original(database, *arguments, **options)
        options["factory"] = connection_class(base)
        if ":memory:" not in str(database) and "mode=memory" not in str(database):
            return original(database, *arguments, **options)
        connection = original(database, *arguments, **{**options, "check_same_thread": False})
        connections[next(_numbers)] = connection
        return connection

    dbapi.connect = connect


def in_memory() -> list[int]:
    usable = []
    for number, connection in list(connections.items()):
        with contextlib.suppress(connection.ProgrammingError):
            connection.cursor().close()
            usable.append(number)
    return usable


def execute(number: int, sql: str, values: list[Any]) -> list[Any]:
    import sqlite3

    connection = connections[number]
    was_open = connection.in_transaction
    cursor = sqlite3.Cursor(connection)
    try:
        return list(cursor.execute(sql, values))
    finally:
        if connection.in_transaction and not was_open:
            connection.commit()
