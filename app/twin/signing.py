"""Parts that providers' webhook formats share."""

import base64
import hmac
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import orjson

from app.twin.objects import clone
from app.twin.provider import Story
from app.twin.stories import Event, Webhooks
from app.twin.timing import HOUR, MINUTE
from app.twin.wire import Request
from app.twin.world import EVENTS, World

SVIX_RETRIES = (5, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 5 * HOUR, 10 * HOUR, 10 * HOUR)

NOT_ASCII = "Zoë’s café"
ESCAPED = orjson.Fragment(rb'"R\u0026D \u003cteam\u003e"')
"""As Go and Rails write `R&D <team>`."""


def hex_hmac(secret: str, message: bytes) -> str:
    return hmac.digest(secret.encode(), message, "sha256").hex()


def post_to(url: str, headers: dict[str, str], body: bytes) -> Request:
    parts = urlsplit(url)
    return Request("POST", parts.path or "/", parts.query, headers, body, f"{parts.scheme}://{parts.netloc}")


def svix_secret(w: World) -> str:
    return "whsec_" + w.token(32)


def svix_signature(secrets: Sequence[str], message_id: str, at: float, body: bytes) -> str:
    signed = f"{message_id}.{int(at)}.".encode() + body
    return " ".join("v1," + base64.b64encode(hmac.digest(_svix_key(s), signed, "sha256")).decode() for s in secrets)


def _svix_key(secret: str) -> bytes:
    try:
        return base64.b64decode(secret.removeprefix("whsec_") + "==")
    except ValueError:
        return secret.encode()


class SignedWebhooks(Story, Webhooks):
    """A provider supplies `_delivery` and `_stir`."""

    signs_time = True
    ordered = True
    oddities: Sequence[tuple[str, Any]] = ()
    """For `spellings`: a dotted path that the app is unlikely to read, and a value to put or merge there."""

    def request(self, event: Event, url: str, *, at: float, secrets: Sequence[str] = ()) -> Request:
        return post_to(url, *self._delivery(event, url, int(at), secrets or [self.w.settings["webhook_secret"]]))

    def other_secret(self) -> str:
        return self.w.provider.new_settings(self.w)["webhook_secret"]

    def neutral(self) -> list[Event]:
        w = self.w
        since = w.state.get("events", 0)
        self._stir()
        return [w.provider.event(w, record["id"]) for record in w.select(EVENTS, after=since)]

    def same_second(self) -> AbstractContextManager[None]:
        return nullcontext() if self.ordered else self.w.holding_time()

    def spellings(self, event: Event) -> list[Event]:
        spelt = []
        for path, odd in self.oddities:
            *steps, name = path.split(".")
            holder = payload = clone(event.payload)
            for step in steps:
                holder = holder[int(step)] if isinstance(holder, list) else holder.get(step) or {}
            if name in holder:
                holder[name] = (holder[name] or {}) | odd if isinstance(odd, dict) else odd
                spelt.append(replace(event, payload=payload))
        return spelt

    def _delivery(self, event: Event, url: str, at: int, secrets: Sequence[str]) -> tuple[dict[str, str], bytes]:
        """The headers and the body."""
        raise NotImplementedError

    def _stir(self) -> None:
        """Do things that emit the neutral events."""
        raise NotImplementedError


class SvixWebhooks(SignedWebhooks):
    """An event's id is its `svix-id`."""

    signature_headers = ("svix-signature",)

    def _delivery(self, event: Event, url: str, at: int, secrets: Sequence[str]) -> tuple[dict[str, str], bytes]:
        body = orjson.dumps(event.payload)
        headers = {
            "content-type": "application/json",
            "user-agent": "Svix-Webhooks/1.84.0 (sender-9YMgn; +https://www.svix.com/http-sender/)",
            "accept": "*/*",
            "svix-id": event.id,
            "svix-timestamp": str(at),
            "svix-signature": svix_signature(secrets, event.id, at, body),
        }
        return headers, body
