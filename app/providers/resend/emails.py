"""Sending, scheduling and receiving email."""

import re
from email.utils import parseaddr

from app.providers.resend import base
from app.providers.resend.base import EMAILS, RECEIVED, api
from app.twin.objects import Json
from app.twin.params import Params, is_email
from app.twin.refusals import ApiError, not_modelled
from app.twin.stories import Outcome, Person
from app.twin.timing import DAY, HOUR, MINUTE, from_iso, iso
from app.twin.world import World

_MAX_RECIPIENTS = 50
_MAX_BATCH = 100
_UNITS = {"sec": 1, "min": MINUTE, "hou": HOUR, "day": DAY}
_BOUNCES = {
    "bounced": ("Permanent", "General", "smtp; 550 5.1.1 user unknown", "The recipient's address doesn't exist."),
    "soft_bounced": ("Transient", "MailboxFull", "smtp; 452 4.2.2 mailbox full", "The recipient's inbox is full."),
    "deferred": ("Transient", "General", "smtp; 451 4.3.0 try again later", "The recipient's server is busy."),
    "content_rejected": ("Transient", "ContentRejected", "smtp; 451 4.7.1 refused", "The content was not accepted."),
}


def _addresses(p: Params, name: str) -> list[str]:
    given = p.texts(name)
    if not all(is_email(parseaddr(one)[1]) for one in given):
        raise ApiError(
            422,
            "validation_error",
            f"Invalid `{name}` field. The email address needs to follow the `email@example.com` or "
            "`Name <email@example.com>` format.",
            malformed=True,
        )
    if not all(parseaddr(one)[1].isascii() for one in given):
        message = f"Invalid `{name}` field. The email address contains non-ASCII characters."
        raise ApiError(422, "validation_error", message, malformed=True)
    return given


def _scheduled(w: World, p: Params) -> float | None:
    text = p.text("scheduled_at")
    if not text:
        return None
    if match := re.fullmatch(r"in ([0-9]{1,6}) ?(sec|min|hou|day)[a-z]*", text.lower()):
        at = w.now + int(match[1]) * _UNITS[match[2]]
    else:
        try:
            at = from_iso(text)
        except ValueError:
            raise not_modelled(f"the Resend schedule {text!r}; use ISO 8601 or 'in 5 minutes'") from None
    if at > w.now + 30 * DAY:
        raise p.invalid("scheduled_at", "must be within 30 days")
    return at


def send(w: World, p: Params) -> Json:
    template = p.child("template")
    if template and not w.lenient:
        raise not_modelled("Resend templates")
    p.require("to", *(() if template else ("from", "subject")))
    if not (template or p.text("html") or p.text("text")):
        raise ApiError(422, "validation_error", "Missing `html` or `text` field.", malformed=True)
    if len(p.texts("to")) > _MAX_RECIPIENTS:
        raise p.invalid("to", f"takes at most {_MAX_RECIPIENTS} addresses")
    if "\n" in p.text("subject", ""):
        raise ApiError(422, "validation_error", "The `\\n` is not allowed in the `subject` field.", malformed=True)
    if any(one.get("content") is None and not one.get("path") for one in p.children("attachments")):
        raise ApiError(422, "invalid_attachment", "Attachment must have either a `content` or `path`.", malformed=True)
    p.text("from")
    email_id = w.uuid()
    email = {
        "object": "email",
        "id": email_id,
        "message_id": f"<{email_id}@resend.dev>",
        "from": (_addresses(p, "from") or [w.settings["inbox"]])[0],
        **{name: _addresses(p, name) for name in ("to", "cc", "bcc", "reply_to")},
        "created_at": iso(w.now),
        "subject": p.text("subject") or template.needed("id"),
        "html": p.text("html"),
        "text": p.text("text"),
        "last_event": "queued",
        "scheduled_at": None,
        "tags": [_tag(tag) for tag in p.children("tags")],
    }
    w.add(EMAILS, email)
    if at := _scheduled(w, p):
        _schedule(w, email, at)
        _tell(w, email, "scheduled")
    else:
        _send_now(w, email_id, None)
    return email


def _tag(p: Params) -> Json:
    tag = {"name": p.needed("name", longest=256), "value": p.needed("value", longest=256)}
    if not re.fullmatch(r"[A-Za-z0-9_-]+", tag["name"] + tag["value"]):
        raise ApiError(
            422,
            "validation_error",
            "Tags should only contain ASCII letters, numbers, underscores, or dashes.",
            malformed=True,
        )
    return tag


def _schedule(w: World, email: Json, at: float) -> None:
    w.save(email, scheduled_at=iso(at))
    w.schedule(at, "send", email_id=email["id"], scheduled_at=email["scheduled_at"])


