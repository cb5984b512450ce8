"""Learns one plan that drives both trees."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from app import providers
from app.proof.declared import declared_journeys
from app.proof.explore.hooks import find_hooks
from app.proof.explore.planner import Planner
from app.proof.explore.routes import Changed
from app.proof.manifest import Manifest
from app.proof.plan import Call, Hook, Plan, Subscribed
from app.proof.ports import CannotRun, Route
from app.proof.sides import TreeFailed
from app.proof.tree import RunningTree
from app.twin.stories import StoryError
from app.twin.wire import Request

_SAME_HANDLER, _VERY_SAME = 0.8, 0.95


def renamed_routes(old: RunningTree, new: RunningTree) -> dict[str, Route]:
    """By its old name, each route that the new tree serves elsewhere with much the same handler."""
    gone = [route for route in old.routes if route.name not in {each.name for each in new.routes}]
    come = [route for route in new.routes if route.name not in {each.name for each in old.routes}]

    def likeness(one: Route, other: Route) -> float:
        fits = (one.method == "GET") == (other.method == "GET") and one.path.count("{") == other.path.count("{")
        ratio = SequenceMatcher(None, one.source[:4000], other.source[:4000]).ratio() if fits and one.source else 0
        # Short handlers of one resource are alike whatever they do, so another method takes the very same one.
        return ratio if one.method == other.method or ratio >= _VERY_SAME else 0

    pairs = ((route, max(come, key=lambda other: likeness(route, other))) for route in gone if come)
    return {route.name: other for route, other in pairs if likeness(route, other) >= _SAME_HANDLER}


def newly_locked(old: RunningTree, new: RunningTree) -> Iterator[str]:
    """Of the routes that could not be driven, those that only the new tree turns away at the door."""
    hooks = {f"POST {hook.path}" for hook in new.plan.hooks}
    served = {route.name for route in new.routes} - hooks
    for route in (each for each in old.routes if each.name in new.plan.obstacles and each.name in served):
        path, body = re.sub(r"\{.*?\}", "0", route.path), b"" if route.method == "GET" else b"{}"
        request = Request(route.method, path, headers={"content-type": "application/json"}, body=body)
        with old.lines_uncounted(), new.lines_uncounted():
            before, after = (tree.send(replace(request, base_url=tree.app.origin)).status for tree in (old, new))
        if after in (401, 403) and before not in (0, 401, 403, 429):
            yield f"{route.name} is newly locked: a bare request is answered {before} -> {after}"


def subscriptions(trees: Sequence[RunningTree], manifest: Manifest) -> tuple[list[Hook], Subscribed]:
    for name in manifest.webhooks:
        providers.fingerprint(name)
    hooks = [Hook(name, path, trees[0].survey.source.code, frozenset()) for name, path in manifest.webhooks.items()]
    for tree in trees:
        tree.survey.providers += [name for name in manifest.webhooks if name not in tree.survey.providers]
        known = {(hook.provider, hook.path) for hook in hooks}
        moved = {route.path for route in tree.renamed.values()}
        found = [h for h in find_hooks(tree) if (h.provider, h.path) not in known and h.path not in moved]
        hooks += [replace(hook, added=tree is not trees[0]) for hook in found if hook.provider not in manifest.webhooks]
    named = {h.provider: frozenset().union(*(tree.survey.events(h.provider) for tree in trees)) for h in hooks}
    return hooks, Subscribed([(hook.provider, hook.path, hook.types) for hook in hooks], named)


def learn(trees: Sequence[RunningTree], manifest: Manifest, focus: Changed | None = None) -> Plan:
    """On the first tree. Where the fault keeps the driver from a route or from any webhook, on the next one too."""
    hooks, subscribed = subscriptions(trees, manifest)
    plans = [learn_on(trees[0], hooks, subscribed, manifest, focus)]
    if len(trees) > 1 and (_is_deaf(plans[0], trees[1]) or _is_kept_from_a_change(plans[0], *trees)):
        try:
            plans.append(learn_on(trees[1], hooks, subscribed, manifest, focus))
        except TreeFailed as failure:
            raise TreeFailed(1, failure.error) from failure
    plan = plans[-1] if _gains(plans[-1], plans[0], trees) else plans[0]
    plan.subscribed = subscribed if len(plans) == 1 else None
    for tree in trees:
        tree.plan = plan
    for tree in trees[: len(plans)]:
        _forget_unplayed_handlers(tree)
    return plan


def _forget_unplayed_handlers(tree: RunningTree) -> None:
    """A line that only the driver's own attempts ran has been compared with nothing."""
    tree.lines()
    kept = {f"POST {hook.path}" for hook in tree.plan.hooks} | {call.name for call in tree.plan.tried_with_tokens}
    for each in tree.plan.journeys:
        sequels = (then for _, then in each.sequels)
        kept |= {action.name for action in (*each.actions, *each.uses, *each.reads, *each.returns, *sequels)}
    kept -= tree.plan.obstacles.keys()
    played = {(route.file, route.line) for route in tree.routes if route.name in kept}
    for route in (each for each in tree.routes if (each.file, each.line) not in played and each.file in tree.ran):
        tree.ran[route.file] -= set(range(route.line + 1, route.line + route.source.count("\n") + 1))


