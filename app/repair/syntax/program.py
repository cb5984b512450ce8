"""Resolves names across functions and files. It parses only the files near a provider's name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from app import providers
from app.repair.syntax.node import NOTHING, Module, Node, at, first
from app.repair.syntax.server import SCRIPT_IMPORT
from app.source.files import Source, SourceFile

MOST_MODULES = 300
_MARKS = (
    *("svix", "jwt", "jose", "webhook", "bearer", "octokit"),
    *("messagesid", "event_type", "checkout.session", "payment_intent"),
)
_MOST_ORIGINS = 60
_MOST_NAMESAKES = 6
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)", re.M)
_COMMON_METHODS = re.compile(r"get|set|post|put|add|has|create|update|delete|send|json|run|all|find|list|verify|decode")


class Program:
    def __init__(self, source: Source, files: Sequence[SourceFile]) -> None:
        self.source = source
        self.everything = [Module(file) for file in files]
        self._by_stem: dict[str, list[Module]] = defaultdict(list)
        self._importers: dict[str, list[Module]] = defaultdict(list)
        self._stems = {module: _imported_stems(module) for module in self.everything}
        for module in self.everything:
            self._by_stem[_stem(module.path)].append(module)
            for stem in self._stems[module]:
                self._importers[stem].append(module)
        marks = (*providers.names(), *_MARKS)
        seeds = [m for m in self.everything for text in [m.text.lower()] if any(mark in text for mark in marks)]
        near = dict.fromkeys([*seeds, *(other for m in seeds for other in (*self.imports(m), *self.importers(m)))])
        self.modules = list(near)[:MOST_MODULES]
        self.left_out = seeds[MOST_MODULES:]
        self.bindings, self.callers, self.origins = cache(self._bindings), cache(self._callers), cache(self._origins)
        self.reach, self._defined = cache(self._reach), cache(_definitions)

    def imports(self, module: Module) -> list[Module]:
        named = (self._by_stem.get(stem, []) for stem in self._stems[module])
        return [other for namesakes in named for other in namesakes[:_MOST_NAMESAKES] if other.python == module.python]

    def importers(self, module: Module) -> list[Module]:
        return self._importers.get(_stem(module.path), [])[:40]

    def all(self, *kinds: str) -> list[Node]:
        return [node for kind in kinds for node in self._by_kind.get(kind, [])]

    def calls(self, pattern: str) -> list[Node]:
        return [call for call in self.all("call") if call.is_call(pattern)]

    def says(self, pattern: str) -> bool:
        return any(module.root.says(pattern) for module in self.modules)

    @cached_property
    def _by_kind(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = defaultdict(list)
        for module in self.modules:
            for node in module.root.descendants:
                found[node.kind].append(node)
        return found

    def _bindings(self, name: Node) -> list[Node]:
        """The expressions, or the functions, that a name or a member may stand for."""
        if name.kind == "member":
            own = name.receiver.text in ("self", "this") or not _COMMON_METHODS.fullmatch(name.key)
            files = [m for m in self.imports(name.module) if _stem(m.path).lower() == name.receiver.key.lower()]
            found = self._global(name.key, name.module) if own or files else []
            return [
                each for each in found if each.kind == "function" or name.key.isupper() or files or each.up("class")
            ] or self._entries(name)
        for scope in (node for node in name.ancestors() if node.kind == "function"):
            local = [
                node.right
                for node in scope.all("assign", "loop")
                if node.right and node.left.kind not in ("member", "subscript") and name.text in _names(node.left)
            ]
            local += [
                each for each in scope.all("function") if each is not scope and each.field("name").text == name.text
            ]
            index = next((i for i, each in enumerate(scope.parameters) if name.text in _bound_by(each)), None)
            if index is not None:
                return [*local, *filter(None, (_passed(call, scope, index) for call in self.callers(scope)))]
            if local:
                return local
        return self._global(name.text, name.module)

    def _entries(self, member: Node) -> list[Node]:
        """What a top-level object, such as one of prepared statements, holds under a name."""
        holders = self._global(member.receiver.text, member.module) if member.receiver.kind == "name" else []
        pairs = (pair for holder in holders if holder.kind == "object" for pair in holder.children)
        return [pair.right for pair in pairs if pair.key == member.key and pair.right.kind in ("call", "function")]

    def _global(self, name: str, module: Module) -> list[Node]:
        imported = self.imports(module)
        for ring in ([module], imported, [far for near in imported for far in self.imports(near)][:60]):
            if found := [node for each in dict.fromkeys(ring) for node in self._defined(each).get(name, [])]:
                return found
        return []

    def _callers(self, function: Node) -> list[Node]:
        """Calls of it, and calls that are handed it with its arguments, as a task queue's are."""
        modules = dict.fromkeys([function.module, *self.importers(function.module)])
        return [
            call
            for module in modules
            if function.name and function.name in module.text
            for call in module.root.all("call")
            if _calls_by_name(call, function.name)
            and call not in function.parent.all("decorator")
            and not _is_a_namesake(call, function)
        ]

    def default_export(self, node: Node) -> Node:
        """What `require("./file")` gives, or a name that is imported as a file's default."""
        taken = (
            each.right or each.field("source")
            for each in node.module.root.all("assign", "import")
            if (each.left or each.child(0).child(0)).text == node.text
        )
        path = first((first(taken) or node).all("string")).value
        for module in (each for each in self.imports(node.module) if _stem(each.path) == _stem(path)):
            for statement in module.root.children:
                if statement.child(0).left.text == "module.exports":
                    return self.value(statement.child(0).right)
                if statement.text.startswith("export default"):
                    return self.value(statement.child(-1))
        return NOTHING

    def value(self, node: Node) -> Node:
        """The one expression behind a name, as far as it can be followed."""
        for _ in range(6):
            found = self.bindings(node.bare) if node.bare.kind in ("name", "member") else []
            if len(found) != 1:
                break
            node = found[0]
        return node.bare

    def _origins(self, node: Node) -> list[Node]:
        """The node, and every expression that it is computed from."""
        found = [node] if node else []
        for each in found:
            parts = [r.child(0) for r in each.all("return")] or [each.body] if each.kind == "function" else []
            parts = parts or [bound for name in references(each) for bound in self.bindings(name)]
            found += [part for part in dict.fromkeys(parts) if part and part not in found][: _MOST_ORIGINS - len(found)]
        return [each for each in found if each.kind != "function"]

    def flows(self, node: Node, pattern: str) -> bool:
        return any(each.says(pattern) for each in self.origins(node))

    def _reach(self, node: Node) -> list[Node]:
        """The node, then the functions and constants that it leads to."""
        found = [node] if node else []
        for each in found:
            for name in (name for part in (each, *each.decorators) for name in references(part)):
                for bound in self.bindings(name):
                    shared = not bound.function and not bound.says(r"^(express|Router|new Hono|Flask|FastAPI)\b")
                    if bound.function and bound.parent.raw == "arguments" and not bound.name:
                        continue  # Another caller's callback.
                    if (bound.kind == "function" or shared) and not any(bound in known for known in found):
                        found += [bound] if len(found) < 2 * _MOST_ORIGINS else []
        return found

    def leads_to(self, node: Node, wanted: Iterable[Node]) -> bool:
        parts = [node, *(part for part in self.reach(node) if part.kind in ("function", "object"))]
        return any(each in part for each in wanted for part in parts)

    def option(self, call: Node, name: str) -> Node:
        """The pair that sets an option of a call, wherever its options are written."""
        nodes = (node for arg in call.args for origin in self.origins(arg) for node in origin.descendants)
        pairs = (node for node in nodes if node.kind == "pair" or node.raw == "shorthand_property_identifier")
        return first(pair for pair in pairs if re.fullmatch(name, pair.key, re.I) and not _is_anothers(pair, call))


