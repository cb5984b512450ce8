"""find_bugs and fix_bug."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from app.guide.catalogue import class_texts
from app.progress import Progress
from app.tools.agent import proving
from app.tools.agent.proving import Judged, few
from app.tools.agent.tool import Answer, ProjectArguments, ProjectTool, call, name_field, text_field
from app.tools.context import Context
from app.tools.jobs import JobInfo

if TYPE_CHECKING:  # These import the engine, which listing the tools must not wait for.
    from workers.jobs.finding import FixSummary
    from workers.jobs.findings import Findings

MOST_FINDINGS = 15
_SPEC = "Accepted and not used: the providers are read from the source."


class Search(ProjectArguments):
    spec: str = name_field(_SPEC)


class Bug(BaseModel):
    pattern: str
    title: str
    file: str
    line: int
    confirmed: bool
    severity: str
    summary: str
    fix_arguments: dict[str, str]


class Found(Answer):
    summary: str
    ran: bool
    findings: list[Bug]
    total: int
    questions: list[str]
    held: list[str]
    not_checked: list[str]
    draft_manifest: str | None
    receipt_url: str
    engine: str


def _find_here(context: Context, given: Search, folder: Path, progress: Progress) -> "Findings":
    from app.tools import findings

    return findings.find_in_folder(context, folder, progress=progress)


def _submit_find(context: Context, given: Search, archive: bytes) -> JobInfo:
    from app.tools import findings

    return findings.submit_find_job(context, archive, timeout=given.timeout_s)


def _present_findings(result: dict[str, Any]) -> Found:
    from workers.jobs.findings import Findings

    found = Findings.model_validate(result)
    fixable = [one for one in found.findings if one.confirmed and one.fix_arguments]
    if fixable:
        next_step = "Call fix_bug with a finding's fix_arguments, on the same project."
    elif found.ran:
        next_step = "Nothing was reproduced. Tell the user the suspicions, the questions, and what was not checked."
    else:
        next_step = "The app was not measured, so don't call it clean. See not_checked and draft_manifest."
    return Found(
        **found.model_dump(include={"summary", "ran", "questions", "draft_manifest", "receipt_url", "engine"}),
        findings=[Bug(**one.model_dump()) for one in found.findings[:MOST_FINDINGS]],
        total=len(found.findings),
        held=[one.pattern for one in found.held],
        not_checked=few(found.not_checked),
        next_step=next_step,
        next_actions=[call("fix_bug", one.title, **one.fix_arguments) for one in fixable[:3]],
    )


class Repair(ProjectArguments):
    bug: str = text_field("The symptom, or `fix_arguments.bug` of a finding.", required=True)
    fix_pattern: str = text_field("A failure class, a strategy, or the fix_pattern that guide gave.")
    spec: str = name_field(_SPEC)

    @property
    def pattern(self) -> str | None:
        """Other prose is no name, and is left out: the symptom chooses then."""
        words = self.fix_pattern.strip()
        advised = next((name for name, text in class_texts().items() if text.fix == words), None)
        return advised or (words if words and " " not in words else None)


class Repaired(Judged):
    diff: str
    summary: str
    strategy: str


def _fix_here(context: Context, given: Repair, folder: Path, progress: Progress) -> "FixSummary":
    from app.tools import findings

    return findings.fix_in_folder(context, folder, given.bug, fix_pattern=given.pattern, progress=progress)


def _submit_fix(context: Context, given: Repair, archive: bytes) -> JobInfo:
    from app.tools import findings

    return findings.submit_fix_job(context, archive, given.bug, fix_pattern=given.pattern, timeout=given.timeout_s)


def _present_fix(result: dict[str, Any]) -> Repaired:
    from workers.jobs.finding import FixSummary

    fix, judged = FixSummary.model_validate(result), proving.present(result)
    if not fix.green_allowed:
        judged.next_step = f"There is no proven fix. {fix.instructions or fix.next_step}"
        judged.next_actions = proving.reference_for(fix.pattern)
    return Repaired(**judged.model_dump(), diff=fix.diff, summary=fix.summary, strategy=fix.strategy)


TOOLS: list[ProjectTool[Any]] = [
    ProjectTool(
        name="find_bugs",
        title="Find integration bugs",
        description="Read the user's app, boot it against twins of its providers, and inject every failure that"
        " applies. A finding is `confirmed` only if it was reproduced. It changes no file.",
        arguments=Search,
        answer=Found,
        job_kind="find",
        run_here=_find_here,
        submit=_submit_find,
        present=_present_findings,
        read_only=True,
    ),
    ProjectTool(
        name="fix_bug",
        title="Get a proven fix",
        description="Look for a fix to a bug and prove it. `diff` is empty unless it was proven; `next_step` then"
        " says what to write. It changes no file: you apply the diff.",
        arguments=Repair,
        answer=Repaired,
        job_kind="fix",
        run_here=_fix_here,
        submit=_submit_fix,
        present=_present_fix,
        read_only=True,
    ),
]
