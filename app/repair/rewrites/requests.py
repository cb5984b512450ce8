"""Makes calls to a provider safe to repeat, and honest about failing."""

from app.repair.rewrites import frameworks, idioms
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.delivery import report_failure
from app.repair.rewrites.patch import Patch, need, source_of, spelled
from app.repair.rules.requests import retried_by
from app.repair.syntax import effects
from app.repair.syntax.node import Node, first

_PYTHON_RETRY = """{define} with_backoff(send, attempts=5):
\tfor attempt in range(1, attempts + 1):
{attempt}
\t\t{sleep}({wait})"""
_PYTHON_BY_ERROR = """\t\ttry:
\t\t\treturn {wait}send()
\t\texcept Exception as error:
\t\t\tif str(getattr(error, "{status}", "")) != "429" or attempt == attempts:
\t\t\t\traise"""
_PYTHON_BY_ANSWER = """\t\tresponse = {wait}send()
\t\tif response.status_code != 429 or attempt == attempts:
\t\t\treturn response"""
_SCRIPT_RETRY = """async function withBackoff{signature} {{
\tfor (let attempt = 1; ; attempt++) {{
{attempt}
\t\tawait new Promise((resolve) => setTimeout(resolve, {wait} * 1000));
\t}}
}}"""
_SCRIPT_BY_ERROR = """\t\ttry {{
\t\t\treturn await send();
\t\t}} catch (err{any}) {{
\t\t\tif ((err.statusCode ?? err.status ?? err.response?.status) !== 429 || attempt === attempts) throw err;
\t\t}}"""
_SCRIPT_BY_ANSWER = """\t\tconst answer{any} = await send();
\t\tif ({passed} || attempt === attempts) return answer;"""


def _fresh_key(patch: Patch, near: Node) -> str:
    if near.python:
        if near.module.root.says(r"from uuid import.*uuid4"):
            return "str(uuid4())"
        patch.require(near.module, "uuid")
        return "str(uuid.uuid4())"
    if near.module.root.says(r"\bDeno\.|\bcrypto\.randomUUID"):
        return "crypto.randomUUID()"
    patch.require(near.module, "node:crypto", "randomUUID")
    return "randomUUID()"


def _one_key(patch: Patch, call: Node, retry: Node) -> str:
    """Make a key once, outside whatever retries the call, and bring it to the call."""
    name = spelled(call, "idempotency_key")
    if not retry:
        return _fresh_key(patch, call)  # Whatever retries it is inside the client, and sends the same request.
    if retry.kind == "function":
        need(retry is call.function or call in retry)
        outside = [each for each in patch.program.callers(retry) if each not in retry]
        patch.add_item(
            retry.field("parameters"), f"{name}=None" if call.python else f"{name} = {_fresh_key(patch, call)}"
        )
        for each in patch.program.callers(retry):
            if call.python:
                patch.add_item(
                    each.field("arguments"), f"{name}={_fresh_key(patch, each) if each in outside else name}"
                )
            elif each not in outside:
                need(len(each.args) == len(retry.parameters))
                patch.add_item(each.field("arguments"), name)
        return name
    patch.before(need(retry), idioms.let(call, name, _fresh_key(patch, retry)))
    function = call.function
    while call not in retry:
        patch.add_item(
            function.field("parameters"), f"{name}=None" if call.python else f"{name}{'?: string' * call.module.typed}"
        )
        call = need(first(each for each in patch.program.callers(function) if patch.program.leads_to(retry, [each])))
        patch.add_item(call.field("arguments"), f"{name}={name}" if call.python else name)
        function = call.function
    return name


@rewrite("idempotency_key", "retried_without_a_key")
def send_a_key(patch: Patch, call: Node, retry: Node) -> None:
    """Make one idempotency key for the operation, and send it with every attempt."""
    if call.is_call(effects.HTTP_CALL):
        option = patch.program.option(call, "headers")
        headers = patch.program.value(option.right or option)
        if headers.kind == "object" and retry in headers.function and headers.start < retry.start:
            patch.add_item(headers, f'"Idempotency-Key": {_fresh_key(patch, call)}')
            return
        idioms.add_header(patch, call, f'"Idempotency-Key": {_one_key(patch, call, retry)}')
        return
    _pass_the_key(patch, call, _one_key(patch, call, need(retry)))


def _pass_the_key(patch: Patch, call: Node, name: str) -> None:
    arguments = call.field("arguments")
    if not call.python:
        entry = name if name == "idempotencyKey" else f"idempotencyKey: {name}"
        options = patch.program.value(call.arg(1))
        patch.add_item(*((options, entry) if options.kind == "object" else (arguments, f"{{ {entry} }}")))
    elif (call.arg(0) and not call.arg(0).says(r"^\*\*")) or patch.program.option(call, "params"):
        patch.add_item(arguments, f'options={{"idempotency_key": {name}}}')
    else:
        patch.add_item(arguments, f"idempotency_key={name}")


