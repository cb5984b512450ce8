import json
import os
import secrets
import sqlite3

import stripe
from flask import Flask, abort, g, jsonify, make_response, request

PORT = int(os.environ.get("PORT", 3000))
APP_URL = os.environ.get("APP_URL", f"http://localhost:{PORT}")
DATABASE = os.environ.get("DATABASE_PATH", "sharpening.db")
WEBHOOK_SECRET = os.environ["STRIPE_WEBHOOK_SECRET"]
stripe.api_key = os.environ["STRIPE_SECRET_KEY"]

PACKS = {"kitchen": {"blades": 5, "cents": 4500}, "chef": {"blades": 12, "cents": 9600}}

app = Flask(__name__)

setup = sqlite3.connect(DATABASE)
setup.executescript("""
    CREATE TABLE IF NOT EXISTS customers (
        id INTEGER PRIMARY KEY, email TEXT UNIQUE NOT NULL, token TEXT UNIQUE NOT NULL,
        stripe_id TEXT NOT NULL, blades INTEGER NOT NULL DEFAULT 0);
    CREATE TABLE IF NOT EXISTS orders (
        session_id TEXT PRIMARY KEY, customer_id INTEGER NOT NULL, pack TEXT NOT NULL,
        status TEXT NOT NULL DEFAULT 'open');
""")
setup.close()


def db():
    if "db" not in g:
        g.db = sqlite3.connect(DATABASE)
        g.db.row_factory = sqlite3.Row
    return g.db


@app.teardown_appcontext
def close_db(_):
    if "db" in g:
        g.db.close()


def fail(status, message):
    abort(make_response(jsonify(error=message), status))


def current_customer():
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    return db().execute("SELECT * FROM customers WHERE token = ?", (token,)).fetchone() or fail(401, "sign in first")


def free_email(owner_id=None):
    email = str(request.get_json().get("email", "")).strip().lower()
    if "@" not in email:
        fail(400, "a valid email is required")
    if db().execute("SELECT 1 FROM customers WHERE email = ? AND id IS NOT ?", (email, owner_id)).fetchone():
        fail(409, "that email is taken")
    return email


@app.errorhandler(stripe.StripeError)
def stripe_failed(_):
    return jsonify(error="payments are unavailable, try again"), 502


@app.post("/signup")
def signup():
    email = free_email()
    customer = stripe.Customer.create(email=email)
    token = secrets.token_urlsafe(24)
    with db() as conn:
        conn.execute("INSERT INTO customers (email, token, stripe_id) VALUES (?, ?, ?)", (email, token, customer.id))
    return jsonify(email=email, token=token), 201


@app.get("/me")
def show_me():
    me = current_customer()
    orders = db().execute("SELECT pack, status FROM orders WHERE customer_id = ?", (me["id"],))
    return jsonify(email=me["email"], blades=me["blades"], orders=[dict(order) for order in orders])


@app.patch("/me")
def change_email():
    me = current_customer()
    email = free_email(me["id"])
    with db() as conn:
        conn.execute("UPDATE customers SET email = ? WHERE id = ?", (email, me["id"]))
    return jsonify(email=email)


@app.post("/checkout")
def checkout():
    me = current_customer()
    pack = str(request.get_json().get("pack", "kitchen"))
    if pack not in PACKS:
        fail(400, "pack must be kitchen or chef")
    price = {
        "currency": "usd",
        "unit_amount": PACKS[pack]["cents"],
        "product_data": {"name": f"Sharpening, {pack} pack"},
    }
    session = stripe.checkout.Session.create(
        mode="payment",
        customer=me["stripe_id"],
        payment_method_types=["card"],
        line_items=[{"price_data": price, "quantity": 1}],
        success_url=f"{APP_URL}/thanks",
        cancel_url=APP_URL,
    )
    with db() as conn:
        conn.execute(
            "INSERT INTO orders (session_id, customer_id, pack) VALUES (?, ?, ?)", (session.id, me["id"], pack)
        )
    return jsonify(id=session.id, url=session.url), 201


@app.post("/webhooks/stripe")
def webhook():
    try:
        stripe.Webhook.construct_event(request.get_data(), request.headers.get("Stripe-Signature", ""), WEBHOOK_SECRET)
    except (ValueError, stripe.SignatureVerificationError):
        fail(400, "bad signature")
    event = json.loads(request.get_data())
    session = event["data"]["object"]
    with db() as conn:
        if event["type"] == "checkout.session.completed" and session["payment_status"] == "paid":
            if conn.execute(
                "UPDATE orders SET status = 'paid' WHERE session_id = ? AND status = 'open'", (session["id"],)
            ).rowcount:
                order = conn.execute("SELECT * FROM orders WHERE session_id = ?", (session["id"],)).fetchone()
                conn.execute(
                    "UPDATE customers SET blades = blades + ? WHERE id = ?",
                    (PACKS[order["pack"]]["blades"], order["customer_id"]),
                )
        elif event["type"] == "checkout.session.expired":
            conn.execute(
                "UPDATE orders SET status = 'expired' WHERE session_id = ? AND status = 'open'", (session["id"],)
            )
    return jsonify(received=True)


if __name__ == "__main__":
    app.run(port=PORT)
