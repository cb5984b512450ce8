from typing import Annotated

from fastapi import Form, HTTPException, Request, Response

from app.tools import examples, runs, sandboxes, specs, workflows
from app.tools.context import Context
from app.tools.fields import Name
from app.web import first_steps, wheel
from app.web.forms import Submitter, pages_router
from app.web.rendering import ASSETS, page
from app.web.visitors import Visitor, see_other

router = pages_router()
Field = Annotated[Name, Form()]


@router.get("/")
def home(request: Request, context: Visitor) -> Response:
    return page(request, "home", steps=first_steps.of(context), runs=runs.list_runs(context, limit=5))


@router.get(f"/download/{wheel.NAME}")
def download(context: Visitor) -> Response:
    return Response(wheel.content(), media_type="application/zip")


@router.get("/catalogue")
def catalogue(request: Request, context: Visitor) -> Response:
    own = {sandbox.name: sandbox for sandbox in reversed(sandboxes.list_sandboxes(context, limit=500))}
    providers = [
        (spec, specs.list_workflows(context, spec.id), own.get(_catalogue_name(spec.name)))
        for spec in specs.list_specs(context)
        if not spec.imported
    ]
    return page(request, "catalogue", providers=providers, classes=specs.failure_classes(), name_of=_catalogue_name)


@router.post("/try/proof")
def prove_example(context: Submitter, cheat: Annotated[bool, Form()] = False) -> Response:
    return see_other(f"/jobs/{examples.prove_example(context, cheat=cheat).job_id}")


@router.post("/try/workflow")
def try_workflow(context: Submitter, spec: Field, workflow: Field, scenario: Field = "default") -> Response:
    run = workflows.run_workflow(context, _catalogue_sandbox(context, spec), workflow, scenario)
    return see_other(f"/runs/{run.flow_run_id}")


def _catalogue_name(provider: str) -> str:
    return f"{provider} catalogue"


def _catalogue_sandbox(context: Context, spec: str) -> str:
    """One for each provider, and none that an app of the user's depends on, since workflows move its clock."""
    spec_id, found = specs.resolve(context, spec)
    name = _catalogue_name(found.name)
    own = (one for one in sandboxes.list_sandboxes(context, limit=500) if (one.spec, one.name) == (spec_id, name))
    return (next(own, None) or sandboxes.new_sandbox(context, spec_id, name)).id


@router.get("/static/{name}")
async def asset(name: str) -> Response:
    if name not in ASSETS:
        raise HTTPException(404)
    media_type, text = ASSETS[name]
    return Response(text, media_type=media_type, headers={"cache-control": "public, max-age=31536000, immutable"})
