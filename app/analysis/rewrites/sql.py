"""Runs new SQL, and counts the rows it changed, the way the code beside it talks to its database."""

import re

from app.analysis.rewrites import idioms
from app.analysis.rewrites.patch import DoesNotFit, Patch, need
from app.analysis.rewrites.schema import like
from app.analysis.syntax import effects
from app.analysis.syntax.node import Node


def run_like(patch: Patch, model: Node, sql: str, *values: str) -> str:
    """An expression that runs `sql`, with `?` for each value, through the same handle as the call `model`."""
    example = need(effects.sql_of(patch.program, model)).value
    sql, listed, wait = like(example, sql), ", ".join(values), "await " * (model.wrapped.kind == "await")
    if "$1" in example:
        numbers = iter(range(1, len(values) + 1))
        sql = re.sub(r"\?", lambda _: f"${next(numbers)}", sql)
    elif "%s" in example or "%(" in example:
        sql = sql.replace("?", "%s")
    prepared = patch.program.value(model.receiver)
    if prepared.is_call(r"\.prepare$"):
        return f'{prepared.target.text}("{sql}").run({listed})'
    if model.field("arguments").kind == "string" or model.arg(0).is_call("text$"):
        raise DoesNotFit
    if model.python:
        listed = listed if "$1" in example else f"({listed}{',' * (len(values) == 1)})"
        return f'{wait}{model.receiver.text}.execute("{sql}", {listed})'
    return f'{wait}{model.target.text}("{sql}", [{listed}])'


def rows_changed(patch: Patch, call: Node, result: str) -> str:
    if call.python:
        need(not patch.program.says(r"\basyncpg\b"))
        return f"{call.receiver.text if call.receiver.says('^cur') else result}.rowcount"
    return f"{result}.{'changes' if call.is_call(r'run$') else 'rowCount'}"


def stop_unless_changed(patch: Patch, call: Node, name: str) -> None:
    """Bind a statement's result, and end the work if it changed no row."""
    need(call.discarded)
    count = rows_changed(patch, call, name)
    if count.startswith(name):
        patch.prefix(call.statement, f"{name} = " if call.python else f"const {name} = ")
    patch.after(call, idioms.when(call, idioms.negation(call, count), stop(patch, call)))


def stop(patch: Patch, place: Node) -> str:
    """Leaves early without leaving a hand-made transaction open."""
    begin = [
        each for each in place.function.calls("query$|exec$") if each.says(r"\(.begin") and each.start < place.start
    ]
    if begin and not place.python:
        undo = re.sub(
            r"(?i)begin( \w+)?", like(begin[-1].text.replace("BEGIN", "SELECT"), "ROLLBACK"), begin[-1].wrapped.text
        )
        return f"{undo};\n{idioms.leave(patch, place)}"
    return idioms.leave(patch, place)


def in_transaction(patch: Patch, call: Node, depth: int = 2) -> bool:
    if call.python:
        return not patch.program.says(r"autocommit\s*=\s*True|isolation_level\s*=\s*None")
    opened = any(each.is_call(r"transaction$|^tx$|\.begin$") for each in call.ancestors()) or call.function.says(
        r"\(.begin"
    )
    return opened or bool(
        depth and any(in_transaction(patch, each, depth - 1) for each in patch.program.callers(call.function))
    )
