"""Find faults in an app, and fix one."""

from pathlib import Path

from app.progress import Progress
from app.source.patch import apply_diff
from app.tools import jobs, runs
from app.tools.context import Context
from workers.jobs.find import FindRequest, find
from workers.jobs.finding import FixSummary, repair_run, search_run
from workers.jobs.findings import Findings
from workers.jobs.fix import FixRequest, fix, read_fix_pattern
from workers.jobs.model import Model


def find_in_folder(context: Context, path: Path, *, seed: int | None = None, progress: Progress) -> Findings:
    """Never offer this to a remote caller: `path` is read with this process's rights."""
    search = find(FindRequest(path, seed), cache=context.backend.settings.cache, progress=progress)
    result, run, evidence = search_run(context.tenant.id, search, context.receipt_url)
    runs.store(context, run, evidence)
    return result


def fix_in_folder(
    context: Context,
    path: Path,
    bug: str = "",
    *,
    fix_pattern: str | None = None,
    seed: int | None = None,
    apply: bool = False,
    progress: Progress,
) -> FixSummary:
    """Local callers only. No file changes, unless `apply` is set and the diff is proven."""
    settings = context.backend.settings
    request = FixRequest(path, bug, fix_pattern, seed, model=Model.configured(settings))
    repair = fix(request, cache=settings.cache, progress=progress)
    result, run, evidence = repair_run(context.tenant.id, repair, context.receipt_url)
    runs.store(context, run, evidence)
    if apply and result.green_allowed:
        apply_diff(path, result.diff)
        result.applied = True
    return result


def submit_find_job(context: Context, archive: bytes, *, seed: int | None = None, timeout: float = 300) -> jobs.JobInfo:
    return jobs.submit(context, "find", {"seed": seed}, title="Search for faults", archive=archive, timeout=timeout)


def submit_fix_job(
    context: Context,
    archive: bytes,
    bug: str = "",
    *,
    fix_pattern: str | None = None,
    seed: int | None = None,
    timeout: float = 300,
) -> jobs.JobInfo:
    read_fix_pattern(fix_pattern)
    arguments = {"bug": bug, "fix_pattern": fix_pattern, "seed": seed}
    return jobs.submit(context, "fix", arguments, title=bug.strip() or "Fix a fault", archive=archive, timeout=timeout)
