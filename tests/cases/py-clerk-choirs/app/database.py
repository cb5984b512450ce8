import os
import sqlite3
from contextlib import closing
from pathlib import Path

from flask import g


def _open():
    conn = sqlite3.connect(os.getenv("DATABASE_PATH", "choirs.sqlite3"), timeout=10)
    conn.row_factory = sqlite3.Row
    return conn


def get_db():
    if "db" not in g:
        g.db = _open()
    return g.db


def init_app(app):
    with closing(_open()) as conn:
        conn.executescript(Path(__file__).with_name("schema.sql").read_text())

    @app.teardown_appcontext
    def close_db(_error):
        if "db" in g:
            g.pop("db").close()
