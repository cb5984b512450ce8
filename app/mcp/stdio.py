"""`twinproof mcp`: the server on standard input and output."""

import os
import select
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import anyio
import uvicorn
from mcp.server.stdio import stdio_server
from starlette.types import ASGIApp

from app.api import connections
from app.mcp import server
from app.mcp.server import Venue
from app.mcp.venues import AnotherServer, ThisMachine
from app.settings import Settings
from app.storage.backend import Backend
from app.tools.context import local_context
from app.tools.remote import Remote
from workers.jobs.warm import WARM_TREES

USUAL_PORT = 8788
_WIND_DOWN_SECONDS = 10
_HEAD_START_SECONDS = 3


def serve(make_app: Callable[[Backend], ASGIApp]) -> None:
    """`make_app` makes the HTTP server that sandboxes need."""
    remote = Remote.configured()
    if remote:
        return _speak(AnotherServer(remote))
    with _listener() as listener:
        settings = Settings.from_env(host="127.0.0.1", port=listener.getsockname()[1], public_url="", workers=0)
        with (
            local_context(settings) as context,
            _sandboxes_served(lambda: make_app(context.backend), listener),
            WARM_TREES.open(),
        ):
            return _speak(ThisMachine(context))


def _speak(venue: Venue) -> None:
    async def speak() -> None:
        mcp = server.build(lambda request: venue)
        async with stdio_server() as (reading, writing):
            await mcp.run(reading, writing, mcp.create_initialization_options())

    anyio.run(speak)
    # Calls that the client left behind were told to stop, and are taking their containers down.
    for thread in threading.enumerate():
        if thread.name.startswith("AnyIO worker"):
            thread.join(_WIND_DOWN_SECONDS)


def _listener() -> socket.socket:
    """The same port each time if it is free, since apps keep a sandbox's URL."""
    port = Settings.from_env().port if os.environ.get("TWINPROOF_PORT") else USUAL_PORT
    try:
        return socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError):
        return socket.create_server(("127.0.0.1", 0))


@contextmanager
def _sandboxes_served(make_app: Callable[[], ASGIApp], listener: socket.socket) -> Iterator[None]:
    """A local server, so that sandboxes' URLs answer and their webhooks leave."""
    web = uvicorn.Server(connections.config(make_app, factory=True, timeout_graceful_shutdown=1))

    def run() -> None:
        # Loading it would hold up the first answers, so it lets them go ahead unless somebody connects.
        for _ in range(_HEAD_START_SECONDS * 20):
            if web.should_exit:
                return
            if select.select([listener], [], [], 0.05)[0]:
                break
        web.run([listener])

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        web.should_exit = True
        thread.join(_WIND_DOWN_SECONDS)
