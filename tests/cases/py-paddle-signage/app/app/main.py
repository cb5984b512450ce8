from datetime import datetime
from uuid import uuid4

import httpx
from fastapi import Body, FastAPI, Header, HTTPException, Request

from app.services import paddle
from app.services.screens import Venue, apply_subscription, venues

app = FastAPI(title="Menu screens")


@app.post("/venues", status_code=201)
async def create_venue(name: str = Body(embed=True)):
    venue_id = str(uuid4())
    venues[venue_id] = Venue(name)
    return {"id": venue_id}


@app.get("/venues/{venue_id}")
async def read_venue(venue_id: str):
    if venue_id not in venues:
        raise HTTPException(404)
    venue = venues[venue_id]
    return {"name": venue.name, "activation_codes": [code for plan in venue.plans.values() for code in plan.codes]}


@app.post("/venues/{venue_id}/subscribe")
async def subscribe(venue_id: str, screens: int = Body(embed=True, ge=1, le=50)):
    if venue_id not in venues:
        raise HTTPException(404)
    try:
        transaction = await paddle.create_transaction(venue_id, screens)
    except httpx.HTTPError as exc:
        raise HTTPException(502, "Billing is unavailable") from exc
    return {"transaction_id": transaction["id"]}


@app.post("/billing/webhook")
async def webhook(request: Request, paddle_signature: str = Header("")):
    if not paddle.verify(paddle_signature, await request.body()):
        raise HTTPException(403)
    event = await request.json()
    if event["event_type"].startswith("subscription."):
        apply_subscription(event["data"], datetime.fromisoformat(event["occurred_at"]))
    return {"ok": True}
