from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, Field

from app.api.callers import DELETED, Caller, Limit
from app.api.routes.specs import SpecSource
from app.errors import BadInput
from app.flows.stories import Offer
from app.tools import account, sandbox_contents, sandboxes, specs, stories, webhooks, workflows
from app.tools.agent import running
from app.tools.agent.tool import Call
from app.tools.fields import Name, Url
from app.tools.sandbox_contents import Ledger, StoredObjects
from app.tools.sandboxes import SandboxDetail, SandboxInfo
from app.tools.webhooks import Delivery, Endpoint
from app.tools.workflows import Flows, SeedCall, WorkflowRun, WorkflowRuns

router = APIRouter(prefix="/api/sandboxes", tags=["sandboxes"])
Since = Annotated[int | None, Query(ge=0, description="A position. Without it, the latest are returned.")]


class NewSandbox(SpecSource):
    spec: Name | None = Field(
        None, description="A provider's slug or a spec's id. Else give OpenAPI `content` or `url`."
    )


class NewEndpoint(BaseModel):
    url: Url
    events: list[Name] = Field(["*"], min_length=1, max_length=100)


class AdvisedRun(WorkflowRun):
    next_actions: list[Call]
    prove_instructions: str = running.PROVE


class RunOptions(BaseModel):
    scenario: Name | None = None
    workflow_names: list[Name] | None = Field(None, max_length=200, description="For run-all. By default, every one.")


@router.post("")
def create_sandbox(context: Caller, new: NewSandbox) -> SandboxDetail:
    if (new.spec is None) == (new.content is None and new.url is None):
        raise BadInput(
            cause="A sandbox is made of one of `spec`, `content` and `url`.", next_step='Send {"spec": "stripe"}.'
        )
    spec = new.spec or specs.import_spec(context, content=new.content, url=new.url, name=new.name).id
    return sandboxes.create_sandbox(context, spec, new.name).model_copy(update={"notice": account.nudge(context)})


@router.get("")
def list_sandboxes(context: Caller, limit: Limit = 100) -> list[SandboxInfo]:
    return sandboxes.list_sandboxes(context, limit)


@router.get("/{sandbox_id}")
def get_sandbox(context: Caller, sandbox_id: Name) -> SandboxDetail:
    return sandboxes.get_sandbox(context, sandbox_id)


@router.delete("/{sandbox_id}")
def delete_sandbox(context: Caller, sandbox_id: Name) -> dict[str, bool]:
    sandboxes.delete_sandbox(context, sandbox_id)
    return DELETED


@router.post("/{sandbox_id}/reset")
def reset(context: Caller, sandbox_id: Name) -> SandboxDetail:
    """Empty the sandbox. Its keys, snapshots and registered webhook URLs stay."""
    return sandboxes.reset(context, sandbox_id)


@router.post("/{sandbox_id}/seed")
def seed(
    context: Caller, sandbox_id: Name, calls: Annotated[list[SeedCall], Body(embed=True, min_length=1, max_length=1000)]
) -> dict[str, list[Any]]:
    return {"answers": workflows.seed(context, sandbox_id, calls)}


@router.post("/{sandbox_id}/scenario")
def set_scenario(context: Caller, sandbox_id: Name, scenario: Annotated[Name, Body(embed=True)]) -> SandboxDetail:
    return sandboxes.set_scenario(context, sandbox_id, scenario)


@router.post("/{sandbox_id}/clock")
def advance_clock(context: Caller, sandbox_id: Name, seconds: Annotated[float, Body(embed=True)]) -> SandboxDetail:
    """Move the virtual clock forward. What falls due on the way happens in order."""
    return sandboxes.advance_clock(context, sandbox_id, seconds)


@router.get("/{sandbox_id}/stories")
def list_stories(context: Caller, sandbox_id: Name) -> list[Offer]:
    return stories.list_stories(context, sandbox_id)


@router.post("/{sandbox_id}/stories/{story}")
def play_story(
    context: Caller, sandbox_id: Name, story: Name, arguments: Annotated[dict[str, Any] | None, Body()] = None
) -> stories.Played:
    """Make something happen outside the provider's API. Its events go to the sandbox's webhook URLs."""
    return stories.play(context, sandbox_id, story, arguments or {})


@router.put("/{sandbox_id}/snapshots/{name}")
def take_snapshot(context: Caller, sandbox_id: Name, name: Name) -> SandboxDetail:
    return sandboxes.take_snapshot(context, sandbox_id, name)


