"""Acts on bad news that has no branch, where the app's own code shows what should change."""

import re

from app.repair.rewrites import envelopes, frameworks, idioms, slices, stripe
from app.repair.rewrites.audiences import suppression
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.opposites import reversal
from app.repair.rewrites.patch import DoesNotFit, Patch, need, spelled
from app.repair.rewrites.sharing import bound_by, define_beside, share
from app.repair.rewrites.state import listen_too
from app.repair.rules.delivery import markers
from app.repair.rules.news import STOP_WORDS, TAKES_AWAY
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook, event_in
from app.repair.syntax.node import Node, first

_MAIL = ("email.", "message.")
_STATUS = {"refunded": "refunded", "created": "disputed", "payment_failed": "past_due", "deleted": "canceled"}


def _word(kind: str) -> str:
    last = kind.rpartition(".")[2]
    return "deleted" if kind.startswith("user") else _STATUS.get(last, last)


def _opening(place: Node, hook: Hook, kind: str) -> Node:
    """The statement before which the new code goes: the first of an idle branch, or the test of the type."""
    branch = place.up("if", "case") if place.value == kind else first([])
    return first(branch.body.children if branch.body.kind == "block" else branch.children[1:]) or need(hook.dispatch)


def _add_branch(patch: Patch, place: Node, hook: Hook, kind: str, code: str) -> None:
    start = _opening(place, hook, kind)
    if start is not hook.dispatch:
        patch.replace(start, code) if start.raw == "pass_statement" else patch.before(start, code)
    elif start.raw == "switch_statement" and not start.says(r"case [A-Z]"):
        nested = code.replace("\n", "\n\t")
        patch.prefix(start.body.child(0), f'case "{kind}": {{\n\t{nested}\n\tbreak;\n}}\n')
    else:
        subject = hook.type_read if hook.type_read in start else first([])
        patch.before(start, idioms.when(start, idioms.equals(start, need(subject).text, f'"{kind}"'), code))


def _recipient(patch: Patch, hook: Hook, start: Node) -> str:
    path = ("to",) if hook.provider == "resend" else ()
    return envelopes.subject_of(hook, start, *need(path)) + "[0]"


def _helper_call(patch: Patch, start: Node, names: str, known: dict[str, str]) -> str:
    """A call of the app's own function for this, with each argument known by its parameter's name."""
    for function in patch.program.all("function"):
        if (
            not re.search(names, function.name, re.I)
            or function.function
            or function.decorators
            or function.up("class")
        ):
            continue
        wanted = [each.variable for each in function.parameters if "default" not in each.raw and "=" not in each.text]
        here = {name.text for name in start.function.all("name") if re.fullmatch(r"db|conn\w*|session", name.text)}
        given = [
            next((v for k, v in known.items() if re.fullmatch(k, name, re.I)), name * (name in here)) for name in wanted
        ]
        if given and all(given) and effects.does_work(patch.program, function):
            share(patch, function.name, function.module, start.module)
            if function.is_async:
                frameworks.make_async(patch, start.function)
            return f"{'await ' * function.is_async}{function.name}({', '.join(given)});"
    raise DoesNotFit


@rewrite("handle_event", "bad_news_unhandled")
def call_the_helper(patch: Patch, place: Node, hook: Hook, kind: str, topic: str) -> None:
    """Hand the event to the function that the app already has for taking this away."""
    start = _opening(place, hook, kind)

    def field(*keys: str) -> str:
        return envelopes.subject_of(hook, start, *keys) + " as string" * (bool(keys) and start.module.typed)

    known = {"event|evt": event_in(start.function).text, "data|obj|sub|subscription|charge|dispute|invoice": field()}
    if kind.startswith(_MAIL):
        known[r"\w*(email|address)|to|recipient"] = _recipient(patch, hook, start)
        known |= {"reason|status": f'"{_word(kind)}"'}
    else:
        known |= (
            {r"(stripe_?)?(payment_?|intent_?|pi_?)(intent_?)?(id)?": field("payment_intent")}
            if "charge" in kind
            else {}
        )
        known |= {r"\w*customer_?(id)?": field("customer")} if hook.provider == "stripe" else {}
        known |= {r"(\w*(sub\w*|charge|user|clerk)_?)?id": field("id"), "reason|status": f'"{_word(kind)}"'}
    _add_branch(
        patch, place, hook, kind, _if_in_full(hook, start, kind, _helper_call(patch, start, TAKES_AWAY[topic], known))
    )


@rewrite("handle_event", "bad_news_unhandled")
def leave_out_of_mailings(patch: Patch, place: Node, hook: Hook, kind: str) -> None:
    """Set the flag by which the app's mailings leave an address out."""
    need(kind.startswith(_MAIL))
    start = _opening(place, hook, kind)
    _add_branch(
        patch, place, hook, kind, suppression(patch, start, _recipient(patch, hook, start), "email", _word(kind))
    )


