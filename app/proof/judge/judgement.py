"""What the judge answers, and the words that its reasons share."""

from dataclasses import dataclass, field

from app.proof.history.words import tell_history
from app.proof.judge.differences import Change
from app.proof.laws.ruling import Ruling
from app.proof.report import Verdict

FINISH_THE_DRAFT = "Finish the draft twinproof.yaml, save it in the app's folder, and run this again."


@dataclass
class Judgement:
    verdict: Verdict
    pattern: str | None
    reason: str
    next_step: str = ""
    before: Ruling | None = None
    after: Ruling | None = None
    """The two sides of the history that shows it best."""
    change: Change | None = None
    """The change that it is about."""
    changes: list[Change] = field(default_factory=list)
    repairs: list[Ruling] = field(default_factory=list)
    """Those that account for a difference."""
    broken: Ruling | None = None
    lacks_lines: bool = False
    """Only unexamined lines keep it from green."""


def how_to_prove(pattern: str, topic: str = "") -> str:
    form = f" ({topic})" if topic else ""
    return f"The diff repairs {pattern}{form}. If that is the bug, prove it with --scenario {pattern}."


def told(ruling: Ruling) -> str:
    return f"{tell_history(ruling.history)} {ruling.detail}"


def told_change(change: Change) -> str:
    return (
        f"{tell_history(change.history)} {change.text.removeprefix(change.history.journey.name + ': ')}."
        if change.history
        else f"{change.text}."
    )
