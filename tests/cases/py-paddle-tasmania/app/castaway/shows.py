from flask import Blueprint, abort, request

from .accounts import current_account
from .db import get_db
from .plans import features_of

bp = Blueprint("shows", __name__, url_prefix="/shows")


def shows_of(account_id):
    rows = get_db().execute(
        "SELECT id, title, private, transcripts FROM shows WHERE account_id = ? ORDER BY id", (account_id,)
    )
    return [dict(row) for row in rows]


@bp.get("")
def index():
    return {"shows": shows_of(current_account()["id"])}


@bp.post("")
def create():
    account = current_account()
    body = request.get_json()
    title = str(body.get("title", "")).strip()
    if not title:
        abort(400, "A title is required")
    private, transcripts = bool(body.get("private")), bool(body.get("transcripts"))

    wanted = {"multi_show": bool(shows_of(account["id"])), "private_feeds": private, "transcripts": transcripts}
    missing = {feature for feature, needed in wanted.items() if needed} - features_of(account["id"])
    if missing:
        return {"error": "Upgrade your plan", "missing": sorted(missing)}, 402

    with get_db() as db:
        row = db.execute(
            "INSERT INTO shows (account_id, title, private, transcripts) VALUES (?, ?, ?, ?)",
            (account["id"], title, private, transcripts),
        )
    return {"id": row.lastrowid, "title": title, "private": private, "transcripts": transcripts}, 201
