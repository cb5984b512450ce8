import re
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from starlette.concurrency import run_in_threadpool

from app.accounts import tokens
from app.accounts.errors import Refused
from app.storage.backend import Backend
from app.tools import account
from app.web import identity
from app.web.rendering import page
from app.web.visitors import Submitter, Visitor, cookie, see_other, set_cookie

router = APIRouter(include_in_schema=False)
_SIGN_IN_SECONDS = 600


def _own_path(next: str = "/") -> str:
    return next if re.fullmatch(r"/(?![/\\])[!-~]{0,2000}", next) else "/"


Destination = Annotated[str, Depends(_own_path)]


@router.get("/login")
def choose(request: Request, context: Visitor, destination: Destination) -> Response:
    if context.signed_in:
        return see_other(destination)
    return page(request, "login", providers=identity.offered(context.backend.settings), destination=destination)


@router.get("/login/link")
def follow_link(request: Request, context: Visitor, token: str = "") -> Response:
    return _signed_in(request, account.session_from_link(context.backend, token), "/")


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
    response = see_other("/")
    set_cookie(request, response, "session", "", 0)
    return response


def _signed_in(request: Request, session: str, destination: str) -> Response:
    response = see_other(destination)
    set_cookie(request, response, "session", session, account.SESSION_SECONDS)
    return response


def _keep(backend: Backend, session: dict[str, Any]) -> str:
    with backend.db.write() as connection:
        return tokens.issue(connection, "sign_in", _SIGN_IN_SECONDS, data=session)


def _take(backend: Backend, secret: str) -> dict[str, Any]:
    with backend.db.write() as connection:
        token = tokens.spend(connection, "sign_in", secret)
    if token is None:
        raise Refused(cause="This browser has no sign-in under way.", next_step="Start again at /login.")
    return token.data
