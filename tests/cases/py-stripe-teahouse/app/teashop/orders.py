import os

import psycopg
from psycopg.rows import dict_row


def _connect():
    return psycopg.connect(os.environ["DATABASE_URL"], row_factory=dict_row)


def create_table():
    with _connect() as conn:
        conn.execute(
            """CREATE TABLE IF NOT EXISTS orders (
                   code text PRIMARY KEY,
                   email text NOT NULL,
                   tea text NOT NULL,
                   tins integer NOT NULL,
                   currency text NOT NULL,
                   total numeric(12, 2) NOT NULL,
                   session_id text NOT NULL UNIQUE,
                   paid boolean NOT NULL DEFAULT false
               )"""
        )


def add(code, email, tea, tins, currency, total, session_id):
    with _connect() as conn:
        conn.execute(
            "INSERT INTO orders (code, email, tea, tins, currency, total, session_id)"
            " VALUES (%s, %s, %s, %s, %s, %s, %s)",
            (code, email, tea, tins, currency, total, session_id),
        )


def find(code):
    with _connect() as conn:
        return conn.execute("SELECT * FROM orders WHERE code = %s", (code,)).fetchone()


def mark_paid(session_id):
    with _connect() as conn:
        conn.execute("UPDATE orders SET paid = true WHERE session_id = %s", (session_id,))
