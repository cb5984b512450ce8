"""The body of a proof: from a folder and a diff to a report."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

from app import __version__
from app.errors import BadInput, Cancelled, TwinproofError
from app.guide.catalogue import class_texts
from app.progress import Progress
from app.proof import classes
from app.proof.draft import draft_manifest
from app.proof.engine import Brief, Comparison
from app.proof.judge.question import Question
from app.proof.manifest import NAMES, parse_checks, read_manifest
from app.proof.new_code import faults_in_new_routes
from app.proof.ports import CannotRun
from app.proof.present import report_of
from app.proof.report import Report
from app.proof.sides import TreeFailed
from app.source.edits import Edits, edits_between
from app.source.patch import apply_diff
from app.source.patch.parse import parse
from app.text import decode
from workers.jobs.asking import about_this_app, question_of
from workers.jobs.workspace import NoApp, TreeCopy, Workspace

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ProofRequest:
    tree: Path
    diff: str | bytes
    bug: str = ""
    scenario: str | None = None
    seed: int | None = None
    tenant: str = "local"
    hosted: bool = False
    after: Path | None = None
    """The new tree as it is. The diff is then only for the receipt."""
    made: date | None = None
    """When the code was written, if that is known."""
    check: str = ""
    """Checks of the author's own, as YAML, beside those of twinproof.yaml."""
    histories: int = 0
    gate: bool = False
    """No bug is asked about: all that the change does is measured."""
    accept: tuple[str, ...] = ()
    """The ids of changes that the gate lets pass."""


@dataclass(frozen=True)
class Proof:
    report: Report
    secrets: frozenset[str]
    """Values to redact before the report is stored or shown."""


def prove(request: ProofRequest, *, cache: Path, progress: Progress) -> Proof:
    """Raises BadInput, and Cancelled when told to stop. An app that can't run, or takes too long, is a verdict."""
    with Workspace(
        cache=cache, progress=progress, seed=request.seed, tenant=request.tenant, hosted=request.hosted
    ) as workspace:
        try:
            prover = Prover(workspace, request, progress)
        except NoApp as error:
            report = Report(verdict="unproven", reason=error.cause, next_step=error.next_step, bug=request.bug)
            report.draft_manifest, report.engine = draft_manifest(None, {}), f"twinproof {__version__}"
            return Proof(report, frozenset())
        return prover.prove(request.diff, request.after)


