"""Turns a manifest's flows into journeys, and runs its own checks."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any
from urllib.parse import parse_qsl

from app import providers
from app.errors import BadInput
from app.proof import scenes
from app.proof.explore.walk import Walk
from app.proof.manifest import DeclaredCheck, Expectation, Manifest, Step
from app.proof.plan import Action, Buy, Call, Journey, Own, Play, Ref, Seed, Text
from app.proof.ports import Route
from app.proof.probes import Outcome, Probe, held, violated
from app.proof.tree import RunningTree
from app.proof.twins import decoded
from app.twin.stories import Payments

DECLARED = "declared"
OWN = [
    "email",
    "name",
    "phone",
    "password",
    "slug",
    "reference",
    "text",
    "quantity",
    "amount",
    "card",
    "date",
    "time",
    "uuid",
    "user",
    "purchase",
    "customer",
    "price",
]
_FIRST_ID = 100_000
_VARIABLE = re.compile(r"\$\{([\w.]+)\}")


class Compiler:
    def __init__(self, tree: RunningTree) -> None:
        self._tree = tree
        self._ids = count(_FIRST_ID)
        self._saved: dict[str, Ref] = {}

    def journey(self, name: str | None, steps: list[Step], read_backs: list[str]) -> Journey:
        self._saved = {}
        journey = Journey(name or "", ())
        journey.actions = tuple(self._action(step, journey) for step in steps)
        journey.name = name or journey.actions[-1].name
        journey.again_from = len(steps) - 1
        journey.reads = [self._call(Step(request=line)) for line in read_backs]
        return journey

    def template(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.template(member) for name, member in value.items()}
        if isinstance(value, list):
            return [self.template(member) for member in value]
        if not isinstance(value, str):
            return value
        pieces = _VARIABLE.split(self._tree.variables.expand(value))
        parts = tuple(self._variable(piece) if n % 2 else piece for n, piece in enumerate(pieces) if piece)
        return parts[0] if len(parts) == 1 else Text(parts)

    def _action(self, step: Step, journey: Journey) -> Action:
        action: Action
        if step.request:
            action = self._call(step)
        elif step.seed:
            action = Seed(next(self._ids), step.seed, self.template(step.row))
        elif step.buy:
            providers.fingerprint(step.buy.provider)
            fields = step.buy.model_dump(exclude={"provider", "kind"}, exclude_none=True)
            action = Buy(next(self._ids), step.buy.provider, step.buy.kind, self.template(fields))
        else:
            action = Play(next(self._ids), self._scene(step.story or "", journey))
        for name, path in step.save.items():
            self._saved[name] = Ref(action.id, ("body", *(int(p) if p.isdigit() else p for p in path.split("."))))
        return action

    def _call(self, step: Step) -> Call:
        method, target = (step.request or "").split()
        path, _, query = target.partition("?")
        body = step.form if step.form is not None else step.body
        return Call(
            next(self._ids),
            Route(method, _VARIABLE.sub(r"{\1}", path)),
            {name: self._variable(name) for name in _VARIABLE.findall(path)},
            self.template(dict(parse_qsl(query))),
            None if body is None else self.template(body),
            self.template({name.lower(): value for name, value in step.headers.items()}),
            "form" if step.form is not None else "json",
        )

    def _scene(self, name: str, journey: Journey) -> scenes.Scene:
        payment = scenes.payment_scene(journey, self._tree.provider_with(Payments) or "stripe")
        known = {scene.name: scene for scene in (payment, *scenes.after_payment(payment, recurring=True))}
        if name not in known:
            raise BadInput(cause=f"twinproof.yaml has no story {name!r}.", next_step=f"Use one of: {', '.join(known)}.")
        hooked = any(hook.provider == payment.provider for hook in self._tree.plan.hooks)
        known[name].types = self._tree.survey.events(payment.provider) or None if hooked else frozenset()
        return known[name]

    def _variable(self, name: str) -> Any:
        if name in self._saved or name in OWN:
            return self._saved.get(name) or Own(name)
        if name in self._tree.variables.env:
            return self._tree.variables.env[name]
        raise BadInput(
            cause=f"twinproof.yaml uses ${{{name}}}, which no earlier step saves.",
            next_step=f"Add it to a step's `save`, or use one of: {', '.join(OWN)}.",
        )


def declared_journeys(tree: RunningTree, manifest: Manifest) -> list[Journey]:
    compiler = Compiler(tree)
    return [compiler.journey(flow.name, flow.steps, flow.read_backs) for flow in manifest.flows]


def declared_probes(manifest: Manifest, tree: RunningTree) -> Iterator[Probe]:
    for number, check in enumerate(manifest.checks):
        yield Probe(f"{number}: {check.name}", check.name, partial(_run, tree, check))


def _run(tree: RunningTree, check: DeclaredCheck) -> Outcome:
    compiler = Compiler(tree)
    journey = compiler.journey(check.name, check.steps, [])
    trial = Walk(tree, journey).set_up(journey.actions[:-1] if journey.target else None)
    if journey.target:
        trial.call(journey.target, injected=True)
    figures, wrong = {}, []
    for expectation in check.expect:
        for name, actual, wanted in _readings(trial, compiler, expectation):
            figures[name] = str(actual)
            if not (actual if wanted is ... else _equal(wanted, actual)):
                wrong.append(f"{name} is {actual}, not {'at least 1' if wanted is ... else wanted}")
    if wrong:
        return violated(trial, f"{'; '.join(wrong)}.", figures)
    return held(trial, "Every expectation was met.", figures)


def _readings(trial: Walk, compiler: Compiler, expect: Expectation) -> Iterator[tuple[str, Any, Any]]:
    """Each figure's name, its value, and the value expected."""
    response, fill = trial.steps[-1].response, trial.performer.fill
    if expect.status is not None:
        yield "status", response.status, expect.status
    for path, wanted in fill(compiler.template(expect.body or {})).items():
        yield path, _at(decoded(response.body, ""), path), wanted
    where = fill(compiler.template(expect.where))

    def matching(records: list[Any]) -> int:
        return sum(all(_equal(wanted, _at(record, path)) for path, wanted in where.items()) for record in records)

    wanted = ... if expect.count is None else expect.count
    if expect.calls:
        calls = [call for step in trial.steps for call in step.calls if call.changed or call.kind != "write"]
        yield f"calls of {expect.calls}", matching([c.params for c in calls if c.operation == expect.calls]), wanted
    if expect.table:
        rows = [row for table in trial.tree.app.snapshot().tables if table.name == expect.table for row in table.rows]
        yield f"rows in {expect.table}", matching(rows), wanted


def _at(value: Any, path: str) -> Any:
    for part in path.split("."):
        if isinstance(value, list):
            value = value[int(part)] if part.isdigit() and int(part) < len(value) else None
        else:
            value = value.get(part) if isinstance(value, dict) else None
    return value


def _equal(wanted: Any, actual: Any) -> bool:
    """A form's numbers are text, and one recipient may be sent as a list of one."""
    return wanted == actual or [wanted] == actual or (actual is not None and str(wanted) == str(actual))
