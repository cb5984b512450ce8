"""A syntax tree whose kinds are the same in every language. What is absent is NOTHING, which is false."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from ast_grep_py import SgNode, SgRoot

from app.source.files import SourceFile

_GRAMMAR = {
    "call": "call call_expression new_expression",
    "function": "function_definition function_declaration function_expression arrow_function method_definition "
    "lambda generator_function_declaration",
    "class": "class_definition class_declaration",
    "if": "if_statement elif_clause",
    "ternary": "conditional_expression ternary_expression",
    "try": "try_statement",
    "catch": "except_clause catch_clause",
    "with": "with_statement",
    "loop": "for_statement for_in_statement while_statement do_statement for_in_clause",
    "assign": "assignment assignment_expression variable_declarator named_expression public_field_definition",
    "augment": "augmented_assignment augmented_assignment_expression",
    "return": "return_statement",
    "throw": "raise_statement throw_statement",
    "string": "string template_string concatenated_string",
    "name": "identifier shorthand_property_identifier shorthand_property_identifier_pattern",
    "member": "attribute member_expression",
    "subscript": "subscript subscript_expression",
    "object": "dictionary object",
    "pair": "pair keyword_argument",
    "list": "list tuple set array",
    "block": "block statement_block",
    "case": "switch_case case_clause switch_default",
    "binary": "comparison_operator binary_expression binary_operator boolean_operator",
    "await": "await await_expression",
    "import": "import_statement import_from_statement future_import_statement",
    "root": "module program",
}
_KINDS = {raw: kind for kind, raws in _GRAMMAR.items() for raw in raws.split()}
_WRAPPERS = {"await", "parenthesized_expression", "as_expression", "non_null_expression", "satisfies_expression"}


class Node:
    def __init__(self, syntax: SgNode | None, module: "Module", parent: "Node | None") -> None:
        self._syntax, self.module = syntax, module
        self.parent: Node = parent if parent is not None else self if syntax is None else NOTHING
        self._children: list[Node] | None = None
        self.raw = syntax.kind() if syntax else ""
        self.kind = _KINDS.get(self.raw, self.raw)
        self.start = self.end = self.line = 0
        if syntax:
            span = syntax.range()
            self.start, self.end, self.line = span.start.index, span.end.index, span.start.line + 1

    def __bool__(self) -> bool:
        return self._syntax is not None

    def __contains__(self, other: "Node") -> bool:
        return bool(other) and other.module is self.module and self.start <= other.start and other.end <= self.end

    @property
    def python(self) -> bool:
        return self.module.python

    @property
    def text(self) -> str:
        return self.module.text[self.start : self.end]

    @cached_property
    def code(self) -> str:
        """The text without its comments."""
        return SourceFile("", self.module.file.language, self.text).code

    def says(self, pattern: str) -> bool:
        return bool(self) and bool(re.search(pattern, self.code, re.I))

    @property
    def children(self) -> list["Node"]:
        if self._children is None:
            named = [each for each in self._syntax.children() if each.is_named()] if self._syntax else []
            self._children = [child for each in named if (child := Node(each, self.module, self)).raw != "comment"]
        return self._children

    def child(self, index: int) -> "Node":
        return at(self.children, index)

    def field(self, *names: str) -> "Node":
        found = next(filter(None, map(self._syntax.field, names)), None) if self._syntax else None
        start = found.range().start.index if found else -1
        return first(child for child in self.children if child.start == start)

    @cached_property
    def descendants(self) -> list["Node"]:
        found, pending = [], [self]
        while pending:
            found.append(pending.pop())
            pending.extend(reversed(found[-1].children))
        return found

    def all(self, *kinds: str) -> list["Node"]:
        return [node for node in self.descendants if node.kind in kinds]

    def calls(self, pattern: str) -> list["Node"]:
        return [node for node in self.all("call") if node.is_call(pattern)]

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def up(self, *kinds: str) -> "Node":
        """The nearest ancestor of these kinds, inside the same function."""
        nearest = first(node for node in self.ancestors() if node.kind in (*kinds, "function"))
        return nearest if nearest.kind in kinds else NOTHING

    @property
    def function(self) -> "Node":
        return self.up("function")

    @property
    def statement(self) -> "Node":
        return first(node for node in (self, *self.ancestors()) if node.parent.kind in ("block", "root", "case"))

    @property
    def onward(self) -> list["Node"]:
        """This statement and those after it in its block."""
        return [each for each in self.statement.parent.children if each.start >= self.statement.start]

    @property
    def bare(self) -> "Node":
        """Without `await`, parentheses and casts."""
        return self.child(0).bare if self.kind in _WRAPPERS else self

    @property
    def wrapped(self) -> "Node":
        return self.parent.wrapped if self.parent.kind in _WRAPPERS else self

    @property
    def left(self) -> "Node":
        return self.child(0) if self.kind == "binary" else self.field("left", "name", "key")

    @property
    def right(self) -> "Node":
        return self.child(-1) if self.kind == "binary" else self.field("right", "value")

    @property
    def operator(self) -> str:
        return " ".join(self.module.text[self.left.end : self.right.start].split())

    @property
    def body(self) -> "Node":
        return self.field("body", "consequence") or first(each for each in self.children if each.kind == "block")

    @property
    def condition(self) -> "Node":
        return (self.field("condition") or (self.child(1) if self.kind == "ternary" else NOTHING)).bare

    @property
    def question(self) -> "Node":
        """What a test asks: its condition, or the comparison that it is."""
        return self.condition or self

    @property
    def target(self) -> "Node":
        """What a call calls."""
        return self.field("function", "constructor").bare

    @property
    def receiver(self) -> "Node":
        """The `a` of `a.b`, `a["b"]` and `a.b()`."""
        return self.target.receiver if self.kind == "call" else self.field("object", "value").bare

    @cached_property
    def dotted(self) -> str:
        """A chain without its arguments. `a["b"]` and `a.get("b")` read as `a.b`."""
        if self.kind == "call":
            if self.target.key == "get" and self.arg(0).kind == "string" and self.arg(0).value.isidentifier():
                return f"{self.receiver.dotted}.{self.arg(0).value}"
            return f"{self.target.dotted}()"
        if self.kind in ("member", "subscript"):
            return f"{self.receiver.dotted}.{self.key or '*'}"
        return self.bare.dotted if self.kind in _WRAPPERS else self.text if len(self.text) < 80 else ""

    @property
    def key(self) -> str:
        """The name of a member, of a pair, or of a variable."""
        if self.kind == "subscript":
            return self.field("subscript", "index").value
        if self.kind == "pair":
            return self.left.value or self.left.text
        return self.text if self.kind == "name" else self.field("attribute", "property").text

    def is_call(self, pattern: str) -> bool:
        return self.kind == "call" and bool(re.search(pattern, self.target.dotted, re.I))

    @property
    def args(self) -> list["Node"]:
        given = self.field("arguments")
        return given.children if given.raw in ("arguments", "argument_list") else [given] if given else []

    def arg(self, index: int) -> "Node":
        return at([each for each in self.args if each.kind != "pair"], index)

    @property
    def value(self) -> str:
        """What a string literal holds."""
        if self.raw == "concatenated_string":
            return "".join(part.value for part in self.children)
        quoted = (
            re.fullmatch(r"(?s)[a-zA-Z]{0,2}(\"\"\"|'''|[\"'`])(.*)\1", self.text) if self.kind == "string" else None
        )
        return quoted[2] if quoted else ""

    @property
    def bound(self) -> "Node":
        """What this expression is assigned to."""
        outer = self.wrapped
        return outer.parent.left if outer.parent.kind == "assign" and outer.parent.right is outer else NOTHING

    @property
    def discarded(self) -> bool:
        return self.wrapped.parent.raw == "expression_statement"

    @cached_property
    def name(self) -> str:
        """A function's own name, or the name that it is given."""
        holder = self.parent.parent if self.parent.raw == "arguments" and self.parent.parent.bound else self
        given = holder.bound.key or (self.parent.key if self.parent.kind == "pair" else "")
        return self.field("name").text or given

    @property
    def parameters(self) -> list["Node"]:
        listed = self.field("parameters").children or [self.field("parameter")]
        return [each for each in listed if each and each.text not in ("self", "cls")]

    @property
    def variable(self) -> str:
        """The name that a parameter binds."""
        return (self.field("pattern") or self).all("name")[0].text if self.all("name") else ""

    @property
    def is_async(self) -> bool:
        return bool(re.match(r"(?:(?:public|private|static) )*async\b", self.text))

    @property
    def decorators(self) -> list["Node"]:
        found: list[Node] = []
        for sibling in reversed([each for each in self.parent.children if each.start < self.start]):
            if sibling.raw != "decorator":
                break
            found.append(sibling)
        return found

    @property
    def indent(self) -> str:
        line = self.module.text[self.module.text.rfind("\n", 0, self.start) + 1 : self.end]
        return line[: len(line) - len(line.lstrip(" \t"))]


class Module:
    def __init__(self, file: SourceFile) -> None:
        self.file, self.path, self.text = file, file.path, file.text
        self.python = file.language == "python"
        self.typed = file.language in ("typescript", "tsx")

    @cached_property
    def root(self) -> Node:
        return Node(SgRoot(self.text, self.file.language).root(), self, None)


NOTHING = Node(None, Module(SourceFile("", "python", "")), None)


def first(nodes: Iterable[Node]) -> Node:
    return next(filter(None, nodes), NOTHING)


def at(nodes: list[Node], index: int) -> Node:
    return nodes[index] if -len(nodes) <= index < len(nodes) else NOTHING
