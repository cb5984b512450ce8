import os

import stripe
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from models import Job, JobIn, engine
from sqlmodel import Session, select

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
DOMAIN = os.getenv("DOMAIN", "http://localhost:8000")
LISTING = {"currency": "usd", "unit_amount": 14900, "product_data": {"name": "30-day job listing"}}
app = FastAPI()


@app.exception_handler(stripe.StripeError)
def stripe_error(_request, _exc):
    return JSONResponse({"detail": "Payments are unavailable"}, status_code=503)


def publish(job_id: str):
    with Session(engine) as db:
        if job := db.get(Job, job_id):
            job.live = True
            db.commit()


@app.get("/jobs")
def live_jobs():
    with Session(engine) as db:
        return [{"id": j.id, "title": j.title, "company": j.company} for j in db.exec(select(Job).where(Job.live))]


@app.post("/jobs", status_code=201)
def post_job(body: JobIn):
    job = Job(**body.model_dump())
    checkout = stripe.checkout.Session.create(
        mode="payment",
        customer_email=job.email,
        client_reference_id=job.id,
        line_items=[{"price_data": LISTING, "quantity": 1}],
        success_url=f"{DOMAIN}/jobs/{job.id}/published",
        cancel_url=f"{DOMAIN}/jobs",
    )
    job.checkout_id = checkout.id
    with Session(engine) as db:
        db.add(job)
        db.commit()
        return {"id": job.id, "checkout_url": checkout.url}


@app.get("/jobs/{job_id}/published")
def after_checkout(job_id: str):
    with Session(engine) as db:
        job = db.get(Job, job_id)
    if job is None:
        raise HTTPException(404)
    publish(job.id)
    return {"message": "Thanks, your ad is live"}


@app.post("/webhook")
async def webhook(request: Request):
    try:
        event = stripe.Webhook.construct_event(
            await request.body(), request.headers.get("stripe-signature", ""), os.environ["STRIPE_WEBHOOK_SECRET"]
        )
    except (ValueError, stripe.SignatureVerificationError):
        raise HTTPException(400) from None
    if event["type"] in ("checkout.session.completed", "checkout.session.async_payment_succeeded"):
        checkout = event["data"]["object"]
        if checkout["payment_status"] != "unpaid":
            publish(checkout["client_reference_id"] or "")
    return {}
