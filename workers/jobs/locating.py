"""Finds the line behind a reproduced fault, from the call stack of its effect and from the rules."""

import re
from collections.abc import Iterator, Sequence

from app.proof.history.play import Done, Play
from app.proof.history.steps import Act, Forge
from app.proof.laws.ruling import Ruling
from app.proof.observe.places import Where, by_prominence
from app.proof.ports import Route
from app.proof.tree import RunningTree
from app.repair.rules.suspicion import LIKELY, Suspicion
from app.twin.wire import Request
from workers.jobs.workspace import TreeCopy
from workers.runtime.running import STACKS_VARIABLE, App

_MOST_FRAMES = 8


def record_stacks(side: TreeCopy) -> None:
    """Call it before the tree boots. Proofs run without it."""
    side.variables.env[STACKS_VARIABLE] = STACKS_VARIABLE


def stack_of(side: TreeCopy, play: Play, ruling: Ruling) -> list[str]:
    """Innermost first: where it raised, else where it wrote. What left no stack gets its route's line."""
    steps = [done for done in play.done if done.exchanges]
    failing = [done for done in steps if done.raised and not ruling.places and not play.history.trouble]
    if failing:
        return [f"{raised.file}:{raised.line}" for raised in failing[0].raised[:1]]
    if not steps or side.running is None or not isinstance(side.running.app, App):
        return []
    done = next((each for each in steps if each.troubled), steps[-1])
    files = {file.path for file in side.survey.source.files}
    entry = _entry(side.running, done.exchanges[-1].request)
    known = [(what, [frame for frame in stack if _file(frame) in files]) for what, stack in side.running.app.stacks()]
    for sign in _signs(done, ruling):
        if fitting := [stack for what, stack in known if stack and re.search(sign, what, re.I | re.S)]:
            return min(fitting, key=lambda stack: _distance(entry, stack))[:_MOST_FRAMES]
    return [_branch_for(side, done, entry) or entry] if _file(entry) in files else []


def _branch_for(side: TreeCopy, done: Done, entry: str) -> str:
    """The line of the handler's file that names the step's last event."""
    (file,) = (each for each in side.survey.source.files if each.path == _file(entry))
    kinds = (exchange.event.type for exchange in reversed(done.exchanges) if exchange.event)
    lines = list(enumerate(file.code.split("\n"), 1))
    return next((f"{file.path}:{number}" for kind in kinds for number, line in lines if kind in line), "")


def in_reach(side: TreeCopy, play: Play, suspicions: Sequence[Suspicion]) -> list[Suspicion]:
    """Those in a file that the troubled or forged step's route reaches, and not in another route's handler."""
    done = next((each for each in play.done if each.troubled or isinstance(each.step, Forge)), None)
    tree = side.running
    called = [route for each in done.exchanges for route in _routes(tree, each.request)] if done and tree else []
    if not (tree and called):
        return _those_that_ran(side, play, suspicions) or _away_from_her_set_up(side, play, suspicions)
    reached = {file for route in called for file, _ in side.survey.definitions.far_reach(route.source, route.file)}
    reached |= {route.file for route in called} | {file for file, lines in play.last_lines.items() if lines}
    code = "\n".join(map(tree.code_of, called))
    others = [route for route in tree.routes if route.source not in code]
    return [each for each in suspicions if each.file in reached and not any(_is_in(route, each) for route in others)]


def _away_from_her_set_up(side: TreeCopy, play: Play, suspicions: Sequence[Suspicion]) -> list[Suspicion]:
    """A fault that an event brings is not in the handler of a request that only made her a customer."""
    tree, acts = side.running, [done for done in play.done if isinstance(done.step, Act)]
    if not (tree and play.event_types) or isinstance(play.history.last, Act):
        return list(suspicions)
    earlier = [route for done in acts[:-1] for each in done.exchanges for route in _routes(tree, each.request)]
    return [each for each in suspicions if not any(_is_in(route, each) for route in earlier)]


def _is_in(route: Route, each: Suspicion) -> bool:
    return route.file == each.file and route.line < each.line <= route.line + route.source.count("\n")


def _those_that_ran(side: TreeCopy, play: Play, suspicions: Sequence[Suspicion]) -> list[Suspicion]:
    """In the last step of the same happenings, without the disturbance."""
    examination = side.memory.examination
    ran = examination.plays(play.history.clean).last_lines if examination else {}
    return [each for each in suspicions if each.line in ran.get(each.file, ())]


def best_place(suspicions: Sequence[Suspicion], topic: str, stack: Sequence[str]) -> Suspicion | None:
    """The rule's match that explains the fault best. Without one, the stack's own top is the place."""

    def rank(each: Suspicion) -> tuple[bool, bool, int, bool]:
        on_the_stack = _distance(f"{each.file}:{each.line}", stack) <= 10
        return each.weight >= LIKELY, bool(topic) and each.topic == topic, each.weight, on_the_stack

    return max(suspicions, key=rank, default=None)


def _signs(done: Done, ruling: Ruling) -> Iterator[str]:
    """Patterns for how the agents describe the step's effects, most telling first."""
    for place in by_prominence(ruling.places) if not done.troubled else ():
        if place.where is Where.STORE and (name := re.match(r"[\w/-]+", place.path)):
            yield rf"^\s*(insert|update|delete).*\b{re.escape(name[0])}\b|^[^ ]*{re.escape(name[0])}"
    calls = (call for call in done.calls if call.changed or call.source != "database")
    for call in sorted(calls, key=lambda call: not (call.fault or call.changed)):
        fixed_part = re.split(r"/[^/]*(?:\d[^/]*\d|[A-Z])", call.request.path)[0]
        yield "^smtp$" if call.source == "mail" else re.escape(call.request.host + fixed_part)


def _entry(tree: RunningTree, request: Request) -> str:
    return next((f"{route.file}:{max(route.line, 1)}" for route in _routes(tree, request)), ":0")


def _routes(tree: RunningTree, request: Request) -> Iterator[Route]:
    for route in tree.routes:
        shape = re.sub(r"\\\{.*?\\\}", "[^/]+", re.escape(route.path))
        if route.method == request.method and re.fullmatch(shape, request.path):
            yield route


def _file(frame: str) -> str:
    return frame.rpartition(":")[0]


def _distance(place: str, stack: Sequence[str]) -> float:
    lines = (int(frame.rpartition(":")[2]) for frame in stack if _file(frame) == _file(place))
    return min((abs(line - int(place.rpartition(":")[2])) for line in lines), default=float("inf"))
