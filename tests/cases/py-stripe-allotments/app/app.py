import os
import sqlite3
import uuid
from pathlib import Path

import stripe
from flask import Flask, abort, g, request, url_for

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
app = Flask(__name__)
RENT = {"currency": "gbp", "unit_amount": 6500, "product_data": {"name": "Allotment, one year"}}


def get_db():
    if "db" not in g:
        g.db = sqlite3.connect("allotments.db", timeout=15)
        g.db.row_factory = sqlite3.Row
    return g.db


@app.teardown_appcontext
def close_db(_exc):
    if "db" in g:
        g.db.close()


with app.app_context():
    get_db().executescript(Path(__file__).with_name("schema.sql").read_text())


@app.errorhandler(stripe.StripeError)
def stripe_failed(exc):
    app.logger.error("stripe: %s", exc)
    return {"error": "Payments are unavailable"}, 503


@app.post("/applications")
def apply():
    data = request.get_json()
    if not data.get("name") or not data.get("email"):
        return {"error": "name and email are required"}, 400
    ref = uuid.uuid4().hex
    session = stripe.checkout.Session.create(
        mode="payment",
        client_reference_id=ref,
        customer_email=data["email"],
        line_items=[{"price_data": RENT, "quantity": 1}],
        success_url=url_for("application", ref=ref, _external=True),
    )
    with get_db() as db:
        db.execute("INSERT INTO applications VALUES (?, ?, ?, 0)", (ref, data["name"], data["email"]))
    return {"id": ref, "pay_url": session.url}, 201


@app.get("/applications/<ref>")
def application(ref):
    db = get_db()
    row = db.execute("SELECT * FROM applications WHERE id = ?", (ref,)).fetchone() or abort(404)
    plots = db.execute("SELECT number FROM plots WHERE application_id = ?", (ref,))
    return {**dict(row), "plots": [plot["number"] for plot in plots]}


def allocate(ref, session_id):
    db = get_db()
    row = db.execute("SELECT * FROM applications WHERE id = ?", (ref,)).fetchone()
    if row is None or row["allocated"]:
        return
    session = stripe.checkout.Session.retrieve(session_id)
    if session.payment_status != "paid":
        return
    with db:
        db.execute("UPDATE applications SET allocated = 1 WHERE id = ?", (ref,))
        db.execute("INSERT INTO plots (application_id, rent_pence) VALUES (?, ?)", (ref, session.amount_total))


@app.post("/webhooks/stripe")
def webhook():
    signature = request.headers.get("Stripe-Signature", "")
    try:
        event = stripe.Webhook.construct_event(request.data, signature, os.environ["STRIPE_WEBHOOK_SECRET"])
    except (ValueError, stripe.SignatureVerificationError):
        abort(400)
    if event.type in ("checkout.session.completed", "checkout.session.async_payment_succeeded"):
        allocate(event.data.object.client_reference_id, event.data.object.id)
    return "", 204
