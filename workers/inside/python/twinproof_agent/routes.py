"""Asks the running framework for its routes."""

from __future__ import annotations

import contextlib
import gc
import inspect
import re
import sys
import types
from collections.abc import Iterator
from typing import Any

from .hooks import TREE, is_app_file

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
BODY_TYPES = {
    "application/json": "json",
    "application/x-www-form-urlencoded": "form",
    "multipart/form-data": "multipart",
}
APP_CLASSES = (("starlette.applications", "Starlette"), ("flask.app", "Flask"), ("quart.app", "Quart"))

Found = tuple[str, str, list[Any], dict[str, Any]]
"""Method, path, the handler followed by what guards it, and schemas."""

_apps: list[Any] = []
_found: list[Found] = []
_looked = False


def describe() -> list[dict[str, Any]]:
    _look(again=not _found)
    described = []
    for method, path, callables, schemas in _found:
        parts = list(dict.fromkeys(part for thing in callables for part in _own_code(thing, 0)))
        sources = [source for source in map(_source, parts) if source]
        file, line = sources[0][:2] if sources else ("", 0)
        text = "\n".join(source[2] for source in sources)
        described.append({"method": method, "path": path, "source": text, "file": file, "line": line, **schemas})
    return described


def handlers() -> list[Any]:
    _look()
    return [thing for route in _found for thing in route[2]]


class Pickled:
    """Django's caches by name, each of which holds pickles by key."""

    def __init__(self, caches: dict[str, dict[str, bytes]]) -> None:
        self.caches = caches


def framework_state() -> Iterator[tuple[str, Any]]:
    """What apps hang on their framework's objects."""
    _look()
    for app in _apps:
        fields = vars(app)
        if "state" in fields:
            yield from ((f"app.state.{name}", thing) for name, thing in list(app.state._state.items()))
        for holder in ("config", "extensions"):
            yield from ((f"app.{holder}.{name}", thing) for name, thing in list(fields.get(holder, {}).items()))
        if "url_map" in fields:
            added = list(fields)[list(fields).index("url_map") :]
            yield from ((f"app.{name}", fields[name]) for name in added if not name.startswith("_"))
    yield from (("app.lifespan", state) for state in _lifespans if state)
    caches = getattr(sys.modules.get("django.core.cache.backends.locmem"), "_caches", None)
    if caches is not None:
        yield "django.cache", Pickled(caches)


_lifespans: list[Any] = []


def _look(again: bool = False) -> None:
    global _looked
    if _looked and not again:
        return
    _looked = True
    bases = tuple(getattr(sys.modules[module], name) for module, name in APP_CLASSES if module in sys.modules)
    lifespan = getattr(sys.modules.get("uvicorn.lifespan.on"), "LifespanOn", None)
    everything = gc.get_objects() if bases else []
    wanted = {cls for cls in set(map(type, everything)) if issubclass(cls, bases) or cls is lifespan}
    instances = [thing for thing in everything if type(thing) in wanted]
    _apps[:] = [thing for thing in instances if type(thing) is not lifespan]
    _lifespans[:] = [getattr(thing, "state", {}) for thing in instances if type(thing) is lifespan]
    mounted = {id(getattr(route, "app", None)) for app in _apps for route in getattr(app, "routes", ())}
    found = [route for app in _apps if id(app) not in mounted for route in _app_routes(app, "")]
    if "django.urls" in sys.modules:
        found += _django(sys.modules["django.urls"].get_resolver().url_patterns, "/")
    _found[:] = {(route[0], route[1]): route for route in reversed(found) if route[0] in METHODS}.values()
    _found.reverse()


def _app_routes(app: Any, prefix: str) -> Iterator[Found]:
    return _flask(app, prefix) if hasattr(app, "url_map") else _starlette(app, prefix)


def _starlette(app: Any, prefix: str) -> Iterator[Found]:
    document: dict[str, Any] = {}
    with contextlib.suppress(Exception):
        document = app.openapi()
    # Newer FastAPI keeps included routers nested, and flattens them with this function.
    flatten = getattr(sys.modules.get("fastapi.routing"), "iter_route_contexts", iter)
    for route in flatten(getattr(app, "routes", ())):
        endpoint = getattr(route, "endpoint", None)
        path = getattr(route, "path_format", None) or ""
        if endpoint is None:
            if hasattr(route, "routes"):
                yield from _app_routes(route.app, prefix + route.path)
        elif not getattr(endpoint, "__module__", "").startswith("fastapi."):
            guards = list(_dependencies(getattr(route, "dependant", None)))
            for method in sorted(getattr(route, "methods", None) or _class_methods(endpoint)):
                operation = document.get("paths", {}).get(path, {}).get(method.lower(), {})
                yield method, prefix + path, [endpoint, *guards], _schemas(_resolved(operation, document, ()))


