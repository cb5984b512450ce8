"""Make a sandbox and steer it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel
from sqlalchemy import delete

from app.errors import NotFound
from app.names import tidy_name
from app.runs import sandboxes
from app.runs.sandboxes import NO_SCENARIO, Opened, Sandbox
from app.runs.sender import Sender
from app.runs.specs import Library
from app.storage import schema
from app.tools import specs
from app.tools.context import Context
from app.tools.specs import ScenarioInfo


class SandboxInfo(BaseModel):
    id: str
    spec: str
    name: str
    base_url: str
    dashboard_url: str
    active_scenario: str
    scenario_spent: bool
    """The scenario has hit as often as it does, so calls work as usual."""
    created_at: float
    expires_at: float | None

    @property
    def armed_scenario(self) -> str:
        return NO_SCENARIO if self.scenario_spent else self.active_scenario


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
    return [_info(context, sandbox, _is_spent(context, sandbox)) for sandbox in found if not sandbox.expired]


def _is_spent(context: Context, sandbox: Sandbox) -> bool:
    if sandbox.scenario == NO_SCENARIO:
        return False
    with suppress(NotFound), opened(context, sandbox) as live:
        return not live.twin.armed()
    return False


def get_sandbox(context: Context, sandbox_id: str) -> SandboxDetail:
    sandbox = usable(context, sandbox_id)
    scenarios = specs.scenarios_of(context.backend.part(Library).load(sandbox.spec))
    with opened(context, sandbox) as live, live.twin.world:
        twin, settings = live.twin, live.twin.settings()
        return SandboxDetail(
            **_info(context, sandbox, sandbox.scenario != NO_SCENARIO and not twin.armed()).model_dump(),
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


def _info(context: Context, sandbox: Sandbox, spent: bool) -> SandboxInfo:
    return SandboxInfo(
        **{name: getattr(sandbox, name) for name in ("id", "spec", "created_at", "expires_at")},
        name=tidy_name(sandbox.name) or sandbox.spec,
        scenario_spent=spent,
        base_url=sandbox.url(origin(context)),
        dashboard_url=f"{origin(context)}/sandboxes/{sandbox.id}",
        active_scenario=sandbox.scenario,
    )
