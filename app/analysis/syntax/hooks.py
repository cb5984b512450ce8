"""Finds an app's routes, and among them those that receive a provider's events."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from app import providers
from app.analysis.integration import events_named
from app.analysis.syntax import effects
from app.analysis.syntax.node import NOTHING, Node, first
from app.analysis.syntax.program import Program

VERIFIER = (
    r"construct_?Event(_?Async)?$|\.unmarshal$|isSignatureValid$|verify_?header$|validate(Express)?Request\w*$"
    r"|(validator|verifier|webhooks?|wh|svix)(\(\))?\.(validate|verify)$|verifyWebhook$|twilio\.webhook$"
)
OWN_VERIFIER = r"createHmac$|hmac\.(new|digest)$|subtle\.(sign|verify)$"
_ROUTE_DECORATOR = r"\.(post|get|put|route|api_route)\(|require_(POST|GET|http)|csrf_exempt|api_view|^@(Post|Get)\("
_TWILIO_FIELD = r"\b(Message|Sms)(Sid|Status)\b"
_ENVELOPE = ("type", "eventType", "event_type", "data")


@dataclass(frozen=True)
class Route:
    path: str
    handler: Node
    declaration: Node
    """The call that registers it, with its middleware; or the handler again."""


def routes(program: Program) -> Iterator[Route]:
    for function in program.all("function"):
        decorator = first(each for each in function.decorators if each.says(_ROUTE_DECORATOR))
        names = [each.variable for each in function.parameters] if "req" in function.text else []
        view = function.python and names[:1] == ["request"] and not function.function and not program.callers(function)
        exported = function.parent.says(r"^export default|^module\.exports") and names[:1] in (["req"], ["request"])
        if decorator or view or exported or function.name in ("POST", "GET", "do_POST"):
            path = first(decorator.all("string")).value or f"{function.module.path}/{function.name}"
            yield Route(path, function, function)
    for call in program.calls(r"\.(post|get|all|route)$|(^|\.)(serve|createServer)$"):
        given = program.value(program.option(call, "handler").right if call.is_call("route$") else call.arg(-1))
        handler = given if given.kind == "function" else program.value(given.arg(0))
        if not call.python and handler.kind == "function":
            yield Route(program.value(call.arg(0)).value or call.module.path, handler, call)


class Hook:
    def __init__(self, program: Program, route: Route) -> None:
        self.program, self.route, self.handler = program, route, route.handler
        parts = dict.fromkeys([*program.reach(route.handler), *program.reach(route.declaration)])
        self.parts = [part for part in parts if part is self.handler or self.handler not in part]
        self.parts += [arg for arg in route.declaration.args if self.handler not in arg]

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
        return self.calls(VERIFIER) or self.calls(OWN_VERIFIER)

    @cached_property
    def provider(self) -> str:
        """Empty when the route is no webhook."""
        code = self.code
        lowered = code.lower().replace("_", "-")
        named_so = "hook" in self.route.path.lower()

        def signs(name: str) -> tuple[int, bool, bool]:
            header = any(header in lowered for header in providers.fingerprint(name).signature_headers)
            named = name in self.route.path.lower() or name in lowered
            events = any(f"{kind}{quote}" in code for kind in _dotted_events(name) for quote in "\"'")
            fields = name == "twilio" and bool(re.search(_TWILIO_FIELD, code))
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

    def _functions_of(self, node: Node) -> list[Node]:
        return [node, *(part for part in self.program.reach(node) if part.kind == "function")]

    def _reads_event(self, statement: Node) -> bool:
        name = event_in(self.handler).text
        return any(node.left.text == name and node.right for node in statement.all("assign") if name)


def hooks(program: Program, found: list[Route]) -> list[Hook]:
    """Code that reads events and that no route reaches, as a queue's worker does, counts as part of each hook."""
    every = [Hook(program, route) for route in {route.handler: route for route in found}.values()]
    receivers = [hook for hook in every if not hook.route.declaration.is_call(r"\.get$") and hook.provider]
    for function in program.all("function"):
        if (
            "event" in function.text.lower()
            and event_in(function).says("event")
            and not any(function in part for hook in every for part in hook.parts)
        ):
            for hook in receivers if not any(hook.handler in function for hook in every) else []:
                hook.parts += [part for part in program.reach(function) if part not in hook.parts]
    return receivers


def event_in(function: Node) -> Node:
    """A mention of the variable that holds the provider's event."""
    reads = [node for node in function.all("member", "subscript", "call") if node.receiver.kind == "name"]
    names = [node.receiver for node in reads if node.dotted.partition(".")[2] in _ENVELOPE]
    names = [name for name in names if not name.says(r"^(err\w*|exc\w*|req|request|res\w*|self|this)$")]
    verified = [call.bound for call in function.calls(r"construct_?Event|unmarshal$") if call.bound.kind == "name"]
    return first([*(name for name in names if name.says("event|evt")), *verified, *names])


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


def return_pages(program: Program, found: list[Route], receivers: list[Hook]) -> list[Hook]:
    """Routes that look a checkout up and fulfil it. A browser repeats them as a provider repeats events."""
    others = [route for route in found if all(hook.handler is not route.handler for hook in receivers)]
    return [hook for route in others if (hook := Hook(program, route)).calls(r"checkout\.sessions?\.retrieve$")]
