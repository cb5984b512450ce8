import os

import stripe
from flask import Flask

app = Flask(__name__)
stripe.api_key = os.getenv("STRIPE_SECRET_KEY")


@app.get("/mrr")
def mrr():
    subscriptions = stripe.Subscription.list(status="active", limit=100).data
    cents = sum(item.price.unit_amount * item.quantity for each in subscriptions for item in each["items"].data)
    return {"subscribers": len(subscriptions), "mrr": cents / 100}
