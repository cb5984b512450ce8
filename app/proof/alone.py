"""One tree under every law, with no other to compare it with."""

import math
import time

from app.proof.engine import Memory, Phase
from app.proof.examination import Examination
from app.proof.history.generate import Generator
from app.proof.history.steps import History
from app.proof.manifest import Manifest
from app.proof.planning import learn
from app.proof.sides import on_each
from app.proof.tree import RunningTree


def examine_alone(
    tree: RunningTree, manifest: Manifest, memory: Memory, phase: Phase, histories: int = 0
) -> Examination:
    """Every law on one tree, with all its forms. Raises TreeFailed."""
    phase("drive", "Learning how to use the app")
    if not (memory.examination and memory.examination.tree is tree):
        learn([tree], manifest)
        memory.examination = Examination(tree)
        on_each([memory.examination], Examination.learn_the_noise)
    side, flows = memory.examination, len(tree.plan.journeys)
    side.plays.tracks_lines = True
    phase("measure", f"Playing histories of {flows} flow{'s' * (flows != 1)}")
    on_each([side], lambda each: play_everything(each, histories, tree.progress.deadline))
    return side


def play_everything(side: Examination, histories: int = 0, deadline: float | None = None) -> None:
    """With a `deadline`, the rarest histories give way to it."""
    generator = Generator([side.plays], None, side.tree.seed)
    side.learn_the_names()
    side.examine(generator.first())
    for source in (generator.calm, generator.disturbed):
        wanted = [each for each in source() if generator.wanted(each, ()) or not each.history.journey.shares_state]
        _play_in_time(side, [each.history for each in sorted(wanted, key=lambda each: each.depth)], deadline)
    side.examine(each.history for each in generator.walks(max(0, histories - len(side.plays.histories))))


def _play_in_time(side: Examination, histories: list[History], deadline: float | None) -> None:
    """In half of the time that is left, so that what they show can still be seen again and told."""
    until = math.inf if deadline is None else (time.monotonic() + deadline) / 2
    for position, history in enumerate(histories):
        if time.monotonic() > until:
            left = len(histories) - position
            side.tree.plan.notes.append(f"{left} rarer histories were left out for time. A longer timeout plays them.")
            return
        side.examine([history])
