"""Structural rules: where in the source each failure class may be."""

from dataclasses import dataclass

from app.analysis.rules.suspicion import Suspicion
from app.analysis.source import Source


@dataclass(frozen=True)
class Inspection:
    suspicions: list[Suspicion]
    skipped: dict[str, str]
    files: int


def inspect(source: Source) -> Inspection:
    return Inspection([], dict(source.skipped), len(source.files))
