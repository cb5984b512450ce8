"""The body of a search: from a folder to the faults in it."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from app import __version__
from app.errors import BadInput, Cancelled, TwinproofError
from app.progress import Progress
from app.proof import engine
from app.proof.measure import TreeFailed
from app.proof.ports import CannotRun
from app.proof.report import Check
from app.proof.results import Measured
from app.repair.rules import Inspection, inspect
from app.repair.rules.suspicion import Suspicion
from app.source.files import Source
from workers.jobs import findings, locating
from workers.jobs.bench import Bench, Side
from workers.jobs.findings import Finding, Findings

_log = logging.getLogger(__name__)
_FRAME = re.compile(r'/app/(?!node_modules/)([\w./\[\]@-]+)(?:", line |:)(\d+)')


@dataclass(frozen=True)
class FindRequest:
    tree: Path
    seed: int | None = None
    tenant: str = "local"
    hosted: bool = False


@dataclass
class Search:
    result: Findings
    timelines: dict[str, Check] = field(default_factory=dict)
    """How each confirmed class was reproduced."""
    secrets: frozenset[str] = frozenset()
    """Values to redact before anything is stored or shown."""


def find(request: FindRequest, *, cache: Path, progress: Progress) -> Search:
    """Raises BadInput and Cancelled. An app that can't run still gets its source read."""
    with Bench(
        cache=cache, progress=progress, seed=request.seed, tenant=request.tenant, hosted=request.hosted
    ) as bench:
        bench.phase("read", "Reading the app")
        try:
            # Only a tree that was booted for a search records call stacks.
            side = bench.original(request.tree, afresh=True)
        except BadInput as error:
            inspection = inspect(Source(bench.copy(request.tree)))
            if not inspection.files and not inspection.skipped:
                raise
            search = _weigh(Search(Findings(not_checked=[str(error)])), inspection, {}, None)
        else:
            locating.record_stacks(side)
            search = examine(bench, side, inspect(side.survey.source), progress)
        bench.phase("")
        result = search.result
        result.timings, result.seconds = bench.timings, round(sum(bench.timings.values()), 3)
        result.seed, result.engine = bench.seed, f"twinproof {__version__}"
        return search


def examine(bench: Bench, side: Side, inspection: Inspection, progress: Progress) -> Search:
    result = Findings()
    classes: dict[str, Measured] = {}
    try:
        (lab,) = bench.boot([side])
        classes = engine.examine(lab, side.manifest, bench.phase)
        result.not_checked += dict.fromkeys(engine.not_checked([lab], classes))
        result.ran = any(measured.state_before != "unmeasured" for measured in classes.values())
        if not result.ran:
            result.not_checked.insert(0, engine.obstacle(lab.plan, lab))
    except (TreeFailed, CannotRun) as failure:
        _could_not_run(result, failure.error if isinstance(failure, TreeFailed) else failure, side, inspection)
    except Cancelled as stopped:
        if progress.stop.is_set():
            raise
        result.not_checked.append(str(stopped))
    except TwinproofError:
        raise
    except Exception as error:
        _log.debug("a search was cut short", exc_info=True)
        result.not_checked.append(f"Twinproof itself failed on this app: {type(error).__name__}: {error}.")
    if progress.stop.is_set():
        progress.check()
    result.stack = side.described()
    result.draft_manifest = None if result.ran else side.draft()
    return _weigh(Search(result, secrets=side.secrets()), inspection, classes, side)


def _could_not_run(result: Findings, error: CannotRun, side: Side, inspection: Inspection) -> None:
    result.not_checked.append(f"No invariant was measured. {error}")
    if error.app_at_fault and not any(each.pattern == "cannot_boot" for each in inspection.suspicions):
        frames = [frame for frame in _FRAME.findall(error.output) if (side.tree / frame[0]).is_file()]
        innermost_last = frames if side.stack.runtime == "python" else frames[::-1]
        file, line = innermost_last[-1] if frames else ("", "0")
        result.findings.append(findings.unbootable(file, int(line), error.cause))


def _weigh(search: Search, inspection: Inspection, classes: Mapping[str, Measured], side: Side | None) -> Search:
    result = search.result
    for pattern in dict.fromkeys([*classes, *(each.pattern for each in inspection.suspicions)]):
        if pattern in classes and not findings.is_built_in(pattern):
            continue
        suspicions = [each for each in inspection.suspicions if each.pattern == pattern]
        result.findings += _of_one_class(search, classes.get(pattern), suspicions, side)
    result.findings.sort(key=lambda each: (not each.confirmed, findings.SEVERITIES.index(each.severity)))
    result.held = findings.held(classes, result.findings)
    result.skipped_files, result.files_read = inspection.skipped, inspection.files
    result.not_checked += [f"The rule {name} could not read this code." for name in inspection.failed_rules]
    result.summary = findings.summary_of(result)
    return search


def _of_one_class(
    search: Search, measured: Measured | None, suspicions: Sequence[Suspicion], side: Side | None
) -> list[Finding]:
    keys = findings.reproduced(measured, suspicions) if measured else []
    if not (measured and side and keys):
        unrefuted = {(each.file, each.line): each for each in findings.unrefuted(measured, suspicions)}
        return [findings.suspected(each) for each in unrefuted.values()] or findings.refused(measured, suspicions)
    key = keys[0]
    stack = locating.stack_of(side, measured.before[key])
    search.timelines[measured.pattern] = findings.timeline(measured, key)
    place = locating.best_place(suspicions, measured.probes[key].topic, stack)
    return [findings.confirmed(measured, key, place, stack)]
