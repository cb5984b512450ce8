import os
import sqlite3
from contextlib import closing


def sql(statement, *args):
    with closing(sqlite3.connect(os.environ.get("DONOR_DB", "donors.db"))) as conn, conn:
        conn.row_factory = sqlite3.Row
        return conn.execute(statement, args).fetchall()


sql("CREATE TABLE IF NOT EXISTS donors (id INTEGER PRIMARY KEY, name TEXT, email TEXT UNIQUE, key TEXT, customer TEXT)")
sql("CREATE TABLE IF NOT EXISTS dedications (id INTEGER PRIMARY KEY, donor_id INTEGER, words TEXT)")
