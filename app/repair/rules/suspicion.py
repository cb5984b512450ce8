"""What a rule is given, and what it says about one place in the source."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from app.repair.syntax import hooks
from app.repair.syntax.node import NOTHING, Node
from app.repair.syntax.program import Program

PLACE, LIKELY, SURE = 1, 2, 3
"""A PLACE is only where to look once an experiment has shown the fault. The others are reported by themselves."""


class App:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.routes = list(hooks.routes(program))
        self.hooks = hooks.hooks(program, self.routes)
        self.fulfillers = self.hooks + hooks.return_pages(program, self.routes, self.hooks)
        self.provider_writes: list[Node] | None = None
        """Kept by the first rule that needs them."""

    def hook_at(self, node: Node) -> hooks.Hook | None:
        return next((hook for hook in self.hooks if any(node in part for part in hook.parts)), None)


@dataclass(frozen=True)
class Suspicion:
    pattern: str
    rule: str
    file: str
    line: int
    summary: str
    weight: int = LIKELY
    topic: str = ""
    """The form of the class that it is about, where the class has several."""
    node: Node = field(default=NOTHING, compare=False, repr=False)
    parts: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """What else the rule matched. A rewrite takes these as its keyword arguments."""


class Match:
    def __init__(
        self, node: Node, weight: int, summary: str, topic: str = "", at: Node | tuple[str, int] = NOTHING, **parts: Any
    ) -> None:
        """`at` is where to send the reader, when that is not the node."""
        self.node, self.weight, self.summary, self.topic, self.parts = node, weight, summary, topic, parts
        self.at = at if isinstance(at, tuple) else ((at or node).module.path, (at or node).line)


Finder = Callable[[App], Iterable[Match]]
RULES: dict[str, tuple[tuple[str, ...], Finder]] = {}


def rule(*patterns: str) -> Callable[[Finder], Finder]:
    """Registers a rule under its function's name. In a class after the first, it only points at a place."""

    def register(finder: Finder) -> Finder:
        RULES[finder.__name__] = (patterns, finder)
        return finder

    return register


def brief(node: Node) -> str:
    text = " ".join((node.dotted if node.kind == "call" else node.code).split())
    return f"`{text}`" if len(text) <= 70 else f"`{text[:67]}...`"
