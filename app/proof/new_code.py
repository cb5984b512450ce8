"""Holds the routes that only the new tree has to the laws. There is no earlier behaviour to compare them with."""

from dataclasses import replace

from app.proof.alone import play_everything
from app.proof.engine import Comparison
from app.proof.examination import Examination
from app.proof.laws.ruling import Ruling, Weight
from app.proof.planning import learn_on, subscriptions
from app.proof.present import Texts, fault_record
from app.proof.report import FaultRecord


def faults_in_new_routes(comparison: Comparison, texts: Texts) -> list[FaultRecord]:
    old, new = comparison.trees[0], comparison.trees[-1]
    known = {route.name for route in old.routes} | {route.name for route in new.renamed.values()}
    added = {route.name for route in new.routes} - known
    if not added:
        return []
    manifest, seen = comparison.brief.manifest, [each for each in comparison.new.rulings() if each.is_violated]
    hooks, subscribed = subscriptions([new], manifest)
    # Where two routes take a provider's events, the new one gets them.
    hooks = [replace(hook, added=f"POST {hook.path}" not in added) for hook in hooks]
    shared, renamed, new.renamed = new.plan, new.renamed, {}
    try:
        plan = learn_on(new, hooks, subscribed, manifest, comparison.edits.versions)
        providers = {hook.provider for hook in hooks if not hook.added}
        plan.journeys = [
            journey
            for journey in plan.journeys
            if added & {call.name for call in (*journey.actions, *journey.uses, *journey.reads)}
            or providers & {journey.seller, *(what.provider for what in journey.news)}
        ]
        side = Examination(new)
        side.learn_the_noise()
        play_everything(side)

        def is_in_a_new_route(ruling: Ruling) -> bool:
            last = next((done for done in reversed(side.plays(ruling.history).done) if done.exchanges), None)
            asked = {name for e in (last.exchanges if last else ()) for name in (e.title, f"POST {e.request.path}")}
            is_listed = any(
                e.pattern == ruling.pattern
                and (not e.places.isdisjoint(ruling.places) or (not ruling.places and e.triggers == ruling.triggers))
                for e in seen
            )
            return ruling.weight is Weight.SURE and not added.isdisjoint(asked) and not is_listed

        return [
            fault_record(side, comparison.edits, each, "broken", texts)
            for each in side.confirmed_faults(is_in_a_new_route)
        ]
    finally:
        shared.notes += [
            f"{name} is new, and could not be driven: {why}"
            for name, why in new.plan.obstacles.items()
            if name in added
        ]
        new.plan, new.renamed = shared, renamed
