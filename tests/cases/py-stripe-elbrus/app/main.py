import os
import re
from datetime import UTC, datetime
from typing import Literal

import stripe
import uvicorn
from fastapi import FastAPI, Header, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from permits import billing, repo, settings
from pydantic import BaseModel, Field

repo.migrate()
app = FastAPI(title="Quayside parking permits")


class Application(BaseModel):
    plate: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9 -]{1,11}$", examples=["AB12 CDE"])
    email: str = Field(pattern=r"^\S+@\S+$", examples=["driver@example.com"])
    term: Literal["monthly", "yearly"] = "monthly"


def tidy(plate: str) -> str:
    return re.sub(r"[^A-Z0-9]", "", plate.upper())


def find(ref: str) -> repo.Permit:
    permit = repo.get(ref)
    if permit is None:
        raise HTTPException(404, "No such permit")
    return permit


@app.get("/")
def home():
    return {"car_park": "Quayside", "terms": list(settings.PRICES)}


@app.post("/permits", status_code=201)
def apply(form: Application):
    plate = tidy(form.plate)
    if any(p.status in ("active", "past_due", "unpaid") for p in repo.for_plate(plate)):
        raise HTTPException(409, "This vehicle already has a permit")
    permit = repo.create(plate, form.email, form.term)
    return {"ref": permit.ref, "checkout_url": billing.checkout_url(permit)}


@app.get("/permits/{ref}")
def show(ref: str):
    permit = find(ref)
    until = None
    if permit.paid_until is not None:
        until = datetime.fromtimestamp(permit.paid_until, UTC).date()
    return {
        "plate": permit.plate,
        "term": permit.term,
        "status": permit.status,
        "valid": permit.valid,
        "valid_until": until,
    }


@app.post("/permits/{ref}/cancel")
def cancel(ref: str):
    permit = find(ref)
    if permit.status not in ("active", "past_due", "unpaid"):
        raise HTTPException(409, "This permit is not running")
    billing.stop_renewing(permit)
    return {"renews": False}


@app.get("/barrier/{plate}")
def barrier(plate: str):
    return {"open": any(p.valid for p in repo.for_plate(tidy(plate)))}


@app.post("/stripe/webhook")
async def webhook(request: Request, stripe_signature: str = Header("")):
    try:
        event = stripe.Webhook.construct_event(await request.body(), stripe_signature, settings.STRIPE_WEBHOOK_SECRET)
    except (ValueError, stripe.SignatureVerificationError):
        raise HTTPException(400, "Invalid signature") from None
    await run_in_threadpool(billing.handle, event)
    return {"received": True}


if __name__ == "__main__":
    uvicorn.run(app, host="0.0.0.0", port=int(os.getenv("PORT", "8000")))
