import os
from datetime import timedelta

from flask import Blueprint, request
from stripe import StripeClient

from gym.auth import current_member
from gym.models import Member, db

bp = Blueprint("billing", __name__)
client = StripeClient(os.environ["STRIPE_SECRET_KEY"])


@bp.post("/passes")
def buy_pass():
    checkout = client.v1.checkout.sessions.create(
        {
            "mode": "payment",
            "line_items": [{"price": os.environ["MONTH_PASS_PRICE"], "quantity": 1}],
            "client_reference_id": str(current_member().id),
            "success_url": "https://gym.example/welcome",
        }
    )
    return {"url": checkout.url}


@bp.post("/stripe")
def from_stripe():
    signature = request.headers.get("Stripe-Signature", "")
    try:
        event = client.construct_event(request.data, signature, os.environ["STRIPE_WEBHOOK_SECRET"])
    except Exception:
        return "", 400
    if event.type == "checkout.session.completed":
        member = db.session.get(Member, int(event.data.object.client_reference_id))
        member.valid_until += timedelta(days=30)
        db.session.commit()
    return ""
