"""Prepaid transcription minutes."""

import math
import os
import secrets
import sqlite3

from flask import Flask, abort, g, jsonify, request
from paddle_billing.Notifications import Secret, Verifier

DATABASE = os.environ.get("DATABASE_PATH", "minutes.db")
PACKS = {
    "hour": {"price_id": os.environ["PADDLE_PRICE_HOUR"], "minutes": 60},
    "ten_hours": {"price_id": os.environ["PADDLE_PRICE_TEN_HOURS"], "minutes": 600},
}
MINUTES_BY_PRICE = {p["price_id"]: p["minutes"] for p in PACKS.values()}

app = Flask(__name__)

with sqlite3.connect(DATABASE) as setup:
    setup.executescript("""
        CREATE TABLE IF NOT EXISTS accounts (id TEXT PRIMARY KEY, email TEXT UNIQUE, api_key TEXT);
        CREATE TABLE IF NOT EXISTS ledger (
            id INTEGER PRIMARY KEY, account_id TEXT, minutes INTEGER, kind TEXT, reference TEXT);
    """)


def db():
    if "db" not in g:
        g.db = sqlite3.connect(DATABASE)
        g.db.row_factory = sqlite3.Row
    return g.db


@app.teardown_appcontext
def close_db(_exc):
    if "db" in g:
        g.db.close()


def current_account():
    key = request.headers.get("X-Api-Key", "")
    return db().execute("SELECT * FROM accounts WHERE api_key = ?", (key,)).fetchone() or abort(401)


def balance_of(account_id):
    return (
        db().execute("SELECT COALESCE(SUM(minutes), 0) FROM ledger WHERE account_id = ?", (account_id,)).fetchone()[0]
    )


@app.post("/accounts")
def create_account():
    email = str(request.json.get("email", "")).strip().lower()
    if "@" not in email:
        return jsonify(error="email required"), 400
    account = {"id": "acc_" + secrets.token_hex(6), "email": email, "api_key": secrets.token_urlsafe(24)}
    try:
        with db() as conn:
            conn.execute("INSERT INTO accounts VALUES (:id, :email, :api_key)", account)
    except sqlite3.IntegrityError:
        return jsonify(error="already registered"), 409
    return jsonify(account), 201


@app.post("/checkout")
def checkout():
    """Arguments for Paddle.Checkout.open() in the browser."""
    account = current_account()
    pack = PACKS.get(request.json.get("pack", "hour")) or abort(400)
    return jsonify(
        token=os.environ.get("PADDLE_CLIENT_TOKEN"),
        items=[{"priceId": pack["price_id"], "quantity": 1}],
        customer={"email": account["email"]},
        customData={"account_id": account["id"]},
    )


@app.get("/balance")
def balance():
    return jsonify(minutes=balance_of(current_account()["id"]))


@app.post("/jobs")
def queue_job():
    account = current_account()
    seconds = request.json.get("seconds")
    if not isinstance(seconds, int) or seconds < 1:
        return jsonify(error="seconds must be a positive integer"), 400
    cost = math.ceil(seconds / 60)
    job_id = "job_" + secrets.token_hex(6)
    with db() as conn:
        conn.execute("BEGIN IMMEDIATE")
        if cost > balance_of(account["id"]):
            return jsonify(error="not enough minutes"), 402
        conn.execute(
            "INSERT INTO ledger (account_id, minutes, kind, reference) VALUES (?, ?, 'job', ?)",
            (account["id"], -cost, job_id),
        )
    return jsonify(id=job_id, minutes_used=cost, minutes_left=balance_of(account["id"])), 201


def credit_purchase(txn):
    account_id = (txn.get("custom_data") or {}).get("account_id")
    minutes = sum(MINUTES_BY_PRICE.get(i["price"]["id"], 0) * i["quantity"] for i in txn["items"])
    if not account_id or not minutes:
        return
    conn = db()
    with conn:
        conn.execute(
            "INSERT INTO ledger (account_id, minutes, kind, reference) VALUES (?, ?, 'purchase', ?)",
            (account_id, minutes, txn["id"]),
        )


@app.post("/paddle/webhook")
def paddle_webhook():
    try:
        genuine = Verifier().verify(request, Secret(os.environ["PADDLE_WEBHOOK_SECRET"]))
    except (ValueError, ConnectionRefusedError):
        genuine = False
    if not genuine:
        return jsonify(error="bad signature"), 400
    event = request.get_json()
    if event["event_type"] == "transaction.completed":
        credit_purchase(event["data"])
    return jsonify(ok=True)


if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", 5000)))
