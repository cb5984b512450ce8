"""Requests as each framework's own client encodes them, and answers as that client reads them."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

import orjson

from app.proof.plan import Call
from app.proof.twins import decoded
from app.twin.pixel import PIXEL
from app.twin.wire import Response

_BOUNDARY = "twinproof-boundary"
_ACTION_ID = re.compile(r"[0-9a-f]{40,}")


def encode_body(fields: dict[str, Any], call: Call) -> tuple[dict[str, str], bytes]:
    """With the headers that describe it."""
    if call.encoding == "action":
        named = _ACTION_ID.search(str(call.route.fixed_fields))
        rest = {name: value for name, value in fields.items() if name not in call.parameters}
        arguments = [fields.get(name, "$undefined") if name else rest for name in call.parameters]
        headers = {"next-action": named[0] if named else "", "accept": "text/x-component"}
        return {**headers, "content-type": "text/plain;charset=UTF-8"}, orjson.dumps(arguments)
    fields = {**call.route.fixed_fields, **fields}
    if call.encoding in ("json", "trpc", "superjson"):
        return {"content-type": "application/json"}, orjson.dumps(_input(fields, call))
    if call.encoding == "form":
        return {"content-type": "application/x-www-form-urlencoded"}, urlencode(fields, doseq=True).encode()
    parts = []
    for name, value in fields.items():
        as_file = '; filename="picture.png"\r\nContent-Type: image/png' if value is PIXEL else ""
        head = f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="{name}"{as_file}\r\n\r\n'
        parts.append(head.encode() + (value if as_file else str(value).encode()) + b"\r\n")
    body = b"".join(parts) + f"--{_BOUNDARY}--\r\n".encode()
    return {"content-type": f"multipart/form-data; boundary={_BOUNDARY}"}, body


def encode_query(fields: dict[str, Any], call: Call) -> str:
    if call.encoding in ("trpc", "superjson") and fields:
        return urlencode({"input": orjson.dumps(_input(fields, call))})
    return urlencode(fields)


def _input(fields: dict[str, Any], call: Call) -> Any:
    return {"json": fields} if call.encoding == "superjson" else fields


def as_read(response: Response) -> Response:
    """The outcome of a Server Action or of a SvelteKit action, as an ordinary answer would give it."""
    if target := response.headers.get("x-action-redirect"):
        return _redirect(response, re.sub(r";(push|replace)$", "", target))
    if response.headers.get("content-type", "").startswith("text/x-component"):
        headers = response.headers | {"content-type": "application/json"}
        return replace(response, headers=headers, body=orjson.dumps(_returned(response.body)))
    body = decoded(response.body, "") if response.body.startswith(b'{"type":"') else None
    if isinstance(body, dict) and body.keys() <= {"type", "status", "location", "data"} and "status" in body:
        if body["type"] == "redirect":
            return _redirect(response, str(body.get("location")))
        if body["type"] == "failure":
            return replace(response, status=400)
    return response


def _redirect(response: Response, location: str) -> Response:
    return replace(response, status=303, headers=response.headers | {"location": location}, body=b"")


def _returned(flight: bytes) -> Any:
    """React sends numbered rows. The first names the row that holds the result; the rest is the page."""
    result = re.search(rb'(?m)^0:(?:\{"a":|\[)"\$@(\w+)"', flight)
    row = result and re.search(rb"(?m)^" + result[1] + rb":(E?)(.*)", flight)
    if row and row[1]:
        return {"error": "The action threw."}
    return _defined(decoded(row[2], "")) if row else None


def _defined(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _defined(member) for name, member in value.items() if member != "$undefined"}
    return None if value == "$undefined" else value
