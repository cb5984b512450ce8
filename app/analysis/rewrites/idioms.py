"""How each language and framework says the few things that rewrites need to say."""

import re
from dataclasses import dataclass

from app.analysis.rewrites.patch import Patch, need, source_of
from app.analysis.syntax import effects
from app.analysis.syntax.hooks import SVIX, Hook, event_in, read
from app.analysis.syntax.node import Node, at, first
from app.text import decode

_ID_HEADERS = dict.fromkeys(SVIX, "svix-id") | {"github": "x-github-delivery", "surge": "webhook-id"}
_FORM_FIELD = r"\.(MessageSid|From|Body)$"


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


def when(node: Node, condition: str, *statements: str) -> str:
    body = "\n".join(statements).replace("\n", "\n\t")
    if node.python:
        return f"if {condition}:\n\t{body}"
    return (
        f"if ({condition}) {{\n\t{body}\n}}"
        if "\n" in body or len(condition + body) > 90
        else f"if ({condition}) {body}"
    )


def equals(node: Node, left: str, right: str, *, negated: bool = False) -> str:
    return f"{left} {'!=' if negated else '=='}{'' if node.python else '='} {right}"


def negation(node: Node, condition: str) -> str:
    return f"not {condition}" if node.python else f"!{condition}"


def let(node: Node, name: str, value: str) -> str:
    return f"{name} = {value}" if node.python else f"const {name} = {value};"


def spelled(node: Node, snake: str) -> str:
    return snake if node.python else re.sub(r"_(\w)", lambda found: found[1].upper(), snake)


def on_failure(patch: Patch, statements: list[Node], undo: str) -> None:
    undo = undo.replace("\n", "\n\t")
    if need(statements)[0].python:
        patch.wrap(statements, "try:", f"except Exception:\n\t{undo}\n\traise")
    else:
        patch.wrap(statements, "try {", f"}} catch (err) {{\n\t{undo}\n\tthrow err;\n}}")


def add_header(patch: Patch, call: Node, entry: str) -> None:
    """To a hand-written HTTP call."""
    option = patch.program.option(call, "headers")
    if option not in call and call.python:
        patch.add_item(call.field("arguments"), f"headers={{{entry}}}")
    elif not option:
        need(call.is_call(r"\.post$"))
        options = call.arg(2)
        patch.add_item(
            options or call.field("arguments"),
            f"headers: {{ {entry} }}" if options else f"{{ headers: {{ {entry} }} }}",
        )
    elif option.right.kind == "object":
        need(option.function is call.function or call in option.function)
        patch.add_item(option.right, entry)
    elif call.python:
        patch.replace(option.right, f"{{**{option.right.text}, {entry}}}")
    else:
        patch.replace(option, f"headers: {{ ...{(option.right or option).text}, {entry} }}")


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


def form_field(hook: Hook, function: Node, name: str) -> str:
    """How a function reads a field of Twilio's form. Empty if it can't."""
    reads = [each for each in function.all("member", "subscript", "call") if re.search(_FORM_FIELD, each.dotted)]
    if known := first(sorted(reads, key=lambda each: not each.dotted.endswith(name))):
        return re.sub(r"MessageSid|From|Body", name, known.text)
    parameters = (each for each in function.parameters if each.variable == name or each.says(f"alias=.{name}"))
    if function.python and (given := first(parameters)):
        return given.variable
    if function is not hook.handler:
        return ""
    forms = {"request.body": "request.POST", "request.get_data()": "request.form"}
    form = forms.get(web(function).body, "(await request.form())")
    return f'{form}["{name}"]' if function.python else f"{web(function).body}.{name}"


def subject_of(hook: Hook, place: Node, *keys: str) -> str:
    """An expression for the object that the event is about, or for a field of it."""
    path, event = ["data", *["object"] * (hook.provider == "stripe"), *keys], event_in(place.function)
    if taken_apart(place.function).says(r"\bdata\b"):
        return ".".join(path)
    return read(need(event), *path)


def taken_apart(function: Node) -> Node:
    """The pattern of `const { type, data } = ...`."""
    return first(
        each for each in function.all("object_pattern") if each.says(r"\b(type|event_?type)\b") and each.says("data")
    )


def event_field(hook: Hook, function: Node, what: str) -> str:
    """How a function reads the event's `id`, `type` or `time`. Empty if it can't."""
    event = event_in(function)
    if what == "id" and hook.provider in _ID_HEADERS:
        return web(function).header % _ID_HEADERS[hook.provider] if function is hook.handler else ""
    if what == "id" and hook.provider == "twilio":
        return form_field(hook, function, "MessageSid")
    if not event or not (event.says("event|evt|notif|payload|body") or function is hook.handler):
        return ""
    if what == "time" and hook.provider == "clerk" and function.module.typed:
        return f"({event.text} as {{ timestamp?: number }}).timestamp!"
    return read(event, _field_name(hook, function, what))


def _field_name(hook: Hook, function: Node, what: str) -> str:
    if hook.provider == "paddle":
        key = {"id": "event_id", "type": "event_type", "time": "occurred_at"}[what]
        return spelled(function, key) if hook.says(r"\.eventType|unmarshal") else key
    return {"time": {"stripe": "created", "clerk": "timestamp"}.get(hook.provider, "created_at")}.get(what, what)