def learn_on(
    tree: RunningTree, hooks: list[Hook], subscribed: Subscribed, manifest: Manifest, focus: Changed | None
) -> Plan:
    tree.plan, tree.planned = Plan(hooks=hooks), True
    try:
        tree.renew()
        return Planner(tree, subscribed.named, focus or {}).make(declared_journeys(tree, manifest))
    except CannotRun as error:
        raise TreeFailed(0, error) from error
    except StoryError as error:
        cause = f"No customer could be made at the provider: {error}"
        step = "Check the triggers that run at a sign-up, and that the migrations make the tables that they write to."
        raise TreeFailed(0, CannotRun(cause=cause, next_step=step, app_at_fault=False)) from error


def _is_deaf(plan: Plan, new: RunningTree) -> bool:
    """Whether no event had an effect, or none of a provider whose handler the diff changes."""
    handlers = {route.path: new.code_of(route) for route in new.routes if route.method == "POST"}
    changed = {
        hook.provider for hook in plan.hooks if hook.added or handlers.get(hook.path, hook.source) != hook.source
    }
    return bool(plan.hooks and not plan.effective) or bool(changed - plan.effective)


def _is_kept_from_a_change(plan: Plan, old: RunningTree, new: RunningTree) -> bool:
    theirs = {route.name: route for route in new.routes}
    changed = [r.name for r in old.routes if r.name in theirs and old.code_of(r) != new.code_of(theirs[r.name])]
    # A change that is in no route's own code, such as a setting, may be what any failing route lacked.
    failing = [name for name, why in plan.obstacles.items() if why.startswith(("5", "no answer")) and name in theirs]
    return any(name in plan.obstacles for name in changed or failing)


def _gains(plan: Plan, earlier: Plan, trees: Sequence[RunningTree]) -> bool:
    """A plan learned on the new tree must not hide a route that the diff broke."""
    reached, before = ({a.name for a in each.tour if isinstance(a, Call)} for each in (plan, earlier))
    lost = before - reached
    old, new = ({r.name: tree.code_of(r) for r in tree.routes if r.name in lost} for tree in (trees[0], trees[-1]))

    def was_guessed_wrong(name: str) -> bool:
        """A route that works at last gives the driver other values to try on the rest."""
        return old.get(name) == new.get(name) and plan.obstacles.get(name, "").startswith(("400", "404", "422"))

    is_more = plan.effective > earlier.effective or (plan.effective >= earlier.effective and bool(reached - before))
    return is_more and all(map(was_guessed_wrong, lost))
