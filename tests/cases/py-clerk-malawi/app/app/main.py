import json
import os
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from pydantic import BaseModel, Field
from sqlalchemy import select, update
from sqlalchemy.orm import Session
from svix.webhooks import Webhook, WebhookVerificationError

from . import gardeners
from .auth import clerk, current_gardener
from .models import Base, Gardener, Packet, engine, get_db

Base.metadata.create_all(engine)
app = FastAPI(title="Seed swap")


class NewPacket(BaseModel):
    variety: str = Field(min_length=2, max_length=120)
    harvest_year: int = Field(ge=2000, le=2100)


def packet_out(packet: Packet) -> dict:
    return {"id": packet.id, "variety": packet.variety, "harvest_year": packet.harvest_year, "from": packet.owner.name}


@app.get("/health")
def health():
    return {"status": "ok"}


@app.get("/me")
def read_me(me: Annotated[Gardener, Depends(current_gardener)], db: Annotated[Session, Depends(get_db)]):
    return {
        "name": me.name,
        "email": me.email,
        "offered": [packet_out(p) for p in db.scalars(select(Packet).where(Packet.owner_id == me.id)).all()],
        "claimed": [packet_out(p) for p in db.scalars(select(Packet).where(Packet.claimed_by_id == me.id)).all()],
    }


@app.delete("/me", status_code=204)
def close_account(me: Annotated[Gardener, Depends(current_gardener)], db: Annotated[Session, Depends(get_db)]):
    clerk.users.delete(user_id=me.clerk_id)
    gardeners.close(db, me.clerk_id)


@app.get("/packets", dependencies=[Depends(current_gardener)])
def browse(db: Annotated[Session, Depends(get_db)]):
    query = select(Packet).where(Packet.claimed_by_id.is_(None)).order_by(Packet.id.desc())
    return [packet_out(p) for p in db.scalars(query).all()]


@app.post("/packets", status_code=201)
def offer(body: NewPacket, me: Annotated[Gardener, Depends(current_gardener)], db: Annotated[Session, Depends(get_db)]):
    packet = Packet(variety=body.variety, harvest_year=body.harvest_year, owner_id=me.id)
    db.add(packet)
    db.commit()
    return packet_out(packet)


@app.post("/packets/{packet_id}/claim")
def claim(packet_id: int, me: Annotated[Gardener, Depends(current_gardener)], db: Annotated[Session, Depends(get_db)]):
    result = db.execute(
        update(Packet)
        .where(Packet.id == packet_id, Packet.claimed_by_id.is_(None), Packet.owner_id != me.id)
        .values(claimed_by_id=me.id)
    )
    if result.rowcount == 0:
        raise HTTPException(status_code=409, detail="That packet is not available")
    db.commit()
    packet = db.get(Packet, packet_id)
    return {**packet_out(packet), "contact": packet.owner.email}


async def verified_event(request: Request) -> dict:
    body = await request.body()
    try:
        Webhook(os.environ["CLERK_WEBHOOK_SIGNING_SECRET"]).verify(body, dict(request.headers))
    except (WebhookVerificationError, ValueError):
        raise HTTPException(status_code=400, detail="Invalid signature") from None
    return json.loads(body)


@app.post("/webhooks/clerk", status_code=204)
def clerk_webhook(event: Annotated[dict, Depends(verified_event)], db: Annotated[Session, Depends(get_db)]):
    if event["type"] in ("user.created", "user.updated"):
        gardeners.mirror(db, event["data"])
    elif event["type"] == "user.deleted":
        gardeners.close(db, event["data"]["id"])
