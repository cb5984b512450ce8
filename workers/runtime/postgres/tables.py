"""Reads, seeds and breaks the tables of the app's Postgres."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from app.proof.ports import Column, Table

MAX_ROWS = 20000
WATCH = Path(__file__).with_name("watch.sql")
NEVER = 2**62
COLUMNS = """
SELECT c.oid, n.nspname, c.relname, a.attname, format_type(a.atttypid, a.atttypmod),
    a.attnotnull AND NOT a.atthasdef AND a.attidentity = '',
    pg_get_expr(d.adbin, d.adrelid),
    (SELECT array_position(conkey, a.attnum) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'),
    (SELECT ARRAY[rn.nspname, r.relname, ra.attname]::text[]
        FROM pg_constraint k
        JOIN pg_class r ON r.oid = k.confrelid
        JOIN pg_namespace rn ON rn.oid = r.relnamespace
        JOIN pg_attribute ra ON ra.attrelid = r.oid AND ra.attnum = k.confkey[array_position(k.conkey, a.attnum)]
        WHERE k.conrelid = c.oid AND k.contype = 'f' LIMIT 1),
    ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = a.atttypid ORDER BY enumsortorder),
    (SELECT string_agg(pg_get_constraintdef(oid), ' ') FROM pg_constraint
        WHERE conrelid = c.oid AND contype = 'c' AND conkey = ARRAY[a.attnum])
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
WHERE c.oid > 16383 AND c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relpersistence != 't'
    AND n.nspname != 'twinproof'
ORDER BY 1, 2, a.attnum
"""
JOURNAL = "DELETE FROM twinproof.journal RETURNING relation, old, new"
NOTE_ROWS = """
CREATE TRIGGER twinproof_rows AFTER INSERT OR UPDATE OR DELETE ON {0} FOR EACH ROW
    EXECUTE FUNCTION twinproof.note_row({1});
CREATE TRIGGER twinproof_emptied AFTER TRUNCATE ON {0} EXECUTE FUNCTION twinproof.note_row({1});
ALTER TABLE {0} ENABLE ALWAYS TRIGGER twinproof_rows;
"""
COUNT_WRITES = """
CREATE TRIGGER twinproof_writes BEFORE INSERT OR UPDATE OR DELETE ON {0} FOR EACH STATEMENT
    WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION twinproof.count_write();
"""
ARM = """
SELECT last_value, setval('twinproof.first_failing', last_value + %s), setval('twinproof.last_failing', last_value + %s)
FROM twinproof.writes
"""
SUPABASE_OWN = re.compile(r"(auth\.(?!users$)|storage\.|cron\.|vault\.|realtime\.)")


def _label(schema: str, name: str) -> str:
    return name if schema == "public" else f"{schema}.{name}"


class Rows:
    """One table's rows, in the order in which they came. Each is known by its JSON text."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._rows: dict[object, Mapping[str, Any]] = {}
        self._places: dict[str, list[object]] = {}

    def become(self, texts: list[str]) -> None:
        change = Counter(texts)
        change.subtract({text: len(places) for text, places in self._places.items()})
        self.change(change)

    def change(self, change: Counter[str]) -> None:
        """Add or remove so many of each row. A row that has the key of a removed one takes its place."""
        vacant = {}
        for text in (-change).elements():
            if places := self._places.get(text):
                place = places.pop()
                vacant[self._key(self._rows[place]) or place] = place
                if not places:
                    del self._places[text]
        for text in (+change).elements():
            row = json.loads(text)
            place = vacant.pop(self._key(row), None) or object()
            self._rows[place] = row
            self._places.setdefault(text, []).append(place)
        for place in vacant.values():
            del self._rows[place]
        if any(change.values()):
            self.table = replace(self.table, rows=list(self._rows.values()))

    def _key(self, row: Mapping[str, Any]) -> str:
        return "\0".join(repr(row.get(name)) for name in self.table.key)


