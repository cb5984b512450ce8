"""What is deleted when. Safe to run at any time, from several processes."""

import time

from sqlalchemy import delete, select, update

from app.accounts import grants, quotas
from app.accounts.tenants import ANONYMOUS
from app.runs import jobs, records, specs
from app.storage import schema
from app.storage.backend import Backend, discard_blobs

DAY = 86_400
JOB_DAYS = 7
_BATCH = 500


def tidy(backend: Backend, now: float | None = None) -> None:
    now = now or time.time()
    cutoff = now - backend.settings.anonymous_evidence_days * DAY
    while _archive_runs(backend, cutoff, now) or _delete_sandboxes(backend, now):
        pass
    with backend.db.write() as connection:
        unstarted = jobs.UNFINISHED & (schema.jobs.c.created_at < now - jobs.MAX_WAIT_SECONDS)
        unstarted &= (schema.jobs.c.status == "queued") | (schema.jobs.c.lease_until < now)
        jobs.end(
            connection,
            unstarted,
            "error",
            jobs.failure("expired", "No worker finished the job in an hour.", "Submit it again."),
        )
        connection.execute(delete(schema.jobs).where(schema.jobs.c.finished_at < now - JOB_DAYS * DAY))
        connection.execute(delete(schema.tokens).where(schema.tokens.c.expires_at < now))
        connection.execute(delete(schema.device_codes).where(schema.device_codes.c.expires_at < now))
        connection.execute(delete(schema.usage).where(schema.usage.c.day < quotas.today()))
        grants.remove_lapsed(connection, now)
        old_specs = select(schema.specs.c.id).join(schema.tenants).where(schema.tenants.c.kind.in_(ANONYMOUS))
        specs.remove(
            connection, connection.scalars(old_specs.where(schema.specs.c.created_at < cutoff).limit(_BATCH)).all()
        )
    backend.sweep_blobs()


def _archive_runs(backend: Backend, cutoff: float, now: float) -> bool:
    runs = schema.runs
    old = (
        select(runs.c.id)
        .join(schema.tenants)
        .where(schema.tenants.c.kind.in_(ANONYMOUS), runs.c.created_at < cutoff, runs.c.archived_at.is_(None))
        .limit(_BATCH)
        .with_for_update(of=runs)
    )
    with backend.db.write() as connection:
        run_ids = connection.scalars(old).all()
        connection.execute(update(runs).where(runs.c.id.in_(run_ids)).values(archived_at=now))
        discard_blobs(connection, map(records.evidence_key, run_ids))
    return bool(run_ids)


def _delete_sandboxes(backend: Backend, now: float) -> bool:
    """A day after they expire, which leaves time to claim them by signing in."""
    table = schema.sandboxes
    expired = table.c.expires_at < now - DAY
    with backend.db.write() as connection:
        few = select(table.c.id).where(expired).limit(20)
        return bool(connection.execute(delete(table).where(expired, table.c.id.in_(few))).rowcount)
