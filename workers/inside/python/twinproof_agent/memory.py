"""Reads the state that the app's own modules hold: globals, class attributes, closures and app.state."""

from __future__ import annotations

import collections
import contextlib
import datetime
import enum
import functools
import io
import itertools
import json
import marshal
import math
import sys
import types
from collections.abc import Iterator
from typing import Any

from . import routes
from .hooks import TREE, is_app_file

MAX_VALUES = 300_000
MAX_DEPTH = 24
REMEMBERED_DEPTH = 3
REMEMBERED_BYTES = 8 * 2**20
SKIP = object()
AS_TEXT = {"decimal", "uuid", "pathlib", "fractions", "ipaddress"}
BOXES = {"Queue": "queue", "LifoQueue": "queue", "PriorityQueue": "queue", "SimpleCache": "_cache"}
"""Library containers whose content is the app's, and the attribute that holds it."""
FRAMEWORK_OWNED = {"_state", "_sa_instance_state", "_abc_impl", "_meta", "model_config", "_is_protocol"}


_opaque: set[type] = {types.ModuleType, type}
"""Types of which nothing is read. Most of an app's globals are what it imports."""
_ATOMS = (str, int, float, bool, type(None))


def is_app_class(cls: type) -> bool:
    return is_app_file(getattr(sys.modules.get(cls.__module__), "__file__", None))


class Walk:
    """One reading. It calls none of the app's code: no property, no `__repr__`, no lazy proxy."""

    def __init__(self, plain: dict[bytes, tuple[Any, int]] | None) -> None:
        self.left = MAX_VALUES
        self.plain = plain if plain is not None else {}
        """Containers of built-in values alone, by their bytes, each as it was read and with its count of values."""
        self._remembered_depth = 0 if plain is None else REMEMBERED_DEPTH
        self.cut = False
        self.functions: list[Any] = []
        self._open: set[int] = set()
        self._of_instances: set[type] = set()

    def value(self, thing: Any) -> Any:
        cls = type(thing)
        self.left -= 1
        if thing is None or thing is SKIP or cls is str or cls is bool:
            return thing
        if cls is int:
            return thing if abs(thing) < 2**63 else hex(thing)
        if cls is float:
            return thing if math.isfinite(thing) else str(thing)
        if cls in _opaque:
            return SKIP
        if id(thing) in self._open:
            return "<cycle>"
        if self.left < 0 or len(self._open) > MAX_DEPTH:
            self.cut = True
            return SKIP
        key = _bytes_of(thing) if len(self._open) < self._remembered_depth and cls in (dict, list, set) else None
        if key and key in self.plain:
            value, count = self.plain[key]
            self.left -= count
            return value
        left = self.left
        self._open.add(id(thing))
        try:
            value = self.compound(thing, cls)
        finally:
            self._open.discard(id(thing))
        if key and not self.cut:
            self.plain[key] = value, left - self.left
        return value

    def compound(self, thing: Any, cls: type) -> Any:
        if issubclass(cls, dict):
            return self._mapping(dict.items(thing))
        if cls is types.FunctionType:
            self.functions.append(thing)
            return SKIP
        if issubclass(cls, type):
            _opaque.add(cls)
            return SKIP
        if cls is routes.Pickled:
            return self.pickled(thing.caches)
        package = str(cls.__module__).partition(".")[0]
        if cls in self._of_instances:
            return self.instance(thing, cls, package)
        for sequence in (list, tuple, collections.deque):
            if issubclass(cls, sequence):
                return self._list(sequence.__iter__(thing))
        if issubclass(cls, (set, frozenset)):
            return sorted(self._list(thing), key=json.dumps)
        if issubclass(cls, enum.Enum):
            return self.value(thing._value_)
        for scalar, plain in ((str, str.__str__), (int, int.__int__), (float, float.__float__)):
            if issubclass(cls, scalar):
                return self.value(plain(thing))
        if issubclass(cls, (datetime.date, datetime.time)):
            return thing.isoformat()
        if issubclass(cls, (bytes, bytearray)):
            text = thing.decode(errors="replace")
            return thing.hex() if "\ufffd" in text else text  # A salt or a digest is then one name.
        if package in AS_TEXT or cls is datetime.timedelta or cls is itertools.count:
            return str(thing)
        self._of_instances.add(cls)
        return self.instance(thing, cls, package)

    def pickled(self, caches: dict[str, dict[str, bytes]]) -> Any:
        entries = (item for cache in list(caches.values()) for item in list(cache.items()))
        return self._mapping((key, _unpickled(data)) for key, data in entries)

    def instance(self, thing: Any, cls: type, package: str) -> Any:
        fields = _fields(thing, cls)
        if is_app_class(cls) or cls is types.SimpleNamespace:
            return self._mapping(item for item in fields.items() if item[0] not in FRAMEWORK_OWNED)
        if package == "cachetools":
            return self.value(fields.get("_Cache__data", SKIP))
        if package == "stripe" and "_data" in fields:
            return self.value(fields["_data"])
        if package == "collections":
            return self.value(fields.get("data", fields.get("maps", SKIP)))
        if package == "pydantic" and cls.__name__.endswith("Url"):
            return str(thing)
        if cls.__name__ in BOXES:
            return self.value(fields.get(BOXES[cls.__name__], fields.get("_queue", SKIP)))
        if package != "stripe":
            _opaque.add(cls)
        return SKIP

    def _list(self, items: Any) -> list[Any]:
        return [value for value in map(self.value, list(items)) if value is not SKIP]

    def _mapping(self, items: Any) -> dict[str, Any]:
        found = {}
        for key, item in list(items):
            if type(key) is str and type(item) is str:
                found[key] = item
                self.left -= 1
            elif (value := self.value(item)) is not SKIP:
                name = key if type(key) is str else self.value(key)
                found[name if isinstance(name, str) else json.dumps(name, default=lambda _: "<object>")] = value
        return found


