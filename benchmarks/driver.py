"""A small HTTP/1.1 client for load, which costs far less than the servers that it measures."""

import asyncio
import re
import statistics
import time
from typing import NamedTuple

import uvloop

from benchmarks.servers import cpu_seconds

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
FORM, JSON = "application/x-www-form-urlencoded", "application/json"


class Answer(NamedTuple):
    status: int
    head: bytes
    body: bytes
    seconds: float


class Figures(NamedTuple):
    per_second: float
    median_ms: float
    cpu_us: float


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def open(cls, port: int) -> "Connection":
        return cls(*await asyncio.open_connection("127.0.0.1", port))

    async def exchange(self, request: bytes) -> Answer:
        sent = time.perf_counter()
        self._writer.write(request)
        head = await self._reader.readuntil(b"\r\n\r\n")
        body = await self._reader.readexactly(content_length(head))
        return Answer(int(head[9:12]), head, body, time.perf_counter() - sent)

    def close(self) -> None:
        self._writer.close()


def content_length(head: bytes) -> int:
    length = _LENGTH.search(head)
    return int(length[1]) if length else 0


def encode(method: str, path: str, key: str, body: str = "", kind: str = FORM) -> bytes:
    headers = "host: 127.0.0.1\r\n" + (f"authorization: Bearer {key}\r\n" if key else "")
    if body:
        headers += f"content-type: {kind}\r\ncontent-length: {len(body.encode())}\r\n"
    return f"{method} {path} HTTP/1.1\r\n{headers}\r\n{body}".encode()


def measure(port: int, pid: int, requests: list[bytes], connections: int) -> Figures:
    """Send each request once. Any answer but 200 is an error."""
    latencies: list[float] = []
    queue = iter(requests)

    async def send() -> None:
        connection = await Connection.open(port)
        for request in queue:
            answer = await connection.exchange(request)
            latencies.append(answer.seconds)
            if answer.status != 200:
                raise RuntimeError(f"{answer.status} {answer.body[:300]!r}")
        connection.close()

    async def run() -> None:
        await asyncio.gather(*(send() for _ in range(connections)))

    cpu, started = cpu_seconds(pid), time.perf_counter()
    uvloop.run(run())
    seconds, cpu = time.perf_counter() - started, cpu_seconds(pid) - cpu
    return Figures(len(requests) / seconds, statistics.median(latencies) * 1000, cpu / len(requests) * 1e6)


def medians(samples: list[Figures]) -> Figures:
    return Figures(*(statistics.median(column) for column in zip(*samples, strict=True)))
