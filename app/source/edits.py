"""Which lines of which source files differ between two trees, comments aside, and what each of those lines is."""

import filecmp
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from http import HTTPStatus
from pathlib import Path

from ast_grep_py import SgNode, SgRoot

from app.source.files import Source, SourceFile, is_a_test, literals
from app.source.trees import walk

_FUNCTIONS = {
    "function_definition",
    "function_declaration",
    "function_expression",
    "generator_function_declaration",
    "arrow_function",
    "method_definition",
}
_BLOCKS = {"block", "statement_block", "module", "program", "switch_case", "switch_default", "class_body"}
USE_CLIENT = re.compile(r"""\s*["']use client["']""")
_A_COMPONENT = re.compile(r"""import\s[^;]*\buse(State|Effect)\b[^;]*from\s+["']react["']|from\s+["']@angular/core""")
STATUSES = frozenset(status.value for status in HTTPStatus if status >= 200)
"""Numbers on a line that are seldom a bound or an amount."""
_DOCUMENTS = (".md", ".mdx", ".txt", ".rst")
_ASSETS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".ico", ".webp", ".css", ".scss")
_PART_OF_A_PATH = re.compile(r"""["'`/]([\w.-]+)(?=["'`/])|[}*](\.\w+)["'`]""")


class Lines:
    """One side of a changed file."""

    def __init__(self, file: SourceFile, changed: list[int]) -> None:
        self.file, self.changed = file, changed
        self.texts = file.code.split("\n")

    @cached_property
    def _root(self) -> SgNode:
        return SgRoot(self.file.text, self.file.language).root()

    def statement(self, line: int) -> SgNode | None:
        """The smallest statement that holds the line's first token."""
        text = self.file.text.split("\n")[line - 1]
        node, position = self._root, (line - 1, len(text) - len(text.lstrip()))
        found = None
        while child := next((each for each in node.children() if _covers(each, position)), None):
            is_clause = str(child.kind()).endswith("_clause") or child.kind() in ("switch_case", "switch_default")
            if child.is_named() and child.kind() not in _BLOCKS - {"switch_case", "switch_default"}:
                found = child if node.kind() in _BLOCKS or is_clause or child.kind().endswith("_statement") else found
            node = child
        return found

    def function(self, line: int) -> range | None:
        """The lines of the innermost function around it."""
        node = self.statement(line)
        around = [node, *node.ancestors()] if node else []
        found = next((each for each in around if each.kind() in _FUNCTIONS), None)
        return range(found.range().start.line + 1, found.range().end.line + 2) if found else None

    def is_put_into_a_constant(self, line: int) -> bool:
        """Whether it lies outside any function, in a statement that was there before."""
        node = None if self.function(line) else self.statement(line)
        return node is not None and node.range().start.line + 1 not in self.changed and not _is_an_import(node)

    @property
    def changed_text(self) -> str:
        return "\n".join(self.texts[line - 1] for line in self.changed)


@dataclass
class Edits:
    removed: dict[str, Lines] = field(default_factory=dict)
    added: dict[str, Lines] = field(default_factory=dict)
    rewritten: dict[tuple[str, int], range] = field(default_factory=dict)
    """For a removed line, the new lines that stand in its place."""
    others: list[str] = field(default_factory=list)
    """Changed files that are not source, such as migrations, templates and dependency lists."""
    unread: frozenset[str] = frozenset()
    """Those of them that are documents, tests or a tool's settings, and that the server's code doesn't name."""

    @property
    def files(self) -> frozenset[str]:
        return frozenset(self.removed) | frozenset(self.added)

    @property
    def versions(self) -> dict[str, tuple[str, ...]]:
        """Each changed file's code on both sides."""
        return {path: (self.removed[path].file.code, self.added[path].file.code) for path in self.files}

    @cached_property
    def functions(self) -> dict[str, set[int]]:
        """In the new tree, the lines of every function that differs."""
        found: dict[str, set[int]] = {}
        for path, lines in self.added.items():
            places = {each.start for (file, _), each in self.rewritten.items() if file == path}
            for line in (*lines.changed, *places):
                found.setdefault(path, set()).update(lines.function(min(line, len(lines.texts))) or ())
        return found

    @cached_property
    def reaches_everywhere(self) -> bool:
        """Whether it changes a constant, a schema or a dependency, whose readers no line shows."""
        outside = (
            lines.function(line) is None and not _is_an_import(lines.statement(line))
            for lines in self.removed.values()
            if is_for_the_server(lines.file)
            for line in lines.changed
        )
        grown = (
            lines.is_put_into_a_constant(line)
            for lines in self.added.values()
            if is_for_the_server(lines.file)
            for line in lines.changed
        )
        return not self.unread.issuperset(self.others) or any(outside) or any(grown)

    def reach_the_server(self, directory: str) -> bool:
        """Whether the server, whose folder this is, may load anything that differs. False is certain."""
        inside = f"{directory}/" if directory else ""
        files = [lines.file for side in (self.removed, self.added) for lines in side.values() if lines.file.text]
        if any(is_for_the_server(file) for file in files):
            return True
        return any(path not in self.unread and (path.startswith(inside) or "/" not in path) for path in self.others)

    @cached_property
    def text(self) -> str:
        return "\n".join(lines.changed_text for side in (self.removed, self.added) for lines in side.values())

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"[^\W\d]+", self.text))

    @cached_property
    def strings(self) -> list[str]:
        return literals(self.text)

    def numbers(self, *, added_only: bool = False) -> list[int]:
        text = "\n".join(lines.changed_text for lines in self.added.values()) if added_only else self.text
        return list(
            dict.fromkeys(
                int(found)
                for found in re.findall(r"(?<![\w.])\d[\d_]{0,8}(?![\w.])", text)
                if found[-1] != "_" and "__" not in found
            )
        )


