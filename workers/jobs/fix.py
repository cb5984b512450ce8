"""The body of a repair: from a folder and a symptom to a diff that has been through a proof."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from app.errors import BadInput, Cancelled
from app.guide.catalogue import class_texts
from app.progress import Progress
from app.proof.report import Report, Verdict
from app.repair import rewrites
from app.repair.rewrites.candidate import Candidate
from app.repair.rules import inspect
from app.repair.rules.suspicion import Suspicion
from workers.jobs.find import examine
from workers.jobs.findings import Finding
from workers.jobs.model import Model, ModelFailed
from workers.jobs.prove import ProofRequest, Prover
from workers.jobs.workspace import Workspace

MOST_REWRITES = 8
_PLACE = re.compile(r"([\w./\[\]@-]+\.\w+):(\d+)")
_CLOSEST_FIRST = ("proven", "proven_declared", "not_reproduced", "unproven", "not_fixed", "regressed")


@dataclass(frozen=True)
class FixRequest:
    tree: Path
    bug: str = ""
    """A symptom, or a finding's `fix_arguments`. Empty means the worst fault that can be reproduced."""
    fix_pattern: str | None = None
    """A strategy, or a failure class."""
    seed: int | None = None
    tenant: str = "local"
    hosted: bool = False
    model: Model | None = None


class Attempt(BaseModel):
    strategy: str
    summary: str
    verdict: Verdict
    reason: str


@dataclass
class Repair:
    report: Report
    """The proof of `diff`; without one, of the attempt that came closest."""
    diff: str = ""
    """Empty unless it is proven."""
    strategy: str = ""
    summary: str = ""
    instructions: str = ""
    attempts: list[Attempt] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    secrets: frozenset[str] = frozenset()


def fix(request: FixRequest, *, cache: Path, progress: Progress) -> Repair:
    """Touches no file. Raises BadInput, and Cancelled when it is told to stop."""
    scenario, strategy = read_fix_pattern(request.fix_pattern)
    with Workspace(
        cache=cache, progress=progress, seed=request.seed, tenant=request.tenant, hosted=request.hosted
    ) as workspace:
        return _Repairer(workspace, request, scenario, strategy, progress).repair()


def read_fix_pattern(name: str | None) -> tuple[str | None, str | None]:
    """The failure class or the strategy that it names. Raises BadInput."""
    wanted = (name or "").strip().lower().replace("-", "_")
    if not wanted or wanted in class_texts():
        return wanted or None, None
    if wanted in (*rewrites.strategies(), "model"):
        return None, wanted
    raise BadInput(
        cause=f"There is no fix pattern {wanted[:80]!r}.",
        next_step=f"Leave it out, name a failure class, or use one of: {', '.join(rewrites.strategies())}.",
    )


