"""Messages, their status callbacks, opt-outs, and messaging services."""

import operator
from collections.abc import Sequence
from email.utils import formatdate, parsedate_to_datetime

from app.providers.twilio import base, media
from app.providers.twilio.base import ACCOUNT, api
from app.twin import sms
from app.twin.objects import Json, Kind
from app.twin.outbox import is_http_url
from app.twin.params import Params
from app.twin.refusals import ApiError
from app.twin.timing import DAY, MINUTE, from_iso, iso
from app.twin.wire import Response
from app.twin.world import World

MESSAGES = Kind("message", index=("to", "from"), key="sid", stamps=("date_updated",))
SERVICES = Kind("messaging_service", key="sid")
OPT_OUTS = Kind("opt_out", internal=True)

_MAGIC_TO = {
    "+15005550001": (21211, "Invalid 'To' Phone Number: {}"),
    "+15005550002": (21612, "Message cannot be sent with the current combination of 'To' and 'From' parameters: {}"),
    "+15005550003": (21408, "Permission to send an SMS has not been enabled for the region of the 'To' number: {}"),
    "+15005550004": (21610, "Attempt to send to unsubscribed recipient {}"),
    "+15005550009": (21614, "'To' number {} is not a valid mobile number"),
}
_MAGIC_FROM = {
    "+15005550001": (21212, "Invalid From Number: {}"),
    "+15005550007": (21606, "The 'From' phone number {} is not a valid message-capable Twilio phone number"),
}
OUTCOMES = {
    "delivered": ("delivered", None, None),
    "bounced": ("undelivered", 30005, "Unknown destination handset"),
    "soft_bounced": ("undelivered", 30003, "Unreachable destination handset"),
    "failed": ("failed", 30008, "Unknown error"),
    "unsubscribed": ("failed", 21610, "Attempt to send to unsubscribed recipient"),
}
_DATE_FILTERS = {"DateSent": operator.eq, "DateSent<": operator.le, "DateSent>": operator.ge}


def _date(w: World) -> str:
    return formatdate(w.now).replace("-0000", "+0000")


def _address(text: str) -> str | None:
    channel, colon, number = text.rpartition(":")
    cleaned = sms.e164(number)
    return cleaned and channel + colon + cleaned


def _store(w: World, account_sid: str, sender: str, to: str, body: str, **fields: object) -> Json:
    message_sid = base.sid(w, "MM" if fields.get("num_media", "0") != "0" else "SM")
    uri = f"/2010-04-01/Accounts/{account_sid}/Messages/{message_sid}"
    message = dict.fromkeys(("date_sent", "error_code", "error_message", "messaging_service_sid", "price")) | {
        "sid": message_sid,
        "account_sid": account_sid,
        "api_version": "2010-04-01",
        "body": body,
        "date_created": _date(w),
        "date_updated": _date(w),
        "direction": "outbound-api",
        "from": sender,
        "to": to,
        "num_media": "0",
        "num_segments": str(sms.segments(body)),
        "price_unit": "USD",
        "status": "queued",
        "subresource_uris": {"media": f"{uri}/Media.json"},
        "uri": f"{uri}.json",
    }
    return w.add(MESSAGES, message | fields)


def _check(p: Params) -> None:
    if not p.text("To"):
        raise ApiError(400, 21604, "A 'To' phone number is required.", malformed=True)
    if not (p.text("From") or p.text("MessagingServiceSid")):
        raise ApiError(
            400, 21603, "A 'From' or 'MessagingServiceSid' parameter is required to send a message.", malformed=True
        )
    if not (p.text("Body") or p.texts("MediaUrl") or p.text("ContentSid")):
        raise ApiError(400, 21602, "Message body is required.", malformed=True)
    if len(p.text("Body", "")) > 1600:
        raise ApiError(400, 21617, "The concatenated message body exceeds the 1600 character limit.", malformed=True)
    if p.text("StatusCallback") and not is_http_url(p.text("StatusCallback")):
        raise ApiError(
            400, 21609, f"The StatusCallback URL {p.text('StatusCallback')} is not a valid URL.", malformed=True
        )
    to = _address(p.text("To"))
    refusal = _MAGIC_TO.get(to or "+15005550001") or _MAGIC_FROM.get(p.text("From"))
    if refusal:
        raise ApiError(400, refusal[0], refusal[1].format(p.text("From" if refusal[0] in (21212, 21606) else "To")))


