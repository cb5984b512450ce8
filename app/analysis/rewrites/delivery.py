"""Lets the provider see a failure, so that its retry finishes the work."""

import re

from app.analysis.rewrites import events, idioms, sql
from app.analysis.rewrites.candidate import rewrite
from app.analysis.rewrites.patch import Patch, need, source_of
from app.analysis.rules.delivery import error_test
from app.analysis.syntax import effects
from app.analysis.syntax.hooks import Hook
from app.analysis.syntax.node import Node, at, first


@rewrite("one_at_a_time", "check_then_act")
def one_at_a_time(patch: Patch, test: Node, hook: Hook) -> None:
    """Handle one event at a time, so that a second copy sees the first one's work. It guards one process only."""
    work, name = events.work_from(need(hook.work)), idioms.spelled(test, "webhook_lock")
    if test.python:
        library = "asyncio" if hook.handler.is_async else "threading"
        patch.require(hook.handler.module, library)
        patch.define(hook.handler, f"{name} = {library}.Lock()")
        patch.wrap(work, f"{'async ' * hook.handler.is_async}with {name}:")
        return
    need(hook.handler.is_async)
    typed = hook.handler.module.typed
    patch.define(hook.handler, f"let lastDelivery{': Promise<void>' * typed} = Promise.resolve();")
    head = (
        "const earlier = lastDelivery;\nlet release = () => {};\n"
        "lastDelivery = new Promise((resolve) => (release = resolve));"
    )
    patch.wrap(work, f"{head}\nawait earlier;\ntry {{", "} finally {\n\trelease();\n}")


@rewrite("report_failure", "failure_acknowledged", "provider_error_caught", "decline_caught")
def report_failure(patch: Patch, catch: Node, hook: Hook | None = None) -> None:
    """Report the failure instead of carrying on as if the work were done."""
    if catch.kind == "call":
        patch.splice(catch.module, catch.receiver.end, catch.end, "")
        return
    function, last = catch.function, at(catch.body.children, -1)
    if idioms.is_handler(patch, function):
        declined = catch.says(r"CardError|declin")
        status, text = (
            (402, "The card was declined")
            if declined
            else (500, "Could not process the event")
            if hook
            else (502, "The provider refused the request")
        )
        ending = idioms.refuse(patch, function, status, text)
    elif catch.python:
        ending = "raise"
    else:
        error = catch.field("parameter").text
        if not error:
            patch.sub(catch, r"^catch", "catch (err)")
        ending = f"throw {error or 'err'};"
    if last.kind == "return" or last.raw == "continue_statement" or last.says(r"^(res|reply)\."):
        patch.replace(last, ending)
    else:
        patch.append(catch.body, ending)


@rewrite("report_failure", "answered_before_the_work")
def answer_afterwards(patch: Patch, place: Node, hook: Hook, how: str) -> None:
    """Do the work before answering, so that the provider retries when it fails."""
    if how == "early":
        patch.remove(place)
        patch.after(place.onward[-1], source_of(place))
        for statement in place.onward[1:]:
            _answer_on_each_exit(patch, statement, place)
    elif how == "floating":
        _wait_for(patch, place, place.statement)
    elif place.python and place.is_call("Thread$"):
        target, packed = (patch.program.option(place, name).right for name in ("target", "args"))
        patch.replace(place.statement, f"{need(target).text}({', '.join(each.text for each in packed.children)})")
    elif place.python and place.arg(0).kind != "call":
        task, given = place.arg(0), [each.text for each in place.args[1:]]
        if place.function.is_async and not patch.program.value(task).is_async:
            patch.require(place.module, "starlette.concurrency", "run_in_threadpool")
            patch.replace(place, f"await run_in_threadpool({', '.join([task.text, *given])})")
        else:
            patch.replace(place, f"{'await ' * place.function.is_async}{task.text}({', '.join(given)})")
    else:
        task = place.arg(0)
        _wait_for(
            patch,
            need(first(c for c in task.all("call") if patch.program.value(c.target).kind == "function")),
            place.statement,
        )


def _wait_for(patch: Patch, call: Node, statement: Node) -> None:
    idioms.make_async(patch, statement.function)
    if call.python or not idioms.is_handler(patch, statement.function):
        patch.replace(statement, f"await {source_of(call)};")
        return
    refusal = idioms.refuse(patch, statement.function, 500, "Could not process the event")
    patch.replace(
        statement, f"try {{\n\tawait {source_of(call)};\n}} catch (err) {{\n\tconsole.error(err);\n\t{refusal}\n}}"
    )


def _answer_on_each_exit(patch: Patch, statement: Node, answer: Node) -> None:
    for each in statement.all("return", "catch"):
        if each.function is answer.function and each.kind == "return" and not each.children:
            patch.replace(each, f"return {source_of(answer)}")
        elif each.kind == "catch" and not effects.reports_failure(each.body):
            report_failure(patch, each, patch.app.hook_at(each))
    for call in statement.calls(r"\.catch$") if statement.raw == "expression_statement" else []:
        _wait_for(patch, call.receiver, statement)


