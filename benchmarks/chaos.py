"""Real proofs through two APIs and two workers, while a worker, Redis, Postgres and S3 each fail."""

import contextlib
import itertools
import json
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import httpx
import psycopg

from app.tools.examples import BUG, FOLDER
from deploy.local_stack import Stack, free_port

COMMENT_ONLY = "--- a/shop.py\n+++ b/shop.py\n@@\n+# Fixed.\n def fulfil(order):\n"
DIFFS = [
    ("fix", (FOLDER / "fix.diff").read_text()),
    ("cheat", (FOLDER / "cheat.diff").read_text()),
    ("comment", COMMENT_ONLY),
]
OUTAGE_SECONDS = 6


class Client:
    """Takes turns between the APIs, and tries again while they answer 503."""

    def __init__(self, ports: list[int], key: str) -> None:
        self.ports = itertools.cycle(ports)
        self.http = httpx.Client(headers={"authorization": f"Bearer {key}"}, timeout=60, trust_env=False)

    def call(self, path: str, body: Any = None) -> Any:
        for _ in range(120):
            answer = self.http.request(
                "POST" if body else "GET", f"http://127.0.0.1:{next(self.ports)}{path}", json=body
            )
            if answer.status_code != 503:
                return answer.raise_for_status().json()
            time.sleep(1)
        raise RuntimeError(f"{path} stayed unavailable")


def query(stack: Stack, sql: str) -> Any:
    with psycopg.connect(stack.settings["TWINPROOF_DATABASE_URL"]) as connection:
        return connection.execute(sql).fetchall()[0][0]


def wait_for(condition: Callable[[], object], seconds: float = 600) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(psycopg.OperationalError):
            if condition():
                return
        time.sleep(0.2)
    raise RuntimeError("The queue stopped moving.")


def disturb(stack: Stack, jobs: int, client: Client) -> None:
    for turn, name in enumerate(("worker-1", "redis", "postgres", "s3"), 1):
        share = jobs * turn // 6
        wait_for(lambda share=share: query(stack, "SELECT count(finished_at) FROM jobs") >= share)  # type: ignore[misc]
        if name == "worker-1":
            wait_for(lambda: query(stack, "SELECT count(*) FROM jobs WHERE status = 'running' AND phase = 'boot'") >= 1)
            wait_for(lambda: query(stack, "SELECT count(*) FROM jobs WHERE status = 'running'") == 2)
        service = stack.services[name]
        service.stop() if name == "postgres" else service.kill()
        time.sleep(OUTAGE_SECONDS)
        service.start()
        print(f"{name} was away for {OUTAGE_SECONDS} s, with {len(client.call('/api/runs?limit=500'))} results so far")


@click.command(help=__doc__)
@click.option("--jobs", default=50, show_default=True)
def main(jobs: int) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="twinproof-chaos-") as folder, Stack(Path(folder)) as stack:
        stack.settings |= {"TWINPROOF_JOB_LEASE_SECONDS": "10", "TWINPROOF_WAITING_JOBS": str(jobs)}
        stack.start_stores()
        stack.start_twinproof(ports := [free_port(), free_port()], workers=2)
        client = Client(
            ports, json.loads(stack.twinproof("keys", "create", "--email", "a@example.com", "--json"))["api_key"]
        )
        files = {path.name: path.read_text() for path in (FOLDER / "app").iterdir() if path.is_file()}
        started, submitted = time.monotonic(), {}
        for seed, (name, diff) in zip(range(jobs), itertools.cycle(DIFFS)):
            submitted[
                client.call("/api/proofs", {"files": files, "diff": diff, "bug": BUG, "seed": seed})["job_id"]
            ] = name
        disturb(stack, jobs, client)
        wait_for(lambda: query(stack, "SELECT count(finished_at) FROM jobs") == jobs, 1800)

        ended = {job_id: client.call(f"/api/jobs/{job_id}") for job_id in submitted}
        verdicts = Counter(
            (submitted[job_id], (job["result"] or {}).get("verdict", job["status"])) for job_id, job in ended.items()
        )
        runs = client.call("/api/runs?limit=500")
        attempts = query(stack, "SELECT sum(attempt) FROM jobs")
        print(f"{len(ended)} jobs in {time.monotonic() - started:.0f} s, {attempts} attempts")
        for (name, verdict), count in sorted(verdicts.items()):
            print(f"  {name:8} {verdict:12} {count}")
        checks = {
            "each job has exactly one run": sorted(run["id"] for run in runs)
            == sorted(str(job["run_id"]) for job in ended.values()),
            "every fix is green, and nothing else": all(
                (name == "fix") == (verdict == "proven") for name, verdict in verdicts
            ),
            "every receipt has its evidence": all(client.call(f"/api/runs/{run['id']}")["evidence"] for run in runs),
            "no source is left": not list((stack.folder / "s3").rglob("job_*")),
        }
        for name, held in checks.items():
            print(f"{'ok    ' if held else 'FAILED'} {name}")
    raise SystemExit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
    main()
