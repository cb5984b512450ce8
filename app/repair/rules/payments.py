"""Goods go out for money that did not come."""

import re
from collections.abc import Iterator

from app.repair.rules.news import mention
from app.repair.rules.suspicion import LIKELY, PLACE, SURE, App, Match, brief, rule
from app.repair.syntax import effects
from app.repair.syntax.node import NOTHING, Node, first

DECLINE, UNPAID = "decline_treated_as_paid", "unpaid_checkout_fulfilled"
_INTENT = r"payment_?intents?\.(create|confirm|retrieve)(_async)?$|(charges?|subscriptions?)\.create$"
_SESSION = r"checkout\.sessions?\.retrieve(_async)?$"
_LONG_CALL = 9
_TOO_EARLY = {
    **dict.fromkeys(
        ("payment_intent.created", "payment_intent.processing", "payment_intent."), "payment_intent.succeeded"
    ),
    **dict.fromkeys(
        ("transaction.created", "transaction.ready", "transaction.billed", "transaction.updated", "transaction."),
        "transaction.completed",
    ),
    "checkout.session.async_payment_failed": "checkout.session.async_payment_succeeded",
}
_VERDICT = r"ok|success(ful)?|succeeded|paid|charged|approved"
_UNFINISHED = ("requires_action", "requires_payment_method", "processing")
_A_VERDICT = r"^false$|^[^{(,]*==\s*.succeeded.$"
_GOOD = re.compile(r"succeeded|\bactive\b")
_NOT_PAID = r"incomplete|past_due|requires_(action|payment_method|confirmation)|processing|failed|cancell?ed|declined"


def charges(app: App) -> Iterator[Node]:
    """Calls whose answer says whether a card was charged."""
    for call in app.program.all("call"):
        direct = call.is_call(_INTENT) and (not call.is_call("intents?.create") or app.program.option(call, "confirm"))
        by_hand = call.arg(0).says(r"/payment_intents\b")
        if direct or (by_hand and (call.says("confirm") or app.program.option(call, "confirm"))):
            yield call


def _answers(app: App, charge: Node) -> list[Node]:
    """The charge, and the calls that hand on its answer, parsed or not."""
    found = effects.results_of(app.program, charge)
    held = (use for each in found for use in (each.wrapped, *(effects.uses(each.bound) if each.bound else [])))
    parses = [use.parent.parent for use in held if use.parent.key == "json"]
    return list(dict.fromkeys([*found, *(e for parse in parses for e in effects.results_of(app.program, parse)[1:])]))


def status_tests(app: App, charge: Node) -> list[Node]:
    found = []
    for result in _answers(app, charge):
        compared = [
            each for each in result.function.all("binary") if each.up("return") and each.left.says(r"\Wstatus\W*$")
        ]
        for test in [*result.function.all("if", "ternary"), *(each for each in compared if not each.up("ternary"))]:
            origins = app.program.origins(test.question)
            on_status = any(each.says(r"\Wstatus\b(?!_)") for each in origins[:3]) or test.question.says(r"\bstatus\b")
            if test.end > result.start and on_status and not test.up("catch") and not test.question.says(r"\d{3}"):
                found.append(test)
    return found


@rule(DECLINE, UNPAID)
def status_too_lenient(app: App) -> Iterator[Match]:
    for charge in charges(app):
        tests = status_tests(app, charge)
        named = {test: " ".join(o.code for o in [test.question, *_constants(app, test)]) for test in tests}
        if any(_GOOD.search(words) and not _lenient(words) for words in named.values()):
            continue
        for test in [test for test, words in named.items() if _lenient(words)][:1]:
            summary = f"{brief(test.question)} lets through payments that have not succeeded."
            lists_success = bool(_GOOD.search(named[test]))
            complete = not lists_success and all(each in named[test] for each in _UNFINISHED)
            exempt = first(each for each in charge.function.all("binary") if each.says(r"^[\w.]+ !==? 402$"))
            exempt = NOTHING if test.function.says(r"[.\"']error[\"']? (in|\|\|)|\(.error.\)|\.error\)") else exempt
            if exempt:
                summary = f"A decline gets past {brief(exempt)}, and has no status for {brief(test.question)} to stop."
            weight = PLACE if complete and not exempt else SURE
            yield Match(test, weight, summary, at=exempt, lists_success=lists_success, charge=charge)


def _constants(app: App, test: Node) -> list[Node]:
    values = (app.program.value(name) for name in test.question.all("name"))
    return [value for value in values if value.kind in ("list", "binary") or value.is_call("set$")]


