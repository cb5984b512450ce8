import os
import secrets
from typing import Annotated

import db
import stripe
import wallet
import webhooks
from fastapi import Depends, FastAPI, Header, HTTPException
from pydantic import BaseModel, Field

CENTS_PER_FRAME = {"preview": 1, "final": 4}

app = FastAPI(title="Tiny render farm")
app.include_router(webhooks.router)


class Signup(BaseModel):
    email: str
    payment_method: str
    reload_cents: int = Field(2000, ge=500, le=50000)


class Render(BaseModel):
    frames: int = Field(gt=0)
    quality: str = Field("preview", pattern="^(preview|final)$")


def current_account(x_api_key: str = Header("")):
    account = db.one("select * from accounts where api_key = ?", x_api_key)
    if not account:
        raise HTTPException(401, "unknown API key")
    return account


@app.post("/accounts", status_code=201)
def create_account(body: Signup):
    customer = stripe.Customer.create(email=body.email)
    try:
        card = stripe.PaymentMethod.attach(body.payment_method, customer=customer.id)
    except stripe.CardError as err:
        stripe.Customer.delete(customer.id)
        raise HTTPException(402, err.user_message) from None
    stripe.Customer.modify(customer.id, invoice_settings={"default_payment_method": card.id})
    key = secrets.token_urlsafe(24)
    db.run(
        "insert into accounts values (?, ?, ?, ?, ?)",
        secrets.token_hex(6),
        key,
        body.email,
        customer.id,
        body.reload_cents,
    )
    return {"api_key": key, "reload": wallet.reload_if_low(current_account(key))}


@app.get("/wallet")
def show_wallet(account: Annotated[dict, Depends(current_account)]):
    entries = db.rows("select cents, note from ledger where account = ? order by rowid", account["id"])
    return {"balance_cents": wallet.balance(account["id"]), "entries": entries}


@app.post("/renders", status_code=202)
def render(body: Render, account: Annotated[dict, Depends(current_account)]):
    cost = body.frames * CENTS_PER_FRAME[body.quality]
    if wallet.balance(account["id"]) < cost:
        raise HTTPException(402, {"error": "not enough in the wallet", "reload": wallet.reload_if_low(account)})
    job = "job_" + secrets.token_hex(6)
    wallet.post(job, account["id"], -cost, f"{body.frames} {body.quality} frames")
    return {"job": job, "cost_cents": cost, "reload": wallet.reload_if_low(account)}


if __name__ == "__main__":
    import uvicorn

    uvicorn.run(app, port=int(os.environ.get("PORT", 8000)))
