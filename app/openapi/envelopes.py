"""Where in a body the object, or the list of them, sits."""

import re
from typing import Any

from app.openapi.schemas import Schemas, plain
from app.openapi.shaping import ID_NAMES

Path = tuple[str, ...]

_WRAPPERS = ("data", "result", "response", "item", "resource", "record", "payload", "value", "entity")
_LISTS = (*_WRAPPERS, "items", "results", "records", "values", "entries", "content", "list", "rows", "resources")


def singular(noun: str) -> str:
    for ending, replacement in (("ies", "y"), ("(ss|x|ch|sh|us)es", r"\1"), ("(?<![su])s", "")):
        if re.search(f"{ending}$", noun):
            return re.sub(f"{ending}$", replacement, noun)
    return noun


def object_path(schemas: Schemas, node: Any, noun: str, key: str = "") -> Path:
    """`key` is a name that only the object itself would have."""
    members = schemas.properties(node)
    if any(plain(name) in (*ID_NAMES, plain(key)) and not schemas.properties(members[name]) for name in members):
        return ()
    objects = [name for name in members if schemas.first(members[name], "object")]
    own = plain(singular(noun))
    named = [name for name in objects if plain(name) == own] or [name for name in objects if plain(name) in _WRAPPERS]
    if not named and len(members) <= 3:
        with_id = [name for name in objects if "id" in schemas.properties(members[name])]
        named = with_id if len(members) == 1 else [name for name in with_id if own.endswith(plain(name))]
    if not named:
        return ()
    inner = schemas.properties(members[named[0]])
    doubled = len(inner) == 1 and plain(next(iter(inner))) == own and schemas.properties(*inner.values())
    return (named[0], *inner) if doubled else (named[0],)


def list_path(schemas: Schemas, node: Any, noun: str, *, expected: bool, depth: int = 0) -> Path | None:
    """None if this is no list. Where one is `expected`, any array of objects will do."""
    if schemas.first(node, "array"):
        return ()
    members = schemas.properties(node)
    if not expected and any(plain(name) in ID_NAMES for name in members):
        return None
    arrays = {name: form for name in members if (form := schemas.first(members[name], "array"))}
    named = [name for name in arrays if plain(name) == plain(noun)] or [n for n in arrays if plain(n) in _LISTS]
    if not named and expected:
        named = [name for name, form in arrays.items() if schemas.properties(form.get("items")) and name != "errors"]
    if named:
        return (named[0],)
    for name in members if depth == 0 else ():
        if plain(name) in (*_WRAPPERS, "embedded", plain(noun)):
            inner = list_path(schemas, members[name], noun, expected=expected, depth=1)
            if inner is not None:
                return (name, *inner)
    return None


def wrap(path: Path, value: Any) -> Any:
    for name in reversed(path):
        value = {name: value}
    return value


def unwrap(path: Path, value: Any) -> Any:
    for name in path:
        value = value.get(name, {}) if isinstance(value, dict) else {}
    return value
