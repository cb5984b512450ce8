import os
import sqlite3
from contextlib import contextmanager

TABLES = """
create table if not exists walking_group (
    id integer primary key,
    name text not null,
    leader_name text not null,
    leader_phone text not null,
    leader_key text not null
);
create table if not exists walker (
    id integer primary key,
    group_id integer not null references walking_group(id),
    name text not null,
    phone text not null,
    texts integer not null default 1,
    last_texted_at real not null default 0,
    unique (group_id, phone)
);
create table if not exists reply (
    sid text primary key,
    walker_id integer not null references walker(id),
    body text not null,
    relayed integer not null default 0
);
"""


@contextmanager
def connect():
    db = sqlite3.connect(os.environ.get("DB_PATH", "walks.db"), isolation_level=None, timeout=10)
    db.row_factory = sqlite3.Row
    try:
        yield db
    finally:
        db.close()


def init():
    with connect() as db:
        db.executescript(TABLES)
