from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from app.api.routes import account as api
from app.errors import BadInput, NotFound
from app.tools import account
from app.tools.fields import Name
from app.web.rendering import page
from app.web.visitors import SignedIn, Submitter, see_other

router = APIRouter(include_in_schema=False)
Field = Annotated[Name, Form()]


@router.get("/keys")
def list_keys(request: Request, context: SignedIn) -> Response:
    return page(request, "keys", keys=account.list_keys(context), new=None)


@router.post("/keys")
def create_key(request: Request, context: Submitter, name: Field) -> Response:
    new = account.create_key(context, name)
    return page(request, "keys", keys=account.list_keys(context), new=new)


@router.post("/keys/{key_id}/revoke")
def revoke_key(context: Submitter, key_id: Name) -> Response:
    account.revoke_key(context, key_id)
    return see_other("/keys")


@router.get("/device")
def enter_code(request: Request, context: SignedIn, code: str = "") -> Response:
    try:
        return page(request, "device", pending=account.pending_device(context, code) if code else None, problem=None)
    except NotFound as error:
        return page(request, "device", status=404, pending=None, problem=str(error))


@router.post("/device")
def decide(request: Request, context: Submitter, code: Field, approve: Annotated[bool, Form()]) -> Response:
    account.decide_device(context, code, approve=approve)
    if approve:
        return page(request, "message", title="Device approved", message="Go back to your editor or terminal.")
    return page(request, "message", title="Device denied", message="It gets no access to your account.")


@router.get("/account")
def show_account(request: Request, context: SignedIn) -> Response:
    return page(request, "account", account=account.describe(context))


@router.get("/account/export")
def export(context: SignedIn) -> Response:
    return api.export(context)


@router.post("/account/delete")
def delete_account(context: Submitter, confirm: Annotated[str, Form()] = "") -> Response:
    if confirm.strip().lower() != "delete":
        raise BadInput(cause="Nothing was deleted.", next_step='Type "delete" to confirm.')
    account.delete_account(context)
    return see_other("/")
