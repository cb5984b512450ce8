import json
import os

import mail
import wording
from flask import Flask, abort, jsonify, request

app = Flask(__name__)
FILE = os.environ.get("QUOTES_FILE", "quotes.json")
QUOTES = json.load(open(FILE)) if os.path.exists(FILE) else []  # noqa: SIM115


def save():
    with open(FILE, "w") as f:
        json.dump(QUOTES, f, indent=1)


def pick(n):
    if not 1 <= n <= len(QUOTES):
        abort(404)
    return QUOTES[n - 1]


@app.before_request
def office():
    if request.headers.get("X-Office-Key") != os.environ["OFFICE_KEY"]:
        abort(401)


@app.get("/quotes")
def index():
    return jsonify([dict(q, total=wording.total(q)) for q in QUOTES])


@app.post("/quotes")
def create():
    b = request.get_json()
    try:
        q = {
            "no": len(QUOTES) + 1,
            "name": b["name"],
            "email": b["email"],
            "status": "draft",
            "jobs": [{"what": j["what"], "pounds": float(j["pounds"])} for j in b["jobs"]],
        }
    except (KeyError, TypeError, ValueError):
        return {"error": "name, email, jobs[{what, pounds}]"}, 400
    QUOTES.append(q)
    save()
    return q, 201


@app.post("/quotes/<int:n>/send")
def send_quote(n):
    q = pick(n)
    if q["status"] != "draft":
        return {"error": "already sent"}, 409
    mail.send(q["email"], f"Your tree work quote #{n}", wording.quote(q))
    q["status"] = "sent"
    save()
    return q


@app.post("/quotes/<int:n>/chase")
def chase(n):
    q = pick(n)
    if q["status"] != "sent":
        return {"error": "only sent quotes get chased, and only once"}, 409
    mail.send(q["email"], f"About quote #{n}", wording.nudge(q))
    q["status"] = "chased"
    save()
    return q


if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", 5000)), threaded=False)
