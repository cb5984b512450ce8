"""One module per kind of job, each with `run(work: Work) -> Outcome`. It may run twice, so it stores nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.progress import Progress
from app.runs.jobs import Job
from app.runs.records import Run


@dataclass(frozen=True)
class Work:
    job: Job
    arguments: dict[str, Any]
    tree: Path
    """The unpacked upload, deleted afterwards. Empty for a job without source."""
    cache: Path
    progress: Progress

    def receipt_url(self, run: Run) -> str:
        return f"{self.job.base_url}/runs/{run.id}"


@dataclass(frozen=True)
class Outcome:
    """All of it already redacted."""

    result: dict[str, Any]
    run: Run | None = None
    evidence: dict[str, Any] | None = None
