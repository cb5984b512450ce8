import hmac
import os

import post
from flask import Blueprint, Flask, abort, jsonify, request
from register import SECTIONS, Register

app = Flask(__name__)
register = Register()
office = Blueprint("office", __name__, url_prefix="/office")


@app.errorhandler(400)
@app.errorhandler(401)
@app.errorhandler(404)
def explain(error):
    return jsonify(error=error.description), error.code


@office.before_request
def secretary_only():
    expected = "Bearer " + os.environ["SECRETARY_TOKEN"]
    if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected.encode()):
        abort(401, "For the secretary only.")


def form():
    data = request.get_json(silent=True)
    return data if isinstance(data, dict) else abort(400, "Send a JSON object.")


@office.post("/singers")
def add_singers():
    """Takes the rows typed up from the paper sign-up sheet."""
    rows = form().get("singers")
    if not isinstance(rows, list):
        abort(400, "singers must be a list.")
    for row in rows:
        if not isinstance(row, dict) or not row.get("name") or "@" not in str(row.get("email")):
            abort(400, "Every singer needs a name and an email.")
        if row.get("section") not in SECTIONS:
            abort(400, "section must be one of " + ", ".join(SECTIONS))
    added = sum(register.add_singer(str(r["name"]), str(r["email"]).strip().lower(), r["section"]) for r in rows)
    return jsonify(added=added), 201


@office.get("/singers")
def list_singers():
    return jsonify(register.singers())


@office.post("/notices")
def write_notice():
    data = form()
    if not data.get("subject") or not data.get("body") or data.get("section") not in (None, *SECTIONS):
        abort(400, "A notice needs a subject and a body; section is optional.")
    return jsonify(id=register.add_notice(str(data["subject"]), str(data["body"]), data.get("section"))), 201


@office.get("/notices/<int:notice_id>")
def notice_report(notice_id):
    return jsonify(register.report(register.notice(notice_id) or abort(404, "No such notice.")))


@office.post("/notices/<int:notice_id>/send")
def send_notice(notice_id):
    notice = register.notice(notice_id) or abort(404, "No such notice.")
    post.send(register, notice)
    report = register.report(notice)
    return jsonify(report), 502 if report["failed"] and not report["sent"] else 200


@app.route("/leave/<code>", methods=["GET", "POST"])
def leave(code):
    if request.method == "GET":
        return '<form method="post"><button>Stop choir emails</button></form>'
    if not register.stop_mail(code):
        abort(404, "That link isn't one of ours.")
    return "You won't get any more notices by email."


app.register_blueprint(office)

if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", 5000)))
