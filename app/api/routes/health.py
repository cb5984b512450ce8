import secrets
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from app.accounts.errors import SignInNeeded
from app.api import metrics
from app.storage.errors import Unavailable
from app.tools import health

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz")
def ready(request: Request) -> Response:
    """503 without the database or the blob store. Without Redis, requests are still served and jobs wait."""
    checks = health.checks(request.app.state.backend)
    usable = checks["database"] and checks["blobs"]
    status = "ok" if all(checks.values()) else "degraded" if usable else "unavailable"
    return JSONResponse({"status": status, "checks": checks}, 200 if usable else 503)


@router.get("/metrics", include_in_schema=False)
def prometheus(request: Request) -> Response:
    backend = request.app.state.backend
    token = backend.settings.metrics_token
    shown = request.headers.get("authorization", "").encode()
    if not (secrets.compare_digest(shown, f"Bearer {token}".encode()) if token else backend.settings.local):
        raise SignInNeeded(
            cause="Metrics need a token.", next_step="Set TWINPROOF_METRICS_TOKEN, and send it as a bearer token."
        )
    with suppress(Unavailable):
        counts, waited = health.queue_figures(backend)
        metrics.OLDEST_QUEUED.set(waited)
        for status, count in counts.items():
            metrics.JOBS.labels(status).set(count)
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