class Prover:
    """Proves diffs against one tree. The tree is booted and measured once, however many diffs there are."""

    def __init__(self, workspace: Workspace, request: ProofRequest, progress: Progress) -> None:
        self._workspace, self._request, self._progress = workspace, request, progress
        question = Question() if request.gate else question_of(request.bug, request.scenario)
        checks = parse_checks(request.check) if request.check else []
        workspace.phase("read", "Reading the app and the diff")
        self.before = workspace.original(request.tree, changed=_named_in(request.diff), made=request.made)
        self.question = about_this_app(question, self.before.survey)
        manifest = self.before.manifest.model_copy(update={"checks": [*self.before.manifest.checks, *checks]})
        self._brief = Brief(self.question, manifest, request.histories, thorough=request.gate)
        self._comparison: Comparison | None = None

    def prove(self, diff: str | bytes, tree: Path | None = None) -> Proof:
        """With `tree`, that is the new one, and `diff` is only for the receipt."""
        workspace, before = self._workspace, self.before
        copy, after = workspace.copy(tree or before.tree), None
        if tree is None:
            apply_diff(copy, diff)
        try:
            after = workspace.read_beside(before, copy)
        except BadInput as error:
            report = self._failed(TreeFailed(1, CannotRun(cause=error.cause, next_step=error.next_step)))
        else:
            edits = edits_between(before.survey.source, after.survey.source)
            if self._request.gate and not edits.reach_the_server(after.stack.directory):
                report = Report(
                    verdict="not_reproduced", reason="The change touches nothing that the server loads.", is_inert=True
                )
            else:
                report = self._measure(after, edits)
            if any(path.lower() in NAMES for path in edits.others):
                report.not_checked.append("The diff changes twinproof.yaml, which is read from the old tree only.")
        if report.verdict == "unproven" and not report.offered_check:
            report.draft_manifest = before.draft()
        hidden = before.secrets() | (after or before).secrets()
        if after:
            workspace.clear(after)
        workspace.phase("")
        data = diff if isinstance(diff, bytes) else diff.encode(errors="replace")
        report.bug, report.diff, report.stack = self._request.bug, decode(data), before.described()
        report.seed, report.engine = workspace.seed, f"twinproof {__version__}"
        report.tree_sha256, report.diff_sha256 = before.sha256, hashlib.sha256(data).hexdigest()
        report.timings, workspace.timings = workspace.timings, {}
        report.seconds = round(sum(report.timings.values()), 3)
        return Proof(report, hidden)

    def _measure(self, after: TreeCopy, edits: Edits) -> Report:
        try:
            report = self._compare(after, edits)
        except TreeFailed as failure:
            return self._failed(failure)
        except CannotRun as error:
            return self._failed(TreeFailed(0, error))
        except Cancelled as stopped:
            if self._progress.stop.is_set():
                raise
            cause = f"{stopped.cause} It was at this: {self._workspace.doing}."
            return self._failed(TreeFailed(0, CannotRun(cause=cause, next_step=stopped.next_step, app_at_fault=False)))
        except TwinproofError:
            raise
        except Exception as error:
            _log.debug("a proof was cut short", exc_info=True)
            cause = f"Twinproof itself failed on this app: {type(error).__name__}: {error}."
            step = "Declare the app's flows in twinproof.yaml, and please report this."
            return self._failed(TreeFailed(0, CannotRun(cause=cause, next_step=step, app_at_fault=False)))
        for name, side in (("before", self.before), ("after", after)):
            with suppress(CannotRun):
                report.output |= {name: side.running.app.output()} if side.running and side.running.booted else {}
        return report

    def _compare(self, after: TreeCopy, edits: Edits) -> Report:
        workspace, before, crash = self._workspace, self.before, None
        old, new = workspace.install([before, after])
        try:
            workspace.boot([before, after], edits.files)
        except TreeFailed as failure:
            if failure.side or not failure.error.app_at_fault or classes.FAILS_TO_START not in self.question.patterns:
                raise
            crash = failure.error
            try:
                workspace.boot([after], edits.files)
            except TreeFailed as second:
                cause = f"{crash.cause} After the diff it doesn't start either. {second.error.cause}"
                raise TreeFailed(0, CannotRun(cause=cause, next_step=crash.next_step, output=crash.output)) from None
        variant = partial(workspace.variant, after, before)
        comparison = Comparison(
            None if crash else old, new, edits, self._brief, before.memory, workspace.phase, crash, variant
        )
        before.reused = comparison.is_reused
        judgement = comparison.prove()
        texts = {name: (text.title, text.invariant) for name, text in class_texts().items()}
        report = report_of(comparison, judgement, texts)
        if self._request.gate:
            report.faults += faults_in_new_routes(comparison, texts)
            _put_aside(report, after)
            for change in report.changes:
                change.accepted = change.material and change.id in self._request.accept
        return report.model_copy(update={"output": {"before": crash.output}}) if crash else report

    def _failed(self, failure: TreeFailed) -> Report:
        error, side = failure.error, ("before", "after")[failure.side]
        return Report(
            verdict="regressed" if side == "after" and error.app_at_fault else "unproven",
            reason=f"{side.capitalize()} the diff: {error.cause}" if error.app_at_fault else error.cause,
            next_step=error.next_step,
            pattern=next(iter(self.question.scores), None),
            output={side: error.output} if error.output else {},
            not_checked=["No history was judged."],
        )


def _named_in(diff: str | bytes) -> tuple[str, ...]:
    with suppress(BadInput):
        return tuple(name for patch in parse(diff) if (name := patch.new or patch.old))
    return ()


def _put_aside(report: Report, after: TreeCopy) -> None:
    """Only what the change did not cause can be put aside, so the change's own manifest may say so."""
    reasons = {known.id: known.reason for known in read_manifest(after.tree).known}
    for fault in (each for each in report.faults if each.status == "remaining"):
        fault.put_aside = reasons.get(fault.id) or reasons.get(fault.pattern, "")
