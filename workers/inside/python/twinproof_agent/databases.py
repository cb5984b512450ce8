"""Keeps track of SQLite databases that live in memory, which the supervisor can't open."""

from __future__ import annotations

import contextlib
import functools
import itertools
import weakref
from typing import Any

from .hooks import after_import

_connections: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_numbers = itertools.count()


def install() -> None:
    after_import("sqlite3.dbapi2", _track)


def _track(dbapi: Any) -> None:
    original = dbapi.connect

    @functools.wraps(original)
    def connect(database: Any, *arguments: Any, **options: Any) -> Any:
        name = str(database)
        if len(arguments) > 3 or not (":memory:" in name or "mode=memory" in name):
            return original(database, *arguments, **options)
        # The built-in class can't be referred to weakly.
        factory = type("Connection", (options.get("factory", dbapi.Connection),), {})
        connection = original(database, *arguments, **{**options, "factory": factory, "check_same_thread": False})
        _connections[next(_numbers)] = connection
        return connection

    dbapi.connect = connect


def in_memory() -> list[int]:
    usable = []
    for number, connection in list(_connections.items()):
        with contextlib.suppress(connection.ProgrammingError):
            connection.cursor().close()
            usable.append(number)
    return usable


def execute(number: int, sql: str, values: list[Any]) -> list[Any]:
    connection = _connections[number]
    was_open = connection.in_transaction
    cursor = connection.cursor()
    cursor.row_factory = None
    try:
        return list(cursor.execute(sql, values))
    finally:
        if connection.in_transaction and not was_open:
            connection.commit()
