"""An object's events end in the same state in whichever order they arrive."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from app.proof.baselines import clean, keep_rejoining
from app.proof.explore.walk import Walk
from app.proof.observe.end_state import Value, end_state, size_of
from app.proof.probes import FailureClass, Outcome, Probe, held, violated
from app.proof.scenes import Scene, purchase_of
from app.proof.tree import RunningTree
from app.twin.stories import Subscriptions

# Scenes that happen to one object in turn. The last one's events overtake those of the one before.
_HISTORIES = (
    ("quantity change", "cancellation"),
    ("quantity change", "quantity change"),
    ("plan change", "plan change"),
    ("failed renewal", "cancellation"),
    ("failed renewal", "renewal"),
    ("failed renewal", "recovery"),
    ("payment", "cancellation"),
    ("profile change", "profile change"),
    ("profile change", "deletion"),
    ("delivered", "complained"),
    ("comment", "closing"),
    ("payment",),
    ("delivered",),
    ("failed",),
    ("bounced",),
)
_MOST_HISTORIES = 2


def probes(tree: RunningTree) -> Iterator[Probe]:
    for journey in dict.fromkeys(scene.journey for scene in tree.plan.scenes):
        heard = {scene.name: scene for scene in tree.plan.scenes if scene.journey is journey and scene.heard}
        if failed := heard.get("failed renewal"):
            heard["recovery"] = replace(failed, name="recovery", story=partial(_recover, failed.provider))
        if tree.thorough and "cancellation" in heard:
            keep_rejoining(tree, heard["cancellation"])
        histories = [names for names in _HISTORIES if set(names) <= set(heard)]
        for names in histories[: None if tree.thorough else _MOST_HISTORIES]:
            scenes = [heard[name] for name in names]
            if clean(tree, scenes[-1]).effects or clean(tree, scenes[0]).effects:
                title = f"The events of {' and then '.join(names)} arrive in reverse"
                probe = Probe(f"{journey.name}: {', '.join(names)}", title, partial(_swapped, tree, scenes))
                # With no record yet, a cancellation that comes first is a harder case than a stale update.
                probe.minor = names[0] == "payment"
                yield probe
                if probe.violated and not tree.thorough:
                    return


def _recover(provider: str, trial: Walk) -> None:
    trial.tree.story(provider, Subscriptions).recover(purchase_of(trial))


def _swapped(tree: RunningTree, scenes: Sequence[Scene]) -> Outcome | None:
    in_order = _run(tree, scenes, reverse=False)
    if in_order is None:
        return None
    swapped = _run(tree, scenes, reverse=True)
    if swapped is None:
        return None
    (_, expected), (trial, actual) = in_order, swapped
    wrong = _differences(expected, actual)
    if wrong and (again := _run(tree, scenes, reverse=False)):
        wrong = [name for name in wrong if name not in _differences(expected, again[1])]
    totals = {name: actual[name].text if name in actual else expected[name].was for name in {**expected, **actual}}
    if not wrong:
        return held(trial, "The end state is that of the right order.", totals)
    right = expected[wrong[0]].text if wrong[0] in expected else actual[wrong[0]].was
    return violated(trial, f"{wrong[0]} ended as {totals[wrong[0]]}; in the right order it is {right}.", totals)


def _run(tree: RunningTree, scenes: Sequence[Scene], *, reverse: bool) -> tuple[Walk, dict[str, Value]] | None:
    first = scenes[0]
    trial = Walk(tree, first.journey).begin(first)
    mark = trial.mark()
    batches = [trial.happen(scene) for scene in scenes]
    events = [event for batch in batches for event in batch]
    object_ids = [event.object_id for event in events]
    shared = [n for n, object_id in enumerate(object_ids) if object_ids.count(object_id) > 1]
    if not shared or (len(scenes) > 1 and not {e.object_id for e in batches[0]} & {e.object_id for e in batches[-1]}):
        return None
    if reverse:
        # Events of one step may share a timestamp, so steps are swapped whole where there are several.
        steps = (
            [number for number, batch in enumerate(batches) for _ in batch] if len(scenes) > 1 else range(len(events))
        )
        for object_id in dict.fromkeys(object_ids):
            slots = [n for n in shared if object_ids[n] == object_id]
            swapped = [events[n] for n in sorted(slots, key=lambda n: -steps[n])]
            for slot, event in zip(slots, swapped, strict=True):
                events[slot] = event
    for number, event in enumerate(events):
        late = reverse and number == shared[-1]
        trial.deliver(first.provider, event, f"Deliver the earlier {event.type}" if late else "", injected=late)
    return trial, end_state(trial.since(mark))


def _differences(expected: dict[str, Value], actual: dict[str, Value]) -> list[str]:
    """Skipping a stale event leaves less history, so a record that is missing or one of several doesn't count."""
    wrong = []
    for name in {**expected, **actual}:
        old, new = expected.get(name), actual.get(name)
        size = size_of((old or actual[name]).place)
        counts = [side[size].value if size in side else 0 for side in (expected, actual)]
        if (old and old.value) == (new and new.value) or max(counts) > 1 or counts == [1, 0]:
            continue
        wrong.append(name)
    return sorted(wrong, key=lambda name: not name.startswith("GET"))


CLASS = FailureClass(probes)
