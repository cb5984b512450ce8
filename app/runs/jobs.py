"""The job queue. The database holds all of it; a broker only wakes workers, and may lose what it likes.

A worker holds a job by a lease that it keeps renewing. Each claim raises `attempt`, and only the holder of the
current attempt can write a result. So a job ends exactly once, whichever process dies or stalls.
"""

import secrets
import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, func, select, update

from app.runs import records
from app.runs.records import Run
from app.storage.backend import Backend, discard_blobs
from app.storage.schema import jobs, tenants

Status = Literal["queued", "running", "done", "error", "cancelled"]
UNFINISHED = jobs.c.status.in_(("queued", "running"))
MAX_ATTEMPTS = 5
MAX_WAIT_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class Job:
    id: str = field(default_factory=lambda: f"job_{secrets.token_hex(16)}")
    tenant_id: str
    kind: str
    title: str
    fingerprint: str
    has_source: bool
    hosted: bool
    base_url: str
    timeout_seconds: float
    status: Status = "queued"
    phase: str = "queued"
    detail: str = "Waiting for a worker"
    attempt: int = 0
    lease_until: float | None = None
    result: dict[str, Any] | None = None
    run_id: str | None = None
    created_at: float = field(default_factory=time.time)
    finished_at: float | None = None


def arguments_key(job_id: str) -> str:
    return f"jobs/{job_id}.arguments"


def source_key(job_id: str) -> str:
    return f"jobs/{job_id}.source"


def search(connection: Connection, *conditions: ColumnElement[bool], limit: int | None = 50) -> list[Job]:
    query = select(jobs).where(*conditions).order_by(jobs.c.created_at.desc()).limit(limit)
    return [Job(**row) for row in connection.execute(query).mappings()]


def claim(backend: Backend) -> Job | None:
    """The next job of the tenant that has the fewest running and has waited longest for a turn."""
    now, others = time.time(), jobs.alias()
    claimable = UNFINISHED & ((jobs.c.status == "queued") | (jobs.c.lease_until < now))
    with backend.db.read() as connection:
        if not connection.scalar(select(jobs.c.id).where(claimable).limit(1)):
            return None
    running = select(func.count()).where(
        others.c.tenant_id == jobs.c.tenant_id, others.c.status == "running", others.c.lease_until >= now
    )
    fairest = (
        select(jobs)
        .join(tenants)
        .where(claimable)
        .order_by(running.scalar_subquery(), tenants.c.served_at, jobs.c.created_at)
        .limit(1)
        .with_for_update(skip_locked=True, of=jobs)
    )
    with backend.db.write() as connection:
        row = connection.execute(fairest).mappings().first()
        if row is None:
            return None
        job = Job(**row)
        changes: dict[str, Any] = {
            "status": "running",
            "attempt": job.attempt + 1,
            "phase": "read",
            "detail": "Starting",
        }
        changes["lease_until"] = now + backend.settings.job_lease_seconds
        connection.execute(update(jobs).where(jobs.c.id == job.id).values(changes))
        connection.execute(update(tenants).where(tenants.c.id == job.tenant_id).values(served_at=now))
    return replace(job, **changes)


def renew(backend: Backend, job: Job, phase: str, detail: str) -> bool:
    """False once the job is no longer this attempt's: it was cancelled, deleted or taken over."""
    lease_until = time.time() + backend.settings.job_lease_seconds
    with backend.db.write(synced=False) as connection:
        statement = update(jobs).where(_held(job)).values(lease_until=lease_until, phase=phase, detail=detail)
        return bool(connection.execute(statement).rowcount)


def release(backend: Backend, job: Job) -> None:
    """Put a job back, for a worker that is stopping."""
    with backend.db.write() as connection:
        connection.execute(
            update(jobs).where(_held(job)).values(status="queued", phase="queued", detail="Waiting for a worker")
        )


def finish(backend: Backend, job: Job, status: Status, result: dict[str, Any], run: Run | None = None) -> bool:
    """Write the result and its run together, if this attempt still holds the job. Stage the evidence first."""
    with backend.db.write() as connection:
        owners = end(connection, _held(job), status, result, run.id if run else None)
        if owners and run:
            # The owner is read now because a sign-in may have claimed the job while it ran.
            records.insert_run(connection, replace(run, tenant_id=owners[0]))
    return bool(owners)


def end(
    connection: Connection,
    which: ColumnElement[bool],
    status: Status,
    result: dict[str, Any],
    run_id: str | None = None,
) -> list[str]:
    """End the unfinished jobs among `which` and discard what was uploaded for them. Returns their owners."""
    values = {
        "status": status,
        "result": result,
        "run_id": run_id,
        "phase": status,
        "detail": "",
        "finished_at": time.time(),
    }
    statement = update(jobs).where(which, UNFINISHED).values(values).returning(jobs.c.id, jobs.c.tenant_id)
    ended = connection.execute(statement).all()
    discard_blobs(connection, [key(job_id) for job_id, _ in ended for key in (arguments_key, source_key)])
    return [tenant_id for _, tenant_id in ended]


def failure(code: str, cause: str, next_step: str) -> dict[str, Any]:
    return {"code": code, "cause": cause, "next_step": next_step}


def _held(job: Job) -> ColumnElement[bool]:
    return (jobs.c.id == job.id) & (jobs.c.attempt == job.attempt) & (jobs.c.status == "running")
