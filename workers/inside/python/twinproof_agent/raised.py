"""Notes the exceptions that get logged or printed. Frameworks log those that escape a handler."""

from __future__ import annotations

import builtins
import collections
import contextlib
import functools
import sys
from typing import Any

from .hooks import TREE, after_import, is_app_file

NOTED = "__twinproof_noted__"
WARNING = 30

_noted: collections.deque[list[Any]] = collections.deque(maxlen=100)


def install() -> None:
    real_print = builtins.print

    @functools.wraps(real_print)
    def print_and_note(*values: Any, **options: Any) -> None:
        _note(sys.exc_info()[1])
        real_print(*values, **options)

    builtins.print = print_and_note
    after_import("logging", _watch_logging)
    after_import("threading", _watch_threads)


def take() -> list[list[Any]]:
    return [_noted.popleft() for _ in range(len(_noted))]


def _watch_logging(logging: Any) -> None:
    handle = logging.Logger.handle

    def note_and_handle(logger: Any, record: Any) -> Any:
        if record.levelno >= WARNING:
            _note((record.exc_info or sys.exc_info())[1], record.levelno > WARNING)
        return handle(logger, record)

    logging.Logger.handle = note_and_handle


def _watch_threads(threading: Any) -> None:
    report = threading.excepthook

    def note_and_report(failure: Any) -> None:
        _note(failure.exc_value)
        report(failure)

    threading.excepthook = note_and_report


def _note(error: Any, is_grave: bool = False) -> None:
    """One that never passed through the app's own code counts only if it is grave, as a failed request is."""
    if not isinstance(error, Exception) or NOTED in vars(error):
        return
    vars(error)[NOTED] = True
    place, step = None, error.__traceback__
    while step:
        if is_app_file(path := step.tb_frame.f_code.co_filename):
            place = [path[len(TREE) :], step.tb_lineno]
        step = step.tb_next
    if place or is_grave:
        with contextlib.suppress(Exception):
            _noted.append([type(error).__name__, str(error)[:500], *(place or ["", 0])])
    for inner in getattr(error, "exceptions", ()) if type(error).__name__ == "ExceptionGroup" else ():
        _note(inner)