@rewrite("idempotency_key", "key_misnamed")
def key_in_its_place(patch: Patch, key: Node, call: Node, wanted: str) -> None:
    """Send the idempotency key where the provider looks for it."""
    by_hand = call.is_call(effects.HTTP_CALL)
    if key.right and (
        key.parent.parent.key == "headers" or key.parent.bound.says("headers") if by_hand else key in call.arg(1)
    ):
        patch.replace(key.left, f'"{wanted}"' if by_hand or key.python else wanted)
        return
    patch.remove_item(key)
    if by_hand:
        idioms.add_header(patch, call, f'"{wanted}": {(key.right or key).text}')
    else:
        _pass_the_key(patch, call, (key.right or key).text)


@rewrite("idempotency_key", "retried_blindly")
def retry_only_refusals(patch: Patch, call: Node, parts: list[Node]) -> None:
    """Try again only after a 429, when the provider has certainly done nothing."""
    for catch in need([each for part in parts for each in part.all("catch")]):
        error = catch.field("parameter").text or first(catch.all("as_pattern_target")).text
        if catch.python and not error:
            patch.sub(
                catch, r"^except ?([^:]*):", r"except \1 as error:" if catch.child(1) else "except Exception as error:"
            )
        elif not error:
            patch.sub(catch, "^catch", "catch (error)")
        error = error or "error"
        status = f"({error} as {{ status?: number }})" if catch.module.typed else error
        stop = (
            f'if getattr({error}, "status", None) != 429:\n\traise'
            if catch.python
            else f"if ({status}.status !== 429) throw {error};"
        )
        patch.before(catch.body.child(0), stop) if catch.body.children else patch.append(catch.body, stop)
    for test in (
        each for part in parts for each in part.all("binary") if each.says(r"^[\w.]*status\w* (>= 500|< 500)$")
    ):
        patch.replace(test, idioms.equals(test, test.left.text, "429", negated=test.operator == "<"))


@rewrite("report_failure", "failure_only_noted")
def fail_there(patch: Patch, test: Node, call: Node | None = None) -> None:
    """Fail when the provider refuses the call, instead of only noting it."""
    if call:
        need(call.is_call(effects.HTTP_CALL) or test.child(0).says("^!"))
        failed = (
            test.child(0).text[1:]
            if test.child(0).says("^!")
            else f"{call.bound.text}.status{'_code' * call.python} >= 400"
        )
        patch.before(
            test,
            idioms.when(test, failed, frameworks.refuse(patch, test.function, 502, "The provider refused the request")),
        )
        return
    ending = frameworks.refuse(patch, test.function, 502, "The provider refused the request")
    last = test.body.child(-1) if test.body.kind == "block" else test.body
    if last.kind == "return" or last.raw == "break_statement":
        patch.replace(last, ending)
    elif test.body.kind == "block":
        patch.append(test.body, ending)
    else:
        patch.replace(last, f"{{\n\t{last.text}\n\t{ending}\n}}")


@rewrite("idempotency_key", "key_made_for_each_attempt")
def one_key_for_all_attempts(patch: Patch, key: Node, call: Node, retry: Node) -> None:
    """Make the idempotency key once, outside the retries."""
    pair = first(each for each in key.all("pair") if each.key.lower().startswith("idempotency"))
    value = pair.right or key
    if value.kind == "string" and value.says(r"[-_:/]\$?\{attempt\w*\}"):
        patch.sub(value, r"[-_:/]\$?\{attempt\w*\}", "")
    elif value.bound.kind == "name" and value in retry and retry.kind != "function":
        patch.remove(value)
        patch.before(retry, source_of(value.statement))
    elif value.bound.text == spelled(call, "idempotency_key"):
        patch.remove(value)
        _one_key(patch, call, retry)
    else:
        patch.replace(value, _one_key(patch, call, retry))


