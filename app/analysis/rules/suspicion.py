"""What a rule says about one place in the source."""

from dataclasses import dataclass, field
from typing import Any

PLACE, LIKELY, SURE = 1, 2, 3
"""A PLACE is only where to look once an experiment has shown the fault. The others are reported by themselves."""


@dataclass(frozen=True)
class Suspicion:
    pattern: str
    rule: str
    file: str
    line: int
    summary: str
    weight: int = LIKELY
    topic: str = ""
    """The form of the class that it is about, where the class has several."""
    parts: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """The syntax that the rule matched, for the rewrites."""
