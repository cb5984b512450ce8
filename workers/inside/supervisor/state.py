"""Gathers the app's state, and tells the worker only what changed since it last asked."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from . import sqlite
from .agents import Agent, Agents
from .files import Files, shown
from .redis import Redis


class State:
    def __init__(self, files: Files, agents: Agents, redis: Redis) -> None:
        self.files, self.agents, self.redis = files, agents, redis
        self._reader = sqlite.Reader()
        self._sent: dict[str, dict[str, Any]] = {}
        self._read: dict[str, tuple[object, dict[str, sqlite.Read]]] = {}
        self._databases: dict[str, str | tuple[Agent, int]] = {}

    def changes(self, with_memory: bool) -> dict[str, Any]:
        """Memory is read in any case until it is known to hold no database."""
        with_memory |= not self._sent or any(isinstance(place, tuple) for place in self._databases.values())
        gaps: list[str] = []
        files, paths = self.files.scan(gaps)
        self._databases = {shown(path): path for path in paths}
        memory = self._memory(gaps) if with_memory else self._sent["memory"]
        redis = {key: json.dumps(value) for key, value in self.redis.read(gaps).items()}
        parts: dict[str, dict[str, Any]] = {
            "files": files,
            "memory": memory,
            "tables": self._tables(gaps),
            "redis": redis,
        }
        answer: dict[str, Any] = {"gaps": gaps}
        for name, now in parts.items():
            before = self._sent.get(name, {})
            answer[name] = {key: text for key, text in now.items() if before.get(key) != text}
            if name == "tables":
                answer[name] = {key: sqlite.difference(before.get(key), read) for key, read in answer[name].items()}
            answer[name].update(dict.fromkeys(before.keys() - now.keys()))
        self._sent = parts
        return answer

    def insert(self, database: str, table: str, row: dict[str, Any]) -> dict[str, Any] | str:
        try:
            with self._open(database) as execute:
                return sqlite.insert(execute, table, row)
        except sqlite.Refused as refusal:
            return str(refusal)

    def update(self, database: str, table: str, key: dict[str, Any], row: dict[str, Any]) -> bool:
        with contextlib.suppress(sqlite.Refused), self._open(database) as execute:
            sqlite.update(execute, table, key, row)
            return True
        return False

    def fail_writes(self, failing: bool) -> bool:
        """Call `changes` first: it finds the databases."""
        done = False
        for database in self._databases:
            with contextlib.suppress(sqlite.Refused), self._open(database) as execute:
                sqlite.fail_writes(execute, failing)
                done = True
        return done

    def _memory(self, gaps: list[str]) -> dict[str, str]:
        merged: dict[str, str] = {}
        in_memory = 0
        for position, (agent, reply) in enumerate(self.agents.ask_all("memory")):
            if "error" in reply and agent.alive:
                gaps.append(f"The app's memory could not be read: {reply['error']}")
            gaps += reply.get("gaps", ())
            agent.memory = {k: v for k, v in {**agent.memory, **reply.get("changed", {})}.items() if v is not None}
            for name, text in agent.memory.items():
                # Processes start in no fixed order, and most have used little of what they all import.
                if merged.get(name, "{}") in ("{}", "[]"):
                    merged[name] = text
                elif text not in ("{}", "[]", merged[name]):
                    merged[f"{name}#{position}"] = text
            for number in reply.get("databases", ()):
                self._databases[f":memory:{in_memory or ''}"] = (agent, number)
                in_memory += 1
        if self.agents.overflowed:
            gaps.append("The app's memory could not be read: one of its processes holds too much.")
        elif not self.agents.all:
            gaps.append("The app's memory could not be read: no Python, Node or Deno process was found.")
        return merged

    def _tables(self, gaps: list[str]) -> dict[str, sqlite.Read]:
        tables = {}
        for database, place in self._databases.items():
            version = sqlite.file_version(place) if isinstance(place, str) else None
            if version is None or self._read.get(database, (None,))[0] != version:
                cut: list[str] = []
                try:
                    with self._open(database) as execute:
                        found = self._reader.tables(execute, database, cut)
                except sqlite.Refused as refusal:
                    gaps.append(f"{database} could not be read: {refusal}.")
                    continue
                self._read[database] = (None if cut else version, found)
                gaps += cut
            tables.update(self._read[database][1])
        return tables

    @contextlib.contextmanager
    def _open(self, database: str) -> Iterator[sqlite.Execute]:
        place = self._databases.get(database)
        if place is None:
            raise sqlite.Refused(f"there is no database {database}")
        if isinstance(place, str):
            with sqlite.opened(place) as execute:
                yield execute
            return

        def through_agent(sql: str, values: Sequence[Any]) -> list[Sequence[Any]]:
            reply = self.agents.ask(place[0], "sql", database=place[1], sql=sql, values=list(values))
            if "error" in reply:
                raise sqlite.Refused(reply["error"])
            return [tuple(json.dumps(v) if isinstance(v, dict | list) else v for v in row) for row in reply["rows"]]

        yield through_agent
