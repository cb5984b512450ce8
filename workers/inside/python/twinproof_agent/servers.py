"""Keeps development servers to one process, on an event loop whose timers the clock can reach."""

from __future__ import annotations

import functools
from typing import Any

from .hooks import after_import


def _forcing(function: Any, **forced: Any) -> Any:
    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        return function(*arguments, **{**options, **forced})

    return call


def _werkzeug(serving: Any) -> None:
    serving.run_simple = _forcing(serving.run_simple, use_reloader=False, use_debugger=False)


def _uvicorn(config: Any) -> None:
    config.Config.__init__ = _forcing(config.Config.__init__, reload=False, workers=1, loop="asyncio")


def _uvloop(uvloop: Any) -> None:
    import asyncio

    uvloop.install = lambda: None
    uvloop.run = asyncio.run
    uvloop.new_event_loop = asyncio.SelectorEventLoop
    uvloop.EventLoopPolicy = getattr(asyncio, "DefaultEventLoopPolicy", None)


def install() -> None:
    after_import("werkzeug.serving", _werkzeug)
    after_import("uvicorn.config", _uvicorn)
    after_import("uvloop", _uvloop)
