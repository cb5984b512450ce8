"""From a file's bytes to a document that is safe to walk: finite, shallow, and with every reference inside it."""

import re
from typing import Any
from urllib.parse import unquote

import orjson
import yaml

from app import plain_yaml, text
from app.errors import BadInput
from app.openapi.yaml_values import MAX_DEPTH, Builder, too_deep
from app.twin.objects import Json

_DATA_KEYS = frozenset({"example", "examples", "default", "enum", "const"})
_NAME_MAPS = frozenset({"properties", "responses", "schemas", "parameters", "headers", "requestBodies", "$defs"})


def refusal(cause: str, next_step: str) -> BadInput:
    return BadInput(cause=cause, next_step=next_step)


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def read(content: bytes) -> Json:
    document = _parse(source := text.decode(content))
    if "swagger" in mapping(document) and "openapi" not in document:
        raise refusal(
            "This is a Swagger 2.0 file, and only OpenAPI 3.0 and 3.1 can be imported.",
            "Convert it first, for example with `npx swagger2openapi FILE`.",
        )
    if "openapi" not in mapping(document):
        hint = text.slip(source, 1) or "Give the raw JSON or YAML file."
        raise refusal("This is not an OpenAPI file: it has no `openapi` field.", hint)
    if not re.match(r"3(\.[01]\b|$)", version := str(document["openapi"])):
        raise refusal(f"OpenAPI {version[:20]} can't be imported.", "Use OpenAPI 3.0 or 3.1.")
    if not isinstance(document.get("paths") or {}, dict):
        raise refusal("The spec's `paths` is not an object.", "Map each path to its operations.")
    if deep := next((path for path in document.get("paths") or () if path.count("/") > MAX_DEPTH), None):
        raise refusal(f"The path {deep[:80]!r} has more than {MAX_DEPTH} segments.", "Shorten it.")
    _check_references(document)
    return document


def target(document: Json, reference: str) -> Any:
    """What a local reference points to, or None."""
    node: Any = document
    if not reference.startswith("#/"):
        return None
    for part in unquote(reference[2:]).split("/"):
        key = part.replace("~1", "/").replace("~0", "~")
        if isinstance(node, list) and key.isdecimal() and len(key) < 9 and int(key) < len(node):
            node = node[int(key)]
        else:
            node = mapping(node).get(key)
    return node


def _parse(source: str) -> Any:
    if not source.strip():
        raise refusal("The spec is empty.", "Give an OpenAPI file as JSON or YAML.")
    json_error = None
    if source.lstrip().startswith("{"):
        try:
            return orjson.loads(source)
        except orjson.JSONDecodeError as error:
            json_error = error
    try:
        return Builder().build(yaml.parse(source, plain_yaml.SafeLoader))
    except yaml.YAMLError as error:
        line, problem = (json_error.lineno, json_error.msg) if json_error else plain_yaml.explain(source, error)
        cause = f"The spec is not valid {'JSON' if json_error else 'YAML'}: line {line}: {problem[:300]}."
        raise refusal(cause, text.slip(source, line, indented=not json_error) or "Correct it.") from error


def _check_references(document: Json) -> None:
    """A reference to nothing matters only where an operation uses it."""
    seen: set[int] = set()
    for root, used in ((document.get("paths"), True), (document, False)):
        waiting: list[tuple[Any, bool, int]] = [(root, False, 0)]
        while waiting:
            node, holds_names, depth = waiting.pop()
            if not isinstance(node, dict | list) or id(node) in seen:
                continue
            seen.add(id(node))
            if depth > MAX_DEPTH:
                raise too_deep()
            if isinstance(node, list):
                waiting += [(item, False, depth + 1) for item in node]
                continue
            if isinstance(reference := node.get("$ref"), str):
                found = _followed(document, reference, used)
                waiting += [(found, False, 0)] if used else []
            waiting += [
                (value, not holds_names and key in _NAME_MAPS, depth + 1)
                for key, value in node.items()
                if type(value) is not str and (holds_names or not (key in _DATA_KEYS or key.startswith("x-")))
            ]


def _followed(document: Json, reference: str, used: bool) -> Any:
    if not reference.startswith("#"):
        raise refusal(
            f"The spec has a remote reference, {reference[:120]!r}. Other files and URLs are never fetched.",
            "Bundle it into one file, for example with `npx @redocly/cli bundle FILE`.",
        )
    found = target(document, reference)
    if found is None and used and reference.startswith("#/"):
        raise refusal(f"The reference {reference[:120]!r} points to nothing.", "Define it, or correct its name.")
    return found
