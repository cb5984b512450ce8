"""/mcp/v1: streamable HTTP with no state in the process, so that any API process can answer any request."""

import json
import secrets
from contextlib import suppress
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from app.accounts import tokens
from app.accounts.errors import SignInNeeded
from app.accounts.oauth import RESOURCE_PATH
from app.api import failures
from app.api.callers import context_of
from app.api.gateway import MAX_UPLOAD_BYTES
from app.mcp import server
from app.mcp.venues import ThisServer
from app.tools.context import Context

_SESSION = "mcp-session-id"
_SMALL_BODY = 16_384


def new_manager() -> StreamableHTTPSessionManager:
    """The gateway has already checked Host and Origin."""
    return StreamableHTTPSessionManager(server.build(_venue), stateless=True, max_request_body_size=MAX_UPLOAD_BYTES)


class McpEndpoint:
    """Clients that shake hands cancel in a request of its own, which may reach another process.

    So each gets a random session id that is stored nowhere, and a cancellation is left in the database under it.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            context = await run_in_threadpool(_authenticated, request)
        except SignInNeeded as refusal:
            return await _challenge(request, refusal)(scope, receive, send)
        body = await request.body()
        message = _peek(body)
        if message.get("method") == "notifications/cancelled" and isinstance(params := message.get("params"), dict):
            await run_in_threadpool(_note_cancellation, context, _call_name(request, params.get("requestId")))
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_session(answer: Message) -> None:
            if answer["type"] == "http.response.start" and message.get("method") == "initialize":
                answer["headers"] = [*answer.get("headers", ()), (_SESSION.encode(), secrets.token_hex(16).encode())]
            await send(answer)

        return await request.app.state.mcp.handle_request(scope, receive_again, send_with_session)


def _authenticated(request: Request) -> Context:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    context = context_of(request, key=key.strip() if scheme.lower() == "bearer" else "")
    if not context.signed_in:
        raise SignInNeeded(cause="This needs a key.", next_step="")
    return context


def _challenge(request: Request, refusal: SignInNeeded) -> Response:
    origin = request.state.base_url
    next_step = f"Make one at {origin}/keys and send it as `Authorization: Bearer fsk_...`, or sign in with OAuth."
    status, _, body = failures.describe(SignInNeeded(cause=refusal.cause, next_step=next_step))
    invalid = 'error="invalid_token", ' if "authorization" in request.headers else ""
    challenge = f'Bearer {invalid}resource_metadata="{origin}/.well-known/oauth-protected-resource{RESOURCE_PATH}"'
    return JSONResponse(body, status, {"www-authenticate": challenge})


def _peek(body: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if len(body) < _SMALL_BODY and isinstance(message := json.loads(body), dict):
            return message
    return {}


def _call_name(request: Request, request_id: object) -> str | None:
    session = request.headers.get(_SESSION)
    return f"cancelled {request.state.context.tenant.id} {session} {request_id}" if session else None


def _note_cancellation(context: Context, name: str | None) -> None:
    if name:
        with context.backend.db.write() as connection:
            tokens.keep(connection, "mcp_cancel", name, 60)


def _venue(call: ServerRequestContext[Any]) -> ThisServer:
    assert call.request is not None
    context, name = call.request.state.context, _call_name(call.request, call.request_id)

    def is_cancelled() -> bool:
        with context.backend.db.read() as connection:
            return bool(name and tokens.look_up(connection, "mcp_cancel", name))

    return ThisServer(context, is_cancelled)
