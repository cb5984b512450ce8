"""Recognises what a piece of code does: writes, sends, answers, and gives up."""

import re

from app.repair.syntax.node import NOTHING, Node, first
from app.repair.syntax.program import Program

SDK_SEND = r"(emails|batch)\.send(_async)?$|messages\.(create|send)(_async)?$|send_?mail$|send_message$"
SDK_WRITE = (
    r"\.(issues|pulls)\.(create\w*|add\w+|update)$|\.create_(issue|comment|pull)$|\.contacts\.(create|update)$"
    r"|(paddle|clerk\w*)(\(\))?\.\w+\.(create\w*|update\w*|cancel|delete\w*)$"
)
HTTP_CALL = r"^(fetch|got|ky|axios)$|\.(post|get|put|patch|request)$|urlopen$"
PROVIDER_HOST = r"api\.(\w+\.)?(stripe|paddle|resend|twilio|clerk|github|descope|agentmail|surge)\.|verify\.twilio"
RANDOM = r"uuid|random|token_(hex|urlsafe)|nanoid"
LOGGING = r"^(console|log|logger|logging|print|traceback)\b|\.log(ger)?\.|^log\w*$|sentry"
_STORE = (
    r"\.(create(Many)?|insert\w*|update\w*|upsert|save|add|set(nx|ex)?|[hs](set|add)|h?incr\w*|[lr]?push|append"
    r"|delete\w*|commit|\w+_or_create|rpc|(in|de)crement|extend|unshift|setdefault|merge|bulk_create|add_all|write)$"
    r"|(write|append)File\w*$|write_text$|json\.dump$"
)
_NOT_A_STORE = r"^(res|reply|response|c|ctx|headers|url|hmac|mac)\b|createH(mac|ash)|^stripe\b|searchParams"
_ADDS = (
    r"\.(create(Many)?|insert(One|Many)?|h?incr\w*|[lr]?push|append|rpc|extend|unshift|bulk_create|add_all)$"
    r"|(session|db)\.add$|appendFile\w*$"
)
_SQL_WRITE = r"^\s*((insert\s+(or\s+\w+\s+)?|replace\s+)into|update\s+\S+\s+set|delete\s+from)\b"
_SQL = rf"{_SQL_WRITE}|^\s*(select\b.*\bfrom\b|select\s+(1|exists)|with\s+\w+\s+as\b)"
_SQL_RUN = r"\.(run|query|execute(many)?|exec|fetch\w*|get|all|raw)$"
_FAILURE = r"\b[45]\d\d\b|abort\(|HttpResponse(Bad|Forb|Server)|next\(\w|reject\(|HTTP_[45]"


def sql_of(program: Program, call: Node) -> Node:
    """The string of the statement that a call runs, whether given to it or prepared earlier."""
    if call.kind != "call" or call.target.key in ("prepare", "text") or call.parent.parent.is_call(r"\.(run|execute)$"):
        return NOTHING
    if call.is_call(_SQL_RUN):
        prepared = prepared_by(program, call)
        given = program.value(prepared.arg(0) if prepared.is_call(r"\.(prepare|query)$") else call.arg(0))
    else:
        given = call.arg(0)
    text = given.arg(0) if given.is_call(r"text$|^sql$") else given
    return text if text.kind == "string" and re.match(_SQL, text.value, re.I | re.S) else NOTHING


def prepared_by(program: Program, call: Node) -> Node:
    """What a call's receiver stands for, past the calls that only shape a statement's rows."""
    receiver = program.value(call.receiver)
    return receiver.receiver if receiver.is_call(r"\.(pluck|raw|expand)$") else receiver


def is_send(program: Program, call: Node) -> bool:
    """It has a provider deliver or make something."""
    if call.is_call(SDK_SEND) or (call.arg(0).kind == "member" and re.search(SDK_SEND, call.arg(0).dotted, re.I)):
        return not program.option(call, "model")  # A language model's "message" goes to nobody.
    if call.is_call(SDK_WRITE):
        return program.flows(call.target, r"octokit|github|resend|paddle|clerk")
    return bool(re.match(r"(POST|PATCH|PUT) /", call.arg(0).value)) or (
        _posts(call) and is_provider_request(program, call)
    )


def is_message(call: Node) -> bool:
    return call.is_call(SDK_SEND)


def _posts(call: Node) -> bool:
    return call.is_call("post$") or (call.is_call(HTTP_CALL) and call.says(r"[\"']POST\b"))


def is_provider_request(program: Program, call: Node) -> bool:
    """A hand-written HTTP call to a provider."""
    if not call.is_call(HTTP_CALL) or call.parent.raw == "decorator" or call.arg(-1).kind == "function":
        return False
    client = program.value(call.receiver)
    made = [client] if client.is_call(r"Client$|Session$|\.(create|extend)$") else []
    opened = [
        each.child(0) for each in call.ancestors() if each.kind == "with" and call.receiver.text in each.child(0).text
    ]
    if call.is_call(r"\.get$") and not (made or opened or call.is_call(r"(axios|got|ky|requests|httpx|client|http)\.")):
        return False
    address = call.arg(1 if call.python and call.is_call("request$") else 0)
    return any(program.flows(part, PROVIDER_HOST) for part in (address, *made, *opened))


