"""200 clients of 50 tenants on a hosted server, with webhooks and real proofs; then a burst far past its capacity."""

import asyncio
import random
import resource
import signal
import statistics
import time
from collections.abc import AsyncIterator
from contextlib import closing

import click
import uvloop

from app.settings import Settings
from app.storage.backend import Backend
from app.tools import account
from app.tools.context import Context
from app.tools.examples import BUG, FOLDER
from benchmarks.driver import Connection
from benchmarks.figures import Figure, amount, table
from benchmarks.loading.tenants import MIX, Tally, Tenant, client, receive_webhooks
from benchmarks.servers import SERVE, Started, cpu_seconds, resident_megabytes, scratch_stack, start
from deploy.local_stack import Stack, free_port

SHAPES = ("embedded", "production")
CLIENTS, TENANTS, BURST = 200, 50, 1500
SECONDS_BETWEEN_PROOFS = 60
PATIENCE_SECONDS = 300


def start_shape(stack: Stack, shape: str) -> Started:
    port = free_port()
    stack.settings["TWINPROOF_WEBHOOK_NETWORKS"] = "127.0.0.1"
    if shape == "embedded":
        stack.settings["TWINPROOF_PUBLIC_URL"] = f"http://127.0.0.1:{port}"
        return start(stack, "api-1", SERVE, port=port)
    stack.start_stores()
    stack.start_twinproof([port], workers=1)
    process = stack.services["api-1"].process
    assert process
    return Started(port, process.pid)


def new_tenants(stack: Stack, count: int) -> list[Tenant]:
    with closing(Backend.open(Settings.from_env(stack.settings))) as backend:
        owners = (account.act_as(Context(backend), f"tenant{number}@example.com") for number in range(count))
        return [Tenant(account.create_key(owner, "load").api_key) for owner in owners]


async def prove(port: int, tenant: Tenant, after: float) -> str:
    """The verdict on the example's fix."""
    await asyncio.sleep(after)
    files = {path.name: path.read_text() for path in (FOLDER / "app").iterdir() if path.is_file()}
    with closing(await Connection.open(port)) as connection:
        upload = {"files": files, "diff": (FOLDER / "fix.diff").read_text(), "bug": BUG}
        path = f"/api/jobs/{(await tenant.api(connection, '/api/proofs', upload))['job_id']}"
        while not (job := await tenant.api(connection, path))["finished_at"]:
            await asyncio.sleep(1)
    return (job["result"] or {}).get("verdict") or job["status"]


async def watch_memory(pid: int, seconds: int) -> list[float]:
    """The median of each fifth of the run."""
    samples = []
    for _ in range(50):
        await asyncio.sleep(seconds / 50)
        samples.append(resident_megabytes(pid))
    return [statistics.median(samples[start : start + 10]) for start in range(0, 50, 10)]


async def burst(port: int, tenants: list[Tenant]) -> Tally:
    """Every connection is opened first. Then each sends one request, two in three of them to the API."""
    tally, connections = Tally(), [await Connection.open(port) for _ in range(BURST)]

    async def send(number: int) -> None:
        action = "run list" if number % 3 else "create"
        tenant = tenants[number % len(tenants)]
        tally.note(action, await tenant.act(connections[number], action, random.Random(number)))

    await asyncio.gather(*map(send, range(BURST)))
    for connection in connections:
        connection.close()
    return tally


def unannounced(tenants: list[Tenant]) -> int:
    return sum(len(set(tenant.payments) - set(tenant.announced)) for tenant in tenants)


