from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated
from urllib.parse import urlsplit

from authlib.oauth2 import OAuth2Error
from fastapi import Form, Request, Response

from app.accounts import oauth
from app.errors import BadInput
from app.settings import is_loopback
from app.tools import oauth_clients
from app.tools.context import Context
from app.web.forms import Submitter, pages_router
from app.web.rendering import page
from app.web.visitors import SignedIn, see_other

router = pages_router()


@contextmanager
def _server(request: Request, context: Context) -> Iterator[oauth.Server]:
    """Anyone can register a redirect, so a bad request is shown here instead of being sent on to it."""
    oauth_clients.learn(context, request.query_params.get("client_id", ""))
    try:
        with context.backend.db.write() as connection:
            yield oauth.Server(connection, context.base_url)
    except OAuth2Error as error:
        raise BadInput(
            cause=f"The client's request can't be used: {error.description or error.error}",
            next_step="Remove the server in the client, and add it again.",
        ) from error


@router.get("/oauth/authorize")
def ask(request: Request, context: SignedIn) -> Response:
    with _server(request, context) as server:
        grant = server.consent(request.query_params, context.tenant)
    back = urlsplit(grant.redirect_uri)
    destination = back.hostname if back.scheme.startswith("http") else f"{back.scheme}:"
    response = page(
        request,
        "consent",
        client=grant.client.name,
        publisher=urlsplit(grant.client.id).hostname,
        destination=destination,
        on_this_computer=is_loopback(back.hostname or "") or not back.scheme.startswith("http"),
    )
    # Browsers hold the redirect that answers a form to `form-action` too.
    policy = response.headers["content-security-policy"]
    response.headers["content-security-policy"] = policy.replace("form-action", f"form-action {back.scheme}:")
    return response


@router.post("/oauth/authorize")
def decide(request: Request, context: SignedIn, _: Submitter, approve: Annotated[bool, Form()]) -> Response:
    with _server(request, context) as server:
        return see_other(server.authorize(request.query_params, context.tenant, approve=approve))
