"""A case's source as text, with the places in it that mutations aim at."""

import difflib
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ast_grep_py import SgNode, SgRoot

from app.source.files import LANGUAGES
from app.source.patch import apply_diff
from app.source.trees import copy_tree
from benchmarks.cases import Case

Files = dict[str, str]

_FUNCTIONS = {"function_definition", "function_declaration", "function_expression", "arrow_function"}
_EVENT = re.compile(r"\bevent\s*=(?!=)\s*(?!\w+\[)")


def versions(case: Case) -> tuple[Files, Files]:
    """The faulty tree and the fixed one."""
    return read_tree(case.app), patched(case, case.fix)


def patched(case: Case, patch: Path) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        copy_tree(case.app, Path(folder, "app"))
        apply_diff(Path(folder, "app"), patch.read_bytes())
        return read_tree(Path(folder, "app"))


def diff(old: Files, new: Files) -> str:
    parts = []
    for path in sorted({*old, *new}):
        names = (f"a/{path}" if path in old else "/dev/null", f"b/{path}" if path in new else "/dev/null")
        parts += difflib.unified_diff(old.get(path, "").splitlines(True), new.get(path, "").splitlines(True), *names)
    return "".join(parts)


@dataclass
class Function:
    files: Files
    path: str
    node: SgNode

    @property
    def python(self) -> bool:
        return self.path.endswith(".py")

    @property
    def statements(self) -> list[SgNode]:
        body = self.node.field("body")
        return [child for child in body.children() if child.is_named() and child.kind() != "comment"] if body else []

    @property
    def header(self) -> str:
        parameters = self.node.field("parameters")
        return parameters.text() if parameters else ""

    def answer(self, status: int) -> str:
        """A statement that leaves the function, answering with `status` if it is a route's handler."""
        parent = self.node.parent()
        if self.python:
            if not (parent and re.match(r"@\w+\.(post|get|put|route)", parent.text())) and "request" not in self.header:
                return "return None"
            for framework, answer in (
                ("fastapi", "__import__('fastapi').Response(status_code={})"),
                ("flask", "'', {}"),
            ):
                if f"from {framework}" in self.files[self.path]:
                    return "return " + answer.format(status)
            return f"return __import__('django.http').http.HttpResponse(status={status})"
        answers = {
            r"\bres\b": "res.status({}).end()",
            r"\breply\b": "reply.code({}).send()",
            r"^\((c|req|req: Request)\)": "new Response(null, {{ status: {} }})",
        }
        return next(
            (f"return {text.format(status)};" for mark, text in answers.items() if re.search(mark, self.header)),
            "return;",
        )

    def insert(self, lines: list[str], after: SgNode | None = None) -> Files:
        """Put statements at the top of the function, or after one of its own."""
        anchor = after or self.statements[0]
        indent = " " * anchor.range().start.column
        text = self.files[self.path].splitlines(True)
        at = anchor.range().end.line + 1 if after else anchor.range().start.line
        return self.files | {self.path: "".join([*text[:at], *(f"{indent}{line}\n" for line in lines), *text[at:]])}

    def replace(self, node: SgNode, text: str) -> Files:
        span, source = node.range(), self.files[self.path]
        return self.files | {self.path: source[: span.start.index] + text + source[span.end.index :]}

    def memory(self, name: str) -> str:
        """An expression for a set that lasts as long as the process."""
        if self.python:
            return f"globals().setdefault('{name}', set())"
        holder = "globalThis" if self.path.endswith("js") else "(globalThis as any)"
        return f"({holder}.{name} ??= new Set())"

    def when(self, condition: str, *body: str) -> list[str]:
        inner = [f"    {line}" for line in body]
        return [f"if {condition}:", *inner] if self.python else [f";if ({condition}) {{", *inner, "}"]

    def once_per(self, key: str, name: str = "already") -> list[str]:
        seen = self.memory(name)
        check = f"{key} in {seen}" if self.python else f"{seen}.has({key})"
        return [*self.when(check, self.answer(200)), f"{seen}.add({key})" + ("" if self.python else ";")]

    @property
    def event_id(self) -> str:
        if self.python:
            return "(event['event_id'] if 'event_id' in event else event['id'])"
        event = "event" if self.path.endswith("js") else "(event as any)"
        return f"({event}.eventId ?? {event}.id)"

    @property
    def event_parsed(self) -> SgNode | None:
        return next((statement for statement in self.statements if _EVENT.search(statement.text())), None)


def functions(files: Files) -> Iterator[Function]:
    for path, text in files.items():
        if language := LANGUAGES.get(Path(path).suffix):
            for node in walk(SgRoot(text, language).root()):
                body = node.field("body") if node.kind() in _FUNCTIONS else None
                if body and "block" in body.kind() and body.range().end.line > node.range().start.line:
                    yield Function(files, path, node)


def at_fault(case: Case, faulty: Files, files: Files) -> Function | None:
    """The innermost function of `files` that holds what the labelled line became."""
    old, new = faulty[case.file].splitlines(), files[case.file].splitlines()
    blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    line = next(min(j + case.line - 1 - i, max(j, end - 1)) for _, i, stop, j, end in blocks if i < case.line <= stop)
    around = [
        f
        for f in functions(files)
        if f.path == case.file and f.node.range().start.line <= line <= f.node.range().end.line
    ]
    return around[-1] if around else None


def receiver(files: Files) -> Function | None:
    """The function that turns a webhook's body into `event`."""
    found = [function for function in functions(files) if function.event_parsed]
    return found[-1] if found else None


def walk(node: SgNode) -> Iterator[SgNode]:
    yield node
    for child in node.children():
        yield from walk(child)


def read_tree(root: Path) -> Files:
    return {path.relative_to(root).as_posix(): path.read_text() for path in sorted(root.rglob("*")) if path.is_file()}
