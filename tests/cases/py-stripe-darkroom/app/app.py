import os

import billing
import stripe
from db import transaction
from flask import Flask, abort, request, session
from werkzeug.security import check_password_hash, generate_password_hash

app = Flask(__name__)
app.secret_key = os.environ["SECRET_KEY"]


def current_member():
    with transaction() as conn:
        row = conn.execute("SELECT id, email, hours FROM members WHERE id = ?", (session.get("member"),)).fetchone()
    return dict(row) if row else abort(401)


@app.errorhandler(stripe.StripeError)
def stripe_failed(exc):
    app.logger.error("stripe: %s", exc)
    return {"error": "Payments are unavailable, try again"}, 503


@app.post("/register")
def register():
    data = request.get_json()
    if "@" not in data.get("email", "") or len(data.get("password", "")) < 8:
        return {"error": "email and a password of at least 8 characters are required"}, 400
    hashed = generate_password_hash(data["password"])
    with transaction() as conn:
        cur = conn.execute(
            "INSERT OR IGNORE INTO members (email, password) VALUES (?, ?)", (data["email"].lower(), hashed)
        )
    if not cur.rowcount:
        return {"error": "already registered"}, 409
    session["member"] = cur.lastrowid
    return current_member(), 201


@app.post("/login")
def login():
    data = request.get_json()
    with transaction() as conn:
        row = conn.execute("SELECT * FROM members WHERE email = ?", (data.get("email", "").lower(),)).fetchone()
    if not row or not check_password_hash(row["password"], data.get("password", "")):
        return {"error": "wrong email or password"}, 401
    session["member"] = row["id"]
    return current_member()


@app.get("/me")
def me():
    return current_member()


@app.post("/blocks")
def buy_block():
    member = current_member()
    block = request.get_json().get("block")
    if block not in billing.BLOCKS:
        return {"error": f"block must be one of: {', '.join(billing.BLOCKS)}"}, 400
    return {"url": billing.start_checkout(member, block, request.url_root).url}, 201


@app.get("/thanks")
def thanks():
    checkout = stripe.checkout.Session.retrieve(request.args["session_id"]).to_dict()
    with transaction() as conn:
        billing.credit(conn, checkout)
    return {"payment": checkout["payment_status"]}


@app.post("/stripe/webhook")
def webhook():
    try:
        event = stripe.Webhook.construct_event(
            request.get_data(), request.headers.get("Stripe-Signature", ""), os.environ["STRIPE_WEBHOOK_SECRET"]
        )
    except (ValueError, stripe.SignatureVerificationError):
        abort(400)
    if event.type in ("checkout.session.completed", "checkout.session.async_payment_succeeded"):
        with transaction() as conn:
            if conn.execute("INSERT OR IGNORE INTO stripe_events VALUES (?)", (event.id,)).rowcount:
                billing.credit(conn, event.data.object.to_dict())
    return {"received": True}
