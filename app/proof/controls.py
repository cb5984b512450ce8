"""Checks that the new tree still does what the old one did when nothing went wrong."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from app.proof.baselines import Baseline, Sample
from app.proof.explore.perform import refusal, worked
from app.proof.observe.compare import blur, common, gap, same_content
from app.proof.observe.model import Effect, describe, label
from app.proof.report import Control
from app.proof.tree import RunningTree


@dataclass
class Comparison:
    title: str
    journey: str
    kept: list[Effect]
    failure: str | None = None
    missing: list[Effect] = field(default_factory=list)
    extra: list[Effect] = field(default_factory=list)
    instead: list[Effect] = field(default_factory=list)

    def control(self, excuses: Collection[tuple[str, str]], *, any_values: bool = False) -> Control:
        """`excuses` are the places at which a fault showed. With `any_values`, an effect only has to happen."""
        if self.failure:
            return Control(title=self.title, intact=False, detail=f"After the diff, {self.failure}.")
        excused = {place for journey, place in excuses if journey == self.journey}
        places = {effect.place for effect in self.instead}
        if any_values:
            excused |= places & {effect.place for effect in self.missing}

        def counts(effect: Effect) -> bool:
            # A message that quotes a corrected figure changes with it.
            return effect.place not in excused and not (excused and effect.kind == "sent" and effect.place in places)

        if missing := [effect for effect in self.missing if counts(effect)]:
            instead = [effect for effect in self.instead if effect.place == missing[0].place]
            was, now = (missing[0].text, instead[0].text) if instead else (describe(missing), "that no longer happens")
            return Control(title=self.title, intact=False, detail=f"Before the diff: {was}. After it: {now}.")
        if extra := [effect for effect in self.extra if counts(effect)]:
            return Control(title=self.title, intact=False, detail=f"After the diff there is also: {describe(extra)}.")
        kept = [effect for effect in self.kept if effect.place not in excused and effect.source != "response"]
        detail = f"On both trees: {describe(kept)}." if kept else "It works on both trees."
        return Control(title=self.title, intact=True, detail=detail)


def compare_baselines(before: RunningTree, after: RunningTree, done: dict[str, Comparison]) -> None:
    """Adds to `done` the baselines that it doesn't hold yet."""
    for key, old in before.baselines.items():
        if key in done or old.sample.failure or not (old.sample.effects or not old.sample.steps):
            continue
        if (new := after.baselines.get(key)) is None:
            continue
        failure = new.sample.failure or _refused(old.sample, new.sample)
        if not failure and key == old.journey:
            failure = _only_once(old, new)
        if failure:
            done[key] = Comparison(old.title, old.journey, [], failure)
        else:
            done[key] = _compare(old, new.sample, before, after)


def routes_kept(before: RunningTree, after: RunningTree) -> Iterator[Control]:
    """A route that no trial reaches can at least be seen to exist."""

    def shapes(tree: RunningTree) -> dict[str, str]:
        return {re.sub(r"\{.*?\}", "{}", route.name): route.name for route in tree.routes}

    now = shapes(after)
    if gone := [name for shape, name in shapes(before).items() if shape not in now]:
        yield Control(title="Every route is still there", intact=False, detail=f"The diff removes {', '.join(gone)}.")


def _only_once(old: Baseline, new: Baseline) -> str | None:
    """What the next customer's request no longer does."""
    if old.next.failure or new.next.failure:
        return None if old.next.failure else f"for the next customer {new.next.failure}"
    undone = {effect.place for effect in old.next.effects} - {effect.place for effect in new.next.effects}
    owed = [effect for effect in new.sample.effects if effect.place in undone]
    return f"this happens only for the first customer: {describe(owed)}" if owed else None


def _refused(old: Sample, new: Sample) -> str | None:
    accepted = {step.title for step in old.steps if worked(step.response) and step.effects}
    refused = (step for step in new.steps if step.title in accepted and not worked(step.response))
    return next((f'"{step.title}" is answered {refusal(step.response)}' for step in refused), None)


def _compare(old: Baseline, new: Sample, before: RunningTree, after: RunningTree) -> Comparison:
    def against(expected: list[Effect]) -> Comparison:
        difference = gap(expected, new.effects)
        places = {effect.place for effect in expected}
        moved = [effect for effect in difference.extra if effect.place not in places]
        missing = [effect for effect in difference.missing if not _accounted_for(effect, moved, new, before, after)]
        extra = [effect for effect in difference.doubled if effect.place in places and not effect.marker]
        extra += _on_others(old.sample, new) + _on_more_records(expected, difference.extra)
        return Comparison(old.title, old.journey, old.sample.effects, None, missing, extra, difference.extra)

    comparison = against(old.sample.effects)
    if comparison.missing or comparison.extra:
        comparison = against(blur(old.sample.effects, old.again.effects))
    if comparison.missing and old.sample.once != old.sample.effects:
        once = against(blur(old.sample.once, old.again.once))
        comparison = comparison if once.missing else once
    return comparison


def _accounted_for(effect: Effect, moved: list[Effect], new: Sample, before: RunningTree, after: RunningTree) -> bool:
    """Whether a stored effect has only been renamed, or was the app's note of what it has seen."""
    if effect.source in ("read-back", "response") or effect.kind == "sent":
        return False
    if effect.place in after.noise:
        return True
    names = set(re.findall(r"[A-Za-z_]\w*", label(effect.place)))
    gone = bool(names & (before.survey.source.names - after.survey.source.names)) or _module_moved(effect, after)
    gone |= any(_same_variable(effect, other) for other in moved)
    if effect.marker:
        return gone or any(seen.place == effect.place for step in new.steps for seen in step.seen)
    stored = [other for other in moved if other.source not in ("read-back", "response")]
    return gone and any(same_content(effect, other) or _holds(other, effect) for other in stored)


def _module_moved(effect: Effect, after: RunningTree) -> bool:
    module = effect.place.partition(".")[0].rpartition("/")[2]
    return effect.source == "memory" and not any(module in file.path for file in after.survey.source.files)


def _same_variable(one: Effect, other: Effect) -> bool:
    """An object that several modules import is named after the first that is met, which a diff can change."""
    return one.source == other.source == "memory" and one.place.rpartition(".")[2] == other.place.rpartition(".")[2]


def _holds(record: Effect, change: Effect) -> bool:
    return change.kind == "changed" and record.kind == "added" and change.value in record.fields.values()


def _on_more_records(expected: list[Effect], extra: list[Effect]) -> list[Effect]:
    """A change that the old tree made too, made to further records."""
    changes = [e for e in extra if e.kind == "changed" and not e.delta and e.source != "read-back" and "[*]" in e.place]
    return common(expected, changes)


def _on_others(old: Sample, new: Sample) -> list[Effect]:
    """Changes to other customers' records that the old tree did not make."""

    def foreign(sample: Sample) -> list[Effect]:
        seen = (effect for step in sample.steps for effect in step.seen)
        return [effect for effect in seen if effect.business and effect.whose == "other" and effect.kind == "changed"]

    known = {effect.place for effect in foreign(old)}
    own = {effect.place for effect in (*old.effects, *new.effects)}
    return [effect for effect in foreign(new) if effect.place in own - known]
