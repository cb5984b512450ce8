"""Tells which fields a handler looked for in a request and did not find, however it got to the body.

It watches only JSON that begins with the driver's mark, which is white space.
"""

from __future__ import annotations

import functools
import json
from typing import Any

MARKS = ("{ \t ", b"{ \t ")
MOST = 200

_missed: dict[str, None] = {}


class Watched(dict):
    def __contains__(self, name: object) -> bool:
        found = super().__contains__(name)
        if not found and isinstance(name, str) and len(_missed) < MOST:
            _missed[name] = None
        return found

    def __missing__(self, name: object) -> Any:
        self.__contains__(name)
        raise KeyError(name)

    def get(self, name: object, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def install() -> None:
    loads = json.loads

    @functools.wraps(loads)
    def watching(s: Any, **options: Any) -> Any:
        value = loads(s, **options)
        mark: Any = MARKS[not isinstance(s, str)]
        return Watched(value) if type(value) is dict and s.startswith(mark) else value

    json.loads = watching


def take() -> list[str]:
    names = list(_missed)
    _missed.clear()
    return names
