import secrets
import sqlite3

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel, Field

from . import pricing, topups
from .store import Account, migrate, transaction

migrate()
app = FastAPI(title="Scribe")
app.include_router(topups.router)


class AccountIn(BaseModel):
    email: str = Field(pattern=r"^[^@\s]+@[^@\s]+\.[^@\s]+$")


class TranscriptIn(BaseModel):
    title: str = Field(min_length=1, max_length=200)
    seconds: int = Field(gt=0, le=6 * 3600)


@app.get("/pricing")
def price_list():
    return {
        "cents_per_minute": pricing.CENTS_PER_MINUTE,
        "discounts": [{"from_minutes": floor, "percent_off": off} for floor, off in pricing.VOLUME_TIERS],
    }


@app.post("/accounts", status_code=201)
def create_account(body: AccountIn):
    api_key = "scr_" + secrets.token_urlsafe(24)
    try:
        with transaction() as conn:
            conn.execute("INSERT INTO account (email, api_key) VALUES (?, ?)", (body.email.lower(), api_key))
    except sqlite3.IntegrityError as exc:
        raise HTTPException(409, "Account exists") from exc
    return {"api_key": api_key}


@app.get("/accounts/me")
def read_account(account: Account):
    return {"email": account["email"], "minutes": account["minutes"]}


@app.post("/transcripts", status_code=201)
def order_transcript(body: TranscriptIn, account: Account):
    cost = pricing.billable_minutes(body.seconds)
    with transaction() as conn:
        debit = conn.execute(
            "UPDATE account SET minutes = minutes - ? WHERE id = ? AND minutes >= ?", (cost, account["id"], cost)
        )
        if not debit.rowcount:
            raise HTTPException(402, "Not enough minutes")
        created = conn.execute(
            "INSERT INTO transcript (account_id, title, minutes) VALUES (?, ?, ?)", (account["id"], body.title, cost)
        )
        return {"id": created.lastrowid, "title": body.title, "minutes": cost, "state": "queued"}


@app.get("/transcripts")
def list_transcripts(account: Account):
    with transaction() as conn:
        rows = conn.execute("SELECT id, title, minutes, state FROM transcript WHERE account_id = ?", (account["id"],))
        return [dict(row) for row in rows]
