import os
import sqlite3
from contextlib import closing

PATH = os.getenv("WAITLIST_DB", "waitlist.db")


def query(sql, *args):
    with closing(sqlite3.connect(PATH, timeout=10)) as conn, conn:
        conn.row_factory = sqlite3.Row
        return [dict(r) for r in conn.execute(sql, args).fetchall()]


def one(sql, *args):
    rows = query(sql, *args)
    return rows[0] if rows else None


def setup():
    query("""create table if not exists party (
        id integer primary key autoincrement,
        name text not null,
        phone text not null,
        size integer not null,
        state text not null default 'waiting')""")
    query("""create table if not exists page (
        id integer primary key autoincrement,
        party_id integer not null,
        sid text,
        status text not null default 'queued',
        error_code text)""")
