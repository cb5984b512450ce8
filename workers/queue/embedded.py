"""Workers as threads of the server, for a server without Redis."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack

from app.runs import jobs, retention
from app.storage.backend import Backend
from app.storage.errors import Unavailable
from workers.jobs.warm import WARM_TREES
from workers.queue import caches
from workers.queue.execution import Execution

log = logging.getLogger(__name__)
TIDY_SECONDS = 300


class EmbeddedWorkers:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._stopping = threading.Event()
        self._submitted = threading.Semaphore(0)
        self._threads: list[threading.Thread] = []
        self._shelf = ExitStack()

    def start(self) -> None:
        self._shelf.enter_context(WARM_TREES.open())
        for step in [self._tidy, *[self._work] * self.backend.settings.workers]:
            self._threads.append(threading.Thread(target=self._repeat, args=[step], name="worker", daemon=True))
            self._threads[-1].start()

    def wake(self) -> None:
        self._submitted.release()

    def stop(self) -> None:
        """Running jobs go back to the queue, and resume after a restart."""
        self._stopping.set()
        self._submitted.release(len(self._threads) + 1)
        for thread in self._threads:
            thread.join(20)
        self._shelf.close()

    def _repeat(self, step: Callable[[], None]) -> None:
        while not self._stopping.is_set():
            try:
                step()
            except Exception as error:
                log.warning("A worker's step failed", exc_info=not isinstance(error, Unavailable))
                self._stopping.wait(2)

    def _work(self) -> None:
        if job := jobs.claim(self.backend):
            Execution(self.backend, job, self._stopping).run()
        else:
            self._submitted.acquire(timeout=2)

    def _tidy(self) -> None:
        retention.tidy(self.backend)
        caches.tidy(self.backend)
        self._stopping.wait(TIDY_SECONDS)
