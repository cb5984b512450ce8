"""The body of a proof: from a folder and a diff to a report."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from app import __version__
from app.errors import BadInput, TwinproofError
from app.guide import symptoms
from app.guide.catalogue import class_texts
from app.progress import Progress
from app.proof import engine
from app.proof.manifest import NAMES
from app.proof.measure import TreeFailed
from app.proof.ports import CannotRun
from app.proof.report import Report
from app.proof.tree import RunningTree
from app.proof.verdict import Question
from app.source.files import Source, nouns
from app.source.patch import apply_diff
from app.text import decode
from workers.jobs.bench import Bench, Side

_log = logging.getLogger(__name__)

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
    with Bench(
        cache=cache, progress=progress, seed=request.seed, tenant=request.tenant, hosted=request.hosted
    ) as bench:
        return Prover(bench, request.tree, request.bug, request.scenario).prove(request.diff)


class Prover:
    """Proves diffs against one tree. The tree is booted and measured once, however many diffs there are."""

    def __init__(
        self, bench: Bench, tree: Path, bug: str = "", scenario: str | None = None, *, every_class: bool = False
    ) -> None:
        """With `every_class`, a broken control doesn't end a proof early."""
        pattern = symptoms.class_of_scenario(scenario) if scenario else None
        self._bench, self._bug = bench, bug
        bench.phase("read", "Reading the app and the diff")
        self.before = bench.original(tree)
        question = _question(bug, pattern, self.before.survey.source)
        texts = {name: (text.title, text.invariant) for name, text in class_texts().items()}
        topics = {name: symptoms.topics(name, bug) for name in question.widened().scores}
        self.brief = engine.Brief(question, texts, topics, self.before.manifest, every_class)

    def prove(self, diff: str | bytes) -> Proof:
        tree = self._bench.copy(self.before.tree)
        changed = apply_diff(tree, diff)
        return self._against(tree, diff, changed)

    def compare(self, tree: Path, diff: str | bytes = "") -> Proof:
        """Judge another tree as it is. `diff` is only for the receipt."""
        return self._against(self._bench.copy(tree), diff, [])

    def _against(self, tree: Path, diff: str | bytes, changed: list[str]) -> Proof:
        bench, before = self._bench, self.before
        after = None
        try:
            after = bench.read(tree, before)
        except BadInput as error:
            report = self._failed(TreeFailed(1, CannotRun(cause=error.cause, next_step=error.next_step)))
        else:
            report = self._measure(after)
        if any(path.lower() in NAMES for path in changed):
            report.not_checked.append("The diff changes twinproof.yaml, which is read from the old tree only.")
        if report.verdict == "unproven":
            report.draft_manifest = before.draft()
        hidden = before.secrets() | (after or before).secrets()
        if after:
            bench.clear(after)
        bench.phase("")
        data = diff if isinstance(diff, bytes) else diff.encode(errors="replace")
        report.bug, report.diff, report.stack = self._bug, decode(data), before.described()
        report.seed, report.engine = bench.seed, f"twinproof {__version__}"
        report.tree_sha256, report.diff_sha256 = before.sha256, hashlib.sha256(data).hexdigest()
        report.timings, bench.timings = bench.timings, {}
        report.seconds = round(sum(report.timings.values()), 3)
        return Proof(report, hidden)

    def _measure(self, after: Side) -> Report:
        try:
            labs = self._bench.boot([self.before, after])
            report = self._judge(labs[0], labs[1])
        except TreeFailed as failure:
            return self._failed(failure)
        except CannotRun as error:
            return self._failed(TreeFailed(0, error))
        except TwinproofError:
            raise
        except Exception as error:
            _log.debug("a proof was cut short", exc_info=True)
            cause = f"Twinproof itself failed on this app: {type(error).__name__}: {error}."
            step = "Declare the app's flows in twinproof.yaml, and please report this."
            return self._failed(TreeFailed(0, CannotRun(cause=cause, next_step=step, app_at_fault=False)))
        for side, lab in zip(("before", "after"), labs, strict=True):
            with suppress(CannotRun):
                report.output[side] = lab.app.output()
        return report

    def _judge(self, before: RunningTree, after: RunningTree) -> Report:
        """When the classes that the text fits don't show, the symptom's other causes are measured in depth."""
        question = self.brief.question
        report = engine.prove(before, after, self.brief, self._bench.phase)
        others = [each for each in report.classes if each.pattern in set(question.other_causes) - set(question.scores)]
        if report.verdict not in ("not_reproduced", "unproven") or _shows_a_fault(report) or not others:
            return report
        after.start_over()
        wider = replace(self.brief, question=question.widened())
        second = engine.prove(before, after, wider, self._bench.phase)
        if not _shows_a_fault(second):
            return report
        self.brief = wider
        return second

    def _failed(self, failure: TreeFailed) -> Report:
        error, side = failure.error, ("before", "after")[failure.side]
        return Report(
            verdict="regressed" if side == "after" and error.app_at_fault else "unproven",
            reason=f"{side.capitalize()} the diff: {error.cause}" if error.app_at_fault else error.cause,
            next_step=error.next_step,
            pattern=next(iter(self.brief.question.scores), None),
            output={side: error.output} if error.output else {},
            not_checked=["No invariant was judged."],
        )


def _shows_a_fault(report: Report) -> bool:
    return report.target is not None and report.target.before.state == "violated"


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
    others = symptoms.other_causes(bug, fits[0]) if fits and about_this_app else []
    return Question({fit.pattern: fit.score for fit in likely}, other_causes=others)