class Tables:
    """Reads each table once, and from then on only the journal that triggers keep."""

    def __init__(self, connection: psycopg.Connection[Any], supabase: bool) -> None:
        self._connection, self._supabase = connection, supabase
        self._identifiers: dict[str, sql.Identifier] = {}
        self._tables: dict[int, Rows] = {}
        self._watching = self._current = False
        self._counted = 0

    def read(self) -> tuple[list[Table], list[str]]:
        if not self._watching:
            self._connection.execute("SET twinproof.own = on")
            self._connection.execute(WATCH.read_bytes(), prepare=False)
            self._watching = True
        was_current, self._current = self._current, False
        entries = self._connection.execute(JOURNAL).fetchall()
        if was_current and all(relation for relation, _, _ in entries):
            changes: dict[int, Counter[str]] = defaultdict(Counter)
            for relation, old, new in entries:
                changes[relation].subtract([old] if old else [])
                changes[relation].update([new] if new else [])
            for relation in changes.keys() & self._tables.keys():
                self._tables[relation].change(changes[relation])
        else:
            self._read_schema()
            self._read_rows()
        self._current = True
        tables = [rows.table for rows in self._tables.values()]
        return tables, [f"The table {t.name} has more than {MAX_ROWS} rows." for t in tables if len(t.rows) > MAX_ROWS]

    def insert(self, name: str, row: Mapping[str, Any]) -> Mapping[str, Any]:
        self.read()
        table = self._identifiers.get(name, sql.Identifier(name))
        # Postgres reads each value from JSON as its column's type, arrays and enums included.
        values = sql.SQL("({0}) SELECT {0} FROM jsonb_populate_record(NULL::{1}, {2})").format(
            sql.SQL(", ").join(map(sql.Identifier, row)), table, json.dumps(dict(row), default=str)
        )
        statement = sql.SQL("INSERT INTO {} AS _row {} RETURNING to_json(_row)")
        stored = self._connection.execute(
            statement.format(table, values if row else sql.SQL("DEFAULT VALUES"))
        ).fetchone()
        return dict(stored[0] if stored else row)

    def update(self, table: Table, row: Mapping[str, Any], values: Mapping[str, Any]) -> None:
        statement = sql.SQL(
            "UPDATE {0} _row SET ({1}) = (SELECT {1} FROM jsonb_populate_record(NULL::{0}, {2}))"
            " WHERE to_jsonb(_row) @> {3}"
        )
        name, columns = self._identifiers[table.name], sql.SQL(", ").join(map(sql.Identifier, values))
        key = {column: row[column] for column in table.key or row}
        self._connection.execute(statement.format(name, columns, json.dumps(values), json.dumps(key)))

    def put_back(self, tables: Sequence[Table]) -> None:
        now = self.read()[0]
        with self._connection.transaction():
            # No trigger or foreign key of the app's acts on this.
            self._connection.execute("SET LOCAL session_replication_role = replica")
            for table in (table for table in tables if table.database == "postgres" and table not in now):
                rows = "SELECT * FROM json_populate_recordset(NULL::{0}, {1})"
                # A table with a generated column, as Supabase's users have, can only be emptied.
                refill = "DELETE FROM {0}" + f"; INSERT INTO {{0}} OVERRIDING SYSTEM VALUE {rows}" * bool(table.rows)
                name = self._identifiers.get(table.name, sql.Identifier(table.name))
                self._connection.execute(sql.SQL(refill).format(name, json.dumps(table.rows)), prepare=False)

    def fail_write(self, nth: int | None, lasting: bool) -> int:
        self.read()
        first = nth or NEVER
        tally: int = self._connection.execute(ARM, (first, NEVER if lasting else first)).fetchall()[0][0]
        before, self._counted = self._counted, tally
        return tally - before

    def slow_writes(self, count: int) -> None:
        self.read()
        self._connection.execute("SELECT setval('twinproof.last_slow', last_value + %s) FROM twinproof.writes", [count])

    def _read_schema(self) -> None:
        columns: dict[tuple[int, str], list[Column]] = defaultdict(list)
        keys: dict[int, list[tuple[int, str]]] = defaultdict(list)
        self._identifiers = {}
        for oid, schema, table, name, kind, required, default, in_key, link, labels, check in self._connection.execute(
            COLUMNS
        ):
            label = _label(schema, table)
            if self._supabase and SUPABASE_OWN.match(label):
                continue
            self._identifiers[label] = sql.Identifier(schema, table)
            choices = labels or (re.findall(r"'([^']*)'", check) if check and " = " in check else ())
            references = (_label(link[0], link[1]), link[2]) if link else None
            columns[oid, label].append(Column(name, kind, required, references, tuple(choices), default))
            keys[oid] += [(in_key, name)] if in_key else []
        known, self._tables = self._tables, {}
        for (oid, label), found in columns.items():
            empty = Table("postgres", label, tuple(found), tuple(name for _, name in sorted(keys[oid])), [])
            same = oid in known and replace(known[oid].table, rows=[]) == empty
            self._tables[oid] = known[oid] if same else Rows(empty)

    def _read_rows(self) -> None:
        watched = self._connection.execute("SELECT tgrelid FROM pg_trigger WHERE tgname = 'twinproof_rows'").fetchall()
        triggers, selections = [], [sql.SQL("SELECT 0::oid, ARRAY[]::text[]").format()]
        for oid, rows in self._tables.items():
            name = self._identifiers[rows.table.name]
            if (oid,) not in watched:
                counting = "" if rows.table.name.startswith("auth.") else COUNT_WRITES
                triggers.append(sql.SQL(NOTE_ROWS + counting).format(name, str(oid)))
            order = sql.SQL(", ").join(map(sql.Identifier, rows.table.key or ("ctid",)))
            selection = "SELECT {}::oid, ARRAY(SELECT to_json(_row)::text FROM {} _row ORDER BY {} LIMIT {})"
            selections.append(sql.SQL(selection).format(oid, name, order, MAX_ROWS + 1))
        if triggers:
            self._connection.execute(sql.Composed(triggers), prepare=False)
        # One statement sees one moment, so the journal goes on from exactly these rows.
        query = sql.SQL(f"WITH emptied AS ({JOURNAL}) ") + sql.SQL(" UNION ALL ").join(selections)
        for oid, texts in self._connection.execute(query, prepare=False):
            if oid:
                self._tables[oid].become(texts)
