"""Events come twice, at once, or while something is down."""

import re
from collections.abc import Iterator, Sequence

from app.repair.rules.suspicion import LIKELY, PLACE, SURE, App, Match, brief, rule
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook
from app.repair.syntax.node import Node, first

DUPLICATE, RACE, LOST = "webhook_duplicate_side_effect", "webhook_concurrent_delivery", "webhook_lost_on_failure"
MARKER = r"processed|seen|handled|dedup|idempot|claim|(webhook|stripe|paddle)_?events?|\bevents\b|deliveries|event:"
DONE = r"paid|fulfilled|confirmed|completed?|processed|done|shipped|delivered|issued"
_FRESH = r"uuid|random|Date\.now|time\.time|\.now\(|new Date\(\)|signature|timestamp|notification_?id|request.?id"
_REAL_IDS = {"svix-id", "x-github-delivery", "webhook-id", "i-twilio-idempotency-token"}
_LOCK = r"for\s+update|for_update|(?<!b)lock|mutex|serializable|begin\s+immediate"
_NEWER = r"^if[^\n]*(\s[<>]=?\s|__[gl]te?\b)"
_ORM = r"prisma|sqlalchemy|sqlmodel|drizzle|django|supabase|writeFile|write_text|json\.dump\(|\bredis\b"
_A_LOOK_UP = r"\bselect\b|\.find(One|First|Unique)\(|\.first\(\)"
_THREE_DAYS = 3 * 24 * 3600
_SETS_A_FLAG = r"(?i)(\w+)\W{0,2}\s*[=:]\s*(?:1\b|true|now\(|current_timestamp)"
_NOT_FOUND = r"^(!|not )\w+$|\.length ===? 0$|^\w+ is None$"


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


def _skips_a_repeat(app: App, write: Node) -> bool:
    return effects.sql_of(app.program, write).says(r"or\s+(ignore|replace)|on\s+conflict")


def _values(write: Node) -> list[Node]:
    """What an SQL statement is given."""
    given = [arg for arg in write.args if arg.kind != "string"]
    return given[0].children if given and given[0].kind == "list" else given


