"""Twins that last: each has a row, a space in the SQL store, and perhaps snapshots."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, Connection, delete, select, tuple_, update

from app.accounts import quotas, tenants
from app.errors import BadInput, NotFound, TwinproofError
from app.runs.specs import Library
from app.settings import Settings
from app.storage.backend import Backend
from app.storage.schema import sandboxes, twin_rows, twin_spaces
from app.storage.twin_store import SpaceGone, SqlStore
from app.twin.provider import Provider
from app.twin.twin import Twin

ID_PREFIX = "sbx_"
NO_SCENARIO = "default"
ANONYMOUS_SECONDS = 86_400
MAX_SNAPSHOTS = 10


class SandboxFull(TwinproofError):
    """HTTP 403."""

    code = "sandbox_full"


@dataclass(frozen=True, slots=True)
class Sandbox:
    id: str
    tenant_id: str
    spec: str
    name: str
    space: int
    seed: str
    key_digest: str
    scenario: str
    created_at: float
    expires_at: float | None

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at < time.time()

    def url(self, base_url: str) -> str:
        return f"{base_url}/sandbox/{self.id}"


class Opened(NamedTuple):
    twin: Twin
    store: SqlStore
    connection: Connection


def create(connection: Connection, tenant_id: str, spec: str, provider: Provider, name: str, base_url: str) -> Sandbox:
    now, sandbox_id = time.time(), ID_PREFIX + secrets.token_hex(16)
    expires_at = now + ANONYMOUS_SECONDS if tenants.is_anonymous(tenant_id) else None
    space, seed = secrets.randbits(62), secrets.token_hex(16)
    sandbox = Sandbox(sandbox_id, tenant_id, spec, name, space, seed, sandbox_id, NO_SCENARIO, now, expires_at)
    connection.execute(sandboxes.insert(), asdict(sandbox))
    store = _new_space(connection, sandbox, space)
    twin = Twin.create(provider, store, seed=int(seed, 16), base_url=sandbox.url(base_url))
    sandbox = replace(sandbox, key_digest=tenants.digest(twin.api_key))
    settle(twin, store)
    connection.execute(update(sandboxes).where(sandboxes.c.id == sandbox_id).values(key_digest=sandbox.key_digest))
    return sandbox


def search(backend: Backend, *conditions: ColumnElement[bool], limit: int | None = 50) -> list[Sandbox]:
    query = select(sandboxes).where(*conditions).order_by(sandboxes.c.created_at.desc()).limit(limit)
    with backend.db.read() as connection:
        return [Sandbox(**row) for row in connection.execute(query).mappings()]


def find(backend: Backend, sandbox_id: str) -> Sandbox | None:
    return next(iter(search(backend, sandboxes.c.id == sandbox_id, limit=1)), None)


@contextmanager
def opened(backend: Backend, sandbox: Sandbox, *, synced: bool = True) -> Iterator[Opened]:
    """The sandbox's twin for one transaction. Other callers of this sandbox wait, in any process."""
    provider = backend.part(Library).load(sandbox.spec).provider
    with backend.db.write(synced=synced) as connection:
        try:
            store = SqlStore.within(connection, sandbox.space)
        except SpaceGone:
            raise not_found(sandbox.id) from None
        twin = Twin(provider, store)
        yield Opened(twin, store, connection)
        settle(twin, store)


def settle(twin: Twin, store: SqlStore) -> None:
    store.due_at = twin.next_due()
    store.finish()


def require_room(settings: Settings, sandbox: Sandbox, size: int) -> None:
    megabytes = quotas.share(settings, sandbox.expires_at is not None, settings.sandbox_megabytes)
    if size > megabytes * 2**20 and not settings.local:
        raise SandboxFull(
            cause=f"This sandbox holds its limit of {megabytes} MB, its ledger included.",
            next_step="Reset it, or make a new one.",
        )


def note_scenario(connection: Connection, sandbox: Sandbox, scenario: str) -> None:
    connection.execute(update(sandboxes).where(sandboxes.c.id == sandbox.id).values(scenario=scenario))


