"""Stripe's bracketed forms: `items[0][price]=p&metadata[k]=v&expand[]=x`."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from app.twin.objects import Json
from app.twin.params import MAX_DEPTH, pairs
from app.twin.refusals import Refusal


def decode(text: str) -> Json:
    form: Json = {}
    nested = False
    for name, value in pairs(text):
        head, bracket, rest = name.partition("[")
        if not bracket or not rest.endswith("]"):
            form[name] = value
            continue
        nested = True
        _place(form, name, [head, *rest[:-1].split("][")], value)
    return {name: _with_lists(name, value) for name, value in form.items()} if nested else form


def _place(node: Json, name: str, keys: list[str], value: str) -> None:
    if len(keys) > MAX_DEPTH:
        raise Refusal("malformed", f"The parameter {keys[0]} nests deeper than {MAX_DEPTH} levels.")
    for position, key in enumerate(keys):
        last = position == len(keys) - 1
        if key == "" and position:
            # `items[][price]=p&items[][quantity]=2` is one item: a new one starts when a key repeats.
            previous = node.get(str(len(node) - 1))
            continues = not last and isinstance(previous, dict) and not _holds(previous, keys[position + 1 :])
            key = str(len(node) - continues)
        if last:
            node[key] = value
            return
        node = node.setdefault(key, {})
        if not isinstance(node, dict):
            raise Refusal("invalid", f"Invalid {name}: it is given both as a value and as a hash", param=name)


def _holds(node: Any, keys: list[str]) -> bool:
    for key in keys:
        if not isinstance(node, dict) or key not in node:
            return False
        node = node[key]
    return True


def _with_lists(name: str, value: Any) -> Any:
    if not isinstance(value, dict) or name == "metadata":
        return value
    if all(key.isascii() and key.isdigit() and len(key) < 9 for key in value):
        return [_with_lists("", value[key]) for key in sorted(value, key=int)]
    return {key: _with_lists(key, item) for key, item in value.items()}


def encode(values: Json) -> str:
    return urlencode([pair for name, value in values.items() for pair in _flatten(name, value)])


def _flatten(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(f"{name}[{key}]", item)
    else:
        yield name, "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
