"""Sandboxes as plain ASGI: at /sandbox/<id>, and at the provider's own paths for a caller that has only a key."""

import asyncio
import re
from functools import lru_cache

from starlette.types import Receive, Send

from app.api import connections
from app.api.failures import TooLarge
from app.api.metrics import TWIN_CALLS
from app.runs.sandboxes import Sandbox
from app.runs.serving import TwinServer
from app.twin.provider import basic_credentials
from app.twin.wire import Request, Response

MAX_BODY_BYTES = 8 * 2**20
_LONGEST_DELAY = 120
# Tenants' content is served on our origin, so a browser must treat it as no origin's.
_GUARDS = (
    "content-security-policy: sandbox allow-forms; default-src 'none'; style-src 'unsafe-inline'; img-src data:\r\n"
    "x-content-type-options: nosniff\r\n"
    "referrer-policy: no-referrer\r\n"
)
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_NOT_FROM_A_TWIN = frozenset(
    {
        "set-cookie",
        "connection",
        "content-length",
        "transfer-encoding",
        "content-security-policy",
        "clear-site-data",
        "strict-transport-security",
    }
)


def presented_keys(headers: dict[str, str], query: str) -> list[str]:
    """Whatever in a request could be a sandbox's key."""
    found = [value for name, value in headers.items() if name.endswith(("key", "token")) and name != "idempotency-key"]
    found += [
        value for name, _, value in (pair.partition("=") for pair in query.split("&")) if name.lower().endswith("key")
    ]
    scheme, _, credentials = headers.get("authorization", "").strip().partition(" ")
    if scheme.lower() == "basic":
        found += basic_credentials(credentials)
    elif credentials := credentials.strip() or scheme:
        found += [credentials, *credentials.split(":")[:2]]
    return [key for key in dict.fromkeys(found) if key and not key.startswith("fsk_")][:8]


async def serve(server: TwinServer, sandbox: Sandbox, request: Request, receive: Receive, send: Send) -> None:
    response = await server.handle(sandbox, request)
    TWIN_CALLS.inc()
    if response.delay and await _caller_leaves(receive, min(response.delay, _LONGEST_DELAY)):
        return
    if response.drop:
        await _drop(receive, send)
    else:
        await respond(send, response, head=request.method == "HEAD")


async def read_body(receive: Receive) -> bytes | None:
    """None if the caller left before the end."""
    body = b""
    while True:
        message = await receive()
        if message["type"] != "http.request":
            return None
        body += message.get("body", b"")
        if len(body) > MAX_BODY_BYTES:
            raise TooLarge(MAX_BODY_BYTES)
        if not message.get("more_body"):
            return body


async def respond(send: Send, response: Response, *, head: bool = False) -> None:
    lines = _GUARDS
    for name, value in response.headers.items():
        if _may_send(name) and value.isprintable():
            lines += f"{name}: {value}\r\n"
    length = None if response.status in (204, 304) else len(response.body)
    body = response.body if length and not head else b""
    await connections.send_whole(send, response.status, lines.encode("utf-8", "replace"), length, body)


@lru_cache(maxsize=256)
def _may_send(name: str) -> bool:
    return name.lower() not in _NOT_FROM_A_TWIN and _HEADER_NAME.fullmatch(name) is not None


async def _caller_leaves(receive: Receive, seconds: float) -> bool:
    try:
        await asyncio.wait_for(receive(), seconds)
    except TimeoutError:
        return False
    return True


async def _drop(receive: Receive, send: Send) -> None:
    transport = connections.transport_of(send)
    if transport is None:
        raise ConnectionAbortedError("The armed scenario dropped this answer.")
    transport.close()
    await receive()
