"""Make a sandbox, steer it, and read what happened in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel
from sqlalchemy import delete

from app.runs import sandboxes
from app.runs.sandboxes import NO_SCENARIO, Opened, Sandbox
from app.runs.sender import Sender
from app.runs.specs import Library
from app.storage import schema
from app.tools import specs
from app.tools.context import Context
from app.tools.specs import ScenarioInfo
from app.twin.ledger import LedgerEntry

_LONGEST_BODY = 20_000


class SandboxInfo(BaseModel):
    id: str
    spec: str
    name: str
    base_url: str
    dashboard_url: str
    active_scenario: str
    created_at: float
    expires_at: float | None


class Snapshot(BaseModel):
    name: str
    created_at: float


class SandboxDetail(SandboxInfo):
    api_key: str
    webhook_secret: str
    settings: dict[str, str]
    """Every value that an app's environment may need, by role."""
    scenarios: list[ScenarioInfo]
    clock: float
    ledger_count: int
    event_count: int
    snapshots: list[Snapshot]
    notice: str | None = None


class Call(BaseModel):
    position: int
    at: float
    operation: str
    method: str
    url: str
    request_headers: dict[str, str]
    request_body: str
    status: int
    response_body: str
    object_ids: list[str]
    changed: bool
    replayed: bool
    modelled: bool
    fault: str | None


class Ledger(BaseModel):
    total: int
    entries: list[Call]


def usable(context: Context, sandbox_id: str) -> Sandbox:
    sandbox = sandboxes.find(context.backend, sandbox_id)
    if sandbox is None or sandbox.expired or not context.tenant.may_use(sandbox.tenant_id):
        raise sandboxes.not_found(sandbox_id)
    return sandbox


@contextmanager
def opened(context: Context, sandbox: Sandbox, *, grows: bool = False) -> Iterator[Opened]:
    with sandboxes.opened(context.backend, sandbox) as live:
        if grows:
            sandboxes.require_room(context.backend.settings, sandbox, live.store.size)
        yield live
    if live.store.due_at is not None:
        context.backend.part(Sender).wake()


def origin(context: Context) -> str:
    """With no server running, a sandbox's URL is the one that `twinproof serve` will give it."""
    return context.base_url or context.backend.settings.base_url


def new_sandbox(context: Context, spec_name: str, name: str | None = None) -> Sandbox:
    spec_id, spec = specs.resolve(context, spec_name)
    title = specs.describe(spec_id, spec, name).name
    with context.backend.db.write() as connection:
        context.charge(connection, "sandboxes")
        return sandboxes.create(connection, context.tenant.id, spec_id, spec.provider, title, origin(context))


def create_sandbox(context: Context, spec_name: str, name: str | None = None) -> SandboxDetail:
    return get_sandbox(context, new_sandbox(context, spec_name, name).id)


def list_sandboxes(context: Context, limit: int = 100) -> list[SandboxInfo]:
    found = sandboxes.search(context.backend, context.mine(schema.sandboxes), limit=limit)
    return [_info(context, sandbox) for sandbox in found if not sandbox.expired]


def get_sandbox(context: Context, sandbox_id: str) -> SandboxDetail:
    sandbox = usable(context, sandbox_id)
    scenarios = specs.scenarios_of(context.backend.part(Library).load(sandbox.spec))
    with opened(context, sandbox) as live, live.twin.world:
        twin, settings = live.twin, live.twin.settings()
        return SandboxDetail(
            **_info(context, sandbox).model_dump(),
            api_key=twin.api_key,
            webhook_secret=settings.get("webhook_secret", ""),
            settings=settings,
            scenarios=scenarios,
            clock=twin.clock,
            ledger_count=twin.ledger_count,
            event_count=twin.event_count,
            snapshots=[
                Snapshot(name=name, created_at=at) for name, at in sandboxes.snapshots(live.connection, sandbox)
            ],
        )


def delete_sandbox(context: Context, sandbox_id: str) -> None:
    """Its receipts stay."""
    sandbox = usable(context, sandbox_id)
    with context.backend.db.write() as connection:
        connection.execute(delete(schema.sandboxes).where(schema.sandboxes.c.id == sandbox.id))


