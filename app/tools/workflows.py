"""Run curated workflows against a sandbox. Such a run exercises the twin, and proves nothing about a user's app."""

import time
from collections.abc import Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from app.errors import BadInput, NotFound
from app.names import folded_name
from app.runs import records
from app.runs.records import Run
from app.runs.redact import Redactor
from app.runs.sandboxes import NO_SCENARIO, Sandbox
from app.runs.specs import Library, Spec
from app.storage import schema
from app.tools import runs, specs
from app.tools.context import Context
from app.tools.fields import Name, Shallow
from app.tools.sandboxes import new_sandbox, opened, usable
from app.twin.timing import iso

if TYPE_CHECKING:
    from app.flows.model import FlowRun, Workflow

TWIN_ONLY = "This run exercised the twin. It says nothing about your app."
_PUBLIC_SETTINGS = ("url", "issuer", "version", "number", "domain")


class WorkflowRun(BaseModel):
    passed: bool
    status: str
    """`passed` or `failed`."""
    spec: str
    workflow_id: str
    flow_name: str
    flow_description: str
    scenario: str | None
    """The one that was armed for the run. One that was already spent is none."""
    injected: list[str]
    """The kinds of fault that fired."""
    clock_moved_seconds: float
    sandbox_id: str
    flow_run_id: str
    share_url: str
    receipt_url: str
    steps_passed: int
    steps_total: int
    total_duration_ms: float
    steps: list[dict[str, Any]]
    reason: str
    note: str = TWIN_ONLY


class WorkflowRuns(BaseModel):
    sandbox_id: str
    total: int
    passed: int
    failed: int
    duration_ms: float
    results: list[WorkflowRun]


class Flows(BaseModel):
    total_count: int
    flows: list[dict[str, Any]]


class SeedCall(Shallow):
    call: str = Field(max_length=2000, pattern=r"^(GET|POST|PUT|PATCH|DELETE) /[!-~]*$")
    """Such as `POST /v1/customers`. `${name}` stands for what an earlier call saved."""
    body: dict[str, Any] | None = None
    query: dict[str, Any] | None = None
    save: dict[Name, Name] = {}
    """Names for values of the answer, such as `{"customer": "id"}`."""


def quickrun(context: Context, spec_name: str, workflow_name: str, scenario: str | None = None) -> WorkflowRun:
    """Run a workflow in a new sandbox."""
    _, spec = specs.resolve(context, spec_name)
    workflow = _named(spec, workflow_name)
    _scenario(spec, scenario)
    return _run(context, new_sandbox(context, spec_name), spec, workflow, scenario)


def run_workflow(context: Context, sandbox_id: str, workflow_name: str, scenario: str | None = None) -> WorkflowRun:
    sandbox = usable(context, sandbox_id)
    spec = context.backend.part(Library).load(sandbox.spec)
    return _run(context, sandbox, spec, _named(spec, workflow_name), scenario)


def run_all_workflows(
    context: Context, sandbox_id: str, names: Sequence[str] = (), scenario: str | None = None
) -> WorkflowRuns:
    started, sandbox = time.perf_counter(), usable(context, sandbox_id)
    spec = context.backend.part(Library).load(sandbox.spec)
    workflows = [_named(spec, name) for name in names] or spec.workflows()
    results = [_run(context, sandbox, spec, workflow, scenario) for workflow in workflows]
    passed = sum(result.passed for result in results)
    return WorkflowRuns(
        sandbox_id=sandbox.id,
        total=len(results),
        passed=passed,
        failed=len(results) - passed,
        duration_ms=round((time.perf_counter() - started) * 1000, 1),
        results=results,
    )


def list_flows(context: Context, sandbox_id: str, limit: int = 20) -> Flows:
    here = schema.runs.c.sandbox_id == usable(context, sandbox_id).id
    flows = [
        {
            "flow_run_id": run.id,
            "workflow": {"id": run.summary.get("workflow"), "name": run.title},
            "scenario": run.summary.get("scenario"),
            "status": run.verdict,
            "started_at": iso(run.created_at - run.seconds, "seconds"),
            "last_activity_at": iso(run.created_at, "seconds"),
            "event_counts": {"request": run.summary.get("requests", 0), "webhook": run.summary.get("events", 0)},
            "receipt_url": context.receipt_url(run.id),
        }
        for run in records.search(context.backend, here, limit=limit)
    ]
    return Flows(total_count=records.count(context.backend, here), flows=flows)


