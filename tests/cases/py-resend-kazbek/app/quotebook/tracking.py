import json

import resend
from flask import Blueprint, abort, current_app, request
from sqlalchemy.dialects.sqlite import insert

from .models import PROGRESS, MailEvent, Quote, db, now

bp = Blueprint("tracking", __name__)

TRACKED = {f"email.{kind}": kind for kind in PROGRESS}


def verified_event():
    payload = request.get_data(as_text=True)
    headers = {name: request.headers.get(f"svix-{name}", "") for name in ("id", "timestamp", "signature")}
    try:
        resend.Webhooks.verify(
            {"payload": payload, "headers": headers, "webhook_secret": current_app.config["RESEND_WEBHOOK_SECRET"]}
        )
    except ValueError:
        abort(400, "Bad signature")
    return headers["id"], json.loads(payload)


@bp.post("/webhooks/resend")
def receive():
    delivery_id, event = verified_event()
    kind = TRACKED.get(event["type"])
    if kind is None:
        return {"ok": True}

    email_id = event["data"]["email_id"]
    db.session.execute(insert(MailEvent).values(id=delivery_id, email_id=email_id, kind=kind).on_conflict_do_nothing())
    quote = db.session.execute(db.select(Quote).filter_by(email_id=email_id)).scalar_one()
    quote.last_activity = now()
    db.session.commit()
    return {"ok": True}
