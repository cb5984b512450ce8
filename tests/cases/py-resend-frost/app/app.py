import hmac
import json
import os
import re
import sqlite3
import time
import uuid

import resend
from flask import Flask, g, jsonify, request
from resend.exceptions import ResendError
from svix.webhooks import Webhook, WebhookVerificationError

PORT = int(os.environ.get("PORT", 3000))
APP_URL = os.environ.get("APP_URL", f"http://localhost:{PORT}")
DATABASE = os.environ.get("DATABASE_PATH", "frost.db")
MAIL_FROM = os.environ.get("MAIL_FROM", "Frost Watch <alerts@frost.example.com>")
ADMIN_TOKEN = os.environ["ADMIN_TOKEN"]
resend.api_key = os.environ["RESEND_API_KEY"]
verifier = Webhook(os.environ["RESEND_WEBHOOK_SECRET"])

REGIONS = ("valley", "hills", "coast")

app = Flask(__name__)

setup = sqlite3.connect(DATABASE)
setup.execute(
    "CREATE TABLE IF NOT EXISTS growers"
    " (id TEXT PRIMARY KEY, email TEXT UNIQUE NOT NULL, region TEXT NOT NULL, status TEXT NOT NULL)"
)
setup.close()


def db():
    if "db" not in g:
        g.db = sqlite3.connect(DATABASE)
        g.db.row_factory = sqlite3.Row
    return g.db


@app.teardown_appcontext
def close_db(_):
    if "db" in g:
        g.db.close()


def find_by_email(email):
    return db().execute("SELECT * FROM growers WHERE email = ?", (email,)).fetchone()


def send(grower, subject, text):
    footer = f"Your alerts: {APP_URL}/growers/{grower['id']}"
    for attempt in range(1, 4):
        try:
            resend.Emails.send(
                {"from": MAIL_FROM, "to": [grower["email"]], "subject": subject, "text": f"{text}\n\n{footer}"}
            )
            return True
        except ResendError as error:
            app.logger.warning("mail to grower %s failed: %s", grower["id"], error)
            if str(error.code) != "429":
                break
            time.sleep(attempt)
    return False


@app.post("/signup")
def signup():
    body = request.get_json()
    address = str(body.get("email", "")).strip()
    region = body.get("region", "valley")
    if not re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+", address) or region not in REGIONS:
        return jsonify(error="a valid email and region are required"), 400
    email = address.lower()
    with db() as conn:
        conn.execute(
            "INSERT INTO growers VALUES (?, ?, ?, 'active')"
            " ON CONFLICT (email) DO UPDATE SET region = excluded.region, status = 'active'",
            (uuid.uuid4().hex, email, region),
        )
    grower = find_by_email(email)
    if not send(grower, "Frost alerts are on", f"We will write when frost is forecast for the {region}."):
        return jsonify(error="we could not send your confirmation, try again"), 502
    return jsonify(dict(grower)), 201


@app.get("/growers/<grower_id>")
def show(grower_id):
    grower = db().execute("SELECT * FROM growers WHERE id = ?", (grower_id,)).fetchone()
    return jsonify(dict(grower)) if grower else (jsonify(error="no such grower"), 404)


@app.post("/growers/<grower_id>/unsubscribe")
def unsubscribe(grower_id):
    with db() as conn:
        conn.execute("UPDATE growers SET status = 'unsubscribed' WHERE id = ? AND status = 'active'", (grower_id,))
    return show(grower_id)


@app.post("/alerts")
def alert():
    if not ADMIN_TOKEN or not hmac.compare_digest(
        request.headers.get("Authorization", "").encode(), f"Bearer {ADMIN_TOKEN}".encode()
    ):
        return jsonify(error="staff only"), 401
    body = request.get_json()
    region, low = body.get("region", "valley"), body.get("low")
    if region not in REGIONS or not isinstance(low, (int, float)):
        return jsonify(error="region and low are required"), 400
    growers = db().execute("SELECT * FROM growers WHERE region = ? AND status = 'active'", (region,)).fetchall()
    sent = sum(
        send(grower, "Frost tonight", f"Expect {low} C in the {region}. Cover tender plants.") for grower in growers
    )
    return jsonify(sent=sent, failed=len(growers) - sent), 200 if sent == len(growers) else 502


@app.post("/webhooks/resend")
def webhook():
    try:
        verifier.verify(request.get_data(), dict(request.headers))
    except (ValueError, WebhookVerificationError):
        return jsonify(error="bad signature"), 400
    event = json.loads(request.get_data())
    data = event["data"]
    hard_bounce = event["type"] == "email.bounced" and data.get("bounce", {}).get("type", "Permanent") == "Permanent"
    if hard_bounce or event["type"] == "email.complained":
        status = "bounced" if hard_bounce else "complained"
        with db() as conn:
            conn.executemany(
                "UPDATE growers SET status = ? WHERE email = ?", [(status, to.lower()) for to in data["to"]]
            )
    return jsonify(received=True)


if __name__ == "__main__":
    app.run(port=PORT)
