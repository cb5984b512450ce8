import asyncio
import os
import smtplib
from email.message import EmailMessage

import stripe
from fastapi import FastAPI, Header, HTTPException, Request

app = FastAPI()
campaigns = {"roof": {"title": "New roof", "raised": 0}, "organ": {"title": "Organ repair", "raised": 0}}
pending = set()


def thank(address, cents):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "office@example.org", address, "Thank you"
    message.set_content(f"We received {cents / 100:.2f}.")
    with smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"])) as smtp:
        smtp.send_message(message)


async def record(session):
    await asyncio.sleep(1.5)
    campaigns[session["metadata"]["campaign"]]["raised"] += session["amount_total"]
    await asyncio.to_thread(thank, session["customer_details"]["email"], session["amount_total"])


@app.get("/campaigns/{slug}")
def campaign(slug: str):
    if slug not in campaigns:
        raise HTTPException(404)
    return campaigns[slug]


@app.post("/payment-links/notify")
async def notify(request: Request, stripe_signature: str = Header("")):
    try:
        event = stripe.Webhook.construct_event(await request.body(), stripe_signature, "whsec_parish_office_2026")
    except stripe.SignatureVerificationError as error:
        raise HTTPException(400) from error
    if event["type"] == "checkout.session.completed":
        task = asyncio.create_task(record(event["data"]["object"].to_dict()))
        pending.add(task)
        task.add_done_callback(pending.discard)
    return {}