def reset(sandbox: Sandbox, live: Opened, base_url: str) -> None:
    """Back to a new account, with the same keys and the webhook URLs that were registered with Twinproof."""
    endpoints = [endpoint for endpoint in live.twin.outbox.endpoints() if endpoint["id"].startswith("ep_")]
    with _ids_kept_fresh(live.twin):
        live.store.clear()
        Twin.create(live.twin.provider, live.store, seed=int(sandbox.seed, 16), base_url=sandbox.url(base_url))
    for endpoint in endpoints:
        live.twin.outbox.add_endpoint(endpoint["url"], endpoint["events"], secret=endpoint["secret"])
    note_scenario(live.connection, sandbox, NO_SCENARIO)


def snapshots(connection: Connection, sandbox: Sandbox) -> list[tuple[str, float]]:
    query = (
        select(*twin_spaces.c["snapshot", "created_at"]).where(_snapshot_of(sandbox)).order_by(twin_spaces.c.created_at)
    )
    return [(name, created_at) for name, created_at in connection.execute(query)]


def take_snapshot(sandbox: Sandbox, live: Opened, name: str) -> None:
    """Replaces an earlier snapshot of that name."""
    live.connection.execute(delete(twin_spaces).where(_snapshot_of(sandbox, name)))
    if len(snapshots(live.connection, sandbox)) >= MAX_SNAPSHOTS:
        raise BadInput(cause=f"A sandbox keeps at most {MAX_SNAPSHOTS} snapshots.", next_step="Delete or replace one.")
    copy = _new_space(live.connection, sandbox, secrets.randbits(62), snapshot=name, scenario=sandbox.scenario)
    copy.copy_from(live.store)
    copy.finish()


def restore_snapshot(sandbox: Sandbox, live: Opened, name: str) -> None:
    row = live.connection.execute(
        select(*twin_spaces.c["space", "scenario"]).where(_snapshot_of(sandbox, name))
    ).first()
    if row is None:
        raise _no_snapshot(name)
    with _ids_kept_fresh(live.twin):
        live.store.copy_from(SqlStore.within(live.connection, row.space))
    note_scenario(live.connection, sandbox, row.scenario)


def delete_snapshot(connection: Connection, sandbox: Sandbox, name: str) -> None:
    if not connection.execute(delete(twin_spaces).where(_snapshot_of(sandbox, name))).rowcount:
        raise _no_snapshot(name)


def contents(backend: Backend, sandbox: Sandbox) -> Iterator[tuple[str, Any]]:
    """Each stored object and ledger entry, with its kind."""
    rows, last = twin_rows.c, ("", -1)
    while True:
        query = select(rows.kind, rows.rank, rows.data).where(
            rows.space == sandbox.space, tuple_(rows.kind, rows.rank) > last
        )
        with backend.db.read() as connection:
            page = connection.execute(query.order_by(rows.kind, rows.rank).limit(500)).all()
        if not page:
            return
        yield from ((row.kind, orjson.loads(row.data)) for row in page)
        last = (page[-1].kind, page[-1].rank)


def not_found(sandbox_id: str) -> NotFound:
    return NotFound(
        cause=f"Sandbox {sandbox_id[:80]!r} not found.",
        next_step="Check the id and your key, or make a new one. An anonymous one lasts a day.",
    )


@contextmanager
def _ids_kept_fresh(twin: Twin) -> Iterator[None]:
    # Ids come from the seed and a counter. Were it rewound, an app would take new events for ones it has handled.
    with twin.world as world:
        counter = world.state.get("counter", 0)
    yield
    with twin.world as world:
        world.state["counter"] = max(counter, world.state.get("counter", 0))


def _new_space(connection: Connection, sandbox: Sandbox, space: int, **snapshot: str) -> SqlStore:
    row = {"space": space, "sandbox_id": sandbox.id, "size": 0, "created_at": time.time(), **snapshot}
    connection.execute(twin_spaces.insert(), row)
    return SqlStore.within(connection, space)


def _snapshot_of(sandbox: Sandbox, name: str | None = None) -> ColumnElement[bool]:
    named = twin_spaces.c.snapshot.is_not(None) if name is None else twin_spaces.c.snapshot == name
    return (twin_spaces.c.sandbox_id == sandbox.id) & named


def _no_snapshot(name: str) -> NotFound:
    return NotFound(cause=f"There is no snapshot {name[:80]!r}.", next_step="List the snapshots.")
