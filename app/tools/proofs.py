"""Prove a fix on a folder of this machine."""

from pathlib import Path

from app.progress import Progress
from app.runs import receipts, records
from app.tools.context import Context
from workers.proving import ProofSummary, redacted_proof, summarise


def prove_folder(
    context: Context,
    path: Path,
    diff: str | bytes,
    *,
    bug: str = "",
    scenario: str | None = None,
    seed: int | None = None,
    progress: Progress,
) -> ProofSummary:
    """Never offer this to a remote caller: `path` is read with this process's rights."""
    backend = context.backend
    report = redacted_proof(
        tree=path, diff=diff, bug=bug, scenario=scenario, seed=seed, cache=backend.settings.cache, progress=progress
    )
    run, evidence = records.proof_run(context.tenant.id, report)
    records.save(backend, run, evidence)
    receipts.write_file(backend, run, evidence)
    return summarise(report, run.id, context.receipt_url(run.id))
