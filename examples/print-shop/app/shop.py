"""A print shop: take an order, send the buyer to Stripe Checkout, and mail a receipt once it is paid."""

import os
import sqlite3

import resend
import stripe
from flask import Flask, abort, g, request

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
resend.api_key = os.environ["RESEND_API_KEY"]
WEBHOOK_SECRET = os.environ["STRIPE_WEBHOOK_SECRET"]
PRINT_CENTS = 2400

SCHEMA = """
CREATE TABLE IF NOT EXISTS orders (
    id INTEGER PRIMARY KEY,
    email TEXT NOT NULL,
    copies INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'open'
);
"""

app = Flask(__name__)


def db():
    if "db" not in g:
        g.db = sqlite3.connect("shop.db")
        g.db.row_factory = sqlite3.Row
        g.db.executescript(SCHEMA)
    return g.db


@app.teardown_appcontext
def close_db(error):
    if "db" in g:
        g.db.close()


def find_order(order_id):
    return db().execute("SELECT * FROM orders WHERE id = ?", [order_id]).fetchone()


@app.post("/orders")
def create_order():
    body = request.get_json()
    email, copies = body["email"], int(body.get("copies", 1))
    with db():
        order_id = db().execute("INSERT INTO orders (email, copies) VALUES (?, ?)", [email, copies]).lastrowid
    price = {"currency": "usd", "unit_amount": PRINT_CENTS, "product_data": {"name": "Art print"}}
    session = stripe.checkout.Session.create(
        mode="payment",
        customer_email=email,
        line_items=[{"price_data": price, "quantity": copies}],
        metadata={"order_id": str(order_id)},
        success_url=f"{request.host_url}orders/{order_id}",
    )
    return {"id": order_id, "checkout_url": session.url}, 201


@app.get("/orders/<int:order_id>")
def show_order(order_id):
    return dict(find_order(order_id) or abort(404))


@app.post("/webhooks/stripe")
def stripe_webhook():
    try:
        event = stripe.Webhook.construct_event(request.data, request.headers.get("Stripe-Signature"), WEBHOOK_SECRET)
    except (ValueError, stripe.SignatureVerificationError):
        abort(400)
    if event.type in ("checkout.session.completed", "checkout.session.async_payment_succeeded"):
        session = event.data.object
        if session.payment_status == "paid" and "order_id" in session.metadata:
            fulfil(find_order(session.metadata["order_id"]) or abort(404))
    return {"received": True}


def fulfil(order):
    with db():
        db().execute("UPDATE orders SET status = 'paid' WHERE id = ?", [order["id"]])
        send_receipt(order)


def send_receipt(order):
    resend.Emails.send(
        {
            "from": "Print Shop <orders@example.com>",
            "to": order["email"],
            "subject": f"Your receipt for order {order['id']}",
            "text": f"Thank you. {order['copies']} print(s) are on their way.",
        }
    )


if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", "5000")))