@rewrite("handle_event", "bad_news_unhandled")
def take_back(patch: Patch, place: Node, hook: Hook, kind: str, sibling: Node) -> None:
    """Find the record as the purchase's own handler does, and undo the first change that it made."""
    need(not kind.startswith(_MAIL) and not (kind.startswith("invoice") and sibling.value.startswith("checkout")))
    need(sibling.value.startswith(("checkout", "payment_intent")) or not kind.startswith("charge"))
    branch = sibling.up("if", "case") if sibling.up("if", "case").says(r"^(?!.*(!=|not in))") else first([])
    granted = [each for each in hook.writes if each not in markers(hook) and not effects.is_save(each)]
    granted = [each for each in granted if not branch or patch.program.leads_to(branch, [each])] or granted
    write, undone = _first_undone(patch, granted, kind)
    start = _opening(place, hook, kind)
    target, code = slices.lifted(patch, write, undone, start.function)
    if hook.provider == "stripe" and (kind.startswith("charge") or sibling.value.startswith("checkout")):
        beside, event = hook.dispatch.parent.children, event_in(start.function).text
        arrived = max((each.end for each in beside if event in bound_by(each)), default=0)
        code = slices.sliced([each for each in beside if each.start >= arrived], target, code)
        code = _through_the_purchase(patch, hook, start, kind, sibling, code)
    else:
        code = slices.sliced(hook.dispatch.onward, target, code)
    _add_branch(patch, place, hook, kind, code)


def _first_undone(patch: Patch, granted: list[Node], kind: str) -> tuple[Node, str]:
    """A balance may have been spent by now, so what becomes of it is the owner's decision."""
    need(not any(each.kind == "augment" or each.says(r"incr|\b(\w+) = \1 \+") for each in granted))
    return need(next(filter(None, (_reversed(patch, each, _word(kind)) for each in granted)), None))


def _reversed(patch: Patch, write: Node, word: str) -> tuple[Node, str] | None:
    try:
        return write, reversal(patch, write, word)
    except DoesNotFit:
        return None


def _through_the_purchase(patch: Patch, hook: Hook, start: Node, kind: str, sibling: Node, code: str) -> str:
    """The news is about a charge or a subscription, and `code` wants the object that was paid."""
    cast = " as string" * start.module.typed
    by = "payment_intent" if kind.startswith("charge") else "subscription"
    identity = envelopes.subject_of(hook, start, by if by == "payment_intent" else "id") + cast
    source, name = r"\w+(?:\.data|\[.data.\])(?:\.object|\[.object.\])", "purchase"
    as_a_dict = ".to_dict()" * (start.python and hook.says(r"event\w* = .*json\b"))
    if not as_a_dict and (alias := re.match(rf"(?:const )?(\w+) = {source}(?: as [\w.]+)?;?\n", code)):
        name, code = alias[1], code[alias.end() :]
    code = re.sub(source, name + as_a_dict, code)
    return _if_in_full(hook, start, kind, _for_the_purchase(patch, start, name, sibling, identity, by, code))


def _if_in_full(hook: Hook, start: Node, kind: str, code: str) -> str:
    """A partial refund sends the same event."""
    return (
        idioms.when(start, envelopes.subject_of(hook, start, "refunded"), code) if kind == "charge.refunded" else code
    )


@rewrite("handle_event", "bad_news_unhandled")
def take_back_in_the_table(patch: Patch, place: Node, hook: Hook, kind: str, sibling: Node) -> None:
    """Add a handler that finds the record as the purchase's own does, and undoes the first change that it made."""
    decorator = sibling.up("decorator")
    need(decorator or sibling.parent.kind == "pair")
    handler = decorator.parent.child(-1) or patch.program.value(sibling.parent.right)
    need(handler.kind == "function" and place is sibling and hook.provider == "stripe" and len(handler.parameters) == 1)
    need(kind.startswith("charge") or (kind.endswith("deleted") and sibling.value.startswith("checkout")))
    granted = [each for each in hook.writes if each not in markers(hook) and patch.program.leads_to(handler, [each])]
    write, undone = _first_undone(patch, granted, kind)
    target, code = slices.lifted(patch, write, undone, handler)
    code, paid = slices.sliced(handler.body.children, target, code), handler.parameters[0].variable
    need(not re.search(rf"\b{paid}\W+data\W+object", code))
    by = "payment_intent" if kind.startswith("charge") else "subscription"
    news = kind.split(".")[-2]
    plain = handler.python and hook.says(r"\.to_dict\(\)|event\w* = .*json\b")
    field = f'{news}["%s"]' if plain else f"{news}.%s"
    if plain and not re.search(rf"\b{paid}\.to_dict", code) and re.search(rf"\b{paid}\b[^ ,]*\.get\(", code):
        code, paid = f"{paid} = found.to_dict()\n{code}", "found"
    identity = field % (by if by == "payment_intent" else "id")
    code = _for_the_purchase(patch, handler.body.child(0), paid, sibling, identity, by, code)
    code = idioms.when(handler, field % "refunded", code) if kind == "charge.refunded" else code
    name, body = spelled(handler, f"on_{news}_{kind.rpartition('.')[2]}"), code.replace("\n", "\n\t")
    listed = news + ": any" * handler.module.typed
    text = f"def {name}({news}):\n\t{body}" if handler.python else f"async function {name}({listed}) {{\n\t{body}\n}}"
    if decorator:
        patch.after(handler, f"\n\n{decorator.text.replace(sibling.value, kind)}\n{text}")
        return
    define_beside(patch, handler, name, text, sibling.module)
    patch.add_item(sibling.parent.parent, f'"{kind}": {name}')