def _unpickled(data: bytes) -> Any:
    """Plain values only. An object is a copy of what is stored elsewhere, and making one would run its class's code."""
    import pickle

    class Plain(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if module not in ("datetime", "decimal", "uuid"):
                raise pickle.UnpicklingError(name)
            return super().find_class(module, name)

    with contextlib.suppress(pickle.UnpicklingError):
        return Plain(io.BytesIO(data)).load()
    return SKIP


def _bytes_of(thing: Any) -> bytes | None:
    """Far quicker than a walk, and it runs no code of the app's: it refuses any type that is not built in."""
    try:
        return marshal.dumps(thing)
    except ValueError:
        return None


def _fields(thing: Any, cls: type) -> dict[str, Any]:
    fields = {}
    with contextlib.suppress(AttributeError, TypeError):
        fields.update(object.__getattribute__(thing, "__dict__"))
    for name, slot in _slots(cls):
        with contextlib.suppress(AttributeError):
            fields[name] = slot.__get__(thing)
    return fields


@functools.lru_cache(maxsize=1024)
def _slots(cls: type) -> list[tuple[str, Any]]:
    members = (member for base in cls.__mro__ if "__slots__" in vars(base) for member in vars(base).items())
    return [(name, slot) for name, slot in members if type(slot) is types.MemberDescriptorType and name[:2] != "__"]


_text = functools.lru_cache(maxsize=4096, typed=True)(json.dumps)


class Memory:
    def __init__(self) -> None:
        self._sent: dict[str, str] = {}
        self._modules: dict[str, Any] = {}
        self._module_count = 0
        self._plain: dict[bytes, tuple[Any, int]] = {}

    def changes(self) -> dict[str, Any]:
        walk = Walk(self._plain)
        now: dict[str, str] = {}
        shown: dict[int, Any] = {}
        for name, thing in self.variables(walk):
            if id(thing) in shown or (value := walk.value(thing)) is SKIP:
                continue
            # A container that another module imported is the same state, under the name where it was made.
            if isinstance(value, (dict, list)) and type(thing) is not tuple:
                shown[id(thing)] = thing
            while name in now:
                name += "'"
            now[name] = _text(value) if type(value) in _ATOMS else json.dumps(value)
        changed: dict[str, str | None] = {name: text for name, text in now.items() if self._sent.get(name) != text}
        changed.update(dict.fromkeys(self._sent.keys() - now.keys()))
        self._sent = now
        if sum(map(len, self._plain)) > REMEMBERED_BYTES:
            self._plain.clear()
        gaps = [f"The app's memory holds over {MAX_VALUES} values, or is nested over {MAX_DEPTH} deep."]
        return {"changed": changed, "gaps": gaps if walk.cut else []}

    def variables(self, walk: Walk) -> Iterator[tuple[str, Any]]:
        for label, module in self.app_modules().items():
            for name, thing in public(vars(module)):
                if issubclass(type(thing), type) and thing.__module__ == module.__name__:
                    yield from _class_attributes(f"{label}.{name}", thing, walk)
                elif type(thing) not in _opaque:
                    yield f"{label}.{name}", thing
        yield from routes.framework_state()
        walk.functions += routes.handlers()
        yield from _closures(walk)

    def app_modules(self) -> dict[str, Any]:
        if self._module_count != len(sys.modules):
            self._module_count = len(sys.modules)
            for name, module in sorted(sys.modules.copy().items(), key=lambda item: item[0] == "__main__"):
                path = vars(module).get("__file__") if type(module) is types.ModuleType else None
                if is_app_file(path) and "/migrations/" not in str(path) and name != "__mp_main__":
                    stem = str(path)[len(TREE) : -3].replace("/", ".")
                    self._modules.setdefault(stem if name == "__main__" and stem not in sys.modules else name, module)
        return self._modules


def public(namespace: Any) -> list[tuple[str, Any]]:
    return [item for item in list(namespace.items()) if not item[0].startswith("__") and item[0] not in FRAMEWORK_OWNED]


def _class_attributes(label: str, cls: type, walk: Walk) -> Iterator[tuple[str, Any]]:
    if issubclass(cls, enum.Enum):
        return
    for name, thing in public(vars(cls)):
        if type(thing) in (classmethod, staticmethod):
            walk.functions.append(thing.__func__)
        elif type(thing) not in _opaque and not name.startswith(("_sa_", "_field")):
            yield f"{label}.{name}", thing


def _closures(walk: Walk) -> Iterator[tuple[str, Any]]:
    """What functions keep: closure cells, attributes and mutable defaults. The list grows as it is read."""
    seen: set[int] = set()
    for function in walk.functions:
        if type(function) is not types.FunctionType or id(function) in seen:
            continue
        seen.add(id(function))
        own = is_app_file(function.__code__.co_filename)
        label = f"{function.__module__}.{function.__qualname__}"
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):  # noqa: B905
            try:
                content = cell.cell_contents
            except ValueError:
                continue
            if type(content) is types.FunctionType:
                walk.functions.append(content)
            elif own and id(cell) not in seen:
                seen.add(id(cell))
                yield f"{label.rpartition('.<locals>')[0] or label}.{name}", content
        if own:
            yield from ((f"{label}.{name}", thing) for name, thing in public(vars(function)))
            defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
            yield from ((f"{label}.default", thing) for thing in defaults if isinstance(thing, (dict, list, set)))
