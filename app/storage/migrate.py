"""Brings a database to this release's schema."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect

from app.data import data_dir
from app.storage.database import Database

if TYPE_CHECKING:
    from alembic.config import Config

_ADVISORY_LOCK = 0x7477696E


def is_current(database: Database) -> bool:
    """Revisions are numbered, so this needs no Alembic, which is slow to import.

    A later schema counts too: revisions only add, so that old processes keep working during an upgrade.
    """
    head = max(path.name[:4] for path in (data_dir("migrations") / "versions").glob("[0-9]*.py"))
    with database.read() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return False
        return (connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() or "") >= head


def upgrade(database: Database) -> None:
    """Safe to call from several processes at once."""
    if is_current(database):
        return
    from alembic import command

    with _alone(database) as connection:
        command.upgrade(alembic_config(connection), "head")


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(data_dir("migrations")).replace("%", "%%"))
    return config


@contextmanager
def _alone(database: Database) -> Iterator[Connection]:
    if not database.sqlite:
        with database.write() as connection:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
            yield connection
        return
    with open(f"{database.url.database}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with database.read() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with database.write() as connection:
            yield connection
