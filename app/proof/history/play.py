"""What came of playing one history on one tree. The laws read nothing else."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from app.proof.explore.walk import Exchange
from app.proof.history.steps import History, Step
from app.proof.observe.places import Facts, Place
from app.proof.ports import Raised
from app.proof.twins import Outcall
from app.twin.stories import Standing

ACCEPTED, REFUSED, FAILED = "accepted", "refused", "failed"
HER_REPLY = "the reply to her message"
_A_RUNTIMES_ERROR = re.compile(
    rb"Assignment to constant variable|Cannot (read|set) propert(y|ies)|Cannot access '\w+' before initialization"
    rb"|Cannot destructure property|\w is not (a function|a constructor|iterable)|Invalid time value"
    rb"|(name '\w+'|\"\w+) is not defined|object (has no attribute|is not (subscriptable|callable))"
    rb"|got an unexpected keyword argument"
)
"""V8's and CPython's own words for a slip in a program."""


@dataclass
class Done:
    """One step as it went."""

    step: Step
    exchanges: list[Exchange] = field(default_factory=list)
    raised: list[Raised] = field(default_factory=list)
    troubled: bool = False
    """The step's trouble was met."""
    is_for_another: bool = False
    """One of its calls named another customer's account at the seller."""
    writes: int = 0
    """Statements that wrote to a database."""
    added: list[int] = field(default_factory=list)
    """Of many numbered things, those that the app took."""
    changes: list[Facts] = field(default_factory=list)
    """What each exchange changed, where that was watched."""

    @property
    def calls(self) -> list[Outcall]:
        return [call for exchange in self.exchanges for call in exchange.calls]

    @property
    def worked(self) -> bool:
        return not self.refusals

    @property
    def refusals(self) -> list[Exchange]:
        """Of an event, only the last attempt counts."""
        last = {exchange.event.id if exchange.event else id(exchange): exchange for exchange in self.exchanges}
        return [exchange for exchange in last.values() if not exchange.worked]

    @property
    def event_types(self) -> frozenset[str]:
        return frozenset(exchange.event.type for exchange in self.exchanges if exchange.event)


@dataclass
class Play:
    history: History
    done: list[Done] = field(default_factory=list)
    facts: Facts = field(default_factory=dict)
    """From its start to its end."""
    earlier: Facts = field(default_factory=dict)
    """From its start to its mark: the last repeat, retry or deploy."""
    since: Facts = field(default_factory=dict)
    """What changed after that mark."""
    shown_before: frozenset[Place] = frozenset()
    """The places that the old tree had, just before a deploy."""
    readings: list[Facts] = field(default_factory=list)
    """The facts after each request that follows a Fill."""
    listed: list[tuple[int, int]] = field(default_factory=list)
    """With each reading, how many objects the provider had gained, and how many of them the app fetched."""
    quoted: frozenset[Place] = frozenset()
    relative: frozenset[Place] = frozenset()
    standings: list[Standing] = field(default_factory=list)
    signs_in_as: str | None = None
    """Her address at the identity provider."""
    other_card: str | None = None
    """The card that she has given the app since the one that she bought with."""
    link: tuple[str, int] | None = None
    """The route behind a link that she was sent, and the status that opening it gave."""
    files_kept: int = 0
    """Of those that she sent, how many the app has stored, shows, fetched or passed on."""
    began: float = 0
    """By the app's clock."""
    stopped: str = ""
    """Why it could not be played to its end."""
    doubts: list[str] = field(default_factory=list)
    """What makes it unsafe to judge by."""
    lines: Mapping[str, frozenset[int]] = field(default_factory=dict)
    last_lines: Mapping[str, frozenset[int]] = field(default_factory=dict)
    """The watched lines that ran in its last step."""

    @property
    def is_sound(self) -> bool:
        return not self.stopped and not self.doubts

    @property
    def exchanges(self) -> Iterator[Exchange]:
        return (exchange for done in self.done for exchange in done.exchanges)

    @property
    def event_types(self) -> frozenset[str]:
        return frozenset().union(*(done.event_types for done in self.done))


Plays = Callable[[History], Play]


def outcome_of(exchange: Exchange) -> str:
    """A handler that answers 400 for whatever it catches has still failed."""
    if exchange.worked:
        return ACCEPTED
    response = exchange.response
    return REFUSED if 0 < response.status < 500 and not _A_RUNTIMES_ERROR.search(response.body[:2000]) else FAILED
