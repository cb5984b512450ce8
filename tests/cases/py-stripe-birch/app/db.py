import os
import sqlite3
from contextlib import contextmanager

PATH = os.environ.get("FARM_DB", "farm.db")

SCHEMA = """
create table if not exists accounts (
    id text primary key, api_key text unique, email text, customer text unique, reload_cents integer
);
create table if not exists ledger (ref text primary key, account text, cents integer, note text);
create table if not exists reloads (account text primary key, invoice text);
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
