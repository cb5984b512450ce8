"""Follows a handler into the helpers, schemas and constants that it names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from ast_grep_py import SgNode, SgRoot

from app.source.files import Source, SourceFile

_DEPTH = 3
_MAX_NAMESAKES = 3
_NAME_FIELDS = {
    "function_definition": "name",
    "class_definition": "name",
    "assignment": "left",
    "function_declaration": "name",
    "class_declaration": "name",
    "method_definition": "name",
    "variable_declarator": "name",
    "interface_declaration": "name",
    "type_alias_declaration": "name",
    "enum_declaration": "name",
    "assignment_expression": "left",
}
_CONTAINERS = {
    "module",
    "program",
    "block",
    "class_body",
    "class_definition",
    "class_declaration",
    "decorated_definition",
    "expression_statement",
    "export_statement",
    "lexical_declaration",
    "variable_declaration",
}
_EXPORTED_HANDLERS = {"GET", "POST", "PUT", "PATCH", "DELETE", "module.exports"}
_IMPORT = re.compile(r"=\s*(await\s+)?(require|import)\(")


class Definitions:
    """Top-level names and methods, by name alone: a hint for the driver, not a resolver."""

    def __init__(self, source: Source) -> None:
        self._texts: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for file in source.files:
            for name, text in _defined(file):
                self._texts[name].append((file.path, text))

    def reach(self, code: str, file: str = "", apart_from: Collection[str] = ()) -> str:
        """`code`, then the definitions that it leads to, nearest first. `apart_from` are other routes' handlers."""
        return "\n".join([code, *(text for _, text in self._reached(code, file, apart_from, _DEPTH))])

    def far_reach(self, code: str, file: str) -> list[tuple[str, str]]:
        """The definitions that `code` leads to, one step further, each after its file."""
        return list(self._reached(code, file, (), _DEPTH + 1))

    def named(self, name: str, file: str) -> list[str]:
        return [text for _, text in self._meant(name, file)]

    def _reached(self, code: str, file: str, apart_from: Collection[str], depth: int) -> Iterator[tuple[str, str]]:
        seen: set[str] = set()
        frontier = code
        endings = ["".join(handler.split()).rstrip(";") for handler in apart_from]
        for _ in range(depth):
            names = [name for name in dict.fromkeys(re.findall(r"[A-Za-z_$][\w$]*", frontier)) if name not in seen]
            seen.update(names)
            found = [each for name in names for each in self._meant(name, file) if each[1] not in code]
            found = [(path, text) for path, text in found if not _is_a_handler(text, endings)]
            frontier = "\n".join(text for _, text in found)
            yield from found

    def _meant(self, name: str, file: str) -> list[tuple[str, str]]:
        everywhere = self._texts.get(name, [])
        found = [each for each in everywhere if each[0] == file] or everywhere
        return found if len(found) <= _MAX_NAMESAKES else []


def _is_a_handler(definition: str, handlers: list[str]) -> bool:
    """Whether this is the function that a route's source, without its white space, ends with or decorates."""
    whole = "".join(definition.split())
    return len(definition) > 40 and any(
        handler.endswith(whole[-200:]) or (handler[:1] == "@" and handler.find(whole) == _first_def(handler))
        for handler in handlers
    )


def _first_def(handler: str) -> int | None:
    found = re.search(r"(?<=\))(async)?def", handler)
    return found.start() if found else None


def _defined(file: SourceFile) -> Iterator[tuple[str, str]]:
    pending: list[SgNode] = [SgRoot(file.code, file.language).root()]
    while pending:
        node = pending.pop()
        kind = node.kind()
        name = node.field(_NAME_FIELDS[kind]) if kind in _NAME_FIELDS else None
        if name and name.text() not in _EXPORTED_HANDLERS and not _IMPORT.search(node.text()[:200]):
            yield name.text().rpartition(".")[2], node.text()
        if kind in _CONTAINERS:
            pending.extend(node.children())
