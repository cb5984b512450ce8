import json
import os

import stripe
from flask import Blueprint, request
from store import db

bp = Blueprint("hooks", __name__)

# added invoice.paid in March, people who pay by bank transfer weren't getting coffee
PAID = ("invoice.payment_succeeded", "invoice.paid")


def queue_parcel(inv):
    who = db().execute("select * from drinkers where customer=?", (inv["customer"],)).fetchone()
    if who is None:
        print("invoice isn't for a club member", inv["id"])
        return
    db().execute(
        "insert into parcels (drinker_id, invoice, bags, grind) values (?,?,?,?)",
        (who["id"], inv["id"], who["bags"], who["grind"]),
    )


@bp.post("/hooks/stripe")
def incoming():
    try:
        stripe.Webhook.construct_event(
            request.data, request.headers.get("Stripe-Signature", ""), os.environ["STRIPE_WEBHOOK_SECRET"]
        )
    except (ValueError, stripe.SignatureVerificationError):
        return "nope", 400
    ev = json.loads(request.data)
    with db():
        fresh = db().execute("insert or ignore into seen values (?)", (ev["id"],)).rowcount
        if fresh and ev["type"] in PAID:
            queue_parcel(ev["data"]["object"])
    return "ok"
