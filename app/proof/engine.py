"""A proof: both trees measured alike, compared, and judged."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from app.proof.baselines import record_baselines
from app.proof.classes import failure_classes
from app.proof.controls import Comparison, compare_baselines, routes_kept
from app.proof.declared import DECLARED
from app.proof.manifest import Manifest
from app.proof.measure import make_plan, on_each, rerun_lucky, run_classes
from app.proof.plan import Plan
from app.proof.present import class_result
from app.proof.report import Control, Report
from app.proof.results import Measured
from app.proof.tree import RunningTree
from app.proof.verdict import Evidence, Question, judge

_DECLARED_TEXT = ("The author's own check", "The expectations that twinproof.yaml declares are met.")


@dataclass(frozen=True)
class Brief:
    """What a proof is asked, and the words that it answers in."""

    question: Question
    texts: Mapping[str, tuple[str, str]]
    """Each class's title and invariant."""
    topics: Mapping[str, set[str]]
    manifest: Manifest
    every_class: bool = False


def prove(before: RunningTree, after: RunningTree, brief: Brief, phase: Callable[[str, str], None]) -> Report:
    trees = [before, after]
    phase("drive", "Learning how to use the app")
    focus = set(failure_classes()) if brief.question.open_ended else set(brief.question.scores)
    plan = make_plan(trees, brief.manifest, focus)
    phase(
        "measure", f"Injecting faults into {_count(len(plan.journeys) or len(plan.scenes), 'flow')}, before and after"
    )
    on_each(trees, lambda tree: None if tree.results else record_baselines(tree))
    comparisons: dict[str, Comparison] = {}
    compare_baselines(before, after, comparisons)

    def measure(only: set[str] | None) -> tuple[dict[str, Measured], list[Control]]:
        on_each(trees, lambda tree: run_classes(tree, brief.manifest, focus, only))
        _even_out_races(before, after)
        compare_baselines(before, after, comparisons)
        old, new = before.results, after.results
        topics = {name: brief.topics.get(name, set()) if name in focus else set() for name in new}
        classes = {name: Measured(name, old[name], new[name], topics[name]) for name in new}
        return classes, [*_controls(classes, comparisons, focus), *routes_kept(before, after)]

    # A broken control settles the verdict, so the other classes run only if it turns out to be excused.
    broken = not brief.every_class and not all(comparison.control(()).intact for comparison in comparisons.values())
    if broken:
        classes, controls = measure(focus | {name for name, each in failure_classes().items() if each.excuses})
    if not broken or all(control.intact for control in controls):
        classes, controls = measure(None)
    phase("judge", "Comparing the two trees")
    evidence = Evidence(classes, controls, list(blind_spots(trees)), obstacle(plan, before))
    judgement = judge(brief.question, evidence)
    if judgement.pattern in classes:
        classes[judgement.pattern].controls = sorted(controls, key=lambda control: control.intact)
    shown = [m for m in classes.values() if m.before or m.after or m.pattern == judgement.pattern]
    return Report(
        verdict=judgement.verdict,
        reason=judgement.reason,
        next_step=judgement.next_step,
        pattern=judgement.pattern,
        classes=[
            class_result(m, *brief.texts.get(m.pattern, _DECLARED_TEXT), in_full=m.pattern == judgement.pattern)
            for m in shown
        ],
        controls=sorted(controls, key=lambda control: control.intact),
        findings=list(_findings(classes, judgement.pattern)),
        not_checked=list(dict.fromkeys(not_checked(trees, classes))),
    )


def examine(tree: RunningTree, manifest: Manifest, phase: Callable[[str, str], None]) -> dict[str, Measured]:
    """Every class on one tree, with all its forms. The tree stands on both sides of each result. Raises TreeFailed."""
    phase("drive", "Learning how to use the app")
    plan = make_plan([tree], manifest)
    phase("measure", f"Injecting faults into {_count(len(plan.journeys) or len(plan.scenes), 'flow')}")
    on_each([tree], lambda tree: None if tree.results else record_baselines(tree))
    on_each([tree], lambda tree: run_classes(tree, manifest, set(failure_classes())))
    return {name: Measured(name, probes, probes) for name, probes in tree.results.items()}


