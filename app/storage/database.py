"""Connections and transactions, on SQLite or Postgres."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import orjson
from sqlalchemy import Connection, Table, create_engine, event, exc, make_url

from app.errors import BadInput
from app.storage.errors import Unavailable
from app.storage.turns import Turns

BUSY_SECONDS = 20
_POSTGRES_CONNECTIONS = 20


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.url = make_url(url)
        except exc.ArgumentError:
            raise _bad_url() from None
        self.sqlite = self.url.get_backend_name() == "sqlite"
        self.turns = Turns(1 if self.sqlite else _POSTGRES_CONNECTIONS)
        if self.sqlite:
            options: dict[str, Any] = {"connect_args": {"timeout": BUSY_SECONDS}, "max_overflow": 60}
        elif self.url.get_backend_name() in ("postgres", "postgresql"):
            self.url = self.url.set(drivername="postgresql+psycopg")
            patience = {"connect_timeout": 5, "keepalives_idle": 15, "tcp_user_timeout": 15_000}
            options = {
                "connect_args": patience,
                "pool_pre_ping": True,
                "pool_size": _POSTGRES_CONNECTIONS,
                "max_overflow": 0,
            }
        else:
            raise _bad_url()
        self.engine = create_engine(
            self.url,
            pool_timeout=10,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            **options,
        )
        driver_error = self.engine.dialect.loaded_dbapi.OperationalError
        self._outages: tuple[type[Exception], ...] = (
            exc.OperationalError,
            exc.InterfaceError,
            exc.TimeoutError,
            driver_error,
        )
        if self.sqlite:
            event.listen(self.engine, "connect", lambda connection, _: prepare_sqlite(connection))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with nullcontext() if self.sqlite else self.turns.held(BUSY_SECONDS), self.engine.connect() as connection:
                yield connection
        except self._outages as error:
            raise unavailable(getattr(error, "orig", error)) from error
        except exc.DataError as error:
            raise BadInput(cause="A value holds a NUL or is out of range.", next_step="Correct it.") from error

    @contextmanager
    def write(self, *, synced: bool = True) -> Iterator[Connection]:
        """One transaction. On SQLite it takes the write lock at once, so that what it reads stays true.

        Leave it not `synced` only if it would be done again after a power cut, as a lease or a delivery is.
        """
        with self.turns.held(BUSY_SECONDS) if self.sqlite else nullcontext(), self.read() as connection:
            if self.sqlite:
                connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.begin()
            yield connection
            connection.commit()

    def close(self) -> None:
        self.engine.dispose()


def upsert(connection: Connection, table: Table) -> Any:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def prepare_sqlite(connection: sqlite3.Connection) -> None:
    connection.isolation_level = None
    # In WAL mode, NORMAL keeps every commit when a process dies. `Database.write` asks for more.
    for setting in ("synchronous = NORMAL", "fullfsync = ON", "foreign_keys = ON", "wal_autocheckpoint = 16000"):
        connection.execute(f"PRAGMA {setting}")


def unavailable(error: BaseException) -> Unavailable:
    if getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"):
        return Unavailable(
            cause="The database can't be used now (database or disk is full).",
            next_step="Make room on the disk that holds TWINPROOF_HOME. Nothing that was stored is lost.",
        )
    # SQLite's messages help. Postgres's name internal hosts.
    detail = f" ({error})" if isinstance(error, sqlite3.Error) else ""
    return Unavailable(cause=f"The database can't be used now{detail}.", next_step="Try again in a moment.")


def _bad_url() -> BadInput:
    return BadInput(
        cause="TWINPROOF_DATABASE_URL is not a Postgres or SQLite URL.",
        next_step="Write it as postgresql://user:password@host/database.",
    )
