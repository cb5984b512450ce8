"""`twinproof mcp`: the server on standard input and output."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO, cast

import anyio
import uvicorn
from mcp.server.stdio import stdio_server

from app.mcp import server
from app.mcp.opening import Wire
from app.mcp.server import Venue
from app.mcp.venues import AnotherServer, ThisMachine
from app.settings import Settings
from app.storage.backend import Backend
from app.tools.context import local_context
from app.tools.remote import Remote
from workers.jobs.shelf import SHELF
from workers.runtime import scratch

USUAL_PORT = 8788
_WIND_DOWN_SECONDS = 10


def serve(wire: Wire | None = None) -> None:
    wire = wire or Wire.take_standard_streams()
    remote = Remote.configured()
    if remote:
        return _speak(wire, AnotherServer(remote))
    with _listener() as listener:
        settings = Settings.from_env(host="127.0.0.1", port=listener.getsockname()[1], public_url="", workers=0)
        with (
            local_context(settings) as context,
            scratch.own_folder(),
            _sandboxes_served(context.backend, listener),
            SHELF.open(),
        ):
            return _speak(wire, ThisMachine(context))


def _speak(wire: Wire, venue: Venue) -> None:
    async def speak() -> None:
        mcp = server.build(lambda request: venue)
        file = anyio.wrap_file(cast(TextIO, wire))
        async with stdio_server(file, file) as (reading, writing):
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
def _sandboxes_served(backend: Backend, listener: socket.socket) -> Iterator[None]:
    """A local server, so that sandboxes' URLs answer and their webhooks leave."""
    from app.api import connections
    from app.api.server import create_app

    web = uvicorn.Server(connections.config(create_app(backend), timeout_graceful_shutdown=1))
    thread = threading.Thread(target=web.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield
    finally:
        web.should_exit = True
        thread.join(_WIND_DOWN_SECONDS)
