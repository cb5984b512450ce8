"""JSON Schemas from what JavaScript and TypeScript declare: zod and its like, types, and a function's parameters."""

import re
from collections.abc import Iterator
from typing import Any

from ast_grep_py import SgNode, SgRoot

from app.source.definitions import Definitions

Schema = dict[str, Any]
"""While it is a member of an object, `optional` says that it may be left out."""

_DEEPEST = 40
_LIBRARIES = {"z", "z.coerce", "z.iso", "zod", "Joi", "yup", "Yup"}
_TYPES = {"string": "string", "number": "integer", "int": "integer", "bigint": "integer", "boolean": "boolean"}
_FORMATS = {"email": "email", "uuid": "uuid", "url": "uri", "uri": "uri", "datetime": "date-time", "date": "date"}
_BOUNDS = {"min": "minimum", "gte": "minimum", "max": "maximum", "lte": "maximum"}
_FUNCTIONS = ("arrow_function", "function_declaration", "function_expression")
_BODY = r"(?:await\s+)?\w+\.(?:json\(\)|body\b)"
_TYPE = r"(\{[^{}]*\}|[A-Z]\w*)"
_TYPED_BODY = re.compile(
    rf":\s*{_TYPE}\s*=\s*\(?{_BODY}|{_BODY}\)?\s+as\s+{_TYPE}|\.json<{_TYPE}>|@Body\(\)\s*\w+:\s*{_TYPE}"
)
_NOT_THE_BODY = re.compile(r"(?i)query|param|env|response|output|result")


