import os
import sqlite3

from flask import g

SCHEMA = """
CREATE TABLE IF NOT EXISTS accounts (
    id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE, api_token TEXT NOT NULL UNIQUE
);
CREATE TABLE IF NOT EXISTS subscriptions (
    id TEXT PRIMARY KEY, account_id INTEGER NOT NULL, plan TEXT NOT NULL,
    status TEXT NOT NULL, as_of REAL NOT NULL
);
CREATE TABLE IF NOT EXISTS grants (
    subscription_id TEXT NOT NULL, account_id INTEGER NOT NULL, feature TEXT NOT NULL,
    PRIMARY KEY (subscription_id, feature)
);
CREATE TABLE IF NOT EXISTS shows (
    id INTEGER PRIMARY KEY, account_id INTEGER NOT NULL, title TEXT NOT NULL,
    private INTEGER NOT NULL DEFAULT 0, transcripts INTEGER NOT NULL DEFAULT 0
);
"""


def get_db():
    if "db" not in g:
        g.db = sqlite3.connect(os.environ.get("DATABASE_PATH", "castaway.db"), timeout=10)
        g.db.row_factory = sqlite3.Row
    return g.db


def init_app(app):
    @app.teardown_appcontext
    def close(_error):
        if "db" in g:
            g.pop("db").close()

    with app.app_context():
        get_db().executescript(SCHEMA)
