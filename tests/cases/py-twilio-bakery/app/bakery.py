import os
import sqlite3

from flask import Flask, abort, request
from twilio.base.exceptions import TwilioRestException
from twilio.request_validator import RequestValidator
from twilio.rest import Client

app = Flask(__name__)
sms = Client(os.environ["TWILIO_SID"], os.environ["TWILIO_TOKEN"])


def sql(statement, *values):
    with sqlite3.connect("bakery.db") as db:
        db.execute("create table if not exists regulars (phone text primary key, wants_texts int default 1)")
        db.execute("create table if not exists replies (sid text primary key, phone text, body text)")
        return db.execute(statement, values).fetchall()


@app.post("/regulars")
def add_regular():
    sql("insert or ignore into regulars (phone) values (?)", request.json["phone"])
    return {}, 201


@app.post("/specials")
def send_specials():
    failed = []
    for (phone,) in sql("select phone from regulars where wants_texts"):
        try:
            sms.messages.create(to=phone, from_=os.environ["TWILIO_FROM"], body=request.json["text"])
        except TwilioRestException:
            failed.append(phone)
    return {"failed": failed}


@app.post("/reply")
def reply():
    signature = request.headers.get("X-Twilio-Signature", "")
    if not RequestValidator(os.environ["TWILIO_TOKEN"]).validate(request.url, request.form, signature):
        abort(403)
    form = request.form
    sql("insert or ignore into replies values (?, ?, ?)", form["MessageSid"], form["From"], form["Body"])
    return "<Response/>"
