"""Expressions for the fields of a provider's event, wherever a rewrite needs them."""

import re

from app.repair.rewrites.frameworks import from_the_request, web
from app.repair.rewrites.patch import Patch, need, spelled
from app.repair.syntax.hooks import SVIX, Hook, event_in, read
from app.repair.syntax.node import Node, at, first

_ID_HEADERS = dict.fromkeys(SVIX, "svix-id") | {"github": "x-github-delivery", "surge": "webhook-id"}
_FORM_FIELD = r"\.(MessageSid|From|Body)$"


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
