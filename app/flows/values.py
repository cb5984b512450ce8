"""Saved values: reading them out of an answer, and putting them into a step."""

import re
from collections.abc import Callable, Mapping
from typing import Any

_REFERENCE = re.compile(r"\$\{(\w+)\}")
ABSENT: Any = object()


class StepFailed(Exception):
    """The message is the step's `detail`."""


def at_path(value: Any, path: str) -> Any:
    """`ABSENT` if nothing is there. The empty path is the whole value."""
    for key in filter(None, path.split(".")):
        if isinstance(value, dict):
            value = value.get(key, ABSENT)
        elif isinstance(value, list) and key == "length":
            value = len(value)
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return ABSENT
    return value


def fill(value: Any, saved: Mapping[str, Any], escape: Callable[[str], str] = str) -> Any:
    """Text that is one reference and nothing else takes the saved value's type."""
    if isinstance(value, dict):
        return {key: fill(item, saved) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, saved) for item in value]
    if not isinstance(value, str):
        return value
    if unknown := [name for name in _REFERENCE.findall(value) if name not in saved]:
        raise StepFailed(f"No earlier step saved {unknown[0]!r}.")
    if whole := _REFERENCE.fullmatch(value):
        return saved[whole[1]]
    return _REFERENCE.sub(lambda match: escape(str(saved[match[1]])), value)