@rewrite("release_on_failure", "recorded_before_the_work")
def release_on_failure(patch: Patch, statement: Node, marker: Node, site: Node) -> None:
    """Forget the event when its work fails, so that the provider's retry is not taken for a repeat."""
    rest = events.work_from(
        need(first(each for each in statement.onward[1:] if effects.does_work(patch.program, each)))
    )
    undo = _undo(patch, marker)
    if site is not marker:
        need(site.module is marker.module)
        given = {each.variable: site.arg(index).text for index, each in enumerate(marker.function.parameters)}
        undo = re.sub(r"(?<=[(\[{ ])\w+(?=[)\]},.\[]| \})", lambda name: given.get(name[0], name[0]), undo)
    for refusal in (each for part in rest for each in part.all("return") if not each.up("catch")):
        if (
            effects.reports_failure(refusal)
            and refusal.function is statement.function
            and refusal.parent.kind == "block"
        ):
            patch.before(refusal, undo)
    failing = [
        catch
        for catch in effects.catches(rest[0]) or effects.catches(effects.attempt_around(statement))
        if catch.body.children
    ]
    if failing and (len(rest) == 1 or statement in failing[0].parent) and not statement.up("try"):
        patch.before(failing[0].body.child(0), undo)
    else:
        idioms.on_failure(patch, rest, undo)


def _undo(patch: Patch, marker: Node) -> str:
    wait, receiver, key = "await " * bool(marker.up("await")), marker.receiver.text, marker.arg(0).text
    if text := effects.sql_of(patch.program, marker):
        table, column = need(re.search(r"(?i)into\s+(\w+)\s*(?:\(\s*(\w+))?", text.value)).groups()
        values = marker.arg(0) if marker.receiver.kind == "call" or marker.is_call("run$") else marker.arg(1)
        undo = sql.run_like(
            patch,
            marker,
            f"DELETE FROM {table} WHERE {column or 'id'} = ?",
            (values.child(0) if values.kind == "list" else values).text,
        )
        return f"{undo}\n\t{receiver}.commit()" if marker.python and marker.function.says(r"\.commit\(") else f"{undo};"
    pair = first(marker.arg(0).all("pair")) or first(marker.all("pair"))
    if marker.is_call(r"\.from\(\)\.(insert|upsert)$"):
        return f'await {receiver}.delete().eq("{pair.key}", {pair.right.text});'
    if marker.is_call(r"\.objects\.\w+$"):
        return f"{receiver}.filter({pair.text}).delete()"
    if marker.is_call(r"\.create$") and pair.key == "data":
        return f"await {receiver}.delete({{ where: {{ {pair.right.child(0).text} }} }});"
    if marker.is_call(r"\.sadd$"):
        return f"{wait}{receiver}.{'sRem' if marker.target.key == 'sAdd' else 'srem'}({key}, {marker.arg(1).text});"
    if marker.is_call(r"\.set(nx|ex)?$") and patch.program.says("redis"):
        return f"{wait}{receiver}.{'delete' if marker.python else 'del'}({key});"
    need(marker.is_call(r"\.(add|set)$") and not marker.is_call(r"(session|db)\.add$"))
    return f"{receiver}.{'discard' if marker.python and 'cache' not in receiver else 'delete'}({key});"


@rewrite("record_afterwards", "recorded_before_the_work")
def commit_together(patch: Patch, statement: Node) -> None:
    """Commit the event's record together with its work, not before it."""
    commits = [call for call in statement.function.calls(r"\.commit$") if call.start > statement.start]
    need(commits and statement.python)
    if patch.program.says("sqlalchemy|sqlmodel"):
        patch.replace(commits[0].target, f"{commits[0].receiver.text}.flush")
    else:
        patch.remove(commits[0])
    if len(commits) == 1 or commits[-1].statement.parent is not statement.parent:
        patch.after(events.work_from(statement)[-1], commits[0].wrapped.text)


@rewrite("record_afterwards", "recorded_before_the_work")
def atomic_with_the_work(patch: Patch, statement: Node) -> None:
    """Put the event's record and its work in one transaction."""
    need(statement.says(r"\.objects\.|\.save\("))
    patch.require(statement.module, "django.db", "transaction")
    patch.wrap(events.work_from(statement), "with transaction.atomic():")


@rewrite("record_afterwards", "recorded_before_the_work")
def record_afterwards(patch: Patch, statement: Node, site: Node) -> None:
    """Record the event only once its work is done."""
    need(site.discarded or site.kind == "assign")
    work = [each for each in statement.onward[1:] if effects.does_work(patch.program, each)]
    patch.remove(statement)
    patch.after(need(work)[-1], source_of(statement))


@rewrite("check_status", "database_error_ignored", "returned_error_ignored")
def throw_the_error(patch: Patch, call: Node) -> None:
    """Fail when the client returns an error."""
    bound, test = call.bound, error_test(call)
    named = first(name for name in reversed(bound.all("name")) if name.says("err")).text
    error = (
        f"{bound.text}.error"
        if bound.kind == "name"
        else named or ("failure" if call.function.says(r"\berror\b\s*[,}]") else "error")
    )
    entry = "error" if error == "error" else f"error: {error}"
    direct = idioms.is_handler(patch, call.function) and not effects.attempt_around(call)
    ending = (
        idioms.refuse(patch, call.function, 502, "The request could not be completed")
        if direct
        else f"throw new Error({error}.message);"
    )
    if test.kind == "if":
        if test.body.kind == "block":
            patch.append(test.body, ending)
            return
        patch.replace(test.body, f"{{\n\t{test.body.text}\n\t{ending}\n}}")
        return
    if not bound:
        idioms.make_async(patch, call.function)
        patch.prefix(call.statement, f"const {{ {entry} }} = " + "await " * (call.wrapped.kind != "await"))
    elif bound.raw == "object_pattern" and not named:
        patch.add_item(bound, entry)
    patch.after(call, idioms.when(call, error, ending))
