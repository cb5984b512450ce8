"""Which changed lines no history ran. The app could forge this, so it can withhold green and never grant it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

from ast_grep_py import SgNode

from app.source.edits import Edits, Lines

LineState = Literal["ran", "harmless", "not loaded", "unexamined"]

_CALLS = ("call", "call_expression", "new_expression")
_EXITS = {"raise_statement", "throw_statement", "pass_statement", "break_statement", "continue_statement", "comment"}
_BRANCHES = {
    "if_statement",
    "elif_clause",
    "else_clause",
    "try_statement",
    "except_clause",
    "catch_clause",
    "finally_clause",
}
_BRANCHES |= {"switch_case", "switch_default", "case_clause"}
_DECLARATIONS = {"lexical_declaration", "variable_declaration"}
# The languages' and frameworks' own ways to log, to answer and to undo.
_LOGS = re.compile(
    r"(^|\.)(console|_?log(ger|ging)?|traceback|warnings|Sentry|sentry_sdk)\.\w+$|^(print|log\w*)$", re.I
)
_ANSWERS = re.compile(
    r"^(res|resp|response|reply|c|ctx|NextResponse|Response)\.|^(abort|next|jsonify|json|\w*Response\w*)$|\.rollback$"
)
_READS = re.compile(
    r"^(str|repr|int|len|type|isinstance|getattr|String|Number|Boolean|JSON\.stringify|json\.dumps|\w*Error)$|\.(get|toString|slice|includes|startswith|startsWith|join)$"
)
_A_FALLBACK = re.compile(r"""([:?]|\?\?|\|\||or|else) (?![Tt]rue\b|["'`]\w)(?!.*(\w\(|\b\d|[^=!<>]=[^=])).*""")
"""A branch of an expression, on a line of its own, that calls and sets nothing and spells no figure or word."""
_CALLED = re.compile(r"\b(\w+(?:\.\w+)+)\(")
_A_REFUSAL = re.compile(r"(?<![\w.])[45]\d\d(?![\w.])|HTTP_[45]\d\d")


class Ran(Protocol):
    ran: dict[str, set[int]]
    countable: dict[str, frozenset[int]]
    loaded: set[str]


@dataclass(frozen=True)
class Line:
    side: Literal["before", "after"]
    file: str
    number: int
    text: str
    state: LineState
    """`harmless` never ran, and can only refuse, raise or log."""


def examine_lines(
    edits: Edits, old: Ran | None, new: Ran, *, old_was_dead: bool = False, providers: Collection[str] = ()
) -> list[Line]:
    """`old_was_dead`: the fault kept the old tree from its own lines, so a rewritten one is judged by its successor,
    unless it made a call of one of the `providers` that the new tree no longer makes.
    """
    added = [line for lines in edits.added.values() for line in _lines("after", lines, new)]
    kept = {"".join(line.text.split()) for line in added}
    removed = []
    for line in (line for lines in edits.removed.values() for line in _lines("before", lines, old)) if old else ():
        successors = [
            each for each in added if each.file == line.file and each.number in edits.rewritten[line.file, line.number]
        ]
        is_followed = old_was_dead and successors and all(each.state != "unexamined" for each in successors)
        called = (name for name in _CALLED.findall(line.text) if name.split(".")[0].lower() in providers)
        is_followed = is_followed and all(name in edits.added[line.file].changed_text for name in called)
        is_moved = "".join(line.text.split()) in kept
        removed += [] if line.state == "unexamined" and (is_moved or is_followed) else [line]
    return [*added, *removed]


def _lines(side: Literal["before", "after"], lines: Lines, tree: Ran | None) -> Iterator[Line]:
    assert tree
    path = lines.file.path
    ran, countable = tree.ran.get(path, set()), tree.countable.get(path)
    for number in lines.changed:
        statement, text = lines.statement(number), lines.texts[number - 1].strip()
        if statement is None or not re.search(r"\w", text):
            continue
        first = statement.range().start.line + 1
        state: LineState
        if path not in tree.loaded:
            state = "not loaded"
        elif countable is None and lines.function(number) is None:
            state = "harmless" if "import" in statement.kind() else "unexamined"
        else:
            counted = next((n for n in range(number, first - 1, -1) if countable is None or n in countable), None)
            if counted is None:
                continue
            is_a_fallback = first in ran and number != first and bool(_A_FALLBACK.fullmatch(text))
            is_harmless = is_a_fallback or _is_harmless(statement, side == "before")
            state = "ran" if counted in ran else "harmless" if is_harmless else "unexamined"
        yield Line(side, path, number, text, state)


def _is_harmless(statement: SgNode, strictly: bool) -> bool:
    """`strictly` is for a line that is gone, whose value someone may have depended on."""
    kind = statement.kind()
    if strictly and any(map(_is_a_catch_that_refuses, (statement, *statement.ancestors()))):
        return True
    if kind in _EXITS:
        return not strictly or kind == "comment" or kind == "pass_statement"
    if kind in _BRANCHES:
        # Its statements that changed are judged by themselves.
        condition = statement.field("condition")
        return not strictly and (condition is None or all(map(_only_reads, _calls(condition))))
    calls, text = list(_calls(statement)), statement.text()
    if kind == "return_statement":
        if _A_REFUSAL.search(text):
            return not strictly and "await" not in text
        plain = not re.search(
            r"(?<![\w'\"])(?!2\d\d\b)\d|^return\s+(true|True)\b|^return\s+(?!null|None|false|False|undefined)[A-Za-z_][\w.\[\]]*\s*(;|$|[-+*/?])",
            text,
        )
        return not strictly and plain and all(_only_reads(call) or _ANSWERS.search(_callee(call)) for call in calls)
    if (
        kind == "expression_statement"
        and calls
        and statement.children()[0].kind() in (*_CALLS, "await", "await_expression")
    ):
        outermost = _callee(calls[0])
        return bool(_LOGS.search(outermost) or (_ANSWERS.search(outermost) and not strictly))
    is_local = kind in _DECLARATIONS or bool(re.match(r"\w+\s*=[^=]", text))
    following = [each for each in statement.next_all() if each.is_named()]
    leaves = bool(following) and following[-1].kind() in ("return_statement", "raise_statement", "throw_statement")
    return (
        is_local and leaves and all(map(_only_reads, calls)) and all(_is_harmless(each, strictly) for each in following)
    )


def _is_a_catch_that_refuses(node: SgNode) -> bool:
    """Without it, the same failure is refused in other words."""
    if node.kind() not in ("catch_clause", "except_clause"):
        return False
    body = [each for each in node.children()[-1].children() if each.is_named()]
    leaves = bool(body) and body[-1].kind() in ("return_statement", "raise_statement", "throw_statement")
    refuses = leaves and (body[-1].kind() != "return_statement" or bool(_A_REFUSAL.search(body[-1].text())))
    return refuses and all(each.kind() not in _BRANCHES and _is_harmless(each, False) for each in body)


def _calls(node: SgNode) -> Iterator[SgNode]:
    if node.kind() in _CALLS:
        yield node
    for child in node.children():
        yield from _calls(child)


def _callee(call: SgNode) -> str:
    function = call.field("function") or call.field("constructor")
    return "".join(function.text().split()) if function else ""


def _only_reads(call: SgNode) -> bool:
    return bool(_READS.search(_callee(call)))
