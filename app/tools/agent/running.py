"""quickrun, run_workflow, run_all_workflows, list_runs and submit_proof. None of them can prove a user's fix."""

from typing import Any, Literal

import orjson
from pydantic import BaseModel, Field

from app.errors import BadInput
from app.guide.symptoms import SCENARIO_CLASSES
from app.runs.verdicts import wording
from app.tools import runs, sandboxes, workflows
from app.tools.agent.catalogue import MOST_LISTED, Credentials
from app.tools.agent.tool import Answer, Arguments, Call, QuickTool, call, name_field, text_field
from app.tools.context import Context
from app.tools.fields import Name
from app.tools.workflows import TWIN_ONLY, WorkflowRun

PROVE = "To prove a fix to the app, call prove_fix with the diff and the symptom, before the diff is applied."
MAX_REPORTED_BYTES = 200_000
_SANDBOX = "From quickrun or import_spec."


class StepRow(BaseModel):
    name: str
    status: str
    detail: str


class Ran(Answer):
    passed: bool
    reason: str
    note: str = TWIN_ONLY
    workflow_id: str
    scenario: str | None
    injected: list[str]
    clock_moved_seconds: float
    sandbox_id: str
    flow_run_id: str
    receipt_url: str
    steps: list[StepRow]
    credentials: Credentials | None = None


def after_run(run: WorkflowRun) -> list[Call]:
    if pattern := SCENARIO_CLASSES.get(run.scenario or ""):
        ids = {"sandbox_id": run.sandbox_id, "flow_run_id": run.flow_run_id}
        return [call("verify_behavior", "See a handler that copes with this.", bug_pattern_id=pattern, **ids)]
    return [call("list_scenarios", "See how it can fail.", sandbox_id=run.sandbox_id)]


def ran(run: WorkflowRun, credentials: Credentials | None = None) -> Ran:
    return Ran(
        **run.model_dump(exclude={"steps"}),
        steps=[StepRow(name=one["name"], status=one["status"], detail=one["detail"][:300]) for one in run.steps],
        credentials=credentials,
        next_step=f"The receipt has every request and answer. {PROVE}",
        next_actions=after_run(run),
    )


class QuickRun(Arguments):
    spec_slug: str = name_field("A provider, such as stripe, or an imported spec's id.", required=True)
    workflow_name: str = name_field("From list_workflows.", required=True)
    scenario: str = name_field("A failure to inject, for this run only.")


def quickrun(context: Context, given: QuickRun) -> Ran:
    run = workflows.quickrun(context, given.spec_slug, given.workflow_name, given.scenario)
    return ran(run, Credentials.of(sandboxes.get_sandbox(context, run.sandbox_id)))


class OneRun(Arguments):
    sandbox_id: str = name_field(_SANDBOX, required=True)
    workflow_name: str = name_field("From list_workflows.", required=True)
    scenario: str = name_field("A failure to inject, for this run only.")


def run_workflow(context: Context, given: OneRun) -> Ran:
    return ran(workflows.run_workflow(context, given.sandbox_id, given.workflow_name, given.scenario))


class ManyRuns(Arguments):
    sandbox_id: str = name_field(_SANDBOX, required=True)
    workflow_names: list[Name] = Field([], max_length=200, description="By default, all of them.")


class ResultRow(BaseModel):
    workflow_id: str
    passed: bool
    reason: str
    flow_run_id: str
    receipt_url: str


class RanAll(Answer):
    total: int
    passed: int
    failed: int
    note: str = TWIN_ONLY
    results: list[ResultRow]


def run_all_workflows(context: Context, given: ManyRuns) -> RanAll:
    done = workflows.run_all_workflows(context, given.sandbox_id, given.workflow_names)
    failures_first = sorted(done.results, key=lambda run: run.passed)
    return RanAll(
        **done.model_dump(exclude={"results"}),
        results=[ResultRow(**run.model_dump()) for run in failures_first[:MOST_LISTED]],
        next_step="Open the receipts of those that failed." if done.failed else PROVE,
    )


class WhichRuns(Arguments):
    sandbox_id: str = name_field(_SANDBOX, required=True)
    limit: int = Field(20, ge=1, le=100, description="How many, newest first.")


class RunRow(BaseModel):
    flow_run_id: str
    title: str
    scenario: str | None
    status: str
    started_at: str
    receipt_url: str


class Runs(Answer):
    total: int
    runs: list[RunRow]


