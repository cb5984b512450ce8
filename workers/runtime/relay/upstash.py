"""Upstash's REST API, answered by the container's own Redis, so that its keys are read, aged and kept like any."""

import base64
import io
import json
import re
from typing import Any
from urllib.parse import unquote

from app.twin.wire import Request, Response
from workers.runtime.container import Stream
from workers.runtime.relay.web import MAX_BODY

PATIENCE = 10.0


class Refusal(str):
    """An error that Redis gave."""


class _Replies(io.RawIOBase):
    def __init__(self, stream: Stream) -> None:
        self._stream, self._unread, self._left = stream, b"", MAX_BODY

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or self._stream.read(PATIENCE)
        data, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
        buffer[: len(data)] = data
        self._left -= len(data)
        if self._left < 0:
            raise ValueError("the reply is too long")
        return len(data)


def is_for_upstash(request: Request) -> bool:
    return request.host.endswith((".upstash.io", ".kv.vercel-storage.com")) and not request.host.startswith("qstash")


def answer(request: Request, redis: Stream) -> Response:
    path = [unquote(part) for part in request.path.split("/") if part]
    batch = path in (["pipeline"], ["multi-exec"])
    encoded = request.headers.get("upstash-encoding") == "base64"
    try:
        commands = json.loads(request.body) if batch else [[*path, request.body] if path else json.loads(request.body)]
        commands = [command[:-1] if command[-1] == b"" else command for command in commands]
        sent = [["MULTI"], *commands, ["EXEC"]] if path == ["multi-exec"] else commands
        redis.write(b"".join(map(_command, sent)))
        reader = io.BufferedReader(_Replies(redis))
        replies = [_reply(reader) for _ in sent]
    except (ValueError, TypeError, LookupError, TimeoutError, RecursionError) as error:
        batch, replies = False, [Refusal(f"ERR {error}")]
    if batch and path == ["multi-exec"]:
        batch, replies = (True, replies[-1]) if isinstance(replies[-1], list) else (False, replies[-1:])
    results = [{"error": r} if isinstance(r, Refusal) else {"result": _plain(r, encoded)} for r in replies]
    status = 400 if not batch and "error" in results[0] else 200
    return Response(status, {"content-type": "application/json"}, json.dumps(results if batch else results[0]).encode())


def _command(words: list[Any]) -> bytes:
    parts = [w if isinstance(w, bytes) else (w if isinstance(w, str) else json.dumps(w)).encode() for w in words]
    if parts[0].lower().startswith((b"eval", b"script")):
        # A flag that only Upstash knows.
        parts = [re.sub(rb"^#!lua flags=allow-key-locking\n", b"", part) for part in parts]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(part), part) for part in parts)


def _reply(reader: io.BufferedIOBase) -> Any:
    line = reader.readline().rstrip(b"\r\n")
    kind, rest = line[:1], line[1:]
    if kind in (b"+", b"-"):
        return Refusal(rest.decode(errors="replace")) if kind == b"-" else "OK" if rest == b"OK" else rest
    number = int(rest)
    if kind == b":":
        return number
    if number < 0:
        return None
    return reader.read(min(number, MAX_BODY) + 2)[:-2] if kind == b"$" else [_reply(reader) for _ in range(number)]


def _plain(reply: Any, encoded: bool) -> Any:
    if isinstance(reply, list):
        return [_plain(member, encoded) for member in reply]
    if isinstance(reply, bytes):
        return (base64.b64encode(reply) if encoded else reply).decode(errors="replace")
    return reply