@rewrite("check_status", "answer_unchecked")
def check_the_answer(patch: Patch, place: Node, call: Node) -> None:
    """Treat every answer but a success as a failure."""
    response = call.bound.text or "response"
    failure = "if (!response.ok) throw new Error(`The provider answered ${response.status}`);"
    if not call.bound and not call.discarded and call.python:
        patch.before(
            call, f"response = {'await ' * bool(call.up('await'))}{source_of(call)}\nresponse.raise_for_status()"
        )
        patch.replace(call.wrapped, "response")
        return
    if not call.bound and not call.discarded:
        patch.suffix(call, f".then((response) => {{\n\t{failure}\n\treturn response;\n}})")
        return
    if not call.bound:
        patch.prefix(call.statement, f"{response} = " if call.python else f"const {response} = ")
    later = [*call.onward, *(effects.attempt_around(call).onward if call.python else [])]
    tests = [each for each in later if each.kind == "if" and each.condition.says(rf"\b{response}\.(status|is_)")]
    narrow = first(each for each in tests if effects.always_fails(each.body) and each.condition.says(r"5\d\d|server"))
    if narrow and not retried_by(patch.app, call):
        failed = f"{response}.status_code >= 400" if call.python else f"!{response}.ok"
        patch.replace(narrow.condition, failed)
        return
    if call.python:
        check = f"{response}.raise_for_status()"
    elif frameworks.is_handler(patch, call.function) and not effects.attempt_around(call):
        check = idioms.when(
            call, f"!{response}.ok", frameworks.refuse(patch, call.function, 502, "The provider refused the request")
        )
    else:
        check = failure.replace("response", response)
    patch.after(tests[-1] if tests else call, check)


@rewrite("backoff", "throttling_unhandled", "retry_after_ignored")
def back_off(patch: Patch, place: Node, call: Node | None = None) -> None:
    """Wait and try again when the provider answers 429."""
    call = call or place
    by_hand, waits = (
        call.is_call(effects.HTTP_CALL) and not call.is_call("axios|urlopen|octokit"),
        call.wrapped.kind == "await",
    )
    need(not call.field("arguments").all("await"))
    if call.python:
        patch.require(call.module, "asyncio" if waits else "time")
        status = (
            "code"
            if call.says(r"^resend|resend\.Emails|urlopen")
            else "http_status"
            if patch.program.flows(call.target, "stripe")
            else "status"
        )
        attempt = (_PYTHON_BY_ANSWER if by_hand else _PYTHON_BY_ERROR).format(wait="await " * waits, status=status)
        wait = 'float(response.headers.get("retry-after", 2**attempt))' if by_hand else "2**attempt"
        sleep = "await asyncio.sleep" if waits else "time.sleep"
        patch.define(
            call, _PYTHON_RETRY.format(define="async def" if waits else "def", attempt=attempt, sleep=sleep, wait=wait)
        )
        patch.prefix(call, "with_backoff(lambda: ")
    else:
        typed, resend = call.module.typed, call.is_call(r"(emails|batch)\.send$")
        passed = "answer.status !== 429" if by_hand else 'answer.error?.name !== "rate_limit_exceeded"'
        attempt = (_SCRIPT_BY_ANSWER if by_hand or resend else _SCRIPT_BY_ERROR).format(
            any=": any" * typed, passed=passed
        )
        told = 'answer.headers.get("retry-after")' if by_hand else 'answer.headers?.["retry-after"]'
        wait = f"(Number({told}) || 2 ** attempt)" if by_hand or resend else "2 ** attempt"
        signature = "<T>(send: () => Promise<T>, attempts = 5): Promise<T>" if typed else "(send, attempts = 5)"
        patch.define(call, _SCRIPT_RETRY.format(signature=signature, attempt=attempt, wait=wait))
        patch.prefix(call, "withBackoff(() => ")
    patch.suffix(call, ")")


@rewrite("backoff", "throttling_swallowed")
def back_off_then_fail(patch: Patch, catch: Node, calls: list[Node]) -> None:
    """Wait and try again when the provider answers 429, and fail if it goes on."""
    for call in calls:
        back_off(patch, call)
    report_failure(patch, catch)


@rewrite("report_failure", "too_much_forgiven")
def forgive_less(patch: Patch, test: Node, call: Node) -> None:
    """Fail on a refusal, unless it says that the work was done already."""
    values = [patch.program.value(name) for name in test.condition.all("name")]
    catch = first(each for each in test.ancestors() if each.kind in ("catch", "function"))
    for value in (each for each in values if each.bound and each in catch):
        if all(use in test.condition for use in effects.uses(value.bound)):
            patch.remove(value)
    error = first([catch.field("parameter"), *catch.all("as_pattern_target"), *catch.parameters]).variable
    if error and call.is_call(r"refunds?\.create"):
        held = f"({error} as {{ code?: string }})" if test.module.typed else error
        code = f'getattr({error}, "code", None)' if test.python else f"{held}.code"
        patch.replace(test.condition, idioms.equals(test, code, '"charge_already_refunded"'))
    else:
        need(not test.field("alternative"))
        patch.remove(test)


@rewrite("report_failure", "failures_settled")
def fail_with_the_first(patch: Patch, call: Node) -> None:
    """Fail when any of the calls does."""
    if call.python:
        patch.remove_item(patch.program.option(call, "return_exceptions"))
    else:
        patch.replace(call.target, "Promise.all")
