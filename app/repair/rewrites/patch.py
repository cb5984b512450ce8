"""Collects edits to syntax, and writes them as a git diff.

Code is given with a tab for each level, double quotes and semicolons, and takes on the style of its file.
"""

import difflib
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from app.repair.rewrites.imports import imported, imports_of, without_orphans
from app.repair.rules.hygiene import syntax_error
from app.repair.rules.suspicion import App
from app.repair.syntax.node import Module, Node, at, first

T = TypeVar("T")
Edit = tuple[int, int, str]

_STRINGS = re.compile(r"""`[^`]*`|f"[^"\n]*"|'(?:[^'\\\n]|\\.)*'|"([^"'\\\n]*)"|"(?:[^"\\\n]|\\.)*\"""")


class DoesNotFit(Exception):
    """The code is not of a shape that this rewrite knows."""


def need(found: T | None) -> T:
    if not found:
        raise DoesNotFit
    return found


class Patch:
    def __init__(self, app: App) -> None:
        self.app, self.program = app, app.program
        self._edits: dict[Module, list[tuple[int, int, str]]] = defaultdict(list)
        self._files: dict[str, str] = {}
        self._wrapped: dict[Module, list[tuple[int, int, list[Edit]]]] = defaultdict(list)

    def splice(self, module: Module, start: int, end: int, text: str) -> None:
        need(module.path)
        if (start, end, text) not in self._edits[module]:
            self._edits[module].append((start, end, text))

    def replace(self, node: Node, code: str) -> None:
        self.splice(node.module, node.start, node.end, _laid_out(code, node.module, node.indent))

    def sub(self, node: Node, pattern: str, replacement: str) -> None:
        """Change part of a node's text, such as the SQL in a string."""
        found = need(re.search(pattern, node.text, re.I | re.S))
        self.splice(node.module, node.start + found.start(), node.start + found.end(), found.expand(replacement))

    def prefix(self, node: Node, code: str) -> None:
        self.splice(node.module, node.start, node.start, _laid_out(code, node.module, node.indent))

    def suffix(self, node: Node, code: str) -> None:
        self.splice(node.module, node.end, node.end, _laid_out(code, node.module, node.indent))

    def before(self, node: Node, code: str) -> None:
        statement = _on_its_own_line(node.statement)
        self.prefix(statement, f"{code}\n")

    def after(self, node: Node, code: str) -> None:
        statement = need(node.statement)
        end = _line_end(statement) if statement.python or _ends_its_line(statement) else statement.end
        self.splice(statement.module, end, end, _laid_out(f"\n{code}", statement.module, statement.indent))

    def append(self, block: Node, code: str) -> None:
        """Add a last statement to a block, which may be empty."""
        last = at(block.children, -1)
        if last.raw == "pass_statement":
            self.replace(last, code)
        elif last and last.line != block.parent.line:
            self.after(last, code)
        else:
            kept = [f"\t{line.strip()}\n" for line in block.text[1:-1].splitlines() if line.strip()]
            need(block.text.startswith("{"))
            self.replace(block, "{\n" + "".join(kept) + _deeper(code) + "\n}")

    def remove(self, node: Node) -> None:
        statement = _on_its_own_line(node.statement)
        self.splice(node.module, statement.start - len(statement.indent), _line_end(statement) + 1, "")

    def remove_item(self, item: Node) -> None:
        """Take an entry out of a list, an object or a call's arguments."""
        siblings = item.parent.children
        index = siblings.index(item)
        following, earlier = at(siblings, index + 1), siblings[index - 1] if index else None
        start = item.start if following or not earlier else earlier.end
        self.splice(item.module, start, following.start if following else item.end, "")

    def add_item(self, holder: Node, code: str) -> None:
        """Add a last entry to a list, an object, or a list of arguments or parameters."""
        last = at(need(holder).children, -1)
        if not last:
            padded = f" {code} " if holder.kind == "object" and not holder.python else code
            self.replace(holder, holder.text[0] + padded + holder.text[-1])
        else:
            self.suffix(last, f",\n{code}" if last.line != holder.line and _starts_its_line(last) else f", {code}")

    def wrap(self, statements: Sequence[Node], head: str, tail: str = "") -> None:
        """Put statements one level deeper, between two pieces of code."""
        opening, module = _on_its_own_line(need(statements)[0]), statements[0].module
        earlier = list(self._edits[module])
        self.prefix(opening, f"{head}\n\t")
        if tail:
            self.after(statements[-1], tail)
        own = [each for each in self._edits[module] if each not in earlier]
        if own:
            self._wrapped[module].append((opening.start, statements[-1].end, own))

    def _indented(self, module: Module) -> list[Edit]:
        """The edits, with every line inside a wrap one level deeper, new or old."""
        edits, margins, unit = self._edits[module], [], _unit(module)
        texts = {edit: edit[2] for edit in edits}
        for start, end, own in self._wrapped[module]:
            for edit in (each for each in edits if each not in own and start <= each[0] <= end):
                if edit[0] > start or edit[1] > start:
                    texts[edit] = re.sub(r"\n(?!\n)", f"\n{unit}", texts[edit])
            kept = [(each.start, each.end) for each in module.root.all("string")] + [each[:2] for each in edits]
            for line in re.compile(r"\n(?=[^\n])").finditer(module.text, start, end):
                if not any(left <= line.end() < right for left, right in kept):
                    margins.append((line.end(), line.end(), unit))
        return [*margins, *((start, end, texts[start, end, text]) for start, end, text in edits)]

    def unwrap(self, outer: Node, block: Node) -> None:
        """Replace a compound statement with the statements of one of its blocks."""
        inner = block.children if block.kind == "block" else [block]
        text = outer.module.text[need(inner)[0].start : inner[-1].end]
        self.splice(outer.module, outer.start, outer.end, text.replace(f"\n{inner[0].indent}", f"\n{outer.indent}"))

    def define(self, near: Node, code: str) -> None:
        """Add a top-level definition above the one that holds `near`."""
        top = need([each for each in near.module.root.children if near in each])[0]
        comments = re.search(r"(?m)(^(#|//|/\*| \*).*\n)*\Z", near.module.text[: top.start])
        start = top.start - len(comments[0] if comments else "")
        text = _laid_out(code, near.module, "") + ("\n\n\n" if near.python else "\n\n")
        same = [each for each in self._edits[near.module] if each[2].startswith(text.partition("\n")[0])]
        need(all(each[2] == text for each in same))
        self._edits[near.module] = [each for each in self._edits[near.module] if each not in same]
        start = min([start, *(each[0] for each in same)])
        self.splice(near.module, start, start, text)

    def require(self, module: Module, package: str, name: str = "") -> None:
        """Import a package, or a name from it, unless the file has it."""
        imports, known = imports_of(module), imported(module)
        name, wanted = ", ".join(each for each in name.split(", ") if each not in known), name
        if (wanted and not name) or (not wanted and package in known):
            return
        if module.python:
            sibling = next((each for each in imports if name and each.text.startswith(f"from {package} import")), None)
            if sibling:
                self.suffix(sibling.children[-1], f", {name}")
                return
            line = f"from {package} import {name}" if name else f"import {package}"
            group = [each for each in imports if _group(each.text) == _group(line)]
            if later := [each for each in group if _order(each.text) > _order(line)]:
                self.before(later[0], line)
                return
            if imports and not group and _group(line) == "standard" and "__future__" not in imports[0].text:
                self.before(imports[0], f"{line}\n")
                return
            imports = group or imports
        elif listed := _listed_from(imports, package):
            self.add_item(listed, name)
            return
        elif any(each.kind == "import" for each in imports) or module.typed or module.root.says(r"(?m)^export "):
            line = f'import {{ {name} }} from "{package}";'
        else:
            line = f'const {{ {name} }} = require("{package}");'
        if imports:
            self.after(imports[-1], line)
        else:
            self.splice(module, 0, 0, _laid_out(f"{line}\n\n", module, ""))

    def write(self, path: str, text: str) -> None:
        """Create or replace a file that is not source, such as a migration."""
        self._files[path] = text

    def diff(self) -> str:
        texts = dict(self._files)
        for module in list(self._edits):
            texts[module.path] = _edited(module.text, self._indented(module))
            need(not syntax_error(replace(module.file, text=texts[module.path])))
            texts[module.path] = without_orphans(module, texts[module.path])
        return "".join(self._file_diff(path, text) for path, text in sorted(texts.items()))

    def _file_diff(self, path: str, text: str) -> str:
        file = self.program.source.root / path
        try:
            old = file.read_bytes().decode() if file.exists() else ""
        except UnicodeDecodeError as error:
            raise DoesNotFit from error
        before = _lines(old)
        plain = [line.lstrip("\ufeff").replace("\r\n", "\n") for line in before]
        ending = "\r\n" if old.count("\r\n") * 2 > old.count("\n") else "\n"
        after, wanted = [], _lines(text)
        for change, i, j, k, m in difflib.SequenceMatcher(None, plain, wanted, autojunk=False).get_opcodes():
            after += before[i:j] if change == "equal" else [line.replace("\n", ending) for line in wanted[k:m]]
        if old.startswith("\ufeff"):
            after = _lines("\ufeff" + "".join(after).replace("\ufeff", "", 1))
        lines = difflib.unified_diff(before, after, f"a/{path}" if file.exists() else "/dev/null", f"b/{path}")
        body = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
        return body and f"diff --git a/{path} b/{path}\n" + ("" if file.exists() else "new file mode 100644\n") + body


