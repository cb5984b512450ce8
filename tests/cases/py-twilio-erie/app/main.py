import os
import secrets
import sqlite3
from typing import Annotated

import database
import texting
from fastapi import Depends, FastAPI, Header, HTTPException, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from twilio.request_validator import RequestValidator
from twilio.twiml.messaging_response import MessagingResponse

E164 = r"^\+[1-9]\d{7,14}$"
BASE_URL = os.environ.get("PUBLIC_BASE_URL", "http://localhost:8000").rstrip("/")

database.init()
app = FastAPI(title="Neighbourhood walks")
validator = RequestValidator(os.environ["TWILIO_AUTH_TOKEN"])


class GroupForm(BaseModel):
    name: str = Field(min_length=1, max_length=60)
    leader_name: str = Field(min_length=1, max_length=60)
    leader_phone: str = Field(pattern=E164)


class WalkerForm(BaseModel):
    name: str = Field(min_length=1, max_length=60)
    phone: str = Field(pattern=E164)
    texts: bool = True


class ReminderForm(BaseModel):
    text: str = Field(min_length=1, max_length=300)


def find_group(group_id: int):
    with database.connect() as db:
        group = db.execute("select * from walking_group where id = ?", (group_id,)).fetchone()
    if group is None:
        raise HTTPException(404, "No such group")
    return dict(group)


def led_group(group: Annotated[object, Depends(find_group)], x_leader_key: str = Header("")):
    if not secrets.compare_digest(x_leader_key.encode(), group["leader_key"].encode()):
        raise HTTPException(403, "Only the leader can do that")
    return group


@app.get("/groups")
def list_groups():
    with database.connect() as db:
        return [dict(row) for row in db.execute("select id, name, leader_name from walking_group order by name")]


@app.post("/groups", status_code=201)
def start_group(form: GroupForm):
    key = secrets.token_urlsafe(18)
    with database.connect() as db:
        row = db.execute(
            "insert into walking_group (name, leader_name, leader_phone, leader_key) values (?, ?, ?, ?)",
            (form.name, form.leader_name, form.leader_phone, key),
        )
        return {"id": row.lastrowid, "name": form.name, "leader_key": key}


@app.post("/groups/{group_id}/walkers", status_code=201)
def join_group(form: WalkerForm, group: Annotated[object, Depends(find_group)]):
    with database.connect() as db:
        try:
            row = db.execute(
                "insert into walker (group_id, name, phone, texts) values (?, ?, ?, ?)",
                (group["id"], form.name, form.phone, form.texts),
            )
        except sqlite3.IntegrityError:
            raise HTTPException(409, "Already in this group") from None
        return {"id": row.lastrowid, "name": form.name}


@app.get("/groups/{group_id}/walkers")
def roster(group: Annotated[object, Depends(led_group)]):
    with database.connect() as db:
        rows = db.execute("select id, name, phone, texts from walker where group_id = ? order by name", (group["id"],))
        return [{**dict(row), "texts": bool(row["texts"])} for row in rows]


@app.post("/groups/{group_id}/reminders")
def send_reminder(form: ReminderForm, group: Annotated[object, Depends(led_group)]):
    return texting.remind(group, form.text)


@app.get("/groups/{group_id}/replies")
def replies(group: Annotated[object, Depends(led_group)]):
    with database.connect() as db:
        rows = db.execute(
            """select w.name, r.body, r.relayed from reply r join walker w on w.id = r.walker_id
               where w.group_id = ? order by r.rowid""",
            (group["id"],),
        )
        return [dict(row) for row in rows]


@app.post("/sms/inbound")
async def inbound(request: Request):
    form = dict(await request.form())
    if not validator.validate(BASE_URL + request.url.path, form, request.headers.get("X-Twilio-Signature", "")):
        raise HTTPException(403, "Bad signature")
    await run_in_threadpool(texting.handle_reply, form["MessageSid"], form["From"], form.get("Body", ""))
    return Response(str(MessagingResponse()), media_type="application/xml")


if __name__ == "__main__":
    import uvicorn

    uvicorn.run(app, port=int(os.environ.get("PORT", 8000)))
