import secrets

import stripe
from flask import Flask, abort, request

from . import giving
from .store import sql

app = Flask(__name__)


def donor():
    rows = sql("SELECT * FROM donors WHERE key = ?", request.headers.get("X-Donor-Key", ""))
    return rows[0] if rows else abort(401)


@app.errorhandler(stripe.StripeError)
def stripe_trouble(err):
    if isinstance(err, stripe.CardError):
        return {"error": err.user_message}, 402
    app.logger.error("stripe: %s", err)
    return {"error": "Our card processor is not answering"}, 502


@app.post("/donors")
def register():
    name, email = request.json.get("name"), request.json.get("email")
    if not name or not email:
        abort(400)
    if sql("SELECT 1 FROM donors WHERE email = ?", email):
        abort(409)
    key = "dk_" + secrets.token_urlsafe(16)
    customer = stripe.Customer.create(name=name, email=email)
    sql("INSERT INTO donors (name, email, key, customer) VALUES (?, ?, ?, ?)", name, email, key, customer.id)
    return {"key": key}, 201


@app.post("/gifts")
def gift():
    who, body = donor(), request.json
    cents = body.get("amount")
    if not isinstance(cents, int) or cents < 100 or not body.get("payment_method"):
        return {"error": "amount (100 cents or more) and payment_method"}, 400
    if body.get("cover_fees"):
        cents = giving.with_fees(cents)
    intent = giving.give(who, cents, body["payment_method"])
    if intent.status != "succeeded":
        return {"error": "Your bank wants to check this payment", "client_secret": intent.client_secret}, 402
    return {"reference": intent.id, "amount": cents}, 201


@app.get("/statement")
def statement():
    return giving.statement(donor())


@app.post("/dedications")
def dedicate():
    sql(
        "INSERT INTO dedications (donor_id, words) VALUES (?, ?)",
        donor()["id"],
        (request.json.get("words") or abort(400))[:140],
    )
    return {"ok": True}, 201


@app.get("/dedications")
def dedications():
    return [
        dict(r) for r in sql("SELECT name, words FROM dedications d JOIN donors ON donors.id = donor_id ORDER BY d.id")
    ]
