"""Tells which statements of the watched files ran.

Each gets a note before it as its file is compiled. Unlike a tracer, that costs the rest of the process nothing,
and holds in every thread and on every Python. The files on disk, and their line numbers, stay as they are.
"""

from __future__ import annotations

import builtins
import json
import os
import sys
import types
from importlib.machinery import SourceFileLoader
from typing import Any

from .hooks import TREE, is_app_file

NOTE = "__twinproof_ran__"
RUN_SCRIPT = "import twinproof_agent.coverage as c; c.run_script()"

with open("/run/twinproof/watched") as _file:
    _watched = {TREE + name for name in json.load(_file)}
_ran: set[tuple[str, int]] = set()
_countable: dict[str, list[int]] = {}


def install() -> None:
    if not _watched:
        return
    # The interpreter compiles a script by itself, past the import system.
    if os.path.abspath(sys.argv[0]) in _watched:
        os.execv(sys.executable, [sys.executable, "-c", RUN_SCRIPT, *sys.argv])
    setattr(builtins, NOTE, _ran.add)
    get_code = SourceFileLoader.get_code

    def get_noted_code(loader: Any, name: str) -> Any:
        path = os.path.abspath(loader.path)
        return _compiled(path) if path in _watched else get_code(loader, name)

    SourceFileLoader.get_code = get_noted_code  # type: ignore[method-assign,assignment]


def run_script() -> None:
    del sys.argv[0]
    path = os.path.abspath(sys.argv[0])
    sys.path[0] = os.path.dirname(path)
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = path
    exec(_compiled(path), vars(main))


def take() -> dict[str, Any]:
    ran: dict[str, list[int]] = {}
    while _ran:
        name, line = _ran.pop()
        ran.setdefault(name, []).append(line)
    countable = {name: _countable.pop(name) for name in list(_countable)}
    return {"ran": ran, "countable": countable, "loaded": [*_newly_loaded(), *countable], "measured": True}


_modules_seen: set[str] = set()


def _newly_loaded() -> list[str]:
    modules = sys.modules.copy()
    fresh = [modules[name] for name in modules.keys() - _modules_seen]
    _modules_seen.update(modules)
    paths = [vars(module).get("__file__") for module in fresh if type(module) is types.ModuleType]
    return [os.path.normpath(str(path))[len(TREE) :] for path in paths if is_app_file(path)]


def _compiled(path: str) -> types.CodeType:
    import ast

    name = path[len(TREE) :]
    lines: set[int] = set()

    def note(node: Any) -> ast.stmt:
        lines.add(node.lineno)
        call = ast.Call(ast.Name(NOTE, ast.Load()), [ast.Constant((name, node.lineno))], [])  # type: ignore[arg-type]
        return ast.copy_location(ast.Expr(call), node)

    def must_stay_first(node: Any) -> bool:
        if isinstance(node, ast.ImportFrom):
            return node.module == "__future__"
        return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)

    with open(path, "rb") as file:
        module = ast.parse(file.read(), path)
    for node in list(ast.walk(module)):
        for part in ("body", "orelse", "finalbody"):
            if not isinstance(block := getattr(node, part, None), list):
                continue
            # An `except` or a `case` has run when it is entered.
            head = node if isinstance(node, ast.ExceptHandler) else getattr(node, "pattern", None)
            noted = [note(head)] if head else []
            for statement in block:
                if not must_stay_first(statement):
                    noted += map(note, [*getattr(statement, "decorator_list", ()), statement])
                noted.append(statement)
            block[:] = noted
    _countable[name] = sorted(lines)
    return compile(ast.fix_missing_locations(module), path, "exec", dont_inherit=True)
