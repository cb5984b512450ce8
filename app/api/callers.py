"""Who is calling. The API reads no cookie, so no web page can call it with a visitor's rights."""

from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from app.tools import account
from app.tools.context import Context

_bearer = HTTPBearer(auto_error=False, description="A key that starts with fsk_. Optional for anonymous use.")


def context_of(request: Request, *, key: str = "", session: str = "") -> Context:
    headers = request.headers
    request.state.context = context = account.identify(
        request.app.state.backend,
        base_url=request.state.base_url,
        address=request.state.address,
        key=key,
        session=session,
        path=request.scope["path"],
        machine_id=headers.get("x-twinproof-machine") or headers.get("x-mcp-session-id", ""),
    )
    return context


def _caller(request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> Context:
    return context_of(request, key=bearer.credentials if bearer else "")


def _anyone(request: Request) -> Context:
    return context_of(request)


Caller = Annotated[Context, Depends(_caller)]
Anyone = Annotated[Context, Depends(_anyone)]
"""Ignores the key, for the routes by which a caller with a stale one gets a new one."""
Limit = Annotated[int, Query(ge=1, le=500)]
DELETED = {"deleted": True}
