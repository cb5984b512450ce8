"""Reads and ages the app's throwaway Redis."""

import contextlib
import json
from io import BufferedRWPair
from typing import Any

from .network import connect

PORT = 6379
DUMP = "/run/dump.rdb"
MAX_KEYS = 20000
AGE_KEYS = """
for db = 0, 15 do
  redis.call('SELECT', db)
  for _, key in ipairs(redis.call('KEYS', '*')) do
    local left = redis.call('PTTL', key)
    if left >= 0 then redis.pcall('PEXPIRE', key, string.format('%d', left - tonumber(ARGV[1]))) end
  end
end
"""
READERS = {
    "string": ("GET",),
    "list": ("LRANGE", 0, -1),
    "set": ("SMEMBERS",),
    "hash": ("HGETALL",),
    "zset": ("ZRANGE", 0, -1, "WITHSCORES"),
    "stream": ("XRANGE", "-", "+"),
}


class Redis:
    def __init__(self) -> None:
        self._file: BufferedRWPair | None = None

    @property
    def attached(self) -> bool:
        return self._file is not None

    def attach(self) -> bool:
        if peer := connect(PORT):
            peer.settimeout(10)
            self._file = peer.makefile("rwb")
        return self.attached

    def age(self, seconds: float) -> None:
        if self.attached:
            self._run([("EVAL", AGE_KEYS, 0, round(seconds * 1000))])

    def empty(self) -> None:
        if self.attached:
            self._run([("FLUSHALL",)])

    def fail_writes(self, failing: bool) -> None:
        self._run([("CONFIG", "SET", "min-replicas-to-write", int(failing))])

    def saved(self) -> bytes:
        self._run([("SAVE",)])
        with open(DUMP, "rb") as file:
            return file.read()

    def read(self, gaps: list[str]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        if not self.attached:
            return values
        for line in self._run([("INFO", "keyspace")])[0].decode().split():
            if not line.startswith("db"):
                continue
            database = int(line[2:].partition(":")[0])
            keys = sorted(self._run([("SELECT", database), ("KEYS", "*")])[1])
            if len(keys) > MAX_KEYS:
                gaps.append(f"Redis holds more than {MAX_KEYS} keys.")
                continue
            kinds = self._run([("TYPE", key) for key in keys])
            known = [(key, kind) for key, kind in zip(keys, kinds, strict=True) if kind in READERS]
            contents = self._run([(READERS[kind][0], key, *READERS[kind][1:]) for key, kind in known])
            for (key, kind), content in zip(known, contents, strict=True):
                name = key.decode(errors="backslashreplace")
                values[f"{database}/{name}" if database else name] = _shape(kind, content)
        return values

    def _run(self, commands: list[tuple[Any, ...]]) -> list[Any]:
        assert self._file
        for command in commands:
            parts = [part if isinstance(part, bytes) else str(part).encode() for part in command]
            self._file.write(b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(p), p) for p in parts))
        self._file.flush()
        return [_reply(self._file) for _ in commands]


def _reply(file: BufferedRWPair) -> Any:
    line = file.readline().rstrip(b"\r\n")
    if line[1:] == b"-1":
        return None
    if line.startswith(b"$"):
        return file.read(int(line[1:]) + 2)[:-2]
    if line.startswith(b"*"):
        return [_reply(file) for _ in range(int(line[1:]))]
    return line[1:].decode(errors="replace")


def _shape(kind: str, content: Any) -> Any:
    if kind in ("hash", "zset"):
        pairs = zip(content[::2], content[1::2], strict=True)
        return {field.decode(errors="backslashreplace"): _value(value) for field, value in pairs}
    return _value(sorted(content) if kind == "set" else content)


def _value(content: Any) -> Any:
    if isinstance(content, list):
        return [_value(item) for item in content]
    if not isinstance(content, bytes):
        return content
    text = content.decode(errors="backslashreplace")
    if text.startswith(("{", "[")) or text.lstrip("-").isdigit():
        with contextlib.suppress(ValueError):
            return json.loads(text, parse_constant=str)
    return text
