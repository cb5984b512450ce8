from datetime import date
from typing import Annotated

from core.auth import Worker, current_worker
from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

router = APIRouter(prefix="/me/hours")


class Shift(BaseModel):
    site: str
    hours: float = Field(gt=0, le=16)
    day: date = Field(default_factory=date.today)


SHIFTS: dict[str, list[Shift]] = {}


@router.get("")
def my_hours(worker: Annotated[Worker, Depends(current_worker)]):
    shifts = SHIFTS.get(worker.id, [])
    return {"shifts": shifts, "total_hours": sum(s.hours for s in shifts)}


@router.post("", status_code=201)
def log_shift(shift: Shift, worker: Annotated[Worker, Depends(current_worker)]):
    SHIFTS.setdefault(worker.id, []).append(shift)
    return shift