def list_runs(context: Context, given: WhichRuns) -> Runs:
    found = workflows.list_flows(context, given.sandbox_id, given.limit)
    return Runs(
        total=found.total_count,
        runs=[RunRow(**flow, title=flow["workflow"]["name"]) for flow in found.flows],
        next_step="Open a receipt for its requests and answers." if found.flows else "Call run_workflow.",
    )


class Evidence(Arguments):
    sandbox_id: str = name_field("The sandbox. It can be left out if flow_run_id is given.")
    flow_run_id: str = name_field("The run whose receipt gets it. By default, the sandbox's latest.")
    bug_pattern_id: str = name_field("The failure class that it is about.")
    summary: str = text_field("What you did and saw.")
    proofs: list[dict[str, Any]] = Field(
        [],
        max_length=50,
        description="One for each probe: {name, request: {method, path, body}, before: {status, body}, after: {…}}.",
    )


class ReceiptVerdict(BaseModel):
    state: str
    label: str
    reason: str
    green_allowed: Literal[False] = False


class Attached(Answer):
    ok: bool = True
    confirmed: Literal[False] = False
    green_allowed: Literal[False] = False
    proof_grade: Literal["self_reported"] = "self_reported"
    verdict: ReceiptVerdict
    probes: int
    receipt_url: str
    receipt_note: str = "Attached, redacted and marked as reported by the caller. The verdict is unchanged."


def submit_proof(context: Context, given: Evidence) -> Attached:
    entry = given.model_dump(include={"bug_pattern_id", "summary", "proofs"}, exclude_defaults=True)
    if not (given.proofs or given.summary.strip()):
        raise BadInput(cause="There is nothing to attach.", next_step="Give `proofs`, or at least a `summary`.")
    if _size(entry) > MAX_REPORTED_BYTES:
        raise BadInput(cause=f"The evidence is over {MAX_REPORTED_BYTES:,} bytes.", next_step="Shorten the bodies.")
    sandbox_id, run_id = _receipt_named(context, given)
    run = runs.attach_reported(context, sandbox_id, run_id, entry)
    return Attached(
        verdict=ReceiptVerdict(state=run.verdict, label=wording(run.verdict).label, reason=run.reason),
        probes=len(given.proofs),
        receipt_url=run.receipt_url,
        next_step=f"Don't call the fix proven on this. {PROVE}",
    )


def _size(entry: dict[str, Any]) -> int:
    try:
        return len(orjson.dumps({"reported": [entry]}))
    except TypeError as error:
        raise BadInput(cause=f"The evidence can't be stored: {error}.", next_step="Send such values as text.") from None


def _receipt_named(context: Context, given: Evidence) -> tuple[str | None, str]:
    if given.flow_run_id:
        return given.sandbox_id or runs.receipt(context, given.flow_run_id).run.sandbox_id, given.flow_run_id
    latest = workflows.list_flows(context, given.sandbox_id, 1).flows if given.sandbox_id else []
    if not latest:
        raise BadInput(cause="No run is named.", next_step="Give the flow_run_id that quickrun or run_workflow gave.")
    return given.sandbox_id, latest[0]["flow_run_id"]


TOOLS: list[QuickTool[Any]] = [
    QuickTool(
        name="quickrun",
        title="Run a workflow in a new sandbox",
        description="Make a sandbox of a provider's twin and run one workflow in it, under a failure if you like."
        " Returns the sandbox's URL and keys. It exercises the twin, not the user's app.",
        arguments=QuickRun,
        answer=Ran,
        run=quickrun,
    ),
    QuickTool(
        name="run_workflow",
        title="Run a workflow",
        description="Run one workflow in an existing sandbox. It exercises the twin, not the user's app.",
        arguments=OneRun,
        answer=Ran,
        run=run_workflow,
    ),
    QuickTool(
        name="run_all_workflows",
        title="Run all workflows",
        description="Run every workflow of a sandbox, or those that you name. Failures are listed first.",
        arguments=ManyRuns,
        answer=RanAll,
        run=run_all_workflows,
    ),
    QuickTool(
        name="list_runs",
        title="List runs",
        description="List a sandbox's runs with their receipts, newest first.",
        arguments=WhichRuns,
        answer=Runs,
        run=list_runs,
        read_only=True,
    ),
    QuickTool(
        name="submit_proof",
        title="Attach your own evidence",
        description="Attach requests and responses that you observed to a receipt. They are redacted and marked as"
        " reported by the caller, and never change a verdict. For a verdict, use prove_fix.",
        arguments=Evidence,
        answer=Attached,
        run=submit_proof,
    ),
]
