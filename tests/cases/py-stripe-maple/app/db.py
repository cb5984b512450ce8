import os
import sqlite3
from contextlib import contextmanager

PATH = os.environ.get("SQLITE_PATH", "captions.db")

SCHEMA = """
CREATE TABLE IF NOT EXISTS users (
    id INTEGER PRIMARY KEY, email TEXT UNIQUE, token TEXT, customer TEXT, plan TEXT, subscription TEXT
);
CREATE TABLE IF NOT EXISTS minutes (ref TEXT PRIMARY KEY, user_id INTEGER, delta INTEGER);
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
