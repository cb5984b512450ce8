import os

import resend
import stripe
from fastapi import FastAPI, HTTPException, Request
from starlette.concurrency import run_in_threadpool

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
app = FastAPI()
INVOICES = {
    "INV-1001": {"client": "ada@example.com", "cents": 48000, "state": "due"},
    "INV-1002": {"client": "lin@example.com", "cents": 12500, "state": "due"},
}


@app.post("/invoices/{number}/pay")
def pay(number: str):
    if INVOICES.get(number, {}).get("state") != "due":
        raise HTTPException(404, "Nothing is due")
    intent = stripe.PaymentIntent.create(amount=INVOICES[number]["cents"], currency="usd", metadata={"number": number})
    return {"client_secret": intent.client_secret}


@app.post("/stripe/webhook")
async def webhook(request: Request):
    try:
        header = request.headers.get("stripe-signature", "")
        event = stripe.Webhook.construct_event(await request.body(), header, os.environ["STRIPE_WEBHOOK_SECRET"])
    except stripe.SignatureVerificationError:
        raise HTTPException(400) from None
    if event.type == "payment_intent.succeeded":
        invoice = INVOICES[event.data.object.metadata["number"]]
        if invoice["state"] == "due":
            receipt = {"from": "books@example.com", "to": invoice["client"], "subject": "Receipt", "text": "Paid."}
            await run_in_threadpool(resend.Emails.send, receipt)
            invoice["state"] = "paid"
