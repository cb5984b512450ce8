import os
import sqlite3

from flask import g

DB_FILE = os.getenv("DB_FILE", "club.db")


def db():
    if "db" not in g:
        g.db = sqlite3.connect(DB_FILE, timeout=15)
        g.db.row_factory = sqlite3.Row
    return g.db


def close(_=None):
    c = g.pop("db", None)
    if c:
        c.close()


def setup():
    c = sqlite3.connect(DB_FILE)
    c.executescript("""
    create table if not exists drinkers (id integer primary key, email text, address text,
        grind text, bags integer, customer text);
    create table if not exists parcels (id integer primary key, drinker_id integer, invoice text,
        bags integer, grind text, state text default 'to_pack', made text default current_timestamp);
    create table if not exists seen (event text primary key);
    """)
    c.close()
