"""What a law says of one history on one tree."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal

from app.proof.history.play import Play, Plays
from app.proof.history.steps import History
from app.proof.observe.places import SHOWN, Facts, Place, Where, foremost, shown, values_at
from app.proof.observe.telemetry import is_telemetry

_NO_SUCH_TABLE = re.compile(
    r"(?i)no such table|(relation|table) \S+ does ?n[o']t exist|could not find the (table|function)"
)
OWN_KINDS = ALLOWANCE, LINK, PERIOD, FORGERY, REPEAT, PRIMARY, REFUSED, TAKEN, TOTAL = (
    "allowance",
    "link",
    "period end",
    "forgery",
    "repeat",
    "primary address",
    "refused",
    "taken",
    "total",
)
"""Forms that right apps show too, and that say nothing of the other forms of their class."""


class Weight(Enum):
    SURE = auto()
    """No correct app does it."""
    QUESTION = auto()
    """It may be deliberate. It counts when the bug text complains of it, or when the other tree does better."""
    IF_ASKED = auto()
    """It counts only when the bug text complains of it."""
    IF_NEW = auto()
    """It counts only when the old tree did better."""


@dataclass(frozen=True)
class Ruling:
    pattern: str
    """A class id."""
    history: History
    state: Literal["held", "violated", "idle"]
    """`idle` did nothing wrong, but neither had the genuine path any effect."""
    detail: str
    weight: Weight = Weight.SURE
    topic: str = ""
    """Which form of its class, where a bug text can ask for one."""
    places: frozenset[Place] = frozenset()
    """Where the fault shows, or would."""
    figures: dict[str, str] = field(default_factory=dict, compare=False)
    triggers: frozenset[str] = frozenset()
    """Event types or routes that bring the same fault into other histories."""
    takes_all_triggers: bool = False
    taints_all: bool = False
    """Nothing that the app does from here on is behaviour to keep."""
    expected: Facts = field(default_factory=dict, compare=False)
    """What a repair has to make of this history, where the law can tell."""
    said: str = field(default="", compare=False)
    """The app's own words as it failed, which a bug report may quote."""
    raised: str = field(default="", compare=False)
    """The message of the exception behind it."""
    surplus: frozenset[Place] = frozenset()
    """Where the customer has more than a payment gives, which may be all that tells her from one who has paid."""
    database_said: str = field(default="", compare=False)
    """What it could not find in the last step with a call, which a client may return and not raise."""

    @property
    def is_violated(self) -> bool:
        return self.state == "violated"

    @property
    def lacks_a_table(self) -> bool:
        """By the database's own words, the app failed on a table or a procedure that is not there."""
        return bool(_NO_SUCH_TABLE.search(self.raised + self.database_said))

    @property
    def key(self) -> tuple[str, History]:
        """The same on both trees."""
        return self.kind, self.history.family

    @property
    def kind(self) -> str:
        return self.topic if self.topic in OWN_KINDS else self.pattern


Law = Callable[[History, Plays], Iterator[Ruling]]


def held(pattern: str, play: Play, detail: str, places: Iterable[Place] = (), topic: str = "") -> Ruling:
    at = frozenset(places)
    return Ruling(pattern, play.history, "held", detail, topic=topic, places=at, figures=_figures(play, at))


def idle(pattern: str, play: Play, topic: str = "") -> Ruling:
    return Ruling(pattern, play.history, "idle", "The genuine path had no effect that could be seen.", topic=topic)


def violated(
    pattern: str,
    play: Play,
    detail: str,
    places: Iterable[Place] = (),
    weight: Weight = Weight.SURE,
    topic: str = "",
    *,
    triggers: Iterable[str] = (),
    taints_all: bool = False,
) -> Ruling:
    at = frozenset(places)
    figures = _figures(play, at)
    calls = next((done.calls for done in reversed(play.done) if done.calls), [])
    refused = (call for call in calls if call.source == "database" and call.response.status == 404)
    return Ruling(
        pattern,
        play.history,
        "violated",
        detail,
        Weight.IF_ASKED if at and all(map(is_telemetry, at)) else weight,
        topic,
        at,
        figures,
        frozenset(triggers),
        taints_all=taints_all,
        database_said=" ".join(call.response.body[:300].decode(errors="replace") for call in refused),
    )


def telling(places: Iterable[Place]) -> list[Place]:
    """The outside where it shows anything, else what is stored."""
    every = list(places)
    return [place for place in every if place.where in SHOWN] or [p for p in every if p.where is Where.STORE]


def sure_if(condition: object) -> Weight:
    return Weight.SURE if condition else Weight.QUESTION


def _figures(play: Play, places: frozenset[Place]) -> dict[str, str]:
    return {place.label: shown(values_at(play.facts, place)) for place in foremost(places)[:4]}
