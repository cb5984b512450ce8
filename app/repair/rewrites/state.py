"""Makes records follow the provider: its newest state, its bad news, its quantities."""

import re

from app.repair.rewrites import idioms, sql
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.patch import Patch, need, source_of
from app.repair.rewrites.schema import schema_text
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook, event_in, read
from app.repair.syntax.node import Node, first


@rewrite("handle_event", "unknown_event_type")
def correct_the_name(patch: Patch, string: Node, meant: str) -> None:
    """Listen for the name that the provider really sends."""
    patch.sub(string, re.escape(string.value), meant)


def named_like(sibling: Node, kind: str) -> str:
    if sibling.kind == "string":
        return f'"{kind}"'
    return f"{sibling.receiver.text}.{''.join(word.capitalize() for word in re.split(r'[._]', kind))}"


def listen_too(patch: Patch, sibling: Node, kind: str) -> None:
    """Send another event type down the branch that `sibling` names."""
    holder, name = sibling.parent, named_like(sibling, kind) if sibling.kind != "property_identifier" else kind
    if holder.kind == "list":
        patch.suffix(sibling, f",\n{name}" if sibling.line != holder.line else f", {name}")
    elif holder.kind == "pair":
        gap = "\n" if holder.line != holder.parent.line else " "
        patch.suffix(holder, f",{gap}{name}: {source_of(holder.right)}")
    elif holder.parent.parent.raw == "decorator":
        patch.suffix(holder.parent.parent, "\n" + holder.parent.parent.text.replace(sibling.text, name))
    elif holder.raw == "switch_case":
        patch.prefix(holder, f"case {name}:\n")
    elif sibling.up("case") and sibling not in sibling.up("case").body:
        patch.suffix(sibling, f" | {name}")
    else:
        need(holder.kind == "binary" and holder.right is sibling)
        negated = holder.operator.startswith("!")
        if holder.python:
            patch.replace(holder, f"{holder.left.text} {'not in' if negated else 'in'} ({sibling.text}, {name})")
        else:
            both = f"{holder.text} {'&&' if negated else '||'} {holder.left.text} {holder.operator} {name}"
            patch.replace(holder, f"({both})" if holder.parent.kind == "binary" else both)


@rewrite("handle_event", "filtered_out")
def let_it_through(patch: Patch, last: Node, kind: str) -> None:
    """Let the event reach the branch that is there for it."""
    listen_too(patch, last, kind)


@rewrite("handle_event", "recipient_misread")
def first_recipient(patch: Patch, address: Node) -> None:
    """Read the address where the provider puts it."""
    patch.replace(address, re.sub(r"\w+(?=\W*$)", "to", address.text) + "[0]")


@rewrite("handle_event", "bad_news_unhandled")
def share_the_branch(patch: Patch, place: Node, kind: str, sibling: Node) -> None:
    """Handle the event in the branch that already handles its like."""
    need(not sibling.says("delivered|user|invoice|checkout|payment_intent"))
    if place is not sibling:
        _drop_branch(patch, place.up("if", "case"))
    listen_too(patch, sibling, kind)


@rewrite("handle_event", "bad_news_unhandled")
def mirror_the_branch(patch: Patch, place: Node, kind: str, sibling: Node) -> None:
    """Handle the event in a branch of its own, which records the bad news where the good news is recorded."""
    branch = need(sibling.up("if", "case"))
    need((sibling in branch.condition or sibling.parent is branch) and not kind.startswith(("charge", "invoice")))
    need(not sibling.says("checkout"))
    word = {"deleted": "canceled"}.get(kind.rpartition(".")[2], kind.rpartition(".")[2])
    good = [
        each
        for each in branch.all("string")
        if each is not sibling and re.search(r"\b(active|delivered|complained)\b", each.value)
    ]
    body = branch.body if branch.kind == "if" else branch
    text = source_of(branch)
    if branch.kind == "if":
        text = branch.module.text[branch.start : body.end].replace(f"\n{branch.indent}", "\n").removeprefix("el")
        need(sibling.parent.kind == "binary")
        text = text.replace(branch.condition.text, sibling.parent.text, 1)
    text = text.replace(sibling.text, named_like(sibling, kind), 1)
    for string in need(good):
        text = text.replace(string.text, re.sub(r"\b(active|delivered|complained)\b", word, string.text))
    if branch.kind == "case":
        patch.prefix(branch, f"{text}\n")
    else:
        patch.before(branch, text)


