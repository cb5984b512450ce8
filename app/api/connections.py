"""How uvicorn is set up to hold the server's connections."""

import asyncio
from collections.abc import Callable
from typing import Any, cast

import uvicorn
from starlette.types import ASGIApp, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


def config(app: ASGIApp | Callable[[], ASGIApp], **options: Any) -> uvicorn.Config:
    usual: dict[str, Any] = {"log_config": None, "access_log": False, "server_header": False, "proxy_headers": False}
    return uvicorn.Config(app, http=_Protocol, ws="none", lifespan="on", **usual | options)


def transport_of(send: Send) -> Any:
    """ASGI hides the connection. Uvicorn's `send` is a method of the object that holds it; another server's is not."""
    return getattr(getattr(send, "__self__", None), "transport", None)


async def send_whole(send: Send, status: int, lines: bytes, length: int | None, body: bytes) -> None:
    """`lines` are checked header lines, each with its CRLF.

    Uvicorn would check each again, and send head and body in two packets: together a fifth of a twin's whole answer.
    """
    headers = [] if length is None else [(b"content-length", b"%d" % length)]
    if body and isinstance(transport := transport_of(send), _Joining):
        transport.more_lines = lines
    else:
        headers += [line.partition(b": ")[::2] for line in lines.splitlines()]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


class _Joining:
    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self.is_closing = transport.is_closing
        self.more_lines: bytes | None = None
        """Once set, the next write is a head. It gets these lines, and waits for its body."""
        self._head = b""

    def write(self, data: bytes) -> None:
        if self.more_lines is None:
            head, self._head = self._head, b""
            self._transport.write(head + data)
        else:
            self._head, self.more_lines = data[:-2] + self.more_lines + b"\r\n", None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class _Protocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _Joining(transport)))
