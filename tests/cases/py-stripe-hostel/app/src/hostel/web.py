import datetime
import os
from typing import Literal

import stripe
from fastapi import FastAPI, HTTPException
from pydantic import BaseModel
from sqlalchemy import create_engine, text

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
engine = create_engine("sqlite:///hostel.db")
app = FastAPI()
RATES = {"dorm": 2400, "twin": 6800}


def run(statement, **values):
    with engine.begin() as db:
        result = db.execute(text(statement), values)
        return result.mappings().first() if result.returns_rows else None


run("create table if not exists stays (ref integer primary key, room text, arrives date, intent text, held int)")


class Stay(BaseModel):
    room: Literal["dorm", "twin"]
    arrives: datetime.date


@app.post("/stays")
def reserve(stay: Stay):
    intent = stripe.PaymentIntent.create(amount=RATES[stay.room], currency="eur")
    insert = "insert into stays values (null, :room, :arrives, :intent, 0) returning ref"
    row = run(insert, room=stay.room, arrives=str(stay.arrives), intent=intent.id)
    return {"ref": row["ref"], "client_secret": intent.client_secret}


@app.post("/stays/{ref}/finish")
def finish(ref: int):
    stay = run("select * from stays where ref = :ref", ref=ref)
    if not stay:
        raise HTTPException(404)
    if stripe.PaymentIntent.retrieve(stay["intent"]).status in ("requires_payment_method", "canceled"):
        raise HTTPException(402)
    run("update stays set held = 1 where ref = :ref", ref=ref)
    return {"bed": "yours"}
