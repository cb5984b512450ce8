"""Hands over goods only for money that has arrived."""

import re

from app.repair.rewrites import envelopes, frameworks, idioms, stripe
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.patch import DoesNotFit, Patch, need
from app.repair.rewrites.sharing import root_of
from app.repair.rewrites.state import listen_too, named_like
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook, event_in, read
from app.repair.syntax.node import NOTHING, Node, first

_LATER = "checkout.session.async_payment_succeeded"


def _paid(charge: Node, status: str, *, negated: bool) -> str:
    if not charge.is_call(r"subscriptions?\.create"):
        return idioms.equals(charge, status, '"succeeded"', negated=negated)
    if charge.python:
        return f'{status} {"not " * negated}in ("active", "trialing")'
    return f'{"!" * negated}["active", "trialing"].includes({status})'


@rewrite("check_status", "status_too_lenient")
def only_succeeded(patch: Patch, test: Node, lists_success: bool, charge: Node) -> None:
    """Take a payment for made only when its status says that it succeeded."""
    condition = patch.program.value(test.question) if test.question.kind == "name" else test.question
    reads = condition.all("member", "subscript", "call", "name")
    status = need(first(each for each in reads if each.dotted.endswith("status")))
    inverted = condition.says(r"!=|\bnot\b|^!")
    patch.replace(condition, _paid(charge, status.text, negated=inverted == lists_success))


@rewrite("check_status", "status_unread")
def check_the_status(patch: Patch, charge: Node) -> None:
    """Stop unless the payment's status is `succeeded`."""
    result = effects.results_of(patch.program, charge)[-1]
    if charge.is_call(effects.HTTP_CALL) and (
        parse := first(u.parent.parent for u in effects.uses(result.bound) if u.parent.key == "json")
    ):
        result = effects.results_of(patch.program, parse)[-1]
    if not result.bound:
        need(result.discarded)
        patch.prefix(result.statement, "intent = " if result.python else "const intent = ")
    need(not result.bound or result.bound.kind == "name")
    status = read(result.bound, "status") if result.bound else "intent.status"
    refusal = frameworks.refuse(patch, result.function, 402, "The payment was not completed")
    patch.after(result, idioms.when(result, _paid(charge, status, negated=True), refusal))


@rewrite("check_status", "status_unread", "status_too_lenient")
def decline_what_needs_approval(patch: Patch, place: Node) -> None:
    """Have Stripe decline a card that needs approval, so that the app's handling of declines applies."""
    confirm = need(patch.program.option(place, "confirm"))
    need(not patch.program.option(place, "error_on_requires_action"))
    option = (
        "error_on_requires_action=True"
        if confirm.raw == "keyword_argument"
        else '"error_on_requires_action": True'
        if place.python
        else "error_on_requires_action: true"
    )
    patch.add_item(confirm.parent, option)


@rewrite("check_status", "early_event_taken_for_paid")
def wait_for_success(patch: Patch, named: Node, meant: str, shared: bool) -> None:
    """Fulfil on the event that says that the money came."""
    if named.value.endswith("."):
        asks = need(named.up("call"))
        patch.replace(asks, idioms.equals(asks, asks.receiver.text, f'"{meant}"'))
    elif not shared:
        patch.replace(named, named_like(named, meant))
    elif named.parent.kind == "list":
        patch.remove_item(named)
    else:
        either = named.parent.parent
        need(either.kind == "binary")
        patch.replace(either, (either.left if named in either.right else either.right).text)


@rewrite("check_status", "payment_status_only_present", "paid_or_anything")
def compare_payment_status(patch: Patch, test: Node, status: Node = NOTHING) -> None:
    """Ask whether the session is paid, not whether it has a status."""
    negated = test.parent.raw in ("not_operator", "unary_expression")
    unpaid = negated != (test.kind == "binary" and test.operator == "not in")
    patch.replace(
        test.parent if negated else test, idioms.equals(test, (status or test).text, '"unpaid"', negated=not unpaid)
    )


