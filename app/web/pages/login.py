from typing import Annotated, Any
from urllib.parse import quote, unquote

from fastapi import Depends, Request, Response
from starlette.concurrency import run_in_threadpool

from app.accounts import tokens
from app.accounts.errors import Refused
from app.storage.backend import Backend
from app.tools import account
from app.tools.context import Context
from app.web import first_steps, identity
from app.web.forms import Submitter, done, pages_router
from app.web.rendering import page
from app.web.visitors import Visitor, cookie, own_path, see_other, set_cookie

router = pages_router()
_SIGN_IN_SECONDS = 600


def _own_path(next: str = "/") -> str:
    return own_path(next)


Destination = Annotated[str, Depends(_own_path)]


@router.get("/login")
def choose(request: Request, context: Visitor, destination: Destination) -> Response:
    if context.signed_in:
        return see_other(destination)
    response = _sign_in_page(request, context, destination)
    # The link that signs this browser in is made elsewhere, and knows nothing of where it was going.
    set_cookie(request, response, "destination", quote(destination, safe=""), account.LINK_SECONDS)
    return response


@router.get("/login/link")
def follow_link(request: Request, context: Visitor, token: str = "") -> Response:
    """`token` may be the whole link, pasted."""
    destination = own_path(unquote(cookie(request, "destination")))
    try:
        session = account.session_from_link(context.backend, token.rpartition("token=")[2].strip())
    except Refused as refusal:
        if context.signed_in:
            return see_other(destination)
        return _sign_in_page(request, context, destination, refusal.cause)
    return _signed_in(request, session, destination)


def _sign_in_page(request: Request, context: Context, destination: str, problem: str = "") -> Response:
    values = {"providers": identity.offered(context.backend.settings), "steps": first_steps.of(context)}
    return page(request, "login", status=403 if problem else 200, destination=destination, problem=problem, **values)


@router.get("/login/{provider}")
async def begin(request: Request, context: Visitor, provider: str, destination: Destination) -> Response:
    request.scope["session"] = session = {"destination": destination}
    response = await context.backend.part(identity.Providers).begin(request, provider)
    set_cookie(request, response, "sign_in", await run_in_threadpool(_keep, context.backend, session), _SIGN_IN_SECONDS)
    return response


@router.get("/login/{provider}/callback")
async def finish(request: Request, context: Visitor, provider: str) -> Response:
    request.scope["session"] = session = await run_in_threadpool(_take, context.backend, cookie(request, "sign_in"))
    user = await context.backend.part(identity.Providers).finish(request, provider)
    return _signed_in(
        request, await run_in_threadpool(account.session_from_identity, context.backend, *user), session["destination"]
    )


@router.post("/logout")
def sign_out(request: Request, context: Submitter) -> Response:
    account.end_session(context.backend, cookie(request, "session"))
    response = done(request, "/", "You are signed out.")
    set_cookie(request, response, "session", "", 0)
    return response


def _signed_in(request: Request, session: str, destination: str) -> Response:
    response = see_other(destination)
    set_cookie(request, response, "session", session, account.SESSION_SECONDS)
    set_cookie(request, response, "destination", "", 0)
    return response


def _keep(backend: Backend, session: dict[str, Any]) -> str:
    with backend.db.write() as connection:
        return tokens.issue(connection, "sign_in", _SIGN_IN_SECONDS, data=session)


def _take(backend: Backend, secret: str) -> dict[str, Any]:
    with backend.db.write() as connection:
        token = tokens.spend(connection, "sign_in", secret)
    if token is None:
        raise Refused(cause="This browser has no sign-in under way.", next_step="Choose Sign in to start again.")
    return token.data
