"""Answers a client's handshake and its first `tools/list` before the MCP SDK, which takes a second to import, is there.

The answers are the SDK's own, recorded by `python -m app.mcp.recording`. The SDK is then shown the same messages, so
that it knows the session, and its answers to them are dropped. Anything unusual is left to it.
"""

import json
import os
import select
from collections import deque
from contextlib import suppress
from typing import Any, BinaryIO

from app.data import data_dir

RECORDED = data_dir("specs") / "mcp_opening.json"
META = "io.modelcontextprotocol/"
_PATIENCE_SECONDS = 0.5


class Wire:
    """The client's two pipes, as the text file that the SDK reads and writes."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._read_early = b""
        self._unseen: deque[bytes] = deque()
        self._answered: list[int | str] = []

    @classmethod
    def take_standard_streams(cls) -> "Wire":
        """From here on, what this process or its children print goes to stderr, and they read nothing."""
        wire = cls(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        return wire

    def answer_opening(self) -> None:
        recorded, agreed = json.loads(RECORDED.read_bytes()), ""
        while line := self._early_line():
            self._unseen.append(line)
            message = _object(line)
            method, request_id = message.get("method"), message.get("id")
            if method == "notifications/initialized" and agreed:
                continue
            version = _version(method, message.get("params", {}), agreed)
            result = recorded["results"].get(f"{version} {method}")
            if result is None or message.get("jsonrpc") != "2.0" or type(request_id) not in (int, str):
                return
            listing = {"tools": recorded["tools"]} if method == "tools/list" else {}
            self._send(json.dumps({"jsonrpc": "2.0", "id": request_id, "result": result | listing}) + "\n")
            self._answered.append(message["id"])
            if listing:
                return
            agreed = version if method == "initialize" else ""

    def readline(self) -> str:
        if self._unseen:
            line = self._unseen.popleft()
        else:
            line, end, self._read_early = self._read_early.partition(b"\n")
            line += end or self._incoming.readline()
        return line.decode(errors="replace")

    def write(self, line: str) -> None:
        message = _object(line) if self._answered else {}
        if "method" not in message and message.get("id") in self._answered:
            self._answered.remove(message["id"])
        else:
            self._send(line)

    def flush(self) -> None:
        self._outgoing.flush()

    def _send(self, line: str) -> None:
        self._outgoing.write(line.encode())
        self._outgoing.flush()

    def _early_line(self) -> bytes:
        """Empty if the client pauses or leaves."""
        while b"\n" not in self._read_early:
            ready = select.select([self._incoming], [], [], _PATIENCE_SECONDS)[0]
            if not ready or not (more := os.read(self._incoming.fileno(), 2**20)):
                return b""
            self._read_early += more
        line, end, self._read_early = self._read_early.partition(b"\n")
        return line + end


def _object(line: str | bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(message := json.loads(line), dict):
            return message
    return {}


def _version(method: object, params: Any, agreed: str) -> str:
    """The protocol version of a well-formed request that asks for nothing special; else empty."""
    match params:
        case {"protocolVersion": str(version), "capabilities": {}, "clientInfo": {"name": str(), "version": str()}}:
            return version if method == "initialize" and not agreed else ""
        case {"_meta": dict(meta), **others} if f"{META}protocolVersion" in meta:
            whole = isinstance(meta.get(f"{META}clientCapabilities"), dict)
            return f"stateless {meta[f'{META}protocolVersion']}" if whole and not others and not agreed else ""
        case dict() if method == "tools/list" and params.keys() <= {"_meta"}:
            return agreed
    return ""
