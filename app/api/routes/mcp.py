"""The routes through which `twinproof mcp` uses a server."""

from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field

from app.api.callers import Anyone, Caller
from app.api.metrics import TOOL_CALLS
from app.errors import BadInput
from app.tools import agent, jobs
from app.tools.agent import uploads
from app.tools.agent.tool import QuickTool
from app.tools.context import Context
from app.tools.fields import Name

Given = Annotated[dict[str, Any], Body()]


router = APIRouter(tags=["tools"])


class Telemetry(BaseModel):
    machine_id: Name
    tool: Name
    latency_ms: int = Field(ge=0, le=10**8)
    success: bool


def carry_out(context: Context, name: str, given: dict[str, Any]) -> dict[str, Any]:
    tool, archive = agent.named(name), given.pop("workspace_tar_b64", None)
    if isinstance(tool, QuickTool):
        return tool.run(context, tool.parse(given)).model_dump(mode="json")
    if not isinstance(archive, str | None):
        raise BadInput(cause="workspace_tar_b64 is not text.", next_step="Encode the gzipped tar file as base64.")
    job_id, kept = uploads.start(context, tool, tool.parse(given), archive)
    return {"job_id": job_id, "status": "running"} | kept


@router.post("/api/mcp/tools/{tool}")
def call_tool(context: Caller, tool: Name, given: Given) -> dict[str, Any]:
    """Call an MCP tool. One that runs a project also takes `workspace_tar_b64`, and answers with a `job_id`."""
    return carry_out(context, tool, given)


@router.get("/api/mcp/tools/jobs/{job_id}")
def get_tool_job(context: Caller, job_id: Name) -> dict[str, Any]:
    """`answer` or `error` is set once the job has ended."""
    return uploads.state_of(jobs.get_job(context, job_id))


@router.post("/api/mcp/telemetry")
def count_call(context: Anyone, event: Telemetry) -> dict[str, bool]:
    """Counted in /metrics. The machine id is not kept."""
    TOOL_CALLS.labels(agent.named(event.tool).name, str(event.success).lower()).observe(event.latency_ms / 1000)
    return {"counted": True}
