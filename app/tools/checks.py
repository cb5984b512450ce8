"""Check a change in a git repository of this machine."""

from collections.abc import Collection
from pathlib import Path

from app.gate.formats import CheckResult
from app.gate.git import change_since
from app.progress import Progress
from app.runs import receipts, records
from app.tools.context import Context
from workers.jobs.proving import redacted_proof


def check_since(
    context: Context,
    path: Path,
    base: str,
    *,
    accept: Collection[str] = (),
    seed: int | None = None,
    histories: int = 0,
    progress: Progress,
) -> CheckResult:
    """Never offer this to a remote caller: `path` is read with this process's rights."""
    backend = context.backend
    with change_since(path, base) as change:
        report = redacted_proof(
            tree=change.before,
            after=change.after,
            diff=change.diff,
            made=change.made,
            gate=True,
            seed=seed,
            histories=histories,
            accept=(*(each.strip().lower() for each in accept), *change.accepted),
            cache=backend.settings.cache,
            progress=progress,
        )
    report.stack["base"] = change.commit
    run, evidence = records.check_run(context.tenant.id, report)
    records.save(backend, run, evidence)
    receipts.write_file(backend, run, evidence)
    return CheckResult(
        **evidence["decision"],
        **report.model_dump(include={"not_checked", "seed", "engine", "seconds"}),
        base=change.commit,
        files=change.files,
        folder=change.folder,
        receipt_url=context.receipt_url(run.id),
        run_id=run.id,
    )
