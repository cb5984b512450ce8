import os
import sqlite3
from functools import wraps

from flask import Flask, Response, abort, g, jsonify, request
from twilio.request_validator import RequestValidator
from twilio.rest import Client
from twilio.twiml.messaging_response import MessagingResponse

AUTH_TOKEN = os.environ["TWILIO_AUTH_TOKEN"]
PUBLIC_URL = os.environ["PUBLIC_URL"].rstrip("/")

app = Flask(__name__)
twilio = Client(os.environ["TWILIO_ACCOUNT_SID"], AUTH_TOKEN)
validator = RequestValidator(AUTH_TOKEN)


def db():
    if "db" not in g:
        g.db = sqlite3.connect(os.environ.get("DATABASE", "garage.db"), isolation_level=None)
        g.db.row_factory = sqlite3.Row
        g.db.execute(
            "CREATE TABLE IF NOT EXISTS quotes (id INTEGER PRIMARY KEY, phone TEXT, work TEXT,"
            " pounds INTEGER, status TEXT DEFAULT 'waiting')"
        )
    return g.db


@app.teardown_appcontext
def close_db(_):
    if "db" in g:
        g.db.close()


def from_twilio(view):
    @wraps(view)
    def checked(*args, **kwargs):
        signature = request.headers.get("X-Twilio-Signature", "")
        params = {name: value.strip() for name, value in request.form.items()}
        if not validator.validate(PUBLIC_URL + request.path, params, signature):
            abort(403)
        return view(*args, params=params, **kwargs)

    return checked


@app.post("/quotes")
def send_quote():
    data = request.get_json()
    if not data.get("phone") or not data.get("work") or not isinstance(data.get("pounds"), int):
        return jsonify(error="phone, work and pounds are required"), 400
    quote_id = (
        db()
        .execute(
            "INSERT INTO quotes (phone, work, pounds) VALUES (?, ?, ?)", (data["phone"], data["work"], data["pounds"])
        )
        .lastrowid
    )
    try:
        twilio.messages.create(
            to=data["phone"],
            from_=os.environ["TWILIO_FROM_NUMBER"],
            body=f"{data['work']}: GBP {data['pounds']}. Reply YES {quote_id} or NO {quote_id}.",
        )
    except Exception:
        app.logger.exception("could not text quote %s", quote_id)
        db().execute("DELETE FROM quotes WHERE id = ?", (quote_id,))
        return jsonify(error="The text could not be sent"), 502
    return jsonify(id=quote_id, status="waiting"), 201


@app.get("/quotes/<int:quote_id>")
def show_quote(quote_id):
    row = db().execute("SELECT * FROM quotes WHERE id = ?", (quote_id,)).fetchone()
    return jsonify(dict(row)) if row else abort(404)


@app.post("/sms")
@from_twilio
def inbound(params):
    words = params.get("Body", "").upper().split()
    reply = MessagingResponse()
    changed = 0
    if len(words) == 2 and words[0] in ("YES", "NO"):
        status = "approved" if words[0] == "YES" else "declined"
        changed = (
            db()
            .execute(
                "UPDATE quotes SET status = ? WHERE id = ? AND phone = ? AND status = 'waiting'",
                (status, words[1], params.get("From")),
            )
            .rowcount
        )
    reply.message(f"Thanks, quote {status}." if changed else "Reply YES or NO and the number of an open quote.")
    return Response(str(reply), mimetype="text/xml")


if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", 5000)))
