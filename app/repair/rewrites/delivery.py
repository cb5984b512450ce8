"""Lets the provider see a failure, so that its retry finishes the work."""

from app.repair.rewrites import frameworks, gates, idioms, slices
from app.repair.rewrites.candidate import rewrite
from app.repair.rewrites.opposites import reversal
from app.repair.rewrites.patch import Patch, need, source_of, spelled
from app.repair.rules.delivery import error_test
from app.repair.rules.requests import provider_calls
from app.repair.syntax import effects
from app.repair.syntax.hooks import Hook
from app.repair.syntax.node import Node, at, first


@rewrite("one_at_a_time", "check_then_act")
def one_at_a_time(patch: Patch, test: Node, hook: Hook) -> None:
    """Handle one event at a time, so that a second copy sees the first one's work. It guards one process only."""
    work, name = gates.work_from(need(hook.work)), spelled(test, "webhook_lock")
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
    if catch.kind == "with":
        patch.unwrap(catch, catch.body)
        return
    if catch.kind == "call":
        patch.splice(catch.module, catch.receiver.end, catch.end, "")
        if effects.outcome_of(catch).parent.raw == "expression_statement":
            frameworks.await_throughout(patch, catch.function)
            patch.prefix(catch, "await ")
        return
    function, last = catch.function, at(catch.body.children, -1)
    if frameworks.is_handler(patch, function):
        declined = catch.says(r"CardError|declin")
        status, text = (
            (402, "The card was declined")
            if declined
            else (500, "Could not process the event")
            if hook
            else (502, "The provider refused the request")
        )
        ending = frameworks.refuse(patch, function, status, text)
    elif catch.python:
        ending = "raise"
    else:
        error = catch.field("parameter").text
        if not error:
            patch.sub(catch, r"^catch", "catch (err)")
        ending = f"throw {error or 'err'};"
    if last.kind == "return" or last.raw in ("continue_statement", "break_statement") or last.says(r"^(res|reply)\."):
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
        need(place.discarded)
        if place.function.is_async and not patch.program.value(task).is_async:
            patch.require(place.module, "starlette.concurrency", "run_in_threadpool")
            patch.replace(place, f"await run_in_threadpool({', '.join([task.text, *given])})")
        else:
            patch.replace(place, f"{'await ' * place.function.is_async}{task.text}({', '.join(given)})")
    else:
        task = place.arg(0)
        for use in effects.uses(place.bound) if place.bound else []:
            patch.remove(use)
        _wait_for(
            patch,
            need(first(c for c in task.all("call") if patch.program.value(c.target).kind == "function")),
            place.statement,
        )


def _wait_for(patch: Patch, call: Node, statement: Node) -> None:
    frameworks.await_throughout(patch, statement.function)
    if statement.kind == "if":
        patch.replace(statement.body, f"await {source_of(call)};")
        return
    if call.python or not frameworks.is_handler(patch, statement.function):
        patch.replace(statement, f"await {source_of(call)};")
        return
    refusal = frameworks.refuse(patch, statement.function, 500, "Could not process the event")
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


@rewrite("report_failure", "errors_answered_as_success")
def answer_with_an_error(patch: Patch, answer: Node) -> None:
    """Answer an error with a 500, so that the provider tries again."""
    if answer.says(r"\b20[0-4]\b"):
        patch.sub(answer, r"\b20[0-4]\b", "500")
    elif answer.python:
        patch.suffix(answer, ", 500") if answer.module.root.says("flask") else patch.add_item(
            answer.child(0).field("arguments"), "status_code=500"
        )
    else:
        patch.sub(answer, r"\b(res|reply)\.", r"\1.status(500).")


@rewrite("report_failure", "failure_suppressed")
def let_it_fail(patch: Patch, block: Node) -> None:
    """Let a failure reach the provider, so that it tries again."""
    if block.kind == "with":
        patch.unwrap(block, block.body)
    elif effects.catches(block.parent):
        patch.splice(block.module, block.parent.children[-2].end, block.end, "")
        patch.after(block.parent, "\n".join(map(source_of, block.body.children)))
    else:
        patch.replace(block.parent, "\n".join(map(source_of, [*block.parent.body.children, *block.body.children])))


