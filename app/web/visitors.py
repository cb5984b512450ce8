"""Who is at the browser."""

import re
import secrets
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from app.accounts.tenants import digest
from app.api.callers import context_of
from app.tools.context import Context

# For the pages of a local server, which work without a session. Host and Origin checks keep other sites from it.
_PROCESS_SECRET = secrets.token_hex(32)


def cookie_name(request: Request, purpose: str) -> str:
    secure = request.state.base_url.startswith("https:")
    return f"{'__Host-' if secure else ''}twinproof_{purpose}"


def cookie(request: Request, purpose: str) -> str:
    return request.cookies.get(cookie_name(request, purpose), "")


def set_cookie(request: Request, response: Response, purpose: str, value: str, seconds: int) -> None:
    name = cookie_name(request, purpose)
    response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="lax", secure=name.startswith("__Host-"))


def csrf_token(request: Request, context: Context) -> str | None:
    """None for a visitor who is shown no forms."""
    if context.signed_in:
        return digest(f"csrf:{session}") if (session := cookie(request, "session")) else None
    return None if context.hosted else _PROCESS_SECRET


def own_path(path: str, otherwise: str = "/") -> str:
    return path if re.fullmatch(r"/(?![/\\])[!-~]{0,4000}", path) else otherwise


def this_page(request: Request) -> str:
    return f"{request.url.path}?{request.url.query}".rstrip("?")


def see_other(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


def _visitor(request: Request) -> Context:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return context_of(request, key=key if scheme.lower() == "bearer" else "", session=cookie(request, "session"))


Visitor = Annotated[Context, Depends(_visitor)]
"""Anyone."""


def signed_in(request: Request, context: Visitor) -> Context:
    if context.signed_in:
        return context
    back = this_page(request) if request.method == "GET" else own_path(request.state.fields.get("back", ""))
    undone = "&undone=1" if request.method == "POST" else ""
    raise HTTPException(303, "Sign in first.", {"location": f"/login?next={quote(back, safe='')}{undone}"})


def _member(request: Request, context: Visitor) -> Context:
    return signed_in(request, context) if context.hosted else context


SignedIn = Annotated[Context, Depends(signed_in)]
Member = Annotated[Context, Depends(_member)]
"""Signed in, or at a local server."""
