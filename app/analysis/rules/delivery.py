"""Events come twice, at once, or while something is down."""

import re
from collections.abc import Iterator

from app.analysis.rules.suspicion import LIKELY, PLACE, SURE, App, Match, brief, rule
from app.analysis.syntax import effects
from app.analysis.syntax.hooks import Hook
from app.analysis.syntax.node import Node, first

DUPLICATE, RACE, LOST = "webhook_duplicate_side_effect", "webhook_concurrent_delivery", "webhook_lost_on_failure"
MARKER = r"processed|seen|handled|dedup|idempot|claim|(webhook|stripe|paddle)_?events?|\bevents\b|deliveries|event:"
DONE = r"paid|fulfilled|confirmed|completed?|processed|done|shipped|delivered|issued"
_FRESH = r"uuid|random|Date\.now|time\.time|\.now\(|new Date\(\)|signature|timestamp|notification_?id|request.?id"
_REAL_IDS = {"svix-id", "x-github-delivery", "webhook-id", "i-twilio-idempotency-token"}
_LOCK = r"for\s+update|for_update|lock|mutex|serializable|begin\s+immediate"
_ORM = r"prisma|sqlalchemy|django|supabase|writeFile"
_THREE_DAYS = 3 * 24 * 3600


def markers(hook: Hook) -> list[Node]:
    """The writes by which a hook remembers that it has seen something."""
    return [write for write in hook.writes if _is_marker(hook, write)]


def _is_marker(hook: Hook, write: Node) -> bool:
    sql = effects.sql_of(hook.program, write)
    if write.kind == "call" and (sql.says(r"^\W*(delete|update)") or write.is_call(r"\.(delete|del|commit)\w*$")):
        return False
    where = sql.value.partition("(")[0] or (write.left.text if write.kind != "call" else write.target.text)
    keeps_an_id = write.is_call(r"\.(add|push|append)$") and write.arg(0).says(r"id\W*$|key$")
    store = re.escape(write.receiver.text)
    if keeps_an_id and hook.says(rf"{store}\.(has|includes)\(|\bin {store}"):
        return True
    if write.is_call(r"\.(set|setnx|setex|add|sadd)$"):
        where += write.arg(0).text.partition("(")[0] + hook.program.value(write.arg(0)).value
    return bool(re.search(MARKER, where, re.I) or (write.is_call(r"\.set(nx)?$") and write.says(r"\bnx\b")))


def repeatable(hook: Hook) -> list[Node]:
    kept = markers(hook)
    return [write for write in hook.writes if write not in kept and effects.accumulates(hook.program, write)]


