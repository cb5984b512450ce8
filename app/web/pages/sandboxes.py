from typing import Annotated

import orjson
from fastapi import Depends, Form, Query, Request, Response

from app.runs.receipts.page import span
from app.tools import sandbox_contents, sandboxes, specs, stories, webhooks, workflows
from app.tools.fields import Name, Url
from app.web.forms import Submitter, done, pages_router
from app.web.rendering import page
from app.web.visitors import Member, see_other

router = pages_router("/sandboxes")
Field = Annotated[Name, Form()]
Before = Annotated[int | None, Query(ge=1, le=2**62)]
_PAGE = 25


@router.get("")
def list_sandboxes(request: Request, context: Member) -> Response:
    found = sandboxes.list_sandboxes(context, limit=500)
    return page(request, "sandboxes", sandboxes=found, specs=specs.list_specs(context))


@router.post("")
def create_sandbox(context: Submitter, spec: Field, name: Annotated[Name | None, Form()] = None) -> Response:
    return see_other(f"/sandboxes/{sandboxes.new_sandbox(context, spec, name).id}")


@router.get("/{sandbox_id}")
def show_sandbox(
    request: Request,
    context: Member,
    sandbox_id: Name,
    ledger: Before = None,
    events: Before = None,
    objects: Before = None,
    deliveries: Name | None = None,
    kind: str = "",
) -> Response:
    """Each list's parameter names the item that its page comes before."""
    sandbox = sandboxes.get_sandbox(context, sandbox_id)
    return page(
        request,
        "sandbox",
        sandbox=sandbox,
        workflows=specs.list_workflows(context, sandbox.spec).workflows,
        calls=sandbox_contents.ledger(context, sandbox_id, *_window(ledger)).entries[::-1],
        events=sandbox_contents.events(context, sandbox_id, *_window(events))[::-1],
        objects=sandbox_contents.objects(context, sandbox_id, kind[:200] or None, objects, _PAGE + 1),
        kind=kind,
        stories=stories.list_stories(context, sandbox_id),
        endpoints=webhooks.list_endpoints(context, sandbox_id),
        deliveries=webhooks.list_deliveries(context, sandbox_id, deliveries, _PAGE + 1),
        messages=sandbox_contents.messages(context, sandbox_id, limit=_PAGE),
        page_size=_PAGE,
    )


def _window(before: int | None) -> tuple[int | None, int]:
    """`since` and `limit`."""
    return (None, _PAGE) if before is None else (max(0, before - 1 - _PAGE), min(_PAGE, before - 1))


@router.post("/{sandbox_id}/scenario")
def set_scenario(context: Submitter, sandbox_id: Name, scenario: Field) -> Response:
    sandboxes.set_scenario(context, sandbox_id, scenario)
    return see_other(f"/sandboxes/{sandbox_id}")


@router.post("/{sandbox_id}/clock")
def advance_clock(
    request: Request, context: Submitter, sandbox_id: Name, seconds: Annotated[float, Form()]
) -> Response:
    sandboxes.advance_clock(context, sandbox_id, seconds)
    return done(request, f"/sandboxes/{sandbox_id}", f"The clock moved on by {span(seconds)}.")


@router.post("/{sandbox_id}/run")
def run_workflow(
    context: Submitter, sandbox_id: Name, workflow: Field, scenario: Annotated[Name | None, Form()] = None
) -> Response:
    """Under the scenario that the page shows, whether or not it was set."""
    if scenario and scenario != sandboxes.get_sandbox(context, sandbox_id).armed_scenario:
        sandboxes.set_scenario(context, sandbox_id, scenario)
    return see_other(f"/runs/{workflows.run_workflow(context, sandbox_id, workflow).flow_run_id}")


async def _story_values(request: Request) -> dict[str, str]:
    fields = (await request.form()).items()
    return {name.removeprefix("value-"): str(text) for name, text in fields if name.startswith("value-")}


@router.post("/{sandbox_id}/story")
def play_story(
    request: Request,
    context: Submitter,
    sandbox_id: Name,
    story: Field,
    typed: Annotated[dict[str, str], Depends(_story_values)],
) -> Response:

    played = stories.play(context, sandbox_id, story, stories.from_text(typed))
    result = "" if played.result is None else f" It gave {orjson.dumps(played.result).decode()[:1000]}."
    return done(request, f"/sandboxes/{sandbox_id}#stories", f"Played {story}. Events: {len(played.events)}.{result}")


@router.post("/{sandbox_id}/webhooks")
def add_endpoint(request: Request, context: Submitter, sandbox_id: Name, url: Annotated[Url, Form()]) -> Response:
    webhooks.add_endpoint(context, sandbox_id, url.strip())
    return done(request, f"/sandboxes/{sandbox_id}#webhooks", "Events go there from now on. Send earlier ones below.")


@router.post("/{sandbox_id}/webhooks/remove")
def remove_endpoint(request: Request, context: Submitter, sandbox_id: Name, endpoint: Field) -> Response:
    webhooks.remove_endpoint(context, sandbox_id, endpoint)
    return done(request, f"/sandboxes/{sandbox_id}#webhooks", "The endpoint is removed.")


@router.post("/{sandbox_id}/resend")
def resend(request: Request, context: Submitter, sandbox_id: Name, delivery: Field) -> Response:
    queued = webhooks.resend(context, sandbox_id, delivery)
    return done(request, f"/sandboxes/{sandbox_id}#webhooks", f"{queued.event_type} is on its way again.")


@router.post("/{sandbox_id}/send")
def send_event(request: Request, context: Submitter, sandbox_id: Name, event: Field) -> Response:
    queued = webhooks.send_event(context, sandbox_id, event)
    return done(request, f"/sandboxes/{sandbox_id}#webhooks", f"{queued[0].event_type} is on its way.")


@router.post("/{sandbox_id}/reset")
def reset(request: Request, context: Submitter, sandbox_id: Name) -> Response:
    sandboxes.reset(context, sandbox_id)
    return done(request, f"/sandboxes/{sandbox_id}", "The sandbox is empty again. Its keys are the same.")


@router.post("/{sandbox_id}/delete")
def delete_sandbox(request: Request, context: Submitter, sandbox_id: Name) -> Response:
    sandboxes.delete_sandbox(context, sandbox_id)
    return done(request, "/sandboxes", "The sandbox is deleted. Its receipts stay.")