def _for_the_purchase(patch: Patch, place: Node, name: str, sibling: Node, identity: str, by: str, code: str) -> str:
    if not sibling.value.startswith("checkout"):
        return f"{idioms.let(place, name, stripe.ask(patch, place, 'payment_intents', identity))}\n{code}"
    found, nested = stripe.ask(patch, place, "checkout.sessions", identity, by), code.replace("\n", "\n\t")
    if place.python:
        return f"for {name} in {found}.data:\n\t{nested}"
    return f"for (const {name} of ({found}).data) {{\n\t{nested}\n}}"


@rewrite("handle_event", "stop_unhandled")
def ignore_the_case(patch: Patch, keyword: Node) -> None:
    """Recognise STOP in any case and with spaces around it, as the provider does."""
    need(keyword.value.lower() == "stop")
    tests = (each for each in keyword.module.root.all("binary", "call") if _asks(patch, each, keyword))
    test = keyword.parent if keyword.parent.kind == "binary" else need(first(tests))
    text = patch.program.value(test.arg(0) or test.left)
    wanted = "upper" if keyword.value.isupper() else "lower"
    if folding := first(text.calls(r"\.(to)?(upper|lower)(Case)?$")):
        need(wanted not in folding.target.key.lower())
        for each in keyword.parent.all("string") if keyword.parent.kind == "list" else [keyword]:
            patch.replace(each, each.text.lower() if wanted == "upper" else each.text.upper())
    else:
        trim = "" if text.says(r"\.(strip|trim)\(") else ".strip()" if text.python else ".trim()"
        patch.suffix(test.arg(0) or test.left, trim + (f".{wanted}()" if text.python else f".to{wanted.title()}Case()"))


def _asks(patch: Patch, test: Node, keyword: Node) -> bool:
    among = test.receiver if test.is_call(r"\.(includes|has)$") else test.right if test.operator == "in" else first([])
    return keyword in patch.program.value(among)


@rewrite("handle_event", "stop_unhandled")
def hear_stop_too(patch: Patch, keyword: Node) -> None:
    """Treat STOP and its synonyms as the app treats its own word for leaving."""
    word = keyword.value or keyword.text
    need(re.fullmatch(r"[A-Za-z-]+", word) and word.lower() != "stop")
    many = keyword.parent.kind in ("list", "pair")
    taken = (keyword.parent.parent if keyword.parent.kind == "pair" else keyword.module.root).text.upper()
    for each in STOP_WORDS if many else STOP_WORDS[:1]:
        if not re.search(rf"\b{each}\b", taken) or each == "STOP":
            listen_too(patch, keyword, each if word.isupper() else each.lower())


@rewrite("handle_event", "stop_unhandled")
def stop_texting(patch: Patch, place: Node, hook: Hook) -> None:
    """On STOP, take the number out of the app's mailings in the way that the app already has."""
    start = need(hook.work)
    body, sender = (envelopes.form_field(hook, hook.handler, name) for name in ("Body", "From"))
    try:
        code = _helper_call(patch, start, TAKES_AWAY["opt-out"], {r"\w*(phone|number)\w*|from_?|sender": sender})
    except DoesNotFit:
        code = suppression(patch, start, sender, "phone|mobile|number", "unsubscribed")
    words = ", ".join(f'"{each}"' for each in STOP_WORDS)
    patch.define(start, f"STOP_WORDS = {{{words}}}" if start.python else f"const STOP_WORDS = new Set([{words}]);")
    asks = (
        f'({body} or "").strip().upper() in STOP_WORDS'
        if start.python
        else f"STOP_WORDS.has(String({body}).trim().toUpperCase())"
    )
    patch.before(
        first(each for each in start.onward if effects.does_work(patch.program, each) or each.kind in ("if", "return"))
        or start.onward[-1],
        idioms.when(start, asks, code),
    )