@rule(DUPLICATE, RACE)
def unstable_event_key(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        keys = [arg for marker in markers(hook) for arg in (*marker.args, marker.left.field("subscript", "index"))]
        for origin in (origin for key in keys for origin in app.program.origins(key)):
            if origin.bound and not origin.bound.says("key|id$|hash|delivery|fingerprint|token|marker"):
                continue
            for part in [origin] if origin.bound else origin.all("call", "member", "subscript"):
                invented = [
                    s.value
                    for s in part.all("string")
                    if part.says(r"header|req\w*\.get\(|META") and s.value.lower().endswith("-id")
                ]
                if (set(map(str.lower, invented)) - _REAL_IDS) or (part.says(_FRESH) and _is_only_key(part)):
                    summary = f"Repeats are recognised by {brief(part)}, which is not the same on each delivery."
                    yield Match(part, SURE if part.bound else LIKELY, summary, hook=hook)
                    break


def _is_only_key(part: Node) -> bool:
    """Not the payload that was verified, and not a time that is stored beside the key."""
    return not part.says(r"construct_?Event|unmarshal|verify") and bool(part.bound or part.says("notification_?id"))


@rule(DUPLICATE)
def forgotten_on_restart(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        durable = [each for each in repeatable(hook) if effects.sql_of(app.program, each) or app.program.says(_ORM)]
        for marker in markers(hook) if durable else []:
            if app.program.value(marker.receiver).says(r"^(new (Set|Map)\b|set\(\)|\[\]|\{\})"):
                summary = "Handled events are kept in memory, so a retry after a restart repeats their lasting work."
                yield Match(marker, LIKELY, summary, hook=hook, work=durable[0])


@rule(DUPLICATE)
def never_recorded(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for test in hook.all("if") if not markers(hook) else []:
            asked = test.condition
            store, key = (asked.receiver, asked.arg(0)) if asked.is_call(r"\.has$") else (asked.right, asked.left)
            if (asked.is_call(r"\.has$") or asked.operator == "in") and store.says(MARKER) and key.says(r"id\W*$"):
                summary = f"{brief(store)} is asked about each event, but nothing is ever added to it."
                yield Match(test, SURE, summary, store=store, key=key)


@rule(DUPLICATE)
def short_memory(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for marker in [m for m in markers(hook) if m.is_call(r"\.set(ex)?$")] + hook.calls(r"\.expire$"):
            given = app.program.option(marker, "ex|ttl").right or marker.arg(1 if marker.is_call("(ex|expire)$") else 3)
            factors = app.program.value(given).text.replace("_", "").split("*")
            if all(factor.strip().isdigit() for factor in factors) and _product(factors) <= _THREE_DAYS:
                summary = f"An event is remembered for {_product(factors)} s, and providers retry for three days."
                yield Match(app.program.value(given), SURE, summary)


def _product(factors: list[str]) -> int:
    return int(factors[0]) * _product(factors[1:]) if factors else 1


@rule(DUPLICATE, RACE)
def claim_ignored(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for write in hook.writes:
            sql = effects.sql_of(app.program, write)
            after = [each for each in repeatable(hook) if each.function is write.function and each.start > write.end]
            if sql.says(r"or\s+ignore|do\s+nothing") and write.discarded and after:
                summary = "The insert skips a repeat, but its result is not read, so the work after it runs again."
                yield Match(write, SURE, summary, hook=hook)


@rule(DUPLICATE, RACE)
def unguarded_effect(app: App) -> Iterator[Match]:
    for hook in app.fulfillers:
        guarded = markers(hook) or hook.says(
            rf"([=!]=|<>)\s*.({DONE})\b.*\n?.*return|rowcount|\.changes|or\s+ignore|conflict"
        )
        for write in repeatable(hook):
            summary = f"{brief(write)} runs on every delivery, and nothing records that the event was handled."
            yield Match(write, PLACE if guarded else LIKELY, summary, hook=hook)


@rule(RACE, DUPLICATE)
def check_then_act(app: App) -> Iterator[Match]:
    for hook in app.fulfillers:
        for test in hook.all("if"):
            later = [each for each in hook.writes if each.function is test.function and each.start > test.condition.end]
            if _asks_if_done(app, test, later) and (
                later or any(effects.does_work(app.program, s) for s in test.onward)
            ):
                waits = test.python or any(each.all("await") for each in test.onward)
                summary = f"Two copies can both pass {brief(test.condition)} before either records its work."
                yield Match(test, LIKELY if waits and not hook.says(_LOCK) else PLACE, summary, hook=hook)


def _asks_if_done(app: App, test: Node, later: list[Node]) -> bool:
    condition = test.condition
    changed = [
        each.left.text if each.kind == "assign" else each.receiver.text for each in later if not each.is_call("get$")
    ]
    if any(
        len(text) > 2 and re.search(rf"{re.escape(text)}(\.has|\.includes| [!=]=|$)", condition.text)
        for text in changed
    ):
        return True
    if condition.says(r"payment_status|type\b|rowcount|changes"):
        return False
    looked_up = app.program.origins(condition)[:2]
    return condition.says(rf"({DONE}|pending)(_?at)?\b") or any(
        each.says(rf"{MARKER}|exists\(|where \w+_id") for each in looked_up
    )


@rule(LOST, "provider_auth_error_swallowed", "rate_limit_unhandled")
def failure_acknowledged(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for attempt in hook.all("try"):
            if not effects.does_work(app.program, attempt.body) or attempt.up("catch"):
                continue
            for catch in effects.catches(attempt):
                expected = catch.says(r"^except[^:]*(Integrity|Unique|DoesNotExist|Signature)")
                if not effects.reports_failure(catch.body) and not expected:
                    summary = "A failure is caught here and the provider still gets a 2xx, so it never retries."
                    yield Match(catch, PLACE if attempt.up("loop") else SURE, summary, hook=hook)


@rule(LOST)
def answered_before_the_work(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        answer = effects.last_answer(hook.handler)
        queued = hook.says(r"inbox|outbox|queue|pending_?events")
        if answer.kind != "return" and any(effects.does_work(app.program, each) for each in answer.onward[1:]):
            summary = "The provider gets its 2xx before the work is done, so it never retries a failure."
            yield Match(answer, PLACE if queued else SURE, summary, hook=hook, how="early")
        for call in hook.all("call"):
            deferred = call.is_call(
                r"\.add_task$|create_task$|Thread$|\.submit$|^set(Immediate|Timeout)$|waitUntil$|^after$"
            )
            if deferred and effects.does_work(app.program, call):
                summary = f"The work runs in {brief(call)} after the 2xx, so a failure there is never retried."
                yield Match(call, PLACE if queued else LIKELY, summary, hook=hook, how="deferred")
            elif _floats(app, call):
                summary = f"{brief(call)} is not awaited, so the provider gets its 2xx whatever becomes of it."
                yield Match(call, PLACE if queued else SURE, summary, hook=hook, how="floating")


def _floats(app: App, call: Node) -> bool:
    outer = call.parent.parent if call.parent.key in ("catch", "then") else call
    loose = outer.parent.raw == "expression_statement" or outer.parent.says("^void ")
    swallowed = (
        outer is not call
        and outer.target.key == "catch"
        and outer.discarded
        and not effects.reports_failure(outer.arg(0))
    )
    called = app.program.value(call.target)
    return (loose or swallowed) and not call.python and called.is_async and effects.does_work(app.program, called)


@rule(LOST)
def recorded_before_the_work(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        kept = markers(hook)
        released = any(
            c.says(r"delete|\bdel\b|discard|remove|release|rollback|srem") for c in hook.all("catch", "finally_clause")
        )
        flags = [w for w in hook.writes if w.says(rf"status\W+({DONE})\b") and w not in kept]
        for marker in [] if released else [*kept, *flags]:
            for site in [marker, *app.program.callers(marker.function)]:
                statement = site.statement
                rest = [each for each in statement.onward[1:] if _other_work(app, each, kept)]
                if rest and site.function and not _in_transaction(site):
                    summary = "The event is recorded before its work, so after a failure the retry is skipped."
                    yield Match(
                        statement, LIKELY if marker in kept else PLACE, summary, hook=hook, marker=marker, site=site
                    )
                    break


def _other_work(app: App, statement: Node, kept: list[Node]) -> bool:
    parts = [statement, *(part for part in app.program.reach(statement) if part.kind == "function")]
    return any(each not in kept and not each.is_call("commit$") for each in effects.writes(app.program, *parts))


def _in_transaction(node: Node) -> bool:
    opens = (each for each in node.ancestors() if each.is_call("transaction$") or each.kind == "with")
    block = first(each for each in opens if each.kind != "with" or each.child(0).says("atomic|transaction|begin"))
    return bool(block) or any(each.says("atomic") for each in node.function.decorators)


@rule(LOST, "provider_auth_error_swallowed")
def database_error_ignored(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for waiting in [each for each in hook.all("await") if not each.python]:
            if waiting.bare.is_call(r"\.from\(\)\.(insert|update|upsert|delete)|\.rpc$") and error_unread(waiting.bare):
                summary = "The client returns its error instead of throwing, and nothing here fails on it."
                yield Match(waiting.bare, SURE, summary)


def error_unread(call: Node) -> bool:
    """For clients that answer `{ data, error }`."""
    if call.says("throwOnError") or not (call.discarded or call.bound):
        return False
    test = error_test(call)
    return not test or effects.is_idle(test.body)


def error_test(call: Node) -> Node:
    names = [name.text for name in call.bound.all("name") if name.says("err") or name is call.bound]
    tests = [test for each in call.onward[1:] for test in each.all("if", "ternary", "return")] if names else []
    found = (test for test in tests if (test.condition or test).says(rf"\b({'|'.join(names)})\b"))
    return first(test for test in found if (test.condition or test).says("err") or test.kind == "return")
