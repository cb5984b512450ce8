"""The outermost layer. It checks where a request comes from, then hands it to a sandbox or to FastAPI."""

import ipaddress
import logging
import re
import secrets
import time
from functools import lru_cache

import orjson
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.accounts.errors import Refused
from app.api import failures, twins
from app.api.metrics import REFUSED, REQUESTS
from app.errors import BadInput, TwinproofError
from app.logs import request_id
from app.runs import sandboxes
from app.runs.admission import Places
from app.runs.sandboxes import Sandbox
from app.runs.serving import TwinServer
from app.settings import is_loopback
from app.storage.backend import Backend
from app.twin.wire import Request, Response

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 2**20
MAX_UPLOAD_BYTES = 64 * 2**20
_UPLOADS = re.compile(r"/api/(proofs|sandboxes|specs)$|/api/mcp/|/mcp/")
_NEVER_A_TWINS = ("/api/sandboxes", "/api/mcp/", "/api/auth/device/", "/mcp/v1", "/oauth/")
_PROXY_HEADERS = frozenset(
    {"forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via", "cf-connecting-ip"}
)
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[a-z0-9._-]+)(:\d{1,5})?", re.IGNORECASE)
_PROBES = ("/healthz", "/readyz", "/metrics")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_DEFAULT_HEADERS = {
    b"content-security-policy": b"default-src 'none'; frame-ancestors 'none'",
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-store",
}


class Gateway:
    def __init__(self, backend: Backend, app: ASGIApp) -> None:
        self.app = app
        self.settings = backend.settings
        self.local = backend.settings.local
        self.twins = backend.part(TwinServer)
        self.places = Places(backend.settings.requests_at_once, "API requests")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        path, query = scope["raw_path"].decode("latin-1"), scope["query_string"].decode("latin-1")
        try:
            origin = self._origin(headers, for_sandbox=path.startswith("/sandbox/"))
            sandbox, path = await self._sandbox(path, query, headers)
            if sandbox:
                headers.pop("cookie", None)
                if (body := await twins.read_body(receive)) is not None:
                    request = Request(scope["method"], path, query, headers, body, sandbox.url(origin))
                    await twins.serve(self.twins, sandbox, request, receive, send)
                return None
            limit = _body_limit(path, query, headers)
            if counted := path not in _PROBES:
                self.places.take()
        except TwinproofError as error:
            return await _refuse(send, error)
        scope["state"] = {**scope.get("state", {}), "base_url": origin, "address": _network_of(scope)}
        if not counted:
            return await self._application(scope, _limited(receive, limit), send)
        try:
            return await self._application(scope, self._stepping_aside(_limited(receive, limit)), send)
        finally:
            self.places.give_back()

    def _stepping_aside(self, receive: Receive) -> Receive:
        """A request holds no place while it waits for its caller, as a slow upload or an open stream does."""

        async def aside() -> Message:
            self.places.taken -= 1
            try:
                return await receive()
            finally:
                self.places.taken += 1

        return aside

    def _origin(self, headers: dict[str, str], *, for_sandbox: bool) -> str:
        if self.settings.public_url:
            return self.settings.public_url
        host = headers.get("host", "")
        if self.local:
            self._require_this_machine(host, headers, for_sandbox)
        return f"http://{host}" if _HOST.fullmatch(host) else self.settings.base_url

    def _require_this_machine(self, host: str, headers: dict[str, str], for_sandbox: bool) -> None:
        if not _names_loopback(host) or not _PROXY_HEADERS.isdisjoint(headers):
            raise Refused(
                cause="This is a local server: it answers only this machine, and not through a proxy.",
                next_step="Set TWINPROOF_PUBLIC_URL to serve others.",
            )
        origin = headers.get("origin")
        if origin is None or origin == f"http://{host}":
            return
        # A pay page has no origin, and the user's own app on another port may call its sandbox.
        if not (for_sandbox and (origin == "null" or _names_loopback(origin.partition("://")[2]))):
            raise Refused(
                cause="A local server takes no requests from other sites' pages.", next_step="Call it directly."
            )

    async def _sandbox(self, path: str, query: str, headers: dict[str, str]) -> tuple[Sandbox | None, str]:
        if path.startswith("/sandbox/"):
            sandbox_id, _, rest = path.removeprefix("/sandbox/").partition("/")
            sandbox = await self.twins.by_id(sandbox_id) if len(sandbox_id) < 80 else None
            if sandbox is None:
                raise sandboxes.not_found(sandbox_id)
            return sandbox, f"/{rest}"
        if not path.startswith(_NEVER_A_TWINS) and (keys := twins.presented_keys(headers, query)):
            return await self.twins.by_key(keys), path
        return None, path

    async def _application(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status, this_request = time.perf_counter(), 0, secrets.token_hex(8)
        request_id.set(this_request)
        added = _DEFAULT_HEADERS | {b"x-request-id": this_request.encode()}
        if self.settings.public_url.startswith("https:"):
            added[b"strict-transport-security"] = b"max-age=31536000"

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, own = message["status"], list(message.get("headers", ()))
                names = {name for name, _ in own}
                message["headers"] = own + [header for header in added.items() if header[0] not in names]
            await send(message)

        try:
            await self.app(scope, receive, send_with_headers)
        except Exception:
            log.exception("A request crashed")
        # The route's pattern, never the path or query: those hold links and codes.
        route = getattr(scope.get("route"), "path", "unknown")
        method, seconds = scope["method"] if scope["method"] in _METHODS else "OTHER", time.perf_counter() - started
        REQUESTS.labels(method, route, status).observe(seconds)
        if route not in _PROBES:
            log.info(
                "request", extra={"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
            )


@lru_cache(maxsize=64)
def _names_loopback(host: str) -> bool:
    match = _HOST.fullmatch(host)
    return bool(match and is_loopback(match[1]))


def _network_of(scope: Scope) -> str:
    """The caller's address, or for IPv6 its /64, all of which one subscriber holds."""
    host = (scope.get("client") or ("",))[0]
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        return host
    return str(address.ipv4_mapped or ipaddress.ip_network((int(address), 64), strict=False))


def _body_limit(path: str, query: str, headers: dict[str, str]) -> int:
    if "%00" in path or "%00" in query:
        raise BadInput(cause="The URL holds a NUL character.", next_step="Remove it.")
    limit = MAX_UPLOAD_BYTES if _UPLOADS.match(path) else MAX_BODY_BYTES
    if int(headers.get("content-length") or 0) > limit:
        raise failures.TooLarge(limit)
    return limit


def _limited(receive: Receive, limit: int) -> Receive:
    seen = 0

    async def counted() -> Message:
        nonlocal seen
        message = await receive()
        seen += len(message.get("body", b""))
        if seen > limit:
            # FastAPI turns any other exception from reading a body into a 400.
            raise HTTPException(413, failures.TooLarge(limit).cause)
        return message

    return counted


async def _refuse(send: Send, error: TwinproofError) -> None:
    status, headers, body = failures.describe(error)
    REFUSED.labels(error.code).inc()
    # Providers' SDKs look for an `error` object.
    body["error"] = {"type": "twinproof_error", "code": error.code, "message": body["detail"]}
    await twins.respond(send, Response(status, headers | {"content-type": "application/json"}, orjson.dumps(body)))
