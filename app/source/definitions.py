"""Follows a handler into the helpers, schemas and constants that it names."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from pathlib import PurePosixPath

from ast_grep_py import SgNode, SgRoot

from app.source.files import Source, SourceFile, nouns

MOST_REACHED = 50_000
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
_IMPORTS = re.compile(
    r"\bimport\s+(?:[\w$]+\s*,\s*)?(?:type\s+)?(?:\{[^}]*\}|\([^)]*\)|[^\n]*)"
    r"|(?:const|let|var)\s+(?:\{[^}]*\}|[\w$]+)\s*=\s*(?:await\s+|new\s+\()?(?:require|import)\("
)
_CHAIN = re.compile(r"(\.)?(?<![\w$])([A-Za-z_$][\w$]*(?:\??\.[A-Za-z_$][\w$]*)*)(\()?")
_IMPORT = re.compile(r"=\s*(await\s+)?(require|import)\(")


class Definitions:
    """Top-level names and methods, by name alone: a hint for the driver, not a resolver."""

    def __init__(self, source: Source) -> None:
        self._texts: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._imported: dict[str, set[str]] = {}
        self._memo: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for file in source.files:
            if not re.search(r"(?m)^from \S+ import \*", file.code):
                self._imported[file.path] = set(re.findall(r"[\w$]+", " ".join(_IMPORTS.findall(file.code))))
            for name, text in _defined(file):
                self._texts[name].append((file.path, text))

    def reach(self, code: str, file: str = "", apart_from: frozenset[str] = frozenset()) -> str:
        """`code`, then the definitions that it leads to, nearest first. `apart_from` are the routes' handlers."""
        texts = [code, *(text for _, text in self._reached(code, file, apart_from, _DEPTH))]
        before = accumulate(map(len, texts), initial=0)
        return "\n".join(text for text, length in zip(texts, before, strict=False) if length < MOST_REACHED)

    def far_reach(self, code: str, file: str) -> list[tuple[str, str]]:
        """The definitions that `code` leads to, one step further, each after its file."""
        return list(self._reached(code, file, frozenset(), _DEPTH + 1))

    def named(self, name: str, file: str) -> list[str]:
        return [text for _, text in self._meant(name, file)]

    def _reached(self, code: str, file: str, apart_from: frozenset[str], depth: int) -> Iterator[tuple[str, str]]:
        seen: set[tuple[str, str]] = set()
        frontier = [(file, code)]
        for _ in range(depth):
            named = (each for path, text in frontier for each in self._named_in(text, path))
            found = [each for each in dict.fromkeys(named) if each not in seen and each[1] not in code]
            seen.update(found)
            frontier = [(path, text) for path, text in found if not _is_a_handler(text, apart_from)]
            yield from frontier

    def _named_in(self, code: str, file: str) -> list[tuple[str, str]]:
        """Another file's name counts if this one imports it, calls it on something, or reads it from an import."""
        if (code, file) not in self._memo:
            imported, names = self._imported.get(file), dict[str, bool]()
            delegated: list[tuple[str, str]] = []
            for chain in _CHAIN.finditer(code):
                first, *members = re.findall(r"[\w$]+", chain[2])
                delegated += self._methods_of(*[first, *members][-2:]) if chain[3] and members else []
                is_imported = imported is None or first in imported
                names[first] = names.get(first) or is_imported or bool(chain[1] and chain[3] and not members)
                for member in members:
                    names[member] = names.get(member) or is_imported or bool(chain[3] and member == members[-1])
            meant = ((each, anywhere) for name, anywhere in names.items() for each in self._meant(name, file))
            found = [each for each, anywhere in meant if anywhere or each[0] == file]
            self._memo[code, file] = list(dict.fromkeys([*found, *delegated]))
        return self._memo[code, file]

    def _methods_of(self, receiver: str, name: str) -> list[tuple[str, str]]:
        """`this.ordersService.create(` means the one in orders.service.ts, however many others have its name."""
        wanted = nouns(receiver)
        return [each for each in self._texts.get(name, []) if wanted and wanted == _file_nouns(each[0])]

    def _meant(self, name: str, file: str) -> list[tuple[str, str]]:
        everywhere = self._texts.get(name, [])
        found = [each for each in everywhere if each[0] == file] or everywhere
        return found if len(found) <= _MAX_NAMESAKES else []


def _file_nouns(path: str) -> set[str]:
    return nouns(PurePosixPath(path).stem)


@lru_cache(maxsize=8192)
def _is_a_handler(definition: str, handlers: frozenset[str]) -> bool:
    """Whether this is the function that a route's source, without its white space, ends with or decorates."""
    whole = "".join(definition.split())
    ends, starts = _ends_and_starts(handlers)
    return len(definition) > 40 and (f"{whole[-200:]}\n" in ends or f"\n{whole}" in starts)


@lru_cache(maxsize=4)
def _ends_and_starts(handlers: frozenset[str]) -> tuple[str, str]:
    """A line for each handler's end, and one for each decorated function."""
    texts = ["".join(handler.split()).rstrip(";") for handler in handlers]
    decorated = (re.search(r"(?<=\))(async)?def.*", text) for text in texts if text[:1] == "@")
    return "".join(f"{text[-200:]}\n" for text in texts), "".join(f"\n{found[0]}" for found in decorated if found)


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
