import os
import sqlite3
from contextlib import contextmanager

SCHEMA = """
CREATE TABLE IF NOT EXISTS members (
    id INTEGER PRIMARY KEY,
    email TEXT NOT NULL UNIQUE,
    password TEXT NOT NULL,
    hours INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS purchases (member_id INTEGER NOT NULL, checkout_id TEXT NOT NULL, hours INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS stripe_events (id TEXT PRIMARY KEY);
"""


@contextmanager
def transaction():
    conn = sqlite3.connect(os.getenv("DARKROOM_DB", "darkroom.db"), timeout=15)
    conn.row_factory = sqlite3.Row
    try:
        with conn:
            conn.execute("BEGIN IMMEDIATE")
            yield conn
    finally:
        conn.close()


with transaction() as conn:
    conn.executescript(SCHEMA)
