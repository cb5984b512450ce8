"""Puts the app's memory back as it was, in place. The worker checks the outcome, so this may fall short."""

from __future__ import annotations

import collections
import contextlib
import functools
import sys
import types
from collections.abc import Callable
from typing import Any

from . import databases
from .memory import SKIP, Memory, Walk, is_app_class, public


class Recording(Walk):
    """A reading that keeps a way to restore each container and instance that it meets."""

    def __init__(self) -> None:
        super().__init__(None)
        self.restorers: list[Callable[[], object]] = []

    def instance(self, thing: Any, cls: type, package: str) -> Any:
        if not (is_app_class(cls) or cls is types.SimpleNamespace):
            return SKIP
        if hasattr(thing, "__dict__"):
            self.keep(vars(thing))
        for name in (name for base in cls.__mro__ for name in vars(base).get("__slots__", ())):
            with contextlib.suppress(AttributeError):
                self.restorers.append(functools.partial(object.__setattr__, thing, name, getattr(thing, name)))
        return super().instance(thing, cls, package)

    def compound(self, thing: Any, cls: type) -> Any:
        if issubclass(cls, (dict, set, list, collections.deque)):
            self.keep(thing)
        return super().compound(thing, cls)

    def pickled(self, caches: dict[str, dict[str, bytes]]) -> Any:
        """A cache may be made after this, and is then emptied."""
        contents = {name: dict(cache) for name, cache in caches.items()}

        def restore() -> None:
            for name, cache in caches.items():
                cache.clear()
                cache.update(contents.get(name, {}))

        self.restorers.append(restore)
        return SKIP

    def keep(self, container: Any) -> None:
        content = dict(container) if isinstance(container, dict) else list(container)
        fill = getattr(container, "extend", None) or container.update
        self.restorers += [container.clear, functools.partial(fill, content)]


_restorers: list[Callable[[], object]] = []


def take(memory: Memory) -> None:
    walk = Recording()
    for _, thing in memory.variables(walk):
        walk.value(thing)
    holders = list(memory.app_modules().values())
    holders += [
        thing for each in holders for thing in vars(each).values() if isinstance(thing, type) and is_app_class(thing)
    ]
    for holder in holders:
        walk.restorers += (functools.partial(_rebind, holder, name, thing) for name, thing in public(vars(holder)))
    for number in databases.in_memory():
        copy = sys.modules["sqlite3"].Connection(":memory:", check_same_thread=False)
        databases.connections[number].backup(copy)
        walk.restorers.append(functools.partial(copy.backup, databases.connections[number]))
    _restorers[:] = walk.restorers


def rewind() -> None:
    for restore in _restorers:
        restore()


def _rebind(holder: Any, name: str, thing: Any) -> None:
    if vars(holder).get(name) is not thing:
        setattr(holder, name, thing)
