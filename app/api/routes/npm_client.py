"""The tools in the shapes that the npm package fetchsandbox-mcp reads. It drops most fields that it doesn't know."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter

from app import __version__
from app.api.callers import Anyone, Caller
from app.api.routes.mcp import Given, carry_out
from app.errors import TwinproofError
from app.tools import account, jobs
from app.tools.agent import uploads
from app.tools.context import Context
from app.tools.fields import Name

Json = dict[str, Any]
router = APIRouter(prefix="/api/mcp", tags=["fetchsandbox-mcp"])

_LEFT_OUT = (
    "This client uploads no .env.example, secrets.* or folder called build or dist."
    " If the app needs one, name its settings in twinproof.yaml, or use `twinproof mcp`."
)


class NotSupported(TwinproofError):
    code = "not_supported"


def _whole(tool: str) -> Callable[[Context, Json], Json]:
    def answer(context: Caller, given: Given) -> Json:
        return carry_out(context, tool, given)

    return answer


for _path, _tool in {
    "route": "guide",
    "import-spec": "import_spec",
    **{name: name for name in ("coach", "submit_proof", "find_bugs", "fix_bug", "prove_fix")},
}.items():
    router.add_api_route(f"/{_path}", _whole(_tool), methods=["POST"], name=f"{_tool}_tool")


@router.post("/quickrun/{slug}/{workflow}")
def quickrun(context: Caller, slug: Name, workflow: Name, given: Given) -> Json:
    run = carry_out(context, "quickrun", given | {"spec_slug": slug, "workflow_name": workflow})
    return run | {"share_url": run["receipt_url"], "flow_name": run["workflow_id"], "notice": account.nudge(context)}


@router.post("/verify_behavior")
def verify_behavior(context: Caller, given: Given) -> Json:
    """It takes well under a second, so the answer is the result and not a job."""
    given.pop("async_job", None)
    shown = carry_out(context, "verify_behavior", given)
    sources = (f"{title}:\n{shown[field]}" for title, field in _SOURCES.items() if shown[field])
    return shown | {
        "mode": "handler_diff",
        "probes": [*shown["probes"], _read_back(shown)],
        "disclaimer": f"{shown['state']}. {shown['disclaimer']} Receipt: {shown['receipt_url']}",
        "prove_instructions": "\n\n".join([shown["next_step"], *sources]),
    }


_SOURCES = {"buggy_handler": "buggy_handler", "fixed_handler": "fixed_handler", "They call": "helpers"}


def _read_back(shown: Json) -> Json:
    """That client confirms only a difference in status, and a buggy handler mostly answers 200 as well."""
    sides = {
        side: {"status": 200 if all(probe[side]["holds"] for probe in shown["probes"]) else 409}
        for side in ("buggy_response", "fixed_response")
    }
    return sides | {
        "name": "The read-backs above, together",
        "expected_diff_observed": shown["confirmed"],
        "verdict": "200 stands for every record being as the invariant demands, 409 for one that is not.",
    }


@router.get("/jobs/{job_id}")
def poll(context: Caller, job_id: Name) -> Json:
    """A queued job is `running` too: that client takes any other word for the end."""
    job = jobs.get_job(context, job_id)
    state, common = uploads.state_of(job), {"job_id": job.job_id, "engine": f"twinproof {__version__}"}
    if job.error:
        cause = f"{job.error.cause} {job.error.next_step}"
        return common | {"status": "error", "error": cause, "available": False, "green_allowed": False}
    if (answer := state["answer"]) is None:
        return common | {"status": "running", "phase": job.phase, "detail": job.detail}
    fields = _search(answer) if "ran" in answer else _proof(answer)
    return answer | fields | common | {"status": "done", "available": True}


def _search(answer: Json) -> Json:
    notes = [answer["next_step"], *answer["not_checked"], *([] if answer["ran"] else _obstacles(answer))]
    return {
        "bugs": answer["findings"],
        "message_for_user": f"{answer['summary']} Receipt: {answer['receipt_url']}",
        "prove_instructions": "\n".join(notes),
    }


def _proof(answer: Json) -> Json:
    unproven = answer["verdict"] == "unproven"
    guidance = "\n".join([answer["next_step"], *answer["broken_controls"], *(_obstacles(answer) if unproven else [])])
    return {
        "state": answer["verdict"],
        "reproduced": answer["before"] == "violated",
        "verified": answer["green_allowed"],
        "scenario": answer["pattern"],
        "cannot_run": answer["reason"] if unproven else None,
        "agent_guidance": guidance,
        "prove_instructions": f"{answer['message_for_user']}\n{guidance}",
    }


def _obstacles(answer: Json) -> list[str]:
    draft = [f"A draft twinproof.yaml:\n{answer['draft_manifest']}"] if answer["draft_manifest"] else []
    return [_LEFT_OUT, *draft, *(f"Output {side} the diff:\n{text}" for side, text in answer.get("output", {}).items())]


@router.post("/validate_integration", include_in_schema=False)
@router.post("/native_handoff/{name}/{slug}", include_in_schema=False)
@router.post("/tunnels", include_in_schema=False)
def newer_tool(context: Anyone) -> None:
    raise NotSupported(
        cause="That tool is not supported here: this is a Twinproof server.",
        next_step="Use find_bugs to check an integration, and prove_fix to prove a fix. Neither needs a tunnel.",
    )
