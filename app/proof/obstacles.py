"""What kept a proof from seeing or driving the app, in words."""

from collections.abc import Iterator, Sequence

from app.proof.explore import vocabulary
from app.proof.explore.hooks import is_about_calls
from app.proof.explore.perform import NO_SESSION, refusal
from app.proof.explore.routes import calls_out
from app.proof.tree import RunningTree


def blind_spots(trees: Sequence[RunningTree]) -> Iterator[str]:
    for tree in trees:
        yield from sorted(tree.gaps)
        yield from (f"it tried to reach {address}, which has no twin" for address in sorted(tree.twins.unreached))


def obstacle(tree: RunningTree) -> str:
    plan = tree.plan
    if not tree.survey.providers:
        return "The app uses no provider that Twinproof has a twin of."
    if not tree.routes:
        return "None of the app's routes could be read."
    if not plan.hooks and is_about_calls(tree.survey.source.code):
        return "The app's webhooks are about voice calls, which Twilio's twin doesn't model."
    if plan.obstacles:
        stuck = (f"{name} answered {plan.obstacles[name]}" for name in _in_the_way(tree)[:3])
        return f"The driver got no further than this: {'; '.join(stuck)}"
    if tree.troubles:
        return f"The obstacle: {tree.troubles[0]}."
    if not plan.hooks:
        return "No route that takes webhooks was found, and no other flow that this applies to."
    refused = (c for c in tree.twins.calls if c.source == "database" and c.kind == "write" and c.response.status >= 400)
    said = next((f" Its database refused {call.operation}: {refusal(call.response)}" for call in refused), "")
    return f"No flow that this applies to had an effect that could be seen.{said}"


def _in_the_way(tree: RunningTree) -> list[str]:
    """The refusing routes that lead to the diff, after the way in if they want a session. Else all that refuse."""
    obstacles = tree.plan.obstacles
    changed = {route.name for route in tree.routes if route.file in tree.watch}
    near = sorted(obstacles.keys() & (tree.plan.near | changed), key=lambda name: (name not in changed, name))
    if not any(obstacles[name].startswith(("401", "403", "30")) for name in near):
        return near or list(obstacles)
    doors = [name for name in obstacles if name not in near and _is_a_way_in(name, obstacles[name])]
    return [*doors[:1], *near]


def _is_a_way_in(name: str, why: str) -> bool:
    last = name.rpartition("/")[2]
    return vocabulary.is_sign_up(last) or (vocabulary.is_sign_in(last) and "token" not in last) or NO_SESSION in why


def changed_and_untried(old: RunningTree, new: RunningTree) -> Iterator[str]:
    """The routes on a provider's path whose code the diff changes, and that were never seen to work.

    Supabase is the app's own database, which every route uses.
    """
    plan, before = new.plan, {route.name: old.code_of(route) for route in old.routes}
    hooks = {f"POST {hook.path}": hook.provider for hook in plan.hooks if hook.provider not in plan.effective}
    for route in (each for each in new.routes if each.name in before and before[each.name] != new.code_of(each)):
        if route.name in hooks:
            yield f"No event of {hooks[route.name]} had an effect at {route.name}"
        elif route.name in plan.obstacles and calls_out(new, route, other_than="supabase"):
            yield f"{route.name} answered {plan.obstacles[route.name]}"


def not_driven(trees: Sequence[RunningTree]) -> Iterator[str]:
    plan, last = trees[-1].plan, trees[-1]
    yield from (f"{name} could not be driven: {why}" for name, why in plan.obstacles.items())
    yield from plan.notes
    if untried := [call.name for call in plan.guarded if call not in plan.tried_with_tokens]:
        yield f"Forged and expired tokens were not sent to {', '.join(untried)}."
    yield from last.project.stack.notes
    yield from (f"Unseen: {spot.rstrip('.')}." for spot in blind_spots(trees))
    yield from (f"Some histories were not judged: {trouble}." for trouble in dict.fromkeys(last.troubles))
    if hosts := sorted({call.dependency for call in last.twins.calls if call.source == "outbound"}):
        yield f"Calls to {', '.join(hosts)} were recorded and given a made-up answer; there is no twin of them."
