"""Turns a manifest's flows into journeys, and runs its own checks."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any
from urllib.parse import parse_qsl

from app import providers
from app.errors import BadInput
from app.proof.classes import DECLARED
from app.proof.explore.perform import NotDriven
from app.proof.explore.stories import OF_A_PAYMENT, OF_A_SUBSCRIPTION
from app.proof.explore.walk import Walk
from app.proof.history.steps import opening
from app.proof.laws.ruling import Ruling
from app.proof.manifest import DeclaredCheck, DeclaredStep, Expectation, Manifest
from app.proof.plan import Action, Buy, Call, Happening, Journey, Occur, Own, Ref, Seed, Story, Text
from app.proof.ports import Route
from app.proof.tree import RunningTree
from app.proof.twins import decoded
from app.twin.stories import Payments, StoryError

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
_LATER = (Story.RECOVER, Story.RESUME, Story.END_TRIAL, Story.REMOVE_ITEM)
STORIES = (Story.PAY, *OF_A_SUBSCRIPTION, *_LATER, *OF_A_PAYMENT)
FIRST_ID = 100_000
_VARIABLE = re.compile(r"\$\{([\w.]+)\}")


class Compiler:
    def __init__(self, tree: RunningTree) -> None:
        self._tree = tree
        self._ids = count(FIRST_ID)
        self._saved: dict[str, Ref] = {}

    def journey(self, name: str | None, steps: list[DeclaredStep], read_backs: list[str]) -> Journey:
        self._saved = {}
        journey = Journey(name or "", ())
        journey.actions = tuple(self._action(step) for step in steps)
        journey.name = name or journey.actions[-1].name
        journey.again_from = len(steps) - 1
        journey.reads = [self._call(DeclaredStep(request=line)) for line in read_backs]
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

    def _action(self, step: DeclaredStep) -> Action:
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
            action = Occur(next(self._ids), self._happening(step.story or ""))
        for name, path in step.save.items():
            self._saved[name] = Ref(action.id, ("body", *(int(p) if p.isdigit() else p for p in path.split("."))))
        return action

    def _call(self, step: DeclaredStep) -> Call:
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

    def _happening(self, name: str) -> Happening:
        known = {str(story): story for story in STORIES}
        if name not in known:
            raise BadInput(cause=f"twinproof.yaml has no story {name!r}.", next_step=f"Use one of: {', '.join(known)}.")
        return Happening(self._tree.provider_with(Payments) or "stripe", known[name])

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


def declared_checks(tree: RunningTree, manifest: Manifest) -> list[tuple[Journey, DeclaredCheck, Compiler]]:
    compilers = [Compiler(tree) for _ in manifest.checks]
    journeys = [
        each.journey(check.name, check.steps, []) for each, check in zip(compilers, manifest.checks, strict=True)
    ]
    for journey in journeys:
        journey.other_price = next(iter(tree.variables.prices[1:]), None)
    return list(zip(journeys, manifest.checks, compilers, strict=True))


def run_check(tree: RunningTree, journey: Journey, check: DeclaredCheck, compiler: Compiler) -> Ruling:
    history = opening(journey)
    try:
        walk = Walk(tree, journey).set_up(journey.actions[:-1] if journey.target else None)
        if journey.target:
            walk.act(journey.target)
    except (NotDriven, StoryError) as error:
        return Ruling(DECLARED, history, "idle", f"{check.name}: {error}.")
    figures, wrong = {}, []
    for expectation in check.expect:
        for name, actual, wanted in _readings(walk, compiler, expectation):
            figures[name] = str(actual)
            if not (actual if wanted is ... else _equal(wanted, actual)):
                wrong.append(f"{name} is {actual}, not {'at least 1' if wanted is ... else wanted}")
    detail = f"{check.name}: {'; '.join(wrong) or 'every expectation is met'}."
    return Ruling(DECLARED, history, "violated" if wrong else "held", detail, figures=figures)


def _readings(walk: Walk, compiler: Compiler, expect: Expectation) -> Iterator[tuple[str, Any, Any]]:
    """Each figure's name, its value, and the value expected."""
    response, fill = walk.steps[-1].response, walk.performer.fill
    if expect.status is not None:
        yield "status", response.status, expect.status
    for path, wanted in fill(compiler.template(expect.body or {})).items():
        yield path, _at(decoded(response.body, ""), path), wanted
    where = fill(compiler.template(expect.where))

    def matching(records: list[Any]) -> int:
        return sum(all(_equal(wanted, _at(record, path)) for path, wanted in where.items()) for record in records)

    wanted = ... if expect.count is None else expect.count
    if expect.calls:
        calls = [call for step in walk.steps for call in step.calls if call.changed or call.kind != "write"]
        yield f"calls of {expect.calls}", matching([c.params for c in calls if c.operation == expect.calls]), wanted
    if expect.table:
        rows = [row for table in walk.tree.app.tables() if table.name == expect.table for row in table.rows]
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
