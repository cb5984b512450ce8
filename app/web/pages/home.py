from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from app.tools import examples, runs, specs, workflows
from app.tools.fields import Name
from app.web import clients
from app.web.rendering import ASSETS, page
from app.web.visitors import Submitter, Visitor, see_other

router = APIRouter(include_in_schema=False)


@router.get("/")
def home(request: Request, context: Visitor) -> Response:
    return page(request, "home", clients=clients.configurations(context), runs=runs.list_runs(context, limit=5))


@router.get("/catalogue")
def catalogue(request: Request, context: Visitor) -> Response:
    providers = [
        (spec, specs.list_workflows(context, spec.id)) for spec in specs.list_specs(context) if not spec.imported
    ]
    return page(request, "catalogue", providers=providers, classes=specs.failure_classes())


@router.post("/try/proof")
def prove_example(context: Submitter, cheat: Annotated[bool, Form()] = False) -> Response:
    return see_other(f"/jobs/{examples.prove_example(context, cheat=cheat).job_id}")


@router.post("/try/workflow")
def quickrun(context: Submitter, spec: Annotated[Name, Form()], workflow: Annotated[Name, Form()]) -> Response:
    return see_other(f"/runs/{workflows.quickrun(context, spec, workflow).flow_run_id}")


@router.get("/static/{name}")
async def asset(name: str) -> Response:
    if name not in ASSETS:
        raise HTTPException(404)
    media_type, text = ASSETS[name]
    return Response(text, media_type=media_type, headers={"cache-control": "public, max-age=31536000, immutable"})
