"""Tables and functions under /rest/v1, as PostgREST serves them."""

import re
from typing import Any

import orjson
from psycopg.sql import DEFAULT, SQL, Composable, Identifier, Literal

from app.providers.supabase import filters, reading
from app.providers.supabase.base import api
from app.providers.supabase.database import Connection, as_caller
from app.providers.supabase.reading import Pairs, Reading
from app.twin.params import Params, json_body, pairs
from app.twin.refusals import ApiError, not_modelled
from app.twin.wire import Response
from app.twin.world import World

SHAPE = """
SELECT array_agg(a.attname::text), array_agg(a.attname::text) FILTER (WHERE a.attnum = ANY (k.conkey))
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
WHERE n.nspname = %s AND c.relname = %s AND c.relkind IN ('r', 'v', 'm', 'p', 'f')
"""
FUNCTIONS = """
SELECT ARRAY(SELECT name FROM unnest(p.proargnames, p.proargmodes) a(name, mode)
        WHERE coalesce(mode, 'i') IN ('i', 'b', 'v')),
    ARRAY(SELECT format_type(type, NULL) FROM unnest(p.proargtypes) type),
    p.pronargdefaults, p.proretset, t.typname, t.typtype = 'c' OR coalesce(p.proargmodes && '{t,o,b}', false)
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_type t ON t.oid = p.prorettype
WHERE n.nspname = %s AND p.proname = %s AND p.prokind = 'f'
"""
HIDDEN_SCHEMAS = re.compile(r"auth|storage|vault|extensions|net|cron|realtime|information_schema|pg_.*")


class Call:
    """What one request asks for, apart from its verb."""

    def __init__(self, w: World, connection: Connection, name: str) -> None:
        headers = w.request.headers
        self.request, self.connection, self.name = w.request, connection, name
        self.schema = headers.get("content-profile") or headers.get("accept-profile") or "public"
        if HIDDEN_SCHEMAS.fullmatch(self.schema):
            raise ApiError(406, "PGRST106", f"Invalid schema: {self.schema}")
        if re.search(r"csv|geo\+json|pgrst\.plan", accept := headers.get("accept", "")):
            raise not_modelled(f"answers as {accept}")
        self.singular = "vnd.pgrst.object" in accept
        self.prefer = dict(re.findall(r"([\w-]+)=([\w-]+)", headers.get("prefer", "")))
        self.pairs: Pairs = pairs(w.request.query)
        if ranged := re.fullmatch(r"(\d{1,9})-(\d{1,9})", headers.get("range", "")):
            self.pairs += [("offset", ranged[1]), ("limit", str(max(0, int(ranged[2]) - int(ranged[1]) + 1)))]
        self.target = Identifier(self.schema, name)

    def shape(self) -> tuple[list[str], list[str]]:
        """The table's columns and its primary key."""
        columns, key = self.connection.execute(SHAPE, (self.schema, self.name)).fetchall()[0]
        if not columns:
            raise ApiError(404, "PGRST205", f"Could not find the table '{self.schema}.{self.name}' in the schema cache")
        return columns, key or []

    def known(self, names: list[str]) -> list[Identifier]:
        for name in sorted(set(names) - set(self.shape()[0])):
            raise ApiError(400, "PGRST204", f"Could not find the '{name}' column of '{self.name}' in the schema cache")
        return list(map(Identifier, names))

    def listed(self, parameter: str) -> list[str]:
        return [filters.unquoted(name.strip()) for name in filters.split(dict(self.pairs).get(parameter, ""))]

    def record(self, row: Any) -> Composable:
        return SQL("json_populate_record(NULL::{}, {})").format(self.target, _json(row))

    def answer(self, prelude: Composable, origin: Composable, table: str, query: Pairs, status: int = 200) -> Response:
        selected = filters.selection(dict(self.pairs).get("select") or "*")
        rows, matching = Reading(self.connection, self.schema).query(origin, table, self.name, selected, query)
        total = SQL("(SELECT count(*) {})").format(matching) if "count" in self.prefer else SQL("NULL")
        statement = SQL("{} SELECT coalesce(json_agg(_row), '[]')::text, count(*), {} FROM ({}) _row")
        text, count, of = self.connection.execute(statement.format(prelude, total, rows)).fetchall()[0]
        self.require_one(count)
        first = reading.whole_number(query, "offset", 0)
        span = f"{first}-{first + count - 1}" if count else "*"
        headers = {
            "content-type": "application/json; charset=utf-8",
            "content-range": f"{span}/{'*' if of is None else of}",
        }
        partial = status == 200 and of is not None and count < of
        return Response(206 if partial else status, headers, (text[1:-1] if self.singular else text).encode())

    def write(self, statement: Composable, status: int) -> Response:
        if self.prefer.get("return") == "representation":
            shaping = [pair for pair in self.pairs if pair[0] == "order" or "." in pair[0].removeprefix("not.")]
            prelude = SQL("WITH _written AS ({} RETURNING *)").format(statement)
            return self.answer(prelude, Identifier("_written"), self.name, shaping, status)
        # With no RETURNING, row security asks for no right to read.
        count = self.connection.execute(statement).rowcount  # type: ignore[call-overload]
        self.require_one(count)
        return Response(
            201 if status == 201 else 204, {"content-range": f"*/{count if 'count' in self.prefer else '*'}"}
        )

    def filtered(self, verb: str) -> Composable:
        if not (tests := reading.conditions(self.name, self.pairs)):
            raise ApiError(400, "21000", f"{verb} requires a WHERE clause", malformed=True)
        if "limit" in dict(self.pairs):
            raise not_modelled(f"a limit on {verb}")
        return reading.where(tests)

    def require_one(self, count: int) -> None:
        if self.singular and count != 1:
            message = "Cannot coerce the result to a single JSON object"
            raise ApiError(406, "PGRST116", message, detail=f"The result contains {count} rows")


