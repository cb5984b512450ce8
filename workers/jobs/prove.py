"""The body of a proof: from a folder and a diff to a report."""

import hashlib
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from app import __version__
from app.analysis.patch import apply_diff
from app.analysis.source import Source, nouns
from app.errors import BadInput
from app.guide import symptoms
from app.guide.catalogue import class_texts
from app.progress import Progress
from app.proof import engine
from app.proof.manifest import NAMES
from app.proof.measure import TreeFailed
from app.proof.ports import CannotRun
from app.proof.report import Report
from app.proof.verdict import Question
from app.text import decode
from workers.jobs.bench import Bench
from workers.trees import tree_sha256

_RUNNER_UP = 0.45
_THINGS = {"seat", "credit", "ticket", "license", "licence", "point", "coin", "voucher", "booking", "course", "sms"}


@dataclass(frozen=True)
class ProofRequest:
    tree: Path
    diff: str | bytes
    bug: str = ""
    scenario: str | None = None
    seed: int | None = None
    tenant: str = "local"
    hosted: bool = False


@dataclass(frozen=True)
class Proof:
    report: Report
    secrets: frozenset[str]
    """Values to redact before the report is stored or shown."""


def prove(request: ProofRequest, *, cache: Path, progress: Progress) -> Proof:
    """Raises BadInput and Cancelled. An app that can't run is a verdict."""
    started = time.monotonic()
    seed = secrets.randbits(31) if request.seed is None else request.seed
    scenario = symptoms.class_of_scenario(request.scenario) if request.scenario else None
    diff = request.diff if isinstance(request.diff, bytes) else request.diff.encode(errors="replace")
    with Bench(cache=cache, progress=progress, seed=seed, tenant=request.tenant, hosted=request.hosted) as bench:
        bench.phase("read", "Applying the diff to a copy")
        trees = [bench.copy(request.tree, "before")]
        trees.append(bench.copy(trees[0], "after"))
        changed = apply_diff(trees[1], request.diff)
        report = _measure(bench, trees, request.bug, scenario)
        bench.phase("")
        if any(path.lower() in NAMES for path in changed):
            report.not_checked.append("The diff changes twinproof.yaml, which is read from the old tree only.")
        report.bug, report.diff, report.seed, report.engine = (
            request.bug,
            decode(diff),
            seed,
            f"twinproof {__version__}",
        )
        report.tree_sha256, report.diff_sha256 = tree_sha256(trees[0]), hashlib.sha256(diff).hexdigest()
        report.stack, report.timings = bench.described(), bench.timings
        if report.verdict == "unproven":
            report.draft_manifest = bench.draft()
        hidden = bench.secrets()
    report.seconds = round(time.monotonic() - started, 3)
    return Proof(report, hidden)


def _measure(bench: Bench, trees: list[Path], bug: str, scenario: str | None) -> Report:
    try:
        bench.read(trees)
    except BadInput as error:
        if not bench.stacks:
            raise
        return _failed(TreeFailed(1, CannotRun(cause=error.cause, next_step=error.next_step)), scenario)
    question = _question(bug, scenario, bench.surveys[0].source)
    texts = {name: (text.title, text.invariant) for name, text in class_texts().items()}
    topics = {name: symptoms.topics(name, bug) for name in question.scores}
    try:
        before, after = bench.boot()
        report = engine.prove(before, after, engine.Brief(question, texts, topics, bench.manifest), bench.phase)
    except TreeFailed as failure:
        return _failed(failure, next(iter(question.scores), None))
    except CannotRun as error:
        return _failed(TreeFailed(0, error), next(iter(question.scores), None))
    for side, lab in zip(("before", "after"), bench.labs, strict=True):
        with suppress(CannotRun):
            report.output[side] = lab.app.output()
    return report


def _question(bug: str, scenario: str | None, source: Source) -> Question:
    if scenario:
        return Question({scenario: symptoms.NAMED})
    if not bug.strip():
        return Question({}, open_ended=True)
    fits = symptoms.rank(bug)
    # What was measured may choose a class that the words fit less well, but only if they are about this app.
    things = nouns(bug) & _THINGS
    about_this_app = not things or any(thing in source.code.lower() for thing in things)
    likely = [fit for fit in fits if fit is fits[0] or (about_this_app and fit.score >= _RUNNER_UP * fits[0].score)]
    return Question({fit.pattern: fit.score for fit in likely})


def _failed(failure: TreeFailed, pattern: str | None) -> Report:
    error, side = failure.error, ("before", "after")[failure.side]
    regressed = side == "after" and error.app_at_fault
    reason = f"{side.capitalize()} the diff: {error.cause}" if error.app_at_fault else error.cause
    return Report(
        verdict="regressed" if regressed else "unproven",
        reason=reason,
        next_step=error.next_step,
        pattern=pattern,
        output={side: error.output} if error.output else {},
        not_checked=["No invariant was judged."],
    )
