"""The project tools for a caller on another machine: the project is uploaded, and a job does the work."""

from typing import Any

from app.errors import BadInput, NotFound
from app.tools import agent, jobs
from app.tools.agent.tool import ProjectArguments, ProjectTool
from app.tools.context import Context
from app.tools.jobs import JobInfo


def start(context: Context, tool: ProjectTool[Any], given: ProjectArguments, tar_b64: str | None = None) -> JobInfo:
    if given.path or not (given.files or tar_b64):
        raise BadInput(
            cause="This server can't read your disk, so it takes no `path`." if given.path else "No project was sent.",
            next_step="Send the app's source as `files`, name to text, with its dependency file and without secrets."
            " Or run `twinproof mcp` on the machine that has the project.",
        )
    return tool.submit(context, given, jobs.archive_of(tar_b64=tar_b64, files=given.files or None))


def state_of(job: JobInfo) -> dict[str, Any]:
    """`answer` or `error` is set once the job has ended."""
    if job.kind not in agent.JOB_TOOLS:
        raise NotFound(cause="No tool started that job.", next_step=f"Read it at /api/jobs/{job.job_id}.")
    answer = None if job.result is None else agent.JOB_TOOLS[job.kind].present(job.result).model_dump(mode="json")
    return job.model_dump(include={"job_id", "phase", "detail", "error"}) | {"answer": answer}
