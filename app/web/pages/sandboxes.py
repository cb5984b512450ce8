from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from app.tools import sandboxes, specs, webhooks, workflows
from app.tools.fields import Name, Url
from app.web.rendering import page
from app.web.visitors import Member, Submitter, see_other

router = APIRouter(prefix="/sandboxes", include_in_schema=False)
Field = Annotated[Name, Form()]


@router.get("")
def list_sandboxes(request: Request, context: Member) -> Response:
    return page(request, "sandboxes", sandboxes=sandboxes.list_sandboxes(context), specs=specs.list_specs(context))


@router.post("")
def create_sandbox(context: Submitter, spec: Field, name: Annotated[Name | None, Form()] = None) -> Response:
    return see_other(f"/sandboxes/{sandboxes.new_sandbox(context, spec, name).id}")


@router.get("/{sandbox_id}")
def show_sandbox(request: Request, context: Member, sandbox_id: Name) -> Response:
    sandbox = sandboxes.get_sandbox(context, sandbox_id)
    return page(
        request,
        "sandbox",
        sandbox=sandbox,
        workflows=specs.list_workflows(context, sandbox.spec).workflows,
        ledger=sandboxes.ledger(context, sandbox_id, limit=25),
        endpoints=webhooks.list_endpoints(context, sandbox_id),
        deliveries=webhooks.list_deliveries(context, sandbox_id, limit=25),
        messages=sandboxes.messages(context, sandbox_id, limit=10),
    )


@router.post("/{sandbox_id}/scenario")
def set_scenario(context: Submitter, sandbox_id: Name, scenario: Field) -> Response:
    sandboxes.set_scenario(context, sandbox_id, scenario)
    return see_other(f"/sandboxes/{sandbox_id}")


@router.post("/{sandbox_id}/clock")
def advance_clock(context: Submitter, sandbox_id: Name, seconds: Annotated[float, Form()]) -> Response:
    sandboxes.advance_clock(context, sandbox_id, seconds)
    return see_other(f"/sandboxes/{sandbox_id}")


@router.post("/{sandbox_id}/run")
def run_workflow(context: Submitter, sandbox_id: Name, workflow: Field) -> Response:
    return see_other(f"/runs/{workflows.run_workflow(context, sandbox_id, workflow).flow_run_id}")


@router.post("/{sandbox_id}/webhooks")
def add_endpoint(context: Submitter, sandbox_id: Name, url: Annotated[Url, Form()]) -> Response:
    webhooks.add_endpoint(context, sandbox_id, url)
    return see_other(f"/sandboxes/{sandbox_id}#webhooks")


@router.post("/{sandbox_id}/webhooks/remove")
def remove_endpoint(context: Submitter, sandbox_id: Name, endpoint: Field) -> Response:
    webhooks.remove_endpoint(context, sandbox_id, endpoint)
    return see_other(f"/sandboxes/{sandbox_id}#webhooks")


@router.post("/{sandbox_id}/resend")
def resend(context: Submitter, sandbox_id: Name, delivery: Field) -> Response:
    webhooks.resend(context, sandbox_id, delivery)
    return see_other(f"/sandboxes/{sandbox_id}#webhooks")


@router.post("/{sandbox_id}/reset")
def reset(context: Submitter, sandbox_id: Name) -> Response:
    sandboxes.reset(context, sandbox_id)
    return see_other(f"/sandboxes/{sandbox_id}")


@router.post("/{sandbox_id}/delete")
def delete_sandbox(context: Submitter, sandbox_id: Name) -> Response:
    sandboxes.delete_sandbox(context, sandbox_id)
    return see_other("/sandboxes")
