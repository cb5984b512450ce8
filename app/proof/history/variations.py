"""A request with another value in one field, or from someone else."""

import re
from dataclasses import replace
from typing import Any

from app.proof.explore import vocabulary
from app.proof.explore.routes import takes
from app.proof.history.steps import (
    WITH_CENTS,
    Act,
    Edit,
)
from app.proof.plan import NO_BODY, OMIT, Call, Given, Own, Text, with_leaves
from app.proof.tree import RunningTree
from app.source.edits import Edits

MOST_VARIATIONS = 12
_OPTIONS_OF_A_FIELD = 5
_LONG_IN_A_ROW = 20
_LENGTHS = range(40, 5001)
_FREE_TEXTS = (Own("slug"), Own("name"), Own("text"))
_BOUND = re.compile(r"(?:[<>]=?| (?://?|%)|(?:min|max|[gl][te])\w*\s*[=(:])\s*(\d{1,7})\b|\b(\d{1,7})\s*[<>]")
_TO_MINOR_UNITS = re.compile(r"\* ?100\b")


def variations(tree: RunningTree, step: Act, edits: Edits) -> list[Act]:
    call = step.action
    assert isinstance(call, Call)
    code, found = tree.code_of(call.route), []
    every: list[Act] = []
    """The options of fields that the diff names, which are spared the limit."""
    bounds = [int(a or b) for a, b in _BOUND.findall(code)]
    for (where, name), options in call.options.items():
        current = (getattr(call, where) or {}).get(name, OMIT)
        others = [each for each in options if isinstance(each, Given | bool) and value_of(each) != value_of(current)]
        others = [
            each for each in others if isinstance(value_of(each), str | int) and not getattr(each, "shared", False)
        ]
        others.sort(key=lambda each: value_of(each) not in edits.strings)
        values: list[Any] = others[:_OPTIONS_OF_A_FIELD] if where != "headers" else []
        is_edited = where == "body" and re.search(rf"\b{re.escape(name)}\b", edits.text)
        if is_edited:
            every += [replace(step, edits=(Edit(where, name, value),)) for value in others if type(value) is Given]
        if isinstance(current, list) and len(current) == 1 and (second := another(current[0])) != current[0]:
            values.append([current[0], second])
        if is_edited:
            values += _set_apart(tree, call, name, current)
        if Own("amount") in options and current != OMIT and _TO_MINOR_UNITS.search(code):
            values[:0] = WITH_CENTS
        if current == Own("text"):
            # A number that the diff changes may be where a text is cut.
            lengths = [number for number in edits.numbers() if number in _LENGTHS and str(number) in code]
            values += (Text((current, " word" * (length // 5))) for length in sorted(lengths)[:2])
        if current == Own("password") and vocabulary.is_sign_in(call.route.purpose):
            values.insert(0, Text((current, "x")))
        if current == Own("one of them"):
            values.append(Own("quantity"))
        if current == OMIT:
            values += [each for each in options if isinstance(each, Own) and each != OMIT][:1]
        elif OMIT in options and not isinstance(current, Own):
            values.append(OMIT)
        if current in (Own("quantity"), Own("amount"), Own("part")) or type(value_of(current)) is int:
            schema = ((call.route.body_schema or {}).get("properties") or {}).get(name, {})
            own = [
                int(schema[key])
                for key in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
                if isinstance(schema.get(key), int | float)
            ]
            edited = [number for number in edits.numbers() if str(number) in code or number in own]
            ordered = sorted({*own, *bounds}, key=lambda number: number not in edited)[:3]
            values += dict.fromkeys([*(n + offset for n in ordered for offset in (0, 1, -1) if n + offset >= 0), 1])
        if name in call.sums and 0 in values and is_edited:
            values.insert(
                values.index(0) + 1, "0.00"
            )  # As a form's field has it, which is truthy and equals no number.
        found.append([replace(step, edits=(Edit(where, name, value),)) for value in values])
    if call.body is not None and all(OMIT in call.options.get(("body", name), ()) for name in call.body):
        # Where every field is optional, a client may send no body at all.
        found.insert(0, [replace(step, edits=(Edit("body", "", NO_BODY),))])
    varied = [each[n] for n in range(MOST_VARIATIONS) for each in found if n < len(each)][:MOST_VARIATIONS]
    manners: list[Any] = (
        ["as a form"]
        if call.body
        and call.encoding == "json"
        and re.search(r"urlencoded|\.form\b", tree.survey.source.code + edits.text)
        else []
    )
    follows_another = any(isinstance(action, Call) and action is not call for action in tree.plan.tour)
    knows_callers = re.search(r"(?i)session|authorization|cookie|token|auth", tree.survey.source.code)
    if (tree.plan.identity or follows_another) and knows_callers:
        manners += [
            "anonymous",
            *(["stranger"] if call.path or any("id" in name.lower() for name in call.body or ()) else []),
        ]
    return [*dict.fromkeys([*varied, *every[:MOST_VARIATIONS]]), *(replace(step, manner=manner) for manner in manners)]


def _set_apart(tree: RunningTree, call: Call, name: str, current: Any) -> list[Any]:
    """A value like no other, for a field that shares its value with another, or that the new tree no longer reads."""
    if current in _FREE_TEXTS and sum(value == current for value in (call.body or {}).values()) > 1:
        return [Text((current, " two" if current != Own("slug") else "two"))]
    served = next((route for route in tree.routes if route.name == call.name), None)
    is_dropped = served and not served.body_schema and name not in takes(tree, served).read.body
    return [Own("slug")] if is_dropped and isinstance(value_of(current), str) else []


def numbered(call: Call, number: int) -> Call:
    """One of many things that can be told apart in a text. Some in a row have long words, and some long notes."""
    tail, group = " word" * 30, number // _LONG_IN_A_ROW
    body = with_leaves(call.body, {each: Text((f"no{number}.", each, tail * (group == 1))) for each in _FREE_TEXTS})
    notes = (name for (where, name), options in call.options.items() if where == "body" and Own("text") in options)
    unsent = {name: Text((Own("text"), tail)) for name in notes if group == 2 and body.get(name, OMIT) == OMIT}
    return replace(call, id=0, body=body | unsent)


def another(template: Any) -> Any:
    if isinstance(template, dict):
        return {name: another(member) for name, member in template.items()}
    return Given(template.other, template.value) if type(template) is Given and template.other is not None else template


def value_of(template: Any) -> Any:
    return template.value if isinstance(template, Given) else template
