"""Prepaid minutes for an interview transcription service."""

import json
import os
import secrets
import sqlite3
from contextlib import closing
from typing import Annotated

import stripe
import uvicorn
from fastapi import Depends, FastAPI, Header, HTTPException, Request
from pydantic import BaseModel, Field

APP_URL = os.environ.get("APP_URL", "http://localhost:8000")
PACKS = {"small": (60, 900), "large": (300, 3500)}
client = stripe.StripeClient(os.environ["STRIPE_SECRET_KEY"])
app = FastAPI()


def sql(statement, *args):
    with closing(sqlite3.connect(os.environ.get("DATABASE_PATH", "transcripts.db"))) as conn, conn:
        conn.row_factory = sqlite3.Row
        return conn.execute(statement, args).fetchall()


sql("CREATE TABLE IF NOT EXISTS accounts (id INTEGER PRIMARY KEY, email TEXT UNIQUE, token TEXT, customer_id TEXT)")
sql("CREATE TABLE IF NOT EXISTS ledger (ref TEXT PRIMARY KEY, account_id INTEGER, minutes INTEGER)")


class Signup(BaseModel):
    email: str = Field(pattern=r".+@.+")


class Purchase(BaseModel):
    pack: str


class Job(BaseModel):
    minutes: int = Field(gt=0, le=600)


def current(authorization: str = Header("")):
    rows = sql("SELECT * FROM accounts WHERE token = ?", authorization.removeprefix("Bearer "))
    if not rows:
        raise HTTPException(401, "sign in first")
    return rows[0]


def balance(account):
    return sql("SELECT COALESCE(SUM(minutes), 0) FROM ledger WHERE account_id = ?", account["id"])[0][0]


def grant(ref, customer_id, minutes):
    sql("INSERT OR IGNORE INTO ledger SELECT ?, id, ? FROM accounts WHERE customer_id = ?", ref, minutes, customer_id)


def on_checkout(session):
    metadata = session.get("metadata") or {}
    if session["payment_status"] != "unpaid" and "minutes" in metadata:
        grant(session["id"], session["customer"], int(metadata["minutes"]))


def on_invoice(invoice):
    """Newsrooms that can't pay by card are invoiced from the Dashboard, with minutes in the metadata."""
    metadata = invoice.get("metadata") or {}
    if "minutes" in metadata:
        grant(invoice["id"], invoice["customer"], int(metadata["minutes"]))


HANDLERS = {
    "checkout.session.completed": on_checkout,
    "checkout.session.async_payment_succeeded": on_checkout,
    "invoice.paid": on_invoice,
}


@app.post("/signup", status_code=201)
def signup(body: Signup):
    if sql("SELECT 1 FROM accounts WHERE email = ?", body.email):
        raise HTTPException(409, "already registered")
    customer = client.v1.customers.create({"email": body.email})
    token = secrets.token_hex(24)
    sql("INSERT INTO accounts (email, token, customer_id) VALUES (?, ?, ?)", body.email, token, customer.id)
    return {"token": token}


@app.get("/account")
def show(account: Annotated[dict, Depends(current)]):
    return {"email": account["email"], "minutes": balance(account)}


@app.post("/packs")
def buy(body: Purchase, account: Annotated[dict, Depends(current)]):
    if body.pack not in PACKS:
        raise HTTPException(400, "pack must be small or large")
    minutes, cents = PACKS[body.pack]
    details = {"pack": body.pack, "minutes": str(minutes)}
    session = client.v1.checkout.sessions.create(
        {
            "mode": "payment",
            "customer": account["customer_id"],
            "line_items": [
                {
                    "quantity": 1,
                    "price_data": {
                        "currency": "usd",
                        "unit_amount": cents,
                        "product_data": {"name": f"{minutes} minutes"},
                    },
                }
            ],
            "metadata": details,
            "invoice_creation": {"enabled": True, "invoice_data": {"metadata": details}},
            "success_url": f"{APP_URL}/account",
            "cancel_url": f"{APP_URL}/account",
        }
    )
    return {"url": session.url}


@app.post("/jobs", status_code=201)
def transcribe(body: Job, account: Annotated[dict, Depends(current)]):
    ref = f"job_{secrets.token_hex(8)}"
    queued = sql(
        """INSERT INTO ledger SELECT ?, ?, ?
           WHERE (SELECT COALESCE(SUM(minutes), 0) FROM ledger WHERE account_id = ?) >= ? RETURNING ref""",
        ref,
        account["id"],
        -body.minutes,
        account["id"],
        body.minutes,
    )
    if not queued:
        raise HTTPException(402, "not enough minutes")
    return {"job": ref, "minutes_left": balance(account)}


@app.post("/webhooks/stripe")
async def webhook(request: Request, stripe_signature: str = Header("")):
    payload = await request.body()
    try:
        stripe.Webhook.construct_event(payload, stripe_signature, os.environ["STRIPE_WEBHOOK_SECRET"])
    except (ValueError, stripe.SignatureVerificationError):
        raise HTTPException(400, "bad signature") from None
    event = json.loads(payload)
    if handler := HANDLERS.get(event["type"]):
        handler(event["data"]["object"])
    return {"received": True}


if __name__ == "__main__":
    uvicorn.run(app, host="0.0.0.0", port=int(os.environ.get("PORT", 8000)))
