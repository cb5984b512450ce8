from typing import Any

from fastapi import APIRouter, Response

from app.api.callers import Anyone, Caller
from app.runs import signing
from app.runs.receipts import badge
from app.tools import deployed, receipts, runs
from app.tools.deployed import AppUnderTest, AppVerdict
from app.tools.fields import Name

router = APIRouter(tags=["receipts"])


@router.get(signing.KEYS_PATH)
def signing_keys(context: Anyone) -> dict[str, Any]:
    """The public keys that sign this server's receipts, as a JWK Set, newest first."""
    return signing.published_keys(context.backend)


@router.get("/runs/{run_id}/receipt.json")
def signed_receipt(context: Caller, run_id: Name) -> Response:
    """What the receipt shows to this caller, signed. `twinproof verify` needs its exact bytes."""
    return Response(receipts.signed_json(context, run_id), media_type="application/json")


@router.get("/runs/{run_id}/badge.svg", include_in_schema=False)
def verdict_badge(context: Anyone, run_id: Name) -> Response:
    return Response(badge(runs.receipt(context, run_id).run), media_type="image/svg+xml")


@router.post("/api/runs", status_code=201)
def publish_run(context: Caller, publication: receipts.Publication) -> runs.RunInfo:
    """Keep a proof or a check that the caller measured. Its verdict starts with `reported_`."""
    return receipts.accept(context, publication)


@router.post("/api/sandboxes/{sandbox_id}/verify-app")
def verify_app(context: Caller, sandbox_id: Name, app: AppUnderTest) -> AppVerdict:
    """Judge a deployed app from outside. The first answer has its settings and its ownership challenge."""
    return deployed.verify_app(context, sandbox_id, app)