def _json(value: Any) -> Composable:
    return Literal(orjson.dumps(value).decode())


def _rows(w: World) -> list[dict[str, Any]]:
    body = json_body(w.request.body)
    rows = body if isinstance(body, list) else [body]
    if not all(isinstance(row, dict) for row in rows):
        raise ApiError(400, "PGRST102", "Empty or invalid json")
    return rows


@api("GET /rest/v1/{table}", "rows.list")
@api("HEAD /rest/v1/{table}", "rows.count", kind="read")
def select(w: World, _: Params, table: str) -> Response:
    with as_caller(w, w.scratch["claims"]) as connection:
        call = Call(w, connection, table)
        call.shape()
        return call.answer(SQL(""), call.target, table, call.pairs)


@api("POST /rest/v1/{table}", "rows.insert")
def insert(w: World, _: Params, table: str) -> Response:
    with as_caller(w, w.scratch["claims"]) as connection:
        call, rows = Call(w, connection, table), _rows(w)
        names = call.listed("columns")
        if not names and any(row.keys() != rows[0].keys() for row in rows):
            raise ApiError(400, "PGRST102", "All object keys must match")
        names = names or list(rows[0] if rows else ())
        columns = SQL(", ").join(call.known(names))
        if not names:
            values: Composable = SQL("SELECT FROM generate_series(1, {})").format(Literal(len(rows)))
        elif rows and call.prefer.get("missing") == "default":
            values = SQL("({}) VALUES {}").format(
                columns, SQL(", ").join(_with_defaults(call, names, row) for row in rows)
            )
        else:
            values = SQL("({0}) SELECT {0} FROM json_populate_recordset(NULL::{1}, {2})").format(
                columns, call.target, _json(rows)
            )
        merging = call.prefer.get("resolution") == "merge-duplicates"
        before = merging and _inserted(call)
        response = call.write(SQL("INSERT INTO {} {} {}").format(call.target, values, _on_conflict(call, names)), 201)
        if merging and _inserted(call) == before:
            response.status = 200
        return response


def _inserted(call: Call) -> int:
    """A count that grows with each row inserted, and needs no right to read them."""
    statement = "SELECT pg_stat_get_xact_tuples_inserted(%s::regclass)"
    return call.connection.execute(statement, (call.target.as_string(call.connection),)).fetchall()[0][0]


def _with_defaults(call: Call, names: list[str], row: dict[str, Any]) -> Composable:
    values = (SQL("({}).{}").format(call.record({n: row[n]}), Identifier(n)) if n in row else DEFAULT for n in names)
    return SQL("({})").format(SQL(", ").join(values))


