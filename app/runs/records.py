"""Finished runs: a row for lists and verdicts, and the evidence in the blob store."""

import re
import time
import uuid
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import orjson
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from app.errors import BadInput
from app.proof.report import Report
from app.storage.backend import Backend, discard_blobs, keep_blob
from app.storage.schema import runs

Visibility = Literal["private", "link", "published"]
"""Who sees a receipt: its owner; whoever has the link, without the diff and the app's output; or them, in full."""

MAX_REPORTED = 50
MAX_KEPT_DIFF = 200_000


def new_run_id() -> str:
    return f"run_{uuid.uuid4()}"


@dataclass(frozen=True, kw_only=True)
class Run:
    id: str = field(default_factory=new_run_id)
    tenant_id: str
    kind: str
    """Names the receipt's template: `proof`, `workflow`."""
    title: str
    verdict: str
    reason: str
    sandbox_id: str | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    """The few facts that lists show and that outlive the evidence."""
    visibility: Visibility = "link"
    seconds: float = 0.0
    created_at: float = field(default_factory=time.time)
    archived_at: float | None = None


def evidence_key(run_id: str) -> str:
    return f"runs/{run_id}"


def proof_run(tenant_id: str, report: Report) -> tuple[Run, dict[str, Any]]:
    """The run and evidence of a report that is already redacted."""
    target = report.target
    run = Run(
        tenant_id=tenant_id,
        kind="proof",
        title=(report.bug.strip() or (target.title if target else "Proof of a diff"))[:300],
        verdict=report.verdict,
        reason=report.reason,
        summary={"pattern": report.pattern, "invariant": target.invariant if target else None},
        seconds=report.seconds,
    )
    return run, {"report": _stored(report)}


def check_run(tenant_id: str, report: Report) -> tuple[Run, dict[str, Any]]:
    """As `proof_run`, for a report that ran every class and was asked about none."""
    from app.gate.decision import decide

    decision = decide(report)
    if decision.verdict != "no_regression":
        report = report.model_copy(update={"verdict": decision.verdict, "reason": decision.reason})
    run = Run(
        tenant_id=tenant_id,
        kind="check",
        title=f"Check of the change since {report.stack.get('base', 'its base')[:12]}",
        verdict=decision.verdict,
        reason=decision.reason,
        summary={"patterns": [fault.pattern for fault in report.faults]},
        seconds=report.seconds,
    )
    return run, {"report": _stored(report), "decision": decision.model_dump()}


def _stored(report: Report) -> dict[str, Any]:
    return report.model_dump(mode="json") | {"diff": _abridged(report.diff)}


def _abridged(diff: str) -> str:
    """The longest files, such as lock files, keep only their first lines. The receipt's hash is of the whole diff."""
    files = re.split(r"(?m)^(?=diff |--- .*\n\+\+\+ |\*\*\* \w+ File: )", diff)
    excess = len(diff) - MAX_KEPT_DIFF
    for place in sorted(range(len(files)), key=lambda place: -len(files[place])):
        if excess <= 0 or len(whole := files[place]) < 500:
            break
        head = "".join(whole[:400].splitlines(keepends=True)[:2]).rstrip("\n")
        files[place] = f"{head}\n@@ {len(whole) - len(head):,} characters are left out of this receipt\n"
        excess -= len(whole) - len(files[place])
    return "".join(files) if excess <= 0 else "".join(files)[:MAX_KEPT_DIFF] + "\n@@ The rest is left out\n"


def stage_evidence(backend: Backend, run: Run, evidence: dict[str, Any]) -> None:
    backend.stage_blob(evidence_key(run.id), _packed(evidence))


def insert_run(connection: Connection, run: Run) -> None:
    connection.execute(insert(runs), asdict(run))
    keep_blob(connection, evidence_key(run.id))


def save(backend: Backend, run: Run, evidence: dict[str, Any]) -> None:
    """Store a run whose evidence is already redacted."""
    stage_evidence(backend, run, evidence)
    with backend.db.write() as connection:
        insert_run(connection, run)


def find(backend: Backend, run_id: str) -> Run | None:
    return next(iter(search(backend, runs.c.id == run_id, limit=1)), None)


def search(backend: Backend, *conditions: ColumnElement[bool], limit: int | None = 50) -> list[Run]:
    """Newest first."""
    query = select(runs).where(*conditions).order_by(runs.c.created_at.desc()).limit(limit)
    with backend.db.read() as connection:
        return [Run(**row) for row in connection.execute(query).mappings()]


def count(backend: Backend, *conditions: ColumnElement[bool]) -> int:
    with backend.db.read() as connection:
        return connection.execute(select(func.count()).select_from(runs).where(*conditions)).scalar_one()


def evidence(backend: Backend, run: Run) -> dict[str, Any] | None:
    """None once it is archived."""
    data = None if run.archived_at else backend.blobs.get(evidence_key(run.id))
    return None if data is None else orjson.loads(zlib.decompress(data))


def attach_reported(backend: Backend, run: Run, entry: dict[str, Any]) -> None:
    """Add redacted material that the caller reported. The receipt marks it so, and the verdict stays."""
    with backend.db.write() as connection:
        live = select(runs.c.id).where(runs.c.id == run.id, runs.c.archived_at.is_(None)).with_for_update()
        stored = evidence(backend, run) if connection.scalar(live) else None
        if stored is None or len(stored.setdefault("reported", [])) >= MAX_REPORTED:
            raise BadInput(
                cause=f"This receipt is archived, or has its limit of {MAX_REPORTED} attachments.",
                next_step="Run it again and attach to the new receipt.",
            )
        if entry in stored["reported"]:
            return
        stored["reported"].append(entry)
        backend.blobs.put(evidence_key(run.id), _packed(stored))


def set_visibility(backend: Backend, run: Run, visibility: Visibility) -> None:
    with backend.db.write() as connection:
        connection.execute(update(runs).where(runs.c.id == run.id).values(visibility=visibility))


def remove(backend: Backend, run: Run) -> None:
    with backend.db.write() as connection:
        connection.execute(delete(runs).where(runs.c.id == run.id))
        discard_blobs(connection, [evidence_key(run.id)])
    receipt_file(backend, run.id).unlink(missing_ok=True)
    backend.sweep_blobs()


def receipt_file(backend: Backend, run_id: str) -> Path:
    return backend.settings.home / "runs" / f"{run_id}.html"


def _packed(evidence: dict[str, Any]) -> bytes:
    return zlib.compress(orjson.dumps(evidence), 1)
