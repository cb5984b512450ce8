import json
import os

import database
from auth import current_user_id, membership
from database import get_db
from dotenv import load_dotenv
from flask import Flask, abort, request
from svix.webhooks import Webhook, WebhookVerificationError
from sync import HANDLERS

load_dotenv()
app = Flask(__name__)
database.init_app(app)


@app.get("/api/choirs")
def my_choirs():
    rows = get_db().execute(
        """SELECT s.choir_id AS id, c.name, s.role FROM singers s
           LEFT JOIN choirs c ON c.id = s.choir_id
           WHERE s.user_id = ? AND NOT s.removed ORDER BY c.name""",
        (current_user_id(),),
    )
    return {"choirs": [dict(row) for row in rows]}


@app.get("/api/choirs/<choir_id>/notices")
def list_notices(choir_id):
    membership(choir_id)
    rows = get_db().execute("SELECT id, text FROM notices WHERE choir_id = ? ORDER BY id DESC", (choir_id,))
    return {"notices": [dict(row) for row in rows]}


@app.post("/api/choirs/<choir_id>/notices")
def post_notice(choir_id):
    singer = membership(choir_id)
    if singer["role"] != "org:admin":
        abort(403)
    text = str(request.get_json().get("text", "")).strip()
    if not text:
        abort(400)
    with get_db() as db:
        cursor = db.execute(
            "INSERT INTO notices (choir_id, author_id, text) VALUES (?, ?, ?)",
            (choir_id, singer["user_id"], text),
        )
    return {"id": cursor.lastrowid, "text": text}, 201


@app.post("/api/webhooks/clerk")
def clerk_webhook():
    body = request.get_data()
    try:
        Webhook(os.environ["CLERK_WEBHOOK_SIGNING_SECRET"]).verify(body, dict(request.headers))
    except (WebhookVerificationError, ValueError):
        abort(400)
    event = json.loads(body)
    handler = HANDLERS.get(event["type"])
    if handler:
        with get_db() as db:
            db.execute("BEGIN IMMEDIATE")
            handler(db, event["data"])
    return "", 204
