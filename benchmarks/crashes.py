"""Kills the embedded server in mid-write and mid-job, fills its disk, and audits what it had acknowledged."""

import asyncio
import contextlib
import os
import random
import signal
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import click
import httpx
import uvloop

from app.tools.examples import BUG, FOLDER
from benchmarks.driver import Connection
from benchmarks.figures import Figure, table
from benchmarks.loading.tenants import Tally, Tenant, client, receive_webhooks
from benchmarks.servers import SERVE, scratch_stack, start

CLIENTS = 8
DISK_MEGABYTES = 12
# A private tmpfs that outlives the server. Each time the server dies, the loop starts another.
ON_A_SMALL_DISK = (
    'mount -t tmpfs -o size={size}m disk "$TWINPROOF_HOME" || exit; '
    'while :; do TWINPROOF_WORKERS=$(cat "$0/workers") "$@" & echo $! >"$0/pid"; wait $!; done'
)
IN_A_NAMESPACE = ["unshare", "--user", "--map-root-user", "--mount"]
UPLOAD = {
    "files": {path.name: path.read_text() for path in (FOLDER / "app").iterdir() if path.is_file()},
    "diff": (FOLDER / "fix.diff").read_text(),
    "bug": BUG,
}


class Local:
    """A local server's one tenant, across the server's lives."""

    def __init__(self, port: int) -> None:
        self.port, self.tenant, self.tally = port, Tenant(""), Tally()
        self.http = httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)

    async def set_up(self) -> None:
        self.receiver = await receive_webhooks([self.tenant])
        with closing(await Connection.open(self.port)) as connection:
            await self.tenant.set_up(connection, f"http://127.0.0.1:{self.receiver.sockets[0].getsockname()[1]}")

    def write(self, seed: int) -> asyncio.Future[Any]:
        """Until cancelled, or until the server dies."""
        clients = (client(self.port, self.tenant, seed * CLIENTS + n, float("inf"), self.tally) for n in range(CLIENTS))
        return asyncio.gather(*clients, return_exceptions=True)

    async def submit(self, **changes: Any) -> str:
        return (await self.http.post("/api/proofs", json=UPLOAD | changes)).raise_for_status().json()["job_id"]

    async def job(self, job_id: str, reached: Callable[[Any], object]) -> Any:
        for _ in range(2400):
            with contextlib.suppress(httpx.TransportError):
                if reached(job := (await self.http.get(f"/api/jobs/{job_id}")).raise_for_status().json()):
                    return job
            await asyncio.sleep(0.05)
        raise RuntimeError(f"{job_id} stopped moving.")

    async def losses(self, when: str) -> Figure:
        with closing(await Connection.open(self.port)) as connection:
            lost = await self.tenant.lost(connection)
        beside = f"of {self.tally.statuses[200]:,} acknowledged requests"
        return Figure(name=f"Lost {when}", value=lost, at_most=0, beside=beside)


async def until(condition: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.01)