class _Repairer:
    def __init__(
        self, workspace: Workspace, request: FixRequest, scenario: str | None, strategy: str | None, progress: Progress
    ) -> None:
        self._workspace, self._request, self._strategy, self._progress = workspace, request, strategy, progress
        self._prover = Prover(workspace, ProofRequest(request.tree, "", request.bug, scenario), progress)
        self._inspection = inspect(self._prover.before.survey.source)
        self._tried: list[tuple[Candidate, Report]] = []
        self._findings: list[Finding] | None = None
        self._obstacles: list[str] = []
        self._secrets = self._prover.before.secrets()

    def repair(self) -> Repair:
        try:
            for candidate in self._candidates():
                if self._prove(candidate).green_allowed:
                    report = self._tried[-1][1]
                    return self._answer(
                        report, diff=candidate.diff, strategy=candidate.strategy, summary=candidate.summary
                    )
        except Cancelled as stopped:
            if self._progress.stop.is_set():
                raise
            self._obstacles.append(str(stopped))
            self._findings = self._findings or []
        return self._without_a_fix()

    def _patterns(self) -> list[str]:
        question = self._prover.question
        if question.open_ended:
            return list(dict.fromkeys(each.pattern for each in self._found() if each.confirmed))
        return question.patterns

    def _candidates(self) -> Iterator[Candidate]:
        for pattern in self._patterns():
            for candidate in rewrites.candidates(self._inspection.app, self._suspicions(pattern), self._strategy):
                if len(self._tried) >= MOST_REWRITES or self._held_before(pattern) or self._cannot_run():
                    break
                yield candidate
        model = self._request.model
        if model and self._strategy in (None, "model") and (faults := self._faults()):
            try:
                for _ in range(model.tries):
                    self._workspace.phase("model", "Asking the configured model for a diff")
                    source = self._prover.before.survey.source
                    yield model.propose(source, faults[0], self._tried, self._secrets, self._progress)
            except ModelFailed as error:
                self._obstacles.append(str(error))

    def _suspicions(self, pattern: str) -> list[Suspicion]:
        named = {(file, int(line)) for file, line in _PLACE.findall(self._request.bug)}
        topics = self._prover.question.topics.get(pattern, ())
        return sorted(
            (each for each in self._inspection.suspicions if each.pattern == pattern),
            key=lambda each: ((each.file, each.line) not in named, each.topic not in topics, -each.weight),
        )

    def _prove(self, candidate: Candidate) -> Report:
        try:
            proof = self._prover.prove(candidate.diff)
            report, self._secrets = proof.report, self._secrets | proof.secrets
        except BadInput as error:
            report = Report(verdict="unproven", reason=f"The diff does not apply: {error.cause}")
        if self._progress.stop.is_set():
            self._progress.check()
        self._tried.append((candidate, report))
        return report

    def _held_before(self, pattern: str) -> bool:
        reports = (
            report for tried, report in self._tried if tried.pattern == pattern and report.verdict != "regressed"
        )
        return any(each.pattern == pattern and each.before.state == "held" for r in reports for each in r.classes)

    def _cannot_run(self) -> bool:
        return any(report.verdict == "unproven" and report.seed and not report.histories for _, report in self._tried)

    def _found(self) -> list[Finding]:
        if self._findings is None:
            result = examine(self._workspace, self._prover.before, self._inspection, self._progress).result
            self._findings = result.findings
            self._obstacles += [] if result.ran else result.not_checked[:1]
        return self._findings

    def _faults(self) -> list[Finding]:
        return [each for pattern in self._patterns() for each in self._found() if each.pattern == pattern]

    def _without_a_fix(self) -> Repair:
        faults = self._faults()
        instructions = _instructions(self._patterns(), faults, self._found(), self._tried, self._obstacles)
        reports = sorted((report for _, report in self._tried), key=lambda each: _CLOSEST_FIRST.index(each.verdict))
        reason = "No rewrite fits this code, so there was no diff to prove."
        unproven = Report(verdict="unproven", reason=reason, bug=self._request.bug, next_step=instructions)
        unproven.pattern = faults[0].pattern if faults else None
        return self._answer(next(iter(reports), unproven), summary="No fix was proved.", instructions=instructions)

    def _answer(self, report: Report, **words: str) -> Repair:
        attempts = [
            Attempt(strategy=candidate.strategy, summary=candidate.summary, verdict=proof.verdict, reason=proof.reason)
            for candidate, proof in self._tried
        ]
        return Repair(report, attempts=attempts, findings=self._findings or [], secrets=self._secrets, **words)


def _instructions(
    patterns: Sequence[str],
    faults: Sequence[Finding],
    everything: Sequence[Finding],
    tried: Sequence[tuple[Candidate, Report]],
    obstacles: Sequence[str],
) -> str:
    lines = ["No fix was proved.", *obstacles]
    for fault in faults[:3]:
        text = class_texts()[fault.pattern]
        where = f" at {fault.file}:{fault.line}" if fault.file else ""
        lines.append(f"{'Reproduced' if fault.confirmed else 'Suspected'}{where}: {fault.summary}")
        lines += [f"Change: {text.fix}", f"It must then hold that: {text.invariant}"]
    if not faults:
        lines.append(f"{patterns[0]} was not reproduced." if patterns else "The symptom fits no failure class.")
        lines += [f"Found instead: {each.fix_arguments['bug']}" for each in everything if each.fix_arguments]
    lines += [f"Tried {candidate.strategy}, {report.verdict}: {report.reason}" for candidate, report in tried]
    lines.append("Write the diff against the unfixed tree, and give it to prove_fix or `twinproof prove`.")
    return "\n".join(lines)
