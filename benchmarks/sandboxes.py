"""Stripe customers from a sandbox on SQLite, beside stripe-stateful-mock and a bare ASGI route; and a quickrun."""

import json
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from app.settings import Settings
from benchmarks.driver import JSON, Figures, encode, measure, medians
from benchmarks.figures import Figure, amount, table
from benchmarks.servers import SERVE, Started, scratch_stack, start

ROUNDS, REQUESTS, CONNECTIONS = 5, 3000, 8
TIMES_THE_PEER = {"read": 1.5, "list": None, "create": 1.0}
# The peer's own command listens on every interface, so it is started as a library.
STATEFUL_MOCK = "require('stripe-stateful-mock').createExpressApp().listen(+process.argv[1], '127.0.0.1')"
BARE = [sys.executable, "-m", "uvicorn", "benchmarks.sandboxes:bare", "--lifespan=off", "--no-access-log", "--port"]


async def bare(scope: Any, receive: Any, send: Any) -> None:
    await receive()
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"11")]})
    await send({"type": "http.response.body", "body": b'{"id": "x"}'})


@dataclass
class Target:
    server: Started
    prefix: str = ""
    key: str = "sk_test_benchmark"

    def __post_init__(self) -> None:
        with httpx.Client(headers={"authorization": f"Bearer {self.key}"}, trust_env=False, timeout=60) as client:
            url = f"http://127.0.0.1:{self.server.port}{self.prefix}/v1/customers"
            self.ids = [client.post(url, data={"email": "ada@example.com"}).json()["id"] for _ in range(100)]

    def run(self, operation: str, count: int, connections: int) -> Figures:
        path = f"{self.prefix}/v1/customers"
        make = {
            "create": lambda number: encode("POST", path, self.key, f"email=user{number}%40example.com&name=Ada"),
            "read": lambda number: encode("GET", f"{path}/{random.choice(self.ids)}", self.key),
            "list": lambda number: encode("GET", f"{path}?limit=10", self.key),
        }[operation]
        return measure(*self.server, [make(number) for number in range(count)], connections)


def install_peer() -> Path:
    folder = Settings.from_env().cache / "benchmark-peers"
    if not (folder / "node_modules").exists():
        npm = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", str(folder)]
        subprocess.run([*npm, "stripe-stateful-mock"], check=True)
    return folder


def sandbox(server: Started) -> Target:
    url = f"http://127.0.0.1:{server.port}/api/sandboxes"
    made = httpx.post(url, json={"spec": "stripe"}, trust_env=False, timeout=60).json()
    return Target(server, f"/sandbox/{made['id']}", made["api_key"])


def compare(operation: str, targets: list[Target]) -> Iterator[Figure]:
    """The three take turns, after a round that warms them up. A ratio is the median of the rounds' own ratios."""
    rounds = [[target.run(operation, REQUESTS, CONNECTIONS) for target in targets] for _ in range(ROUNDS + 1)][1:]
    ours, peer, floor = (medians(list(samples)) for samples in zip(*rounds, strict=True))
    yield Figure(
        name=f"Twin {operation}, rate over stripe-stateful-mock's",
        value=statistics.median(one.per_second / other.per_second for one, other, _ in rounds),
        unit="×",
        at_least=TIMES_THE_PEER[operation],
        beside="twin {}, mock {}, bare ASGI {}".format(*(amount(one.per_second, "/s") for one in (ours, peer, floor))),
    )
    beside = f"mock {amount(peer.cpu_us, 'µs')}, bare ASGI {amount(floor.cpu_us, 'µs')}"
    yield Figure(name=f"Twin {operation}, server CPU", value=ours.cpu_us, unit="µs", beside=beside)


def quickrun(server: Started) -> Figure:
    """Each call makes a sandbox, runs the workflow in it, and stores the receipt."""
    body = json.dumps({"spec_slug": "stripe", "workflow_name": "accept_payment"})
    run, nothing = encode("POST", "/api/mcp/tools/quickrun", "", body, JSON), encode("GET", "/api/runs?limit=1", "")
    measure(*server, [run] * 10, 1)
    ours, floor = (measure(*server, [request] * 200, 1) for request in (run, nothing))
    stored = httpx.get(f"http://127.0.0.1:{server.port}/api/runs?verdict=passed&limit=500", trust_env=False).json()
    if len(stored) != 210:
        raise RuntimeError(f"210 quickruns left {len(stored)} receipts that say passed.")
    return Figure(
        name="quickrun of accept_payment, receipt stored",
        value=ours.median_ms,
        unit="ms",
        at_most=20,
        beside=f"server CPU {amount(ours.cpu_us / 1000, 'ms')}; a list of one run {amount(floor.median_ms, 'ms')}",
    )


def figures() -> Iterator[Figure]:
    with scratch_stack() as stack:
        server = start(stack, "twinproof", SERVE)
        yield quickrun(server)
        peer = start(stack, "mock", ["node", "-e", STATEFUL_MOCK], install_peer())
        targets = [sandbox(server), Target(peer), Target(start(stack, "bare", BARE))]
        for operation in TIMES_THE_PEER:
            yield from compare(operation, targets)


if __name__ == "__main__":
    print(table(figures()))
