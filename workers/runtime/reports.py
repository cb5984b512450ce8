"""What the agents have told of lines that ran and of exceptions, kept over restarts until it is asked for."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from app.proof.ports import Coverage, Raised


class Reports:
    def __init__(self) -> None:
        self._ran: dict[str, set[int]] = defaultdict(set)
        self._countable: dict[str, frozenset[int]] = {}
        self._loaded: frozenset[str] = frozenset()
        self._measured = False
        self._raised: list[Raised] = []

    def add(self, reply: Mapping[str, Any]) -> None:
        """The app could have written the reply, so one of another shape tells nothing."""
        with contextlib.suppress(TypeError, ValueError, AttributeError):
            for name, lines in reply.get("ran", {}).items():
                self._ran[name].update(map(int, lines))
            for name, lines in reply.get("countable", {}).items():
                self._countable[name] = self._countable.get(name, frozenset()).union(map(int, lines))
            if loaded := reply.get("loaded"):
                self._loaded |= set(map(str, loaded))
            self._measured |= bool(reply.get("measured"))
            for kind, message, file, line in reply.get("raised", ()):
                self._raised.append(Raised(str(kind), str(message), str(file), int(line)))

    def coverage(self) -> Coverage:
        ran, self._ran = self._ran, defaultdict(set)
        lines = {name: frozenset(found) for name, found in ran.items()}
        return Coverage(lines, self._loaded, self._measured, dict(self._countable))

    def raised(self) -> list[Raised]:
        raised, self._raised = self._raised, []
        return raised