def _dependencies(dependant: Any) -> Iterator[Any]:
    for dependency in getattr(dependant, "dependencies", ()):
        yield dependency.call
        yield from _dependencies(dependency)


def _schemas(operation: dict[str, Any]) -> dict[str, Any]:
    schemas: dict[str, Any] = {}
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        if media_type in BODY_TYPES:
            schemas.update(body_type=BODY_TYPES[media_type], body_schema=content.get("schema"))
    if query := [parameter for parameter in operation.get("parameters", ()) if parameter.get("in") == "query"]:
        schemas["query_schema"] = {
            "type": "object",
            "properties": {parameter["name"]: parameter.get("schema", {}) for parameter in query},
            "required": [parameter["name"] for parameter in query if parameter.get("required")],
        }
    return schemas


def _resolved(node: Any, document: dict[str, Any], trail: tuple[str, ...]) -> Any:
    if isinstance(node, list):
        return [_resolved(item, document, trail) for item in node]
    if not isinstance(node, dict):
        return node
    if isinstance(reference := node.get("$ref"), str):
        target = document.get("components", {}).get("schemas", {}).get(reference.rpartition("/")[2], {})
        return {} if reference in trail else _resolved(target, document, (*trail, reference))
    return {key: _resolved(value, document, trail) for key, value in node.items() if trail or key != "responses"}


def _flask(app: Any, prefix: str) -> Iterator[Found]:
    for rule in app.url_map.iter_rules():
        if rule.endpoint.rpartition(".")[2] != "static" and (view := app.view_functions.get(rule.endpoint)):
            guards = app.before_request_funcs.get(rule.endpoint.rpartition(".")[0], [])
            for method in sorted(rule.methods or ()):
                yield method, prefix + _braced(rule.rule), [getattr(view, "view_class", view), *guards], {}


def _django(patterns: Any, prefix: str) -> Iterator[Found]:
    for entry in patterns:
        text = str(entry.pattern)
        if type(entry.pattern).__name__ == "RegexPattern":
            text = re.sub(r"\(\?P<(\w+)>(?:[^()]|\([^()]*\))*\)", r"{\1}", text)
            text = re.sub(r"^\^|\$$|\\Z$|\\|\?", "", text)
        path = prefix + _braced(text)
        if hasattr(entry, "url_patterns"):
            if entry.app_name != "admin":
                yield from _django(entry.url_patterns, path)
        elif "{format}" not in path:
            view = getattr(entry.callback, "view_class", None) or getattr(entry.callback, "cls", entry.callback)
            for method in _django_methods(entry.callback, view):
                yield method, path, [view], {}


def _django_methods(callback: Any, view: Any) -> list[str]:
    if actions := getattr(callback, "actions", None):
        return [method.upper() for method in actions]
    if inspect.isclass(view):
        return _class_methods(view)
    while inspect.isfunction(view):
        if allowed := inspect.getclosurevars(view).nonlocals.get("request_method_list"):
            return list(allowed)
        if not hasattr(view, "__wrapped__"):
            break
        view = view.__wrapped__
    text = (_source(view) or ("", 0, ""))[2]
    named = [method for method in METHODS[2:] if re.search(f"[\"']{method}[\"']", text)]
    if re.search(r"method\s*!=\s*[\"']POST", text):
        return ["POST"]
    return ["GET", *(["POST"] if re.search(r"POST|\.body|csrf_exempt", text) else []), *named]


def _class_methods(view: Any) -> list[str]:
    return [method for method in METHODS if hasattr(view, method.lower())]


def _braced(path: str) -> str:
    return re.sub(r"<(?:[^<>]*:)?(\w+)>", r"{\1}", path)


def _own_code(thing: Any, depth: int) -> Iterator[Any]:
    """The app's code behind a handler, innermost first, then the decorators around it."""
    thing = getattr(thing, "__func__", None) or getattr(thing, "func", thing)
    if inspect.isclass(thing):
        if (_source(thing) or ("", 0, ""))[2]:
            yield thing
        else:
            for method in _class_methods(thing):
                yield from _own_code(getattr(thing, method.lower()), depth + 1)
    elif isinstance(thing, types.FunctionType) and depth < 8:
        own = is_app_file(thing.__code__.co_filename)
        if hasattr(thing, "__wrapped__"):
            yield from _own_code(thing.__wrapped__, depth + 1)
        elif not own or thing.__name__ in ("wrapper", "inner", "decorated", "wrapped"):
            for cell in thing.__closure__ or ():
                with contextlib.suppress(ValueError):
                    if type(cell.cell_contents) is types.FunctionType:
                        yield from _own_code(cell.cell_contents, depth + 1)
        if own:
            yield thing.__code__


def _source(thing: Any) -> tuple[str, int, str] | None:
    with contextlib.suppress(OSError, TypeError):
        if is_app_file(path := inspect.getfile(thing)):
            lines, number = inspect.getsourcelines(thing)
            return path[len(TREE) :], number, "".join(lines)
    return None
