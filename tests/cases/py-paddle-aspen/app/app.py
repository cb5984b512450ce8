import os
import secrets
from functools import wraps

import db
import subscriptions
from flask import Flask, request
from paddle_billing import Client, Environment, Options
from paddle_billing.Entities.Subscriptions import SubscriptionEffectiveFrom
from paddle_billing.Notifications import Secret, Verifier
from paddle_billing.Resources.Subscriptions.Operations import CancelSubscription

DAYS_AHEAD = {"free": 1, "coastal": 14, "offshore": 90}

env = Environment.PRODUCTION if os.getenv("PADDLE_ENV") == "production" else Environment.SANDBOX
paddle = Client(os.environ["PADDLE_API_KEY"], options=Options(env))
app = Flask(__name__)


def signed_in(view):
    @wraps(view)
    def wrapper(**kwargs):
        user = db.one("select * from users where token = ?", request.headers.get("X-Token", ""))
        return view(user, **kwargs) if user else ({"error": "sign in"}, 401)

    return wrapper


@app.get("/")
def index():
    return {"app": "Slackwater tide tables", "days_ahead": DAYS_AHEAD}


@app.post("/users")
def sign_up():
    email = request.get_json().get("email", "")
    user_id, token = secrets.token_hex(8), secrets.token_urlsafe(24)
    if "@" not in email or not db.run("insert or ignore into users values (?, ?, ?)", user_id, email, token):
        return {"error": "email missing or taken"}, 400
    return {"id": user_id, "token": token}, 201


@app.get("/account")
@signed_in
def account(user):
    sub = subscriptions.current(user["id"])
    shown = {key: sub[key] for key in ("id", "status", "ends_at")} if sub else None
    return {"email": user["email"], "plan": subscriptions.plan_of(user["id"]), "subscription": shown}


@app.get("/tides/<harbour>")
@signed_in
def tides(user, harbour):
    days = request.args.get("days", 1, type=int)
    if days > DAYS_AHEAD[subscriptions.plan_of(user["id"])]:
        return {"error": "upgrade to see that far ahead"}, 402
    first = sum(harbour.encode()) % 745
    return {"harbour": harbour, "high_water_minutes": [(first + 50 * day) % 745 for day in range(days)]}


@app.post("/checkout/<plan>")
@signed_in
def checkout(user, plan):
    """What the page hands to Paddle.Checkout.open()."""
    if plan not in subscriptions.PRICES:
        return {"error": "no such plan"}, 404
    sub = subscriptions.current(user["id"])
    if sub and sub["status"] in subscriptions.LIVE and not sub["ends_at"]:
        return {"error": "cancel your current plan first"}, 409
    return {
        "items": [{"priceId": subscriptions.PRICES[plan], "quantity": 1}],
        "customer": {"email": user["email"]},
        "customData": {"user_id": user["id"]},
    }


@app.post("/cancel")
@signed_in
def cancel(user):
    sub = subscriptions.current(user["id"])
    if not sub or sub["status"] not in subscriptions.LIVE or sub["ends_at"]:
        return {"error": "nothing to cancel"}, 409
    paddle.subscriptions.cancel(sub["id"], CancelSubscription(SubscriptionEffectiveFrom.NextBillingPeriod))
    return {"message": "Cancelled. You keep your plan until the end of the period you paid for."}


@app.post("/paddle")
def webhook():
    if not Verifier().verify(request, Secret(os.environ["PADDLE_WEBHOOK_SECRET"])):
        return {"error": "bad signature"}, 400
    event = request.get_json()
    if event["event_type"].startswith("subscription."):
        subscriptions.record(event)
    return {"ok": True}


if __name__ == "__main__":
    app.run(port=int(os.getenv("PORT", "5000")))
