"""Syntax-aware rewrites."""

from collections.abc import Iterator, Sequence

from app.analysis.rewrites.candidate import Candidate
from app.analysis.rules.suspicion import Suspicion


def strategies() -> dict[str, str]:
    return {}


def candidates(suspicions: Sequence[Suspicion], strategy: str | None = None) -> Iterator[Candidate]:
    yield from ()
