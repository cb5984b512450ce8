"""How every form behaves: it is carried out once, it ends in a redirect, and a mistake leads back to it.

What came of a form is kept for ten minutes, sealed with a secret that only its sender has, since it may hold a new key.
"""

import base64
import hashlib
import secrets
import time
from collections.abc import Callable, Coroutine
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any
from urllib.parse import urlsplit

import orjson
from cryptography.fernet import Fernet
from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from app.accounts import tokens
from app.accounts.errors import Refused
from app.accounts.tenants import digest
from app.errors import BadInput, TwinproofError
from app.storage.backend import Backend
from app.storage.errors import Unavailable
from app.tools.context import Context
from app.web.visitors import Member, cookie, csrf_token, own_path, see_other, set_cookie

_KEPT_SECONDS = 600
_WAIT_SECONDS = 30
_PLUMBING = ("csrf", "once", "back")
_PROBLEMS = {
    "missing": "is missing",
    "string_too_short": "is missing",
    "string_too_long": "is too long",
    "string_pattern_mismatch": "holds a control character",
}


@dataclass(frozen=True)
class Notice:
    """Shown once, on the page that a form leads to."""

    text: str
    tone: str = "good"
    at: str = ""
    """The id of the section that shows it. By default it is at the top."""
    secret: str = ""
    typed: dict[str, str] = field(default_factory=dict)


class _Repeated(Exception):
    """The same form is being carried out, or was."""


def done(request: Request, location: str, text: str, *, secret: str = "") -> Response:
    request.state.notice = Notice(text, at=urlsplit(location).fragment, secret=secret)
    return see_other(location)


def waiting_notice(request: Request) -> Notice | None:
    """The page that shows it calls `clear_notice`. A live update in another tab must not."""
    secret = "" if "x-live-update" in request.headers else cookie(request, "notice")
    outcome = _outcome(request.app.state.backend, secret) if secret else None
    if outcome and outcome["notice"] and urlsplit(outcome["location"]).path == request.url.path:
        return Notice(**outcome["notice"])
    return None


def clear_notice(request: Request, response: Response) -> None:
    set_cookie(request, response, "notice", "", 0)


def in_plain_words(error: RequestValidationError) -> BadInput:
    first = error.errors()[0]
    problem = _PROBLEMS.get(first["type"], "is not a value that can be used")
    return BadInput(cause=f"The {str(first['loc'][-1])[:40].replace('_', ' ')} {problem}.", next_step="")


def _own_form(request: Request, context: Member) -> Context:
    expected, shown = csrf_token(request, context), request.state.fields.get("csrf", "")
    if not _is_from_here(request):
        raise Refused(cause="That form came from another site, so nothing was done.", next_step="")
    if not (expected and secrets.compare_digest(shown.encode(), expected.encode())):
        raise Refused(cause="That page was out of date, so nothing was done.", next_step="Please try once more.")
    with context.backend.db.write() as connection:
        if not tokens.claim(connection, "form", request.state.form_secret, _KEPT_SECONDS):
            raise _Repeated
    return context


Submitter = Annotated[Context, Depends(_own_form)]
"""A member who sent a form from one of our pages. Every POST takes this."""


class _FormRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        carry_out = super().get_route_handler()

        async def handle(request: Request) -> Response:
            return await (_submitted(request, carry_out) if request.method == "POST" else carry_out(request))

        return handle


def pages_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, include_in_schema=False, route_class=_FormRoute)


async def _submitted(request: Request, carry_out: Callable[[Request], Coroutine[Any, Any, Response]]) -> Response:
    backend, state = request.app.state.backend, request.state
    state.fields = fields = {name: value for name, value in (await request.form()).items() if isinstance(value, str)}
    once = fields.get("once") or secrets.token_hex(16)
    state.form_secret, state.notice = digest(repr((once, request.url.path, request.url.query, fields))), None
    try:
        # Before the session is looked at, since the first copy may have ended it.
        if await run_in_threadpool(_outcome, backend, state.form_secret) is not None:
            raise _Repeated
        response = await carry_out(request)
    except _Repeated:
        outcome = await run_in_threadpool(_awaited, backend, state.form_secret)
        return _with_notice(request, see_other(outcome["location"]), outcome)
    except (TwinproofError, RequestValidationError) as error:
        back = own_path(fields.get("back", ""), "")
        if not hasattr(state, "context"):  # The caller was turned away, and must cost no write.
            raise
        if not (back and _is_from_here(request)) or isinstance(error, Unavailable):
            await run_in_threadpool(_forget, backend, state.form_secret)
            raise
        typed = {name: value[:4000] for name, value in list(fields.items())[:10] if name not in _PLUMBING}
        ours = in_plain_words(error) if isinstance(error, RequestValidationError) else error
        response, state.notice = see_other(back), Notice(str(ours), "bad", urlsplit(back).fragment, typed=typed)
    outcome = {"location": response.headers["location"], "notice": state.notice and asdict(state.notice)}
    await run_in_threadpool(_keep, backend, state.form_secret, outcome)
    return _with_notice(request, response, outcome)


def _with_notice(request: Request, response: Response, outcome: dict[str, Any]) -> Response:
    if outcome["notice"]:
        set_cookie(request, response, "notice", request.state.form_secret, 60)
    return response


def _is_from_here(request: Request) -> bool:
    return bool(request.headers.get("origin", request.state.base_url) == request.state.base_url)


def _seal(secret: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"seal {secret}".encode()).digest()))


def _keep(backend: Backend, secret: str, outcome: dict[str, Any]) -> None:
    sealed = {"sealed": _seal(secret).encrypt(orjson.dumps(outcome)).decode()}
    with backend.db.write() as connection:
        tokens.keep(connection, "form", secret, _KEPT_SECONDS, data=sealed)


def _forget(backend: Backend, secret: str) -> None:
    with backend.db.write() as connection:
        tokens.spend(connection, "form", secret)


def _outcome(backend: Backend, secret: str) -> dict[str, Any] | None:
    """Empty while the form is being carried out."""
    with backend.db.read() as connection:
        found = tokens.look_up(connection, "form", secret)
    return found and found.data and orjson.loads(_seal(secret).decrypt(found.data["sealed"]))


def _awaited(backend: Backend, secret: str) -> dict[str, Any]:
    give_up_at = time.monotonic() + _WAIT_SECONDS
    while (outcome := _outcome(backend, secret)) == {} and time.monotonic() < give_up_at:
        time.sleep(0.05)
    if not outcome:
        raise Unavailable(cause="That form was sent twice, and the first has not ended.", next_step="Go back and look.")
    return outcome
