"""Latency on a Postgres with 10,000 sandboxes and a million ledger rows, over that on a nearly empty one."""

import json
import random
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

import httpx
import psycopg

from benchmarks.driver import encode, measure
from benchmarks.figures import Figure, amount, table
from benchmarks.servers import SERVE, Started, scratch_stack, start
from deploy.local_stack import Stack

SANDBOXES, LEDGER_EACH, TENANTS, RUNS = 10_000, 100, 1000, 100_000
USED, LISTED = 20, 50
ROUNDS, REQUESTS = 9, 40
# Copies of a real sandbox and a real run. One run in twenty is the measured tenant's own.
COPY = """
SET session_replication_role = replica;
INSERT INTO tenants (id, kind, created_at) SELECT 'copy_' || n, 'account', 0 FROM generate_series(0, {tenants}) n;
CREATE TEMP TABLE copies AS
    SELECT n, 'sbx_' || md5(n::text) AS id, abs(hashint8extended(n, 0) / 2) AS space
    FROM generate_series(1, {sandboxes}) n;
INSERT INTO sandboxes (id, tenant_id, spec, name, space, seed, key_digest, scenario, created_at)
    SELECT c.id, 'copy_' || n % {tenants}, spec, name, c.space, seed, c.id, scenario, created_at
    FROM copies c, sandboxes;
INSERT INTO twin_spaces (space, sandbox_id, size, created_at, state)
    SELECT c.space, c.id, size, created_at, state FROM copies c, twin_spaces;
INSERT INTO twin_rows (space, kind, rank, id, tags, data)
    SELECT c.space, kind, rank, r.id, tags, data FROM copies c, twin_rows r;
INSERT INTO twin_tags (space, kind, tag, rank) SELECT c.space, kind, tag, rank FROM copies c, twin_tags;
INSERT INTO runs (id, tenant_id, kind, sandbox_id, title, verdict, reason, summary, visibility, seconds, created_at)
    SELECT 'run_' || gen_random_uuid(), CASE WHEN n % 20 = 0 THEN tenant_id ELSE 'copy_' || n % {tenants} END,
        kind, 'sbx_' || md5((n % {sandboxes})::text), title, verdict, reason, summary, visibility, seconds,
        created_at - n
    FROM generate_series(1, {runs}) n, runs;
"""


@dataclass
class Filled:
    server: Started
    requests: dict[str, list[bytes]]
    ledger_rows: int


def filled(stack: Stack, name: str, sandboxes: int, runs: int) -> Filled:
    with psycopg.connect(stack.settings["TWINPROOF_DATABASE_URL"], autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    url = f"{stack.settings['TWINPROOF_DATABASE_URL'].rpartition('/')[0]}/{name}"
    stack.settings["TWINPROOF_DATABASE_URL"] = url
    key = json.loads(stack.twinproof("keys", "create", "--email", "ada@example.com", "--json"))["api_key"]
    server = start(stack, name, SERVE)
    with httpx.Client(
        base_url=f"http://127.0.0.1:{server.port}", headers={"authorization": f"Bearer {key}"}, trust_env=False
    ) as api:
        sandbox = api.post("/api/sandboxes", json={"spec": "stripe"}, timeout=60).json()
        path = f"/api/sandboxes/{sandbox['id']}"
        run_id = api.post(f"{path}/workflows/accept_payment/run", timeout=60).json()["flow_run_id"]
        api.post(f"{path}/reset").raise_for_status()
        create = {"call": "POST /v1/customers", "body": {"email": "ada@example.com"}, "save": {"ada": "id"}}
        calls = [create] * 10 + [{"call": "GET /v1/customers/${ada}"}] * (LEDGER_EACH - 10)
        customer = api.post(f"{path}/seed", json={"calls": calls}, timeout=60).json()["answers"][0]["id"]
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(COPY.format(tenants=TENANTS, sandboxes=sandboxes, runs=runs))
        connection.execute("ANALYZE")
        connection.execute("CHECKPOINT")
        used = [found for (found,) in connection.execute(f"SELECT id FROM copies ORDER BY id LIMIT {USED}")]
        ((ledger_rows,),) = connection.execute("SELECT count(*) FROM twin_rows WHERE kind = 'twin.ledger'")

    def twin(method: str, tail: str, body: str = "") -> list[bytes]:
        return [encode(method, f"/sandbox/{each}/v1/customers{tail}", sandbox["api_key"], body) for each in used]

    requests = {
        "twin create": twin("POST", "", "email=bo%40example.com"),
        "twin read": twin("GET", f"/{customer}"),
        "twin list": twin("GET", "?limit=10"),
        "run list": [encode("GET", f"/api/runs?limit={LISTED}", key)],
        "receipt": [encode("GET", f"/runs/{run_id}", key)],
    }
    return Filled(server, requests, ledger_rows)


def figures() -> Iterator[Figure]:
    with scratch_stack() as stack:
        stack.start_postgres()
        sides = filled(stack, "small", USED, LISTED * 20), filled(stack, "large", SANDBOXES, RUNS)
        for name in sides[0].requests:
            rounds = [
                [measure(*one.server, random.choices(one.requests[name], k=REQUESTS), 1).median_ms for one in sides]
                for _ in range(ROUNDS + 1)
            ][1:]
            small, large = (amount(statistics.median(side), "ms") for side in zip(*rounds, strict=True))
            yield Figure(
                name=f"Postgres with {sides[1].ledger_rows:,} ledger rows: {name}",
                value=statistics.median(large / small for small, large in rounds),
                unit="×",
                at_most=1.5,
                beside=f"{large}; with {sides[0].ledger_rows:,} rows {small}",
            )


if __name__ == "__main__":
    print(table(figures()))
