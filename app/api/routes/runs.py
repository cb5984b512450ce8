from typing import Annotated

from fastapi import APIRouter, Body

from app.api.callers import DELETED, Caller, Limit
from app.runs.records import Visibility
from app.tools import runs
from app.tools.fields import Name
from app.tools.runs import RunDetail, RunInfo

router = APIRouter(prefix="/api/runs", tags=["runs"])


@router.get("")
def list_runs(
    context: Caller, verdict: str = "", kind: str = "", q: str = "", before: float | None = None, limit: Limit = 50
) -> list[RunInfo]:
    """Newest first. For the next page, pass the last `created_at` as `before`."""
    return runs.list_runs(context, verdict=verdict, kind=kind, text=q[:200], before=before, limit=limit)


@router.get("/{run_id}")
def get_run(context: Caller, run_id: Name) -> RunDetail:
    """What the run's receipt shows to this caller."""
    return runs.get_run(context, run_id)


@router.patch("/{run_id}")
def set_visibility(context: Caller, run_id: Name, visibility: Annotated[Visibility, Body(embed=True)]) -> RunInfo:
    return runs.set_visibility(context, run_id, visibility)


@router.delete("/{run_id}")
def delete_run(context: Caller, run_id: Name) -> dict[str, bool]:
    runs.delete_run(context, run_id)
    return DELETED
