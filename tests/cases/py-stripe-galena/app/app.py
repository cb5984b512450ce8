import logging
import os
import sqlite3
import uuid

import stripe
from fastapi import FastAPI, Header, HTTPException, Request
from pydantic import BaseModel

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
SITE = os.getenv("SITE_URL", "http://localhost:8000")
log = logging.getLogger("dreambook")
app = FastAPI(title="Dreambook")

db = sqlite3.connect(os.getenv("DATABASE_PATH", "dreambook.db"), check_same_thread=False, isolation_level=None)
db.row_factory = sqlite3.Row
db.executescript("""
CREATE TABLE IF NOT EXISTS users (
    id TEXT PRIMARY KEY, email TEXT NOT NULL, customer_id TEXT, subscription_id TEXT,
    premium INTEGER NOT NULL DEFAULT 0, deleting INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, user_id TEXT NOT NULL, text TEXT NOT NULL);
""")


class Signup(BaseModel):
    email: str


class Entry(BaseModel):
    text: str


def load_user(user_id):
    user = db.execute("SELECT * FROM users WHERE id = ?", (user_id,)).fetchone()
    if user is None:
        raise HTTPException(404, "no such user")
    return user


def stop_billing(subscription_id):
    try:
        stripe.Subscription.modify(subscription_id, cancel_at_period_end=True)
        return True
    except stripe.StripeError as error:
        log.error("could not cancel %s: %s", subscription_id, error)
        return False


def wipe(user):
    """Erase an account. Billing goes first: afterwards we no longer know the subscription."""
    if user["subscription_id"] and not stop_billing(user["subscription_id"]):
        return False
    db.execute("DELETE FROM entries WHERE user_id = ?", (user["id"],))
    db.execute("DELETE FROM users WHERE id = ?", (user["id"],))
    return True


@app.post("/users", status_code=201)
def sign_up(body: Signup):
    user_id = uuid.uuid4().hex
    customer = stripe.Customer.create(email=body.email, metadata={"user_id": user_id})
    db.execute("INSERT INTO users (id, email, customer_id) VALUES (?, ?, ?)", (user_id, body.email, customer.id))
    return {"id": user_id, "email": body.email}


@app.get("/users/{user_id}")
def show_user(user_id: str):
    user = load_user(user_id)
    rows = db.execute("SELECT text FROM entries WHERE user_id = ? ORDER BY id", (user_id,))
    return {
        "email": user["email"],
        "premium": bool(user["premium"]),
        "deleting": bool(user["deleting"]),
        "entries": [row["text"] for row in rows],
    }


@app.post("/users/{user_id}/entries", status_code=201)
def add_entry(user_id: str, body: Entry):
    load_user(user_id)
    cursor = db.execute("INSERT INTO entries (user_id, text) VALUES (?, ?)", (user_id, body.text))
    return {"id": cursor.lastrowid}


@app.post("/users/{user_id}/checkout")
def checkout(user_id: str):
    user = load_user(user_id)
    if user["premium"] or user["deleting"]:
        raise HTTPException(409, "cannot subscribe now")
    session = stripe.checkout.Session.create(
        mode="subscription",
        customer=user["customer_id"],
        line_items=[{"price": os.environ["STRIPE_PRICE_ID"], "quantity": 1}],
        success_url=f"{SITE}/welcome",
        cancel_url=f"{SITE}/pricing",
    )
    return {"url": session.url}


@app.delete("/users/{user_id}")
def delete_account(user_id: str):
    user = load_user(user_id)
    db.execute("UPDATE users SET deleting = 1 WHERE id = ?", (user_id,))
    return {"status": "deleted" if wipe(user) else "pending"}


@app.post("/cron/deletions")
def retry_deletions(authorization: str = Header("")):
    if authorization != f"Bearer {os.environ['CRON_SECRET']}":
        raise HTTPException(401, "not allowed")
    results = [wipe(user) for user in db.execute("SELECT * FROM users WHERE deleting = 1").fetchall()]
    return {"deleted": results.count(True), "pending": results.count(False)}


@app.post("/stripe/webhook")
async def webhook(request: Request, stripe_signature: str = Header("")):
    try:
        event = stripe.Webhook.construct_event(
            await request.body(), stripe_signature, os.environ["STRIPE_WEBHOOK_SECRET"]
        )
    except (ValueError, stripe.SignatureVerificationError):
        raise HTTPException(400, "bad signature") from None
    if event.type.startswith("customer.subscription."):
        subscription = stripe.Subscription.retrieve(event.data.object.id)
        if subscription.status in ("active", "trialing", "past_due"):
            db.execute(
                "UPDATE users SET premium = 1, subscription_id = ? WHERE customer_id = ?",
                (subscription.id, subscription.customer),
            )
        else:
            db.execute("UPDATE users SET premium = 0 WHERE subscription_id = ?", (subscription.id,))
    return {"received": True}
