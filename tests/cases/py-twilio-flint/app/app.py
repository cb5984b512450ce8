"""Outbound SMS for field teams, over a phone number or a Messaging Service."""

import os
from typing import NamedTuple

from flask import Flask, abort, request
from sqlalchemy import create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column
from twilio.base.exceptions import TwilioRestException
from twilio.request_validator import RequestValidator
from twilio.rest import Client

env = os.environ
BASE_URL = env["BASE_URL"].rstrip("/")
twilio = Client(env["TWILIO_ACCOUNT_SID"], env["TWILIO_AUTH_TOKEN"])
signatures = RequestValidator(env["TWILIO_AUTH_TOKEN"])
engine = create_engine(env.get("DATABASE_URL", "sqlite:///outbox.db"))
app = Flask(__name__)

FINAL = {"delivered", "undelivered", "failed"}


class Channel(NamedTuple):
    id: str
    kind: str
    address: str


CHANNELS = {
    "office": Channel("office", "number", env["TWILIO_PHONE_NUMBER"]),
    "alerts": Channel("alerts", "service", env["TWILIO_MESSAGING_SERVICE_SID"]),
}


class Base(DeclarativeBase):
    pass


class Text(Base):
    __tablename__ = "texts"
    id: Mapped[int] = mapped_column(primary_key=True)
    sid: Mapped[str] = mapped_column(unique=True)
    channel: Mapped[str]
    to: Mapped[str]
    status: Mapped[str] = mapped_column(default="queued")
    error: Mapped[str | None]

    def view(self):
        return {k: getattr(self, k) for k in ("id", "sid", "channel", "to", "status", "error")}


Base.metadata.create_all(engine)


def report_url(channel):
    return f"{BASE_URL}/status/number/{channel.id}"


@app.post("/channels/<channel_id>/texts")
def send(channel_id):
    channel = CHANNELS.get(channel_id) or abort(404)
    data = request.get_json()
    if not data.get("to") or not data.get("body"):
        return {"error": "to and body are required"}, 400
    origin = {"from_" if channel.kind == "number" else "messaging_service_sid": channel.address}
    try:
        sent = twilio.messages.create(to=data["to"], body=data["body"], status_callback=report_url(channel), **origin)
    except TwilioRestException as exc:
        return {"error": exc.msg}, 502
    with Session(engine) as session:
        text = Text(sid=sent.sid, channel=channel.id, to=data["to"])
        session.add(text)
        session.commit()
        return text.view(), 201


@app.get("/texts/<int:text_id>")
def show(text_id):
    with Session(engine) as session:
        return (session.get(Text, text_id) or abort(404)).view()


@app.get("/channels/<channel_id>/texts")
def outbox(channel_id):
    with Session(engine) as session:
        rows = session.scalars(select(Text).where(Text.channel == channel_id).order_by(Text.id))
        return {"texts": [row.view() for row in rows]}


@app.post("/status/<kind>/<channel_id>")
def report(kind, channel_id):
    signature = request.headers.get("X-Twilio-Signature", "")
    if not signatures.validate(BASE_URL + request.path, request.form, signature):
        abort(403)
    channel = CHANNELS.get(channel_id)
    if channel is None or channel.kind != kind:
        abort(404)
    with Session(engine) as session:
        text = session.scalar(select(Text).where(Text.sid == request.form["MessageSid"]))
        if text is None:
            abort(404)
        if text.status not in FINAL:
            text.status = request.form["MessageStatus"]
            text.error = request.form.get("ErrorCode")
            session.commit()
    return "", 204


if __name__ == "__main__":
    app.run(port=int(env.get("PORT", "5000")))
