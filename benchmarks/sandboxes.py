"""Sandbox calls beside localstripe, stripe-stateful-mock and a bare ASGI route; and at 100 and 100,000 objects."""

import random
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import httpx

from app.settings import Settings
from benchmarks.driver import Figures, encode, measure
from deploy.local_stack import CHECKOUT, TWINPROOF, Service, Stack, free_port

OPERATIONS = ("create", "read", "list")
# The peers' own commands listen on every interface, so they are started as libraries.
LOCALSTRIPE = (
    "import sys; from aiohttp import web; from localstripe.server import app;"
    "web.run_app(app, host='127.0.0.1', port=int(sys.argv[1]), access_log=None)"
)
STATEFUL_MOCK = "require('stripe-stateful-mock').createExpressApp().listen(+process.argv[1], '127.0.0.1')"


async def bare(scope: Any, receive: Any, send: Any) -> None:
    await receive()
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"11")]})
    await send({"type": "http.response.body", "body": b'{"id": "x"}'})


@dataclass
class Target:
    name: str
    port: int
    pid: int
    prefix: str = ""
    key: str = "sk_test_benchmark"
    requests: int = 2000

    def __post_init__(self) -> None:
        with httpx.Client(headers={"authorization": f"Bearer {self.key}"}, trust_env=False, timeout=60) as client:
            url = f"http://127.0.0.1:{self.port}{self.prefix}/v1/customers"
            self.ids = [client.post(url, data={"email": "ada@example.com"}).json()["id"] for _ in range(100)]

    def run(self, operation: str, count: int, connections: int) -> Figures:
        path = f"{self.prefix}/v1/customers"
        make = {
            "create": lambda number: encode("POST", path, self.key, f"email=user{number}%40example.com&name=Ada"),
            "read": lambda number: encode("GET", f"{path}/{random.choice(self.ids)}", self.key),
            "list": lambda number: encode("GET", f"{path}?limit=10", self.key),
        }[operation]
        return measure(self.port, self.pid, [make(number) for number in range(count)], connections)


def start(stack: Stack, name: str, command: list[str], folder: Path = CHECKOUT) -> tuple[int, int]:
    port = free_port()
    service = stack.services[name] = Service(
        [*command, str(port)],
        stack.folder / f"{name}.log",
        lambda: socket.create_connection(("127.0.0.1", port)).close(),
        options={"env": stack.environment, "cwd": folder},
    )
    process = service.start().process
    assert process
    return port, process.pid


def install_peers() -> Path:
    folder = Settings.from_env().cache / "benchmark-peers"
    if not (folder / "node_modules").exists():
        uv = [sys.executable, "-m", "uv", "-q"]
        subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, str(folder)], check=True)
        subprocess.run([*uv, "pip", "install", "--python", str(folder), "localstripe"], check=True)
        npm = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", str(folder)]
        subprocess.run([*npm, "stripe-stateful-mock"], check=True)
    return folder


def sandbox(name: str, port: int, pid: int) -> Target:
    made = httpx.post(
        f"http://127.0.0.1:{port}/api/sandboxes", json={"spec": "stripe"}, trust_env=False, timeout=60
    ).json()
    return Target(name, port, pid, f"/sandbox/{made['id']}", made["api_key"])


def medians(samples: list[Figures]) -> Figures:
    return Figures(*(statistics.median(column) for column in zip(*samples, strict=True)))


def compare(targets: list[Target], rounds: int) -> None:
    print(f"\n{'8 connections':24}" + "".join(f"{name + '/s':>10}{'CPU µs':>8}" for name in OPERATIONS))
    samples: dict[tuple[str, str], list[Figures]] = {}
    for operation in ("read", "list", "create"):
        for _ in range(rounds):
            for target in targets:
                samples.setdefault((target.name, operation), []).append(target.run(operation, target.requests, 8))
    for target in targets:
        row = (medians(samples[target.name, operation]) for operation in OPERATIONS)
        print(f"{target.name:24}" + "".join(f"{each.per_second:10,.0f}{each.cpu_us:8,.0f}" for each in row))


def scale(small_server: tuple[int, int], large: Target, objects: int) -> None:
    """The small sandbox has a server of its own. On SQLite it has its own database too."""
    large.run("create", objects - len(large.ids), 8)
    print(f"\n{'median ms, 1 connection':24}{'100':>10}{objects:>10,}{'ratio':>8}")
    for operation in OPERATIONS:
        pairs = [
            (sandbox("small", *small_server).run(operation, 100, 1), large.run(operation, 100, 1)) for _ in range(9)
        ]
        few, many = (medians(list(side)).median_ms for side in zip(*pairs, strict=True))
        print(f"{operation:24}{few:10.3f}{many:10.3f}{many / few:8.2f}")


def quickrun(port: int) -> None:
    seconds = []
    with httpx.Client(base_url=f"http://127.0.0.1:{port}/api/sandboxes", trust_env=False, timeout=60) as client:
        path = f"/{client.post(f'http://127.0.0.1:{port}/api/sandboxes', json={'spec': 'stripe'}).json()['id']}"
        for _ in range(50):
            started = time.perf_counter()
            assert client.post(f"{path}/workflows/accept_payment/run").json()["passed"]
            seconds.append(time.perf_counter() - started)
    print(f"\naccept_payment over HTTP, receipt stored: median {statistics.median(seconds) * 1000:.1f} ms")


@click.command(help=__doc__)
@click.option("--objects", default=100_000, show_default=True, help="The large sandbox's size. 0 skips that part.")
@click.option("--postgres", is_flag=True, help="Keep the sandboxes in Postgres.")
@click.option("--peers/--no-peers", default=True)
@click.option("--rounds", type=click.IntRange(1), default=5, show_default=True)
def main(objects: int, postgres: bool, peers: bool, rounds: int) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="twinproof-bench-") as folder, Stack(Path(folder)) as stack:
        if postgres:
            stack.start_postgres()
        server = start(stack, "twinproof", [*TWINPROOF, "serve", "--port"])
        uvicorn = [sys.executable, "-m", "uvicorn", "benchmarks.sandboxes:bare", "--lifespan=off", "--no-access-log"]
        targets = [
            sandbox("Twinproof", *server),
            Target("bare ASGI route", *start(stack, "bare", [*uvicorn, "--port"])),
        ]
        if peers:
            home = install_peers()
            targets.append(Target("stripe-stateful-mock", *start(stack, "mock", ["node", "-e", STATEFUL_MOCK], home)))
            localstripe = start(stack, "localstripe", [str(home / "bin/python"), "-c", LOCALSTRIPE], home)
            targets.append(Target("localstripe", *localstripe, requests=200))
        compare(targets, rounds)
        quickrun(server[0])
        if objects:
            stack.settings["TWINPROOF_HOME"] += "-small"
            scale(start(stack, "small", [*TWINPROOF, "serve", "--port"]), sandbox("large", *server), objects)


if __name__ == "__main__":
    main()