def _is_anothers(option: Node, call: Node) -> bool:
    """It is given to an earlier call of the same kind, whose result this one only uses."""
    holder = option.up("call")
    return bool(holder) and option not in call and holder.target.key == call.target.key


def references(node: Node) -> Iterator[Node]:
    for each in node.descendants:
        labels = each.parent.kind in ("pair", "function") and each.parent.left is each
        if each.kind == "member" or (each.kind == "name" and not labels and not _is_attribute(each)):
            yield each


def _is_attribute(name: Node) -> bool:
    return name.parent.kind == "member" and name.parent.start != name.start


def _is_a_namesake(call: Node, function: Node) -> bool:
    """`req.get(...)` is no call of the app's own `get`."""
    method = call.target.key == function.name and _COMMON_METHODS.fullmatch(function.name)
    return bool(method and call.receiver.says(r"^(app|router|req|request|res|response|c|ctx)\b"))


def _calls_by_name(call: Node, name: str) -> bool:
    if call.target.key in ("delay", "apply_async"):
        return call.receiver.key == name
    return call.target.key == name or (call.python and call.arg(0).key == name and len(call.args) > 1)


def _passed(call: Node, function: Node, index: int) -> Node:
    named = first(arg for arg in call.args if arg.kind == "pair" and arg.key == function.parameters[index].variable)
    return named.right or call.arg(index + (call.arg(0).key == function.name))


def _names(pattern: Node) -> set[str]:
    return {name.text for name in pattern.all("name")}


def _bound_by(parameter: Node) -> set[str]:
    return {parameter.variable} if parameter.python else _names(parameter.field("pattern") or parameter)


def _definitions(module: Module) -> dict[str, list[Node]]:
    found: dict[str, list[Node]] = defaultdict(list)
    for node in module.root.all("function", "assign"):
        if node.function:
            continue
        if node.kind == "function" and node.name:
            found[node.name].append(node)
        elif node.kind == "assign" and node.right and not node.right.says(r"^require\([^)]*\)$"):
            inner = at(node.right.all("function"), 0)
            if inner.name != node.left.key or not inner:
                for name in {node.left.key} if node.left.key else _names(node.left):
                    found[name].append(node.right)
    return found


def _stem(path: str) -> str:
    parts = [part for part in re.sub(r"\.(py|[cm]?[jt]sx?)$", "", path).split("/") if part not in ("index", "__init__")]
    return parts[-1] if parts else ""


def _imported_stems(module: Module) -> list[str]:
    if module.python:
        stems = [word for found in _PYTHON_IMPORT.findall(module.text) for word in re.findall(r"\w+", " ".join(found))]
    else:
        stems = [_stem(path) for path in SCRIPT_IMPORT.findall(module.text) if "/" in path]
    return list(dict.fromkeys(stems))
