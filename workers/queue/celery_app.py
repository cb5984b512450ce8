"""Workers as Celery processes. A message only says "look at the queue", so losing or repeating one is harmless."""

import logging
import os
import time
from functools import cache, lru_cache

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from app.runs import jobs, retention
from app.settings import Settings
from app.storage.backend import Backend
from app.storage.errors import Unavailable
from workers.queue import caches
from workers.queue.embedded import TIDY_SECONDS
from workers.queue.execution import Execution
from workers.runtime import scratch

log = logging.getLogger(__name__)
_WORK, _TIDY = "twinproof.work", "twinproof.tidy"
_POLL_SECONDS = 2
_STALE_SECONDS = 60


def make_app(settings: Settings) -> Celery:
    app = Celery("twinproof", broker=settings.redis_url, set_as_current=False)
    app.conf.update(
        task_default_queue="twinproof",
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_connect_timeout": 1,
            "socket_timeout": 5,
            "max_retries": 0,
            # An acknowledgement that fails during an outage keeps its prefetch slot for good, and the worker goes deaf.
            "ack_emulation": False,
        },
        beat_schedule={
            "work": {"task": _WORK, "schedule": _POLL_SECONDS, "options": {"expires": _STALE_SECONDS}},
            "tidy": {"task": _TIDY, "schedule": TIDY_SECONDS, "options": {"expires": TIDY_SECONDS}},
        },
    )

    @cache
    def backend_of(process: int) -> Backend:
        """Connections can't be shared across a fork."""
        return Backend(settings)

    @lru_cache(maxsize=1)
    def tidy_cache_in(period: int) -> None:
        """The scheduler's own task reaches one worker, and every worker has a cache."""
        caches.tidy(backend_of(os.getpid()))

    @app.task(name=_WORK, shared=False)
    def work() -> None:
        backend = backend_of(os.getpid())
        try:
            tidy_cache_in(int(time.time() // TIDY_SECONDS))
            job = jobs.claim(backend)
        except Unavailable:
            log.warning("The database is unreachable")
            return
        if job:
            wake(app)
            Execution(backend, job).run()
        scratch.sweep()

    @app.task(name=_TIDY, shared=False)
    def tidy() -> None:
        retention.tidy(backend_of(os.getpid()))

    return app


def wake(app: Celery) -> None:
    try:
        app.send_task(_WORK, expires=_STALE_SECONDS, ignore_result=True)
    except (OperationalError, RedisError, OSError):
        log.warning("Redis is unreachable; the job waits for the next poll")
