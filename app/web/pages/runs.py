import secrets
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Form, Request, Response
from fastapi.responses import HTMLResponse

from app.runs import receipts, sandboxes
from app.runs.records import Visibility
from app.runs.sandboxes import Sandbox
from app.runs.verdicts import VERDICTS
from app.tools import jobs, runs
from app.tools.context import Context
from app.tools.fields import Name
from app.web import forms
from app.web.forms import Submitter, done, pages_router
from app.web.rendering import page
from app.web.visitors import Member, Visitor, csrf_token, see_other

router = pages_router()
_PAGE = 50


@router.get("/runs")
def list_runs(
    request: Request, context: Member, verdict: str = "", kind: str = "", q: str = "", before: float | None = None
) -> Response:
    filters = {"verdict": verdict, "kind": kind, "q": q[:200]}
    found = runs.list_runs(context, verdict=verdict, kind=kind, text=filters["q"], before=before, limit=_PAGE + 1)
    older = f"/runs?{urlencode(filters | {'before': found[_PAGE - 1].created_at})}" if len(found) > _PAGE else None
    unsettled = [] if before or any(filters.values()) else jobs.list_jobs(context, unsettled=True)
    return page(request, "runs", runs=found[:_PAGE], jobs=unsettled, filters=filters, verdicts=VERDICTS, older=older)


@router.get("/runs/{run_id}")
def receipt(request: Request, context: Visitor, run_id: Name, flow: Name | None = None) -> Response:
    """A run's receipt, or by a sandbox's id, its runs or the one that `flow` names."""
    sandbox_id = run_id if run_id.startswith(sandboxes.ID_PREFIX) else None
    if sandbox_id and not flow:
        return page(
            request, "sandbox_runs", runs=runs.runs_behind_link(context, sandbox_id), sandbox=_own(context, sandbox_id)
        )
    found = runs.receipt(context, flow if sandbox_id and flow else run_id.removesuffix(".html"), sandbox_id=sandbox_id)
    csrf = csrf_token(request, context) if found.owned else None
    notice = forms.waiting_notice(request) if csrf else None
    html = receipts.render(
        found.run,
        found.evidence,
        full=found.full,
        home="/runs" if csrf else "/",
        local=not context.hosted,
        sandbox=_own(context, found.run.sandbox_id) if csrf else None,
        notice=notice,
        csrf=csrf,
        once=secrets.token_hex(16),
    )
    policy = f"{receipts.CONTENT_SECURITY_POLICY}; frame-ancestors 'none'"
    response = HTMLResponse(html, headers={"content-security-policy": policy})
    if notice:
        forms.clear_notice(request, response)
    return response


def _own(context: Context, sandbox_id: str | None) -> Sandbox | None:
    """Only its owner is shown the way to a sandbox."""
    found = sandboxes.find(context.backend, sandbox_id) if sandbox_id else None
    return found if found and context.tenant.owns(found.tenant_id) else None


@router.post("/runs/{run_id}/visibility")
def set_visibility(context: Submitter, run_id: Name, visibility: Annotated[Visibility, Form()]) -> Response:
    return see_other(f"/runs/{runs.set_visibility(context, run_id, visibility).id}")


@router.post("/runs/{run_id}/delete")
def delete_run(request: Request, context: Submitter, run_id: Name) -> Response:
    runs.delete_run(context, run_id)
    return done(request, "/runs", "The run and its receipt are deleted.")


@router.get("/jobs/{job_id}")
def watch_job(request: Request, context: Member, job_id: Name) -> Response:
    job = jobs.get_job(context, job_id)
    return see_other(f"/runs/{job.run_id}") if job.run_id else page(request, "job", job=job)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(context: Submitter, job_id: Name) -> Response:
    return see_other(f"/jobs/{jobs.cancel_job(context, job_id).job_id}")
