"""Monthly backing for community projects (Stripe API version 2024-06-20)."""

import os
import sqlite3

import stripe
from flask import Flask, abort, g, jsonify, request

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
ENDPOINT_SECRET = os.environ["STRIPE_WEBHOOK_SECRET"]
MONTHLY_PRICE = os.environ["STRIPE_PRICE_ID"]
SITE = os.getenv("SITE_URL", "http://localhost:5000")
DB_PATH = os.getenv("DATABASE_PATH", "backing.db")
PROJECTS = {"garden": "Rooftop garden", "radio": "Neighbourhood radio"}

app = Flask(__name__)

with sqlite3.connect(DB_PATH) as setup:
    setup.executescript("""
        CREATE TABLE IF NOT EXISTS backers (customer TEXT PRIMARY KEY, email TEXT, project TEXT);
        CREATE TABLE IF NOT EXISTS gifts (
            id INTEGER PRIMARY KEY, invoice TEXT UNIQUE, customer TEXT, project TEXT,
            cents INTEGER, status TEXT DEFAULT 'received');
    """)


def db():
    if "db" not in g:
        g.db = sqlite3.connect(DB_PATH, isolation_level=None)
        g.db.row_factory = sqlite3.Row
    return g.db


@app.teardown_appcontext
def close_db(_):
    if "db" in g:
        g.db.close()


@app.post("/projects/<slug>/back")
def back(slug):
    if slug not in PROJECTS:
        abort(404)
    email = request.get_json().get("email")
    if not email:
        return jsonify(error="email is required"), 400
    customer = stripe.Customer.create(email=email)
    db().execute("INSERT INTO backers VALUES (?, ?, ?)", (customer.id, email, slug))
    session = stripe.checkout.Session.create(
        mode="subscription",
        customer=customer.id,
        line_items=[{"price": MONTHLY_PRICE, "quantity": 1}],
        success_url=f"{SITE}/projects/{slug}",
        cancel_url=f"{SITE}/projects/{slug}",
    )
    return jsonify(url=session.url, session=session.id), 201


@app.get("/projects/<slug>")
def project(slug):
    if slug not in PROJECTS:
        abort(404)
    gifts = db().execute("SELECT id, cents, status FROM gifts WHERE project = ?", (slug,)).fetchall()
    raised = sum(row["cents"] for row in gifts if row["status"] == "received")
    return jsonify(title=PROJECTS[slug], raised=raised, gifts=[dict(row) for row in gifts])


def record_gift(invoice):
    backer = db().execute("SELECT * FROM backers WHERE customer = ?", (invoice["customer"],)).fetchone()
    if backer is None:
        return
    db().execute(
        "INSERT OR IGNORE INTO gifts (invoice, customer, project, cents) VALUES (?, ?, ?, ?)",
        (invoice["id"], backer["customer"], backer["project"], invoice["amount_paid"]),
    )


def reverse_gift(charge):
    if not charge["refunded"]:
        return  # a partial refund leaves the gift standing
    db().execute("UPDATE gifts SET status = 'refunded' WHERE invoice = ?", (charge["payment_intent"],))


@app.post("/hooks/stripe")
def hook():
    try:
        event = stripe.Webhook.construct_event(
            request.data, request.headers.get("Stripe-Signature", ""), ENDPOINT_SECRET
        )
    except (ValueError, stripe.SignatureVerificationError):
        abort(400)
    if event.type == "invoice.paid":
        record_gift(event.data.object)
    elif event.type == "charge.refunded":
        reverse_gift(event.data.object)
    return "", 204


if __name__ == "__main__":
    app.run(port=int(os.getenv("PORT", "5000")))
