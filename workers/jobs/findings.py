"""What a search for faults answers, and how rules and experiments are weighed into it."""

from collections.abc import Iterator, Mapping, Sequence

from pydantic import BaseModel

from app.guide.catalogue import class_texts
from app.proof.present import class_result
from app.proof.probes import Outcome
from app.proof.report import Check
from app.proof.results import Measured
from app.repair.rules.suspicion import LIKELY, SURE, Suspicion

SEVERITIES = ("critical", "high", "medium")
_CRITICAL = {
    "webhook_signature_unverified",
    "webhook_genuine_rejected",
    "jwt_signature_unverified",
    "retry_without_idempotency_key",
    "decline_treated_as_paid",
    "hard_coded_secret",
}
_MEDIUM = {"pagination_truncated", "rate_limit_unhandled"}
_UNCLASSED = {
    "hard_coded_secret": ("A secret is written in the source", "Whoever can read the repository can act as the app."),
    "cannot_boot": ("The app can't start", "Nothing that the app does works."),
}


class Finding(BaseModel):
    pattern: str
    title: str
    file: str
    line: int
    """0, with an empty `file`, when nothing pointed at a place."""
    confirmed: bool
    """The fault was reproduced in the running app."""
    severity: str
    summary: str
    cost: str
    evidence: str
    figures: dict[str, str] = {}
    stack: list[str] = []
    """`file:line` of the calls that led to the offending effect, innermost first."""
    fix_arguments: dict[str, str] = {}
    """For `fix_bug`. Empty where no proof could judge a fix."""
    receipt_url: str = ""


class Held(BaseModel):
    pattern: str
    invariant: str
    checks: int


class Findings(BaseModel):
    """What `twinproof find --json` prints, and the result of a `find` job."""

    findings: list[Finding] = []
    summary: str = ""
    ran: bool = False
    """At least one invariant was measured on the running app."""
    held: list[Held] = []
    not_checked: list[str] = []
    skipped_files: dict[str, str] = {}
    files_read: int = 0
    draft_manifest: str | None = None
    stack: dict[str, str] = {}
    receipt_url: str = ""
    run_id: str = ""
    timings: dict[str, float] = {}
    seconds: float = 0.0
    seed: int = 0
    engine: str = ""


def reproduced(measured: Measured, suspicions: Sequence[Suspicion]) -> list[str]:
    """Keys of the violated probes. What a correct app might also do counts only where a rule is sure of its cause."""
    if faults := measured.faults(measured.before):
        return faults
    topics = {each.topic for each in suspicions if each.weight >= SURE}
    return [key for key, seen in measured.before.items() if seen.suspect and measured.probes[key].topic in topics]


def unrefuted(measured: Measured | None, suspicions: Sequence[Suspicion]) -> Iterator[Suspicion]:
    for suspicion in suspicions:
        if suspicion.weight >= LIKELY and not (measured and _refutes(measured, suspicion.topic)):
            yield suspicion


def _refutes(measured: Measured, topic: str) -> bool:
    if not topic:
        return measured.state_before == "held"
    return any(seen.state == "held" and measured.probes[key].topic == topic for key, seen in measured.before.items())


def confirmed(measured: Measured, key: str, place: Suspicion | None, stack: Sequence[str]) -> Finding:
    outcome: Outcome = measured.before[key]
    evidence = f"{measured.probes[key].title}: {outcome.detail}"
    file, _, line = (f"{place.file}:{place.line}" if place else next(iter(stack), ":0")).rpartition(":")
    summary = f"{place.summary} {outcome.detail}" if place and place.weight >= LIKELY else outcome.detail
    finding = _finding(measured.pattern, file, int(line), summary, evidence, measured.probes[key].topic)
    return finding.model_copy(update={"confirmed": True, "figures": outcome.figures, "stack": list(stack)})


def suspected(suspicion: Suspicion) -> Finding:
    evidence = f"Read in the source by the rule {suspicion.rule}; not reproduced."
    return _finding(suspicion.pattern, suspicion.file, suspicion.line, suspicion.summary, evidence, suspicion.topic)


def refused(measured: Measured | None, suspicions: Sequence[Suspicion]) -> list[Finding]:
    """A refused genuine event may be the fault of a setting that was guessed, so it is told but not confirmed."""
    if measured is None or measured.pattern != "webhook_genuine_rejected":
        return []
    doubts = [seen for seen in measured.before.values() if seen.suspect and seen.steps]
    return [
        _finding(measured.pattern, place.file, place.line, seen.detail, "No rule explains it: check the secret.", "")
        for seen in [seen for seen in doubts if seen.steps[-1].response.status >= 400][:1]
        for place in suspicions[:1]
    ]


def unbootable(file: str, line: int, cause: str) -> Finding:
    """Not confirmed: what stops an app here may be a service or a setting that it has in production."""
    return _finding("cannot_boot", file, line, cause, "Starting the app in a container failed.", "")


def _finding(pattern: str, file: str, line: int, summary: str, evidence: str, topic: str) -> Finding:
    text = class_texts().get(pattern)
    title, cost = (text.title, text.symptom) if text else _UNCLASSED[pattern]
    bug = pattern + (f" ({topic})" if topic else "") + (f" at {file}:{line}" if file else "")
    return Finding(
        pattern=pattern,
        title=title,
        file=file,
        line=line,
        confirmed=False,
        severity="critical" if pattern in _CRITICAL else "medium" if pattern in _MEDIUM else "high",
        summary=summary,
        cost=cost,
        evidence=evidence,
        fix_arguments={"bug": bug} if text else {},
    )


def timeline(measured: Measured, key: str) -> Check:
    topics = {measured.probes[key].topic}
    settled = Measured(measured.pattern, measured.old, measured.new, topics)
    return next(check for check in class_result(settled, "", "", in_full=False).before.checks if check.key == key)


def held(classes: Mapping[str, Measured], findings: Sequence[Finding]) -> list[Held]:
    faulty = {finding.pattern for finding in findings if finding.confirmed}
    return [
        Held(
            pattern=name, invariant=text.invariant, checks=sum(o.state == "held" for o in classes[name].before.values())
        )
        for name, text in class_texts().items()
        if name in classes and name not in faulty and classes[name].state_before == "held"
    ]


def summary_of(result: Findings) -> str:
    sure = sum(finding.confirmed for finding in result.findings)
    unsure = len(result.findings) - sure
    if not result.ran:
        return f"No experiment could run, so nothing is cleared. Suspected from the source alone: {unsure}."
    return f"Reproduced: {sure}. Suspected, not reproduced: {unsure}. Invariants that held: {len(result.held)}."


def is_built_in(pattern: str) -> bool:
    return pattern in class_texts()