def seed(context: Context, sandbox_id: str, calls: Sequence[SeedCall]) -> list[Any]:
    """Make the calls as one unit, with no scenario armed: all succeed or none counts. Returns their answers."""
    from app.flows import runner
    from app.flows.model import Scenario, Workflow

    steps = [{"name": f"call {number}", **call.model_dump(exclude_none=True)} for number, call in enumerate(calls, 1)]
    workflow = Workflow.model_validate({"id": "seed", "name": "Seed", "description": "", "steps": steps})
    with opened(context, usable(context, sandbox_id), grows=True) as live:
        flow = runner.run_workflow(live.twin, workflow, Scenario(id=NO_SCENARIO, description="", faults=[]))
        if not flow.passed:
            raise BadInput(
                cause=f"Nothing was seeded. {_reason(flow)}", next_step="Correct that call and send them all again."
            )
    return [step.data["response"]["body"] for step in flow.steps]


def _run(
    context: Context, sandbox: Sandbox, spec: Spec, workflow: "Workflow", scenario_name: str | None
) -> WorkflowRun:
    from app.flows import runner

    scenario = _scenario(spec, scenario_name)
    with opened(context, sandbox, grows=True) as live:
        context.charge(live.connection, "runs")
        with live.twin.world as world:
            standing = sandbox.scenario if sandbox.scenario != NO_SCENARIO and scenario is None else None
            spent, offset = bool(standing) and not live.twin.armed(), world.state.get("offset", 0.0)
            flow = runner.run_workflow(live.twin, workflow, scenario)
            moved = round(world.state.get("offset", 0.0) - offset, 3)
            settings = live.twin.settings()
    # The receipt is public by its link, which must give away neither the sandbox nor its keys.
    hidden = [value for role, value in settings.items() if not role.endswith(_PUBLIC_SETTINGS)]
    redactor = Redactor([sandbox.id, sandbox.spec if sandbox.spec != spec.provider.name else "", *hidden])
    armed = flow.scenario or (None if spent else standing)
    fired = armed if flow.injected else None
    facts = {"scenario": fired, "quiet": _why_quiet(armed, spent, flow), "clock_moved": moved, "provider": spec.name}
    evidence = redactor.data(flow.model_dump(mode="json") | facts)
    counts = {name: end - start for name, (start, end) in (("requests", flow.ledger_span), ("events", flow.event_span))}
    run = Run(
        tenant_id=sandbox.tenant_id,
        kind="workflow",
        sandbox_id=sandbox.id,
        title=f"{evidence['provider']}: {evidence['name']}"[:300],
        verdict="passed" if flow.passed else "failed",
        reason=f"{redactor.text(_reason(flow))} {facts['quiet']}".strip(),
        summary={"workflow": evidence["workflow_id"], "scenario": fired, **counts},
        seconds=flow.duration_ms / 1000,
    )
    url = runs.store(context, run, {"flow": evidence})
    return WorkflowRun(
        passed=flow.passed,
        status=run.verdict,
        spec=sandbox.spec,
        workflow_id=flow.workflow_id,
        flow_name=flow.name,
        flow_description=flow.description,
        scenario=armed,
        injected=flow.injected,
        clock_moved_seconds=moved,
        sandbox_id=sandbox.id,
        flow_run_id=run.id,
        share_url=url,
        receipt_url=url,
        steps_passed=sum(step.status == "passed" for step in flow.steps),
        steps_total=len(flow.steps),
        total_duration_ms=flow.duration_ms,
        steps=[step.model_dump(mode="json") for step in flow.steps],
        reason=run.reason,
    )


def _why_quiet(armed: str | None, spent: bool, flow: "FlowRun") -> str:
    if spent:
        return "No fault fired: the sandbox's scenario was already spent."
    return "No fault fired: the run did nothing that its scenario hits." if armed and not flow.injected else ""


def _reason(flow: "FlowRun") -> str:
    for number, step in enumerate(flow.steps, 1):
        if step.status == "failed":
            return f"Stopped at step {number} of {len(flow.steps)}, {step.name}: {step.detail}"
    return f"{len(flow.steps)} of {len(flow.steps)} steps passed against the twin."


def _scenario(spec: Spec, name: str | None) -> Any:
    from app.flows import catalogue

    return catalogue.scenario(spec.provider, name) if name and name.lower() != NO_SCENARIO else None


def _named(spec: Spec, name: str) -> "Workflow":
    workflows = spec.workflows()
    by_name = {folded_name(each.name): each for each in workflows} | {folded_name(each.id): each for each in workflows}
    if folded_name(name) in by_name:
        return by_name[folded_name(name)]
    ids = [workflow.id for workflow in workflows]
    raise NotFound(
        cause=f"Workflow {name[:80]!r} not found for {spec.name}.",
        next_step=f"Use one of: {', '.join(get_close_matches(folded_name(name), ids) or ids[:20])}.",
    )
