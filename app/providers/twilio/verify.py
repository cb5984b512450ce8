"""Twilio Verify, and number lookups."""

from app.providers.twilio import base
from app.providers.twilio.base import api
from app.twin import sms
from app.twin.objects import Json, Kind
from app.twin.params import Params, is_email
from app.twin.refusals import ApiError, not_modelled
from app.twin.timing import MINUTE, iso
from app.twin.world import World

SERVICES = Kind("verify_service", key="sid")
VERIFICATIONS = Kind("verification", index=("to",), key="sid", stamps=("date_updated",))

CODE_LASTS = 10 * MINUTE
MOST_TRIES = 5


def _resource(w: World, resource_sid: str, path: str, **fields: object) -> Json:
    times = dict.fromkeys(("date_created", "date_updated"), iso(w.now, "seconds"))
    return (
        {"sid": resource_sid, "account_sid": w.settings["account_id"], "url": f"{w.base_url}{path}/{resource_sid}"}
        | times
        | fields
    )


@api("POST /v2/Services", "verify_services.create", status=201)
def create_service(w: World, p: Params, service_sid: str | None = None) -> Json:
    fields = {
        "friendly_name": p.needed("FriendlyName", longest=32),
        "code_length": p.integer("CodeLength", 6, least=4, most=10),
    }
    return w.add(SERVICES, _resource(w, service_sid or base.sid(w, "VA"), "/v2/Services", **fields))


@api("GET /v2/Services/{sid}", "verify_services.fetch")
def service(w: World, p: Params, service_sid: str) -> Json:
    if (w.lenient or service_sid == w.settings["service_id"]) and not w.get(SERVICES, service_sid):
        with w.quietly():
            create_service(w, Params({"FriendlyName": "Twinproof"}), service_sid)
    return base.find(w, SERVICES, service_sid)


def _pending(w: World, service_sid: str, reference: str) -> Json | None:
    """By its sid or its recipient. Twilio forgets one that is approved, canceled or ten minutes old."""
    latest = w.select(
        VERIFICATIONS, {"to": sms.e164(reference) or reference, "service_sid": service_sid}, descending=True, batch=1
    )
    found = w.get(VERIFICATIONS, reference) or next(latest, None)
    return found if found and found["status"] == "pending" and found["_expires"] > w.clock else None


@api(
    "POST /v2/Services/{service_sid}/Verifications", "verifications.create", noun="verification codes sent", status=201
)
def start(w: World, p: Params, service_sid: str) -> Json:
    owner, channel = service(w, p, service_sid), p.needed("Channel", among=("sms", "call", "email", "whatsapp"))
    given = p.needed("To")
    to = (given if is_email(given) else None) if channel == "email" else sms.e164(given)
    if to is None:
        raise ApiError(400, 60200, f"Invalid parameter `To`: {given}")
    verification = _pending(w, service_sid, to)
    if verification is None:
        fields = {"service_sid": service_sid, "to": to, "status": "pending", "valid": False, "send_code_attempts": []}
        secret = {
            "_code": p.text("CustomCode") or w.digits(owner["code_length"]),
            "_expires": w.clock + CODE_LASTS,
            "_checks": 0,
        }
        verification = w.add(VERIFICATIONS, _resource(w, base.sid(w, "VE"), w.request.path, **fields, **secret))
    if len(verification["send_code_attempts"]) >= MOST_TRIES:
        raise ApiError(429, 60203, "Max send attempts reached")
    attempt = {"attempt_sid": base.sid(w, "VL"), "channel": channel, "time": iso(w.now)}
    text = f"Your {owner['friendly_name']} verification code is: {verification['_code']}"
    w.post(attempt["attempt_sid"], "email" if channel == "email" else "sms", "Twilio Verify", [to], text=text)
    return w.save(verification, channel=channel, send_code_attempts=[*verification["send_code_attempts"], attempt])


@api("GET /v2/Services/{service_sid}/Verifications/{sid}", "verifications.fetch")
def fetch(w: World, p: Params, service_sid: str, reference: str) -> Json:
    verification = _pending(w, service_sid, reference)
    if verification is None:
        raise base.not_found(w)
    return verification


@api("POST /v2/Services/{service_sid}/Verifications/{sid}", "verifications.update")
def update(w: World, p: Params, service_sid: str, reference: str) -> Json:
    status = p.needed("Status", among=("canceled", "approved"))
    return w.save(fetch(w, p, service_sid, reference), status=status, valid=status == "approved")


@api("POST /v2/Services/{service_sid}/VerificationCheck", "verifications.check", status=201)
def check(w: World, p: Params, service_sid: str) -> Json:
    verification = fetch(w, p, service_sid, p.text("VerificationSid") or p.needed("To"))
    if verification["_checks"] >= MOST_TRIES:
        raise ApiError(429, 60202, "Max check attempts reached")
    right = p.needed("Code") == verification["_code"]
    return w.save(
        verification, _checks=verification["_checks"] + 1, valid=right, status="approved" if right else "pending"
    )


@api("GET /v2/PhoneNumbers/{number}", "lookups.fetch")
def look_up(w: World, p: Params, number: str) -> Json:
    if p.text("Fields"):
        raise not_modelled("Twilio Lookup's data packages")
    cleaned = sms.e164(number)
    country = {"calling_country_code": "1", "country_code": "US"} if (cleaned or "").startswith("+1") else {}
    errors = [] if cleaned else ["NOT_A_NUMBER"]
    return {
        "phone_number": cleaned or number,
        "valid": not errors,
        "validation_errors": errors,
        "url": w.base_url + w.request.path,
    } | country
