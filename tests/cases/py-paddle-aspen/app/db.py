import os
import sqlite3
from contextlib import contextmanager

PATH = os.environ.get("TIDES_DB", "tides.db")

SCHEMA = """
create table if not exists users (id text primary key, email text unique, token text unique);
create table if not exists subscriptions (
    id text primary key, user_id text, plan text, status text, ends_at text, created_at real, changed_at real
);
"""


@contextmanager
def connect():
    con = sqlite3.connect(PATH, timeout=10)
    con.row_factory = sqlite3.Row
    try:
        yield con
        con.commit()
    finally:
        con.close()


def one(sql, *args):
    with connect() as con:
        return con.execute(sql, args).fetchone()


def rows(sql, *args):
    with connect() as con:
        return [dict(r) for r in con.execute(sql, args)]


def run(sql, *args):
    with connect() as con:
        return con.execute(sql, args).rowcount


with connect() as _con:
    _con.executescript(SCHEMA)
