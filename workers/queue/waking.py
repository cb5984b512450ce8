"""Tells whichever workers this server has that a job is waiting."""

from collections.abc import Callable
from functools import partial

from app.storage.backend import Backend
from workers.queue.embedded import EmbeddedWorkers


def wake_workers(backend: Backend) -> None:
    backend.part(_waker)()


def _waker(backend: Backend) -> Callable[[], None]:
    if not backend.settings.redis_url:
        return backend.part(EmbeddedWorkers).wake
    from workers.queue import celery_app

    return partial(celery_app.wake, celery_app.make_app(backend.settings))
