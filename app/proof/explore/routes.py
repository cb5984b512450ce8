"""The routes to try, what each one takes, and which of them matter to a diff."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from app.proof.explore import sign_in
from app.proof.explore.tables import TableUses
from app.proof.plan import Encoding
from app.proof.ports import Route
from app.proof.tree import RunningTree
from app.source import wiring
from app.source.inputs import Inputs, headers_read, inputs
from app.source.schemas import Schemas

Changed = Mapping[str, Collection[str]]
"""Each file that a diff changes, with its code on each side."""

_CALLS_OUT = re.compile(r"\.(create|send|confirm|capture|list|retrieve)\w*\(|fetch\(|requests\.|httpx|axios|smtp", re.I)
_AN_ID = re.compile(r"\b\w+(?:_id|Id)\b")
"""A column may be named for a provider that the route never calls."""
_TAKES_A_FORM = re.compile(r"\bFormData\b|\bformData\b|\b(form|data)\.get\(")
_UPLOAD = re.compile(r"""\.(?:single|array)\(\s*["'`](\w+)""")
"""How multer is told of a file."""
_IN_A_SESSION = re.compile(r"""\bsession(?:\[["']|\.get\(["']|\.)(\w+)""")
_INTO_A_SESSION = re.compile(rf"""{_IN_A_SESSION.pattern}["'\]]* = """)
_TRPC_MOUNT = re.compile(r"""["'`](/[\w/-]*trpc)\b""")


@dataclass(frozen=True)
class Takes:
    """What a route takes, by its framework's word or else by its source."""

    read: Inputs
    body: Mapping[str, Any] | None
    query: Mapping[str, Any] | None
    encoding: Encoding
    parameters: tuple[str, ...] = ()
    called_bare: bool = False


def every_route(tree: RunningTree) -> list[Route]:
    """A catch-all route gives way to the procedures behind it, or to the ways in of its library."""
    code = tree.survey.source.code
    routes = [route for route in tree.routes if not sign_in.is_the_librarys(route, code)]
    mounts = [route.path.rpartition("/{")[0] for route in routes if "trpc/{" in route.path] or _TRPC_MOUNT.findall(code)
    if not (mounts and (procedures := wiring.procedures(tree.survey.source))):
        return routes
    behind = (
        Route("POST" if p.mutates else "GET", f"{mounts[0]}/{p.name}", p.code, p.file, p.line) for p in procedures
    )
    return [*(route for route in routes if "trpc/{" not in route.path), *behind]


def calls_out(tree: RunningTree, route: Route, *, other_than: str = "") -> bool:
    """Whether its code may call a provider or send mail."""

    def read() -> bool:
        code, names = tree.code_of(route), (*tree.survey.providers, "smtp")
        named = _AN_ID.sub("", code).lower()
        return bool(_CALLS_OUT.search(code)) and any(name in named for name in names if name != other_than)

    return tree.once(("calls out", route.source, other_than), read)


def takes(tree: RunningTree, route: Route) -> Takes:
    source, code = tree.survey.source, tree.code_of(route)
    is_declared = bool(route.body_schema and route.body_schema.get("properties"))
    read = inputs(route.source, route.source if is_declared else code)
    read.headers = headers_read(code)
    encoding: Encoding = route.body_type or ("form" if read.form else "json")
    if read.form and not route.body_type and re.search(r"\bFile\b|\.files\b", route.source):
        encoding = "multipart"
    called_bare = route.method != "GET" and wiring.is_called_without_a_body(source, route.path)
    found = Takes(read, route.body_schema, route.query_schema, encoding, called_bare=called_bare)
    if tree.project.stack.runtime == "python" or route.body_schema:
        return found
    schemas = Schemas(tree.survey.definitions, route.file)
    before = wiring.middleware(source, route.method, route.path, route.file)
    declared = schemas.of_body(f"{before}\n{route.source}")
    if (upload := _UPLOAD.search(before)) and not declared:
        read.body[upload[1]] = {"format": "binary"}
        return replace(found, encoding="multipart")
    if re.search(r"trpc/[\w.]+$", route.path) and route not in tree.routes:
        found = replace(found, read=Inputs(), encoding="superjson" if "superjson" in source.code else "trpc")
        return replace(found, query=declared) if route.method == "GET" else replace(found, body=declared)
    if route.body_type == "multipart" and route.action and not _TAKES_A_FORM.search(route.source):
        parameters = schemas.of_parameters(route.source)
        if parameters is not None or not read.form:
            return _of_an_action(
                {"input": declared or {"properties": {}}} if parameters is None else parameters, declared
            )
    return replace(found, body=declared)


def _of_an_action(parameters: Mapping[str, Mapping[str, Any]], declared: Mapping[str, Any] | None) -> Takes:
    """The members of its first object are fields like its other parameters, and that object's name is empty."""
    whole = next((name for name, schema in parameters.items() if "properties" in schema), None)
    members = parameters[whole] if whole else {}
    if declared and parameters and (not whole or members.get("properties", {}).keys() <= declared["properties"].keys()):
        whole = whole or next((name for name, schema in parameters.items() if not schema), None)
        members = declared if whole else members
    named = {name: schema for name, schema in parameters.items() if name != whole}
    required = [*(name for name, schema in named.items() if not schema.get("optional")), *members.get("required", ())]
    body = {"properties": {**named, **members.get("properties", {})}, "required": required}
    return Takes(Inputs(), body, None, "action", tuple("" if name == whole else name for name in parameters))


def _names(code: str, route: Route) -> bool:
    return bool(re.search(rf"""["'`]{re.escape(route.path)}["'`(]""", code))


class Focus:
    """Which routes run the changed code, and which prepare or show what those work on."""

    def __init__(self, tree: RunningTree, routes: list[Route], changed: Changed, uses: TableUses) -> None:
        self._tree, self._uses = tree, uses
        reach = tree.survey.definitions.far_reach
        met = [(r, [each for each in reach(r.source, r.file) if each[0] in changed]) for r in routes if changed]
        differs = [
            route
            for route, found in met
            if route.file in changed or any(text not in code for file, text in found for code in changed[file])
        ]
        # A list of public paths, say, is in no route's own code.
        named = (route for route in routes if route.path != "/" and route not in differs)
        differs += [r for r in named if any(len({_names(text, r) for text in code}) > 1 for code in changed.values())]
        self.near = differs or [route for route, found in met if found]
        self._tables = {name for route in self.near for name in uses.named(tree.code_of(route))}
        self._in_the_session = {key for route in self.near for key in _IN_A_SESSION.findall(tree.code_of(route))}
        hooks = {hook.path for hook in tree.plan.hooks}
        self.has_a_webhook = any(route.path in hooks for route in self.near)

    def fills_its_session(self, route: Route) -> bool:
        """Whether it puts there what the changed code reads, as a basket is."""
        return route.method != "GET" and not self._in_the_session.isdisjoint(_INTO_A_SESSION.findall(route.source))

    def related(self, routes: list[Route]) -> Iterator[Route]:
        """Those that fill or show its tables, the ones with most of them first."""

        def shared(route: Route) -> int:
            code = self._tree.code_of(route)
            tables = self._uses.named(code) if route.method == "GET" else self._uses.filled(code)
            return len(self._tables & tables) + self.fills_its_session(route)

        return (route for route in sorted(routes, key=shared, reverse=True) if shared(route))
