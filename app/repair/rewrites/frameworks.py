"""How each web framework reads a request and answers it."""

import re
from dataclasses import dataclass

from app.repair.rewrites.patch import Patch, need, source_of
from app.repair.syntax import effects
from app.repair.syntax.node import Node, first


@dataclass(frozen=True)
class Web:
    header: str
    body: str
    refuse: str
    needs: tuple[str, str] | None = None


def web(function: Node) -> Web:
    """The framework that a handler is written for, with the handler's own names for its request and response."""
    root, names = function.module.root, [each.variable for each in function.parameters]
    if function.python and root.says(r"\b(django|rest_framework)\b"):
        return Web(
            'request.headers.get("%s", "")',
            "request.body",
            "return HttpResponse(%(text)s, status=%(status)d)",
            ("django.http", "HttpResponse"),
        )
    if function.python and root.says(r"\b(fastapi|starlette)\b"):
        request = first(each for each in function.parameters if each.says(r"\bRequest\b")).variable or "request"
        return Web(
            f'{request}.headers.get("%s", "")',
            f"await {request}.body()",
            "raise HTTPException(%(status)d, %(text)s)",
            ("fastapi", "HTTPException"),
        )
    if function.python:
        return Web('request.headers.get("%s", "")', "request.get_data()", 'return {"error": %(text)s}, %(status)d')
    request, response = [*names, "", ""][:2]
    if function.says(rf"\b{request}\.req\.|\b{request}\.(json|text)\([^)]") and not function.says(
        r"ctx\.(body|status) ="
    ):
        return Web(
            f'{request}.req.header("%s") ?? ""',
            f"await {request}.req.text()",
            f"return {request}.json({{ error: %(text)s }}, %(status)d);",
        )
    if request == "ctx":
        return Web('ctx.get("%s")', "ctx.request.rawBody", "ctx.throw(%(status)d, %(text)s);")
    if (
        response
        and not response.startswith("_")
        and (response in ("res", "reply") or function.says(rf"\b{response}\.(status|code|send\w*|json|end|type)\("))
    ):
        reply = "code(%(status)d).send" if response == "reply" else "status(%(status)d).json"
        cast = " as string" if function.module.typed else ""
        return Web(
            f'{request}.headers["%s"]{cast}', f"{request}.body", f"return {response}.{reply}({{ error: %(text)s }});"
        )
    return Web(
        f'{request}.headers.get("%s") ?? ""',
        f"await {request}.text()",
        "return Response.json({ error: %(text)s }, { status: %(status)d });",
    )


def is_handler(patch: Patch, function: Node) -> bool:
    return any(route.handler is function for route in patch.app.routes)


def answers(patch: Patch, function: Node) -> bool:
    """It is a handler, or middleware that holds the response."""
    names = [each.variable for each in function.parameters]
    return is_handler(patch, function) or (names[1:2] in (["res"], ["reply"]) and names[2:] in (["next"], ["done"]))


def refuse(patch: Patch, function: Node, status: int, text: str) -> str:
    """A statement that ends a request with an error. A helper can only throw."""
    if not answers(patch, function) and function.python and function.module.root.says(r"from flask import"):
        patch.require(function.module, "flask", "abort")
        return f'abort({400 if status == 402 else status}, "{text}")'  # Werkzeug has no exception for 402.
    if not answers(patch, function) and not (function.python and function.module.root.says(r"\bfastapi\b")):
        return f'raise RuntimeError("{text}")' if function.python else f'throw new Error("{text}");'
    framework = web(function)
    if framework.needs:
        patch.require(function.module, *framework.needs)
    return framework.refuse % {"status": status, "text": f'"{text}"'}


def leave(patch: Patch, node: Node) -> str:
    """A statement that ends the work here, successfully."""
    function = node.function
    if not is_handler(patch, function):
        passed_on = any(
            call.wrapped.parent.kind == "return" and is_handler(patch, call.function)
            for call in patch.program.callers(function)
        )
        answer = effects.last_answer(function)
        return source_of(answer) if passed_on and answer.kind == "return" and _is_ready(answer, node) else "return;"
    if node.up("case", "loop").kind == "case" and not node.python:
        return "break;"
    answer = effects.last_answer(function)
    if answer and _is_ready(answer, node):
        return source_of(answer) if answer.kind == "return" else f"return {source_of(answer)}"
    framework = web(function)
    if function.python:
        return "return HttpResponse()" if framework.body == "request.body" else 'return {"received": True}'
    return framework.refuse.replace("error: %(text)s", "received: true") % {"status": 200, "text": '""'}


def _is_ready(answer: Node, place: Node) -> bool:
    """It reads no variable that is set only later, and does no work."""
    later = [each.left for each in answer.function.all("assign") if each.end > place.start]
    names = {name.text for left in later if left.kind not in ("member", "subscript") for name in left.all("name")}
    return not answer.all("await") and not any(name.text in names for name in answer.all("name"))


def make_async(patch: Patch, function: Node) -> None:
    if not function.is_async:
        patch.prefix(need(function), "async ")


def await_throughout(patch: Patch, function: Node) -> None:
    """Make a function asynchronous, and its callers with it."""
    pending = [function]
    for each in pending:
        if not each.is_async:
            make_async(patch, each)
            if not each.python and (returned := each.field("return_type").child(0)):
                patch.replace(returned, f"Promise<{returned.text}>")
            for call in [] if is_handler(patch, each) else patch.program.callers(each):
                patch.prefix(call, "(await " if call.parent.kind == "member" else "await ")
                patch.suffix(call, ")" if call.parent.kind == "member" else "")
                pending += [call.function] if call.function not in pending else []


def from_the_request(patch: Patch, function: Node, code: str) -> str:
    """Gives a FastAPI handler what `code` needs in order to read the request."""
    if function.python and "await" in web(function).body and re.search(r"\brequest\.", code):
        if not any(each.says(r"\bRequest\b") for each in function.parameters):
            patch.require(function.module, "fastapi", "Request")
            patch.prefix(need(function.parameters)[0], "request: Request, ")
        if "await" in code:
            make_async(patch, function)
    return code
