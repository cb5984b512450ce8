"""prove_fix: the one tool that can go green."""

from pathlib import Path
from typing import Any

from pydantic import Field

from app.errors import BadInput
from app.guide.symptoms import class_of_scenario
from app.progress import Progress
from app.proof.report import Difference, State, Verdict
from app.runs.verdicts import wording
from app.tools import jobs, proofs
from app.tools.agent.tool import Answer, Call, ProjectArguments, ProjectTool, call, name_field, text_field
from app.tools.context import Context
from app.tools.jobs import JobInfo
from workers.jobs.proving import ProofSummary

MOST_ITEMS = 5
_LONGEST_ITEM = 400
_ADVICE = {
    "proven": "Apply the diff if you haven't, and share the receipt.",
    "proven_declared": "You may report that the check you declared fails before the diff and passes after, and that no"
    " law broke. Don't call it proven: nothing but you says that the new value is the right one.",
}


class Fix(ProjectArguments):
    diff: str = Field("", description="The fix as a unified diff, not yet applied to the project. Needed, or `base`.")
    base: str = name_field(
        "Instead of `diff`, if the fix is already in `path`: the git ref before it, such as HEAD. On this machine only."
    )
    bug: str = text_field("The symptom, in the user's own words. It selects the failure class.")
    scenario: str = name_field("Or a failure class, or a scenario that stands for one.")
    check: str = Field("", max_length=65_536, description="An earlier answer's `offered_check`, or your own.")
    sandbox_id: str = name_field("Accepted and not used: a proof makes twins of its own.")


class Judged(Answer):
    verdict: Verdict
    green_allowed: bool
    pattern: str | None
    reason: str
    before: State
    after: State
    message_for_user: str
    receipt_url: str
    run_id: str
    differences: list[Difference]
    history: str
    changes: list[str]
    offered_check: str | None
    broken_controls: list[str]
    findings: list[str]
    not_checked: list[str]
    draft_manifest: str | None
    output: dict[str, str]
    engine: str


def few(items: list[str]) -> list[str]:
    more = [f"{len(items) - MOST_ITEMS} more are on the receipt."] if len(items) > MOST_ITEMS else []
    return [item[:_LONGEST_ITEM] for item in items[:MOST_ITEMS]] + more


def _require_one_fix(given: Fix) -> None:
    if bool(given.diff) == bool(given.base):
        raise BadInput(cause="The fix is missing, or given twice.", next_step="Give `diff` or `base`, not both.")


def _run_here(context: Context, given: Fix, folder: Path, progress: Progress) -> ProofSummary:
    _require_one_fix(given)
    asked: dict[str, Any] = {"bug": given.bug, "scenario": given.scenario or None, "check": given.check}
    if given.base:
        return proofs.prove_since(context, folder, given.base, progress=progress, **asked)
    return proofs.prove_folder(context, folder, given.diff, progress=progress, **asked)


def _submit(context: Context, given: Fix, archive: bytes) -> JobInfo:
    _require_one_fix(given)
    if given.base:
        raise BadInput(cause="A server has no git history, so it takes no `base`.", next_step="Send `diff` instead.")
    scenario = class_of_scenario(given.scenario) if given.scenario else None
    return jobs.submit_proof_job(
        context, archive, given.diff, bug=given.bug, scenario=scenario, check=given.check, timeout=given.timeout_s
    )


def reference_for(pattern: str | None) -> list[Call]:
    from app.reference import PATTERNS

    known = pattern in PATTERNS
    return [call("verify_behavior", "See a handler that holds.", bug_pattern_id=pattern)] if known else []


def present(result: dict[str, Any]) -> Judged:
    proof = ProofSummary.model_validate(result)
    advice = _ADVICE.get(proof.verdict, "Don't report it as fixed.")
    again = "If the change shown is the fix, prove it with this check and the same project, diff and bug."
    actions = [call("prove_fix", again, check=proof.offered_check)] if proof.offered_check else []
    shortened = {name: few(result[name]) for name in ("broken_controls", "findings", "not_checked")}
    return Judged.model_validate(
        result
        | shortened
        | {
            "differences": proof.differences[:MOST_ITEMS],
            "message_for_user": f"{wording(proof.verdict).label}. {proof.reason} Receipt: {proof.receipt_url}",
            "next_step": f"{advice} {proof.next_step}".strip(),
            "next_actions": reference_for(proof.pattern) if proof.verdict == "not_fixed" else actions,
            "history": proof.history,
            "offered_check": proof.offered_check,
            "changes": few([f"{'Material' if each.material else 'Minor'}: {each.text}" for each in proof.changes]),
        }
    )


PROVE_FIX = ProjectTool(
    name="prove_fix",
    title="Prove a fix",
    description="Boot the user's app before and after a diff, against twins of its providers, and inject the failure."
    " Call it on the unfixed project, or give `base`."
    " Say that a bug is fixed only if `green_allowed` is true. It changes no file.",
    arguments=Fix,
    answer=Judged,
    job_kind="prove",
    run_here=_run_here,
    submit=_submit,
    present=present,
    read_only=True,
)
