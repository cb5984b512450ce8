import logging
import secrets
from typing import Annotated

import stripe
from fastapi import Depends, FastAPI, Header, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from . import checkout, seats
from .config import settings

log = logging.getLogger("tours")
app = FastAPI(title="Heron Boat Tours")
seats.migrate()


class NewBooking(BaseModel):
    sailing_id: int
    email: str = Field(pattern=r"^\S+@\S+\.\S+$")
    adults: int = Field(ge=1, le=12)
    children: int = Field(default=0, ge=0, le=12)


class NewSailing(BaseModel):
    name: str = Field(min_length=1)
    capacity: int = Field(ge=1)


def office(x_office_key: str = Header(default="")) -> None:
    if not secrets.compare_digest(x_office_key.encode(), settings.office_key.encode()):
        raise HTTPException(401, "Office staff only")


def booking_or_404(ref: str) -> dict:
    booking = seats.get(ref)
    if booking is None:
        raise HTTPException(404, "No such booking")
    return booking


@app.exception_handler(stripe.StripeError)
def stripe_failed(_request: Request, error: stripe.StripeError) -> JSONResponse:
    log.error("Stripe request failed: %s", error)
    return JSONResponse({"detail": "Payments are unavailable, please try again"}, status_code=502)


@app.get("/sailings")
def list_sailings():
    return seats.sailings()


@app.post("/bookings", status_code=201)
def book(body: NewBooking):
    try:
        ref, sailing = seats.hold(body.sailing_id, body.email, body.adults + body.children)
    except LookupError:
        raise HTTPException(404, "No such sailing") from None
    except seats.SoldOut:
        raise HTTPException(409, "Not enough seats left") from None
    try:
        url = checkout.start(ref, sailing, body.email, body.adults, body.children)
    except stripe.StripeError:
        seats.release(ref)
        raise
    return {"ref": ref, "pay_url": url}


@app.get("/bookings/{ref}")
def show_booking(booking: Annotated[dict, Depends(booking_or_404)]):
    return {key: booking[key] for key in ("ref", "sailing_id", "seats", "state")}


@app.delete("/bookings/{ref}")
def drop_booking(booking: Annotated[dict, Depends(booking_or_404)]):
    if booking["state"] != "held" or not checkout.give_up(booking):
        raise HTTPException(409, "Please ring the office to change this booking")
    return {"state": "released"}


@app.post("/office/sailings", status_code=201, dependencies=[Depends(office)])
def create_sailing(body: NewSailing):
    return {"id": seats.add_sailing(body.name, body.capacity)}


@app.get("/office/sailings/{sailing_id}/passengers", dependencies=[Depends(office)])
def passenger_list(sailing_id: int):
    return seats.passengers(sailing_id)


@app.post("/payments/stripe")
async def stripe_webhook(request: Request, stripe_signature: str = Header(default="")):
    try:
        event = checkout.client.construct_event(await request.body(), stripe_signature, settings.webhook_secret)
    except (ValueError, stripe.SignatureVerificationError):
        raise HTTPException(400, "Invalid signature") from None
    await run_in_threadpool(checkout.on_event, event)
    return {"ok": True}