@rewrite("set_not_add", "quantity_added")
def set_not_add(patch: Patch, write: Node) -> None:
    """Set the entitlement to the event's quantity instead of building on the old value."""
    if text := effects.sql_of(patch.program, write):
        ratchet = r"\b(?:max|greatest)\(\s*[\w.]+\s*,\s*([^)]+)\)"
        patch.sub(
            text, *((ratchet, r"\1") if text.says(ratchet) else (r"\b(\w+)(\s*=\s*)(?:\w+\.)?\1\s*\+\s*", r"\1\2"))
        )
        return
    made = write.right or write.arg(0)
    if count := first(made.calls("^range$")).arg(0):
        held = (write.left or write.receiver).text
        more = made.text.replace(f"range({count.text})", f"range({count.text} - len({held}))")
        patch.replace(
            write, f"{held} = {held}[:{count.text}] + {more if made.raw == 'list_comprehension' else f'list{more}'}"
        )
        return
    if write.kind == "augment":
        patch.splice(write.module, write.left.end, write.right.start, " = ")
        return
    if write.is_call(r"\.h?incr_?by$"):
        name = write.target.key
        patch.sub(write.target, r"\w+$", {"hIncrBy": "hSet", "hincrby": "hset"}.get(name, "set"))
        return
    if step := first(pair for pair in write.all("pair") if pair.key == "increment"):
        patch.replace(step.parent, step.right.text)
        return
    sums = [each for each in write.all("binary") if each.operator == "+"]
    combined = need(first([*write.calls(r"max$"), *sums]))
    parts = combined.args or [combined.left, combined.right]
    patch.replace(combined, need(first(part for part in reversed(parts) if patch.program.flows(part, "quantity"))).text)


@rewrite("set_not_add", "only_ever_raised")
def lower_too(patch: Patch, test: Node) -> None:
    """Store the quantity whenever it changes, down as well as up."""
    skips = effects.exits(test.up("if").body) and not effects.does_work(patch.program, test.up("if").body)
    patch.replace(test, idioms.equals(test, test.left.text, test.right.text, negated=not skips))


@rewrite("set_not_add", "only_ever_granted")
def follow_the_plan(patch: Patch, write: Node, test: Node, wanted: Node) -> None:
    """Set the feature from the current plan, off as well as on."""
    value = source_of(wanted)
    if test and not (wanted.kind == "binary" and wanted.operator in ("==", "===", "!=", "!==", "in")):
        value = f"{'bool' if write.python else 'Boolean'}({value})"
    patch.replace(test or write.statement, f"{write.left.text} = {value};")


@rewrite("set_not_add", "quantity_set_once")
def set_every_time(patch: Patch, write: Node, value: Node, test: Node) -> None:
    """Store the quantity with every event."""
    if test:
        patch.unwrap(test, test.body)
    elif write.kind == "call":
        patch.replace(write, f"{write.receiver.text}[{write.arg(0).text}] = {source_of(value)}")
    else:
        patch.replace(write.right, source_of(value))


@rewrite("set_not_add", "items_counted")
def add_up_the_items(patch: Patch, count: Node, items: Node) -> None:
    """Add up the items' quantities."""
    if count.python:
        patch.replace(count, f'sum(item["quantity"] for item in {items.text})')
    else:
        patch.replace(count, f"{items.text}.reduce((total, item) => total + (item.quantity ?? 0), 0)")


@rewrite("set_not_add", "features_merged")
def replace_the_features(patch: Patch, write: Node, old: Node) -> None:
    """Replace the features with those of the current plan."""
    if write.kind == "call":
        need(write.python)
        patch.before(write, f"{old.text}.clear()")
    else:
        patch.remove_item(old.parent)


