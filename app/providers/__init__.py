"""One package per provider. Its `__init__` holds only `FINGERPRINT`; its `provider` module holds `PROVIDER`."""

from difflib import get_close_matches
from functools import cache
from importlib import import_module
from pathlib import Path

from app.errors import NotFound
from app.twin.fingerprint import Fingerprint
from app.twin.provider import Provider


@cache
def names() -> tuple[str, ...]:
    return tuple(sorted(module.parent.name for module in Path(__file__).parent.glob("*/provider.py")))


def fingerprint(name: str) -> Fingerprint:
    return import_module(_package(name)).FINGERPRINT


def load(name: str) -> Provider:
    return import_module(f"{_package(name)}.provider").PROVIDER


def _package(name: str) -> str:
    if name not in names():
        near = get_close_matches(name.lower(), names(), n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"Use one of: {', '.join(names())}."
        raise NotFound(cause=f"There is no twin of {name!r}.", next_step=hint)
    return f"{__name__}.{name}"
