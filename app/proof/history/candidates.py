"""A history that may be played, with when it is worth that."""

from dataclasses import dataclass
from enum import IntEnum

from app.proof import classes
from app.proof.history.steps import (
    History,
)

WORKS = (classes.CRASHES, classes.REJECTED)
"""The classes of an event that is not taken."""


class Depth(IntEnum):
    ALWAYS = 0
    IF_TOUCHED = 1
    """Where the diff is, or if its class was asked about."""
    IF_ASKED = 2
    LAST_RESORT = 3
    """Where no other history has shown the fault, or has reached all of the diff."""


@dataclass(frozen=True)
class Candidate:
    history: History
    patterns: tuple[str, ...] = ()
    """The classes that it is made to show."""
    depth: Depth = Depth.ALWAYS
    near: History | None = None
    """The calm history whose last step tells whether the diff is here."""