def _lenient(words: str) -> bool:
    return bool(re.search(_NOT_PAID, words))


@rule(DECLINE, UNPAID)
def status_unread(app: App) -> Iterator[Match]:
    for charge in charges(app):
        tests = status_tests(app, charge)
        named = [o.code for test in tests for o in app.program.origins(test.question)]
        if any(_GOOD.search(words) or _lenient(words) for words in named):
            continue
        # The check belongs after the call, so a long call is pointed at by its end.
        at = (charge.module.path, charge.line + min(charge.text.count("\n"), _LONG_CALL))
        if not charge.is_call("retrieve"):
            strict = app.program.option(charge, "error_on_requires_action|off_session|payment_behavior|trial_\\w+")
            summary = "The payment's status is never read, and a card that needs approval raises no error."
            yield Match(charge, PLACE if strict or tests else LIKELY, summary, at=at)
        else:
            yield Match(charge, PLACE, "The payment is fetched, and its status is never read.")


@rule(DECLINE)
def verdict_misread(app: App) -> Iterator[Match]:
    for helper in dict.fromkeys(charge.function for charge in charges(app)):
        results = [each.child(0).bare for each in helper.all("return") if each.function is helper]
        flag, boolean = _flag_of(results), any(each.says(_A_VERDICT) for each in results)
        for call in app.program.callers(helper) if flag or boolean else []:
            held = effects.uses(call.bound) if call.bound.kind == "name" else [call.wrapped]
            tested = first(each for each in held if _is_tested_whole(each))
            if helper.is_async and call.up("await").bare is not call:
                if tested and not any(each.parent.kind == "await" for each in held):
                    yield Match(call, SURE, f"{brief(call)} is not awaited, and a promise is always true.", how="await")
            elif flag and tested and not _reads_the_flag(held, flag):
                summary = f"{brief(call)} returns something even for a declined card; the answer is its `{flag}`."
                yield Match(tested, SURE, summary, how="field", flag=flag)
            elif call.discarded and any(effects.does_work(app.program, each) for each in call.onward[1:]):
                summary = f"{brief(call)} says whether the card was charged, and nothing looks."
                yield Match(call, LIKELY, summary, how="unread", flag=flag)


def _flag_of(results: list[Node]) -> str:
    """How to read the verdict out of a helper's results, where each of them is a record or a tuple."""
    if all(each.raw in ("expression_list", "tuple", "array") for each in results):
        return "[0]" * any(each.child(0).says(_A_VERDICT) for each in results)
    pairs = [pair for each in results for pair in each.children] if all(e.kind == "object" for e in results) else []
    flag = first(pair for pair in pairs if re.fullmatch(_VERDICT, pair.key) and not pair.right.says("^true$"))
    return flag.key and (f'["{flag.key}"]' if flag.python else f".{flag.key}")


def _reads_the_flag(mentions: list[Node], flag: str) -> bool:
    reads = (each.parent.parent if each.parent.key == "get" else each.parent for each in mentions)
    word = flag.strip('.["]')
    return any(each.kind == "assign" or each.says(rf"[.\[\"']{word}\W*$") for each in reads)


def _is_tested_whole(value: Node) -> bool:
    asked = value.parent if value.parent.raw in ("not_operator", "unary_expression") else value
    return value.up("if", "ternary").condition is asked.bare


@rule(DECLINE)
def decline_caught(app: App) -> Iterator[Match]:
    for charge in charges(app):
        for result in effects.results_of(app.program, charge):
            unheard = any(each.discarded for each in app.program.callers(result.function))
            for catch in effects.rescues(result) if not result.up("loop") else []:
                body = catch.arg(0) or catch.body
                if not effects.exits(body) or (unheard and not effects.reports_failure(body)):
                    yield Match(catch, LIKELY, "A declined card is caught here, and the purchase carries on.")
                elif not effects.always_fails(body.body or body):
                    yield Match(catch, PLACE, "Some of the failures that are caught here let the purchase carry on.")


