"""What a tenant's clients do under load, and the audit of what the server acknowledged to them."""

import asyncio
import hmac
import json
import random
import time
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import orjson

from benchmarks.driver import JSON, Answer, Connection, content_length, encode

MIX = {"read": 45, "create": 35, "list": 10, "payment": 4, "run list": 3, "workflow": 2, "receipt": 1}
"""Percent of a client's requests. A payment and a workflow each cause a webhook."""
PAYMENT = "amount=2000&currency=usd&confirm=true&payment_method=pm_card_visa&payment_method_types[]=card"
EVENT = "payment_intent.succeeded"


@dataclass
class Tally:
    statuses: Counter[int] = field(default_factory=Counter)
    seconds: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    faults: list[str] = field(default_factory=list)

    def note(self, action: str, answer: Answer) -> None:
        self.statuses[answer.status] += 1
        refused = answer.status in (429, 503) and b"retry-after" in answer.head
        self.seconds["refused" if refused else action].append(answer.seconds)
        if answer.status != 200 and not refused:
            self.faults.append(f"{action}: {answer.status} {answer.body[:200]!r}")


@dataclass
class Tenant:
    key: str
    sandbox: dict[str, Any] = field(default_factory=dict)
    calls: int = 0
    customers: list[str] = field(default_factory=list)
    payments: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    announced: Counter[str] = field(default_factory=Counter)
    """Payments for which a correctly signed webhook came."""

    async def api(self, connection: Connection, path: str, body: Any = None) -> Any:
        request = encode("POST" if body else "GET", path, self.key, json.dumps(body) if body else "", JSON)
        return _decoded(await connection.exchange(request))

    async def set_up(self, connection: Connection, receiver: str) -> None:
        self.sandbox = await self.api(connection, "/api/sandboxes", {"spec": "stripe"})
        endpoint = {"url": f"{receiver}/{self.sandbox['id']}", "events": [EVENT]}
        await self.api(connection, f"/api/sandboxes/{self.sandbox['id']}/webhooks", endpoint)
        for action in ("create", "workflow"):
            _decoded(await self.act(connection, action, random.Random(0)))

    async def act(self, connection: Connection, action: str, chance: random.Random) -> Answer:
        request = self._request(action, chance)
        answer = await connection.exchange(request)
        if answer.status == 200:
            self.calls += b" /sandbox/" in request[:16]
            if action in ("create", "payment"):
                (self.customers if action == "create" else self.payments).append(orjson.loads(answer.body)["id"])
            elif action == "workflow":
                run = orjson.loads(answer.body)
                self.runs.append(run["flow_run_id"])
                self.payments.append(_paid_in(run))
        return answer

    async def lost(self, connection: Connection) -> int:
        """Acknowledged customers, payments, receipts and ledger entries that the server no longer has."""
        ledger = await self.api(connection, f"/api/sandboxes/{self.sandbox['id']}/ledger?limit=1")
        missing = max(0, self.calls - ledger["total"])
        for kind, acknowledged in (("customers", self.customers), ("payment_intents", self.payments)):
            unseen, after = set(acknowledged), ""
            while True:
                page = _decoded(await connection.exchange(self._twin("GET", f"{kind}?limit=100{after}")))
                unseen -= {each["id"] for each in page["data"]}
                if not page["has_more"]:
                    break
                after = f"&starting_after={page['data'][-1]['id']}"
            missing += len(unseen)
        for run_id in self.runs:
            answer = await connection.exchange(encode("GET", f"/api/runs/{run_id}", self.key))
            missing += answer.status == 404 or not _decoded(answer)["evidence"]
        return missing

    def _request(self, action: str, chance: random.Random) -> bytes:
        match action:
            case "read":
                return self._twin("GET", f"customers/{chance.choice(self.customers)}")
            case "create":
                return self._twin("POST", "customers", f"email=user{chance.getrandbits(40)}%40example.com")
            case "list":
                return self._twin("GET", "customers?limit=10")
            case "payment":
                return self._twin("POST", "payment_intents", PAYMENT)
            case "workflow":
                return encode("POST", f"/api/sandboxes/{self.sandbox['id']}/workflows/accept_payment/run", self.key)
            case "receipt":
                return encode("GET", f"/runs/{chance.choice(self.runs)}", self.key)
        return encode("GET", "/api/runs?limit=20", self.key)

    def _twin(self, method: str, path: str, body: str = "") -> bytes:
        return encode(method, f"/sandbox/{self.sandbox['id']}/v1/{path}", self.sandbox["api_key"], body)


async def client(port: int, tenant: Tenant, seed: int, until: float, tally: Tally) -> None:
    """Sends its next request as soon as the last is answered."""
    chance = random.Random(seed)
    with closing(await Connection.open(port)) as connection:
        while time.monotonic() < until:
            (action,) = chance.choices(list(MIX), list(MIX.values()))
            answer = await tenant.act(connection, action, chance)
            tally.note(action, answer)
            if answer.status != 200:
                await asyncio.sleep(1)


async def receive_webhooks(tenants: list[Tenant]) -> asyncio.Server:
    async def receive(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(content_length(head))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()
            return
        tenant = next(each for each in tenants if each.sandbox and each.sandbox["id"].encode() in head)
        stamp = head.partition(b"stripe-signature: t=")[2].partition(b",")[0]
        signature = hmac.digest(tenant.sandbox["webhook_secret"].encode(), stamp + b"." + body, "sha256").hex()
        if f"v1={signature}".encode() in head:
            tenant.announced[orjson.loads(body)["data"]["object"]["id"]] += 1
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
        writer.close()

    return await asyncio.start_server(receive, "127.0.0.1", 0, backlog=1024)


def _paid_in(run: dict[str, Any]) -> str:
    answers = (step["data"].get("response", {}).get("body", {}) for step in run["steps"])
    return next(answer["id"] for answer in answers if answer.get("object") == "payment_intent")


def _decoded(answer: Answer) -> Any:
    if answer.status >= 300:
        raise RuntimeError(f"{answer.status} {answer.body[:300]!r}")
    return orjson.loads(answer.body)
