"""The choir's register: who sings, and which notices have reached them."""

import os
import secrets
import sqlite3
from contextlib import closing

SECTIONS = ("soprano", "alto", "tenor", "bass")


class Register:
    def __init__(self, path=None):
        self.path = path or os.environ.get("CHOIR_DB", "choir.db")
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript("""
                CREATE TABLE IF NOT EXISTS singers (
                    id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT NOT NULL UNIQUE,
                    section TEXT NOT NULL, leave_code TEXT NOT NULL, wants_mail INTEGER NOT NULL DEFAULT 1);
                CREATE TABLE IF NOT EXISTS notices (
                    id INTEGER PRIMARY KEY, subject TEXT NOT NULL, body TEXT NOT NULL, section TEXT);
                CREATE TABLE IF NOT EXISTS deliveries (
                    notice_id INTEGER, singer_id INTEGER, state TEXT NOT NULL, detail TEXT,
                    PRIMARY KEY (notice_id, singer_id));
            """)

    def _run(self, sql, params=()):
        with closing(sqlite3.connect(self.path)) as db, db:
            db.row_factory = sqlite3.Row
            cursor = db.execute(sql, params)
            return cursor, [dict(row) for row in cursor.fetchall()]

    def add_singer(self, name, email, section):
        cursor, _ = self._run(
            "INSERT OR IGNORE INTO singers (name, email, section, leave_code) VALUES (?, ?, ?, ?)",
            (name, email, section, secrets.token_urlsafe(16)),
        )
        return cursor.rowcount

    def singers(self):
        return self._run("SELECT id, name, email, section, wants_mail FROM singers ORDER BY id")[1]

    def stop_mail(self, leave_code):
        return self._run("UPDATE singers SET wants_mail = 0 WHERE leave_code = ?", (leave_code,))[0].rowcount

    def add_notice(self, subject, body, section):
        cursor, _ = self._run("INSERT INTO notices (subject, body, section) VALUES (?, ?, ?)", (subject, body, section))
        return cursor.lastrowid

    def notice(self, notice_id):
        rows = self._run("SELECT * FROM notices WHERE id = ?", (notice_id,))[1]
        return rows[0] if rows else None

    def still_to_reach(self, notice):
        return self._run(
            """
            SELECT * FROM singers
            WHERE wants_mail AND (:section IS NULL OR section = :section)
              AND id NOT IN (SELECT singer_id FROM deliveries WHERE notice_id = :id AND state = 'sent')
            ORDER BY id""",
            {"id": notice["id"], "section": notice["section"]},
        )[1]

    def record(self, notice, singer, state, detail):
        self._run("INSERT OR REPLACE INTO deliveries VALUES (?, ?, ?, ?)", (notice["id"], singer["id"], state, detail))

    def report(self, notice):
        rows = self._run(
            """
            SELECT s.email, d.state, d.detail FROM deliveries d JOIN singers s ON s.id = d.singer_id
            WHERE d.notice_id = ? ORDER BY s.id""",
            (notice["id"],),
        )[1]
        return {
            "id": notice["id"],
            "subject": notice["subject"],
            "sent": [r["email"] for r in rows if r["state"] == "sent"],
            "failed": [{"email": r["email"], "reason": r["detail"]} for r in rows if r["state"] == "failed"],
        }