def carry(patch: Patch, hook: Hook, function: Node, what: str, depth: int = 3) -> str:
    """An expression for a field of the event inside a function, which gains a parameter for it if it must."""
    if (pattern := taken_apart(function)) and not (what == "id" and hook.provider in _ID_HEADERS):
        if not pattern.says(rf"\b{_field_name(hook, function, what)}\b"):
            patch.add_item(pattern, _field_name(hook, function, what))
        return _field_name(hook, function, what)
    if found := event_field(hook, function, what):
        return from_the_request(patch, function, found)
    if not function.name and function.function:
        return carry(patch, hook, function.function, what, depth)
    name = spelled(function, f"event_{what}")
    typed = function.module.typed or (function.python and any(each.field("type") for each in function.parameters))
    kind = (
        ("int" if function.python else "number")
        if what == "time" and hook.provider in ("stripe", "clerk")
        else "str"
        if function.python
        else "string"
    )
    optional = function.python and any("default" in each.raw for each in function.parameters)
    need(optional or all(len(c.args) >= len(function.parameters) for c in patch.program.callers(function)))
    patch.add_item(function.field("parameters"), "*, " * optional + (f"{name}: {kind}" if typed else name))
    for call in need(depth and patch.program.callers(function)) or []:
        by_name = optional or any(each.raw in ("keyword_argument", "dictionary_splat") for each in call.args)
        value = carry(patch, hook, call.function, what, depth - 1)
        patch.add_item(call.field("arguments"), f"{name}={value}" if by_name else value)
    return name


def from_the_request(patch: Patch, function: Node, code: str) -> str:
    """Gives a FastAPI handler what `code` needs in order to read the request."""
    if function.python and "await" in web(function).body and re.search(r"\brequest\.", code):
        if not any(each.says(r"\bRequest\b") for each in function.parameters):
            patch.require(function.module, "fastapi", "Request")
            patch.prefix(need(function.parameters)[0], "request: Request, ")
        if "await" in code:
            make_async(patch, function)
    return code


def stripe_object(patch: Patch, place: Node) -> Node:
    """A variable, set before `place`, that holds the event's object or a Checkout Session."""
    for function in (each for each in place.ancestors() if each.kind == "function"):
        declared = [
            each.left for each in function.all("assign") if each.end <= place.start and place in each.statement.parent
        ]
        for name in [*reversed(declared), *(at(each.all("name"), 0) for each in function.parameters)]:
            value = name.parent.right.bare if name in declared else first(patch.program.bindings(name))
            held = patch.program.value(value).dotted
            if (
                name.kind == "name"
                and name.raw == "identifier"
                and re.search(r"(data\.object|sessions?\.retrieve\(\)|\.data)(\.to_dict\(\))?$", held, re.I)
            ):
                return name
    return first([])


def redis_uses(patch: Patch, hook: Hook) -> list[Node]:
    need(patch.program.says(r"\b(io)?redis\b"))
    clients = (call for call in hook.all("call") if call.receiver.kind == "name")
    return [
        each
        for each in clients
        if patch.program.value(each.receiver).says(
            r"^(new |await )?[\w.]*(redis|createClient|from_url)\w*(\.from_url)?\("
        )
    ]


def add_variable(patch: Patch, name: str) -> None:
    """List a new environment variable in the app's example file."""
    example = next((file for file in patch.program.source.env_files if file.suffix in (".example", ".sample")), None)
    if example and name not in (text := decode(example.read_bytes())):
        patch.write(example.relative_to(patch.program.source.root).as_posix(), f"{text.rstrip()}\n{name}=\n")


def environment(patch: Patch, near: Node, wanted: str, default: str) -> str:
    """An expression for a setting: one that the app already reads, or else a new variable."""
    for node in near.module.root.all("assign"):
        if (
            not node.function
            and node.left.kind == "name"
            and (node.left.says(wanted) or node.right.says(rf"env\w*\W+(get\W+)?\w*({wanted})"))
            and not node.right.calls(r"^[A-Z]\w+Client$")
        ):
            return node.left.text
    for node in near.module.root.all("member", "name"):
        if re.fullmatch(rf"((settings|config|env)\.\w*({wanted})\w*|(?-i:[A-Z_]*)({wanted}))", node.text, re.I) and (
            node.kind == "member" or node.up("import") or node.parent.raw == "object_pattern"
        ):
            return node.text
    known = re.search(
        rf"""(?:env\.|(?:environ|getenv|env\.get)\W+(?:get\W+)?)(\w*(?:{wanted})\w*)""", patch.program.source.code, re.I
    )
    name = known[1] if known else default
    add_variable(patch, name)
    if near.python:
        patch.require(near.module, "os")
        return f'os.environ["{name}"]'
    sure = "!" if near.module.typed else ""
    return f'Deno.env.get("{name}"){sure}' if near.module.root.says(r"\bDeno\.") else f"process.env.{name}{sure}"


def add_dependency(patch: Patch, near: Node, package: str, version: str) -> None:
    root = patch.program.source.root
    names = ("requirements.txt", "pyproject.toml") if near.python else ("package.json",)
    folders = [folder for folder in (root / near.module.path).parents if folder.is_relative_to(root)]
    file = next((folder / name for folder in folders for name in names if (folder / name).is_file()), None)
    if file is None or re.search(rf"(?i)\b{package}\b", text := decode(file.read_bytes())):
        return
    if file.suffix == ".txt":
        changed = f"{text.rstrip()}\n{package}{version}\n"
    elif file.suffix == ".toml":
        changed = re.sub(r"(?m)^(dependencies\s*=\s*\[)(\s*)", rf'\1\2"{package}{version}",\2', text, count=1)
    else:
        changed = re.sub(r'("dependencies":\s*\{)(\s*)', rf'\1\2"{package}": "{version}",\2', text, count=1)
    patch.write(file.relative_to(root).as_posix(), changed)
