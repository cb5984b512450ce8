"""Finished runs and their receipts."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, or_

from app.errors import NotFound
from app.runs import receipts, records, sandboxes
from app.runs.records import Run, Visibility
from app.runs.redact import Redactor
from app.storage.schema import runs
from app.tools.context import Context


class RunInfo(BaseModel):
    id: str
    kind: str
    title: str
    verdict: str
    green_allowed: bool
    reason: str
    summary: dict[str, Any]
    visibility: Visibility
    seconds: float
    created_at: float
    archived_at: float | None
    receipt_url: str


class RunDetail(RunInfo):
    evidence: dict[str, Any] | None


@dataclass(frozen=True)
class Receipt:
    run: Run
    evidence: dict[str, Any] | None
    """With the diff and the app's output already removed, unless `full`."""
    full: bool
    owned: bool


def info(context: Context, run: Run) -> RunInfo:
    return RunInfo(**vars(run), green_allowed=run.verdict == "proven", receipt_url=context.receipt_url(run.id))


def store(context: Context, run: Run, evidence: dict[str, Any]) -> str:
    """Keep a run of any kind, already redacted and charged. Returns its receipt's URL."""
    records.save(context.backend, run, evidence)
    if not context.base_url:
        receipts.write_file(context.backend, run, evidence)
    return context.receipt_url(run.id)


def list_runs(
    context: Context, *, verdict: str = "", kind: str = "", text: str = "", before: float | None = None, limit: int = 50
) -> list[RunInfo]:
    conditions: list[ColumnElement[bool]] = [context.mine(runs)]
    conditions += [column == value for column, value in ((runs.c.verdict, verdict), (runs.c.kind, kind)) if value]
    conditions += [_mentions(word) for word in text.split()[:20]]
    if before is not None:
        conditions.append(runs.c.created_at < before)
    return [info(context, run) for run in records.search(context.backend, *conditions, limit=limit)]


def _mentions(word: str) -> ColumnElement[bool]:
    """A receipt's link stands for its id."""
    word = re.sub(r".*(run_[0-9a-f-]{36}).*", r"\1", word)
    facts = [runs.c.summary[name].as_string() for name in ("workflow", "scenario", "pattern", "patterns")]
    texts = [*runs.c["id", "sandbox_id", "kind", "title", "verdict", "reason"], *facts]
    return or_(*(text.icontains(word, autoescape=True) for text in texts))


def runs_behind_link(context: Context, sandbox_id: str) -> list[RunInfo]:
    """What `/runs/<sandbox id>` shows. Clients build that link themselves, so it needs no key."""
    visible = (runs.c.visibility != "private") | context.mine(runs)
    found = records.search(context.backend, runs.c.sandbox_id == sandbox_id, visible, limit=100)
    if not found and sandboxes.find(context.backend, sandbox_id) is None:
        raise _not_found()
    return [info(context, run) for run in found]


def receipt(context: Context, run_id: str, *, sandbox_id: str | None = None) -> Receipt:
    run = records.find(context.backend, run_id)
    if run is None or sandbox_id not in (None, run.sandbox_id):
        raise _not_found()
    owned = context.tenant.owns(run.tenant_id)
    if run.visibility == "private" and not owned:
        raise _not_found()
    full = owned or run.visibility == "published"
    evidence = records.evidence(context.backend, run)
    if evidence and "report" in evidence and not full:
        evidence["report"] |= {"diff": "", "output": {}, "draft_manifest": None}
    return Receipt(run, evidence, full, owned)


def get_run(context: Context, run_id: str) -> RunDetail:
    found = receipt(context, run_id)
    return RunDetail(**info(context, found.run).model_dump(), evidence=found.evidence)


def set_visibility(context: Context, run_id: str, visibility: Visibility) -> RunInfo:
    records.set_visibility(context.backend, _owned(context, run_id), visibility)
    return info(context, _owned(context, run_id))


def delete_run(context: Context, run_id: str) -> None:
    records.remove(context.backend, _owned(context, run_id))


def attach_reported(context: Context, sandbox_id: str | None, run_id: str, entry: dict[str, Any]) -> RunInfo:
    """Add the caller's own account of a sandbox's run to its receipt, redacted and marked as theirs."""
    run = records.find(context.backend, run_id)
    if run is None or run.sandbox_id != sandbox_id or not context.tenant.may_use(run.tenant_id):
        raise _not_found()
    records.attach_reported(context.backend, run, Redactor([sandbox_id or ""]).data(entry))
    if not context.base_url and (evidence := records.evidence(context.backend, run)):
        receipts.write_file(context.backend, run, evidence)
    return info(context, run)


def _owned(context: Context, run_id: str) -> Run:
    run = records.find(context.backend, run_id)
    if run is None or not context.tenant.owns(run.tenant_id):
        raise _not_found()
    return run


def _not_found() -> NotFound:
    return NotFound(
        cause="There is no such receipt.", next_step="Check the link. Its owner may have unpublished or deleted it."
    )