@api.timer("send")
def _send_now(w: World, email_id: str, scheduled_at: str | None) -> None:
    email = w.need(EMAILS, email_id)
    if email["scheduled_at"] != scheduled_at or email["last_event"] not in ("queued", "scheduled"):
        return
    recipients = [parseaddr(one)[1] for name in ("to", "cc", "bcc") for one in email[name]]
    w.post(
        email_id, "email", email["from"], recipients, subject=email["subject"], text=email["text"], html=email["html"]
    )
    _tell(w, email, "sent")
    if not w.lenient:
        w.schedule(w.now + 1, "arrive", email_id=email_id)


@api.timer("arrive")
def _arrive(w: World, email_id: str) -> None:
    """Resend's test addresses, such as bounced+label@resend.dev, choose the outcome."""
    email = w.need(EMAILS, email_id)
    test = re.fullmatch(r"(bounced|complained)(\+.*)?@resend\.dev", parseaddr(email["to"][0])[1])
    if email["last_event"] == "sent":
        report(w, email, "delivered" if test is None else "bounced" if test[1] == "bounced" else "complained")


def report(w: World, email: Json, outcome: Outcome) -> None:
    if outcome in _BOUNCES:
        kind, subtype, code, message = _BOUNCES[outcome]
        _tell(
            w, email, "bounced", bounce={"diagnosticCode": [code], "message": message, "subType": subtype, "type": kind}
        )
    elif outcome == "delayed":
        _tell(w, email, "delivery_delayed")
    elif outcome == "failed":
        _tell(w, email, "failed", failed={"reason": "reached_daily_quota"})
    else:
        if outcome == "complained" and email["last_event"] in ("sent", "delivery_delayed"):
            _tell(w, email, "delivered")
        _tell(w, email, outcome)


def _tell(w: World, email: Json, event: str, **more: Json) -> None:
    w.save(email, last_event=event)
    data = {"email_id": email["id"]} | {name: email[name] for name in ("created_at", "from", "to", "subject")}
    if email["tags"]:
        data["tags"] = {tag["name"]: tag["value"] for tag in email["tags"]}
    base.emit(w, f"email.{event}", email["id"], data | more)


def receive(w: World, sender: Person, text: str) -> None:
    email_id = w.uuid()
    envelope = {
        "created_at": iso(w.now),
        "from": sender.email,
        "to": [w.settings["inbox"]],
        "subject": text.partition("\n")[0][:78],
        "message_id": f"<{email_id}@example.com>",
        "cc": [],
        "bcc": [],
        "attachments": [],
    }
    w.add(
        RECEIVED,
        {"object": "email", "id": email_id, "html": None, "text": text, "headers": {}, "reply_to": []} | envelope,
    )
    base.emit(w, "email.received", email_id, {"email_id": email_id} | envelope)


def _still_scheduled(w: World, email_id: str) -> Json:
    email = base.find(w, EMAILS, email_id)
    if email["last_event"] != "scheduled":
        raise ApiError(422, "validation_error", "Email is not scheduled")
    return email


@api("POST /emails", "emails.send")
def send_one(w: World, p: Params) -> Json:
    return {"id": send(w, p)["id"]}


@api("POST /emails/batch", "emails.send_batch", noun="email batches sent")
def send_batch(w: World, p: Params) -> Json:
    if not isinstance(p.raw, list) or not 0 < len(p.raw) <= _MAX_BATCH:
        raise ApiError(
            422, "validation_error", f"The body must be an array of 1 to {_MAX_BATCH} emails.", malformed=True
        )
    is_permissive = w.request.headers.get("x-batch-validation") == "permissive"
    sent, errors = [], []
    for index, one in enumerate(p.raw):
        try:
            sent.append({"id": send(w, Params(one))["id"]})
        except ApiError as error:
            if not (is_permissive and error.status == 422):
                raise
            errors.append({"index": index, "message": error.message})
    return {"data": sent} | ({"errors": errors} if is_permissive else {})


@api("GET /emails/{id}", "emails.get")
def get(w: World, p: Params, email_id: str) -> Json:
    return base.find(w, EMAILS, email_id)


@api("GET /emails", "emails.list")
def list_emails(w: World, p: Params) -> Json:
    return base.listing(w, p, EMAILS, without=("html", "text", "tags"))


@api("PATCH /emails/{id}", "emails.update")
def reschedule(w: World, p: Params, email_id: str) -> Json:
    email = _still_scheduled(w, email_id)
    _schedule(w, email, _scheduled(w, p.require("scheduled_at")) or w.now)
    return base.receipt("email", email)


@api("POST /emails/{id}/cancel", "emails.cancel")
def cancel(w: World, p: Params, email_id: str) -> Json:
    return base.receipt("email", w.save(_still_scheduled(w, email_id), last_event="canceled"))


@api("GET /emails/receiving/{id}", "received_emails.get")
def get_received(w: World, p: Params, email_id: str) -> Json:
    return base.find(w, RECEIVED, email_id)


@api("GET /emails/receiving", "received_emails.list")
def list_received(w: World, p: Params) -> Json:
    return base.listing(w, p, RECEIVED, without=("html", "text", "headers"))
