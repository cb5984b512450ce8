"""How an app checks and reads each provider's webhooks. Written from the receiver's side, apart from the twins."""

import base64
import hmac
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from app.twin.wire import Request

TOLERANCE_SECONDS = 300


@dataclass(frozen=True)
class Notice:
    id: str
    type: str
    subject: str
    sequence: Any
    """Greater for a later event about the same subject."""
    quantity: int | None = None


def _any_matches(expected: str, given: list[str]) -> bool:
    return any(hmac.compare_digest(expected, one) for one in given)


def _is_recent(timestamp: str) -> bool:
    return timestamp.isdecimal() and abs(time.time() - int(timestamp)) < TOLERANCE_SECONDS


def stripe_is_signed(request: Request, secret: str) -> bool:
    fields = parse_qsl(request.headers.get("stripe-signature", ""), separator=",")
    sent_at = dict(fields).get("t", "")
    expected = hmac.digest(secret.encode(), f"{sent_at}.".encode() + request.body, "sha256").hex()
    return _is_recent(sent_at) and _any_matches(expected, [value for name, value in fields if name == "v1"])


def paddle_is_signed(request: Request, secret: str) -> bool:
    fields = parse_qsl(request.headers.get("paddle-signature", ""), separator=";")
    sent_at = dict(fields).get("ts", "")
    expected = hmac.digest(secret.encode(), f"{sent_at}:".encode() + request.body, "sha256").hex()
    return _is_recent(sent_at) and _any_matches(expected, [value for name, value in fields if name == "h1"])


def standard_is_signed(request: Request, secret: str) -> bool:
    prefix = "svix" if "svix-id" in request.headers else "webhook"
    event_id, sent_at, given = (
        request.headers.get(f"{prefix}-{name}", "") for name in ("id", "timestamp", "signature")
    )
    key = base64.b64decode(secret.removeprefix("whsec_"))
    expected = base64.b64encode(hmac.digest(key, f"{event_id}.{sent_at}.".encode() + request.body, "sha256"))
    return _is_recent(sent_at) and _any_matches(f"v1,{expected.decode()}", given.split())


def github_is_signed(request: Request, secret: str) -> bool:
    expected = "sha256=" + hmac.digest(secret.encode(), request.body, "sha256").hex()
    return hmac.compare_digest(expected, request.headers.get("x-hub-signature-256", ""))


def descope_is_signed(request: Request, secret: str) -> bool:
    expected = base64.b64encode(hmac.digest(secret.encode(), request.body, "sha256")).decode()
    return hmac.compare_digest(expected, request.headers.get("x-descope-webhook-s256", ""))


def twilio_is_signed(request: Request, secret: str) -> bool:
    fields = sorted(parse_qsl(request.body.decode(), keep_blank_values=True))
    signed = request.base_url + request.target + "".join(name + value for name, value in fields)
    expected = base64.b64encode(hmac.digest(secret.encode(), signed.encode(), "sha1")).decode()
    return hmac.compare_digest(expected, request.headers.get("x-twilio-signature", ""))


def stripe_read(request: Request) -> Notice:
    event = json.loads(request.body)
    subject = event["data"]["object"]
    quantity = subject["items"]["data"][0]["quantity"] if subject["object"] == "subscription" else None
    return Notice(event["id"], event["type"], subject["id"], event["created"], quantity)


def paddle_read(request: Request) -> Notice:
    event = json.loads(request.body)
    quantity = event["data"]["items"][0]["quantity"] if event["event_type"].startswith("subscription.") else None
    return Notice(event["event_id"], event["event_type"], event["data"]["id"], event["occurred_at"], quantity)


def resend_read(request: Request) -> Notice:
    event = json.loads(request.body)
    return Notice(request.headers["svix-id"], event["type"], event["data"]["email_id"], event["created_at"])


def clerk_read(request: Request) -> Notice:
    event = json.loads(request.body)
    return Notice(request.headers["svix-id"], event["type"], event["data"]["id"], event["timestamp"])


def agentmail_read(request: Request) -> Notice:
    event = json.loads(request.body)
    detail = next(event[name] for name in ("send", "delivery", "bounce", "message") if name in event)
    return Notice(event["event_id"], event["event_type"], detail["message_id"], detail["timestamp"])


def surge_read(request: Request) -> Notice:
    event = json.loads(request.body)
    progress = int(event["type"] != "message.sent")  # Its times are whole seconds, which can tie.
    return Notice(request.headers["webhook-id"], event["type"], event["data"]["id"], progress)


def github_read(request: Request) -> Notice:
    event, headers = json.loads(request.body), request.headers
    kind, issue = f"{headers['x-github-event']}.{event['action']}", event["issue"]
    return Notice(headers["x-github-delivery"], kind, str(issue["id"]), issue["updated_at"])


def descope_read(request: Request) -> Notice:
    entry = json.loads(request.body)[0]
    action, user, occurred = entry["action"], entry["userId"], int(entry["occurred"])
    return Notice(f"{user}:{action}:{occurred}", action, user, occurred)


def twilio_read(request: Request) -> Notice:
    # A status callback has no id and no time, so the status itself gives both.
    form = dict(parse_qsl(request.body.decode()))
    message, status = form["MessageSid"], form["MessageStatus"]
    progress = {"accepted": 0, "queued": 1, "sending": 2, "sent": 3}.get(status, 4)
    return Notice(f"{message}:{status}", f"message.{status}", message, progress)


@dataclass(frozen=True)
class Format:
    is_signed: Callable[[Request, str], bool]
    read: Callable[[Request], Notice]
    begins: str
    """The type of the event that starts a subject's life."""
    ends: str
    """The type of the bad news about it."""


FORMATS = {
    "agentmail": Format(standard_is_signed, agentmail_read, "message.sent", "message.bounced"),
    "clerk": Format(standard_is_signed, clerk_read, "user.created", "user.deleted"),
    "descope": Format(descope_is_signed, descope_read, "UserCreated", "UserDeleted"),
    "github": Format(github_is_signed, github_read, "issues.opened", "issues.closed"),
    "paddle": Format(paddle_is_signed, paddle_read, "subscription.created", "subscription.canceled"),
    "resend": Format(standard_is_signed, resend_read, "email.sent", "email.bounced"),
    "stripe": Format(stripe_is_signed, stripe_read, "customer.subscription.created", "customer.subscription.deleted"),
    "surge": Format(standard_is_signed, surge_read, "message.sent", "message.failed"),
    "twilio": Format(twilio_is_signed, twilio_read, "message.sent", "message.undelivered"),
}
