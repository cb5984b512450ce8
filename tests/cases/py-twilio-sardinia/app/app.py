import hmac
import os
import re

import db
import sms
from flask import Blueprint, Flask, abort, jsonify, request
from requests import RequestException
from twilio.base.exceptions import TwilioRestException

app = Flask(__name__)
stand = Blueprint("stand", __name__, url_prefix="/parties")
PIN = os.environ["HOST_STAND_PIN"]


@stand.before_request
def check_pin():
    if not hmac.compare_digest(request.headers.get("X-Pin", "").encode(), PIN.encode()):
        abort(401)


def with_text(party):
    page = db.one("select status, error_code from page where party_id = ? order by id desc", party["id"])
    return dict(party, text=page)


def get_party(party_id):
    return db.one("select * from party where id = ?", party_id) or abort(404)


@stand.get("")
def queue():
    rows = db.query("select * from party where state not in ('seated', 'left') order by id")
    return jsonify([with_text(p) for p in rows])


@stand.post("")
def join():
    data = request.get_json()
    name, phone, size = str(data.get("name", "")).strip(), str(data.get("phone", "")), data.get("size", 2)
    if not name or not re.fullmatch(r"\+\d{8,15}", phone) or not isinstance(size, int) or not 1 <= size <= 20:
        return jsonify(error="need a name, a phone like +14155550100 and a size from 1 to 20"), 400
    party = db.one("insert into party (name, phone, size) values (?, ?, ?) returning *", name, phone, size)
    return jsonify(with_text(party)), 201


@stand.get("/<int:party_id>")
def show(party_id):
    return jsonify(with_text(get_party(party_id)))


@stand.post("/<int:party_id>/page")
def page(party_id):
    party = get_party(party_id)
    if party["state"] not in ("waiting", "paged"):
        return jsonify(error=f"party is {party['state']}"), 409
    try:
        sms.page_party(party)
    except (TwilioRestException, RequestException) as e:
        app.logger.error("could not page party %s: %s", party_id, e)
        return jsonify(error="the text did not go out, call the guest instead"), 502
    db.query("update party set state = 'paged' where id = ? and state = 'waiting'", party_id)
    return show(party_id)


@stand.post("/<int:party_id>/seat")
def seat(party_id):
    db.query("update party set state = 'seated' where id = ?", get_party(party_id)["id"])
    return show(party_id)


@app.get("/")
def home():
    return jsonify(restaurant=sms.RESTAURANT)


db.setup()
app.register_blueprint(stand)
app.register_blueprint(sms.hooks)

if __name__ == "__main__":
    from waitress import serve

    serve(app, host="0.0.0.0", port=int(os.getenv("PORT", "5000")))
