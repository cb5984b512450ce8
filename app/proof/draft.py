"""Writes a twinproof.yaml from what was detected, for its author to finish."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

import yaml

from app.proof.declared import FIRST_ID, OWN
from app.proof.explore.planner import TOUR
from app.proof.manifest import Manifest
from app.proof.plan import OMIT, Action, Buy, Call, Given, Own, Plan, Ref, Seed, Text, leaves
from app.proof.ports import Stack

_MOST_FLOWS = 8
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


def draft_manifest(
    stack: Stack | None, env: dict[str, str], plan: Plan | None = None, own: Manifest | None = None
) -> str:
    """`env` holds the variables that only the author can fill. All that they wrote in their `own` is kept."""
    written = own.model_dump(by_alias=True, exclude_unset=True) if own else {}
    settings: dict[str, Any] = {"start": stack.start if stack else "the command that starts the app on $PORT"}
    if stack:
        settings |= {"directory": stack.directory, "setup": list(stack.setup), "services": list(stack.services)}
    settings |= {"env": env, "webhooks": {hook.provider: hook.path for hook in reversed(plan.hooks if plan else [])}}
    own_flows = written.pop("flows", [])
    settings |= {key: settings[key] | value if key in ("env", "webhooks") else value for key, value in written.items()}
    text = "# How Twinproof starts and drives this app. Whatever is left out is detected.\n"
    text += _dump({key: value for key, value in settings.items() if value})
    if plan and not plan.hooks:
        text += "# webhooks: {stripe: /the/path/that/takes/them}\n"
    flows = [*(_dump([flow]) for flow in own_flows), *(_learned_flows(plan) if plan else ())][:_MOST_FLOWS]
    return text + ("flows:\n" + "".join(flows) if flows else _EXAMPLE)


def _learned_flows(plan: Plan) -> Iterator[str]:
    misses = [(name, call) for name, call in plan.attempts.items() if name in plan.obstacles][:_MOST_MISSES]
    for journey in plan.journeys[: _MOST_FLOWS - len(misses)]:
        is_declared = any(action.id >= FIRST_ID for action in journey.actions)
        if journey.actions and not is_declared and journey.name != TOUR:
            yield _dump([written_flow(journey.actions, journey.reads)])
    for name, call in misses:
        steps = (*(action for action in plan.tour if action.id < call.id), call)
        yield f"# To finish: {name} answered {' '.join(plan.obstacles[name].split())}\n" + _dump(
            [written_flow(steps, [])]
        )


def _dump(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True)


def written_flow(actions: tuple[Action, ...], reads: list[Call]) -> dict[str, Any]:
    refs = [leaf for action in (*actions, *reads) for leaf in leaves(action.templates) if isinstance(leaf, Ref)]
    answers = [ref for ref in dict.fromkeys(refs) if ref.path[0] == "body"]
    names = {ref: f"{ref.path[-1]}_{number}" for number, ref in enumerate(answers, 1)}
    steps = []
    for action in (each for each in actions if not (isinstance(each, Seed) and each.promotes)):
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
    return {"story": str(action.happening.story)}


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
