"""A twin's store in SQL. Every call to a sandbox passes through here, so it speaks to the driver directly."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection

from app.twin.store import Change, Row
from app.twin.world import STATE_ID, STATE_KIND

_LAST_RANK = 2**63 - 1
_KIND = itemgetter(1)
_ROWS_IN_AN_INSERT = 8  # psycopg keeps the parsed form only of statements with at most 50 values.
_COLUMNS = "SELECT id, rank, tags, data FROM twin_rows WHERE space = ? AND kind = ?"
_OPEN = "SELECT state, size, due_at FROM twin_spaces WHERE space = ?"
# Statistics describe the average sandbox, so for a large one the planner would read and sort a whole tag.
_OPEN_ON_POSTGRES = (
    "SELECT state, size, due_at, set_config('enable_sort', 'off', true), set_config('jit', 'off', true) "
    "FROM twin_spaces WHERE space = ? FOR NO KEY UPDATE"
)


class SpaceGone(Exception):
    """The sandbox was deleted."""


@cache
def _for_postgres(sql: str) -> str:
    return sql.replace("?", "%s")


@cache
def _insert_of(target: str, rows: int, columns: int) -> str:
    return f"INSERT INTO {target} VALUES " + ", ".join([f"({', '.join('?' * columns)})"] * rows)


class SqlStore:
    """One space, locked for the length of the caller's transaction. Call `finish` before committing."""

    def __init__(self, cursor: Any, space: int, *, sqlite: bool) -> None:
        self._cursor = cursor
        self._sqlite = sqlite
        self._failure: Exception | None = None
        self.space = space
        # Inserts wait until something could see them, so that many calls' rows go in one statement.
        self._held_rows: list[tuple[Any, ...]] = []
        self._held_tags: list[tuple[Any, ...]] = []
        self._held_kinds: set[str] = set()
        found = self._run(_OPEN if sqlite else _OPEN_ON_POSTGRES, (space,)).fetchone()
        if found is None:
            raise SpaceGone
        self._state, self.size, self.due_at = self._loaded = found[:3]

    @classmethod
    def within(cls, connection: Connection, space: int) -> "SqlStore":
        return cls(connection.connection.cursor(), space, sqlite=connection.dialect.name == "sqlite")

    def get(self, kind: str, row_id: str) -> Row | None:
        if kind == STATE_KIND:
            return Row(kind, STATE_ID, 0, (), self._state) if self._state else None
        if kind in self._held_kinds:
            self._insert_held()
        found = self._run(f"{_COLUMNS} AND id = ?", (self.space, kind, row_id)).fetchone()
        if found is None and row_id.isdecimal() and len(row_id) < 20 and str(rank := int(row_id)) == row_id:
            by_rank = (self.space, kind, min(rank, _LAST_RANK))
            found = self._run(f"{_COLUMNS} AND rank = ? AND id IS NULL", by_rank).fetchone()
        row = found and _row(kind, *found)
        return row if row and row.id == row_id else None

    def page(self, kind: str, tag: str | None, *, after: int | None, descending: bool, limit: int) -> list[Row]:
        if kind in self._held_kinds:
            self._insert_held()
        order = "ORDER BY rank DESC" if descending else "ORDER BY rank"
        if after is None:
            after = _LAST_RANK + 1 if descending else -1
        beyond, bound = ("<=", min(after - 1, _LAST_RANK)) if descending else (">", min(after, _LAST_RANK))
        window = f"rank {beyond} ? {order} LIMIT ?"
        if tag is None:
            found = self._run(f"{_COLUMNS} AND {window}", (self.space, kind, bound, limit))
        else:
            tagged = f"SELECT rank FROM twin_tags WHERE space = ? AND kind = ? AND tag = ? AND {window}"
            values = (self.space, kind, tag, bound, limit)
            # OFFSET 0 keeps Postgres to one look-up a rank. Left to itself, it may scan the whole kind.
            lateral = f"SELECT one.* FROM ({tagged}) AS hit, LATERAL ({_COLUMNS} AND rank = hit.rank OFFSET 0) AS one"
            if self._sqlite:
                found = self._run(f"{_COLUMNS} AND rank IN ({tagged})", (self.space, kind, *values))
            else:
                found = self._run(lateral, (*values, self.space, kind))
        return [_row(kind, *columns) for columns in sorted(found.fetchall(), key=itemgetter(1), reverse=descending)]

    def count(self, kind: str, tag: str | None) -> int:
        self._insert_held()
        if tag is None:
            found = self._run("SELECT count(*) FROM twin_rows WHERE space = ? AND kind = ?", (self.space, kind))
        else:
            sql = "SELECT count(*) FROM twin_tags WHERE space = ? AND kind = ? AND tag = ?"
            found = self._run(sql, (self.space, kind, tag))
        return found.fetchone()[0]

    def write(self, changes: Sequence[Change]) -> None:
        space = self.space
        inserts, updates, deletes, tagged, untagged = [], [], [], [], []
        for old, new in changes:
            row = new or old
            if row is None or row.kind == STATE_KIND:
                self._state = new.data if new else None
                continue
            self.size += (len(new.data) if new else 0) - (len(old.data) if old else 0)
            if old and new and old.rank == new.rank:
                updates.append(("\n".join(new.tags), new.data, space, new.kind, new.rank))
                tagged += [(space, new.kind, tag, new.rank) for tag in new.tags if tag not in old.tags]
                untagged += [(space, old.kind, tag, old.rank) for tag in old.tags if tag not in new.tags]
                continue
            if old:
                deletes.append((space, old.kind, old.rank))
                untagged += [(space, old.kind, tag, old.rank) for tag in old.tags]
            if new:
                # A row whose id is its rank, as every ledger entry's is, needs no entry in the index of ids.
                row_id = None if new.id == str(new.rank) else new.id
                inserts.append((space, new.kind, new.rank, row_id, "\n".join(new.tags), new.data))
                if new.tags:
                    tagged += [(space, new.kind, tag, new.rank) for tag in new.tags]
        if untagged or deletes or updates:
            self._insert_held()
            self._each("DELETE FROM twin_tags WHERE space = ? AND kind = ? AND tag = ? AND rank = ?", untagged)
            self._each("DELETE FROM twin_rows WHERE space = ? AND kind = ? AND rank = ?", deletes)
            self._each("UPDATE twin_rows SET tags = ?, data = ? WHERE space = ? AND kind = ? AND rank = ?", updates)
        self._held_rows += inserts
        self._held_tags += tagged
        self._held_kinds.update(map(_KIND, inserts), map(_KIND, tagged))

    def clear(self) -> None:
        self._insert_held()
        self._run("DELETE FROM twin_tags WHERE space = ?", (self.space,))
        self._run("DELETE FROM twin_rows WHERE space = ?", (self.space,))
        self._state, self.size = None, 0

    def copy_from(self, other: "SqlStore") -> None:
        self.clear()
        other._insert_held()
        for table, columns in (("twin_rows", "kind, rank, id, tags, data"), ("twin_tags", "kind, tag, rank")):
            sql = f"INSERT INTO {table} (space, {columns}) SELECT ?, {columns} FROM {table} WHERE space = ?"
            self._run(sql, (self.space, other.space))
        self._state, self.size = other._state, other.size

    def finish(self) -> None:
        # A twin turns a crash in a handler into an answer. One that the database caused must not be committed.
        if self._failure:
            raise self._failure
        self._insert_held()
        state, size, due_at = self._loaded
        if (self._state, self.size) != (state, size):
            self._run(
                "UPDATE twin_spaces SET state = ?, size = ? WHERE space = ?", (self._state, self.size, self.space)
            )
        if self.due_at != due_at:
            self._run("UPDATE twin_spaces SET due_at = ? WHERE space = ?", (self.due_at, self.space))

    def _insert_held(self) -> None:
        rows, tags, self._held_rows, self._held_tags = self._held_rows, self._held_tags, [], []
        if rows or tags:
            self._insert("twin_rows (space, kind, rank, id, tags, data)", rows)
            self._insert("twin_tags (space, kind, tag, rank)", tags)
        self._held_kinds.clear()

    def _insert(self, target: str, rows: Sequence[tuple[Any, ...]]) -> None:
        if self._sqlite and rows:
            self._each(_insert_of(target, 1, len(rows[0])), rows)
            return
        for start in range(0, len(rows), _ROWS_IN_AN_INSERT):
            some = rows[start : start + _ROWS_IN_AN_INSERT]
            self._run(_insert_of(target, len(some), len(some[0])), list(chain.from_iterable(some)))

    def _run(self, sql: str, values: Any, *, many: bool = False) -> Any:
        if self._failure:
            raise self._failure
        try:
            (self._cursor.executemany if many else self._cursor.execute)(
                sql if self._sqlite else _for_postgres(sql), values
            )
        except Exception as error:
            self._failure = error
            raise
        return self._cursor

    def _each(self, sql: str, rows: Sequence[tuple[Any, ...]]) -> None:
        if len(rows) == 1:
            self._run(sql, rows[0])
        elif rows:
            self._run(sql, rows, many=True)


Unit = Callable[[SqlStore], AbstractContextManager[Any]]
"""Opens what the calls to one space in one transaction work on."""


def _row(kind: str, row_id: str | None, rank: int, tags: str, data: bytes) -> Row:
    return Row(kind, str(rank) if row_id is None else row_id, rank, tuple(tags.split("\n")) if tags else (), data)