async def kill_and_restart(kills: int, *, webhooks: bool = True) -> list[Figure]:
    """A webhook that was on its way is sent again after a minute, so auditing those takes that long."""
    with scratch_stack() as stack:
        stack.settings["TWINPROOF_JOB_LEASE_SECONDS"] = "2"
        local, chance, jobs = Local(start(stack, "server", SERVE).port), random.Random(0), []
        await local.set_up()
        for turn in range(kills):
            jobs.append(await local.submit(seed=turn))
            await local.job(jobs[-1], lambda job: job["phase"] not in ("queued", "read"))
            writing, enough = local.write(turn), local.tally.statuses[200] + chance.randrange(50, 300)
            await until(lambda enough=enough: local.tally.statuses[200] >= enough)  # type: ignore[misc]
            stack.services["server"].kill()
            await writing
            stack.services["server"].start()
            await local.job(jobs[-1], lambda job: job["finished_at"])
        ended = [await local.job(job_id, lambda job: job["finished_at"]) for job_id in jobs]
        proven = sum((job["result"] or {}).get("verdict") == "proven" for job in ended)
        receipts = (await local.http.get("/api/runs", params={"kind": "proof"})).json()
        with closing(sqlite3.connect(Path(stack.settings["TWINPROOF_HOME"], "twinproof.db"))) as database:
            damage = [found for (found,) in database.execute("PRAGMA integrity_check") if found != "ok"]
            damage += database.execute("PRAGMA foreign_key_check").fetchall()
            ((resumed,),) = database.execute("SELECT count(*) FROM jobs WHERE attempt > 1")
        figures = [
            await local.losses(f"in {kills} kills"),
            Figure(name="Failed requests between kills", value=len(local.tally.faults), at_most=0),
            Figure(name="Faults that SQLite's own checks find", value=len(damage), at_most=0),
            Figure(name="Jobs cut off and resumed", value=resumed, at_least=1),
            Figure(name="Jobs proven", value=proven, at_least=kills),
            Figure(name="Their receipts", value=len(receipts), at_least=kills, at_most=kills),
        ]
        if webhooks:
            tenant = local.tenant
            await until(lambda: tenant.announced.keys() >= set(tenant.payments))
            lost = len(set(tenant.payments) - tenant.announced.keys())
            figures.append(Figure(name="Lost webhooks", value=lost, at_most=0, beside=f"of {len(tenant.payments)}"))
        return figures


async def fill_the_disk() -> list[Figure]:
    """Write until the disk is full, kill the server, start it on the full disk, then make room."""
    with scratch_stack() as stack:
        home, workers = Path(stack.settings["TWINPROOF_HOME"]), stack.folder / "workers"
        home.mkdir()
        workers.write_text("0")
        script = ON_A_SMALL_DISK.format(size=DISK_MEGABYTES)
        port, holder = start(stack, "server", [*IN_A_NAMESPACE, "sh", "-c", script, str(stack.folder), *SERVE])
        try:
            local, ballast = Local(port), Path(f"/proc/{holder}/root{home}/ballast")
            await local.set_up()
            job_id = await local.submit(diff="--- a/gone.py\n+++ b/gone.py\n@@ -1 +1 @@\n-a\n+b\n")
            disk = os.statvfs(ballast.parent)
            ballast.write_bytes(bytes(disk.f_bavail * disk.f_frsize - 2 * 2**20))
            writing = local.write(0)
            await until(lambda: local.tally.statuses[503] >= CLIENTS)
            writing.cancel()
            await asyncio.gather(writing, return_exceptions=True)
            refusal = await local.http.post("/api/sandboxes", json={"spec": "stripe"})
            workers.write_text("1")
            os.kill(int((stack.folder / "pid").read_text()), signal.SIGKILL)
            await asyncio.sleep(0.1)
            await local.job(job_id, bool)
            ballast.unlink()
            job = await local.job(job_id, lambda job: job["finished_at"])
            named = refusal.status_code == 503 and "full" in refusal.json()["detail"]
            return [
                await local.losses("on a full disk"),
                Figure(name="Refusals with Retry-After", value=local.tally.statuses[503], at_least=1),
                Figure(name="Other failures", value=len(local.tally.faults), at_most=0),
                Figure(name="A refusal names the cause", value=named, at_least=1, beside=refusal.json().get("detail")),
                Figure(name="The waiting job ends with its reason", value="gone.py" in str(job["error"]), at_least=1),
            ]
        finally:
            stack.services["server"].kill()


@click.command(help=__doc__)
@click.option("--kills", type=click.IntRange(1, 50), default=10, show_default=True)
def main(kills: int) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    figures = uvloop.run(kill_and_restart(kills)) + uvloop.run(fill_the_disk())
    click.echo(table(figures))
    raise SystemExit(any(figure.met is False for figure in figures))


if __name__ == "__main__":
    main()
