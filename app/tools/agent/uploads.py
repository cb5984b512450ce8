"""A project that is not in a folder here: sent whole, named on GitHub, or sent as changes to an earlier call's."""

import asyncio
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from app.accounts import quotas
from app.errors import BadInput, NotFound
from app.runs import kept_trees
from app.runs.outbound import GuardedClient
from app.source import archives
from app.tools import agent, jobs, packing
from app.tools.agent.tool import ProjectArguments, ProjectTool
from app.tools.context import Context
from app.tools.jobs import JobInfo

MAX_FETCHES_PER_MINUTE = 10


def start(
    context: Context, tool: ProjectTool[Any], given: ProjectArguments, tar_b64: str | None = None
) -> tuple[str, dict[str, Any]]:
    """The job's id, and the fields that its answer gains."""
    if given.path and not given.repo:
        raise _no_project("This server can't read your disk, so it takes no `path`.")
    if tar_b64 and not given.travels:
        return tool.submit(context, given, jobs.archive_of(tar_b64=tar_b64)).job_id, {}
    if tar_b64:
        raise _no_project("The project is given twice.")
    archive = gathered(context, given)
    job_id = tool.submit(context, given, archive).job_id
    return job_id, keep(context, job_id.removeprefix("job_"), archive)


def gathered(context: Context, given: ProjectArguments) -> bytes:
    if given.repo and given.tree:
        raise _no_project("The project is given twice.")
    if given.ref and not given.repo:
        raise BadInput(cause="`ref` is given without `repo`.", next_step="Name the repository as owner/name.")
    if given.repo:
        return archives.edited(_fetched(context, given), given.files, _within(given.path))
    if given.tree:
        return archives.edited(kept_trees.load(context.backend, context.tenant, given.tree), given.files)
    if not given.files:
        raise _no_project("No project was sent.")
    return archives.pack({name: text for name, text in given.files.items() if text is not None})


def keep(context: Context, name: str, archive: bytes) -> dict[str, Any]:
    tree = kept_trees.keep(context.backend, context.tenant, name, archive)
    return {"tree": tree, "tree_kept_seconds": kept_trees.KEPT_SECONDS}


def state_of(job: JobInfo) -> dict[str, Any]:
    """`answer` or `error` is set once the job has ended."""
    if job.kind not in agent.JOB_TOOLS:
        raise NotFound(cause="No tool started that job.", next_step=f"Read it at /api/jobs/{job.job_id}.")
    answer = None if job.result is None else agent.JOB_TOOLS[job.kind].present(job.result).model_dump(mode="json")
    return job.model_dump(include={"job_id", "phase", "detail", "error"}) | {"answer": answer}


def _fetched(context: Context, given: ProjectArguments) -> bytes:
    """With no credential, so only a public repository answers."""
    settings, ref = context.backend.settings, given.ref or "HEAD"
    name = given.repo.removeprefix("https://github.com/").rstrip("/").removesuffix(".git")
    parts = [*name.split("/"), *ref.split("/")]
    if name.count("/") != 1 or ":" in name or not all(part.strip(".") for part in parts):
        raise BadInput(
            cause=f"{given.repo!r} at {ref!r} is not a GitHub repository and ref.",
            next_step="Give `repo` as owner/name, and `ref` as a branch, a tag or a commit.",
        )
    caller = context.address if context.tenant.anonymous else context.tenant.id
    quotas.limit_rate(context.backend, f"repo:{caller}", MAX_FETCHES_PER_MINUTE)
    url, client = f"{settings.github_url}/{quote(name)}/archive/{quote(ref)}.tar.gz", GuardedClient.for_server(settings)
    answer = asyncio.run(client.request("GET", url, timeout=60, max_bytes=archives.MAX_PACKED_BYTES + 1, redirects=5))
    if answer.status != 200:
        raise BadInput(
            cause=f"GitHub answered {answer.status} for {name} at {ref}.",
            next_step="Check the name and the ref. For a private repository, send `files`.",
        )
    return answer.body


def _within(path: str) -> Callable[[str], str | None]:
    """GitHub puts everything in one folder. What `twinproof mcp` would not upload is left out here too."""
    folder = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]

    def rename(name: str) -> str | None:
        parts = name.split("/")[1:]
        inside = parts[: len(folder)] == folder and not any(map(packing.is_private, parts[len(folder) :]))
        return "/".join(parts[len(folder) :]) if inside else None

    return rename


def _no_project(cause: str) -> BadInput:
    return BadInput(
        cause=cause,
        next_step="Send the app's source as `files`, name to text, with its dependency file and without secrets."
        " Or give a public GitHub `repo`, or the `tree` of an earlier answer, with only the changed `files`."
        " Or run `twinproof mcp` on the machine that has the project.",
    )