def _on_conflict(call: Call, names: list[str]) -> Composable:
    key = "resolution" in call.prefer and (call.listed("on_conflict") or call.shape()[1])
    if not key:
        return SQL("")
    updates = SQL(", ").join(SQL("{0} = EXCLUDED.{0}").format(Identifier(name)) for name in names)
    action = (
        SQL("UPDATE SET ") + updates if names and call.prefer["resolution"] == "merge-duplicates" else SQL("NOTHING")
    )
    return SQL("ON CONFLICT ({}) DO {}").format(SQL(", ").join(map(Identifier, key)), action)


@api("PATCH /rest/v1/{table}", "rows.update")
def update(w: World, _: Params, table: str) -> Response:
    with as_caller(w, w.scratch["claims"]) as connection:
        call, row = Call(w, connection, table), next(iter(_rows(w)), {})
        if not (columns := call.known(list(row))):
            return call.answer(SQL(""), call.target, table, [("limit", "0")])
        statement = SQL("UPDATE {0} SET ({1}) = (SELECT {1} FROM {2}) {3}")
        return call.write(
            statement.format(call.target, SQL(", ").join(columns), call.record(row), call.filtered("UPDATE")), 200
        )


@api("DELETE /rest/v1/{table}", "rows.delete")
def delete(w: World, _: Params, table: str) -> Response:
    with as_caller(w, w.scratch["claims"]) as connection:
        call = Call(w, connection, table)
        call.shape()
        return call.write(SQL("DELETE FROM {} {}").format(call.target, call.filtered("DELETE")), 200)


@api("POST /rest/v1/rpc/{function}", "functions.call")
@api("GET /rest/v1/rpc/{function}", "functions.read")
@api("HEAD /rest/v1/rpc/{function}", "functions.count", kind="read")
def rpc(w: World, _: Params, function: str) -> Response:
    with as_caller(w, w.scratch["claims"]) as connection:
        call = Call(w, connection, function)
        if w.request.method == "POST":
            given, query = next(iter(_rows(w)), {}) if w.request.body.strip() else {}, call.pairs
        else:
            connection.execute("SET TRANSACTION READ ONLY")
            query = [p for p in call.pairs if p[0] in reading.NOT_FILTERS or re.match(r"[a-z]{2,10}\.|\(", p[1])]
            given = {name: text for name, text in call.pairs if (name, text) not in query}
        invocation, returns_set, returned, has_columns = _invocation(call, given)
        if has_columns:
            call.singular |= not returns_set
            prelude = SQL("WITH _result AS MATERIALIZED (SELECT * FROM {})").format(invocation)
            return call.answer(prelude, Identifier("_result"), returned, query)
        if returned == "void":
            connection.execute(SQL("SELECT {}").format(invocation))
            return Response(204)
        shape = "coalesce(json_agg(value), '[]')" if returns_set else "coalesce(to_json(value), 'null')"
        statement = SQL("SELECT {}::text FROM {} AS _result(value)").format(SQL(shape), invocation)
        return Response(
            200, {"content-type": "application/json"}, connection.execute(statement).fetchall()[0][0].encode()
        )


def _invocation(call: Call, given: dict[str, Any]) -> tuple[Composable, bool, str, bool]:
    """The call of the overload that takes these arguments, and what that returns."""
    for names, types, defaults, *returns in call.connection.execute(FUNCTIONS, (call.schema, call.name)).fetchall():
        if len(names) == len(types) and set(names[: len(names) - defaults]) <= given.keys() <= set(names):
            argument = SQL("{0} => (SELECT value FROM json_to_record({1}) AS _given(value {2}))")
            arguments = [
                argument.format(Identifier(name), _json({"value": given[name]}), SQL(kind))
                for name, kind in zip(names, types, strict=True)
                if name in given
            ]
            return SQL("{}({})").format(call.target, SQL(", ").join(arguments)), returns[0], returns[1], returns[2]
    signature = f"{call.schema}.{call.name}({', '.join(sorted(given))})"
    raise ApiError(404, "PGRST202", f"Could not find the function {signature} in the schema cache")
