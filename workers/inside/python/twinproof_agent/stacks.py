"""Notes where in the app each write and each outbound call came from. Only a search for faults turns it on."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any

from .hooks import TREE, after_import, is_app_file

MOST = 2000


def install(tell: Callable[[dict[str, Any]], None]) -> None:
    told: set[tuple[str, ...]] = set()

    def note(effect: str) -> None:
        stack = _app_frames()
        if stack and len(told) < MOST and (effect[:60], *stack) not in told:
            told.add((effect[:60], *stack))
            tell({"effect": effect[:300], "stack": stack})

    def watch(owner: Any, name: str, describe: Callable[..., object]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def watched(*arguments: Any, **options: Any) -> Any:
            with contextlib.suppress(Exception):
                note(str(describe(*arguments)))
            return original(*arguments, **options)

        setattr(owner, name, watched)

    def watch_httpx(httpx: Any) -> None:
        for client in (httpx.Client, httpx.AsyncClient):
            watch(client, "send", lambda _, request, *rest: request.url)

    def note_a_write(sql: str) -> None:
        if sql.lstrip()[:6].upper() != "SELECT":
            note(sql)

    def watch_sqlite(sqlite3: Any) -> None:
        original = sqlite3.dbapi2.connect

        @functools.wraps(original)
        def connect(*arguments: Any, **options: Any) -> Any:
            connection = original(*arguments, **options)
            connection.set_trace_callback(note_a_write)
            return connection

        sqlite3.connect = sqlite3.dbapi2.connect = connect

    def request_line(connection: Any, _method: str, path: str, *rest: Any) -> str:
        return f"{connection.host}{path}"

    after_import("http.client", lambda module: watch(module.HTTPConnection, "putrequest", request_line))
    after_import("smtplib", lambda module: watch(module.SMTP, "sendmail", lambda *_: "smtp"))
    after_import("psycopg", lambda module: watch(module.Cursor, "execute", lambda _, query, *rest: query))
    after_import("httpx", watch_httpx)
    after_import("sqlite3", watch_sqlite)


def _app_frames() -> list[str]:
    frames = []
    frame: Any = sys._getframe()
    while frame:
        if is_app_file(frame.f_code.co_filename):
            frames.append(f"{frame.f_code.co_filename[len(TREE) :]}:{frame.f_lineno}")
        frame = frame.f_back
    return frames