@rewrite("set_not_add", "quantity_from_metadata")
def quantity_from_the_items(patch: Patch, field: Node, hook: Hook) -> None:
    """Take the quantity from the subscription's item, which follows every change."""
    owner, stripe = field.receiver.receiver.text, hook.provider == "stripe"
    path = (
        ('["items"]' + '["data"]' * stripe + '[0]["quantity"]')
        if field.python
        else f".items{'.data' * stripe}[0].quantity"
    )
    patch.replace(field, need(owner) + path)


@rewrite("set_not_add", "quantity_never_updated")
def update_the_quantity(patch: Patch, text: Node, column: str) -> None:
    """Store the quantity with every event."""
    patch.sub(text, r"(do update\s+set\s+)", rf"\1{column} = excluded.{column}, ")


@rewrite("handle_event", "dispatch")
def hear_updates(patch: Patch, place: Node, hook: Hook) -> None:
    """Apply a subscription's updates as its creation is applied."""
    created = need(
        first(each for each in hook.all("string", "member") if each.says(r"subscription\.?(created|activated)\W?$"))
    )
    kind = "customer.subscription.updated" if hook.provider == "stripe" else "subscription.updated"
    need(kind not in hook.events)
    listen_too(patch, created, kind)


def _own_branch(patch: Patch, sibling: Node, kind: str, code: str) -> None:
    branch = need(sibling.up("if", "case"))
    if branch.raw == "switch_case":
        patch.prefix(branch, f'case "{kind}":\n\t{code}\n\tbreak;\n')
        return
    test = need(first(each for each in sibling.ancestors() if each.kind == "binary" or each.is_call("includes$")))
    subject = test.arg(0) or test.left
    patch.before(branch, idioms.when(branch, idioms.equals(branch, subject.text, f'"{kind}"'), code))


@rewrite("handle_event", "bad_news_unhandled")
def undo_the_grant(patch: Patch, place: Node, hook: Hook, kind: str, sibling: Node) -> None:
    """Undo, on the bad news, what the good news stored: back to the schema's default, or gone."""
    need(kind.endswith(("deleted", "canceled")))
    write = need(first(each for each in hook.writes if each in sibling.up("if", "case")))
    subject = read(event_in(write.function), "data", *["object"] * (hook.provider == "stripe"))
    field = (lambda key: f'{subject}["{key}"]') if "[" in subject else (lambda key: f"{subject}.{key}")
    if text := effects.sql_of(patch.program, write).value:
        table = need(re.search(r"(?i)(?:update|into)\s+(\w+)", text))[1]
        if kind == "user.deleted":
            column = need(re.search(r"[(]\s*(\w+)", text))[1]
            code = sql.run_like(patch, write, f"DELETE FROM {table} WHERE {column} = ?", field("id"))
        else:
            granted = need(re.search(r"(\w+)\s*=\s*('\w+'|1\b|true)", text, re.I))[1]
            default = need(re.search(rf"(?i)\b{granted}\b[^,]*default\s+('\w+'|\w+)", schema_text(patch)))[1]
            owner = need(re.search(r"(\w*(customer|subscription)\w*)\s*=", text))
            key = field("customer" if owner[2] == "customer" else "id")
            code = sql.run_like(patch, write, f"UPDATE {table} SET {granted} = {default} WHERE {owner[1]} = ?", key)
    else:
        need(kind == "user.deleted")
        code = _removal(write, field("id"))
    _own_branch(patch, sibling, kind, f"{code};")


def _removal(write: Node, identity: str) -> str:
    if write.left.kind == "subscript":
        key = write.left.field("subscript", "index").text
        return f"{write.left.receiver.text}.pop({key}, None)" if write.python else f"delete {write.left.text}"
    need(write.is_call(r"\.set$"))
    return f"{write.receiver.text}.delete({identity})"


def _drop_branch(patch: Patch, branch: Node) -> None:
    other = branch.field("alternative")
    if not other:
        start = branch.module.text.rfind("\n", 0, branch.start)
        patch.splice(
            branch.module, branch.parent.start if branch.parent.raw == "else_clause" else start, branch.end, ""
        )
    elif other.raw == "elif_clause":
        patch.splice(branch.module, branch.start, other.start + len("el"), "")
    else:
        patch.splice(branch.module, branch.start, need(other.child(0).kind == "if" and other.child(0).start), "")
