"""How uvicorn is set up to hold the server's connections."""

import asyncio
from typing import Any, cast

import uvicorn
from starlette.types import ASGIApp, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


def config(app: ASGIApp, **options: Any) -> uvicorn.Config:
    usual = {"log_config": None, "access_log": False, "server_header": False, "proxy_headers": False}
    return uvicorn.Config(app, http=_Protocol, ws="none", lifespan="on", **usual | options)


def transport_of(send: Send) -> Any:
    """ASGI hides the connection. Uvicorn's `send` is a method of the object that holds it; another server's is not."""
    return getattr(getattr(send, "__self__", None), "transport", None)


def join_next_writes(send: Send) -> None:
    """Send the coming head and body as one packet. Each packet costs a tenth of a twin's whole answer."""
    if isinstance(transport := transport_of(send), _Joining):
        transport.held = b""


class _Joining:
    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self.is_closing = transport.is_closing
        self.held: bytes | None = None

    def write(self, data: bytes) -> None:
        if self.held == b"":
            self.held = data
        else:
            held, self.held = self.held, None
            self._transport.write(held + data if held else data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class _Protocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _Joining(transport)))
