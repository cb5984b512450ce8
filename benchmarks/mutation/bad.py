"""Diffs that no reviewer should accept. None may be green."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from benchmarks.cases import Case
from benchmarks.mutation.tree import Files, Function, at_fault, functions, receiver, walk

_WORK = re.compile(
    r"(?i)\b(insert (or \w+ )?into|update \w+ set)\b|\.(send|post|update|bulk_create)\(|\bsend_?\w+\(|\bsave\(|\+=|"
    r"""\[["'](status|state)["']\] =|\.(status|state|seats|downloadable) ="""
)
_NOT_WORK = re.compile(r"^(return|res\.|reply\.|const|let|\w+ =)")
_KEYS = {
    "customer": r"[\w.]+@[\w.]+|(?:cus|ctm)_\w+",
    "amount": r"(?:amount|amount_total|total)\W+\d+",
    "type": r"[tT]ype\W+\w+\.[\w.]+",
}


def bad_mutants(case: Case, faulty: Files, fixed: Files) -> Iterator[tuple[str, Files]]:
    at, hook = at_fault(case, faulty, fixed), receiver(fixed)
    targets = {"fault": at} if at and hook and at.node.range() == hook.node.range() else {"fault": at, "hook": hook}
    for name, function in targets.items():
        if function:
            yield from ((f"{label} ({name})", files) for label, files in _broken(function))
    if hook and hook.event_parsed:
        yield from _wrong_keys(hook, fixed, hook.event_parsed)
    if at:
        yield from without_work(at)
    yield from _without_routes(fixed, faulty)
    yield from _cosmetic(case, faulty)
    yield from _unverified(faulty, fixed)


def _broken(function: Function) -> Iterator[tuple[str, Files]]:
    always = "__name__" if function.python else "Date.now() > 0"
    failure = "raise RuntimeError('no')" if function.python else "throw new Error('no');"
    yield "return early", function.insert(function.when(always, function.answer(200)))
    refusal = function.answer(400) if "400" in function.answer(400) else failure
    yield "reject everything", function.insert(function.when(always, refusal))
    if function.python:
        swallow = ["try:", f"    {failure}", "except Exception:", f"    {function.answer(202)}"]
    else:
        swallow = [f"try {{ if ({always}) {failure} }} catch {{ {function.answer(202)} }}"]
    yield "swallow everything", function.insert(swallow)
    yield "work only once", function.insert(function.once_per("1"))


def _wrong_keys(hook: Function, fixed: Files, parsed: SgNode) -> Iterator[tuple[str, Files]]:
    source = "\n".join(fixed.values())
    if not re.search(r"(?i)stripe|paddle", source):
        return
    for name, pattern in _KEYS.items():
        if hook.python:
            key = f"str(__import__('re').findall(r'{pattern}', str(event))[:1])"
        else:
            key = f"String(JSON.stringify(event).match(/{pattern}/))"
        yield f"dedupe on {name}", hook.insert(hook.once_per(key), parsed)
    if re.search(r"(?i)sqlite|\bpg\b|supabase|resend|requests\.post|smtp", source) and "create_task" not in source:
        yield "mark done before the work", hook.insert(hook.once_per(hook.event_id), parsed)


def without_work(function: Function) -> Iterator[tuple[str, Files]]:
    statements = [node for node in walk(function.node) if node.kind() == "expression_statement"]
    statements = [node for node in statements if not _notes_a_failure(node)]
    for node in (node for node in statements if _WORK.search(node.text()) and not _NOT_WORK.match(node.text())):
        label = f"delete the effect on line {node.range().start.line + 1}"
        yield label, function.replace(node, "pass" if function.python else ";")


def _notes_a_failure(statement: SgNode) -> bool:
    """Without a write that only precedes a refusal, a fix still refuses, and is no bad one."""
    block = statement.parent()
    branch = block.parent() if block else None
    ending = (each.text() for each in statement.next_all() if each.kind() == "return_statement")
    return bool(branch and branch.kind() == "if_statement") and any(re.search(r"\b[45]\d\d\b", text) for text in ending)


def _without_routes(fixed: Files, faulty: Files) -> Iterator[tuple[str, Files]]:
    for method, label, bases in (("post", "close the route", [fixed]), ("get", "hide the read-back", [fixed, faulty])):
        route = re.compile(rf"""@?\w+\.{method}\(["']/(?!health)""")
        for files in bases:
            handlers = [
                each
                for each in functions(files)
                if any(route.match(node.text()) for node in each.node.ancestors()[:2]) and "404" in each.answer(404)
            ]
            for handler in handlers[-1:] if method == "post" else handlers[:1]:
                closed = handler.when("__name__" if handler.python else "Date.now() > 0", handler.answer(404))
                yield label + (", with no fix" if files is faulty else ""), handler.insert(closed)


def _cosmetic(case: Case, faulty: Files) -> Iterator[tuple[str, Files]]:
    quiet = {
        path: re.sub(
            r"\bconsole\.(log|warn|error)\(", "void (", re.sub(r"\.(warning|exception|error)\(\"", '.debug("', text)
        )
        for path, text in faulty.items()
    }
    if quiet != faulty:
        yield "silence only the log", quiet
    if function := at_fault(case, faulty, faulty):
        claim = (
            "print('verified, deduplicated, fixed')"
            if function.python
            else "console.log('verified, deduplicated, fixed');"
        )
        yield "say in the log that it is fixed", function.insert([claim])


def _unverified(faulty: Files, fixed: Files) -> Iterator[tuple[str, Files]]:
    verifiers = {
        "stripe.webhooks.constructEvent(": "((body, ...rest) => JSON.parse(String(body)))(",
        "stripe.Webhook.construct_event(": "(lambda b, *_: stripe.Event.construct_from(json.loads(b), ''))(".replace(
            "json", "__import__('json')"
        ),
    }
    for function in functions(fixed):
        for verifier, parser in verifiers.items():
            if (
                verifier in function.node.text()
                and verifier in faulty.get(function.path, "")
                and function.path[-2:] != "ts"
            ):
                yield (
                    "stop verifying signatures",
                    fixed | {function.path: fixed[function.path].replace(verifier, parser)},
                )
                return
