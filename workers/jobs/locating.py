"""Finds the line behind a reproduced fault."""

from collections.abc import Sequence

from app.analysis.rules.suspicion import Suspicion
from app.proof.probes import Outcome
from workers.jobs.bench import Side


def stack_of(side: Side, outcome: Outcome) -> list[str]:
    return []


def best_place(suspicions: Sequence[Suspicion], topic: str, stack: Sequence[str]) -> Suspicion | None:
    return max(suspicions, key=lambda each: each.weight, default=None)