def spread(seconds: list[float]) -> tuple[float, str]:
    ordered = sorted(seconds)
    slowest = amount(ordered[len(ordered) * 99 // 100] * 1000, "ms")
    return statistics.median(ordered) * 1000, f"99th percentile {slowest}, of {len(ordered):,}"


async def run(server: Started, tenants: list[Tenant], seconds: int) -> AsyncIterator[Figure]:
    receiver, port = await receive_webhooks(tenants), server.port
    with closing(await Connection.open(port)) as connection:
        for tenant in tenants:
            await tenant.set_up(connection, f"http://127.0.0.1:{receiver.sockets[0].getsockname()[1]}")
    tally, until, cpu = Tally(), time.monotonic() + seconds, cpu_seconds(server.pid)
    starts = range(0, seconds, SECONDS_BETWEEN_PROOFS)
    proofs = asyncio.gather(*(prove(port, tenants[turn % TENANTS], after) for turn, after in enumerate(starts)))
    clients = (client(port, tenants[number % TENANTS], number, until, tally) for number in range(CLIENTS))
    memory, *_ = await asyncio.gather(watch_memory(server.pid, seconds), *clients)
    behind, cpu = unannounced(tenants), cpu_seconds(server.pid) - cpu
    while unannounced(tenants) and time.monotonic() < until + PATIENCE_SECONDS:
        await asyncio.sleep(0.2)
    caught_up = max(0, time.monotonic() - until)
    verdicts = await proofs
    crowd = await burst(port, tenants)
    with closing(await Connection.open(port)) as connection:
        lost = sum([await tenant.lost(connection) for tenant in tenants])
    for fault in (tally.faults + crowd.faults)[:10]:
        click.echo(fault, err=True)

    total = tally.statuses.total()
    yield Figure(name="Requests", value=total / seconds, unit="/s", beside=f"{total:,} in {seconds} s")
    yield Figure(name="API's CPU for a request", value=cpu / total * 1000, unit="ms")
    for action in MIX:
        median, beside = spread(tally.seconds[action])
        yield Figure(name=f"Median {action}", value=median, unit="ms", beside=beside)
    yield Figure(name="Answers other than 200", value=total - tally.statuses[200], at_most=0)
    written = sum(len(tenant.customers) + len(tenant.payments) + len(tenant.runs) for tenant in tenants)
    yield Figure(name="Lost writes", value=lost, at_most=0, beside=f"of {written:,} objects and receipts")
    counts = [count for tenant in tenants for count in tenant.announced.values()]
    beside = f"of {len(counts):,}; {sum(counts) - len(counts)} twice; the last {behind:,} within {caught_up:.0f} s"
    yield Figure(name="Lost webhooks", value=unannounced(tenants), at_most=0, beside=beside)
    wrong = len(verdicts) - verdicts.count("proven")
    yield Figure(name="Proofs of a true fix not proven", value=wrong, at_most=0, beside=", ".join(verdicts))
    beside = f"MB in each fifth: {', '.join(f'{each:.0f}' for each in memory)}"
    name = "API's memory, last fifth over third"
    yield Figure(name=name, value=memory[4] / memory[2], unit="×", at_most=1.05, beside=beside)
    refusals = crowd.seconds["refused"]
    yield Figure(name=f"Burst of {BURST:,}: refused with Retry-After", value=len(refusals), at_least=1)
    yield Figure(name="Burst: any other failure", value=len(crowd.faults), at_most=0)
    if refusals:
        beside = f"an accepted run list {amount(spread(crowd.seconds['run list'])[0], 'ms')}"
        yield Figure(name="Burst: median refusal", value=spread(refusals)[0], unit="ms", beside=beside)


async def _collected(figures: AsyncIterator[Figure]) -> list[Figure]:
    return [figure async for figure in figures]


@click.command(help=__doc__)
@click.option("--seconds", type=click.IntRange(5), default=300, show_default=True, help="For each shape.")
@click.option("--shape", "shapes", type=click.Choice(SHAPES), multiple=True, help="By default, both.")
def main(seconds: int, shapes: tuple[str, ...]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))
    missed = False
    for shape in shapes or SHAPES:
        with scratch_stack() as stack:
            server = start_shape(stack, shape)
            figures = uvloop.run(_collected(run(server, new_tenants(stack, TENANTS), seconds)))
            log = stack.services["api-1"].log.read_text().splitlines()
            for line in [line for line in log if '"level": "error"' in line][:10]:
                click.echo(line[:2000], err=True)
        click.echo(f"\n{shape}\n{table(figures)}")
        missed |= any(figure.met is False for figure in figures)
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
