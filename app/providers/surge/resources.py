"""Surge's contacts, messages and verifications."""

from itertools import islice

from app.twin import sms
from app.twin.objects import Json, Kind, public
from app.twin.params import Params
from app.twin.refusals import ApiError
from app.twin.routes import Api
from app.twin.timing import MINUTE, from_iso, iso
from app.twin.world import World

api = Api()

CONTACTS = Kind("contact", index=("phone_number",))
MESSAGES = Kind("message")
VERIFICATIONS = Kind("verification")

PAGE = 25
CODE_LASTS = 10 * MINUTE
MOST_TRIES = 3
FAILURES = {
    "bounced": "invalid_destination_number",
    "soft_bounced": "unreachable_destination",
    "failed": "carrier_error",
}
_DETAILS = ("email", "first_name", "last_name")


def new_id(w: World, prefix: str) -> str:
    return f"{prefix}_01j{w.hex(23)}"


def find(w: World, kind: Kind, object_id: str) -> Json:
    value = w.get(kind, object_id)
    if value is None:
        raise ApiError(404, "not_found", f"The requested {kind.name} was not found.")
    return value


def own_account(w: World, account_id: str) -> None:
    if not w.lenient and account_id != w.settings["account_id"]:
        raise ApiError(404, "not_found", "The requested account was not found.")


def emit(w: World, event_type: str, data: Json) -> None:
    payload = {
        "account_id": w.settings["account_id"],
        "type": event_type,
        "timestamp": iso(w.now, "seconds"),
        "data": data,
    }
    w.emit(new_id(w, "evt"), event_type, data["id"], payload)


def _listing(w: World, p: Params, kind: Kind) -> Json:
    cursor, backwards = p.text("after") or p.text("before"), bool(p.text("before"))
    after = w.rank(kind, cursor) if cursor else None
    if cursor and after is None:
        raise p.invalid("before" if backwards else "after", "is not a cursor from this list")
    found = list(islice(w.select(kind, after=after, descending=not backwards, batch=PAGE + 1), PAGE + 1))
    page = [public(one) for one in (found[:PAGE][::-1] if backwards else found[:PAGE])]
    newer, older = (len(found) > PAGE, True) if backwards else (bool(cursor), len(found) > PAGE)
    cursors = {
        "previous_cursor": page[0]["id"] if page and newer else None,
        "next_cursor": page[-1]["id"] if page and older else None,
    }
    return {"data": page, "pagination": cursors}


def _number(p: Params, name: str) -> str:
    number = sms.e164(p.needed(name))
    if number is None:
        raise p.invalid(name, "must be a phone number in E.164 form")
    return number


def contact_for(w: World, p: Params, name: str = "phone_number") -> Json:
    number = _number(p, name)
    details = dict.fromkeys(_DETAILS) | p.given(*_DETAILS) | {"metadata": p.mapping("metadata", {})}
    return w.first(CONTACTS, phone_number=number) or w.add(
        CONTACTS, {"id": new_id(w, "ctc"), "phone_number": number, "outbound_disabled": False} | details
    )


def _new_message(w: World, contact: Json, body: str | None, status: str, **fields: object) -> Json:
    line = {"id": f"pn_{w.settings['account_id'][5:]}", "name": None, "number": w.settings["phone"], "type": "local"}
    conversation = {
        "id": contact.get("_conversation") or new_id(w, "cnv"),
        "contact": public(contact),
        "phone_number": line,
    }
    if "_conversation" not in contact:
        w.save(contact, _conversation=conversation["id"])
        emit(w, "conversation.created", conversation)
    usual: Json = {"attachments": [], "blast_id": None, "metadata": {}}
    return w.add(
        MESSAGES,
        {"id": new_id(w, "msg"), "body": body, "conversation": conversation, "status": status} | usual | fields,
    )


def _become(w: World, message: Json, status: str, **more: str) -> None:
    emit(
        w, f"message.{status}", public(w.save(message, status=status)) | {f"{status}_at": iso(w.now, "seconds")} | more
    )


def report(w: World, message: Json, outcome: str) -> None:
    if message["status"] == "pending" and outcome != "failed":
        _become(w, message, "sent")
    if outcome in FAILURES:
        _become(w, message, "failed", failure_reason=FAILURES[outcome])
    else:
        _become(w, message, "delivered")


def receive(w: World, number: str, text: str) -> None:
    contact, stop = contact_for(w, Params({"phone_number": number})), sms.opts_out(text)
    _become(w, _new_message(w, contact, text, "received", _inbound=True), "received")
    if stop is not None and stop != contact["outbound_disabled"]:
        w.save(contact, outbound_disabled=stop)
        emit(w, "contact.opted_out" if stop else "contact.opted_in", {"id": contact["id"]})


