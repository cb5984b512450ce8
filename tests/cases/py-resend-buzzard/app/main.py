"""Choir bulletin: the secretary imports the roster and mails everyone."""

import logging
import os
import secrets
import sqlite3
import time
from contextlib import closing

import resend
from fastapi import Depends, FastAPI, Header, HTTPException
from pydantic import BaseModel, Field
from resend.exceptions import ResendError

resend.api_key = os.environ["RESEND_API_KEY"]
SENDER = os.environ.get("MAIL_FROM", "choir@example.com")
SECRETARY_TOKEN = os.environ["SECRETARY_TOKEN"]
DATABASE = os.environ.get("DATABASE_PATH", "choir.db")
BATCH_SIZE = 100
PAUSE = 0.6  # seconds between calls, to stay under Resend's rate limit

log = logging.getLogger("bulletin")


def query(sql, *args):
    with closing(sqlite3.connect(DATABASE)) as conn, conn:
        conn.row_factory = sqlite3.Row
        return [dict(row) for row in conn.execute(sql, args)]


query(
    "CREATE TABLE IF NOT EXISTS members"
    " (id INTEGER PRIMARY KEY, name TEXT, email TEXT UNIQUE, active INTEGER DEFAULT 1)"
)
query("CREATE TABLE IF NOT EXISTS bulletins (id TEXT PRIMARY KEY, subject TEXT, body TEXT)")
query("CREATE TABLE IF NOT EXISTS sent (bulletin_id TEXT, member_id INTEGER, PRIMARY KEY (bulletin_id, member_id))")


def secretary(authorization: str = Header("")):
    if not secrets.compare_digest(authorization, f"Bearer {SECRETARY_TOKEN}"):
        raise HTTPException(401, "secretary only")


app = FastAPI(dependencies=[Depends(secretary)])


class Member(BaseModel):
    name: str
    email: str  # as typed on the paper sign-up sheet


class Roster(BaseModel):
    members: list[Member]


class Bulletin(BaseModel):
    subject: str = Field(min_length=1)
    body: str = Field(min_length=1)


@app.post("/members/import", status_code=201)
def import_roster(roster: Roster):
    for member in roster.members:
        query("INSERT OR IGNORE INTO members (name, email) VALUES (?, ?)", member.name, member.email.strip().lower())
    return list_members()


@app.get("/members")
def list_members():
    return query("SELECT id, name, email FROM members WHERE active = 1 ORDER BY id")


@app.delete("/members/{member_id}", status_code=204)
def leave(member_id: int):
    query("UPDATE members SET active = 0 WHERE id = ?", member_id)


def compose(bulletin, member):
    return {
        "from": SENDER,
        "to": [member["email"]],
        "subject": bulletin["subject"],
        "text": f"Dear {member['name']},\n\n{bulletin['body']}",
    }


def mark_sent(bulletin, members):
    for member in members:
        query("INSERT OR IGNORE INTO sent VALUES (?, ?)", bulletin["id"], member["id"])


def deliver(bulletin):
    waiting = query(
        """SELECT * FROM members
           WHERE active = 1 AND id NOT IN (SELECT member_id FROM sent WHERE bulletin_id = ?)
           ORDER BY id""",
        bulletin["id"],
    )
    failed = []
    for start in range(0, len(waiting), BATCH_SIZE):
        if start:
            time.sleep(PAUSE)
        group = waiting[start : start + BATCH_SIZE]
        try:
            resend.Batch.send([compose(bulletin, member) for member in group])
        except ResendError as err:
            log.error("bulletin %s: batch failed: %s", bulletin["id"], err)
            failed += [member["email"] for member in group]
        else:
            mark_sent(bulletin, group)
    return {"id": bulletin["id"], "sent": len(waiting) - len(failed), "failed": failed}


@app.post("/bulletins", status_code=201)
def create_bulletin(body: Bulletin):
    bulletin = {"id": secrets.token_hex(6), "subject": body.subject, "body": body.body}
    query("INSERT INTO bulletins VALUES (?, ?, ?)", bulletin["id"], body.subject, body.body)
    return deliver(bulletin)


@app.post("/bulletins/{bulletin_id}/retry")
def retry_bulletin(bulletin_id: str):
    rows = query("SELECT * FROM bulletins WHERE id = ?", bulletin_id)
    if not rows:
        raise HTTPException(404, "no such bulletin")
    return deliver(rows[0])