def _even_out_races(before: RunningTree, after: RunningTree) -> None:
    for name, failure_class in failure_classes().items():
        if failure_class.racy and name in after.results:
            caught = {probe.key for probe in after.results[name] if probe.violated}
            rerun_lucky(before, [probe for probe in before.results[name] if probe.key in caught])


def _controls(
    classes: Mapping[str, Measured], comparisons: Mapping[str, Comparison], focus: set[str]
) -> Iterator[Control]:
    # A bug of the author's own, such as a wrong tax, is a wrong value. That proof is never green.
    built_in = any(classes[name].state_before == "violated" for name in focus)
    declared = DECLARED in classes and classes[DECLARED].flipped and not built_in
    excuses = {
        excuse
        for measured in classes.values()
        for key in measured.violations(measured.before)
        for excuse in measured.before[key].excuses
    }
    yield from (comparison.control(excuses, any_values=declared) for comparison in comparisons.values())
    for name, measured in classes.items():
        if name != DECLARED and (own := failure_classes()[name].controls):
            yield from own(measured.old, measured.new)


def _findings(classes: Mapping[str, Measured], target: str | None) -> Iterator[str]:
    for name, measured in classes.items():
        regressions = measured.regressions(classes.get(target or ""))
        others = [key for key in measured.violations(measured.after) if key not in regressions]
        if keys := [key for key in others if name != target or key not in measured.deciding]:
            yield f"{name}: {measured.after[keys[0]].detail}"


def blind_spots(trees: Sequence[RunningTree]) -> Iterator[str]:
    for tree in trees:
        yield from sorted(tree.gaps)
        yield from (f"it tried to reach {address}, which has no twin" for address in sorted(tree.twins.unreached))


def obstacle(plan: Plan, tree: RunningTree) -> str:
    if not tree.survey.providers:
        return "The app uses no provider that Twinproof has a twin of."
    if not tree.routes:
        return "None of the app's routes could be read."
    if plan.obstacles:
        return "The driver got no further than this: " + "; ".join(
            f"{name} answered {why}" for name, why in list(plan.obstacles.items())[:3]
        )
    if failure := next((each.sample.failure for each in tree.baselines.values() if each.sample.failure), None):
        return f"A flow that worked once could not be repeated: {failure}"
    if tree.troubles:
        return f"The obstacle: {tree.troubles[0]}."
    if not plan.hooks:
        return "No route that takes webhooks was found, and no other flow that this applies to."
    return "No flow that this applies to had an effect that could be seen."


def not_checked(trees: Sequence[RunningTree], classes: Mapping[str, Measured]) -> Iterator[str]:
    plan, last = trees[0].plan, trees[-1]
    yield from (f"{name} could not be driven: {why}" for name, why in plan.obstacles.items())
    yield from plan.notes
    yield from (caveat for tree in trees for caveat in tree.caveats)
    yield from last.project.stack.notes
    yield from (f"Unseen: {spot}." for spot in blind_spots(trees))
    if hosts := sorted({call.dependency for call in last.twins.calls if call.source == "outbound"}):
        yield f"Calls to {', '.join(hosts)} were recorded and answered with a plain 200; there is no twin of them."
    if added := {route.name for route in last.routes} - {route.name for route in trees[0].routes}:
        yield f"Routes that the diff adds have no earlier behaviour to compare with: {', '.join(sorted(added))}."
    for measured in classes.values():
        open_questions = [
            key for key, outcome in measured.after.items() if outcome.state == "unmeasured" and outcome.detail
        ]
        yield from (f"{measured.probes[key].title}: {measured.after[key].detail}" for key in open_questions)
    if skipped := [name for name in failure_classes() if name not in classes]:
        yield f"A control is broken, so these were not run: {', '.join(skipped)}."
    if idle := [name for name, measured in classes.items() if not measured.before and not measured.after]:
        yield f"No flow was found that these apply to: {', '.join(idle)}."


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")
