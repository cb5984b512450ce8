"""Text alerts for parents when a school bus runs late, and an inbox for their replies."""

import hmac
import os
import re
import sqlite3
from contextlib import closing
from functools import wraps

from flask import Flask, Response, abort, g, request
from twilio.base.exceptions import TwilioRestException
from twilio.request_validator import RequestValidator
from twilio.rest import Client
from twilio.twiml.messaging_response import MessagingResponse

DATABASE = os.environ.get("DATABASE", "buses.db")
PUBLIC_URL = os.environ.get("PUBLIC_URL", "http://localhost:5000").rstrip("/")
FROM_NUMBER = os.environ["TWILIO_FROM_NUMBER"]
OFFICE_TOKEN = os.environ["OFFICE_TOKEN"]

OPT_IN_WORDS = {"start", "unstop", "yes"}

SCHEMA = """
CREATE TABLE IF NOT EXISTS parents (
    phone TEXT PRIMARY KEY, name TEXT NOT NULL, subscribed INTEGER NOT NULL DEFAULT 1
);
CREATE TABLE IF NOT EXISTS riders (
    phone TEXT NOT NULL, child TEXT NOT NULL, route TEXT NOT NULL, PRIMARY KEY (phone, child)
);
CREATE TABLE IF NOT EXISTS inbound (
    sid TEXT PRIMARY KEY, phone TEXT NOT NULL, body TEXT NOT NULL, kind TEXT NOT NULL
);
"""

app = Flask(__name__)
twilio = Client(os.environ["TWILIO_ACCOUNT_SID"], os.environ["TWILIO_AUTH_TOKEN"])
validator = RequestValidator(os.environ["TWILIO_AUTH_TOKEN"])

with closing(sqlite3.connect(DATABASE)) as setup:
    setup.executescript(SCHEMA)


def db():
    if "db" not in g:
        g.db = sqlite3.connect(DATABASE, timeout=10)
        g.db.row_factory = sqlite3.Row
    return g.db


@app.teardown_appcontext
def close_db(_error):
    if "db" in g:
        g.pop("db").close()


def office_only(view):
    @wraps(view)
    def guarded(**kwargs):
        given = request.headers.get("Authorization", "")
        if not hmac.compare_digest(given.encode(), f"Bearer {OFFICE_TOKEN}".encode()):
            abort(401)
        return view(**kwargs)

    return guarded


@app.get("/health")
def health():
    return {"ok": True}


@app.post("/riders")
@office_only
def add_rider():
    data = request.get_json(silent=True) or {}
    phone, parent, child, route = (str(data.get(k, "")).strip() for k in ("phone", "parent", "child", "route"))
    if not (re.fullmatch(r"\+\d{8,15}", phone) and parent and child and route):
        return {"error": "phone (E.164), parent, child and route are required"}, 400
    with db() as conn:
        conn.execute("INSERT OR IGNORE INTO parents (phone, name) VALUES (?, ?)", (phone, parent))
        conn.execute("INSERT OR REPLACE INTO riders VALUES (?, ?, ?)", (phone, child, route))
    return {"phone": phone, "child": child, "route": route}, 201


@app.get("/parents")
@office_only
def parents():
    rows = db().execute("SELECT * FROM parents ORDER BY name")
    return {"parents": [{**dict(row), "subscribed": bool(row["subscribed"])} for row in rows]}


@app.get("/inbox")
@office_only
def inbox():
    rows = db().execute("SELECT phone, body FROM inbound WHERE kind = 'message' ORDER BY rowid DESC")
    return {"messages": [dict(row) for row in rows]}


@app.post("/routes/<route>/alerts")
@office_only
def send_alert(route):
    text = str((request.get_json(silent=True) or {}).get("text", "")).strip()
    if not 0 < len(text) <= 280:
        return {"error": "text must be 1 to 280 characters"}, 400
    rows = (
        db()
        .execute(
            "SELECT DISTINCT phone FROM riders JOIN parents USING (phone) WHERE route = ? AND subscribed",
            (route,),
        )
        .fetchall()
    )
    sent, failed = [], []
    for row in rows:
        try:
            twilio.messages.create(to=row["phone"], from_=FROM_NUMBER, body=f"Bus {route}: {text}")
            sent.append(row["phone"])
        except TwilioRestException as error:
            app.logger.warning("alert to %s failed: %s", row["phone"], error.code)
            failed.append({"phone": row["phone"], "code": error.code})
    return {"sent": sent, "failed": failed}, 502 if failed else 200


def classify(body):
    word = body.strip().lower()
    if word in OPT_IN_WORDS:
        return "opt_in"
    if "stop" in word:
        return "opt_out"
    return "message"


@app.post("/twilio/sms")
def incoming_sms():
    signature = request.headers.get("X-Twilio-Signature", "")
    if not validator.validate(PUBLIC_URL + request.path, request.form, signature):
        abort(403)
    phone, body = request.form["From"], request.form.get("Body", "")
    kind = classify(body)
    with db() as conn:
        fresh = conn.execute(
            "INSERT OR IGNORE INTO inbound VALUES (?, ?, ?, ?)",
            (request.form["MessageSid"], phone, body, kind),
        ).rowcount
        if fresh and kind != "message":
            conn.execute("UPDATE parents SET subscribed = ? WHERE phone = ?", (kind == "opt_in", phone))
    reply = MessagingResponse()
    # Twilio answers the keywords itself.
    if fresh and kind == "message":
        reply.message("Thanks, the transport office has your message.")
    return Response(str(reply), mimetype="text/xml")


if __name__ == "__main__":
    app.run(host="0.0.0.0", port=int(os.environ.get("PORT", 5000)))