def reset(context: Context, sandbox_id: str) -> SandboxDetail:
    sandbox = usable(context, sandbox_id)
    with opened(context, sandbox) as live:
        sandboxes.reset(sandbox, live, origin(context))
    return get_sandbox(context, sandbox_id)


def set_scenario(context: Context, sandbox_id: str, name: str) -> SandboxDetail:
    """Arm a scenario for the sandbox's next calls, whoever makes them. `default` disarms it."""
    from app.flows import catalogue

    sandbox = usable(context, sandbox_id)
    with opened(context, sandbox) as live:
        scenario = None if name.lower() == NO_SCENARIO else catalogue.scenario(live.twin.provider, name)
        live.twin.disarm()
        for fault in scenario.faults if scenario else ():
            live.twin.arm(fault)
        sandboxes.note_scenario(live.connection, sandbox, scenario.id if scenario else NO_SCENARIO)
    return get_sandbox(context, sandbox_id)


def advance_clock(context: Context, sandbox_id: str, seconds: float) -> SandboxDetail:
    with opened(context, usable(context, sandbox_id), grows=True) as live:
        live.twin.advance(seconds)
    return get_sandbox(context, sandbox_id)


def take_snapshot(context: Context, sandbox_id: str, name: str) -> SandboxDetail:
    sandbox = usable(context, sandbox_id)
    with opened(context, sandbox, grows=True) as live:
        sandboxes.take_snapshot(sandbox, live, name)
    return get_sandbox(context, sandbox_id)


def restore_snapshot(context: Context, sandbox_id: str, name: str) -> SandboxDetail:
    sandbox = usable(context, sandbox_id)
    with opened(context, sandbox) as live:
        sandboxes.restore_snapshot(sandbox, live, name)
    return get_sandbox(context, sandbox_id)


def delete_snapshot(context: Context, sandbox_id: str, name: str) -> None:
    sandbox = usable(context, sandbox_id)
    with context.backend.db.write() as connection:
        sandboxes.delete_snapshot(connection, sandbox, name)


def ledger(context: Context, sandbox_id: str, since: int | None = None, limit: int = 100) -> Ledger:
    """The calls after position `since`, oldest first. Without it, the last ones."""
    with opened(context, usable(context, sandbox_id)) as live, live.twin.world:
        total = live.twin.ledger_count
        start = max(0, total - limit) if since is None else min(since, total)
        entries = live.twin.ledger(start, limit)
    return Ledger(total=total, entries=[call_of(entry, position) for position, entry in enumerate(entries, start + 1)])


def events(context: Context, sandbox_id: str, since: int | None = None, limit: int = 100) -> list[dict[str, Any]]:
    with opened(context, usable(context, sandbox_id)) as live, live.twin.world:
        total = live.twin.event_count
        start = max(0, total - limit) if since is None else min(since, total)
        return [
            {
                "position": position,
                "id": event.id,
                "type": event.type,
                "object_id": event.object_id,
                "payload": event.payload,
            }
            for position, event in enumerate(live.twin.events(start, limit), start + 1)
        ]


def messages(context: Context, sandbox_id: str, to: str | None = None, limit: int = 100) -> list[dict[str, Any]]:
    """Mail and SMS as their recipients got them, newest first."""
    with opened(context, usable(context, sandbox_id)) as live:
        return live.twin.sent(to, limit)


def call_of(entry: LedgerEntry, position: int) -> Call:
    request, response = entry.request, entry.response
    return Call(
        **{
            name: getattr(entry, name)
            for name in ("at", "operation", "object_ids", "changed", "replayed", "modelled", "fault")
        },
        position=position,
        method=request.method,
        url=request.target,
        request_headers=request.headers,
        request_body=request.body[:_LONGEST_BODY].decode(errors="replace"),
        status=0 if response.drop else response.status,
        response_body=response.body[:_LONGEST_BODY].decode(errors="replace"),
    )


def _info(context: Context, sandbox: Sandbox) -> SandboxInfo:
    return SandboxInfo(
        **{name: getattr(sandbox, name) for name in ("id", "spec", "name", "created_at", "expires_at")},
        base_url=sandbox.url(origin(context)),
        dashboard_url=f"{origin(context)}/sandboxes/{sandbox.id}",
        active_scenario=sandbox.scenario,
    )
