"""Talks to the agents that live in the app's Python, Node and Deno processes."""

import json
import socket
import time
from collections import deque
from typing import Any

from .loop import Loop
from .network import Network
from .quiet import Quiet

SOCKET = "/run/twinproof/agents"
MAX_REPLY = 64 * 2**20
MAX_STACKS = 5000


class Agent:
    def __init__(self, peer: socket.socket) -> None:
        self.peer = peer
        self.buffer = bytearray()
        self.reply: dict[str, Any] = {}
        self.memory: dict[str, str] = {}
        self.alive = True


class Agents:
    def __init__(self, loop: Loop, network: Network, quiet: Quiet) -> None:
        self.loop, self.network, self.quiet = loop, network, quiet
        self.all: list[Agent] = []
        self.stacks: list[tuple[str, list[str]]] = []
        self.coverage: deque[dict[str, Any]] = deque(maxlen=100)
        self.overflowed = False
        """An agent was dropped for a reply that was too long, so its process's memory is unseen."""
        self._asked = 0
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(SOCKET)
        self._server.listen(64)
        loop.watch(self._server.fileno(), self._accept)

    def ask(self, agent: Agent, op: str, **arguments: Any) -> dict[str, Any]:
        """The agent's answer. It has an `error` if the agent failed, or its process is blocked or gone."""
        self._asked += 1
        try:
            agent.peer.sendall(json.dumps({"id": self._asked, "op": op, **arguments}).encode() + b"\n")
        except OSError:
            return {"error": "its process has ended"}
        deadline = time.monotonic() + 20
        while agent.alive and agent.reply.get("id") != self._asked and time.monotonic() < deadline:
            if not self.loop.wait(0.05) and self.quiet.holds():
                break
        return agent.reply if agent.reply.get("id") == self._asked else {"error": "its process did not answer"}

    def ask_all(self, op: str, **arguments: Any) -> list[tuple[Agent, dict[str, Any]]]:
        return [(agent, self.ask(agent, op, **arguments)) for agent in list(self.all)]

    def _accept(self, _: int) -> None:
        agent = Agent(self._server.accept()[0])
        agent.peer.settimeout(5)
        self.all.append(agent)
        self.loop.watch(agent.peer.fileno(), lambda _: self._read(agent))

    def _read(self, agent: Agent) -> None:
        try:
            data = agent.peer.recv(1 << 18)
            agent.buffer += data
            self.overflowed |= len(agent.buffer) > MAX_REPLY
            if not data or len(agent.buffer) > MAX_REPLY:
                raise EOFError
            if b"\n" in data:
                *lines, agent.buffer = agent.buffer.split(b"\n")
                for message in map(json.loads, lines):
                    if "connect" in message:
                        self.network.note_connection(str(message["connect"]), int(message["port"]))
                    elif "stack" in message:
                        if len(self.stacks) < MAX_STACKS:
                            self.stacks.append((str(message["effect"]), list(map(str, message["stack"]))))
                    else:
                        agent.reply = dict(message)
                        # An agent tells of each line once, and may do so after the wait for it has ended.
                        if "loaded" in message:
                            self.coverage.append(agent.reply)
        except (OSError, EOFError, ValueError, TypeError, KeyError):
            self.loop.forget(agent.peer.fileno())
            agent.peer.close()
            agent.alive = False
            self.all.remove(agent)
