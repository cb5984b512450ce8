"""Finds an app's routes, and among them those that receive a provider's events."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from app import providers
from app.repair.syntax import effects
from app.repair.syntax.node import NOTHING, Node, first
from app.repair.syntax.program import Program
from app.source.integration import events_named

VERIFIER = (
    r"construct_?Event(_?Async)?$|\.unmarshal$|isSignatureValid$|verify_?header$|validate(Express)?Request\w*$"
    r"|(validator|verifier|webhooks?|wh|svix)(\(\))?\.(validate|verify)$|verifyWebhook$|twilio\.webhook$"
)
OWN_VERIFIER = r"createHmac$|hmac\.(new|digest)$|subtle\.(sign|verify)$"
SVIX = ("resend", "clerk", "agentmail")
_ROUTE_DECORATOR = r"\.(post|get|put|route|api_route)\(|require_(POST|GET|http)|csrf_exempt|api_view|^@(Post|Get)\("
_TWILIO_FIELD = r"\b(Message|Sms)(Sid|Status)\b|MessagingResponse"
_BEFORE_ROUTES = r"\.(addHook|use|addContentTypeParser)$"
_ENVELOPE = ("type", "eventType", "event_type", "data")


@dataclass(frozen=True)
class HookRoute:
    path: str
    handler: Node
    declaration: Node
    """The call that registers it, with its middleware; or the handler again."""


def routes(program: Program) -> Iterator[HookRoute]:
    patterns = {call.arg(1).key: call.arg(0).value for call in program.calls(r"^(re_)?path$") if call.python}
    for function in program.all("function"):
        decorator = first(each for each in function.decorators if each.says(_ROUTE_DECORATOR))
        names = [each.variable for each in function.parameters] if "req" in function.text else []
        view = function.python and names[:1] == ["request"] and not function.function
        view = view and (
            function.name in patterns
            or (bool(function.up("class")) and function.name in ("get", "post"))
            or not program.callers(function)
        )
        exported = function.parent.says(r"^export default|^module\.exports") and names[:1] in (["req"], ["request"])
        if decorator or view or exported or function.name in ("POST", "GET", "do_POST"):
            path = first(decorator.all("string")).value or f"{function.module.path}/{function.name}"
            path = f"/{patterns[function.name]}" if patterns.get(function.name) else path
            yield HookRoute(path, function, function)
    for call in program.calls(r"\.(post|get|all|route)$|(^|\.)(serve|createServer)$"):
        given = program.value(program.option(call, "handler").right if call.is_call("route$") else call.arg(-1))
        handler = given if given.kind == "function" else program.value(given.arg(0))
        if not call.python and handler.kind != "function" and call.arg(0).value.startswith("/"):
            handler = _made_by(program, given)
        if not call.python and handler.kind == "function":
            yield HookRoute(program.value(call.arg(0)).value or call.module.path, handler, call)


def _made_by(program: Program, call: Node) -> Node:
    """The handler that a factory returns, as in `app.post("/hook", makeHandler(stripe))`."""
    factory = program.value(call.target)
    if call.kind == "call" and factory.kind != "function":
        factory = program.default_export(call.target)
    results = [factory.body, *(each.child(0) for each in factory.all("return") if each.function is factory)]
    return first(made for each in results if (made := program.value(each)).kind == "function")


class Hook:
    def __init__(self, program: Program, route: HookRoute) -> None:
        self.program, self.route, self.handler = program, route, route.handler
        parts = dict.fromkeys([*program.reach(route.handler), *program.reach(route.declaration)])
        self.parts = [part for part in parts if part is self.handler or self.handler not in part]
        self.parts += [arg for arg in route.declaration.args if self.handler not in arg]
        for each in _middleware(program, route):
            self.parts += [part for part in program.reach(each) if part not in self.parts and self.handler not in part]

    @property
    def code(self) -> str:
        return "\n".join(part.code for part in self.parts)

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.code, re.I))

    def all(self, *kinds: str) -> list[Node]:
        return list(dict.fromkeys(node for part in self.parts for node in part.all(*kinds)))

    def calls(self, pattern: str) -> list[Node]:
        return [call for call in self.all("call") if call.is_call(pattern)]

    @cached_property
    def verifiers(self) -> list[Node]:
        def is_made_by_an_sdk(call: Node) -> bool:
            return bool(re.search(VERIFIER, f"{self.program.value(call.receiver).dotted}.{call.target.key}", re.I))

        by_value = list(filter(is_made_by_an_sdk, self.calls(r"\.(verify|validate)$")))
        return self.calls(VERIFIER) or by_value or self.calls(OWN_VERIFIER)

    @cached_property
    def provider(self) -> str:
        """Empty when the route is no webhook."""
        code = self.code
        lowered = code.lower().replace("_", "-")
        path = self.route.path.lower().rstrip("/")

        def signs(name: str) -> tuple[int, bool, bool]:
            header = any(header in lowered for header in providers.fingerprint(name).signature_headers)
            named = name in path or name in lowered
            # `/webhooks/other` may only send a mail, and an audit log may have its own "user.created".
            named_so = "hook" in (path if name in path else path.rpartition("/")[2])
            events = any(f"{kind}{quote}" in code for kind in _dotted_events(name) for quote in "\"'")
            events &= named or "hook" in path or bool(self.type_read)
            fields = name == "twilio" and bool(re.search(_TWILIO_FIELD, code))
            fields = fields or f"x-{name}-event" in lowered
            sure = 2 * header + 2 * events + 3 * fields + (named and (named_so or bool(self.calls(VERIFIER))))
            return sure, named, self.handler.module.root.says(name)

        best = max(providers.names(), key=signs)
        return best if signs(best)[0] else ""

    @cached_property
    def events(self) -> frozenset[str]:
        return events_named(self.code, self.provider) if self.provider else frozenset()

    @cached_property
    def writes(self) -> list[Node]:
        return list(
            dict.fromkeys(
                effects.writes(self.program, *(p for p in self.parts if p.kind == "function" or p.all("function")))
            )
        )

    @cached_property
    def work(self) -> Node:
        """The handler's first statement after it has the event in hand."""
        statements = self.handler.body.children
        while True:
            arrival = [
                index
                for index, each in enumerate(statements)
                if self.program.leads_to(each, self.verifiers) or self._reads_event(each)
            ]
            last = statements[arrival[-1]] if arrival else NOTHING
            if last.kind != "try" or not effects.writes(self.program, *self._functions_of(last.body)):
                rest = statements[arrival[-1] + 1 :] if arrival else statements
                return first(each for each in rest if not (each.kind == "if" and _only_refuses(each)))
            statements = last.body.children

    @cached_property
    def type_read(self) -> Node:
        """Where the event's type is first tested."""
        tests = self.all("if", "switch_statement", "match_statement")
        asked = (each for test in tests for each in (test.condition or test.field("value", "subject")).descendants)
        reads = (each for each in asked if each.kind in ("name", "member", "subscript", "call"))
        return first(
            each
            for each in reads
            if re.search(r"(^|\.)(type|event_?type|kind|etype)$", each.dotted, re.I)
            and not each.says("^(err|exc|e\\.)")
        )

    @property
    def dispatch(self) -> Node:
        """The statement that tells events apart."""
        return self.type_read.statement

    def _functions_of(self, node: Node) -> list[Node]:
        return [node, *(part for part in self.program.reach(node) if part.kind == "function")]

    def _reads_event(self, statement: Node) -> bool:
        name = event_in(self.handler).text
        return any(node.left.text == name and node.right for node in statement.all("assign") if name)


