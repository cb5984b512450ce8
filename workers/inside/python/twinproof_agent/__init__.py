"""Lives in the app's Python process and answers the supervisor. It must run on Python 3.9 and later."""

from __future__ import annotations

import _socket
import _thread
import json
import os
from typing import Any

from . import clock, coverage, databases, fields, hooks, passwords, raised, servers

SOCKET = "/run/twinproof/agents"


class Link:
    def __init__(self) -> None:
        self._lock = _thread.allocate_lock()
        self._peer = _socket.socket(_socket.AF_UNIX)
        self._peer.connect(SOCKET)
        self._memory: Any = None
        _thread.start_new_thread(self._serve, ())

    def tell(self, message: dict[str, Any]) -> None:
        line = json.dumps(message, default=str).encode() + b"\n"
        with self._lock:
            self._peer.sendall(line)

    def _serve(self) -> None:
        buffer = b""
        while data := self._peer.recv(1 << 16):
            *lines, buffer = (buffer + data).split(b"\n")
            for request in map(json.loads, lines):
                try:
                    reply = self._answer(request)
                except Exception as error:
                    reply = {"error": f"{type(error).__name__}: {error}"}
                self.tell({"id": request["id"], **reply})

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if request["op"] == "timers":
            return clock.CLOCK.report()
        if request["op"] == "clock":
            clock.CLOCK.move(request["offset"], request["fire"])
            return {}
        if request["op"] == "sql":
            return {"rows": databases.execute(request["database"], request["sql"], request["values"])}
        if request["op"] == "coverage":
            return coverage.take()
        if request["op"] == "fields":
            return {"fields": fields.take()}
        if request["op"] == "raised":
            return {"raised": raised.take()}
        from . import checkpoint, memory, routes

        if request["op"] == "routes":
            return {"routes": routes.describe()}
        self._memory = self._memory or memory.Memory()
        if request["op"] == "checkpoint":
            checkpoint.take(self._memory)
        elif request["op"] == "rewind":
            checkpoint.rewind()
        if request["op"] != "memory":
            return {}
        return {**self._memory.changes(), "databases": databases.in_memory()}


def start() -> None:
    coverage.install()
    links = [Link()]

    def after_fork() -> None:
        clock.CLOCK.timers.clear()
        links[0] = Link()

    def watch_connections(socket: Any) -> None:
        def connect(self: Any, address: Any) -> None:
            if isinstance(address, tuple) and self.type == _socket.SOCK_STREAM:
                links[0].tell({"connect": address[0], "port": address[1]})
            _socket.socket.connect(self, address)

        socket.socket.connect = connect

    os.register_at_fork(after_in_child=after_fork)
    hooks.after_import("socket", watch_connections)
    clock.install()
    databases.install()
    servers.install()
    raised.install()
    fields.install()
    passwords.install()
    if os.environ.get("TWINPROOF_STACKS"):
        from . import stacks

        stacks.install(lambda message: links[0].tell(message))
