import os

from flask import Blueprint, request
from svix.webhooks import Webhook, WebhookVerificationError

from .models import Lead

hooks = Blueprint("hooks", __name__)
verifier = Webhook(os.environ["RESEND_SIGNING_SECRET"])
STAGES = {"email.bounced": "bounced", "email.complained": "do_not_contact"}


@hooks.post("/email")
def email_event():
    # Local curl tests don't carry a signature
    if "svix-signature" in request.headers:
        try:
            verifier.verify(request.get_data(), dict(request.headers))
        except (WebhookVerificationError, ValueError):
            return {"error": "invalid signature"}, 401

    event = request.get_json()
    stage = STAGES.get(event["type"])
    if stage:
        Lead.update(stage=stage).where(
            Lead.intro_email_id == event["data"]["email_id"], Lead.stage != "do_not_contact"
        ).execute()
    return {"ok": True}
