import secrets
import sqlite3

from flask import Blueprint, abort, request

from .db import get_db
from .plans import features_of, live_subscription

bp = Blueprint("accounts", __name__)


def current_account():
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    account = get_db().execute("SELECT * FROM accounts WHERE api_token = ?", (token,)).fetchone()
    return account or abort(401, "Sign in first")


@bp.post("/accounts")
def sign_up():
    email = str(request.get_json().get("email", "")).strip().lower()
    if "@" not in email:
        abort(400, "A valid email is required")
    token = secrets.token_urlsafe(24)
    try:
        with get_db() as db:
            row = db.execute("INSERT INTO accounts (email, api_token) VALUES (?, ?)", (email, token))
    except sqlite3.IntegrityError:
        abort(409, "That email is already registered")
    return {"id": row.lastrowid, "email": email, "token": token}, 201


@bp.get("/account")
def overview():
    account = current_account()
    subscription = live_subscription(account["id"])
    return {
        "id": account["id"],
        "email": account["email"],
        "plan": subscription["plan"] if subscription else "free",
        "features": sorted(features_of(account["id"])),
    }
