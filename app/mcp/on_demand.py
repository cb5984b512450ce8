"""Starts /mcp/v1 at its first request, since the MCP SDK costs a second and 25 MB that most servers never need."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

import anyio
from anyio.abc import TaskStatus
from fastapi import APIRouter, FastAPI
from starlette.types import Receive, Scope, Send

from app.accounts.oauth import RESOURCE_PATH


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with anyio.create_task_group() as tasks:
        app.state.mcp, app.state.mcp_tasks, app.state.mcp_starting = None, tasks, anyio.Lock()
        yield
        tasks.cancel_scope.cancel()


class LazyEndpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state = scope["app"].state
        if state.mcp is None:
            async with state.mcp_starting:
                if state.mcp is None:
                    manager = await anyio.to_thread.run_sync(lambda: _http().new_manager())
                    await state.mcp_tasks.start(_keep_running, manager)
                    state.mcp = manager
        await _http().McpEndpoint()(scope, receive, send)


def _http() -> Any:
    return import_module("app.mcp.http")


async def _keep_running(manager: Any, task_status: TaskStatus[None]) -> None:
    async with manager.run():
        task_status.started()
        await anyio.sleep_forever()


router = APIRouter(tags=["tools"], lifespan=lifespan)
router.add_route(RESOURCE_PATH, LazyEndpoint(), ["GET", "POST", "DELETE"], "mcp")  # type: ignore[arg-type]
