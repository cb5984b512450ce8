"""A provider's operations, found by method and path."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar
from urllib.parse import unquote

OperationKind = Literal["read", "list", "write"]
Handler = TypeVar("Handler", bound=Callable[..., Any])

_PAST = {"send": "sent", "cancel": "canceled", "pay": "paid", "modify": "modified", "verify": "verified", "set": "set"}


@dataclass(frozen=True, slots=True)
class Operation:
    method: str
    path: str
    """A segment may hold one `{name}`, with fixed text around it. A last segment `{name...}` takes the rest."""
    name: str
    handler: Callable[..., Any]
    """Called with the world, the `Params`, and the path's values in order. Returns JSON or a `Response`."""
    kind: OperationKind
    noun: str
    status: int = 200
    keyless: bool = False
    """Needs no API key, as a JWKS doesn't."""
    page: bool = False
    """Opened by a browser: keyless, takes a plain form, and no request fault hits it."""


@dataclass(slots=True)
class _Node:
    fixed: dict[str, "_Node"] = field(default_factory=dict)
    open: dict[tuple[str, str], "_Node"] = field(default_factory=dict)
    rest: dict[str, Operation] = field(default_factory=dict)
    operations: dict[str, Operation] = field(default_factory=dict)


class Api:
    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.timers: dict[str, Callable[..., None]] = {}
        self._root = _Node()

    def __call__(
        self,
        route: str,
        name: str,
        *,
        kind: OperationKind | None = None,
        noun: str | None = None,
        status: int = 200,
        keyless: bool = False,
        page: bool = False,
    ) -> Callable[[Handler], Handler]:
        """Declare an operation: `@api("POST /v1/customers", "customers.create")`."""
        method, path = route.split(" ")
        chosen = kind or _kind(method, name)

        def register(handler: Handler) -> Handler:
            words = noun or _noun(name, chosen)
            self.add(Operation(method, path, name, handler, chosen, words, status, keyless or page, page))
            return handler

        return register

    def timer(self, action: str) -> Callable[[Handler], Handler]:
        """Declare what `World.schedule(due, action, ...)` calls."""

        def register(handler: Handler) -> Handler:
            self.timers[action] = handler
            return handler

        return register

    def add(self, operation: Operation) -> None:
        self.operations.append(operation)
        node = self._root
        for segment in operation.path.strip("/").split("/"):
            if segment.endswith("...}"):
                node.rest[operation.method] = operation
                return
            if "{" not in segment:
                node = node.fixed.setdefault(segment, _Node())
                continue
            around = (segment.partition("{")[0], segment.rpartition("}")[2])
            parent, node = node, node.open.setdefault(around, _Node())
            parent.open = dict(sorted(parent.open.items(), key=lambda entry: -len("".join(entry[0]))))
        node.operations[operation.method] = operation

    def find(self, method: str, path: str) -> tuple[Operation, tuple[str, ...]] | None:
        return _walk(self._root, method, path.strip("/").split("/"), ())


def _walk(
    node: _Node, method: str, segments: list[str], values: tuple[str, ...]
) -> tuple[Operation, tuple[str, ...]] | None:
    while len(segments) > 1 and not (node.open or node.rest):
        if (child := node.fixed.get(segments[0])) is None:
            return None
        node, segments = child, segments[1:]
    if not segments:
        return (node.operations[method], values) if method in node.operations else None
    segment = segments[0]
    if segment in node.fixed:
        found = _walk(node.fixed[segment], method, segments[1:], values)
        # `/invoices/upcoming` is an operation of its own, never an invoice with that id.
        if found or (len(segments) == 1 and node.fixed[segment].operations):
            return found
    for (before, after), child in node.open.items():
        if len(segment) > len(before) + len(after) and segment.startswith(before) and segment.endswith(after):
            value = unquote(segment[len(before) : len(segment) - len(after)])
            if found := _walk(child, method, segments[1:], (*values, value)):
                return found
    return (node.rest[method], (*values, unquote("/".join(segments)))) if method in node.rest else None


def _kind(method: str, name: str) -> OperationKind:
    if name.rpartition(".")[2].startswith(("list", "search")):
        return "list"
    return "read" if method == "GET" else "write"


def _noun(name: str, kind: OperationKind) -> str:
    things, _, verb = name.rpartition(".")
    things = things.replace(".", " ").replace("_", " ")
    if kind != "write":
        return f"{things} {'listed' if kind == 'list' else 'read'}"
    if "_" in verb:
        return f"{things} updated"
    return f"{things} {_PAST.get(verb) or verb.removesuffix('e') + 'ed'}"
