"""A proof as its callers want it: redacted, and with a verdict even when time runs out."""

import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from app.errors import Cancelled
from app.progress import Progress
from app.proof.report import Difference, Report, State, Verdict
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
    differences: list[Difference]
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


def redacted_proof(
    *, cache: Path, progress: Progress, after: Path | None = None, every_class: bool = False, **request: Any
) -> Report:
    """`request` holds the fields of a ProofRequest. With `after`, that tree is judged and the diff is only recorded."""
    from workers.jobs.bench import Bench
    from workers.jobs.prove import ProofRequest, Prover, prove

    started = time.monotonic()
    try:
        asked = ProofRequest(**request)
        if after is None and not every_class:
            proof = prove(asked, cache=cache, progress=progress)
        else:
            with Bench(
                cache=cache, progress=progress, seed=asked.seed, tenant=asked.tenant, hosted=asked.hosted
            ) as bench:
                prover = Prover(bench, asked.tree, asked.bug, asked.scenario, every_class=every_class)
                proof = prover.compare(after, asked.diff) if after else prover.prove(asked.diff)
    except Cancelled as stopped:
        if progress.stop.is_set():
            raise
        report = Report(
            verdict="unproven",
            reason=stopped.cause,
            next_step=stopped.next_step,
            bug=request.get("bug", ""),
            seconds=time.monotonic() - started,
            engine=f"twinproof {version('twinproof')}",
        )
        return Redactor().report(report)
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
    controls = [control for result in report.classes for control in result.controls]
    return ProofSummary(
        **report.model_dump(include=set(ProofSummary.model_fields) - {"output"}),
        before=states["before"],
        after=states["after"],
        receipt_url=receipt_url,
        run_id=run_id,
        invariant=target.invariant if target else None,
        differences=target.differences if target else [],
        broken_controls=[f"{control.title}: {control.detail}" for control in controls if not control.intact],
        output={
            side: "\n".join(text.splitlines()[-15:])[-2000:]
            for side, text in report.output.items()
            if text.strip() and states.get(side) == "unmeasured"
        },
    )
