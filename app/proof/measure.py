"""Plans how to drive booted trees, and runs every failure class on each."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from app import providers
from app.errors import TwinproofError
from app.proof.classes import failure_classes
from app.proof.declared import DECLARED, declared_journeys, declared_probes
from app.proof.explore.hooks import find_hooks
from app.proof.explore.planner import Planner
from app.proof.manifest import Manifest
from app.proof.plan import Hook, Plan, Subscribed
from app.proof.ports import CannotRun
from app.proof.probes import CUT_SHORT, Outcome, Probe, run_probe
from app.proof.tree import RunningTree

T = TypeVar("T")
U = TypeVar("U")

RACE_RETRIES = 4

_log = logging.getLogger(__name__)


class TreeFailed(Exception):
    """One of the trees stopped working, for good."""

    def __init__(self, side: int, error: CannotRun) -> None:
        super().__init__(str(error))
        self.side, self.error = side, error


def on_each(sides: Sequence[T], work: Callable[[T], U]) -> list[U]:
    """Do the work on all trees at once. When several fail, the earliest tree's failure is the one raised."""
    pool = ThreadPoolExecutor(len(sides))
    results = []
    try:
        for side, future in enumerate([pool.submit(work, each) for each in sides]):
            try:
                results.append(future.result())
            except CannotRun as error:
                raise TreeFailed(side, error) from error
    finally:
        # After a failure or Ctrl-C the others end when their containers close, which the caller does next.
        pool.shutdown(wait=False)
    return results


def make_plan(trees: Sequence[RunningTree], manifest: Manifest, focus: Collection[str] = ()) -> Plan:
    """The first tree's plan stands unless the diff asks for more, and its results unless the `focus` does."""
    first, hooks = trees[0], _hooks(trees, manifest)
    named = {h.provider: frozenset().union(*(tree.survey.events(h.provider) for tree in trees)) for h in hooks}
    subscribed = Subscribed([(hook.provider, hook.path, hook.types) for hook in hooks], named)
    plan = first.plan if first.planned_for == subscribed else _learn(trees, manifest, hooks, subscribed)
    if set(focus) & set(first.results) - first.in_depth:
        on_each([first], RunningTree.start_over)
    for tree in trees:
        tree.plan = plan
    return plan


def _hooks(trees: Sequence[RunningTree], manifest: Manifest) -> list[Hook]:
    for name in manifest.webhooks:
        providers.fingerprint(name)
    hooks = [Hook(name, path, trees[0].survey.source.code, frozenset()) for name, path in manifest.webhooks.items()]
    for tree in trees:
        tree.survey.providers += [name for name in manifest.webhooks if name not in tree.survey.providers]
        known = {(hook.provider, hook.path) for hook in hooks}
        found = [
            h for h in find_hooks(tree) if (h.provider, h.path) not in known and h.provider not in manifest.webhooks
        ]
        hooks += [replace(hook, added=tree is not trees[0]) for hook in found]
    return hooks


def _learn(trees: Sequence[RunningTree], manifest: Manifest, hooks: list[Hook], subscribed: Subscribed) -> Plan:
    """Learn on the first tree. Where no webhook does anything there, the next tree may show what they should do."""
    plans = []
    for side, tree in enumerate(trees):
        tree.plan, tree.planned, tree.planned_for = Plan(hooks=hooks), True, None
        try:
            tree.start_over()
            plans.append(Planner(tree, subscribed.named).make(declared_journeys(tree, manifest)))
        except CannotRun as error:
            raise TreeFailed(side, error) from error
        if plans[-1].effective or not hooks:
            tree.planned_for = subscribed
            break
    return plans[-1] if plans[-1].effective and _keeps_routes(plans[-1], plans[0]) else plans[0]


def _keeps_routes(plan: Plan, earlier: Plan) -> bool:
    """A plan learned on the new tree must not hide a route that the diff broke."""
    return {action.name for action in earlier.tour} <= {action.name for action in plan.tour}


def run_classes(
    tree: RunningTree, manifest: Manifest, focus: Collection[str], only: Collection[str] | None = None
) -> None:
    """Fill `tree.results`. Classes in `focus` get their slow forms too."""
    if manifest.checks and DECLARED not in tree.results:
        tree.results[DECLARED] = _run(tree, declared_probes(manifest, tree))
    for name, failure_class in failure_classes().items():
        if name not in tree.results and (only is None or name in only):
            tree.thorough = name in focus
            tree.results[name] = _run(tree, failure_class.probes(tree))
            tree.in_depth |= {name} & set(focus)


def rerun_lucky(tree: RunningTree, lucky: Iterable[Probe]) -> None:
    """A race that showed on one tree gets more chances to show on the other."""
    for probe in lucky:
        for _ in range(RACE_RETRIES):
            if not probe.violated and (outcome := run_probe(tree, probe)) and outcome.state == "violated":
                probe.outcome = outcome


def _run(tree: RunningTree, probes: Iterable[Probe]) -> list[Probe]:
    done = []
    try:
        for probe in probes:
            probe.outcome = run_probe(tree, probe)
            done.append(probe)
    except TwinproofError:
        raise
    except Exception as error:
        # An app of a shape that this class didn't foresee leaves the class unmeasured, and the others standing.
        _log.debug("a class was cut short", exc_info=True)
        outcome = Outcome("unmeasured", f"Its trials were cut short: {type(error).__name__}: {str(error)[:200]}.")
        done.append(Probe(CUT_SHORT, "The rest of this class", lambda: outcome, outcome=outcome))
    return done
