"""Writes a twinproof.yaml from what was detected, for its author to finish."""

import re
from typing import Any
from urllib.parse import urlencode

import yaml

from app.proof.declared import OWN
from app.proof.plan import OMIT, Action, Buy, Call, Given, Own, Plan, Ref, Seed, Text, leaves
from app.proof.ports import Stack

_MOST_MISSES = 3
_EXAMPLE = """
# flows:
#   - steps:
#       - request: POST /signup
#         json: {email: "${email}"}
#         save: {user_id: id}
#       - request: POST /checkout
#         json: {user_id: "${user_id}", quantity: "${quantity}"}
#     read_backs: ["GET /users/${user_id}"]
"""


def draft_manifest(stack: Stack | None, env: dict[str, str], plan: Plan | None = None) -> str:
    """`env` holds the variables that only the author can fill."""
    settings: dict[str, Any] = {"start": stack.start if stack else "the command that starts the app on $PORT"}
    if stack:
        settings |= {"directory": stack.directory, "setup": list(stack.setup), "services": list(stack.services)}
    settings["env"] = env
    text = "# How Twinproof starts and drives this app. Whatever is left out is detected.\n"
    if plan is None:
        return text + _dump(settings) + _EXAMPLE
    settings["webhooks"] = {hook.provider: hook.path for hook in reversed(plan.hooks)}
    text += _dump(settings)
    if not plan.hooks:
        text += "# webhooks: {stripe: /the/path/that/takes/them}\n"
    flows = [(None, journey.actions, journey.reads) for journey in plan.journeys]
    misses = [(name, call) for name, call in plan.attempts.items() if name in plan.obstacles][:_MOST_MISSES]
    flows += [(name, (*(a for a in plan.tour if a.id < call.id), call), []) for name, call in misses]  # type: ignore[misc]
    if not flows:
        return text + _EXAMPLE
    text += "flows:\n"
    for miss, actions, reads in flows:
        if miss:
            text += f"# To finish: {miss} answered {' '.join(plan.obstacles[miss].split())}\n"
        text += yaml.safe_dump([_flow(actions, reads)], sort_keys=False, allow_unicode=True)
    return text


def _dump(settings: dict[str, Any]) -> str:
    return yaml.safe_dump({key: value for key, value in settings.items() if value}, sort_keys=False, allow_unicode=True)


def _flow(actions: tuple[Action, ...], reads: list[Call]) -> dict[str, Any]:
    refs = [leaf for action in (*actions, *reads) for leaf in leaves(action.templates) if isinstance(leaf, Ref)]
    answers = [ref for ref in dict.fromkeys(refs) if ref.path[0] == "body"]
    names = {ref: f"{ref.path[-1]}_{number}" for number, ref in enumerate(answers, 1)}
    steps = []
    for action in actions:
        saves = {name: ".".join(map(str, ref.path[1:])) for ref, name in names.items() if ref.action == action.id}
        steps.append(_step(action, names) | ({"save": saves} if saves else {}))
    return {"steps": steps} | ({"read_backs": [_line(call, names) for call in reads]} if reads else {})


def _step(action: Action, names: dict[Ref, str]) -> dict[str, Any]:
    if isinstance(action, Call):
        step: dict[str, Any] = {"request": _line(action, names)}
        if action.body is not None:
            step["json" if action.encoding == "json" else "form"] = _written(action.body, names)
        return step | ({"headers": headers} if (headers := _written(action.headers, names)) else {})
    if isinstance(action, Seed):
        return {"seed": action.table, "row": _written(action.templates, names)}
    if isinstance(action, Buy):
        return {"buy": {"provider": action.provider, "kind": action.kind} | _written(action.templates, names)}
    return {"story": action.scene.name}


def _line(call: Call, names: dict[Ref, str]) -> str:
    values, query = _written(call.path, names), urlencode(_written(call.query, names), safe="${}")
    path = re.sub(r"\{(.*?)\}", lambda found: str(values.get(found[1], "")).replace(" ", "-"), call.route.path)
    return f"{call.route.method} {path}" + (f"?{query}" if query else "")


def _written(template: Any, names: dict[Ref, str]) -> Any:
    match template:
        case dict():
            return {name: _written(member, names) for name, member in template.items() if member != OMIT}
        case list():
            return [_written(member, names) for member in template]
        case Text(parts):
            return "".join(str(_written(part, names)) for part in parts)
        case Given(value):
            return value
        case Ref():
            return f"${{{names[template]}}}" if template in names else "FILL_IN"
        case Own(what):
            return f"${{{what.split()[-1]}}}" if what.split()[-1] in OWN else "FILL_IN"
    return template
