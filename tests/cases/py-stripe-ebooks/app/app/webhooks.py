import os

import resend
import stripe
from fastapi import APIRouter, Header, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import IntegrityError

from .database import Order, SeenEvent, SessionLocal

router = APIRouter(prefix="/webhooks")
resend.api_key = os.environ["RESEND_API_KEY"]


def email_book(order: Order) -> None:
    resend.Emails.send(
        {
            "from": "Inkwell Press <books@inkwell.press>",
            "to": [order.email],
            "subject": "Your ebook is ready",
            "html": f'<a href="https://files.inkwell.press/{order.id}/{order.book}.epub">Download</a>',
        }
    )


def deliver(event_id: str, order_id: str) -> None:
    with SessionLocal() as db:
        try:
            db.add(SeenEvent(id=event_id))
            db.commit()
        except IntegrityError:
            return
        order = db.get(Order, order_id)
        if order and order.state == "pending":
            email_book(order)
            order.state = "delivered"
        db.commit()


@router.post("/stripe")
async def stripe_webhook(request: Request, stripe_signature: str = Header("")):
    try:
        event = stripe.Webhook.construct_event(
            await request.body(), stripe_signature, os.environ["STRIPE_WEBHOOK_SECRET"]
        )
    except (ValueError, stripe.SignatureVerificationError):
        raise HTTPException(400, "Invalid signature") from None
    if event.type in {"checkout.session.completed", "checkout.session.async_payment_succeeded"}:
        session = event.data.object
        if session.payment_status == "paid" and session.client_reference_id:
            await run_in_threadpool(deliver, event.id, session.client_reference_id)
    return {"status": "ok"}
