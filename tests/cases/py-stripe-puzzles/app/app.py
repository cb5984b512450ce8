import json
import os
import threading
import uuid

import stripe
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

PORT = int(os.environ.get("PORT", 3000))
APP_URL = os.environ.get("APP_URL", f"http://localhost:{PORT}")
PRICE_ID = os.environ["STRIPE_PRICE_ID"]
WEBHOOK_SECRET = os.environ["STRIPE_WEBHOOK_SECRET"]
stripe.api_key = os.environ["STRIPE_SECRET_KEY"]

ENDED = ("none", "canceled", "incomplete_expired")
BILLING_EVENTS = {
    "checkout.session.completed",
    "customer.subscription.created",
    "customer.subscription.updated",
    "customer.subscription.deleted",
    "invoice.paid",
    "invoice.payment_failed",
}

app = FastAPI()
members = {}
lock = threading.Lock()


class Signup(BaseModel):
    email: str


def find(member_id):
    if member_id not in members:
        raise HTTPException(404, "no such member")
    return members[member_id]


def has_access(member):
    return member["status"] in ("active", "trialing")


def refresh(member):
    with lock:
        found = stripe.Subscription.list(customer=member["customer"], status="all").data
        if not found:
            return
        subscription = next((each for each in found if each["status"] not in ENDED), found[0])
        member["subscription"] = subscription["id"]
        member["status"] = subscription["status"]
        member["ending"] = subscription["cancel_at_period_end"]
        member["period_end"] = subscription["items"]["data"][0]["current_period_end"]


@app.post("/signup", status_code=201)
def signup(body: Signup):
    email = body.email.strip().lower()
    if "@" not in email:
        raise HTTPException(400, "a valid email is required")
    with lock:
        if any(member["email"] == email for member in members.values()):
            raise HTTPException(409, "that email is taken")
        customer = stripe.Customer.create(email=email)
        member_id = uuid.uuid4().hex
        members[member_id] = {
            "email": email,
            "customer": customer.id,
            "status": "none",
            "ending": False,
            "period_end": None,
        }
    return {"id": member_id, "email": email}


@app.get("/members/{member_id}")
def show(member_id: str):
    member = find(member_id)
    return {key: member[key] for key in ("email", "status", "ending", "period_end")} | {"access": has_access(member)}


@app.post("/members/{member_id}/checkout", status_code=201)
def checkout(member_id: str):
    member = find(member_id)
    refresh(member)
    if member["status"] not in ENDED:
        raise HTTPException(409, "already subscribed")
    session = stripe.checkout.Session.create(
        mode="subscription",
        customer=member["customer"],
        payment_method_types=["card"],
        line_items=[{"price": PRICE_ID, "quantity": 1}],
        success_url=f"{APP_URL}/welcome",
        cancel_url=APP_URL,
    )
    return {"id": session.id, "url": session.url}


@app.post("/members/{member_id}/cancel")
def cancel(member_id: str):
    member = find(member_id)
    if member["status"] in ENDED:
        raise HTTPException(409, "not subscribed")
    stripe.Subscription.modify(member["subscription"], cancel_at_period_end=True)
    refresh(member)
    return show(member_id)


@app.get("/members/{member_id}/puzzle")
def puzzle(member_id: str):
    if not has_access(find(member_id)):
        raise HTTPException(402, "subscribe to see today's puzzle")
    return {"clue": "Gegs (9, 4)"}


@app.post("/webhooks/stripe")
async def webhook(request: Request):
    payload = await request.body()
    try:
        stripe.Webhook.construct_event(payload, request.headers.get("stripe-signature", ""), WEBHOOK_SECRET)
    except (ValueError, stripe.SignatureVerificationError):
        raise HTTPException(400, "bad signature") from None
    event = json.loads(payload)
    if event["type"] in BILLING_EVENTS:
        for member in list(members.values()):
            if member["customer"] == event["data"]["object"].get("customer"):
                await run_in_threadpool(refresh, member)
    return {"received": True}


if __name__ == "__main__":
    uvicorn.run(app, port=PORT)
