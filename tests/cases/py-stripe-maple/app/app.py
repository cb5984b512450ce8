import json
import math
import os
import secrets

import config
import db
import stripe
from events import HANDLERS
from flask import Flask, abort, jsonify, request

stripe.api_key = config.STRIPE_API_KEY
app = Flask(__name__)


def me():
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    return db.one("SELECT * FROM users WHERE token = ?", token) or abort(401)


def minutes_left(user):
    return db.one("SELECT COALESCE(SUM(delta), 0) FROM minutes WHERE user_id = ?", user["id"])[0]


@app.get("/api/plans")
def plans():
    return jsonify({name: plan["minutes"] for name, plan in config.PLANS.items()})


@app.post("/api/register")
def register():
    email = request.json.get("email") or abort(400)
    if db.one("SELECT 1 FROM users WHERE email = ?", email):
        abort(409)
    token = secrets.token_hex(16)
    customer = stripe.Customer.create(email=email)
    db.run("INSERT INTO users (email, token, customer) VALUES (?, ?, ?)", email, token, customer.id)
    return jsonify(token=token), 201


@app.get("/api/account")
def account():
    user = me()
    return jsonify(email=user["email"], plan=user["plan"], minutes=minutes_left(user))


@app.post("/api/checkout")
def checkout():
    user, item = me(), request.json.get("item")
    if item == "pack":
        price = {"currency": "usd", "unit_amount": config.PACK["cents"], "product_data": {"name": "Extra minutes"}}
        params = {"mode": "payment", "line_items": [{"price_data": price, "quantity": 1}]}
    elif item in config.PLANS:
        if user["plan"]:
            return jsonify(error="You already have a plan"), 409
        params = {
            "mode": "subscription",
            "line_items": [{"price": config.PLANS[item]["price"], "quantity": 1}],
            "subscription_data": {"metadata": {"item": item}},
        }
    else:
        abort(400)
    session = stripe.checkout.Session.create(
        customer=user["customer"], metadata={"item": item}, success_url=f"{config.BASE_URL}/thanks", **params
    )
    return jsonify(url=session.url)


@app.post("/api/captions")
def caption():
    user, seconds = me(), request.json.get("seconds")
    if not isinstance(seconds, int) or seconds < 1:
        abort(400)
    cost = math.ceil(seconds / 60)
    if cost > minutes_left(user):
        return jsonify(error="Out of minutes"), 402
    job = secrets.token_hex(8)
    db.run("INSERT INTO minutes VALUES (?, ?, ?)", job, user["id"], -cost)
    return jsonify(job=job, minutes=minutes_left(user)), 202


@app.post("/api/stripe")
def webhook():
    try:
        stripe.Webhook.construct_event(request.data, request.headers.get("Stripe-Signature", ""), config.WEBHOOK_SECRET)
    except (ValueError, stripe.SignatureVerificationError):
        abort(400)
    event = json.loads(request.data)
    if handler := HANDLERS.get(event["type"]):
        handler(event["data"]["object"])
    return jsonify(received=True)


if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", 5000)))
