"""Work on an uploaded project, done later by a worker."""

import base64
import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, func, select

from app.accounts import quotas
from app.accounts.errors import RateLimited
from app.errors import BadInput, NotFound
from app.runs import jobs
from app.runs.jobs import Job, Status
from app.runs.redact import Redactor
from app.source import archives
from app.storage import schema
from app.storage.backend import keep_blob
from app.tools.context import Context
from workers.queue.isolation import require_isolation
from workers.queue.waking import wake_workers

MAX_TIMEOUT_SECONDS = 600


class Failure(BaseModel):
    code: str
    cause: str
    next_step: str


class JobInfo(BaseModel):
    job_id: str
    kind: str
    title: str
    status: Status
    phase: str
    detail: str
    result: dict[str, Any] | None
    """Set when the status is `done`."""
    error: Failure | None
    """Set when it is `error` or `cancelled`."""
    run_id: str | None
    created_at: float
    finished_at: float | None


def archive_of(*, tar_b64: str | None = None, files: Mapping[str, str] | None = None) -> bytes:
    """A project as a caller sends it in JSON: a base64 gzipped tar, or texts by file name."""
    if files is not None and tar_b64 is None:
        return archives.pack(files)
    if tar_b64 is None or files is not None:
        raise BadInput(cause="The project is missing, or given twice.", next_step="Send workspace_tar_b64 or files.")
    try:
        return base64.b64decode(tar_b64)
    except ValueError:
        raise BadInput(
            cause="workspace_tar_b64 is not base64.", next_step="Encode the gzipped tar file as base64."
        ) from None


def submit(
    context: Context,
    kind: str,
    arguments: dict[str, Any],
    *,
    title: str,
    archive: bytes | None = None,
    timeout: float = 300,
) -> JobInfo:
    """Queue a job for `workers.queue.kinds.<kind>`. Once this returns, the job will get exactly one result.

    A repeat of a request whose job is still unfinished gets that job, since clients retry with no idempotency key.
    """
    backend, encoded = context.backend, json.dumps(arguments, sort_keys=True).encode()
    if context.hosted and backend.settings.workers and not backend.settings.redis_url:
        require_isolation(backend.settings)
    contents = "" if archive is None else archives.inspect(archive)
    job = Job(
        tenant_id=context.tenant.id,
        kind=kind,
        title=Redactor().text(title[:1000])[:300],
        fingerprint=hashlib.sha256(f"{kind} {contents} ".encode() + encoded).hexdigest(),
        has_source=archive is not None,
        hosted=context.hosted,
        base_url=context.base_url,
        timeout_seconds=min(timeout, MAX_TIMEOUT_SECONDS),
    )
    # A rehearsal first, so that a caller who is over quota can't fill the blob store.
    with backend.db.write() as connection:
        earlier = _admit(context, connection, job)
        connection.rollback()
    if earlier:
        return _info(earlier)
    uploads = {jobs.arguments_key(job.id): encoded} | ({} if archive is None else {jobs.source_key(job.id): archive})
    for key, data in uploads.items():
        backend.stage_blob(key, data)
    with backend.db.write() as connection:
        if earlier := _admit(context, connection, job):
            return _info(earlier)
        connection.execute(schema.jobs.insert(), asdict(job))
        for key in uploads:
            keep_blob(connection, key)
    wake_workers(backend)
    return _info(job)


def _admit(context: Context, connection: Connection, job: Job) -> Job | None:
    table = schema.jobs
    connection.execute(
        select(schema.tenants.c.id).where(schema.tenants.c.id == job.tenant_id).with_for_update(key_share=True)
    )
    unfinished = (table.c.tenant_id == job.tenant_id) & jobs.UNFINISHED
    if earlier := jobs.search(connection, unfinished, table.c.fingerprint == job.fingerprint, limit=1):
        return earlier[0]
    context.charge(connection, "jobs")
    most = quotas.share(context.backend.settings, context.tenant.anonymous, context.backend.settings.waiting_jobs)
    if context.hosted and connection.execute(select(func.count()).where(unfinished)).scalar_one() >= most:
        raise RateLimited(
            cause=f"You have {most} unfinished jobs.", next_step="Wait for one, or cancel one.", retry_after=15
        )
    return None


def submit_proof_job(
    context: Context,
    archive: bytes,
    diff: str,
    *,
    bug: str = "",
    scenario: str | None = None,
    seed: int | None = None,
    check: str = "",
    timeout: float = 300,
) -> JobInfo:
    from app.proof.manifest import parse_checks
    from app.source.patch.parse import parse

    parse(diff)
    if check:
        parse_checks(check)
    arguments = {"diff": diff, "bug": bug, "scenario": scenario, "seed": seed, "check": check}
    return submit(context, "prove", arguments, title=bug.strip() or "Proof of a diff", archive=archive, timeout=timeout)


def get_job(context: Context, job_id: str) -> JobInfo:
    with context.backend.db.read() as connection:
        found = jobs.search(connection, schema.jobs.c.id == job_id, limit=1)
    if not found or not context.tenant.may_use(found[0].tenant_id):
        raise NotFound(
            cause=f"There is no job {job_id[:80]!r}.", next_step="Check the id and your key. Jobs are kept for a week."
        )
    return _info(found[0])


def list_jobs(context: Context, *, unsettled: bool = False, limit: int = 50) -> list[JobInfo]:
    """`unsettled` keeps those that are unfinished, or that failed in the last hour."""
    table = schema.jobs
    conditions = [context.mine(table)]
    if unsettled:
        conditions.append(jobs.UNFINISHED | ((table.c.status == "error") & (table.c.finished_at > time.time() - 3600)))
    with context.backend.db.read() as connection:
        return [_info(job) for job in jobs.search(connection, *conditions, limit=limit)]


def cancel_job(context: Context, job_id: str) -> JobInfo:
    """A job that has ended stays as it is."""
    get_job(context, job_id)
    with context.backend.db.write() as connection:
        result = jobs.failure("cancelled", "The job was cancelled.", "Submit it again when you are ready.")
        jobs.end(connection, schema.jobs.c.id == job_id, "cancelled", result)
    context.backend.sweep_blobs()
    return get_job(context, job_id)


def _info(job: Job) -> JobInfo:
    outcome = {"result": job.result, "error": None} if job.status == "done" else {"result": None, "error": job.result}
    return JobInfo.model_validate(vars(job) | outcome | {"job_id": job.id})