@router.post("/{sandbox_id}/snapshots/{name}/restore")
def restore_snapshot(context: Caller, sandbox_id: Name, name: Name) -> SandboxDetail:
    return sandboxes.restore_snapshot(context, sandbox_id, name)


@router.delete("/{sandbox_id}/snapshots/{name}")
def delete_snapshot(context: Caller, sandbox_id: Name, name: Name) -> dict[str, bool]:
    sandboxes.delete_snapshot(context, sandbox_id, name)
    return DELETED


@router.get("/{sandbox_id}/ledger")
def ledger(context: Caller, sandbox_id: Name, since: Since = None, limit: Limit = 100) -> Ledger:
    return sandbox_contents.ledger(context, sandbox_id, since, limit)


@router.get("/{sandbox_id}/events")
def events(context: Caller, sandbox_id: Name, since: Since = None, limit: Limit = 100) -> list[dict[str, Any]]:
    return sandbox_contents.events(context, sandbox_id, since, limit)


@router.post("/{sandbox_id}/events/{event_id}/send")
def send_event(context: Caller, sandbox_id: Name, event_id: Name) -> list[Delivery]:
    """Send an event to each endpoint that wants its type, also one that was added after it happened."""
    return webhooks.send_event(context, sandbox_id, event_id)


@router.get("/{sandbox_id}/objects")
def objects(
    context: Caller,
    sandbox_id: Name,
    kind: Name | None = None,
    before: Annotated[int | None, Query(ge=1, le=2**62)] = None,
    limit: Limit = 100,
) -> StoredObjects:
    """Newest first. For the next page, pass the last `position` as `before`."""
    return sandbox_contents.objects(context, sandbox_id, kind, before, limit)


@router.get("/{sandbox_id}/messages")
def messages(context: Caller, sandbox_id: Name, to: Name | None = None, limit: Limit = 100) -> list[dict[str, Any]]:
    """Sent mail and SMS, newest first."""
    return sandbox_contents.messages(context, sandbox_id, to, limit)


@router.post("/{sandbox_id}/webhooks", status_code=201)
def add_endpoint(context: Caller, sandbox_id: Name, endpoint: NewEndpoint) -> Endpoint:
    return webhooks.add_endpoint(context, sandbox_id, endpoint.url, endpoint.events)


@router.get("/{sandbox_id}/webhooks")
def list_endpoints(context: Caller, sandbox_id: Name) -> list[Endpoint]:
    return webhooks.list_endpoints(context, sandbox_id)


@router.delete("/{sandbox_id}/webhooks/{endpoint_id}")
def remove_endpoint(context: Caller, sandbox_id: Name, endpoint_id: Name) -> dict[str, bool]:
    webhooks.remove_endpoint(context, sandbox_id, endpoint_id)
    return DELETED


@router.get("/{sandbox_id}/deliveries")
def list_deliveries(
    context: Caller, sandbox_id: Name, before: Name | None = None, limit: Limit = 100
) -> list[Delivery]:
    """The delivery log, newest first."""
    return webhooks.list_deliveries(context, sandbox_id, before, limit)


@router.post("/{sandbox_id}/deliveries/{delivery_id}/resend")
def resend(context: Caller, sandbox_id: Name, delivery_id: Name) -> Delivery:
    return webhooks.resend(context, sandbox_id, delivery_id)


@router.post("/{sandbox_id}/workflows/run-all")
def run_all_workflows(context: Caller, sandbox_id: Name, options: RunOptions | None = None) -> WorkflowRuns:
    options = options or RunOptions.model_validate({})
    return workflows.run_all_workflows(context, sandbox_id, options.workflow_names or (), options.scenario)


@router.post("/{sandbox_id}/workflows/{workflow}/run")
def run_workflow(context: Caller, sandbox_id: Name, workflow: Name, options: RunOptions | None = None) -> AdvisedRun:
    run = workflows.run_workflow(context, sandbox_id, workflow, options.scenario if options else None)
    return AdvisedRun(**dict(run), next_actions=running.after_run(run))


@router.get("/{sandbox_id}/flows")
def list_flows(context: Caller, sandbox_id: Name, limit: Limit = 20) -> Flows:
    """The sandbox's workflow runs, newest first."""
    return workflows.list_flows(context, sandbox_id, limit)