def _middleware(program: Program, route: HookRoute) -> list[Node]:
    """What checks signatures before the route, on its router or blueprint."""
    declared = route.declaration
    if not re.search("signature|verif|validat", declared.module.text, re.I):
        return []
    if declared.python:
        owner = first(declared.decorators).child(0).receiver.text
        found = [
            f for f in declared.module.root.all("function") if any(d.says(rf"@{owner}\.before_") for d in f.decorators)
        ]
        found += [call for call in declared.module.root.calls("APIRouter$") if call.bound.text == owner]
    else:
        earlier = [each.child(0) for each in declared.statement.parent.children if each.end <= declared.start]
        uses = [
            each for each in earlier if each.is_call(_BEFORE_ROUTES) and each.receiver.text == declared.receiver.text
        ]
        found = [
            each.arg(-1)
            for each in uses
            if not each.is_call("use$") or route.path.startswith(each.arg(0).value.rstrip("/*"))
        ]
    return [each for each in found if any(part.calls(f"{VERIFIER}|{OWN_VERIFIER}") for part in program.reach(each))]


def _listeners(program: Program) -> Iterator[Node]:
    """Code that is registered under an event's name, by a decorator or a call."""
    for string in program.all("string"):
        if re.fullmatch(r"[a-z_]+(\.[a-z_]+)+", string.value) and not string.function:
            holder = string.parent.parent
            if holder.parent.raw == "decorator" or (
                holder.is_call(r"(^|\.)(on|register|handle|set)$") and holder.arg(1)
            ):
                yield string.statement


