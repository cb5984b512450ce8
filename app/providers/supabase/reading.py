"""Builds the SELECT for a request: its columns, related tables, filters, order and range."""

import re
from typing import NamedTuple

from psycopg.sql import SQL, Composable, Identifier, Literal

from app.providers.supabase import filters
from app.providers.supabase.database import Connection
from app.providers.supabase.filters import Selected
from app.twin.refusals import ApiError, not_modelled

MAX_ROWS = 1000
"""Supabase's default for `max_rows`."""
NOT_FILTERS = {"select", "order", "limit", "offset", "columns", "on_conflict", "apikey"}
FOREIGN_KEYS = """
SELECT k.conname, t.relname, r.relname,
    ARRAY(SELECT attname::text FROM unnest(k.conkey) n JOIN pg_attribute ON attrelid = t.oid AND attnum = n),
    ARRAY(SELECT attname::text FROM unnest(k.confkey) n JOIN pg_attribute ON attrelid = r.oid AND attnum = n),
    EXISTS (SELECT FROM pg_constraint u WHERE u.conrelid = t.oid AND u.contype IN ('p', 'u') AND u.conkey = k.conkey)
FROM pg_constraint k JOIN pg_class t ON t.oid = k.conrelid JOIN pg_class r ON r.oid = k.confrelid
WHERE k.contype = 'f' AND t.relnamespace = r.relnamespace AND t.relnamespace = quote_ident(%s)::regnamespace
"""

Pairs = list[tuple[str, str]]


class ForeignKey(NamedTuple):
    name: str
    table: str
    target: str
    columns: list[str]
    target_columns: list[str]
    unique: bool

    def joining(self, table: str, target: str) -> Composable:
        pairs = zip(self.columns, self.target_columns, strict=True)
        return SQL(" AND ").join(SQL("{} = {}").format(Identifier(table, a), Identifier(target, b)) for a, b in pairs)


class Relation(NamedTuple):
    table: str
    join: Composable
    to_one: bool


def conditions(alias: str, pairs: Pairs) -> list[Composable]:
    own = ((name, text) for name, text in pairs if "." not in name.removeprefix("not.") and name not in NOT_FILTERS)
    return [filters.condition(alias, name, text) for name, text in own]


def where(tests: list[Composable]) -> Composable:
    return SQL("WHERE ") + SQL(" AND ").join(tests) if tests else SQL("")


def whole_number(pairs: Pairs, name: str, default: int) -> int:
    text = dict(pairs).get(name, str(default))
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise filters.unparsable(name, text)
    return int(text)


class Reading:
    def __init__(self, connection: Connection, schema: str) -> None:
        self._connection, self._schema = connection, schema
        self._keys: list[ForeignKey] | None = None

    def query(
        self, origin: Composable, table: str, alias: str, selected: list[Selected], pairs: Pairs, *tests: Composable
    ) -> tuple[Composable, Composable]:
        """The rows within the range, and all the rows that match."""
        required = [*tests, *conditions(alias, pairs)]
        columns = []
        for position, item in enumerate(selected):
            if item.inside is None:
                columns.append(_column(alias, item))
                continue
            value, exists = self._related(table, alias, f"r{len(alias)}_{position}{alias[:40]}", item, pairs)
            columns += [SQL("{} AS {}").format(value, Identifier(item.alias))] if item.inside else []
            required += [exists] if "inner" in item.hints else []
        known = {item.alias for item in selected if item.inside is not None}
        for name in {name.partition(".")[0] for name, _ in pairs if "." in name.removeprefix("not.")} - known:
            raise ApiError(400, "PGRST108", f"'{name}' is not an embedded resource in this request")
        matching = SQL("FROM {} AS {} {}").format(origin, Identifier(alias), where(required))
        order = ",".join(text for name, text in pairs if name == "order")
        ranged = SQL("SELECT {} {} {} LIMIT {} OFFSET {}").format(
            SQL(", ").join(columns),
            matching,
            SQL("ORDER BY ") + filters.ordering(alias, order) if order else SQL(""),
            Literal(min(whole_number(pairs, "limit", MAX_ROWS), MAX_ROWS)),
            Literal(whole_number(pairs, "offset", 0)),
        )
        return ranged, matching

    def _related(
        self, table: str, outer: str, alias: str, item: Selected, pairs: Pairs
    ) -> tuple[Composable, Composable]:
        relation = self._relation(table, outer, alias, item)
        own = [(name.partition(".")[2], text) for name, text in pairs if name.startswith(f"{item.alias}.")]
        origin = Identifier(self._schema, relation.table)
        rows, matching = self.query(origin, relation.table, alias, item.inside or [], own, relation.join)
        shape = "to_json(_related)" if relation.to_one else "coalesce(json_agg(_related), '[]')"
        return SQL("(SELECT {} FROM ({}) _related)").format(SQL(shape), rows), SQL("EXISTS (SELECT {})").format(
            matching
        )

    def _relation(self, table: str, outer: str, alias: str, item: Selected) -> Relation:
        if self._keys is None:
            self._keys = [ForeignKey(*row) for row in self._connection.execute(FOREIGN_KEYS, (self._schema,))]
        hints = set(item.hints) - {"inner", "left"}
        found = []
        for key in (key for key in self._keys if hints <= {key.name, *key.columns}):
            if key.table == table and item.name in (key.target, key.name, *key.columns):
                found.append(Relation(key.target, key.joining(outer, alias), True))
            if key.target == table and item.name == key.table:
                found.append(Relation(key.table, key.joining(alias, outer), key.unique))
        for near in () if found else (key for key in self._keys if key.target == table and hints <= {key.table}):
            for far in (
                key for key in self._keys if key.table == near.table and key.target == item.name and key != near
            ):
                through = SQL("EXISTS (SELECT FROM {} _link WHERE {} AND {})").format(
                    Identifier(self._schema, near.table), near.joining("_link", outer), far.joining("_link", alias)
                )
                found.append(Relation(far.target, through, False))
        between = f"'{table}' and '{item.name}'"
        if not found:
            raise ApiError(400, "PGRST200", f"Could not find a relationship between {between} in the schema cache")
        if len(found) > 1:
            raise ApiError(
                300, "PGRST201", f"Could not embed because more than one relationship was found for {between}"
            )
        return found[0]


def _column(alias: str, item: Selected) -> Composable:
    if item.name == "*":
        return Identifier(alias) + SQL(".*")
    if item.hints:
        raise not_modelled(f"a hint on the column {item.name}")
    # `table.count` is a column if there is one, and otherwise Postgres reads it as count(table).
    value = filters.column(alias, item.name)
    return SQL("{}{} AS {}").format(value, SQL(f"::{item.cast}" if item.cast else ""), Identifier(item.alias))
