"""Reads, seeds and breaks the tables of the app's Postgres."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import psycopg
from psycopg import sql

from app.proof.ports import Column, Table

MAX_ROWS = 20000
VERSION = """
SELECT pg_current_snapshot()::text,
    (SELECT (count(*), sum(xmin::text::bigint))::text FROM pg_attribute WHERE attrelid > 16383 AND attnum > 0)
    || (SELECT (count(*), max(oid))::text FROM pg_constraint WHERE oid > 16383)
"""
COLUMNS = """
SELECT n.nspname, c.relname, a.attname, format_type(a.atttypid, a.atttypmod),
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
ORDER BY 1, 2, a.attnum
"""
REFUSAL = """
CREATE SCHEMA IF NOT EXISTS twinproof;
CREATE OR REPLACE FUNCTION twinproof.refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE EXCEPTION 'could not write to the database' USING ERRCODE = 'io_error'; END $$;
"""
SUPABASE_OWN = re.compile(r"(auth\.(?!users$)|storage\.|cron\.|vault\.|realtime\.)")


def _label(schema: str, name: str) -> str:
    return name if schema == "public" else f"{schema}.{name}"


class Tables:
    def __init__(self, connection: psycopg.Connection[Any], supabase: bool) -> None:
        self._connection, self._supabase = connection, supabase
        self._version = self._schema_version = ""
        self._identifiers: dict[str, sql.Identifier] = {}
        self._tables: dict[str, Table] = {}
        self._texts: dict[str, str] = {}
        self._query = b""

    def read(self) -> tuple[list[Table], list[str]]:
        version, schema_version = self._connection.execute(VERSION).fetchall()[0]
        if schema_version != self._schema_version:
            self._read_schema()
            self._schema_version = schema_version
        if version != self._version and self._tables:
            for name, text in self._connection.execute(self._query):
                if self._texts.get(name) != text:
                    self._texts[name] = text
                    self._tables[name] = replace(self._tables[name], rows=json.loads(text))
        self._version = version
        tables = list(self._tables.values())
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

    def fail_writes(self, failing: bool) -> bool:
        self.read()
        trigger = (
            "CREATE TRIGGER twinproof BEFORE INSERT OR UPDATE OR DELETE ON {} EXECUTE FUNCTION twinproof.refuse();"
        )
        tables = [table for name, table in self._identifiers.items() if not name.startswith("auth.")]
        statements: list[sql.Composable] = [sql.SQL("DROP SCHEMA IF EXISTS twinproof CASCADE;")]
        if failing:
            statements += [sql.SQL(REFUSAL), *(sql.SQL(trigger).format(table) for table in tables)]
        self._connection.execute(sql.Composed(statements), prepare=False)
        return bool(tables)

    def _read_schema(self) -> None:
        columns: dict[str, list[Column]] = {}
        keys: dict[str, list[tuple[int, str]]] = {}
        self._identifiers, self._texts, self._version = {}, {}, ""
        for schema, table, name, kind, required, default, in_key, link, labels, check in self._connection.execute(
            COLUMNS
        ):
            label = _label(schema, table)
            if self._supabase and SUPABASE_OWN.match(label):
                continue
            self._identifiers[label] = sql.Identifier(schema, table)
            choices = labels or (re.findall(r"'([^']*)'", check) if check and " = " in check else ())
            references = (_label(link[0], link[1]), link[2]) if link else None
            columns.setdefault(label, []).append(Column(name, kind, required, references, tuple(choices), default))
            keys.setdefault(label, []).extend([(in_key, name)] if in_key else [])
        self._tables = {
            label: Table("postgres", label, tuple(found), tuple(name for _, name in sorted(keys[label])), [])
            for label, found in columns.items()
        }
        self._query = (
            sql.SQL(" UNION ALL ").join(map(self._selection, self._tables.values())).as_bytes(self._connection)
        )

    def _selection(self, table: Table) -> sql.Composed:
        order = sql.SQL(", ").join(map(sql.Identifier, table.key or ("ctid",)))
        text = "SELECT {}, coalesce(json_agg(_row), '[]')::text FROM (SELECT * FROM {} ORDER BY {} LIMIT {}) _row"
        return sql.SQL(text).format(table.name, self._identifiers[table.name], order, MAX_ROWS + 1)