class Schemas:
    def __init__(self, definitions: Definitions, file: str) -> None:
        self._definitions, self._file = definitions, file
        self._depth = 0

    def of_body(self, handler: str) -> Schema | None:
        """The object that a handler validates, or else the type that it takes its body for."""
        inline = _parsed(handler).find_all(pattern="z.object($$$)") if "z.object" in handler else []
        named = (
            name for name in dict.fromkeys(re.findall(r"[A-Za-z_$][\w$]*", handler)) if not _NOT_THE_BODY.search(name)
        )
        validators = (self._named(name, values_only=True) for name in named)
        types = (self._of_type(found[found.lastindex or 0]) for found in _TYPED_BODY.finditer(handler))
        for source in (map(self._read, inline[:1]), validators, types):
            if schema := next((schema for schema in source if schema.get("properties")), None):
                body: Schema = schema["properties"].get("body", {})
                return body if "properties" in body else schema
        return None

    def of_parameters(self, declaration: str) -> dict[str, Schema] | None:
        """A declared function's parameters, in order. None if it is some wrapper's result."""
        root = _parsed(declaration)
        declared = root.find(any=[{"kind": "function_declaration"}, {"kind": "variable_declarator"}])
        function = declared and (declared.field("value") or declared)
        if not function or function.kind() not in _FUNCTIONS:
            return None
        found = {}
        for parameter in _members(function.field("parameters")):
            pattern = parameter.field("pattern") or parameter
            schema = self._read(parameter.field("type"))
            if pattern.kind() == "object_pattern" and "properties" not in schema:
                names = (re.match(r"\w*", member.text()) for member in _members(pattern))
                schema = _object({name[0]: {} for name in names if name and name[0]})
            is_optional = parameter.kind() == "optional_parameter" or parameter.field("value")
            found[pattern.text()] = schema | ({"optional": True} if is_optional else {})
        return found

    def _of_type(self, text: str) -> Schema:
        alias = _parsed(f"type T = {text}").find(kind="type_alias_declaration")
        return self._read(alias and alias.field("value"))

    def _named(self, name: str, *, values_only: bool = False) -> Schema:
        for text in self._definitions.named(name, self._file):
            is_type = text.startswith(("interface ", "type ", "enum ", "class ", "@"))
            if values_only and (is_type or not re.match(r"[^=]*=\s*\w+\s*\.\s*\w+\s*\(", text)):
                continue
            top = _members(_parsed(text if is_type else f"const {text}"))[:1]
            node = top[0].find(kind="variable_declarator") if top and not is_type else top[0] if top else None
            if schema := self._read(node and (node.field("value") or node)):
                return schema
        return {}

    def _read(self, node: SgNode | None) -> Schema:
        if node is None or self._depth > _DEEPEST:
            return {}
        # A name counts for more, so that a type which holds itself ends soon.
        step = 10 if node.kind().endswith("identifier") else 0
        self._depth += step
        try:
            return self._shape(node, _members(node))
        finally:
            self._depth -= step

    def _shape(self, node: SgNode, members: list[SgNode]) -> Schema:
        match node.kind():
            case "identifier" | "type_identifier" | "shorthand_property_identifier":
                return {"type": "string", "format": "Date"} if node.text() == "Date" else self._named(node.text())
            case "call_expression":
                return self._call(node)
            case "predefined_type":
                return {"type": _TYPES[node.text()]} if node.text() in _TYPES else {}
            case "literal_type" | "array" | "enum_body":
                return {"enum": choices} if (choices := _choices(node)) else {}
            case "union_type":
                return _either([self._read(member) for member in members])
            case "intersection_type" | "extends_type_clause" | "interface_declaration":
                parts = members[1:] if node.kind() == "interface_declaration" else members
                return _merged([self._read(part) for part in parts])
            case "array_type":
                return {"type": "array", "items": self._read(members[0])}
            case "generic_type":
                inner = self._read(next(iter(_members(members[-1])), None))
                return {"type": "array", "items": inner} if members[0].text() == "Array" else inner
            case "object_type" | "interface_body" | "class_body" | "object":
                return _object(dict(self._properties(members)))
            case "class_declaration" | "enum_declaration":
                return self._read(node.field("body"))
            case "type_annotation" | "type_query" | "parenthesized_type" | "as_expression" | "satisfies_expression":
                return self._read(members[0])
        return {}

    def _properties(self, members: list[SgNode]) -> Iterator[tuple[str, Schema]]:
        for member in members:
            if member.kind() == "shorthand_property_identifier":
                yield member.text(), self._read(member)
            elif (name := member.field("name") or member.field("key")) and "method" not in member.kind():
                optional = {"optional": True} if any(child.text() == "?" for child in member.children()) else {}
                yield name.text().strip("\"'"), self._read(member.field("type") or member.field("value")) | optional

    def _call(self, node: SgNode) -> Schema:
        callee, arguments = node.field("function"), _members(node.field("arguments"))
        holder, member = (callee.field("object"), callee.field("property")) if callee else (None, None)
        if not holder or not member:
            return {}
        name, first = member.text(), arguments[0] if arguments else None
        made_here = "".join(holder.text().split()) in _LIBRARIES
        schema = {} if made_here else self._read(holder)
        if not made_here and not schema:
            return {}
        if name == "date" and holder.text() == "z":
            return {"type": "string", "format": "Date"}
        if name in _TYPES or name in _FORMATS:
            return schema | ({"type": _TYPES[name]} if name in _TYPES else {"type": "string", "format": _FORMATS[name]})
        match name:
            case "object" | "strictObject" | "looseObject" | "extend" | "merge" | "and" | "shape" | "keys":
                return _merged([schema, self._read(first)])
            case "array" | "items" | "of":
                return {"type": "array", "items": self._read(first) if first or made_here else schema}
            case "enum" | "nativeEnum" | "literal" | "valid" | "oneOf":
                choices = [choice for each in arguments[: None if name == "valid" else 1] for choice in _choices(each)]
                return {"enum": choices} if choices else self._read(first) or {"type": "string"}
            case "union" | "discriminatedUnion":
                return _either([self._read(branch) for branch in _members(arguments[-1] if arguments else None)])
            case "optional" | "nullish" | "default":
                default = _choices(first)[:1] if first and name == "default" else []
                return (
                    (self._read(first) if made_here else schema)
                    | {"optional": True}
                    | dict(zip(["default"], default, strict=False))
                )
            case "pick" | "omit":
                listed = self._read(first).get("properties", {})
                members = schema.get("properties", {}).items()
                return _object({key: value for key, value in members if (key in listed) == (name == "pick")})
            case "min" | "max" | "gte" | "lte" if schema.get("type") == "integer" and first and first.text().isdigit():
                return schema | {_BOUNDS[name]: int(first.text())}
            case "record":
                return {"type": "object"}
        return schema


def _parsed(code: str) -> SgNode:
    return SgRoot(code, "typescript").root()


def _members(node: SgNode | None) -> list[SgNode]:
    return [child for child in node.children() if child.is_named() and child.kind() != "comment"] if node else []


def _choices(node: SgNode) -> list[Any]:
    text = node.text()
    if text in ("true", "false") or text.isdigit():
        return [int(text) if text.isdigit() else text == "true"]
    return re.findall(r"""["']([^"']*)["']""", text)


def _object(properties: dict[str, Schema]) -> Schema:
    required = [name for name, member in properties.items() if not member.get("optional")]
    return {"type": "object", "properties": properties, "required": required}


def _merged(schemas: list[Schema]) -> Schema:
    return _object({name: member for schema in schemas for name, member in schema.get("properties", {}).items()})


def _either(branches: list[Schema]) -> Schema:
    branches = [branch for branch in branches if branch]
    if branches and all("enum" in branch for branch in branches):
        return {"enum": [choice for branch in branches for choice in branch["enum"]]}
    return branches[0] if branches else {}
