"""A small HTTP/1.1 load generator that costs far less than the servers it measures."""

import asyncio
import os
import re
import statistics
import time
from pathlib import Path
from typing import NamedTuple

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


class Figures(NamedTuple):
    per_second: float
    median_ms: float
    cpu_us: float


def encode(method: str, path: str, key: str, body: str = "") -> bytes:
    headers = f"host: 127.0.0.1\r\nauthorization: Bearer {key}\r\n"
    if body:
        headers += f"content-type: application/x-www-form-urlencoded\r\ncontent-length: {len(body)}\r\n"
    return f"{method} {path} HTTP/1.1\r\n{headers}\r\n{body}".encode()


def measure(port: int, pid: int, requests: list[bytes], connections: int) -> Figures:
    """Send each request once. Any answer but 200 is an error."""
    latencies: list[float] = []
    queue = iter(requests)

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in queue:
            sent = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = _LENGTH.search(head)
            body = await reader.readexactly(int(length[1]) if length else 0)
            latencies.append(time.perf_counter() - sent)
            if head[9:12] != b"200":
                raise RuntimeError(f"{head[:15]!r} {body[:300]!r}")
        writer.close()

    async def run() -> None:
        await asyncio.gather(*(connection() for _ in range(connections)))

    cpu, started = _cpu_seconds(pid), time.perf_counter()
    asyncio.run(run())
    seconds, cpu = time.perf_counter() - started, _cpu_seconds(pid) - cpu
    return Figures(len(requests) / seconds, statistics.median(latencies) * 1000, cpu / len(requests) * 1e6)


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
