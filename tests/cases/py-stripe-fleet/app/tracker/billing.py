import os

import stripe
from flask import Blueprint, abort, request

from . import store
from .fleets import current_fleet

billing = Blueprint("billing", __name__)
stripe.api_key = os.environ["STRIPE_SECRET_KEY"]


@billing.errorhandler(stripe.StripeError)
def unavailable(_exc):
    return {"error": "Billing is unavailable"}, 503


@billing.post("/fleet/checkout")
def checkout():
    fleet_id = current_fleet()
    count = request.get_json().get("vehicles", 1)
    if not isinstance(count, int) or count < 1:
        abort(400, "vehicles must be a positive number")
    session = stripe.checkout.Session.create(
        mode="subscription",
        line_items=[{"price": os.environ["STRIPE_VEHICLE_PRICE"], "quantity": count}],
        subscription_data={"metadata": {"fleet_id": fleet_id, "vehicles": str(count)}},
        success_url="https://fleet.example.com/settings",
    )
    return {"url": session.url}


def sync(subscription_id):
    with store.lock(f"lock:{subscription_id}", timeout=60):
        sub = stripe.Subscription.retrieve(subscription_id).to_dict()
        fleet_id = sub["metadata"].get("fleet_id")
        if not fleet_id:
            return
        vehicles = int(sub["metadata"]["vehicles"])
        live = sub["status"] in ("active", "trialing", "past_due")
        store.hset(f"fleet:{fleet_id}:plans", subscription_id, vehicles if live else 0)


@billing.post("/stripe/events")
def events():
    signature = request.headers.get("Stripe-Signature", "")
    try:
        event = stripe.Webhook.construct_event(request.data, signature, os.environ["STRIPE_WEBHOOK_SECRET"])
    except (ValueError, stripe.SignatureVerificationError):
        abort(400)
    if event.type.startswith("customer.subscription."):
        sync(event.data.object.id)
    return {"received": True}
