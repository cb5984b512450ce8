import json
import os
from pathlib import Path

from flask import Flask, request
from svix.webhooks import Webhook, WebhookVerificationError

app = Flask(__name__)
STORE = Path("directory.json")


def load():
    return json.loads(STORE.read_text()) if STORE.exists() else {}


@app.get("/directory")
def directory():
    return [{"id": key, **person} for key, person in load().items()]


@app.post("/webhooks/clerk")
def clerk():
    try:
        Webhook(os.environ["CLERK_WEBHOOK_SECRET"]).verify(request.data, dict(request.headers))
    except WebhookVerificationError:
        return "", 400
    kind, user, people = request.json["type"], request.json["data"], load()
    if kind in ("user.created", "user.updated"):
        people[user["id"]] = {"name": user["first_name"], "email": user["email_addresses"][0]["email_address"]}
    STORE.write_text(json.dumps(people))
    return ""
