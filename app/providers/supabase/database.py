"""The Postgres behind a twin, and its errors as PostgREST words them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import orjson
import psycopg

from app.twin.refusals import ApiError, Refusal, not_modelled
from app.twin.world import World

Connection = psycopg.Connection[Any]

STATUS_BY_STATE = {"23503": 409, "23505": 409, "25006": 405, "42883": 404, "42P01": 404, "42P17": 500, "P0001": 400}
STATUS_BY_STATE |= {"21000": 500, "53400": 500, "57P01": 503}
STATUS_BY_CLASS = {"08": 503, "53": 503, "0L": 403, "0P": 403, "28": 403}
SERVER_FAULTS = ("09", "25", "2D", "38", "39", "3B", "40", "54", "55", "57", "58", "F0", "HV", "P0", "XX")


class Database:
    def __init__(self, sql: Any) -> None:
        self.sql = sql
        self._connection: Connection | None = None

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        if self._connection is None or self._connection.closed:
            self._connection = self.sql.connect()
            self._connection.prepare_threshold = None
        with self._connection.transaction():
            yield self._connection


ATTACHED: WeakKeyDictionary[World, Database] = WeakKeyDictionary()


@contextmanager
def as_caller(w: World, claims: Mapping[str, Any]) -> Iterator[Connection]:
    """A transaction in the caller's role, so that grants and row security apply."""
    if w not in ATTACHED:
        raise not_modelled("the Supabase REST interface outside a proof, where there is no database")
    if claims.get("role") not in ("anon", "authenticated", "service_role"):
        raise Refusal("bad_key")
    settings = "SELECT set_config('role', %s, true), set_config('request.jwt.claims', %s, true)"
    try:
        with ATTACHED[w].transaction() as connection:
            connection.execute(settings, (claims["role"], orjson.dumps(claims).decode()))
            yield connection
    except psycopg.Error as error:
        raise _translated(error, claims["role"]) from error


def _translated(error: psycopg.Error, role: str) -> ApiError:
    state, report = error.sqlstate, error.diag
    if not state:
        return ApiError(400 if isinstance(error, psycopg.DataError) else 503, "PGRST000", str(error))
    if state == "42501":
        status = 401 if role == "anon" else 403
    elif state.startswith("PT"):
        status = int(state[2:]) if state[2:].isdecimal() and 200 <= int(state[2:]) < 600 else 500
    else:
        usual = 500 if state.startswith(SERVER_FAULTS) else 400
        status = STATUS_BY_STATE.get(state) or STATUS_BY_CLASS.get(state[:2], usual)
    return ApiError(status, state, report.message_primary or "", detail=report.message_detail, hint=report.message_hint)
