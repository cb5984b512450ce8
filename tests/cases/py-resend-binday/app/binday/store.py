import os
import sqlite3
from contextlib import closing


def run(sql, *values):
    with closing(sqlite3.connect(os.getenv("DATABASE_PATH", "binday.db"))) as conn, conn:
        conn.row_factory = sqlite3.Row
        return [dict(row) for row in conn.execute(sql, values)]


def prepare():
    run("create table if not exists resident (email text primary key, street text not null, stopped text)")
    run("create table if not exists soft_bounce (email text, email_id text, primary key (email, email_id))")
