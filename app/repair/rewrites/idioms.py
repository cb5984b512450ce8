"""How each language says the few things that rewrites need to say."""

from app.repair.rewrites.patch import Patch, need
from app.repair.syntax.hooks import Hook
from app.repair.syntax.node import Node


def when(node: Node, condition: str, *statements: str) -> str:
    body = "\n".join(statements).replace("\n", "\n\t")
    if node.python:
        return f"if {condition}:\n\t{body}"
    return (
        f"if ({condition}) {{\n\t{body}\n}}"
        if "\n" in body or len(condition + body) > 90
        else f"if ({condition}) {body}"
    )


def equals(node: Node, left: str, right: str, *, negated: bool = False) -> str:
    return f"{left} {'!=' if negated else '=='}{'' if node.python else '='} {right}"


def negation(node: Node, condition: str) -> str:
    return f"not {condition}" if node.python else f"!{condition}"


def let(node: Node, name: str, value: str) -> str:
    return f"{name} = {value}" if node.python else f"const {name} = {value};"


def on_failure(patch: Patch, statements: list[Node], undo: str) -> None:
    undo = undo.replace("\n", "\n\t")
    if need(statements)[0].python:
        patch.wrap(statements, "try:", f"except Exception:\n\t{undo}\n\traise")
    else:
        patch.wrap(statements, "try {", f"}} catch (err) {{\n\t{undo}\n\tthrow err;\n}}")


def add_header(patch: Patch, call: Node, entry: str) -> None:
    """To a hand-written HTTP call."""
    option = patch.program.option(call, "headers")
    if option not in call and call.python:
        patch.add_item(call.field("arguments"), f"headers={{{entry}}}")
    elif not option:
        need(call.is_call(r"\.post$"))
        options = call.arg(2)
        patch.add_item(
            options or call.field("arguments"),
            f"headers: {{ {entry} }}" if options else f"{{ headers: {{ {entry} }} }}",
        )
    elif option.right.kind == "object":
        need(option.function is call.function or call in option.function)
        patch.add_item(option.right, entry)
    elif call.python:
        patch.replace(option.right, f"{{**{option.right.text}, {entry}}}")
    else:
        patch.replace(option, f"headers: {{ ...{(option.right or option).text}, {entry} }}")


def redis_uses(patch: Patch, hook: Hook) -> list[Node]:
    need(patch.program.says(r"\b(io)?redis\b"))
    clients = (call for call in hook.all("call") if call.receiver.kind == "name")
    return [
        each
        for each in clients
        if patch.program.value(each.receiver).says(
            r"^(new |await )?[\w.]*(redis|createClient|from_url)\w*(\.from_url)?\("
        )
    ]
