from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.api.callers import Caller, Limit
from app.tools import account, jobs
from app.tools.fields import Name
from app.tools.jobs import JobInfo

router = APIRouter(prefix="/api", tags=["jobs"])


class ProofUpload(BaseModel):
    diff: str
    workspace_tar_b64: str | None = Field(None, description="The unfixed project: a gzipped tar file, in base64.")
    files: dict[str, str] | None = Field(None, description="Or the project's files by name.", max_length=5000)
    bug: str = Field("", max_length=10_000)
    scenario: Name | None = None
    seed: int | None = Field(None, ge=0, le=2**53)
    timeout_s: float = Field(300, gt=0, le=jobs.MAX_TIMEOUT_SECONDS)


class Accepted(JobInfo):
    notice: str | None


@router.post("/proofs", status_code=202)
def submit_proof(context: Caller, upload: ProofUpload) -> Accepted:
    """Queue a proof of an uploaded project. Poll the job for its result."""
    archive = jobs.archive_of(tar_b64=upload.workspace_tar_b64, files=upload.files)
    job = jobs.submit_proof_job(
        context,
        archive,
        upload.diff,
        bug=upload.bug,
        scenario=upload.scenario,
        seed=upload.seed,
        timeout=upload.timeout_s,
    )
    return Accepted(**job.model_dump(), notice=account.nudge(context))


@router.get("/jobs")
def list_jobs(context: Caller, limit: Limit = 50) -> list[JobInfo]:
    return jobs.list_jobs(context, limit=limit)


@router.get("/jobs/{job_id}")
def get_job(context: Caller, job_id: Name) -> JobInfo:
    return jobs.get_job(context, job_id)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(context: Caller, job_id: Name) -> JobInfo:
    return jobs.cancel_job(context, job_id)
