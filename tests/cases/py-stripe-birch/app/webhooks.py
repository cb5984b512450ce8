import json
import logging
import os

import db
import stripe
import wallet
from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, ValidationError

log = logging.getLogger("farm.webhooks")
router = APIRouter()


class Invoice(BaseModel):
    id: str
    customer: str
    paid: bool
    total: int
    metadata: dict[str, str] | None = None


def credit_reload(event):
    invoice = Invoice.model_validate(event["data"]["object"])
    if not invoice.paid or (invoice.metadata or {}).get("kind") != "reload":
        return
    account = db.one("select * from accounts where customer = ?", invoice.customer)
    if account:
        wallet.post(event["id"], account["id"], invoice.total, f"reload {invoice.id}")
        db.run("delete from reloads where invoice = ?", invoice.id)


@router.post("/stripe/webhook")
async def stripe_webhook(request: Request):
    payload = await request.body()
    try:
        stripe.Webhook.construct_event(
            payload, request.headers.get("stripe-signature", ""), os.environ["STRIPE_WEBHOOK_SECRET"]
        )
    except (ValueError, stripe.SignatureVerificationError):
        raise HTTPException(400, "bad signature") from None
    event = json.loads(payload)
    if event["type"] == "invoice.paid":
        try:
            credit_reload(event)
        except ValidationError:
            log.warning("malformed invoice in %s", event["id"])
            raise HTTPException(422, "malformed invoice") from None
    return {"ok": True}
