import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Depends, Header, HTTPException


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    conn = sqlite3.connect(os.getenv("SCRIBE_DB", "scribe.db"), timeout=10)
    conn.row_factory = sqlite3.Row
    try:
        with conn:
            yield conn
    finally:
        conn.close()


def migrate() -> None:
    with transaction() as conn:
        conn.executescript(
            """
            CREATE TABLE IF NOT EXISTS account (
                id INTEGER PRIMARY KEY, email TEXT UNIQUE NOT NULL,
                api_key TEXT UNIQUE NOT NULL, minutes INTEGER NOT NULL DEFAULT 0
            );
            CREATE TABLE IF NOT EXISTS topup (
                session_id TEXT PRIMARY KEY, account_id INTEGER NOT NULL, minutes INTEGER NOT NULL,
                quoted_cents INTEGER NOT NULL, paid_cents INTEGER, state TEXT NOT NULL DEFAULT 'open'
            );
            CREATE TABLE IF NOT EXISTS transcript (
                id INTEGER PRIMARY KEY, account_id INTEGER NOT NULL, title TEXT NOT NULL,
                minutes INTEGER NOT NULL, state TEXT NOT NULL DEFAULT 'queued'
            );
            """
        )


def current_account(x_api_key: Annotated[str, Header()] = "") -> dict:
    with transaction() as conn:
        row = conn.execute("SELECT * FROM account WHERE api_key = ?", (x_api_key,)).fetchone()
    if row is None:
        raise HTTPException(401, "Unknown API key")
    return dict(row)


Account = Annotated[dict, Depends(current_account)]