@rewrite("release_on_failure", "recorded_before_the_work")
def release_on_failure(patch: Patch, statement: Node, marker: Node, site: Node) -> None:
    """Forget the event when its work fails, so that the provider's retry is not taken for a repeat."""
    rest, undo = gates.work_from(_after_the_record(patch, statement)), reversal(patch, marker)
    if site is not marker:
        _, undo = slices.lifted(patch, marker, undo, statement)
    elif marker.up("with") and rest[0] not in marker.up("with"):
        undo = slices.sliced([statement], marker, undo)
    else:
        undo = "\n".join(
            [undo, *(source_of(each) for each in statement.onward[1:] if each.end <= rest[0].start and _saves(each))]
        )
    failing = [
        catch for catch in effects.catches(rest[0]) if catch.body.children and effects.reports_failure(catch.body)
    ]
    if failing and len([each for each in rest if effects.does_work(patch.program, each)]) == 1:
        for catch in failing:
            patch.before(catch.body.child(0), undo)
    else:
        gates.give_back(patch, rest, undo)


def _saves(statement: Node) -> bool:
    return effects.is_save(statement.child(0).bare)


def _after_the_record(patch: Patch, statement: Node) -> Node:
    later = (each for each in statement.onward[1:] if not _saves(each))
    return need(first(each for each in later if effects.does_work(patch.program, each) or _asks(patch, each)))


def _asks(patch: Patch, statement: Node) -> bool:
    """It reads from a provider, which can fail as a write can."""
    parts = [statement, *(each for each in patch.program.reach(statement) if each.kind == "function")]
    return any(
        call.is_call(r"\.(retrieve|list_?line_?items)(_async)?$") or call in provider_calls(patch.app)
        for part in parts
        for call in part.all("call")
    )


@rewrite("record_afterwards", "recorded_before_the_work")
def send_first(patch: Patch, statement: Node, site: Node) -> None:
    """Send the message before the order is marked as done, so that a retry sends it if this fails."""
    sends = [call for call in patch.program.all("call") if effects.is_send(patch.program, call)]
    later = statement.onward[1:]
    last = need(first(each for each in reversed(later) if patch.program.leads_to(each, sends)))
    need((site.discarded or site.kind == "assign") and last.kind != "return")
    moved = [statement, *(each for each in later if each.end <= last.start and _saves(each))]
    need(len(moved) > 1)
    for each in moved:
        patch.remove(each)
    patch.after(last, "\n".join(map(source_of, moved)))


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
        patch.after(gates.work_from(statement)[-1], commits[0].wrapped.text)


@rewrite("record_afterwards", "recorded_before_the_work")
def atomic_with_the_work(patch: Patch, statement: Node) -> None:
    """Put the event's record and its work in one transaction."""
    need(statement.says(r"\.objects\.|\.save\("))
    patch.require(statement.module, "django.db", "transaction")
    patch.wrap(gates.work_from(statement), "with transaction.atomic():")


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
    direct = frameworks.is_handler(patch, call.function) and not effects.attempt_around(call)
    ending = (
        frameworks.refuse(patch, call.function, 502, "The request could not be completed")
        if direct
        else f"throw new Error({error}.message);"
    )
    if test.condition.says(r"\.(name|statusCode)\b"):
        patch.after(test, idioms.when(call, error, ending))
        return
    if test.kind == "if":
        if test.body.kind == "block":
            patch.append(test.body, ending)
            return
        patch.replace(test.body, f"{{\n\t{test.body.text}\n\t{ending}\n}}")
        return
    if not bound:
        frameworks.make_async(patch, call.function)
        patch.prefix(call.statement, f"const {{ {entry} }} = " + "await " * (call.wrapped.kind != "await"))
    elif bound.raw == "object_pattern" and not named:
        patch.add_item(bound, entry)
    patch.after(call, idioms.when(call, error, ending))
