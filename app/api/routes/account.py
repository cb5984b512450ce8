from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Body
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel

from app.accounts.devices import NotApproved
from app.accounts.keys import Key, NewKey
from app.api.callers import DELETED, Anyone, Caller
from app.tools import account
from app.tools.account import Account, DeviceCode
from app.tools.fields import Name

router = APIRouter(prefix="/api", tags=["account"])


class DeviceStart(BaseModel):
    client_name: Name = "unknown"
    install_id: Name | None = None
    """The machine id, whose runs the sign-in claims."""


@router.get("/account")
def describe(context: Caller) -> Account:
    """Who the caller is, and today's use of each quota."""
    return account.describe(context)


@router.get("/account/export")
def export(context: Caller) -> StreamingResponse:
    """Everything kept about the account, as JSON Lines."""
    lines = (
        orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS)
        for record in account.export(context)
    )
    headers = {"content-disposition": 'attachment; filename="twinproof-export.jsonl"'}
    return StreamingResponse(lines, media_type="application/x-ndjson", headers=headers)


@router.delete("/account")
def delete_account(context: Caller) -> dict[str, bool]:
    account.delete_account(context)
    return DELETED


@router.get("/keys")
def list_keys(context: Caller) -> list[Key]:
    return account.list_keys(context)


@router.post("/keys", status_code=201)
def create_key(context: Caller, name: Annotated[Name, Body(embed=True)]) -> NewKey:
    """The answer is the only place where the key is ever shown."""
    return account.create_key(context, name)


@router.delete("/keys/{key_id}")
def revoke_key(context: Caller, key_id: Name) -> dict[str, bool]:
    account.revoke_key(context, key_id)
    return DELETED


@router.post("/auth/device/code")
def begin_device_sign_in(context: Anyone, start: DeviceStart | None = None) -> DeviceCode:
    start = start or DeviceStart()
    return account.begin_device_sign_in(context, start.client_name, start.install_id)


@router.post("/auth/device/token")
def redeem_device_code(context: Anyone, device_code: Annotated[Name, Body(embed=True)]) -> Any:
    """A key, once. Until then 400, with `detail.error`: authorization_pending, access_denied or expired_token."""
    try:
        key = account.redeem_device(context, device_code)
    except NotApproved as waiting:
        return JSONResponse({"detail": {"error": str(waiting)}, "error": str(waiting)}, 400)
    return {"api_key": key.api_key, "email": key.email or "the local user", "key_id": key.id}
