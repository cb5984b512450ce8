"""The whole server as one ASGI application."""

import asyncio
import pkgutil
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from app.api import failures, routes
from app.api.gateway import Gateway
from app.errors import BadInput, TwinproofError
from app.logs import request_id
from app.mcp import on_demand
from app.runs.sender import Sender
from app.storage.backend import Backend
from app.web import forms, pages, rendering
from workers.queue.embedded import EmbeddedWorkers


def routers() -> Iterator[APIRouter]:
    """Every module in app/api/routes and app/web/pages has one, called `router`."""
    yield on_demand.router
    for package in (routes, pages):
        for module in pkgutil.iter_modules(package.__path__):
            yield import_module(f"{package.__name__}.{module.name}").router


def create_app(backend: Backend) -> Gateway:
    app = FastAPI(
        title="Twinproof",
        version=version("twinproof"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_background_work,
    )
    app.state.backend = backend
    for router in routers():
        app.include_router(router)
    for kind in (TwinproofError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer_error)
    return Gateway(backend, app)


@asynccontextmanager
async def _background_work(app: FastAPI) -> AsyncIterator[None]:
    backend: Backend = app.state.backend
    workers = None if backend.settings.redis_url else backend.part(EmbeddedWorkers)
    if workers:
        workers.start()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32))
    sending = asyncio.create_task(backend.part(Sender).run())
    try:
        yield
    finally:
        sending.cancel()
        with suppress(asyncio.CancelledError):
            await sending
        if workers:
            await asyncio.to_thread(workers.stop)


def _answer_error(request: Request, error: Exception) -> Response:
    status, headers, body = failures.describe(_as_ours(error))
    if isinstance(error, HTTPException):
        status, headers = error.status_code, dict(error.headers or {})
        body |= {"detail": error.detail, "code": {404: "not_found", 413: "too_large"}.get(status, "bad_input")}
    elif body["code"] == "quota_exceeded" and request.headers.get("user-agent", "").startswith("fetchsandbox-mcp/"):
        # That client reads a 429 as "wait 20 s", and offers sign-in only on a 401.
        status = 401 if request.state.context.tenant.anonymous else 403
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api/"):
        return rendering.error_page(request, status, headers, _for_a_person(error, body["detail"]))
    return JSONResponse(body, status, headers)


def _for_a_person(error: Exception, detail: str) -> str:
    if isinstance(error, RequestValidationError):
        return forms.in_plain_words(error).cause
    missing = isinstance(error, HTTPException) and error.status_code in (404, 405)
    return "There is no page at this address." if missing else detail


def _as_ours(error: Exception) -> TwinproofError:
    if isinstance(error, TwinproofError):
        return error
    if isinstance(error, RequestValidationError):
        problems = (f"{'.'.join(map(str, each['loc']))[:100]}: {each['msg']}" for each in error.errors()[:5])
        return BadInput(cause=f"The request is invalid ({'; '.join(problems)}).", next_step="See /api/openapi.json.")
    if isinstance(error, HTTPException):
        return BadInput(cause="", next_step="See /api/openapi.json.")
    return failures.Internal(cause="Twinproof itself failed.", next_step=f"Report request {request_id.get()}.")
