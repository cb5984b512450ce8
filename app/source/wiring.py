"""What a tree says about its routes outside their handlers: where they are mounted, and how its own pages call them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from app.source.files import Source, SourceFile, nouns

_ROUTER = re.compile(r"(\w+\.)?(create\w*Router|router)")
_DEEPEST = 5


class Procedure(NamedTuple):
    """One of tRPC's."""

    name: str
    mutates: bool
    code: str
    file: str
    line: int


def middleware(source: Source, method: str, path: str, file: str) -> str:
    """The arguments between a route's path and its handler, where the router is told of it."""
    call = re.compile(
        rf"""\.{method.lower()}\(\s*["'`](/[^"'`]*)["'`]\s*,((?:[^;(){{}}]|\((?:[^()]|\([^()]*\))*\))*)"""
    )
    candidates = []
    for each in source.files:
        for found in call.finditer(each.code):
            own = re.sub(r":(\w+)\??", r"{\1}", found[1]).rstrip("/")
            about_it = each.path == file or bool(nouns(each.path.rpartition("/")[2]) & nouns(path) - {"api"})
            fits = (
                path.rstrip("/").endswith(own)
                if own
                else nouns(path.rstrip("/").rpartition("/")[2]) <= nouns(each.path)
            )
            if fits and (about_it or own == path) and not _is_a_clients(each, found):
                candidates.append((len(own), each.path == file, found[2]))
    return max(candidates)[2] if candidates else ""


def _is_a_clients(file: SourceFile, call: re.Match[str]) -> bool:
    """A front end's `api.post("/orders", order)` reads much like the route, but its result is used."""
    before = file.code[max(0, call.start() - 60) : call.start()]
    return bool(re.search(r"(\bawait|\breturn|=>?)\s*[\w.]+$", before))


def is_called_without_a_body(source: Source, path: str) -> bool:
    """Whether the tree's own front end posts nothing to it."""
    name = re.escape(path.removeprefix("/functions/v1/"))
    options = r"(?:,\s*(\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}),?\s*)?"
    calls = re.findall(
        rf"""\b(?:invoke|fetch|post)\(\s*["'`](?:\$\{{[^}}]*\}})?{name}["'`]\s*{options}\)""", source.code
    )
    return any(not given or (re.search(r"\b(headers|method)\b", given) and not _has_a_body(given)) for given in calls)


def _has_a_body(options: str) -> bool:
    return bool(re.search(r"\bbody\b", options)) and not re.search(r"\bbody\s*:[^\n]*:\s*(undefined|null)\b", options)


def procedures(source: Source) -> list[Procedure]:
    """Those of the largest router, which holds the others."""
    if "@trpc/server" not in source.code:
        return []
    declared: dict[str, tuple[SourceFile, SgNode]] = {}
    for file in source.files:
        if file.language != "python" and re.search(r"[rR]outer\b|[pP]rocedure\b", file.code):
            for declarator in SgRoot(file.code, file.language).root().find_all(kind="variable_declarator"):
                if (name := declarator.field("name")) and (value := declarator.field("value")):
                    declared.setdefault(name.text(), (file, value))

    def within(file: SourceFile, node: SgNode, path: tuple[str, ...], depth: int) -> Iterator[Procedure]:
        callee, arguments = node.field("function"), node.field("arguments")
        ending = callee.text().rpartition(".")[2] if callee else ""
        if depth > 2 * _DEEPEST:
            return
        if path and ending in ("query", "mutation"):
            yield Procedure(".".join(path), ending == "mutation", node.text(), file.path, node.range().start.line + 1)
        elif node.kind().endswith("identifier") and node.text() in declared:
            yield from within(*declared[node.text()], path, depth + 1)
        elif node.kind() == "satisfies_expression":
            yield from within(file, node.children()[0], path, depth)
        elif callee and arguments and _ROUTER.fullmatch(callee.text()):
            yield from within(file, arguments.children()[1], path, depth)
        elif node.kind() == "object":
            for member in (member for member in node.children() if member.is_named()):
                key = (member.field("key") or member).text().strip("\"'")
                yield from within(file, member.field("value") or member, (*path, key), depth + 1)

    routers = (list(within(file, node, (), 0)) for file, node in declared.values())
    return max(routers, key=lambda found: sum(len(each.name) for each in found), default=[])
