"""Whether this process can do its work."""

import time
from contextlib import suppress

from sqlalchemy import func, select

from app.runs import jobs
from app.storage import migrate, schema
from app.storage.backend import Backend
from app.storage.counters import MinuteCounters
from app.storage.errors import Unavailable


def checks(backend: Backend) -> dict[str, bool]:
    found = {"database": False, "blobs": False}
    with suppress(Unavailable):
        found["database"] = migrate.is_current(backend.db)
    with suppress(Unavailable):
        backend.blobs.check()
        found["blobs"] = True
    if client := backend.part(MinuteCounters).redis:
        from redis import RedisError

        try:
            found["redis"] = bool(client.ping())
        except RedisError:
            found["redis"] = False
    return found


def queue_figures(backend: Backend) -> tuple[dict[str, int], float]:
    """Unfinished jobs by status, and how long the oldest queued one has waited."""
    table = schema.jobs
    query = (
        select(table.c.status, func.count(), func.min(table.c.created_at))
        .where(jobs.UNFINISHED)
        .group_by(table.c.status)
    )
    with backend.db.read() as connection:
        rows = connection.execute(query).all()
    waited = max((time.time() - oldest for status, _, oldest in rows if status == "queued"), default=0.0)
    return {"queued": 0, "running": 0} | {status: count for status, count, _ in rows}, waited