def service(w: World, service_sid: str) -> Json:
    if (w.lenient or service_sid == w.settings["messaging_service_id"]) and not w.get(SERVICES, service_sid):
        with w.quietly():
            _new_service(w, Params({"FriendlyName": "Notifications"}), service_sid)
    return base.find(w, SERVICES, service_sid)


@api(f"POST {ACCOUNT}/Messages.json", "messages.create", noun="text messages sent", status=201)
def create(w: World, p: Params, account_sid: str) -> Json:
    _check(p)
    to, service_sid = str(_address(p.text("To"))), p.text("MessagingServiceSid")
    if w.get(OPT_OUTS, to):
        raise ApiError(400, 21610, "Attempt to send to unsubscribed recipient")
    callback = p.text("StatusCallback") or (service_sid and service(w, service_sid)["status_callback"])
    if service_sid:
        w.state["uses_service"] = service(w, service_sid)["sid"]
    fields = {"num_media": str(len(p.texts("MediaUrl"))), "messaging_service_sid": service_sid, "_callback": callback}
    fields["status"] = "scheduled" if p.text("SendAt") else "accepted" if service_sid else "queued"
    message = _store(
        w, base.own_account(w, account_sid), p.text("From", w.settings["phone"]), to, p.text("Body", ""), **fields
    )
    if p.text("SendAt"):
        w.schedule(_send_at(w, p), "send", message_sid=message["sid"])
    else:
        _hand_over(w, message)
    return message


def _send_at(w: World, p: Params) -> float:
    if p.text("ScheduleType") != "fixed" or not p.text("MessagingServiceSid"):
        raise ApiError(400, 35118, "Scheduling needs ScheduleType 'fixed' and a MessagingServiceSid.", malformed=True)
    try:
        at = from_iso(p.text("SendAt"))
    except ValueError:
        raise ApiError(400, 35111, "SendAt must be an ISO 8601 time.", malformed=True) from None
    if not w.now + 5 * MINUTE <= at <= w.now + 35 * DAY:
        raise ApiError(400, 35114, "SendAt time must be between 300 seconds and 35 days in the future.", malformed=True)
    return at


def _hand_over(w: World, message: Json) -> None:
    w.post(message["sid"], "sms", message["from"], [message["to"]], text=message["body"])
    if not w.lenient:
        w.schedule(w.now + 1, "arrive", message_sid=message["sid"])


@api.timer("send")
def _send(w: World, message_sid: str) -> None:
    if (message := w.get(MESSAGES, message_sid)) and message["status"] == "scheduled":
        become(w, message, "queued")
        _hand_over(w, message)


@api.timer("arrive")
def _arrive(w: World, message_sid: str) -> None:
    if (message := w.get(MESSAGES, message_sid)) and message["status"] in ("queued", "accepted"):
        report(w, message, "delivered")


def report(w: World, message: Json, outcome: str) -> None:
    status, code, text = OUTCOMES[outcome]
    if status != "failed" and not message["date_sent"]:
        become(w, w.save(message, date_sent=_date(w)), "sent")
    become(w, w.save(message, error_code=code, error_message=text), status)


def _form(message: Json) -> Json:
    sids = dict.fromkeys(("MessageSid", "SmsSid"), message["sid"]) | {"AccountSid": message["account_sid"]}
    service_sid = {"MessagingServiceSid": message["messaging_service_sid"]} if message["messaging_service_sid"] else {}
    return (
        sids
        | service_sid
        | {"From": message["from"], "To": message["to"], "SmsStatus": message["status"], "ApiVersion": "2010-04-01"}
    )


def become(w: World, message: Json, status: str) -> None:
    w.save(message, status=status, date_updated=_date(w))
    error = {"ErrorCode": str(message["error_code"])} if message["error_code"] else {}
    w.emit(
        w.uuid(),
        f"message.{status}",
        message["sid"],
        _form(message) | {"MessageStatus": status} | error,
        url=message.get("_callback"),
    )


