from typing import Annotated
from urllib.parse import urlencode

from fastapi import Form, Request, Response

from app.api.routes import account as api
from app.errors import BadInput, NotFound
from app.tools import account
from app.tools.fields import Name
from app.web.forms import Submitter, done, pages_router
from app.web.rendering import page
from app.web.visitors import SignedIn, see_other, set_cookie

router = pages_router()
Field = Annotated[Name, Form()]


@router.get("/keys")
def list_keys(request: Request, context: SignedIn) -> Response:
    return page(request, "keys", keys=account.list_keys(context))


@router.post("/keys")
def create_key(request: Request, context: Submitter, name: Field) -> Response:
    new = account.create_key(context, name)
    return done(request, "/keys", f"{new.name} is ready. Copy it now: it is not shown again.", secret=new.api_key)


@router.post("/keys/{key_id}/revoke")
def revoke_key(request: Request, context: Submitter, key_id: Name) -> Response:
    account.revoke_key(context, key_id)
    return done(request, "/keys", "The key is revoked.")


@router.get("/device")
def enter_code(request: Request, context: SignedIn, code: str = "") -> Response:
    if code and (approved := account.device_decision(context, code)) is not None:
        if approved:
            return page(request, "message", title="Device approved", message="Go back to your editor or terminal.")
        return page(request, "message", title="Device denied", message="It gets no access to your account.")
    try:
        pending = account.pending_device(context, code) if code else None
    except NotFound as error:
        return page(request, "device", status=404, pending=None, code=code, problem=str(error))
    return page(request, "device", pending=pending, code=code, problem=None)


@router.post("/device")
def decide(context: Submitter, code: Field, approve: Annotated[bool, Form()]) -> Response:
    account.decide_device(context, code, approve=approve)
    return see_other(f"/device?{urlencode({'code': code})}")


@router.get("/account")
def show_account(request: Request, context: SignedIn) -> Response:
    return page(request, "account", account=account.describe(context))


@router.get("/account/export")
def export(context: SignedIn) -> Response:
    return api.export(context)


@router.post("/account/delete")
def delete_account(request: Request, context: Submitter, confirm: Annotated[str, Form()] = "") -> Response:
    if confirm.strip().lower() != "delete":
        raise BadInput(cause="Nothing was deleted.", next_step="Type the word delete to confirm.")
    account.delete_account(context)
    response = done(request, "/", "Your account is deleted, with its keys, sandboxes, runs and receipts.")
    set_cookie(request, response, "session", "", 0)
    return response
