import json
import os

from flask import Blueprint, abort, request
from svix.webhooks import Webhook, WebhookVerificationError

from .store import run

bp = Blueprint("events", __name__)

TEMPORARY = ("transient", "temporary")
SOFT_BOUNCE_LIMIT = 3


def stop(email, why):
    run("update resident set stopped = ? where email = ? and stopped is null", why, email)


def bounced(email, data):
    bounce = data.get("bounce") or {}
    kind = bounce.get("type", "").lower()
    if kind == "permanent":
        stop(email, "bounced")
    elif kind in TEMPORARY and bounce.get("subType") == "General":
        run("insert or ignore into soft_bounce values (?, ?)", email, data["email_id"])
        if len(run("select 1 from soft_bounce where email = ?", email)) >= SOFT_BOUNCE_LIMIT:
            stop(email, "kept bouncing")


def complained(email, data):
    stop(email, "complained")


HANDLERS = {"email.bounced": bounced, "email.complained": complained}


@bp.post("/events/resend")
def receive():
    payload = request.get_data()
    try:
        Webhook(os.environ["RESEND_WEBHOOK_SECRET"]).verify(payload, dict(request.headers))
    except (WebhookVerificationError, ValueError):
        abort(400)
    event = json.loads(payload)
    handler = HANDLERS.get(event["type"])
    if handler:
        for email in event["data"]["to"]:
            handler(email.lower(), event["data"])
    return "", 204
