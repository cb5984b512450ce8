import logging
import os
import sqlite3
import uuid
from contextlib import closing
from typing import Annotated, Literal

import stripe
import uvicorn
from fastapi import Depends, FastAPI, Header, HTTPException, Request
from pydantic import BaseModel, Field

PORT = int(os.getenv("PORT", "3000"))
APP_URL = os.getenv("APP_URL", f"http://localhost:{PORT}")
FARES = {"inner-isle": 1400, "outer-isle": 2600}

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
log = logging.getLogger("ferries")
app = FastAPI(title="Island ferries")


def run(sql, *args):
    with closing(sqlite3.connect(os.getenv("DATABASE_PATH", "ferries.db"))) as conn, conn:
        conn.row_factory = sqlite3.Row
        return [dict(row) for row in conn.execute(sql, args)]


run("CREATE TABLE IF NOT EXISTS passengers (token TEXT PRIMARY KEY, email TEXT UNIQUE)")
run("""CREATE TABLE IF NOT EXISTS bookings (
    id TEXT PRIMARY KEY, email TEXT, route TEXT, seats INTEGER, total INTEGER,
    session_id TEXT, payment_intent TEXT, status TEXT DEFAULT 'pending')""")


class NewPassenger(BaseModel):
    email: str


class NewBooking(BaseModel):
    route: Literal["inner-isle", "outer-isle"]
    seats: int = Field(1, ge=1, le=8)


def passenger_email(authorization: Annotated[str, Header()] = "") -> str:
    rows = run("SELECT email FROM passengers WHERE token = ?", authorization.removeprefix("Bearer "))
    if not rows:
        raise HTTPException(401, "Sign in first")
    return rows[0]["email"]


Email = Annotated[str, Depends(passenger_email)]


@app.post("/passengers", status_code=201)
def register(body: NewPassenger):
    token = uuid.uuid4().hex
    try:
        run("INSERT INTO passengers VALUES (?, ?)", token, body.email)
    except sqlite3.IntegrityError:
        raise HTTPException(409, "Already registered") from None
    return {"token": token}


@app.get("/bookings")
def bookings(email: Email):
    return run("SELECT id, route, seats, total, status FROM bookings WHERE email = ?", email)


@app.post("/bookings", status_code=201)
def book(body: NewBooking, email: Email):
    booking_id, fare = uuid.uuid4().hex, FARES[body.route]
    session = stripe.checkout.Session.create(
        mode="payment",
        customer_email=email,
        line_items=[
            {
                "quantity": body.seats,
                "price_data": {"currency": "eur", "unit_amount": fare, "product_data": {"name": body.route}},
            }
        ],
        success_url=f"{APP_URL}/bookings",
        cancel_url=f"{APP_URL}/bookings",
    )
    run(
        "INSERT INTO bookings (id, email, route, seats, total, session_id, payment_intent) VALUES (?,?,?,?,?,?,?)",
        booking_id,
        email,
        body.route,
        body.seats,
        fare * body.seats,
        session.id,
        session.payment_intent,
    )
    return {"id": booking_id, "url": session.url}


@app.post("/bookings/{booking_id}/cancel")
def cancel(booking_id: str, email: Email):
    rows = run("SELECT * FROM bookings WHERE id = ? AND email = ?", booking_id, email)
    if not rows:
        raise HTTPException(404, "No such booking")
    booking = rows[0]
    if booking["status"] != "confirmed":
        raise HTTPException(409, "Only confirmed bookings can be cancelled")
    try:
        stripe.Refund.create(payment_intent=booking["payment_intent"], idempotency_key=f"cancel-{booking_id}")
    except stripe.StripeError as error:
        log.error("refund for %s failed: %s", booking_id, error)
        raise HTTPException(502, "We could not refund this booking") from None
    run("UPDATE bookings SET status = 'refunded' WHERE id = ?", booking_id)
    return {"status": "refunded"}


@app.post("/stripe/events")
async def events(request: Request):
    try:
        event = stripe.Webhook.construct_event(
            await request.body(), request.headers.get("stripe-signature", ""), os.environ["STRIPE_WEBHOOK_SECRET"]
        )
    except (ValueError, stripe.SignatureVerificationError):
        raise HTTPException(400, "Bad signature") from None
    session = event.data.object
    if (
        event.type in ("checkout.session.completed", "checkout.session.async_payment_succeeded")
        and session.payment_status == "paid"
    ):
        run("UPDATE bookings SET status = 'confirmed' WHERE session_id = ? AND status = 'pending'", session.id)
    elif event.type in ("checkout.session.expired", "checkout.session.async_payment_failed"):
        run("UPDATE bookings SET status = 'lapsed' WHERE session_id = ? AND status = 'pending'", session.id)
    return {"ok": True}


if __name__ == "__main__":
    uvicorn.run(app, host="0.0.0.0", port=PORT)