@api("POST /accounts/{account_id}/messages", "messages.create", noun="text messages sent", status=201)
def send(w: World, p: Params, account_id: str) -> Json:
    own_account(w, account_id)
    contact = (
        contact_for(w, p.child("conversation").child("contact")) if "conversation" in p else contact_for(w, p, "to")
    )
    if contact["outbound_disabled"]:
        raise ApiError(422, "opted_out", "The contact has opted out of messages from this account.")
    attachments = [
        {"id": new_id(w, "att"), "type": "file", "url": one.needed("url")} for one in p.children("attachments")
    ]
    body = p.text("body") if attachments else p.needed("body")
    message = _new_message(w, contact, body, "pending", attachments=attachments, metadata=p.mapping("metadata", {}))
    if not p.text("send_at"):
        _hand_over(w, message["id"])
        return message
    try:
        w.schedule(max(w.now, from_iso(p.text("send_at"))), "send", message_id=message["id"])
    except ValueError:
        raise p.invalid("send_at", "must be an ISO 8601 time") from None
    return message


@api.timer("send")
def _hand_over(w: World, message_id: str) -> None:
    message = w.need(MESSAGES, message_id)
    w.post(
        message_id,
        "sms",
        w.settings["phone"],
        [message["conversation"]["contact"]["phone_number"]],
        text=message["body"],
    )
    if not w.lenient:
        w.schedule(w.clock + 1, "arrive", message_id=message_id)


@api.timer("arrive")
def _arrive(w: World, message_id: str) -> None:
    if (message := w.need(MESSAGES, message_id))["status"] == "pending":
        report(w, message, "delivered")


@api("GET /messages/{id}", "messages.retrieve")
def get_message(w: World, p: Params, message_id: str) -> Json:
    return find(w, MESSAGES, message_id)


@api("GET /accounts/{account_id}/messages", "messages.list")
def list_messages(w: World, p: Params, account_id: str) -> Json:
    own_account(w, account_id)
    return _listing(w, p, MESSAGES)


@api("POST /accounts/{account_id}/contacts", "contacts.create", status=201)
def create_contact(w: World, p: Params, account_id: str) -> Json:
    own_account(w, account_id)
    if w.first(CONTACTS, phone_number=_number(p, "phone_number")):
        raise p.invalid("phone_number", "has already been taken")
    return contact_for(w, p)


@api("GET /contacts/{id}", "contacts.retrieve")
def get_contact(w: World, p: Params, contact_id: str) -> Json:
    return find(w, CONTACTS, contact_id)


@api("PATCH /contacts/{id}", "contacts.update")
def update_contact(w: World, p: Params, contact_id: str) -> Json:
    contact = find(w, CONTACTS, contact_id)
    number = _number(p, "phone_number") if "phone_number" in p else contact["phone_number"]
    if w.first(CONTACTS, phone_number=number) not in (None, contact):
        raise p.invalid("phone_number", "has already been taken")
    return w.save(
        contact, phone_number=number, metadata=p.mapping("metadata", contact["metadata"]), **p.given(*_DETAILS)
    )


@api("GET /accounts/{account_id}/contacts", "contacts.list")
def list_contacts(w: World, p: Params, account_id: str) -> Json:
    own_account(w, account_id)
    return _listing(w, p, CONTACTS)


@api("POST /verifications", "verifications.create", noun="verification codes sent", status=201)
@api("POST /accounts/{account_id}/verifications", "verifications.create", noun="verification codes sent", status=201)
def start_verification(w: World, p: Params, account_id: str | None = None) -> Json:
    own_account(w, account_id or w.settings["account_id"])
    verification = {
        "id": new_id(w, "vfn"),
        "attempt_count": 0,
        "phone_number": _number(p, "phone_number"),
        "status": "pending",
    }
    code = w.digits(6)
    w.post(
        new_id(w, "msg"),
        "sms",
        w.settings["phone"],
        [_number(p, "phone_number")],
        text=f"Your verification code is {code}",
    )
    return w.add(VERIFICATIONS, verification | {"_code": code, "_until": w.clock + CODE_LASTS})


@api("POST /verifications/{id}/checks", "verifications.check")
def check_verification(w: World, p: Params, verification_id: str) -> Json:
    verification, code = find(w, VERIFICATIONS, verification_id), p.needed("code")
    if verification["status"] == "pending" and verification["_until"] < w.clock:
        w.save(verification, status="expired")
    result = {"verified": "already_verified"}.get(verification["status"], verification["status"])
    if result == "pending":
        result, tries = "ok" if code == verification["_code"] else "incorrect", verification["attempt_count"] + 1
        w.save(
            verification,
            attempt_count=tries,
            status="verified" if result == "ok" else "exhausted" if tries >= MOST_TRIES else "pending",
        )
    return {"result": result, "verification": public(verification)}
