"""Runs new SQL, and counts the rows it changed, the way the code beside it talks to its database."""

import re

from app.repair.rewrites import gates, idioms
from app.repair.rewrites.patch import Patch, need
from app.repair.rewrites.schema import like
from app.repair.rewrites.sharing import declaration_of, is_visible, root_of, share
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook
from app.repair.syntax.node import Node, first


def handle_of(patch: Patch, model: Node) -> Node:
    """The connection, the cursor or the app's own function that a call runs its SQL through."""
    prepared = effects.prepared_by(patch.program, model)
    return prepared.receiver if prepared.is_call(r"\.prepare$") else model.receiver or model.target


def wrapper_of(patch: Patch, model: Node) -> Node:
    function = patch.program.value(model.target)
    return function if function.kind == "function" else first([])


def usable_at(patch: Patch, calls: list[Node], place: Node) -> Node:
    """The first of these calls whose handle `place` can use, importing it if need be."""
    model = first(each for each in calls if is_visible(root_of(handle_of(patch, each)), place))
    root = root_of(handle_of(patch, model))
    if model and not declaration_of(root):
        share(patch, root.text, root.module, place.module)
    return model


def usable_gate(patch: Patch, hook: Hook, place: Node, uses: list[Node]) -> tuple[Node, Node]:
    """The outermost gate at which the handle of one of these calls can be used, and that call."""
    found = ((start, usable_at(patch, uses, start)) for start in reversed(gates.gates(patch, hook, place)))
    return need(next(((start, use) for start, use in found if use), None))


def _gives_rows(patch: Patch, model: Node) -> bool:
    wrapper = wrapper_of(patch, model)
    returned = wrapper.all("return") or [wrapper.body]
    rows = any(patch.program.flows(each, r"fetch(all|one)|\brows\b|\.(all|get)\(") for each in returned)
    return rows or (model.python and patch.program.says(r"\basyncpg\b"))


def run_like(patch: Patch, model: Node, sql: str, *values: str, counted: bool = False) -> str:
    """An expression that runs `sql`, with `?` for each value, through the same handle as the call `model`."""
    example = need(effects.sql_of(patch.program, model)).value
    rows = counted and _gives_rows(patch, model)
    sql, listed = like(example, sql + " RETURNING 1" * rows), ", ".join(values)
    wait, handle, wrapper = (
        "await " * (model.wrapped.kind == "await"),
        handle_of(patch, model),
        wrapper_of(patch, model),
    )
    if model.field("arguments").kind == "string":
        return f"await {model.target.text}`{_filled(sql, [f'${{{each}}}' for each in values])}`"
    if model.arg(0).is_call("text$"):
        names = ["id", "value", "other"][: len(values)]
        given = ", ".join(f'"{name}": {value}' for name, value in zip(names, values, strict=True))
        statement = _filled(sql, [f":{name}" for name in names])
        return f'{wait}{model.target.text}({model.arg(0).target.text}("{statement}"), {{{given}}})'
    need(model.arg(0).kind != "call")
    if "$1" in example:
        sql = _filled(sql, [f"${number + 1}" for number in range(len(values))])
    elif "%s" in example or "%(" in example:
        sql = sql.replace("?", "%s")
    if not model.python and handle is not model.receiver and handle is not model.target:
        return f'{handle.text}.prepare("{sql}").run({listed})'
    spread = any(each.text.startswith(("*", "...")) for each in wrapper.parameters) or (
        model.python and "$1" in example
    )
    packed = listed if spread else f"({listed}{',' * (len(values) == 1)})" if model.python else f"[{listed}]"
    if model.python and not wrapper:
        return f'{wait}{handle.text}.{"fetchval" if rows else "execute"}("{sql}", {packed})'
    return f'{wait}{model.target.text}("{sql}", {packed})'


def _filled(sql: str, marks: list[str]) -> str:
    waiting = iter(marks)
    return re.sub(r"\?", lambda _: next(waiting), sql)


def rows_changed(patch: Patch, call: Node, result: str) -> str:
    """For a statement that `run_like` counted, or one of the app's own."""
    wrapper = wrapper_of(patch, call)
    if _gives_rows(patch, call):
        return result if call.python or wrapper.says(r"\[0\]|\.get\(") else f"{result}.length"
    if wrapper.says(r"\.(rowcount|changes)\b"):
        return result
    need(not wrapper or wrapper.all("return") or wrapper.body.kind != "block")
    if call.python:
        return f"{call.receiver.text if call.receiver.says('^cur') else result}.rowcount"
    if call.field("arguments").kind == "string":
        return f"{result}.count"
    return f"{result}.{'changes' if patch.program.says('sqlite') else 'rowCount'}"


def counts_itself(patch: Patch, call: Node) -> bool:
    return not _gives_rows(patch, call)


def claiming(patch: Patch, place: Node, model: Node, statement: str, name: str = "claimed") -> str:
    """Code that runs a counted statement, and ends the work if it changed no row."""
    count = rows_changed(patch, model, name)
    run = idioms.let(model, name, statement) if count.startswith(name) else statement
    return f"{run}\n{idioms.when(model, idioms.negation(model, count), stop(patch, place))}"


def stop_unless_changed(patch: Patch, call: Node, name: str) -> None:
    """Bind a statement's result, and end the work if it changed no row."""
    need(call.discarded and call.wrapped.parent is call.statement)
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
        return f"{undo};\n{gates.leave(patch, place)}"
    return gates.leave(patch, place)


def in_transaction(patch: Patch, call: Node, depth: int = 2) -> bool:
    if call.python:
        opened = any(each.kind == "with" and each.child(0).says(r"transaction|begin") for each in call.ancestors())
        alone = patch.program.says(r"autocommit\s*=\s*True|isolation_level\s*=\s*None|\basyncpg\b")
        return opened or call.function.says(r"\(.begin") or not (alone or wrapper_of(patch, call))
    opened = any(each.is_call(r"transaction$|^tx$|\.begin$") for each in call.ancestors()) or call.function.says(
        r"\(.begin"
    )
    return opened or bool(
        depth and any(in_transaction(patch, each, depth - 1) for each in patch.program.callers(call.function))
    )
