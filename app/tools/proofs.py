"""Prove a fix on a folder of this machine."""

from pathlib import Path
from typing import Any

from app.errors import BadInput
from app.gate.git import change_since
from app.progress import Progress
from app.runs import receipts, records
from app.tools.context import Context
from workers.jobs.proving import ProofSummary, redacted_proof, summarise


def prove_folder(context: Context, path: Path, diff: str | bytes, *, progress: Progress, **asked: Any) -> ProofSummary:
    """`asked` holds fields of a ProofRequest. Never offer this to a remote caller: `path` is read with our rights."""
    backend = context.backend
    report = redacted_proof(tree=path, diff=diff, cache=backend.settings.cache, progress=progress, **asked)
    run, evidence = records.proof_run(context.tenant.id, report)
    records.save(backend, run, evidence)
    receipts.write_file(backend, run, evidence)
    return summarise(report, run.id, context.receipt_url(run.id))


def prove_since(context: Context, path: Path, base: str, *, progress: Progress, **asked: Any) -> ProofSummary:
    """`path` holds the fix, committed or not, and git has the rest. For local callers only."""
    with change_since(path, base) as change:
        if not change.diff:
            raise BadInput(
                cause=f"Nothing in {path} has changed since {base}.",
                next_step="Name the commit before the fix, such as HEAD~1 or main.",
            )
        asked |= {"after": change.after, "made": change.made}
        return prove_folder(context, change.before, change.diff, progress=progress, **asked)
