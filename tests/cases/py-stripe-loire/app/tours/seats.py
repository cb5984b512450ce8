import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from .config import settings


class SoldOut(Exception):
    pass


@contextmanager
def tx() -> Iterator[sqlite3.Connection]:
    conn = sqlite3.connect(settings.db_path, timeout=10)
    conn.row_factory = sqlite3.Row
    try:
        with conn:
            conn.execute("BEGIN IMMEDIATE")
            yield conn
    finally:
        conn.close()


def migrate() -> None:
    with tx() as conn:
        conn.execute("CREATE TABLE IF NOT EXISTS sailings (id INTEGER PRIMARY KEY, name TEXT, capacity INTEGER)")
        conn.execute(
            """CREATE TABLE IF NOT EXISTS bookings (
                ref TEXT PRIMARY KEY, sailing_id INTEGER NOT NULL, email TEXT NOT NULL,
                seats INTEGER NOT NULL, state TEXT NOT NULL, session_id TEXT)"""
        )
        if conn.execute("SELECT 1 FROM sailings").fetchone() is None:
            conn.executemany(
                "INSERT INTO sailings (name, capacity) VALUES (?, ?)",
                [("Saturday sunrise", 8), ("Saturday sunset", 12)],
            )


AVAILABILITY = """
    SELECT s.id, s.name, s.capacity - COALESCE(SUM(b.seats), 0) AS seats_left
    FROM sailings s LEFT JOIN bookings b ON b.sailing_id = s.id AND b.state IN ('held', 'confirmed')
"""


def sailings() -> list[dict]:
    with tx() as conn:
        return [dict(row) for row in conn.execute(AVAILABILITY + " GROUP BY s.id")]


def add_sailing(name: str, capacity: int) -> int:
    with tx() as conn:
        return conn.execute("INSERT INTO sailings (name, capacity) VALUES (?, ?)", (name, capacity)).lastrowid


def hold(sailing_id: int, email: str, count: int) -> tuple[str, str]:
    with tx() as conn:
        sailing = conn.execute(AVAILABILITY + " WHERE s.id = ? GROUP BY s.id", (sailing_id,)).fetchone()
        if sailing is None:
            raise LookupError(sailing_id)
        if sailing["seats_left"] < count:
            raise SoldOut
        ref = secrets.token_hex(10)
        conn.execute("INSERT INTO bookings VALUES (?, ?, ?, ?, 'held', NULL)", (ref, sailing_id, email, count))
        return ref, sailing["name"]


def get(ref: str) -> dict | None:
    with tx() as conn:
        row = conn.execute("SELECT * FROM bookings WHERE ref = ?", (ref,)).fetchone()
        return dict(row) if row else None


def attach_session(ref: str, session_id: str) -> None:
    with tx() as conn:
        conn.execute("UPDATE bookings SET session_id = ? WHERE ref = ?", (session_id, ref))


def confirm(ref: str) -> None:
    with tx() as conn:
        conn.execute("UPDATE bookings SET state = 'confirmed' WHERE ref = ? AND state = 'held'", (ref,))


def release(ref: str) -> None:
    with tx() as conn:
        conn.execute("UPDATE bookings SET state = 'released' WHERE ref = ? AND state = 'held'", (ref,))


def passengers(sailing_id: int) -> list[dict]:
    with tx() as conn:
        sql = "SELECT ref, email, seats FROM bookings WHERE sailing_id = ? AND state = 'confirmed'"
        return [dict(row) for row in conn.execute(sql, (sailing_id,))]
