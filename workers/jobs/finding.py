"""Searches and repairs as their callers want them: redacted, each with a run for its receipt."""

from collections.abc import Callable
from typing import Any

from app.runs import records
from app.runs.records import Run
from app.runs.redact import Redactor
from workers.jobs.find import Search
from workers.jobs.findings import Finding, Findings
from workers.jobs.fix import Attempt, Repair
from workers.jobs.proving import ProofSummary, summarise

_OWN_WORDS = frozenset({"pattern", "severity", "state", "verdict", "invariant", "source", "method", "engine", "file"})


class FixSummary(ProofSummary):
    """What `twinproof fix --json` prints, and the result of a `fix` job."""

    diff: str
    """Empty unless the verdict is `proven`. It is not redacted, since it has to apply."""
    summary: str
    strategy: str
    instructions: str
    attempts: list[Attempt]
    faults: list[Finding]
    applied: bool = False


def search_run(
    tenant_id: str, search: Search, url_of: Callable[[str], str], *, hosted: bool = False
) -> tuple[Findings, Run, dict[str, Any]]:
    redactor = Redactor(search.secrets)
    result = Findings.model_validate(redactor.data(search.result.model_dump(mode="json"), _OWN_WORDS))
    reproduced = [finding for finding in result.findings if finding.confirmed]
    verdict = "faults_found" if reproduced else "none_reproduced" if result.ran else "not_run"
    run = Run(
        tenant_id=tenant_id,
        kind="find",
        title=reproduced[0].title if reproduced else "Search for faults",
        verdict=verdict,
        reason=result.summary,
        summary={
            "pattern": reproduced[0].pattern if reproduced else None,
            "findings": len(result.findings),
            "patterns": [each.pattern for each in reproduced],
        },
        seconds=result.seconds,
    )
    result.run_id, result.receipt_url = run.id, url_of(run.id)
    for number, finding in enumerate(result.findings, 1):
        finding.receipt_url = f"{result.receipt_url}#finding-{number}"
    timelines = {
        name: redactor.data(check.model_dump(mode="json"), _OWN_WORDS) for name, check in search.timelines.items()
    }
    shown = result.model_dump(mode="json", exclude={"draft_manifest"})
    for each in shown["findings"] if hosted else []:
        # A summary quotes the source, and a hosted receipt is public by link.
        each["summary"] = ""
    return result, run, {"search": shown, "timelines": timelines}


def repair_run(tenant_id: str, repair: Repair, url_of: Callable[[str], str]) -> tuple[FixSummary, Run, dict[str, Any]]:
    redactor = Redactor(repair.secrets)
    report = redactor.report(repair.report)
    run, evidence = records.proof_run(tenant_id, report)
    words = {
        "summary": repair.summary,
        "instructions": repair.instructions,
        "attempts": [attempt.model_dump() for attempt in repair.attempts],
        "faults": [finding.model_dump() for finding in repair.findings],
    }
    proof = summarise(report, run.id, url_of(run.id)).model_dump()
    summary = FixSummary(**proof, **redactor.data(words, _OWN_WORDS), diff=repair.diff, strategy=repair.strategy)
    return summary, run, evidence
