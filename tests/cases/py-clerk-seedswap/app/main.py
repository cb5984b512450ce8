"""A seed exchange whose gardeners sign in with Clerk."""

import json
import os
import sqlite3
from contextlib import closing
from typing import Annotated

import uvicorn
from clerk_backend_api import Clerk
from clerk_backend_api.security.types import AuthenticateRequestOptions
from fastapi import Body, Depends, FastAPI, HTTPException, Request
from svix.webhooks import Webhook, WebhookVerificationError

APP_URL = os.environ.get("APP_URL", "http://localhost:8000")
clerk = Clerk(bearer_auth=os.environ["CLERK_SECRET_KEY"])
svix = Webhook(os.environ["CLERK_WEBHOOK_SIGNING_SECRET"])
app = FastAPI()


def sql(statement, *args):
    with closing(sqlite3.connect(os.environ.get("DATABASE_PATH", "seedswap.db"))) as conn, conn:
        conn.row_factory = sqlite3.Row
        return [dict(row) for row in conn.execute(statement, args)]


sql("""CREATE TABLE IF NOT EXISTS gardeners (
    clerk_id TEXT PRIMARY KEY, email TEXT, name TEXT, region TEXT,
    version INTEGER NOT NULL DEFAULT 0, gone INTEGER NOT NULL DEFAULT 0)""")
sql("CREATE TABLE IF NOT EXISTS offers (id INTEGER PRIMARY KEY, clerk_id TEXT NOT NULL, variety TEXT NOT NULL)")
sql("CREATE TABLE IF NOT EXISTS deliveries (id TEXT PRIMARY KEY)")


def gardener(request: Request):
    state = clerk.authenticate_request(request, AuthenticateRequestOptions(authorized_parties=[APP_URL]))
    if not state.is_signed_in:
        raise HTTPException(401, "sign in first")
    sql("INSERT OR IGNORE INTO gardeners (clerk_id) VALUES (?)", state.payload["sub"])
    [row] = sql("SELECT * FROM gardeners WHERE clerk_id = ?", state.payload["sub"])
    if row["gone"]:
        raise HTTPException(403, "this account was closed")
    return row


def details(user):
    email = next(
        (a["email_address"] for a in user["email_addresses"] if a["id"] == user["primary_email_address_id"]), None
    )
    return email, " ".join(filter(None, [user["first_name"], user["last_name"]])) or "Gardener"


def user_created(user):
    sql(
        "INSERT INTO gardeners (clerk_id, email, name, version) VALUES (?, ?, ?, ?)",
        user["id"],
        *details(user),
        user["updated_at"],
    )


def user_updated(user):
    sql(
        """INSERT INTO gardeners (clerk_id, email, name, version) VALUES (?, ?, ?, ?)
           ON CONFLICT (clerk_id) DO UPDATE SET email = excluded.email, name = excluded.name, version = excluded.version
           WHERE NOT gone AND excluded.version >= version""",
        user["id"],
        *details(user),
        user["updated_at"],
    )


def user_deleted(user):
    sql("INSERT OR REPLACE INTO gardeners (clerk_id, gone) VALUES (?, 1)", user["id"])
    sql("DELETE FROM offers WHERE clerk_id = ?", user["id"])


HANDLERS = {"user.created": user_created, "user.updated": user_updated, "user.deleted": user_deleted}


@app.get("/me")
def me(row: Annotated[dict, Depends(gardener)]):
    offers = sql("SELECT id, variety FROM offers WHERE clerk_id = ?", row["clerk_id"])
    return {"email": row["email"], "name": row["name"], "region": row["region"], "offers": offers}


@app.put("/me/region")
def set_region(row: Annotated[dict, Depends(gardener)], region: str = Body(embed=True, min_length=1)):
    sql("UPDATE gardeners SET region = ? WHERE clerk_id = ?", region, row["clerk_id"])
    return {"region": region}


@app.post("/offers", status_code=201)
def offer(row: Annotated[dict, Depends(gardener)], variety: str = Body(embed=True, min_length=1)):
    if not row["email"]:
        raise HTTPException(409, "we need your email address before you can offer seeds")
    return sql("INSERT INTO offers (clerk_id, variety) VALUES (?, ?) RETURNING id, variety", row["clerk_id"], variety)[
        0
    ]


@app.get("/offers")
def browse():
    return sql("SELECT variety, name, region FROM offers JOIN gardeners USING (clerk_id) ORDER BY offers.id")


@app.post("/webhooks/clerk")
async def webhook(request: Request):
    payload = await request.body()
    try:
        svix.verify(payload, dict(request.headers))
    except (WebhookVerificationError, ValueError):
        raise HTTPException(400, "bad signature") from None
    delivery = request.headers.get("svix-id")
    if not sql("SELECT 1 FROM deliveries WHERE id = ?", delivery):
        event = json.loads(payload)
        if handler := HANDLERS.get(event["type"]):
            handler(event["data"])
        sql("INSERT OR IGNORE INTO deliveries VALUES (?)", delivery)
    return {"received": True}


if __name__ == "__main__":
    uvicorn.run(app, host="0.0.0.0", port=int(os.environ.get("PORT", 8000)))