@rewrite("check_status", "verdict_misread")
def heed_the_helper(patch: Patch, place: Node, how: str, flag: str = "") -> None:
    """Go on only when the helper says that the card was charged."""
    if how == "await":
        frameworks.await_throughout(patch, place.function)
        patch.prefix(place, "await ")
    elif how == "field":
        patch.replace(place, f"({place.text}){flag}" if place.kind == "await" else place.text + flag)
    else:
        patch.prefix(place.statement, "charged = " if place.python else "const charged = ")
        refusal = frameworks.refuse(patch, place.function, 402, "The payment was not completed")
        patch.after(place, idioms.when(place, idioms.negation(place, f"charged{flag}"), refusal))


@rewrite("check_status", "completed_taken_for_paid")
def wait_for_the_money(patch: Patch, completed: Node, hook: Hook) -> None:
    """Fulfil a checkout only once it is paid, which for a bank debit is a later event."""
    need(not hook.says("payment_status"))
    if _LATER not in hook.events:
        listen_too(patch, completed, _LATER)
    branch = completed.up("if", "case")
    inside = [each for each in hook.writes if branch and patch.program.leads_to(branch, [each])]
    calls = [
        call
        for call in hook.all("call")
        if patch.program.value(call.target).kind == "function" and effects.does_work(patch.program, call)
    ]
    places = [*(each for each in calls if each in branch), *inside, *calls, *hook.writes]
    place = need(first(each for each in places if envelopes.stripe_object(patch, each) or event_in(each.function)))
    if session := envelopes.stripe_object(patch, place):
        status = read(session, "payment_status")
    else:
        status = read(event_in(place.function), "data", "object", "payment_status")
    statement = place.up("with").statement if session.start < place.up("with").start else place
    patch.before(
        statement, idioms.when(place, idioms.equals(place, status, '"unpaid"'), frameworks.leave(patch, place))
    )


@rewrite("check_status", "session_status_taken_for_paid")
def read_payment_status(patch: Patch, test: Node) -> None:
    """Ask whether the session is paid, not whether it is finished."""
    status = (
        test.left.text
        if "payment_status" in test.left.text
        else "payment_status".join(test.left.text.rsplit("status", 1))
    )
    negated = test.operator.startswith("!") != (test.right.value == "complete")
    patch.replace(test, idioms.equals(test, status, '"unpaid"', negated=negated))


@rewrite("check_status", "return_taken_for_paid")
def check_on_return(patch: Patch, place: Node, handler: Node, write: Node = NOTHING) -> None:
    """Ask Stripe whether the session is paid before the return page fulfils it."""
    function = place.function
    ending = (
        frameworks.refuse(patch, function, 402, "The payment has not arrived") if function is handler else "return;"
    )
    if place.is_call("retrieve") and place.bound.kind == "name":
        unpaid = idioms.equals(place, read(place.bound, "payment_status"), '"unpaid"')
        patch.after(place, idioms.when(place, unpaid, ending))
        return
    try:
        identity = _session_id(patch, place)
    except DoesNotFit:
        place, ending, identity = write, "return;", _session_id(patch, write)
    session = idioms.let(place, "checkout", stripe.ask(patch, place, "checkout.sessions", identity))
    unpaid = idioms.equals(place, "checkout.payment_status", '"unpaid"')
    patch.before(place, f"{session}\n{idioms.when(place, unpaid, ending)}")


def _session_id(patch: Patch, place: Node) -> str:
    """What the return URL brings, or else what the order's record kept."""
    parameter = re.search(r"(\w+)=\{+CHECKOUT_SESSION_ID", patch.program.source.code)
    name = parameter[1] if parameter else r"\w*session_?id"
    known = [each for each in place.function.all("member", "subscript", "call", "name") if each.start < place.end]
    found = first(
        each for each in known if each.says(rf"(^|\W){name}\W*$") and not each.parent.raw.endswith("parameters")
    )
    holder = found.up("assign")
    if found:
        return holder.left.text if holder.left.kind == "name" and holder.end < place.start else found.text
    kept = (each for each in patch.program.all("assign", "pair") if each.right.says(r"^\w*(session|checkout)\W+id\W*$"))
    field = need(first(each for each in kept if (each.key or each.left.key) != "id"))
    given = (root_of(arg) for arg in place.args)
    records = (
        each
        for each in given
        if patch.program.value(each).is_call(r"\.(get|find\w*|first|fetchone)$|404$")
        and not patch.program.flows(each, r"^req\w*\.\w+\.get")
    )
    return read(need(place.left.receiver or first(records)), field.key or field.left.key)
