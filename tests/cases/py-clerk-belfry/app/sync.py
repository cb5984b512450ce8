import json
import os

from flask import Blueprint, abort, request
from models import Ringer, db
from svix.webhooks import Webhook, WebhookVerificationError

bp = Blueprint("sync", __name__)
HANDLERS = {}


def on(kind):
    def register(handler):
        HANDLERS[kind] = handler
        return handler

    return register


def from_clerk(membership):
    return Ringer(
        id=membership["id"],
        tower=membership["organization"]["id"],
        user=membership["public_user_data"]["user_id"],
        role=membership["role"],
        changed=membership["updated_at"],
    )


@on("organizationMembership.created")
def enrol(membership):
    if db.session.get(Ringer, membership["id"]) is None:
        db.session.add(from_clerk(membership))


@on("organizationMembership.deleted")
def strike_off(membership):
    ringer = db.session.get(Ringer, membership["id"]) or from_clerk(membership)
    ringer.gone = True
    db.session.add(ringer)


@bp.post("/clerk/events")
def receive():
    body = request.get_data()
    try:
        Webhook(os.environ["CLERK_WEBHOOK_SIGNING_SECRET"]).verify(body, dict(request.headers))
    except (WebhookVerificationError, ValueError):
        abort(400)
    event = json.loads(body)
    if event["type"] in HANDLERS:
        HANDLERS[event["type"]](event["data"])
        db.session.commit()
    return "", 204
