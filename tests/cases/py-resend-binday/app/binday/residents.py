import os

import resend
from flask import Blueprint, abort, request
from resend.exceptions import ResendError

from .store import run

bp = Blueprint("residents", __name__)


def need(name):
    value = request.get_json().get(name)
    if not isinstance(value, str) or not value.strip():
        abort(400, f"{name} is required")
    return value.strip().lower()


def council_only():
    token = os.getenv("COUNCIL_TOKEN")
    if not token or request.headers.get("Authorization") != "Bearer " + token:
        abort(401)


@bp.post("/residents")
def sign_up():
    email, street = need("email"), need("street")
    if "@" not in email:
        abort(400, "that is not an email address")
    run("insert or ignore into resident (email, street) values (?, ?)", email, street)
    return {"email": email}, 201


@bp.get("/residents")
def everyone():
    council_only()
    return run(
        "select email, street, stopped, (select count(*) from soft_bounce b where b.email = r.email) as soft_bounces"
        " from resident r order by email"
    )


@bp.post("/reminders")
def remind():
    council_only()
    street, colour = need("street"), need("bin")
    sent = failed = 0
    for resident in run("select email from resident where street = ? and stopped is null", street):
        try:
            resend.Emails.send(
                {
                    "from": os.getenv("MAIL_FROM", "Bin Day <bins@example.com>"),
                    "to": [resident["email"]],
                    "subject": f"Put your {colour} bin out tonight",
                    "text": f"We collect {colour} bins in {street.title()} tomorrow from 7am.",
                }
            )
            sent += 1
        except ResendError:
            failed += 1
    return {"sent": sent, "failed": failed}, 502 if failed else 200
