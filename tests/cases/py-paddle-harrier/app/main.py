"""Render farm accounts: prepaid credit in USD, and extra worker slots bought once."""

import hashlib
import hmac
import json
import os
import secrets
import time
from typing import Annotated

from fastapi import Depends, FastAPI, Header, HTTPException, Request
from paddle_billing import Client, Environment, Options
from paddle_billing.Entities.Shared import CustomData
from paddle_billing.Resources.Transactions.Operations import CreateTransaction
from paddle_billing.Resources.Transactions.Operations.Create import TransactionCreateItem
from pydantic import BaseModel, Field

CREDIT_PRICE = os.environ["PADDLE_PRICE_CREDIT_PACK"]
WORKER_PRICE = os.environ["PADDLE_PRICE_WORKER_SLOT"]
WEBHOOK_SECRET = os.environ["PADDLE_WEBHOOK_SECRET"]
CENTS_PER_FRAME = 4

environment = Environment.PRODUCTION if os.getenv("PADDLE_ENV") == "production" else Environment.SANDBOX
paddle = Client(os.environ["PADDLE_API_KEY"], options=Options(environment))
app = FastAPI(title="Render farm")

studios: dict[str, dict] = {}
tokens: dict[str, str] = {}
fulfilled: set[str] = set()


class NewStudio(BaseModel):
    name: str = Field(min_length=1)


class Basket(BaseModel):
    credit_packs: int = Field(0, ge=0, le=100)
    worker_slots: int = Field(0, ge=0, le=20)


class Job(BaseModel):
    frames: int = Field(gt=0)


def current_studio(authorization: str = Header("")):
    studio_id = tokens.get(authorization.removeprefix("Bearer "))
    if not studio_id:
        raise HTTPException(401, "sign in first")
    return studios[studio_id]


@app.post("/studios", status_code=201)
def create_studio(body: NewStudio):
    studio_id, token = secrets.token_hex(6), secrets.token_urlsafe(24)
    studios[studio_id] = {"id": studio_id, "name": body.name, "credit_cents": 0, "workers": 1}
    tokens[token] = studio_id
    return {"id": studio_id, "token": token}


@app.get("/studio")
def get_studio(studio: Annotated[dict, Depends(current_studio)]):
    return studio


@app.post("/checkout", status_code=201)
def checkout(basket: Basket, studio: Annotated[dict, Depends(current_studio)]):
    wanted = [(CREDIT_PRICE, basket.credit_packs), (WORKER_PRICE, basket.worker_slots)]
    items = [TransactionCreateItem(price_id=price, quantity=count) for price, count in wanted if count]
    if not items:
        raise HTTPException(400, "the basket is empty")
    txn = paddle.transactions.create(
        CreateTransaction(items=items, custom_data=CustomData({"studio_id": studio["id"]}))
    )
    return {"transaction_id": txn.id}


@app.post("/jobs", status_code=201)
async def submit_job(job: Job, studio: Annotated[dict, Depends(current_studio)]):
    cost = job.frames * CENTS_PER_FRAME
    if cost > studio["credit_cents"]:
        raise HTTPException(402, "not enough credit")
    studio["credit_cents"] -= cost
    return {"frames": job.frames, "cost_cents": cost, "credit_cents": studio["credit_cents"]}


def signature_ok(header: str, body: bytes) -> bool:
    pairs = [part.split("=", 1) for part in header.split(";") if "=" in part]
    ts = next((value for key, value in pairs if key == "ts"), "")
    if not ts.isdigit() or abs(time.time() - int(ts)) > 60:
        return False
    expected = hmac.new(WEBHOOK_SECRET.encode(), ts.encode() + b":" + body, hashlib.sha256).hexdigest()
    return any(hmac.compare_digest(expected, value) for key, value in pairs if key == "h1")


def quantity_of(txn, price_id):
    return sum(item["quantity"] for item in txn["items"] if item["price"]["id"] == price_id)


def add_credit(studio, txn):
    # Credit is worth its list price: before discounts, and without the tax.
    cents = int(txn["details"]["totals"]["subtotal"])
    studio["credit_cents"] += cents


def fulfil(txn):
    studio = studios.get((txn.get("custom_data") or {}).get("studio_id"))
    if studio is None or txn["id"] in fulfilled:
        return
    if quantity_of(txn, CREDIT_PRICE):
        add_credit(studio, txn)
    studio["workers"] += quantity_of(txn, WORKER_PRICE)
    fulfilled.add(txn["id"])


@app.post("/paddle/webhook")
async def webhook(request: Request, paddle_signature: str = Header("")):
    body = await request.body()
    if not signature_ok(paddle_signature, body):
        raise HTTPException(400, "bad signature")
    event = json.loads(body)
    if event["event_type"] == "transaction.completed":
        fulfil(event["data"])
    return {"ok": True}
