"""Decoding of queries, forms and JSON bodies, and typed access to what they hold."""

import re
from collections.abc import Collection
from typing import Any
from urllib.parse import unquote_plus, urlencode

import orjson

from app.twin.objects import Json
from app.twin.refusals import Refusal

MAX_DEPTH = 32
MAX_FIELDS = 100_000
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_EMAIL = re.compile(r"[^@\s<>]+@[^@\s<>]+\.[^@\s<>.]+")


def is_email(text: str) -> bool:
    return len(text) <= 512 and _EMAIL.fullmatch(text) is not None


def pairs(text: str) -> list[tuple[str, str]]:
    parts = list(filter(None, text.split("&")))
    if len(parts) > MAX_FIELDS:
        raise Refusal("malformed", f"The request has more than {MAX_FIELDS:,} fields.")
    split = (part.partition("=") for part in parts)
    return [(unquote_plus(name), unquote_plus(value)) for name, _, value in split]


def flat_form(text: str) -> Json:
    """A repeated name gives a list."""
    form: Json = {}
    for name, value in pairs(text):
        if name not in form:
            form[name] = value
        elif isinstance(form[name], list):
            form[name].append(value)
        else:
            form[name] = [form[name], value]
    return form


def encode_form(values: Json) -> str:
    flags = {name: str(value).lower() for name, value in values.items() if isinstance(value, bool)}
    return urlencode(values | flags, doseq=True)


def json_body(body: bytes) -> Any:
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise Refusal("malformed", f"The request body is not valid JSON: {error}.") from error
    if body.count(b"{") + body.count(b"[") > MAX_DEPTH and _too_deep(value, MAX_DEPTH):
        raise Refusal("malformed", f"The request body nests deeper than {MAX_DEPTH} levels.")
    return value


def _too_deep(value: Any, room: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    return room == 0 or any(
        _too_deep(item, room - 1) for item in (value.values() if isinstance(value, dict) else value)
    )


class Params:
    """A missing or null value gives the default. Numbers and flags may be text, as they are in forms and queries."""

    __slots__ = ("brackets", "prefix", "raw", "values")

    def __init__(self, raw: Any, *, prefix: str = "", brackets: bool = False) -> None:
        self.raw = raw
        self.values: Json = raw if isinstance(raw, dict) else {}
        self.prefix = prefix
        self.brackets = brackets

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def __bool__(self) -> bool:
        return bool(self.values)

    def get(self, name: str, default: Any = None) -> Any:
        value = self.values.get(name)
        return default if value is None else value

    def path(self, name: str) -> str:
        if not self.prefix:
            return name
        return f"{self.prefix}[{name}]" if self.brackets else f"{self.prefix}.{name}"

    def invalid(self, name: str, problem: str) -> Refusal:
        return Refusal("invalid", f"Invalid {self.path(name)}: {problem}", param=self.path(name))

    def missing(self, name: str) -> Refusal:
        return Refusal("missing", f"Missing required parameter: {self.path(name)}.", param=self.path(name))

    def require(self, *names: str) -> "Params":
        for name in names:
            if self.values.get(name) in (None, "", []):
                raise self.missing(name)
        return self

    def text(self, name: str, default: Any = None, *, among: Collection[str] = (), longest: int = 0) -> Any:
        value = self.values.get(name)
        if value is None or value == "":
            return default
        if not isinstance(value, str):
            raise self.invalid(name, "must be a string")
        if among and value not in among:
            raise self.invalid(name, f"must be one of {', '.join(among)}")
        if longest and len(value) > longest:
            raise self.invalid(name, f"must be at most {longest} characters")
        return value

    def needed(self, name: str, *, among: Collection[str] = (), longest: int = 0) -> str:
        return self.require(name).text(name, among=among, longest=longest)

    def integer(self, name: str, default: Any = None, *, least: int = 0, most: int = 10**15) -> Any:
        value = self.values.get(name)
        if value is None or value == "":
            return default
        if isinstance(value, str) and _INTEGER.fullmatch(value):
            value = int(value)
        if type(value) is not int:
            raise self.invalid(name, f"must be an integer, not {str(value)[:40]}")
        if value < least:
            raise self.invalid(name, f"must be greater than or equal to {least}")
        if value > most:
            raise self.invalid(name, f"must be less than or equal to {most}")
        return value

    def flag(self, name: str, default: Any = None) -> Any:
        value = self.values.get(name)
        if value is None or value == "":
            return default
        if isinstance(value, bool):
            return value
        if value not in ("true", "false", "True", "False"):
            raise self.invalid(name, "must be a boolean")
        return value.lower() == "true"

    def mapping(self, name: str, default: Any = None) -> Any:
        value = self.values.get(name)
        if value is None or value == "":
            return default
        if not isinstance(value, dict):
            raise self.invalid(name, "must be an object")
        return value

    def child(self, name: str) -> "Params":
        return Params(self.mapping(name, {}), prefix=self.path(name), brackets=self.brackets)

    def sequence(self, name: str) -> list[Any]:
        value = self.values.get(name)
        if value is None or value == "":
            return []
        if not isinstance(value, list):
            raise self.invalid(name, "must be an array")
        return value

    def children(self, name: str) -> list["Params"]:
        items = self.sequence(name)
        if not all(isinstance(item, dict) for item in items):
            raise self.invalid(name, "must be an array of objects")
        return [Params(item, prefix=f"{self.path(name)}[{n}]", brackets=self.brackets) for n, item in enumerate(items)]

    def texts(self, name: str) -> list[str]:
        """One string counts as a list of one."""
        value = self.values.get(name)
        items = [value] if value and isinstance(value, str) else self.sequence(name)
        if not all(isinstance(item, str) for item in items):
            raise self.invalid(name, "must be an array of strings")
        return items

    def given(self, *names: str) -> Json:
        """The text fields among these that were sent, for an update."""
        return {name: self.text(name) for name in names if name in self.values}
