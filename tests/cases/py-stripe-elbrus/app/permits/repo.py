import secrets
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass

from . import settings

GRACE_SECONDS = 24 * 3600


@dataclass
class Permit:
    ref: str
    plate: str
    email: str
    term: str
    status: str
    subscription_id: str | None
    paid_until: int | None

    @property
    def valid(self) -> bool:
        if self.status != "active" or self.paid_until is None:
            return False
        return time.time() < self.paid_until + GRACE_SECONDS


def _query(sql: str, *args) -> list[tuple]:
    with closing(sqlite3.connect(settings.DB_PATH)) as conn, conn:
        return conn.execute(sql, args).fetchall()


def migrate() -> None:
    _query(
        """CREATE TABLE IF NOT EXISTS permits (
            ref TEXT PRIMARY KEY, plate TEXT NOT NULL, email TEXT NOT NULL, term TEXT NOT NULL,
            status TEXT NOT NULL, subscription_id TEXT, paid_until INTEGER)"""
    )


def create(plate: str, email: str, term: str) -> Permit:
    ref = secrets.token_hex(12)
    _query("INSERT INTO permits VALUES (?, ?, ?, ?, 'awaiting_payment', NULL, NULL)", ref, plate, email, term)
    return Permit(ref, plate, email, term, "awaiting_payment", None, None)


def get(ref: str) -> Permit | None:
    rows = _query("SELECT * FROM permits WHERE ref = ?", ref)
    return Permit(*rows[0]) if rows else None


def for_plate(plate: str) -> list[Permit]:
    return [Permit(*row) for row in _query("SELECT * FROM permits WHERE plate = ?", plate)]


def record(ref: str, subscription_id: str, status: str, paid_until: int) -> None:
    _query(
        "UPDATE permits SET subscription_id = ?, status = ?, paid_until = ? WHERE ref = ?",
        subscription_id,
        status,
        paid_until,
        ref,
    )
