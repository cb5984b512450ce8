import asyncio
import os
from typing import Annotated, Literal

import stripe
from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import BaseModel

from .db import current_member

stripe.api_key = os.environ["STRIPE_API_KEY"]
router = APIRouter(prefix="/billing")
BUNDLES = {"ten": (10, 6000), "thirty": (30, 15000)}


class Topup(BaseModel):
    bundle: Literal["ten", "thirty"]


@router.post("/topup")
def topup(body: Topup, member: Annotated[dict, Depends(current_member)]):
    hours, pence = BUNDLES[body.bundle]
    session = stripe.checkout.Session.create(
        mode="payment",
        payment_method_types=["card"],
        customer_email=member["email"],
        line_items=[
            {
                "quantity": 1,
                "price_data": {
                    "currency": "gbp",
                    "unit_amount": pence,
                    "product_data": {"name": f"{hours} machine hours"},
                },
            }
        ],
        metadata={"member_id": member["id"], "hours": hours},
        success_url=os.environ["PUBLIC_URL"] + "/me",
    )
    return {"checkout_url": session.url}


async def credit(pool, session):
    member_id, hours = int(session.metadata["member_id"]), int(session.metadata["hours"])
    if await pool.fetchval("SELECT 1 FROM topups WHERE session_id = $1", session.id):
        return
    # the bookkeeper matches on charge ids
    intent = await asyncio.to_thread(stripe.PaymentIntent.retrieve, session.payment_intent)
    async with pool.acquire() as conn, conn.transaction():
        await conn.execute(
            "INSERT INTO topups (member_id, session_id, charge_id, hours) VALUES ($1, $2, $3, $4)",
            member_id,
            session.id,
            intent.get("latest_charge"),
            hours,
        )
        await conn.execute("UPDATE members SET hours = hours + $1 WHERE id = $2", hours, member_id)


@router.post("/webhook")
async def webhook(request: Request):
    try:
        event = stripe.Webhook.construct_event(
            await request.body(), request.headers.get("stripe-signature", ""), os.environ["STRIPE_WEBHOOK_SECRET"]
        )
    except (ValueError, stripe.SignatureVerificationError):
        raise HTTPException(400, "Bad signature") from None
    session = event.data.object
    if event.type == "checkout.session.completed" and session.payment_status == "paid" and "hours" in session.metadata:
        await credit(request.app.state.pool, session)
    return {"ok": True}
