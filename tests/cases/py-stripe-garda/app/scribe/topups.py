import os
from typing import Annotated

import stripe
from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from . import pricing
from .store import Account, transaction

router = APIRouter()
client = stripe.StripeClient(os.environ["STRIPE_API_KEY"])
DASHBOARD = os.getenv("DASHBOARD_URL", "http://localhost:8000")


class TopupIn(BaseModel):
    minutes: int = Field(ge=pricing.MIN_MINUTES, le=pricing.MAX_MINUTES)


@router.get("/topups/quote")
def get_quote(minutes: Annotated[int, Query(ge=pricing.MIN_MINUTES, le=pricing.MAX_MINUTES)]) -> pricing.Quote:
    return pricing.quote(minutes)


@router.post("/topups", status_code=201)
def create_topup(body: TopupIn, account: Account):
    quote = pricing.quote(body.minutes)
    line = {
        "quantity": quote.minutes,
        "price_data": {
            "currency": "usd",
            "unit_amount": pricing.CENTS_PER_MINUTE,
            "product_data": {"name": "Transcription minutes"},
        },
    }
    try:
        session = client.v1.checkout.sessions.create(
            params={
                "mode": "payment",
                "customer_email": account["email"],
                "line_items": [line],
                "success_url": f"{DASHBOARD}/balance?paid=1",
                "cancel_url": f"{DASHBOARD}/balance",
            }
        )
    except stripe.StripeError as exc:
        raise HTTPException(502, "Could not start the payment") from exc
    with transaction() as conn:
        conn.execute(
            "INSERT INTO topup (session_id, account_id, minutes, quoted_cents) VALUES (?, ?, ?, ?)",
            (session.id, account["id"], quote.minutes, quote.total_cents),
        )
    return {"checkout_url": session.url, "minutes": quote.minutes, "total_cents": quote.total_cents}


@router.get("/topups")
def list_topups(account: Account):
    with transaction() as conn:
        rows = conn.execute(
            "SELECT minutes, quoted_cents, paid_cents, state FROM topup WHERE account_id = ? ORDER BY rowid",
            (account["id"],),
        )
        return [dict(row) for row in rows]


def settle(session_id: str, paid_cents: int) -> None:
    with transaction() as conn:
        claimed = conn.execute(
            "UPDATE topup SET state = 'paid', paid_cents = ? WHERE session_id = ? AND state != 'paid'",
            (paid_cents, session_id),
        )
        if claimed.rowcount:
            topup = conn.execute("SELECT * FROM topup WHERE session_id = ?", (session_id,)).fetchone()
            conn.execute(
                "UPDATE account SET minutes = minutes + ? WHERE id = ?", (topup["minutes"], topup["account_id"])
            )


def abandon(session_id: str) -> None:
    with transaction() as conn:
        conn.execute("UPDATE topup SET state = 'abandoned' WHERE session_id = ? AND state = 'open'", (session_id,))


@router.post("/hooks/stripe")
async def stripe_hook(request: Request):
    try:
        event = client.construct_event(
            await request.body(), request.headers.get("stripe-signature", ""), os.environ["STRIPE_WEBHOOK_SECRET"]
        )
    except (ValueError, stripe.SignatureVerificationError) as exc:
        raise HTTPException(400, "Invalid signature") from exc

    session = event.data.object
    match event.type:
        case "checkout.session.completed" | "checkout.session.async_payment_succeeded":
            if session["payment_status"] == "paid":
                await run_in_threadpool(settle, session["id"], session["amount_total"])
        case "checkout.session.expired" | "checkout.session.async_payment_failed":
            await run_in_threadpool(abandon, session["id"])
    return {"received": True}
