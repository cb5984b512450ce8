import json
import threading
from pathlib import Path

from flask import Flask, request
from notifier import broadcast

app = Flask(__name__)
DATA = Path("school.json")
lock = threading.RLock()


def read():
    with lock:
        return json.loads(DATA.read_text()) if DATA.exists() else {"families": [], "alerts": []}


def append(kind, item):
    with lock:
        data = read()
        item["id"] = len(data[kind]) + 1
        data[kind].append(item)
        DATA.write_text(json.dumps(data, indent=2))
    return item


@app.route("/families", methods=["GET", "POST"])
def families():
    if request.method == "GET":
        return read()["families"]
    body = request.get_json()
    if not body.get("surname") or not str(body.get("mobile", "")).startswith("+"):
        return {"error": "surname and mobile (+15551234567) are required"}, 400
    return append("families", {"surname": body["surname"], "mobile": body["mobile"]}), 201


@app.route("/alerts", methods=["GET", "POST"])
def alerts():
    if request.method == "GET":
        return read()["alerts"]
    message = request.get_json().get("message")
    if not message:
        return {"error": "message is required"}, 400
    numbers = sorted({family["mobile"] for family in read()["families"]})
    missed = broadcast(numbers, message)
    alert = append(
        "alerts",
        {
            "message": message,
            "status": "incomplete" if missed else "sent",
            "reached": len(numbers) - len(missed),
            "missed": missed,
        },
    )
    return alert, 502 if missed else 201
