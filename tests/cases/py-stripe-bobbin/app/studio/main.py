import os
import secrets
from contextlib import asynccontextmanager
from typing import Annotated, Literal

import asyncpg
from fastapi import Depends, FastAPI, HTTPException
from pydantic import BaseModel, Field

from . import billing
from .db import SCHEMA, current_member, digest


@asynccontextmanager
async def lifespan(app):
    app.state.pool = await asyncpg.create_pool(os.environ["DATABASE_URL"], min_size=2, max_size=8)
    await app.state.pool.execute(SCHEMA)
    yield
    await app.state.pool.close()


app = FastAPI(title="Bobbin", lifespan=lifespan)
app.include_router(billing.router)


class Join(BaseModel):
    email: str
    name: str


class Booking(BaseModel):
    machine: Literal["juki", "overlocker", "longarm"]
    hours: int = Field(ge=1, le=8)


@app.post("/members", status_code=201)
async def join(body: Join):
    token = secrets.token_urlsafe(24)
    try:
        await app.state.pool.execute(
            "INSERT INTO members (email, name, token_hash) VALUES ($1, $2, $3)",
            body.email.lower(),
            body.name,
            digest(token),
        )
    except asyncpg.UniqueViolationError:
        raise HTTPException(409, "Already a member") from None
    return {"token": token}


@app.get("/me")
async def me(member: Annotated[dict, Depends(current_member)]):
    return member


@app.post("/bookings", status_code=201)
async def book(body: Booking, member: Annotated[dict, Depends(current_member)]):
    async with app.state.pool.acquire() as conn, conn.transaction():
        left = await conn.fetchval(
            "UPDATE members SET hours = hours - $1 WHERE id = $2 AND hours >= $1 RETURNING hours",
            body.hours,
            member["id"],
        )
        if left is None:
            raise HTTPException(402, "Top up first")
        booking_id = await conn.fetchval(
            "INSERT INTO bookings (member_id, machine, hours) VALUES ($1, $2, $3) RETURNING id",
            member["id"],
            body.machine,
            body.hours,
        )
    return {"id": booking_id, "hours_left": left}


@app.delete("/bookings/{booking_id}")
async def cancel(booking_id: int, member: Annotated[dict, Depends(current_member)]):
    async with app.state.pool.acquire() as conn, conn.transaction():
        hours = await conn.fetchval(
            "DELETE FROM bookings WHERE id = $1 AND member_id = $2 RETURNING hours", booking_id, member["id"]
        )
        if hours is None:
            raise HTTPException(404)
        await conn.execute("UPDATE members SET hours = hours + $1 WHERE id = $2", hours, member["id"])
    return {"cancelled": booking_id}