def is_for_the_server(file: SourceFile) -> bool:
    """False for what only a browser runs."""
    if file.language == "python":
        return True
    is_an_asset = not {"public", "static"}.isdisjoint(file.path.split("/")[:-1])
    return not (is_an_asset or USE_CLIENT.match(file.code) or _A_COMPONENT.search(file.code))


def _may_reach_the_server(path: str, named: Collection[str]) -> bool:
    """`named` holds each part of every path that the server's code spells, and each part's suffix."""
    *folders, name = path.lower().split("/")
    if "requirements" in path.lower() or "templates" in folders:
        return True
    if name.endswith(_ASSETS):
        return False
    hidden = [each for each in folders if each[0] == "."]
    is_a_tool = folders[:1] == ["docs"] or hidden or name in ("license", ".gitignore")
    if not (name.endswith(_DOCUMENTS) or is_a_tool or is_a_test(path)):
        return True
    is_among_like_files = Path(name).suffix in named and any(each in named for each in folders)
    return name in named or is_among_like_files or any(each in named for each in hidden)


def _named_files(source: Source) -> set[str]:
    code = "\n".join(file.code for file in source.files if is_for_the_server(file)).lower()
    parts = {a or b for a, b in _PART_OF_A_PATH.findall(code)}
    return parts | {Path(part).suffix for part in parts} - {""}


def edits_between(old: Source, new: Source) -> Edits:
    edits = Edits()
    before, after = ({file.path: file for file in source.files} for source in (old, new))
    for path in sorted({*before, *after}):
        sides = [side.get(path) or SourceFile(path, (before | after)[path].language, "") for side in (before, after)]
        if sides[0].text != sides[1].text:
            _compare(edits, *sides)
    edits.others = [path for path in _differing(old, new) if path not in before and path not in after]
    named = _named_files(new) if edits.others else ()
    edits.unread = frozenset(path for path in edits.others if not _may_reach_the_server(path, named))
    return edits


def _compare(edits: Edits, old: SourceFile, new: SourceFile) -> None:
    sides = [list(_code_lines(file)) for file in (old, new)]
    removed: list[int] = []
    added: list[int] = []
    matcher = SequenceMatcher(None, [text for _, text in sides[0]], [text for _, text in sides[1]], autojunk=False)
    for kind, first, end, new_first, new_end in matcher.get_opcodes():
        if kind != "equal":
            gone, come = [n for n, _ in sides[0][first:end]], [n for n, _ in sides[1][new_first:new_end]]
            place = sides[1][max(new_first - 1, 0)][0] if sides[1] else 1
            edits.rewritten |= {
                (old.path, n): range(come[0], come[-1] + 1) if come else range(place, place) for n in gone
            }
            removed, added = removed + gone, added + come
    if removed or added:
        edits.removed[old.path], edits.added[new.path] = Lines(old, removed), Lines(new, added)


def _code_lines(file: SourceFile) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(file.code.split("\n"), 1):
        if line.strip():
            yield number, line.rstrip() if file.language == "python" else line.strip()


def _differing(old: Source, new: Source) -> Iterator[str]:
    files = [
        {Path(entry).relative_to(source.root).as_posix() for entry in walk(source.root) if entry.is_file()}
        for source in (old, new)
    ]
    for path in sorted(files[0] | files[1]):
        if not (path in files[0] and path in files[1] and filecmp.cmp(old.root / path, new.root / path, shallow=False)):
            yield path


def _covers(node: SgNode, position: tuple[int, int]) -> bool:
    span = node.range()
    return (span.start.line, span.start.column) <= position < (span.end.line, span.end.column)


def _is_an_import(node: SgNode | None) -> bool:
    return node is None or "import" in node.kind() or "require(" in node.text()