def hooks(program: Program, found: list[HookRoute]) -> list[Hook]:
    """Code that reads events and that no route reaches, as a queue's worker does, counts as part of each hook."""
    every = [Hook(program, route) for route in {route.handler: route for route in found}.values()]
    receivers = [hook for hook in every if not _only_gets(hook.route.declaration) and hook.provider]
    for listener in _listeners(program):
        subject = first(listener.all("string")).value.partition(".")[0]
        for hook in receivers:
            if any(kind.startswith(f"{subject}.") for kind in _dotted_events(hook.provider)):
                hook.parts += [part for part in program.reach(listener) if part not in hook.parts]
    for function in program.all("function"):
        if (
            "event" in function.text.lower()
            and event_in(function).says("event")
            and not any(function in part for hook in every for part in hook.parts)
        ):
            for hook in receivers if not any(hook.handler in function for hook in every) else []:
                hook.parts += [part for part in program.reach(function) if part not in hook.parts]
    return receivers


def _only_gets(declaration: Node) -> bool:
    """Flask's `route` takes nothing else unless it is told to."""
    return declaration.is_call(r"\.get$") or (
        declaration.python and declaration.is_call(r"\.route$") and not declaration.says("methods")
    )


def event_in(function: Node) -> Node:
    """A mention of the variable that holds the provider's event."""
    reads = [node for node in function.all("member", "subscript", "call") if node.receiver.kind == "name"]
    names = [node.receiver for node in reads if node.dotted.partition(".")[2] in _ENVELOPE]
    names = [name for name in names if not name.says(r"^(err\w*|exc\w*|req|request|res\w*|self|this)$")]
    verified = [call.bound for call in function.calls(r"construct_?Event|unmarshal$") if call.bound.kind == "name"]
    bodies = [each.receiver for each in function.all("member", "subscript") if each.key in _ENVELOPE]
    bodies = [each for each in bodies if each.text in ("req.body", "request.body", "request.json")]
    return first([*(name for name in names if name.says("event|evt")), *verified, *names, *bodies])


def read(variable: Node, *keys: str) -> str:
    """An expression for a field of a variable, written as its function writes such things."""
    scope = variable.function or variable.module.root
    by_attribute = any(n.receiver.text == variable.text and n.parent.target is not n for n in scope.all("member"))
    if variable.python and not by_attribute:
        return variable.text + "".join(f'["{key}"]' for key in keys)
    return ".".join([variable.text, *keys])


def _only_refuses(test: Node) -> bool:
    return effects.reports_failure(test.body) and len(test.body.children) <= 2 and not test.field("alternative")


def _dotted_events(provider: str) -> list[str]:
    return [kind for kind in providers.fingerprint(provider).event_types if "." in kind]


def return_pages(program: Program, found: list[HookRoute], receivers: list[Hook]) -> list[Hook]:
    """Routes that look a checkout up and fulfil it. A browser repeats them as a provider repeats events."""
    others = [route for route in found if all(hook.handler is not route.handler for hook in receivers)]
    return [
        hook for route in others if (hook := Hook(program, route)).calls(r"checkout\.sessions?\.retrieve(_async)?$")
    ]
