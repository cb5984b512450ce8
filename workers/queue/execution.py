"""Runs one job from its claim to its result."""

import contextlib
import errno
import json
import logging
import tempfile
import threading
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from app.errors import Cancelled, TwinproofError
from app.progress import Progress
from app.runs import jobs, records
from app.runs.jobs import Job, Status
from app.runs.redact import Redactor
from app.source import archives
from app.storage.backend import Backend
from app.storage.errors import Unavailable
from workers.queue.isolation import require_isolation
from workers.queue.kinds import Outcome, Work

log = logging.getLogger(__name__)
Value = TypeVar("Value")

_BEAT_SECONDS = 0.5
_OUTAGE_SECONDS = 300
_OVERTIME_SECONDS = 60


class Execution:
    def __init__(self, backend: Backend, job: Job, stopping: threading.Event | None = None) -> None:
        self.backend = backend
        self.job = job
        self.stopping = stopping or threading.Event()
        self.progress = Progress(self._on_phase, deadline=time.monotonic() + job.timeout_seconds)
        self._phase = (job.phase, job.detail)
        self._over = threading.Event()

    def run(self) -> None:
        heart = threading.Thread(target=self._beat, name=f"lease of {self.job.id}", daemon=True)
        heart.start()
        try:
            self._end(*self._attempt())
        except Cancelled:
            with contextlib.suppress(Unavailable):
                jobs.release(self.backend, self.job)
        except Unavailable:
            log.warning("A job's result could not be stored; it will run again", extra={"job": self.job.id})
        finally:
            self._over.set()
            heart.join()

    def _attempt(self) -> tuple[Status, Outcome]:
        if self.job.attempt > jobs.MAX_ATTEMPTS:
            return _failed(
                "interrupted", f"The job's worker stopped {jobs.MAX_ATTEMPTS} times.", "Submit it again later."
            )
        try:
            return "done", self._work()
        except Unavailable:
            raise
        except TwinproofError as error:
            if self.progress.stop.is_set():
                raise Cancelled(cause=error.cause, next_step=error.next_step) from error
            return _failed(error.code, error.cause, error.next_step)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                log.error("A job ran out of disk", extra={"job": self.job.id})
                return _failed(
                    "unavailable", "The worker's disk is full; nothing was proven.", "Submit it again later."
                )
            log.exception("A job crashed", extra={"job": self.job.id})
            return _failed("internal", "Twinproof itself failed; nothing was proven.", f"Report job {self.job.id}.")

    def _work(self) -> Outcome:
        if self.job.hosted:
            require_isolation(self.backend.settings)
        arguments = json.loads(self._fetch(jobs.arguments_key(self.job.id)))
        with tempfile.TemporaryDirectory(prefix="twinproof-job-") as folder:
            if self.job.has_source:
                archives.unpack(self._fetch(jobs.source_key(self.job.id)), Path(folder))
            self.progress.deadline = time.monotonic() + self.job.timeout_seconds
            work = Work(self.job, arguments, Path(folder), self.backend.settings.cache, self.progress)
            return import_module(f"workers.queue.kinds.{self.job.kind}").run(work)

    def _fetch(self, key: str) -> bytes:
        data = self._patiently(self.backend.blobs.get, key)
        if data is None:
            raise TwinproofError(cause="The job's upload is missing from the store.", next_step="Submit it again.")
        return data

    def _end(self, status: Status, outcome: Outcome) -> None:
        self.progress.deadline = None
        if outcome.run:
            self._patiently(records.stage_evidence, self.backend, outcome.run, outcome.evidence or {})
        if self._patiently(jobs.finish, self.backend, self.job, status, outcome.result, outcome.run):
            log.info("A job ended", extra={"job": self.job.id, "kind": self.job.kind, "status": status})
        with contextlib.suppress(Unavailable):
            self.backend.sweep_blobs()

    def _patiently(self, action: Callable[..., Value], *arguments: Any) -> Value:
        """Outlast a short outage of the database or the blob store."""
        give_up_at = time.monotonic() + _OUTAGE_SECONDS
        while True:
            try:
                return action(*arguments)
            except Unavailable:
                if time.monotonic() > give_up_at or self.progress.stop.wait(1):
                    raise

    def _on_phase(self, phase: str, detail: str) -> None:
        self._phase = (phase, Redactor().text(detail)[:300])

    def _beat(self) -> None:
        while not self._over.wait(_BEAT_SECONDS):
            with contextlib.suppress(Unavailable):
                if self.stopping.is_set() or not jobs.renew(self.backend, self.job, *self._phase):
                    self.progress.stop.set()
                elif (deadline := self.progress.deadline) and time.monotonic() > deadline + _OVERTIME_SECONDS:
                    overdue = jobs.failure("cancelled", "The job passed its time limit.", "Give it a longer timeout.")
                    jobs.finish(self.backend, self.job, "error", overdue)


def _failed(code: str, cause: str, next_step: str) -> tuple[Status, Outcome]:
    return "error", Outcome(Redactor().data(jobs.failure(code, cause, next_step)))
