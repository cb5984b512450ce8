"""Whether a value fits a schema, and if not, the first thing wrong with it.

`jsonschema` runs a stranger's patterns on an engine that backtracks, and can't give a form's text its types.
"""

import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import orjson
from pydantic_core import SchemaError, SchemaValidator, core_schema

from app.openapi.schemas import Schemas, type_of
from app.twin.objects import Json
from app.twin.params import is_email

_FORMATS: dict[str, Callable[[str], Any]] = {
    "email": is_email,
    "date": date.fromisoformat,
    "date-time": datetime.fromisoformat,
    "uuid": re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}").fullmatch,
}
_BOUNDS = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "exclusiveMinimum": (operator.gt, "more than"),
    "exclusiveMaximum": (operator.lt, "less than"),
}
_SIZES = {"string": ("Length", "characters"), "array": ("Items", "items"), "object": ("Properties", "properties")}
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")


@dataclass(frozen=True, slots=True)
class Problem:
    text: str
    path: tuple[str, ...] = ()

    def under(self, name: str | int) -> "Problem":
        return Problem(self.text, (str(name), *self.path))


@lru_cache(maxsize=2000)
def _matcher(pattern: str) -> Callable[[str], bool]:
    """A spec's pattern is a stranger's code, so it runs on a linear-time engine, or not at all."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")).isinstance_python
    except SchemaError:
        return lambda _: True


def has_type(form: Json, value: Any) -> bool:
    wanted, found = form.get("type"), type_of(value)
    if wanted == "integer" and found == "number":
        return value.is_integer()
    return wanted in (None, found) or (wanted, found) == ("number", "integer")


def member_schema(form: Json, name: str) -> Any:
    """False where the form allows no such member."""
    if name in form.get("properties", ()):
        return form["properties"][name]
    matching = (schema for pattern, schema in form.get("patternProperties", {}).items() if _matcher(pattern)(name))
    return next(matching, form.get("additionalProperties", True))


def item_schema(form: Json, position: int) -> Any:
    leading = form.get("prefixItems", ())
    return leading[position] if position < len(leading) else form.get("items")


def own_problem(form: Json, value: Any) -> str | None:
    """What is wrong with the value itself, its members aside."""
    kind = type_of(value)
    if not has_type(form, value):
        return f"must be of type {form['type']}"
    if "enum" in form and value not in form["enum"] and form.get("type") != "null":
        return f"must be one of {', '.join(map(str, form['enum'][:20]))}"
    if kind in _SIZES:
        keyword, unit = _SIZES[kind]
        if len(value) < form.get(f"min{keyword}", 0):
            return f"must have at least {form[f'min{keyword}']} {unit}"
        if len(value) > form.get(f"max{keyword}", math.inf):
            return f"must have at most {form[f'max{keyword}']} {unit}"
    if kind == "string":
        return _text_problem(form, value)
    if kind in ("integer", "number"):
        for keyword, (holds, words) in _BOUNDS.items():
            if keyword in form and not holds(value, form[keyword]):
                return f"must be {words} {form[keyword]}"
        if (step := form.get("multipleOf")) and abs(math.remainder(value, step)) > 1e-9 * max(1, abs(value) / 1e6):
            return f"must be a multiple of {step}"
    if kind == "array" and form.get("uniqueItems") and len(set(map(orjson.dumps, value))) < len(value):
        return "must not repeat an item"
    return None


def _text_problem(form: Json, value: str) -> str | None:
    if "pattern" in form and not _matcher(form["pattern"])(value):
        return f"must match {form['pattern'][:200]}"
    if form.get("format") in _FORMATS:
        with suppress(ValueError):
            if _FORMATS[form["format"]](value):
                return None
        return f"must be a valid {form['format']}"
    return None


class ValueReader:
    """Reads one request's values. With `from_text`, as in a query or a form, text takes the schema's type."""

    def __init__(self, schemas: Schemas, *, from_text: bool = False) -> None:
        self.schemas = schemas
        self.from_text = from_text
        # Without it, nested alternatives take exponential time.
        self._read: dict[tuple[int, int], tuple[Any, Any]] = {}

    def read(self, node: Any, value: Any) -> Any:
        """The typed value, or a `Problem`."""
        if node is False:
            return Problem("is not a known property")
        key = (id(self.schemas.forms(node)), id(value))
        if key not in self._read:
            self._read[key] = (value, self._read_any_form(node, value))
        return self._read[key][1]

    def _read_any_form(self, node: Any, value: Any) -> Any:
        problems = []
        for form in self.schemas.forms(node):
            typed = _from_text(form, value) if self.from_text else value
            result = self._read_form(form, typed)
            if not isinstance(result, Problem):
                return result
            problems.append(
                (has_type(form, typed), len(result.path), not result.text.startswith("must be one"), result)
            )
        return max(problems, key=lambda entry: entry[:3])[3]

    def _read_form(self, form: Json, value: Any) -> Any:
        if text := own_problem(form, value):
            return Problem(text)
        if isinstance(value, list) and ("items" in form or "prefixItems" in form):
            items = [self.read(item_schema(form, position), item) for position, item in enumerate(value)]
            return next((item.under(n) for n, item in enumerate(items) if isinstance(item, Problem)), items)
        if not isinstance(value, dict):
            return value
        members = {}
        for name, member in value.items():
            members[name] = self.read(member_schema(form, name), member)
            if isinstance(members[name], Problem):
                return members[name].under(name)
        for name in form.get("required", ()):
            if name not in value and not self.schemas.flagged(member_schema(form, name), "readOnly"):
                return Problem("is required", (name,))
        return members


def _from_text(form: Json, value: Any) -> Any:
    wanted = form.get("type")
    if wanted == "object" and isinstance(value, list):
        return {str(position): item for position, item in enumerate(value)}
    if not isinstance(value, str):
        return value
    if wanted in ("integer", "number") and _NUMBER.fullmatch(value):
        return float(value) if "." in value else int(value)
    if wanted == "boolean":
        return {"true": True, "false": False}.get(value.lower(), value)
    if wanted in ("object", "array") and value.startswith(("{", "[")) and value.count("{") + value.count("[") < 100:
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    if wanted == "array":
        return [value] if value else []
    return None if wanted == "null" and not value else value
