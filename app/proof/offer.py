"""Writes the check that would declare a change to be the fix."""

import re
from dataclasses import replace
from typing import Any

import yaml

from app.proof.declared import STORIES
from app.proof.draft import written_flow
from app.proof.history.steps import Act, History, Move, Return
from app.proof.judge.differences import Change, Difference
from app.proof.observe.look import OPENS
from app.proof.observe.places import MANY, Where
from app.proof.plan import Action, Call, Given, Occur, Own, Story


def offered_check(change: Change, bug: str) -> str | None:
    """None where the history or its values can't be written in twinproof.yaml."""
    for difference in (each for each in change.differences if each.material and len(each.after) == 1):
        actions = _actions(difference.history)
        if actions is None or "‹" in str(difference.after[0]) or not (found := _expectation(difference, actions)):
            continue
        steps = written_flow(tuple(found[0]), [])["steps"]
        if "FILL_IN" not in str(steps):
            check = {"name": " ".join(bug.split())[:120] or change.text, "steps": steps, "expect": [found[1]]}
            return yaml.safe_dump({"checks": [check]}, sort_keys=False, allow_unicode=True)
    return None


def _actions(history: History) -> list[Action] | None:
    actions: list[Action] = []
    for number, step in enumerate(history.steps):
        if isinstance(step, Act) and step.manner == "plain" and not step.card:
            action: Any = step.action
            for where, name, template in step.edits:
                action = replace(action, **{where: (getattr(action, where) or {}) | {name: template}})
            fields = ("path", "query", "body") if isinstance(action, Call) else ("templates",)
            actions.append(replace(action, **{name: _as_played(getattr(action, name), history) for name in fields}))
        elif isinstance(step, Move) and step.what.story in STORIES and step.what.detail is None:
            actions.append(Occur(-number, step.what))
        elif not (
            isinstance(step, Return) or (isinstance(step, Move) and step.what.story in (Story.SIGN_UP, Story.CATCH_UP))
        ):
            return None
    return actions


def _as_played(template: Any, history: History) -> Any:
    match template:
        case dict():
            return {name: _as_played(member, history) for name, member in template.items()}
        case list():
            return [_as_played(member, history) for member in template]
        case Given(_, other) if history.variant and other is not None:
            return other
        case Own("quantity"):
            return history.quantity + history.variant
        case Own("amount"):
            return 2000 + 500 * history.variant
    return template


def _expectation(difference: Difference, actions: list[Action]) -> tuple[list[Action], dict[str, Any]] | None:
    place, value, journey = difference.place, difference.after[0], difference.history.journey
    holder, _, rest = place.path.partition(" ." if place.where in (Where.VIEW, Where.ANSWER) else MANY)
    path = re.sub(r"^items(?=\.0)", "", rest.replace(MANY, ".0")).strip(".")
    if place.where is Where.VIEW and not place.is_count:
        page = next(call for call in journey.reads if call.name == holder.strip())
        if path == OPENS:
            return ([*actions, page], {"status": 200}) if value else None
        return [*actions, page], {"json": {path: value}}
    if place.where is Where.ANSWER and path and actions[-1].name == holder and not place.is_count:
        return actions, {"json": {path: value}}
    if place.where is Where.SENT:
        return actions, {"calls": holder.partition(" ")[2]} | ({"where": {path: value}} if path else {"count": value})
    if place.where is Where.STORE and path and re.fullmatch(r"\w+", holder):
        return actions, {"table": holder, "where": {path: value}}
    return None
