import os
from typing import Literal

import stripe
from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

from . import webhooks
from .database import Base, Order, SessionLocal, engine

stripe.api_key = os.environ["STRIPE_API_KEY"]
STORE_URL = os.getenv("STORE_URL", "http://localhost:8000")
PRICES = {"salt-and-stone": 799, "night-trains": 1199}

Base.metadata.create_all(engine)
app = FastAPI(title="Inkwell Press")
app.include_router(webhooks.router)


class OrderCreate(BaseModel):
    email: str
    book: Literal["salt-and-stone", "night-trains"]


@app.post("/orders", status_code=201)
def create_order(payload: OrderCreate):
    order = Order(id=os.urandom(16).hex(), **payload.model_dump())
    try:
        session = stripe.checkout.Session.create(
            mode="payment",
            client_reference_id=order.id,
            customer_email=order.email,
            line_items=[
                {
                    "quantity": 1,
                    "price_data": {
                        "currency": "usd",
                        "unit_amount": PRICES[order.book],
                        "product_data": {"name": order.book},
                    },
                }
            ],
            success_url=f"{STORE_URL}/orders/{order.id}",
        )
    except stripe.StripeError:
        raise HTTPException(502, "Could not start checkout") from None
    with SessionLocal() as db:
        db.add(order)
        db.commit()
        return {"order_id": order.id, "pay_at": session.url}


@app.get("/orders/{order_id}")
def read_order(order_id: str):
    with SessionLocal() as db:
        order = db.get(Order, order_id)
        if not order:
            raise HTTPException(404, "Order not found")
        return {"order_id": order.id, "book": order.book, "state": order.state}