def is_write(program: Program, node: Node) -> bool:
    if node.kind in ("assign", "augment"):
        return node.left.kind in ("member", "subscript") and not node.left.says(_NOT_A_STORE + r"|^(req|request|g)\.")
    if node.kind != "call":
        return False
    if sql := sql_of(program, node):
        return bool(re.match(_SQL_WRITE, sql.value, re.I))
    made = program.value(node.receiver) if node.is_call(r"^\w+\.(push|append)$") else NOTHING
    if made.kind == "list" and made.function and node in made.function and not made.function.says(r"\.post\("):
        return False  # A list that the function builds for itself, and not one that an app factory keeps.
    if _posts(node) and node.function and node.parent.raw != "decorator":
        return True
    return is_send(program, node) or (node.is_call(_STORE) and not node.is_call(f"{_NOT_A_STORE}|{LOGGING}"))


def is_save(call: Node) -> bool:
    """It stores changes that other statements made."""
    whole_file = r"writeFile\w*$|write_text$|json\.dump$"
    return call.is_call(rf"(^|\.)(commit|flush|_?(save|persist)\w*|write(db|data|store|state|_\w+)?)$|{whole_file}")


def writes(program: Program, *parts: Node) -> list[Node]:
    return [node for part in parts for node in part.all("call", "assign", "augment") if is_write(program, node)]


def does_work(program: Program, node: Node) -> bool:
    return bool(writes(program, node, *(part for part in program.reach(node) if part.kind == "function")))


def accumulates(program: Program, write: Node) -> bool:
    """Doing it twice is not the same as doing it once."""
    if write.kind == "assign":
        if write.left.kind == "subscript" and program.flows(write.left.field("subscript", "index"), RANDOM):
            return True
        grown = write.right.kind == "list" or (write.right.kind == "binary" and write.right.operator in "+-")
        return grown and (write.left.key or write.left.receiver.text) in write.right.text
    if sql := sql_of(program, write):
        plain_insert = sql.says(r"insert\s+into") and not sql.says(r"on\s+(conflict|duplicate)")
        return plain_insert or sql.says(r"(\w+)\s*=\s*(\w+\.|coalesce\()?\1\b[, 0)]*\s*[+-]")
    grows = write.says(r"\b(increment|decrement|\$inc)\b|\bF\(") or any(
        pair.right.says(rf"\b{re.escape(pair.key)}\b[^,]*\s\+\s")
        or (pair.right.kind == "binary" and pair.right.operator == "+")
        for pair in (write.parent.parent if write.parent.key == "set" else write).all("pair")
    )
    grows = grows or (write.is_call(r"\.set$") and write.arg(1).says(r"\.get\(.*\+"))
    return write.kind == "augment" or grows or is_send(program, write) or write.is_call(_ADDS) or _posts(write)


def reports_failure(block: Node) -> bool:
    return bool(block.all("throw")) or any(
        call.says(_FAILURE) for call in block.all("return", "call") if not call.is_call(LOGGING)
    )


def exits(block: Node) -> bool:
    return bool(block.all("return", "throw", "break_statement", "continue_statement") or block.calls("^abort$"))


def is_idle(block: Node) -> bool:
    """It logs at most."""
    calls = [call for call in block.all("call") if not any(a.is_call(LOGGING) for a in (call, *call.ancestors()))]
    return not calls and not block.all("assign", "augment", "throw", "return")


def catches(attempt: Node) -> list[Node]:
    return [child for child in attempt.children if child.kind == "catch"]


def attempt_around(node: Node) -> Node:
    """The `try` whose body holds the node, and that catches something."""
    attempt = node.up("try")
    while attempt and not (node in attempt.body and catches(attempt)):
        attempt = attempt.up("try")
    return attempt


def guards(node: Node) -> list[Node]:
    """The conditions of its function that stand before or around a node."""
    return [test for test in (node.function or node.module.root).all("if", "ternary") if test.start < node.start]


def uses(name: Node) -> list[Node]:
    """Later mentions of a variable in its function."""
    scope = name.function or name.module.root
    return [each for each in scope.all("name") if each.text == name.text and each.start > name.start]


def results_of(program: Program, call: Node) -> list[Node]:
    """The call, and the calls of the helpers that return its result."""
    found = [call]
    for each in found:
        returned = any(use.wrapped.parent.kind == "return" for use in (each, *(uses(each.bound) if each.bound else [])))
        if returned or each.function.body.bare is each:
            found += [caller for caller in program.callers(each.function) if caller not in found]
    return found


def outcome_of(call: Node) -> Node:
    """The end of the chain of `.then` and `.catch` that hangs on a call."""
    while call.parent.key in ("then", "catch", "finally") and call.parent.parent.kind == "call":
        call = call.parent.parent
    return call


def rescues(call: Node) -> list[Node]:
    """The clauses and the `.catch` calls that a failure of this call goes to."""
    chained = [each for each in outcome_of(call).calls(r"\.catch$") if call in each.receiver]
    return chained or catches(attempt_around(call))


def always_fails(block: Node) -> bool:
    last = block.child(-1) if block.kind == "block" else block
    if last.kind == "if":
        other = last.field("alternative")
        return bool(other) and always_fails(last.body) and always_fails(other.body or other.child(0))
    return reports_failure(last)


def last_answer(handler: Node) -> Node:
    """The statement with which a handler reports success."""
    answer = r"^return\b|^(await )?(res|reply|response)\.|^ctx\.(body|status)"
    own = (node for block in handler.all("block") for node in block.children if node.function is handler)
    answers = [
        node for node in own if node.says(answer) and not node.says(_FAILURE) and len(node.text) > len("return;")
    ]
    return first(sorted(answers, key=lambda node: -node.start))
