"""Copies as much of the app's own code as one statement needs, to do something else in that statement's place."""

import re
from collections.abc import Sequence

from app.repair.rewrites import idioms
from app.repair.rewrites.patch import Patch, need, source_of, spelled
from app.repair.rewrites.sharing import bound_by, define_beside
from app.repair.syntax import effects
from app.repair.syntax.node import Node, first

_IS_THERE = r"[\w.]+( is not None| !==? (null|undefined))?|\(?\w+ := .*|\w+ in [a-z_]+"
_IS_MISSING = r"(!|not )\w+|\w+ (is None|===? (null|undefined))|\w+ not in [a-z_]+"


def _words(code: str) -> set[str]:
    return set(re.findall(r"(?<![.\w])[A-Za-z_$][\w$]*", code.replace("...", " ")))


def _nested(code: str) -> str:
    return "\n\t" + code.replace("\n", "\n\t")


def _only(test: Node, joiner: str, kept: str) -> str:
    """The parts of a condition that ask whether something exists."""
    parts = re.split(rf" (?:{joiner}) ", test.condition.text)
    word = re.search(rf" (?:{joiner}) ", test.condition.text)
    return (word[0] if word else "").join(part for part in parts if re.fullmatch(kept, part))


def sliced(statements: Sequence[Node], target: Node, code: str) -> str:
    """What finds the record, `code` for the statement of `target`, and what saves the record."""
    holder = need(first(each for each in statements if target in each))
    lines = [_within(holder, target, code)]
    needed = _words(lines[0])
    for each in reversed([each for each in statements if each.end <= holder.start]):
        if each.kind == "if" and effects.exits(each.body) and (missing := _only(each, r"or|\|\|", _IS_MISSING)):
            if _words(missing) & needed:
                leaves = each.body.child(-1) if each.body.kind == "block" else each.body
                lines.insert(0, idioms.when(each, missing, source_of(leaves)))
        elif each.raw.endswith(("_declaration", "expression_statement")) and bound_by(each) & needed:
            need(all(assigned.right for assigned in each.all("assign")))
            lines.insert(0, source_of(each))
            needed |= _words(each.text)
    saves = [each for each in statements if each.start >= holder.end and effects.is_save(each.child(0).bare)]
    return "\n".join([*lines, *map(source_of, saves[:1])])


def _within(holder: Node, target: Node, code: str) -> str:
    if holder.kind == "block":
        return sliced(holder.children, target, code)
    inner = [each for each in target.ancestors() if each.kind in ("block", "case") and holder in list(each.ancestors())]
    if not inner:
        alone = holder.kind == "if" and target in holder.body and _only(holder, "&&", _IS_THERE)
        return idioms.when(holder, alone, code) if alone else code
    block = inner[-1]
    body, owner = sliced(block.children, target, code), block.parent
    if owner.kind == "if" and (there := _only(owner, "and|&&", _IS_THERE)) and _words(there) & _words(body):
        return idioms.when(owner, there, body)
    if owner.kind not in ("with", "loop", "function"):
        return body
    text = holder.module.text
    head, tail = text[holder.start : block.start].rstrip(), text[block.end : holder.end]
    return f"{head}{_nested(body)}" if holder.python else f"{head} {{{_nested(body)}\n}}{tail}"


def named_function(node: Node) -> Node:
    return first(each for each in node.ancestors() if each.kind == "function" and each.name)


def undoing(
    patch: Patch, function: Node, target: Node, code: str, user: Node, opening: str = ""
) -> tuple[str, list[int]]:
    """Define a twin of a helper that runs `code` in place of `target`. Gives its name and the parameters it kept."""
    need(not function.function and not function.up("class"))
    name = spelled(function, f"undo_{function.name.lstrip('_')}")
    body = opening + (sliced(function.body.children, target, code) if function.body.kind == "block" else code)
    kept = [n for n, each in enumerate(function.parameters) if _words(each.text) & _words(body)]
    listed = ", ".join(function.parameters[n].text for n in kept)
    kind = "async " * bool(re.search(r"\bawait\b", body)) + ("def" if function.python else "function")
    text = (
        f"{kind} {name}({listed}):{_nested(body)}"
        if function.python
        else f"{kind} {name}({listed}) {{{_nested(body)}\n}}"
    )
    define_beside(patch, function, name, text, user.module)
    return f"{'await ' * kind.startswith('async')}{name}", kept


def _inlined(function: Node, target: Node, code: str, call: Node) -> str:
    """`code` with the call's arguments, if it needs nothing else of the helper."""
    if function.body.kind != "block" or sliced(function.body.children, target, code) != code:
        return ""
    if re.search(r'`|f"|[{,] \w+( \}|,.*\})', code) or len(call.args) != len(function.parameters):
        return ""
    given = {each.variable: call.arg(index).text for index, each in enumerate(function.parameters)}
    if not all(given.values()) or any(each.all("object_pattern") for each in function.parameters):
        return ""
    return re.sub(r""""[^"]*"|'[^']*'|(?<![.\w])\w+\b(?![=:])""", lambda word: given.get(word[0], word[0]), code)


def lifted(patch: Patch, target: Node, code: str, scope: Node) -> tuple[Node, str]:
    """The call in `scope` that leads to `target`, and code for that place which does `code` instead."""
    for _ in range(3):
        if target in scope:
            break
        function = need(named_function(target))
        callers = (each for each in patch.program.callers(function) if patch.program.leads_to(scope, [each]))
        call = need(first(sorted(callers, key=lambda each: each not in scope)))
        if call.module is function.module and (inline := _inlined(function, target, code, call)):
            target, code = call, inline
            continue
        name, kept = undoing(patch, function, target, code, call)
        given = call.args[call.arg(0).key == function.name :]
        target, code = call, f"{name}({', '.join(given[n].text for n in kept if n < len(given))});"
    need(target in scope)
    return target, code