def receive(w: World, sender: str, text: str, types: Sequence[str] = ()) -> list[str]:
    """With a file of each media type. Returns their ids."""
    fields = {
        "num_media": str(len(types)),
        "direction": "inbound",
        "status": "received",
        "date_sent": _date(w),
        "messaging_service_sid": w.state.get("uses_service"),
    }
    message = _store(w, w.settings["account_id"], sender, w.settings["phone"], text, **fields)
    form = _form(message) | {
        "SmsMessageSid": message["sid"],
        "Body": text,
        "NumMedia": message["num_media"],
        **media.attach(w, message, types),
        "NumSegments": message["num_segments"],
    }
    form |= {
        f"{end}{part}": "US" if part == "Country" else ""
        for end in ("From", "To")
        for part in ("City", "State", "Zip", "Country")
    }
    stop, listed = sms.opts_out(text), w.get(OPT_OUTS, sender)
    if stop and not listed:
        w.add(OPT_OUTS, {"id": sender})
    elif stop is False and listed:
        w.remove(listed)
    # Only a messaging service's opt-out handling names the keyword.
    if message["messaging_service_sid"] and (stop or (stop is False and listed)):
        form["OptOutType"] = "STOP" if stop else "START"
    inbound = message["messaging_service_sid"] and service(w, message["messaging_service_sid"])["inbound_request_url"]
    w.emit(w.uuid(), "message.received", message["sid"], form, url=inbound)
    return [form[f"MediaUrl{number}"].rpartition("/")[2] for number in range(len(types))]


@api(f"GET {ACCOUNT}/Messages/{{sid}}.json", "messages.fetch")
def fetch(w: World, p: Params, account_sid: str, message_sid: str) -> Json:
    base.own_account(w, account_sid)
    return base.find(w, MESSAGES, message_sid)


@api(f"POST {ACCOUNT}/Messages/{{sid}}.json", "messages.update")
def update(w: World, p: Params, account_sid: str, message_sid: str) -> Json:
    message = fetch(w, p, account_sid, message_sid)
    if p.text("Status", among=("canceled",)):
        if message["status"] != "scheduled":
            raise ApiError(400, 30409, "Message is not in a cancelable state.")
        become(w, message, "canceled")
    if p.text("Body"):
        raise p.invalid("Body", "can only be set to an empty string, which redacts it")
    return w.save(message, body="") if "Body" in p else message


@api(f"DELETE {ACCOUNT}/Messages/{{sid}}.json", "messages.delete")
def delete(w: World, p: Params, account_sid: str, message_sid: str) -> Response:
    w.remove(fetch(w, p, account_sid, message_sid))
    return Response(204)


@api(f"GET {ACCOUNT}/Messages.json", "messages.list")
def list_messages(w: World, p: Params, account_sid: str) -> Json:
    base.own_account(w, account_sid)
    try:
        bounds = [(compare, from_iso(p.text(name))) for name, compare in _DATE_FILTERS.items() if p.text(name)]
    except ValueError:
        raise p.invalid("DateSent", "must be an ISO 8601 date") from None

    def keep(message: Json) -> bool:
        at = parsedate_to_datetime(message["date_sent"] or message["date_created"]).timestamp()
        return all(
            compare(at // DAY, bound // DAY) if compare is operator.eq else compare(at, bound)
            for compare, bound in bounds
        )

    where = {name.lower(): p.text(name) and (_address(p.text(name)) or p.text(name)) for name in ("To", "From")}
    return base.listing(w, p, MESSAGES, "messages", where, keep if bounds else None)


@api("GET /2010-04-01/Accounts/{sid}.json", "accounts.fetch")
def fetch_account(w: World, p: Params, account_sid: str) -> Json:
    names = {
        "sid": base.own_account(w, account_sid),
        "owner_account_sid": account_sid,
        "friendly_name": "Twinproof sandbox",
    }
    return names | {"status": "active", "type": "Full", "uri": w.request.path, "subresource_uris": {}}


def _new_service(w: World, p: Params, service_sid: str) -> Json:
    urls = {"inbound_request_url": p.text("InboundRequestUrl"), "status_callback": p.text("StatusCallback")}
    if not all(is_http_url(url) for url in urls.values() if url):
        raise p.invalid("URL", "must be an http or https URL")
    made = {
        "sid": service_sid,
        "account_sid": w.settings["account_id"],
        "friendly_name": p.needed("FriendlyName", longest=64),
    }
    times = dict.fromkeys(("date_created", "date_updated"), iso(w.now, "seconds"))
    return w.add(
        SERVICES, made | urls | times | {"inbound_method": "POST", "url": f"{w.base_url}/v1/Services/{service_sid}"}
    )


@api("POST /v1/Services", "messaging_services.create", status=201)
def create_service(w: World, p: Params) -> Json:
    return _new_service(w, p, base.sid(w, "MG"))


@api("GET /v1/Services/{sid}", "messaging_services.fetch")
def fetch_service(w: World, p: Params, service_sid: str) -> Json:
    return service(w, service_sid)


@api("GET /v1/Services", "messaging_services.list")
def list_services(w: World, p: Params) -> Json:
    return base.listing(w, p, SERVICES, "services")