@rule(DUPLICATE, RACE)
def unstable_event_key(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        keys = [arg for marker in markers(hook) for arg in (*marker.args, marker.left.field("subscript", "index"))]
        keys += [first(_values(write)) for write in hook.writes if _skips_a_repeat(app, write) and not repeatable(hook)]
        for origin in (origin for key in keys for origin in app.program.origins(key)):
            if origin.up("class") and not origin.function:
                continue  # A model's column.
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
        work = repeatable(hook)
        guarded = guarded or any(_leaves_if_found(app, test, work) for test in hook.all("if"))
        for write in work or [each for each in hook.writes if each not in markers(hook) and not effects.is_save(each)]:
            summary = f"{brief(write)} runs on every delivery, and nothing records that the event was handled."
            is_plain = work and not (guarded or _makes_one_record(app, write) or _may_know_a_repeat(app, write))
            yield Match(write, LIKELY if is_plain else PLACE, summary, hook=hook)


def _may_know_a_repeat(app: App, write: Node) -> bool:
    """It is a stored procedure that is given the event's id, or it runs only where a look-up found nothing."""
    if write.is_call(r"\.rpc$") and write.says(r"\bevent\W+id\b"):
        return True
    test = write.up("if")
    is_otherwise = bool(test) and write not in test.body
    asked = test.condition.bare
    looked_up = (
        asked.child(-1) if asked.says(r"^(!|not )\w+$") and not is_otherwise else asked if is_otherwise else None
    )
    origins = app.program.origins(looked_up)[:2] if looked_up and looked_up.kind == "name" else []
    return any(each.says(_A_LOOK_UP) for each in origins)


def _leaves_if_found(app: App, test: Node, work: list[Node]) -> bool:
    """Whether the handler looks for a record before its work, and stops if there is one."""
    found = test.condition.bare
    is_looked_up = found.kind == "name" and any(each.says(_A_LOOK_UP) for each in app.program.origins(found)[:2])
    return is_looked_up and bool(test.body.all("return")) and any(each.start > test.end for each in work)


def _makes_one_record(app: App, write: Node) -> bool:
    """It makes the record that a look-up did not find, or one with an id that its table keeps unique."""
    record, statement = write.arg(0), write.statement
    if any(app.program.says(rf"\b{name}:.*\.unique\(") for name in re.findall(r"(\w+Id):", statement.text)):
        return True
    was_missed = record.kind == "name" and re.fullmatch(
        rf"(not |!)?{re.escape(record.text)}( is None)?", write.up("if").condition.bare.text
    )
    return bool(was_missed or (write.is_call(r"\.create$") and app.program.option(write, "_?id").right.key == "id"))


@rule(RACE, DUPLICATE)
def check_then_act(app: App) -> Iterator[Match]:
    for hook in app.fulfillers:
        for test in hook.all("if"):
            later = [each for each in hook.writes if each.function is test.function and each.start > test.condition.end]
            if (
                _asks_if_done(app, test, later)
                and not test.says(_NEWER)
                and (later or any(effects.does_work(app.program, s) for s in test.onward))
            ):
                waits = test.python or any(each.all("await") for each in test.onward)
                summary = f"Two copies can both pass {brief(test.condition)} before either records its work."
                careful = hook.says(rf"{_LOCK}|rowcount|\.changes|idempotency|IntegrityError|\bnx\b")
                is_a_claim = any(
                    each.bare in hook.writes
                    for each in app.program.origins(test.condition)[:2]
                    if each.bare.kind == "call"
                )
                # Filling a field of the object in hand is no look at what is stored.
                careful = careful or test.condition.says(r"^\(?(not |!)(self|this)\.\w+\)?$")
                is_open = waits and not (careful or is_a_claim) and _guards_a_sum(app, test)
                yield Match(test, LIKELY if is_open else PLACE, summary, hook=hook)


def _guards_a_sum(app: App, test: Node) -> bool:
    """Whether the work that a test stands before adds up. Two copies that only set the same fields do no harm."""
    leaves = effects.exits(test.body) and not effects.does_work(app.program, test.body)
    if leaves and test.condition.bare.says(_NOT_FOUND) and not test.condition.says(r"\bor\b|\|\|"):
        return False  # It stops where there is nothing to work on.
    if not effects.exits(test.body) and test.condition.bare.kind == "name" and not test.field("alternative"):
        return False  # It goes on where there is something to work on.
    guarded = test.onward if leaves else [test]
    parts = [*guarded, *(part for each in guarded for part in app.program.reach(each) if part.kind == "function")]
    return any(effects.accumulates(app.program, each) for each in effects.writes(app.program, *parts))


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
    flags = (
        name for each in later for name in re.findall(_SETS_A_FLAG, each.code + effects.sql_of(app.program, each).value)
    )
    if any(condition.says(rf"[.\"']{name}\b") for name in flags):
        return True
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
                    is_optional = attempt.up("loop") or _only_sends_a_message(app, attempt, hook.writes)
                    is_optional = is_optional or _only_notes_a_failure(app, attempt.function)
                    yield Match(catch, PLACE if is_optional else SURE, summary, hook=hook)
                elif not expected and not effects.always_fails(catch.body):
                    yield Match(catch, PLACE, "Some failures are caught here, and the provider gets a 2xx.", hook=hook)


def _only_notes_a_failure(app: App, helper: Node) -> bool:
    """Whoever calls it goes on to report one."""
    callers = app.program.callers(helper)
    return bool(callers) and all(any(map(effects.always_fails, call.onward[1:2])) for call in callers)


def _only_sends_a_message(app: App, attempt: Node, work: Sequence[Node]) -> bool:
    """Beside other work, which a retry would do again."""
    own = effects.writes(app.program, attempt.body)
    return bool(own) and all(map(effects.is_message, own)) and len(work) > len(own)


@rule(LOST)
def failure_suppressed(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        for block in hook.all("with", "finally_clause"):
            answers = block.kind != "with" and effects.last_answer(block.function) in block
            if (answers or block.child(0).says(r"^(contextlib\.)?suppress\(")) and effects.does_work(
                app.program, block.parent if answers else block
            ):
                yield Match(block, LIKELY, "The provider gets a 2xx here even when the work has failed.")


@rule(LOST)
def errors_answered_as_success(app: App) -> Iterator[Match]:
    for function in app.program.all("function") if app.hooks else []:
        registered = function.parent.parent
        handles = any(each.says(r"(error|exception_)handler\(") for each in function.decorators)
        if (
            handles
            or registered.is_call("setErrorHandler$")
            or (registered.is_call(r"\.use$") and len(function.parameters) == 4)
        ):
            answer = effects.last_answer(function)
            if (answer and not answer.says(r"status|code|^return (e|err\w*|exc)$")) or answer.says(r"\b200\b"):
                yield Match(answer, LIKELY, "Errors are answered with a 2xx here, so the provider never retries.")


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
    remote = effects.is_send(app.program, call) or (effects.sql_of(app.program, call) and call.is_call(r"\.query$"))
    promised = remote or (called.is_async and effects.does_work(app.program, called))
    return bool((loose or swallowed) and promised) and (not call.python or called.is_async)


@rule(LOST)
def recorded_before_the_work(app: App) -> Iterator[Match]:
    for hook in app.hooks:
        kept = markers(hook)
        undoing = (c for c in hook.all("catch", "finally_clause") if not _only_claims(app, c.up("try"), kept))
        released = any(c.says(r"delete|\bdel\b|discard|remove|release|rollback|srem") for c in undoing)
        marks = rf"(status|state)\W+({DONE})\b|({DONE})\w*\W{{0,2}}\s*[=:]\s*(true|1\b)"
        flags = [w for w in hook.writes if (effects.sql_of(app.program, w) or w).says(marks) and w not in kept]
        for marker in [] if released else [*kept, *flags]:
            for site in [marker, *app.program.callers(marker.function)]:
                statement = site.up("try") if _only_claims(app, site.up("try"), kept) else site.statement
                if site.up("with") and not any(_other_work(app, each, kept) for each in statement.onward[1:]):
                    statement = site.up("with")
                rest = [each for each in statement.onward[1:] if _other_work(app, each, kept)]
                if rest and site.function and not _in_transaction(site) and not _uncommitted(site, rest[0]):
                    summary = "The event is recorded before its work, so after a failure the retry is skipped."
                    yield Match(
                        statement, LIKELY if marker in kept else PLACE, summary, hook=hook, marker=marker, site=site
                    )
                    break


def _only_claims(app: App, attempt: Node, kept: list[Node]) -> bool:
    """Whether a `try` only records the event, so that its handler is there to catch a repeat."""
    holds_one = any(attempt.start <= each.start < attempt.end and each.module is attempt.module for each in kept)
    return bool(attempt) and holds_one and not _other_work(app, attempt.body, kept)


def _other_work(app: App, statement: Node, kept: list[Node]) -> bool:
    parts = [statement, *(part for part in app.program.reach(statement) if part.kind == "function")]
    return any(each not in kept and not effects.is_save(each) for each in effects.writes(app.program, *parts))


def _uncommitted(site: Node, work: Node) -> bool:
    commits = site.function.calls(r"\.commit$")
    return site.is_call(r"(session|db)\.add$") and not any(site.end < each.start < work.start for each in commits)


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
                yield Match(waiting.bare, PLACE if waiting.up("catch") else SURE, summary)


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