def _group(line: str) -> str:
    package = line.split()[1].partition(".")[0]
    return "local" if not package else "standard" if package in sys.stdlib_module_names - {"__future__"} else "other"


def _order(line: str) -> tuple[bool, str]:
    return line.startswith("from"), line


def _listed_from(imports: list[Node], package: str) -> Node:
    """The braces in which a script already takes names from a package."""
    same = (each for each in imports if first(each.all("string")).value == package and not each.says("^import type"))
    return first(braces for each in same for braces in each.all("named_imports", "object_pattern"))


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    parts, position = [], 0
    for start, end, new in sorted(edits, key=lambda edit: (*edit[:2], edit[2].startswith("\n"))):
        need(start >= position)
        parts += [text[position:start], new]
        position = end
    return "".join(parts) + text[position:]


def _deeper(code: str) -> str:
    return "\t" + code.replace("\n", "\n\t")


def _unit(module: Module) -> str:
    indents = re.findall(r"(?m)^\S.*[:{(\[]\n([ \t]+)\S", module.text)
    return str(min(indents, key=len)) if indents else "    " if module.python else "  "


def _laid_out(code: str, module: Module, indent: str) -> str:
    quotes = [string.text[0] for string in module.root.all("string")]
    if quotes.count("'") > quotes.count('"'):
        code = _STRINGS.sub(lambda found: found[0] if found[1] is None else f"'{found[1]}'", code)
    if module.python or not re.search(r";$", module.text, re.M):
        code = re.sub(r"(?m);$", "", code)
    code = re.sub(r"(?<=\n)\t+", lambda tabs: _unit(module) * len(tabs[0]), code)
    return re.sub(r"\n(?!\n)", f"\n{indent}", code)


def _line_end(node: Node) -> int:
    end = node.module.text.find("\n", node.end)
    return len(node.module.text) if end < 0 else end


def _starts_its_line(node: Node) -> bool:
    return not node.module.text[node.module.text.rfind("\n", 0, node.start) + 1 : node.start].strip()


def _ends_its_line(node: Node) -> bool:
    return bool(re.fullmatch(r"\s*(//.*)?", node.module.text[node.end : _line_end(node)]))


def _on_its_own_line(statement: Node) -> Node:
    need(statement and _starts_its_line(statement))
    return statement


def source_of(node: Node) -> str:
    """A node's text, ready to be placed at another depth."""
    return node.text.replace(f"\n{node.indent}", "\n")


def spelled(node: Node, snake: str) -> str:
    return snake if node.python else re.sub(r"_(\w)", lambda found: found[1].upper(), snake)
