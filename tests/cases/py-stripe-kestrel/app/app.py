"""Picture framing workshop: staff write up an order, the customer pays from a link."""

import hmac
import os
import secrets
import sqlite3

import stripe
from flask import Flask, abort, g, jsonify, request

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
STAFF_TOKEN = os.environ["STAFF_TOKEN"]
DATABASE = os.environ.get("DATABASE_PATH", "framing.db")

app = Flask(__name__)

with sqlite3.connect(DATABASE) as setup:
    setup.execute(
        """CREATE TABLE IF NOT EXISTS orders (
            id TEXT PRIMARY KEY,
            email TEXT NOT NULL,
            description TEXT NOT NULL,
            total_cents INTEGER NOT NULL,
            status TEXT NOT NULL DEFAULT 'pending',
            intent_id TEXT
        )"""
    )


def db():
    if "db" not in g:
        g.db = sqlite3.connect(DATABASE, isolation_level=None)
        g.db.row_factory = sqlite3.Row
    return g.db


@app.teardown_appcontext
def close_db(_exc):
    if "db" in g:
        g.db.close()


def require_staff():
    if not hmac.compare_digest(request.headers.get("Authorization", ""), f"Bearer {STAFF_TOKEN}"):
        abort(401)


def load(order_id):
    return db().execute("SELECT * FROM orders WHERE id = ?", (order_id,)).fetchone() or abort(404)


def show(order_id):
    order = load(order_id)
    return {key: order[key] for key in ("id", "description", "total_cents", "status")}


def read_total(body):
    total = body.get("total_cents")
    if not isinstance(total, int) or total < 100:
        abort(400, "total_cents must be at least 100")
    return total


@app.post("/orders")
def create_order():
    require_staff()
    body = request.get_json()
    if not body.get("email") or not body.get("description"):
        abort(400, "email and description are required")
    order_id = secrets.token_urlsafe(12)
    db().execute(
        "INSERT INTO orders (id, email, description, total_cents) VALUES (?, ?, ?, ?)",
        (order_id, body["email"], body["description"], read_total(body)),
    )
    return jsonify(show(order_id)), 201


@app.get("/orders/<order_id>")
def get_order(order_id):
    return jsonify(show(order_id))


@app.patch("/orders/<order_id>")
def reprice_order(order_id):
    require_staff()
    order = load(order_id)
    if order["status"] == "paid":
        return jsonify(error="a paid order can't be changed"), 409
    total = read_total(request.get_json())
    db().execute("UPDATE orders SET total_cents = ?, status = 'pending' WHERE id = ?", (total, order_id))
    return jsonify(show(order_id))


@app.post("/orders/<order_id>/pay")
def pay_order(order_id):
    order = load(order_id)
    if order["status"] == "paid":
        return jsonify(error="already paid"), 409
    payment_method = request.get_json().get("payment_method")
    if not payment_method:
        abort(400, "payment_method is required")

    try:
        # One intent per order, so that every attempt shows up together in the dashboard.
        if order["intent_id"]:
            intent = stripe.PaymentIntent.retrieve(order["intent_id"])
        else:
            intent = stripe.PaymentIntent.create(
                amount=order["total_cents"],
                currency="usd",
                description=order["description"],
                receipt_email=order["email"],
                automatic_payment_methods={"enabled": True, "allow_redirects": "never"},
                metadata={"order_id": order_id},
            )
            db().execute("UPDATE orders SET intent_id = ? WHERE id = ?", (intent.id, order_id))
        if intent.status != "succeeded":
            intent = stripe.PaymentIntent.confirm(intent.id, payment_method=payment_method)
    except stripe.CardError as err:
        db().execute("UPDATE orders SET status = 'failed' WHERE id = ?", (order_id,))
        return jsonify(error=err.user_message), 402
    except stripe.StripeError:
        app.logger.exception("payment for %s failed", order_id)
        return jsonify(error="payments are unavailable, try again"), 502

    if intent.status != "succeeded":
        return jsonify(status=intent.status, client_secret=intent.client_secret), 202
    db().execute("UPDATE orders SET status = 'paid' WHERE id = ?", (order_id,))
    return jsonify(show(order_id))


if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", 5000)))
