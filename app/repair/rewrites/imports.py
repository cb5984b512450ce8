"""Reads a file's imports, and drops those that a rewrite has left unused."""

import re
from dataclasses import replace

from app.repair.syntax.node import Module, Node, first


def imports_of(module: Module) -> list[Node]:
    return [each for each in module.root.children if each.kind == "import" or each.says(r"^[^\n]*\brequire\(")]


def imported(module: Module) -> dict[str, Node]:
    """The entry that binds each imported name."""
    found: dict[str, Node] = {}
    for statement in imports_of(module):
        if statement.python:
            entries = [each for each in statement.children if each is not statement.field("module_name")]
            found |= {(each.field("alias") or each).text.partition(".")[0]: each for each in entries}
        elif statement.kind == "import":
            for name in statement.all("name"):
                found[name.text] = name.parent if name.parent.raw == "import_specifier" else name
        else:
            found |= {name.text: name for name in first(statement.all("assign")).left.all("name")}
    return found


def without_orphans(before: Module, text: str) -> str:
    """`text` is the edited file."""
    for name in imported(before):
        if _is_used(before, name) and not _is_used(after := Module(replace(before.file, text=text)), name):
            entry = imported(after).get(name)
            text = _without(entry) if entry else text
    return text


def _is_used(module: Module, name: str) -> bool:
    own = imported(module).get(name)
    words = module.root.all("name", "type_identifier")
    return any(each.text == name and not (own and each in own.statement) for each in words)


def _without(entry: Node) -> str:
    statement, text = entry.statement, entry.module.text
    others = [each for each in imported(entry.module).values() if each in statement and each is not entry]
    if not others:
        alone = statement.kind == "import" or re.fullmatch(r"[^=]*= require\([^)]*\);?", statement.text)
        return text[: statement.start] + text[statement.end :].removeprefix("\n") if alone else text
    siblings = [each for each in others if each.parent is entry.parent]
    if later := first(each for each in siblings if each.start > entry.start):
        return text[: entry.start] + text[later.start :]
    return text[: siblings[-1].end] + text[entry.end :] if siblings else text
