"""A schema as its list of forms: plain alternatives with one type each, and no $ref, allOf, oneOf or anyOf on top."""

import re
from functools import lru_cache
from itertools import islice
from typing import Any

from app.openapi.reading import mapping, sequence, target
from app.twin.objects import Json

MAX_FORMS = 128
_ANYTHING: list[Json] = [{}]
_TYPES = frozenset({"object", "array", "string", "integer", "number", "boolean", "null"})
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_KEYWORDS: dict[str, Any] = {
    **dict.fromkeys((*_LOWER, *_UPPER, "multipleOf"), (int, float)),
    **dict.fromkeys(("readOnly", "writeOnly", "uniqueItems"), (bool,)),
    **dict.fromkeys(("properties", "items", "patternProperties"), (dict,)),
    **dict.fromkeys(("enum", "required", "prefixItems"), (list,)),
    **dict.fromkeys(("format", "pattern"), (str,)),
    "additionalProperties": (bool, dict),
}


@lru_cache(maxsize=20_000)
def plain(name: str) -> str:
    """`FriendlyName`, `friendly_name` and `friendly-name` are one name."""
    return re.sub(r"[\W_]", "", name).lower() or name


def type_of(value: Any) -> str:
    names = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}
    return names.get(type(value), "null")


class Schemas:
    def __init__(self, document: Json) -> None:
        self.document = document
        # The node is kept beside its forms, so that its id is never used again.
        self._forms: dict[int, tuple[Any, list[Json]]] = {}
        self._properties: dict[int, tuple[Any, Json]] = {}

    def follow(self, node: Any) -> Json:
        """A parameter, response, body or path item, through its references."""
        for _ in range(20):
            if not isinstance(mapping(node).get("$ref"), str):
                return mapping(node)
            node = target(self.document, node["$ref"])
        return {}

    def forms(self, node: Any, inside: frozenset[int] = frozenset()) -> list[Json]:
        if not isinstance(node, dict) or not node or id(node) in inside:
            return _ANYTHING
        if id(node) not in self._forms:
            self._forms[id(node)] = (node, self._expand(node, inside | {id(node)}) or _ANYTHING)
        return self._forms[id(node)][1]

    def first(self, node: Any, *types: str) -> Json | None:
        return next((form for form in self.forms(node) if form.get("type") in types), None)

    def properties(self, node: Any) -> Json:
        """Those of all its forms."""
        if id(node) not in self._properties:
            found: Json = {}
            for form in self.forms(node):
                found |= {name: schema for name, schema in form.get("properties", {}).items() if name not in found}
            self._properties[id(node)] = (node, found)
        return self._properties[id(node)][1]

    def flagged(self, node: Any, keyword: str) -> bool:
        return any(form.get(keyword) for form in self.forms(node))

    def at(self, node: Any, path: tuple[str, ...]) -> Any:
        for name in path:
            node = self.properties(node).get(name)
        return node

    def _expand(self, node: Json, inside: frozenset[int]) -> list[Json]:
        forms = _own_forms(node)
        parts = sequence(node.get("allOf"))
        if isinstance(node.get("$ref"), str):
            parts = [target(self.document, node["$ref"]), *parts]
        for part in parts:
            forms = _product(forms, self.forms(part, inside))
        for keyword in ("oneOf", "anyOf"):
            if choices := sequence(node.get(keyword)):
                forms = _product(forms, [form for choice in choices for form in self._choice(node, choice, inside)])
        forms = forms[:MAX_FORMS]
        if node.get("nullable") is True and all(form.get("type") != "null" for form in forms):
            forms = [*forms, {"type": "null"}]
        return forms

    def _choice(self, node: Json, choice: Any, inside: frozenset[int]) -> list[Json]:
        """Where a discriminator maps names to this choice, its property takes only those."""
        forms, discriminator = self.forms(choice, inside), mapping(node.get("discriminator"))
        reference, name = mapping(choice).get("$ref"), discriminator.get("propertyName")
        tags = [tag for tag, mapped in mapping(discriminator.get("mapping")).items() if mapped == reference]
        if not tags or not isinstance(name, str):
            return forms
        return _product(forms, [{"properties": {name: {"enum": tags}}}])


def _own_forms(node: Json) -> list[Json]:
    form = {name: value for name, value in node.items() if type(value) in _KEYWORDS.get(name, ())}
    form |= {name: node[name] for name in ("default", "example") if name in node}
    if sequence(node.get("examples")):
        form["example"] = node["examples"][0]
    if "const" in node:
        form["enum"] = [node["const"]]
    if form.get("enum") == []:
        del form["enum"]
    if "required" in form:
        form["required"] = [name for name in form["required"] if isinstance(name, str)]
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if node.get(exclusive) is True and bound in form:
            form[exclusive] = form.pop(bound)
    named = [name for name in sequence(node.get("type")) or [node.get("type")] if str(name) in _TYPES]
    if not named and "enum" in form:
        named = list(dict.fromkeys(map(type_of, form["enum"])))
    if not named and ("properties" in form or "items" in form):
        named = ["object" if "properties" in form else "array"]
    return [form | {"type": name} for name in dict.fromkeys(named)] or [form]


def _product(left: list[Json], right: list[Json]) -> list[Json]:
    if left == _ANYTHING:
        return right
    merged = (_merge(one, other) for one in left for other in right[:MAX_FORMS])
    return list(islice((form for form in merged if form is not None), MAX_FORMS))


def _merge(one: Json, other: Json) -> Json | None:
    """The form that fits what both fit, or None if nothing does."""
    merged = other | one
    types = {form["type"] for form in (one, other) if "type" in form}
    if len(types) > 1:
        if types != {"integer", "number"}:
            return None
        merged["type"] = "integer"
    for name in one.keys() & other.keys():
        mine, theirs = one[name], other[name]
        if name == "properties":
            both = {key: {"allOf": [mine[key], theirs[key]]} for key in mine.keys() & theirs.keys()}
            merged[name] = mine | theirs | both
        elif name == "items":
            merged[name] = {"allOf": [mine, theirs]}
        elif name == "required":
            merged[name] = list(dict.fromkeys(mine + theirs))
        elif name == "enum":
            merged[name] = [value for value in mine if value in theirs] or theirs
        elif name in _LOWER or name in _UPPER:
            merged[name] = (max if name in _LOWER else min)(mine, theirs)
    return merged