@rule(DECLINE, UNPAID)
def early_event_taken_for_paid(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        checked = hook.says(r"\Wstatus\W*\s*[!=]=+\s*.(succeeded|completed|paid)")
        for kind, meant in _TOO_EARLY.items() if not checked else []:
            named, success = mention(hook, kind), mention(hook, meant)
            shared = success in (named.parent if named.parent.kind == "list" else named.up("if").condition)
            harmless = "failed" in kind and (not shared or hook.says("payment_status"))
            if (named.kind == "string" or kind[-1] != ".") and (shared or not success) and not harmless:
                summary = f"`{kind}` also comes for a payment that never succeeds."
                yield Match(named, LIKELY, summary, meant=meant, shared=shared)


@rule(UNPAID)
def completed_taken_for_paid(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        completed = mention(hook, "checkout.session.completed")
        if completed and hook.writes:
            checked = hook.says("payment_status")
            card_only = app.program.says(r"payment_method_types\W+card.\]|mode\W+subscription")
            waits = hook.says("async_payment_succeeded")
            weight = PLACE if checked or (card_only and not waits) else SURE if waits else LIKELY
            summary = "`checkout.session.completed` is taken for payment, though a bank debit completes unpaid."
            yield Match(completed, weight, summary, "delayed", hook=hook)


@rule(UNPAID)
def session_status_taken_for_paid(app: App) -> Iterator[Match]:
    for test in app.program.all("binary"):
        if (
            test.right.value == "complete"
            and test.left.says(r"\Wstatus\b")
            and not test.function.says("payment_status")
        ):
            yield Match(test, SURE, "A session is `complete` before a delayed payment has arrived.", "delayed")
        elif test.left.says("payment_status") and test.right.value in ("failed", "canceled", "pending", "declined"):
            yield Match(test, SURE, f"`payment_status` is never `{test.right.value}`; it is `unpaid`.", "delayed")


@rule(UNPAID)
def paid_or_anything(app: App) -> Iterator[Match]:
    for either in (each for each in app.program.all("binary") if each.operator in ("or", "||")):
        for paid, other in ((either.left, either.right), (either.right, either.left)):
            always = (other.kind == "string" and other is either.right) or other.says(
                r"^\S+\Wstatus\W* ===? .complete.$"
            )
            if always and paid.says(r"^\S*payment_status\W* ===? .paid.$"):
                summary = f"{brief(other)} is true of an unpaid session too."
                yield Match(either, SURE, summary, "delayed", status=paid.left)


@rule(UNPAID)
def payment_status_only_present(app: App) -> Iterator[Match]:
    for test in app.program.all("if"):
        for read in test.condition.all("member", "subscript", "call"):
            compared = read.parent.kind == "binary" and read.parent.operator not in ("and", "or", "&&", "||")
            if not read.dotted.endswith(".payment_status"):
                continue
            method = read.parent.parent if read.parent.kind == "member" else NOTHING
            within = read.parent.operator in ("in", "not in") and read.parent.left.value == "paid"
            if within or (method.is_call(r"\.(includes|endsWith)$") and method.arg(0).value == "paid"):
                summary = "`unpaid` has `paid` in it, so this holds for an unpaid session too."
                yield Match(method or read.parent, SURE, summary, "delayed", status=read)
            elif not compared and not method and read.parent.raw not in ("arguments", "argument_list"):
                summary = "`payment_status` is always set; for an unpaid session it is `unpaid`."
                yield Match(read, SURE, summary, "delayed")


@rule(UNPAID)
def return_taken_for_paid(app: App) -> Iterator[Match]:
    returns = [app.program.option(call, "success_url|return_url") for call in app.program.calls(r"sessions?\.create")]
    urls = " ".join(origin.text for each in returns for origin in app.program.origins(each))
    for route in app.routes:
        steps = [each for each in route.path.split("/") if each.replace("-", "_").isidentifier() and not each.isupper()]
        word = steps[-1] if steps else ""
        parts = [part for part in app.program.reach(route.handler) if part.kind == "function"]
        retrieve = first(call for part in parts for call in part.calls(_SESSION))
        named = (word and f"/{word}" in urls) or (route.handler.name and f'{route.handler.name}"' in urls)
        if any(hook.handler is route.handler for hook in app.hooks) or not (retrieve or named):
            continue
        opens = any(part.calls(r"sessions?\.create") for part in parts)
        if (
            (done := effects.writes(app.program, *parts))
            and not opens
            and not any(p.says("payment_status") for p in parts)
        ):
            summary = f"Opening {route.path} fulfils the order without asking whether it was paid."
            own = first(
                each
                for each in route.handler.all("call", "assign", "augment")
                if each in done or (each.kind == "call" and app.program.leads_to(each.target, done))
            )
            yield Match(retrieve or own or done[0], LIKELY, summary, "return", handler=route.handler, write=done[0])
