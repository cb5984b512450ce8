"""Puts an event's claim and its work in one transaction, in each driver's own way."""

import re

from app.repair.rewrites import frameworks, gates, idioms, sql
from app.repair.rewrites.patch import Patch, need
from app.repair.rewrites.schema import like
from app.repair.rewrites.sharing import declaration_of, root_of, share
from app.repair.rules.delivery import repeatable
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook
from app.repair.syntax.node import Node, first


def enclosable(patch: Patch, start: Node, writes: list[Node]) -> list[Node]:
    """From `start` to the last statement that leads to one of `writes`. Empty if they can't go in a block."""
    last = first(each for each in reversed(start.onward) if patch.program.leads_to(each, writes))
    span = [each for each in start.onward if each.start <= last.start]
    leaves = any(gates.own_returns(each) or each.raw == "break_statement" for each in span)
    return [] if leaves or gates.escapes(span) else span


def use_instead(patch: Patch, span: list[Node], handle: str, other: str) -> bool:
    """Send the statements' queries through the transaction's handle. False if a helper has queries of its own."""
    helpers = [part for each in span for part in patch.program.reach(each)[1:] if part.kind == "function"]
    if any(name.text == handle for part in helpers for name in part.all("name")):
        return False
    for name in (name for each in span for name in each.all("name") if name.text == handle):
        patch.replace(name, other)
    return True


def in_a_callback(patch: Patch, hook: Hook, span: list[Node], opener: str, claim: str, lost: str, close: str) -> None:
    """`opener` ends with the brace of the callback that is run as a transaction."""
    rest = [each for each in span[-1].onward[1:] if patch.program.leads_to(each, repeatable(hook))]
    if not rest:
        patch.wrap(span, f"{opener}\n\tconst claimed = {claim};\n\tif ({lost}) return;", close)
        return
    repeat = idioms.when(span[0], "!isNew", frameworks.leave(patch, span[0]))
    head = f"const isNew = {opener}\n\tconst claimed = {claim};\n\tif ({lost}) return false;"
    patch.wrap(span, head, f"\treturn true;\n{close}\n{repeat}")


def enclose(patch: Patch, hook: Hook, start: Node, model: Node, claim: str) -> bool:
    """Open a transaction around the work, with the claim first. False, with nothing changed, if there is no way."""
    stored = [each for each in hook.writes if effects.sql_of(patch.program, each)]
    if model.python:
        return _in_python(patch, start, model, claim)
    handle, lost = sql.handle_of(patch, model), idioms.negation(model, sql.rows_changed(patch, model, "claimed"))
    if patch.program.says(r"better-sqlite3|node:sqlite"):
        span = enclosable(patch, start, [each for each in stored if each in repeatable(hook)] and stored)
        if not span or any(each.all("await") for each in span) or sql.wrapper_of(patch, model):
            return False
        if patch.program.says("better-sqlite3"):
            in_a_callback(patch, hook, span, f"{handle.text}.transaction(() => {{", claim, lost, "})();")
        else:
            _by_hand(patch, span, model, f"{handle.text}.exec", claim, lost)
        return True
    span = enclosable(patch, start, hook.writes)
    if span and model.field("arguments").kind == "string" and use_instead(patch, span, handle.text, "tx"):
        opener = f"await {handle.text}.begin(async (tx) => {{"
        in_a_callback(patch, hook, span, opener, claim.replace(handle.text, "tx", 1), lost, "});")
        return True
    pooled = patch.program.value(handle).is_call(r"Pool$")
    if span and pooled and use_instead(patch, span, handle.text, "connection"):
        opening, closing = (
            f"const connection = await {handle.text}.connect();\n",
            " finally {\n\tconnection.release();\n}",
        )
        _by_hand(
            patch,
            span,
            model,
            "await connection.query",
            claim.replace(handle.text, "connection", 1),
            lost,
            opening,
            closing,
        )
        return True
    return False


def _by_hand(
    patch: Patch, span: list[Node], model: Node, run: str, claim: str, lost: str, opening: str = "", closing: str = ""
) -> None:
    example = effects.sql_of(patch.program, model).value
    begin, commit, undo = (f'{run}("{like(example, word)}");' for word in ("BEGIN", "COMMIT", "ROLLBACK"))
    repeat = idioms.when(model, lost, undo, frameworks.leave(patch, span[0])).replace("\n", "\n\t")
    patch.wrap(
        span,
        f"{opening}try {{\n\t{begin}\n\tconst claimed = {claim};\n\t{repeat}",
        f"\t{commit}\n}} catch (err) {{\n\t{undo}\n\tthrow err;\n}}{closing}",
    )


def _in_python(patch: Patch, start: Node, model: Node, claim: str) -> bool:
    """For a connection that commits each statement by itself."""
    handle = sql.handle_of(patch, model)
    if sql.wrapper_of(patch, model) or handle.says("^cur|pool"):
        return False
    if patch.program.says(r"\b(psycopg|asyncpg)\b"):
        head = f"{'async ' * (model.wrapped.kind == 'await')}with {handle.text}.transaction():"
    else:
        head = f'with {handle.text}:\n\t{handle.text}.execute("BEGIN IMMEDIATE")'
    patch.wrap(gates.work_from(start), f"{head}\n\t" + sql.claiming(patch, start, model, claim).replace("\n", "\n\t"))
    return True


def reopened(patch: Patch, model: Node, place: Node) -> str:
    """The `with` line that gives a statement its connection or session, to be written again at `place`."""
    blocks = (each for each in model.ancestors() if each.kind == "with")
    block = need(first(each for each in blocks if each.child(0).says(rf"\bas {re.escape(root_of(model).text)}\b")))
    for name in block.child(0).all("name"):
        if not declaration_of(name) and name.parent.field("attribute") is not name and name.parent.left is not name:
            share(patch, name.text, block.module, place.module)
    return block.text[: block.child(0).end - block.start] + ":"
