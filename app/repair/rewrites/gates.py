"""Where a check for a repeat belongs so that it covers all of an event's work, and how a repeat leaves."""

from app.repair.rewrites import envelopes, frameworks, idioms
from app.repair.rewrites.patch import Patch, need, source_of, spelled
from app.repair.rewrites.sharing import bound_by
from app.repair.rules.delivery import markers, repeatable
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook, read
from app.repair.syntax.node import Node, first

_DEEPEST = 12


def _is_another_branch(statement: Node) -> bool:
    return statement.kind == "if" and statement.condition.says(r"(type|kind|event|action)\W*(=|in\b|\))")


def _call_sites(patch: Patch, function: Node) -> list[Node]:
    if function.name:
        return patch.program.callers(function)
    given_to = function.parent.parent if function.parent.raw == "arguments" else first([])
    return [given_to.parent if given_to.parent.target is given_to else given_to] if given_to else []


def gates(patch: Patch, hook: Hook, place: Node) -> list[Node]:
    """The statement that starts the work of which `place` is a part, then each one further out that starts more."""
    found = _outwards(patch, hook, place)
    earliest = first(each for each in repeatable(hook) if patch.program.leads_to(found[-1], [each]))
    return _outwards(patch, hook, earliest) if earliest and earliest.function is not found[0].function else found


def _outwards(patch: Patch, hook: Hook, place: Node) -> list[Node]:
    work, leads_to = repeatable(hook) or hook.writes, patch.program.leads_to
    inside = [each for each in place.body.children if place.kind == "if" and leads_to(each, work)]
    node = first(inside) or first(each for each in place.onward if each is not place and leads_to(each, work))
    node = first(each.statement for each in work if each in node) or node if place.kind == "if" else first([])
    node = node or place.statement
    if not any(effects.is_send(patch.program, call) for call in node.all("call")):
        stores = [each for each in hook.writes if each not in markers(hook)]
        node = first(
            each
            for each in node.parent.children
            if each is node or any(w.statement is each for w in stores if each.kind != "if")
        )
    found = [node]
    for _ in range(_DEEPEST):
        beside = [each for each in node.parent.children if leads_to(each, work) and not _is_another_branch(each)]
        if node.kind == "loop" or any(each is not node for each in beside):
            found.append(min([node, *beside], key=lambda each: each.start))
        function = node.function
        if node.parent is not function.body:
            node = node.parent.statement
        else:
            node = first(c.statement for c in _call_sites(patch, function) if any(c in part for part in hook.parts))
        if not node.function or (function is hook.handler and node not in function):
            break
    return list({each.parent: each for each in found}.values())


def event_key(patch: Patch, hook: Hook, start: Node) -> str:
    """Once a Checkout Session is known to be paid, its id also covers its second event and the return page."""
    session = envelopes.stripe_object(patch, start)
    undecided = any(part.says("payment_status") for each in start.onward for part in patch.program.reach(each))
    if session and not undecided and hook.provider != "twilio" and all("checkout." in kind for kind in hook.events):
        return read(session, "id")
    function = start.function
    in_a_table = function.parameters and not function.function and function is not hook.handler
    if in_a_table and not patch.program.callers(function) and not envelopes.event_field(hook, function, "id"):
        # It is given the event's object, whose id names one payment.
        need(hook.provider in ("stripe", "paddle") and not function.parameters[0].says("sub"))
        return read(function.parameters[0].all("name")[0], "id")
    return envelopes.carry(patch, hook, function, "id")


def work_from(start: Node) -> list[Node]:
    """The statements from here on, but for a last answer that needs none of them."""
    answer = effects.last_answer(start.function)
    work = [each for each in start.onward if each is not answer and each.raw != "break_statement"]
    return [*work, answer] if answer in start.onward and (escapes(work) or not work) else work


def escapes(statements: list[Node]) -> bool:
    """A later statement reads a variable that these declare, so they can't be put in a block."""
    declared = {name for each in statements if each.raw.endswith("_declaration") for name in bound_by(each)}
    later = statements[-1].onward[1:] if statements else []
    return any(name.text in declared for each in later for name in each.all("name"))


def leave(patch: Patch, place: Node) -> str:
    """Ends the work here. Where the caller goes on to more of it, the caller is told and stops too."""
    function, hook = place.function, patch.app.hook_at(place)
    if hook is None or frameworks.is_handler(patch, function) or any(r.children for r in own_returns(function)):
        return frameworks.leave(patch, place)
    followed = [
        call
        for call in _call_sites(patch, function)
        if call.discarded
        and call.function
        and any(
            patch.program.leads_to(each, repeatable(hook)) for each in call.onward[1:] if not _is_another_branch(each)
        )
    ]
    if not followed or function.body.kind != "block":
        return frameworks.leave(patch, place)
    yes, no = ("True", "False") if place.python else ("true", "false")
    for call in followed:
        need(call.wrapped.parent is call.statement)
        name = spelled(call, "is_new")
        patch.prefix(call.statement, f"{name} = " if call.python else f"const {name} = ")
        patch.after(call, idioms.when(call, idioms.negation(call, name), frameworks.leave(patch, call)))
    for each in own_returns(function):
        patch.replace(each, f"return {no};")
    if returned := function.field("return_type"):
        patch.sub(returned, "void|None", "bool" if place.python else "boolean")
    patch.append(function.body, f"return {yes};")
    return f"return {no};"


def own_returns(node: Node) -> list[Node]:
    function = node if node.kind == "function" else node.function
    return [each for each in node.all("return") if each.function is function]


def give_back(patch: Patch, work: list[Node], undo: str) -> None:
    """Run `undo` however the work fails: by an error, or by answering with one."""
    for refusal in (each for statement in work for each in own_returns(statement) if effects.reports_failure(each)):
        if refusal.parent.kind == "block" and refusal.line != refusal.parent.parent.line:
            patch.before(refusal, undo)
        else:
            patch.replace(refusal, "{" + f"\n{undo}\n{source_of(refusal)}".replace("\n", "\n\t") + "\n}")
    idioms.on_failure(patch, work, undo)
