"""A proof as its callers want it: redacted, and summed up."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from app.progress import Progress
from app.proof.report import ChangeRecord, Difference, Report, State, Verdict
from app.runs.redact import Redactor


class ProofSummary(BaseModel):
    """What `twinproof prove --json` prints, and the result of a `prove` job."""

    verdict: Verdict
    green_allowed: bool
    pattern: str | None
    reason: str
    before: State
    after: State
    receipt_url: str
    run_id: str
    next_step: str
    invariant: str | None
    history: str = ""
    histories: int = 0
    differences: list[Difference]
    changes: list[ChangeRecord] = []
    offered_check: str | None = None
    broken_controls: list[str]
    findings: list[str]
    not_checked: list[str]
    draft_manifest: str | None
    output: dict[str, str]
    """The end of the app's own output, where nothing could be measured on that side."""
    timings: dict[str, float]
    seconds: float
    seed: int
    engine: str


def redacted_proof(*, cache: Path, progress: Progress, **request: Any) -> Report:
    """`request` holds the fields of a ProofRequest."""
    from workers.jobs.prove import ProofRequest, prove

    asked = ProofRequest(**request)
    proof = prove(asked, cache=cache, progress=progress)
    if progress.stop.is_set():
        # Ctrl-C may have reached the app too, and its death must not read as a measurement.
        progress.check()
    report = Redactor(proof.secrets).report(proof.report)
    if asked.scenario:
        report.stack["scenario"] = Redactor().text(asked.scenario)
    return report


def summarise(report: Report, run_id: str, receipt_url: str) -> ProofSummary:
    target = report.target
    states: dict[str, State] = {
        side: getattr(target, side).state if target else "unmeasured" for side in ("before", "after")
    }
    return ProofSummary(
        **report.model_dump(include=set(ProofSummary.model_fields) - {"output"}),
        before=states["before"],
        after=states["after"],
        receipt_url=receipt_url,
        run_id=run_id,
        invariant=target.invariant if target else None,
        differences=target.differences if target else [],
        broken_controls=[f"{control.title} {control.detail}" for control in report.controls if not control.intact],
        output={
            side: "\n".join(text.splitlines()[-15:])[-2000:]
            for side, text in report.output.items()
            if text.strip() and states.get(side) == "unmeasured"
        },
    )
