"""Veg box ordering API. Run with: uvicorn server:api"""

import hashlib
import hmac
import os
import uuid
from dataclasses import asdict, dataclass
from typing import Annotated

import payments
from fastapi import Depends, FastAPI, HTTPException
from fastapi.security import HTTPBasic, HTTPBasicCredentials
from pydantic import BaseModel, Field

api = FastAPI(title="Allotment Boxes")
BOXES = {"small": 1400, "family": 2600, "fruit": 1100}
DELIVERY_PENCE = 350


@dataclass
class Order:
    id: str
    email: str
    box: str
    quantity: int
    total: int
    status: str = "unpaid"
    payment_intent: str | None = None


accounts: dict[str, tuple[bytes, bytes]] = {}
orders: dict[str, Order] = {}


class Signup(BaseModel):
    email: str = Field(pattern=".+@.+")
    password: str = Field(min_length=8)


class NewOrder(BaseModel):
    box: str
    quantity: int = Field(1, ge=1, le=10)


class Card(BaseModel):
    payment_method: str


def digest(password: str, salt: bytes) -> bytes:
    return hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 100_000)


def shopper(creds: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]) -> str:
    salt, expected = accounts.get(creds.username, (b"-", b""))
    if not hmac.compare_digest(digest(creds.password, salt), expected):
        raise HTTPException(401, "Wrong email or password")
    return creds.username


def own_order(order_id: str, email: Annotated[str, Depends(shopper)]) -> Order:
    order = orders.get(order_id)
    if order is None or order.email != email:
        raise HTTPException(404, "No such order")
    return order


@api.post("/signup", status_code=201)
def signup(body: Signup):
    if body.email in accounts:
        raise HTTPException(409, "Already registered")
    salt = os.urandom(16)
    accounts[body.email] = (salt, digest(body.password, salt))
    return {"email": body.email}


@api.get("/boxes")
def boxes():
    return {"boxes": BOXES, "delivery": DELIVERY_PENCE}


@api.post("/orders", status_code=201)
def place(body: NewOrder, email: Annotated[str, Depends(shopper)]):
    if body.box not in BOXES:
        raise HTTPException(422, "Unknown box")
    total = BOXES[body.box] * body.quantity + DELIVERY_PENCE
    order = Order(uuid.uuid4().hex, email, body.box, body.quantity, total)
    orders[order.id] = order
    return asdict(order)


@api.get("/orders/{order_id}")
def show(order: Annotated[Order, Depends(own_order)]):
    return asdict(order)


@api.post("/orders/{order_id}/pay")
def pay(card: Card, order: Annotated[Order, Depends(own_order)]):
    if order.status != "unpaid":
        raise HTTPException(409, f"Order is {order.status}")
    try:
        outcome = payments.collect(order, card.payment_method)
    except payments.Unavailable:
        raise HTTPException(502, "We could not take payment just now") from None
    if not outcome:
        raise HTTPException(402, outcome.message)
    order.status = "paid"
    order.payment_intent = outcome.intent_id
    return asdict(order)


@api.post("/orders/{order_id}/cancel")
def cancel(order: Annotated[Order, Depends(own_order)]):
    if order.status != "unpaid":
        raise HTTPException(409, "Only unpaid orders can be cancelled")
    order.status = "cancelled"
    return asdict(order)
