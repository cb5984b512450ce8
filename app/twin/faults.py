"""Faults that can be armed on a twin, and the count of calls that decides when each one hits."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase

from app.errors import BadInput
from app.twin.objects import Json

RATE_LIMITS = ("rate_limited", "rate_limited_quietly")
OF_THE_CALLER = ("auth_failure", "forbidden", "rejected")
"""They blame the call's key or input, so a call that has neither never meets them."""
BEFORE_THE_WORK = ("server_error", "unavailable", *OF_THE_CALLER, *RATE_LIMITS, "refused", "timeout")
AFTER_THE_WORK = ("delay", "lost_response", "commit_then_error")
WEBHOOK_KINDS = (
    "webhook_repeated",
    "webhook_reordered",
    "webhook_delayed",
    "webhook_dropped",
    "webhook_unacknowledged",
)
KINDS = (*BEFORE_THE_WORK, *AFTER_THE_WORK, "declined", *WEBHOOK_KINDS)


@dataclass(frozen=True, slots=True)
class Fault:
    kind: str
    operation: str = "*"
    """A glob over operation names, or `read`, `list` or `write`. For a webhook fault, a glob over event types."""
    occurrence: int = 1
    """The first matching call that it hits, counted from when it was armed."""
    times: int | None = 1
    """How many calls in a row it hits. None is until it is disarmed."""
    seconds: float = 0.0
    """The length of a delay, a timeout or a rate limit. A rate limit with a length ignores `times`."""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise BadInput(cause=f"There is no fault {self.kind!r}.", next_step=f"Use one of: {', '.join(KINDS)}.")
        if self.occurrence < 1 or (self.times is not None and self.times < 1) or not 0 <= self.seconds < 1e9:
            raise BadInput(
                cause=f"The fault {self.kind!r} has a count or a length out of range.",
                next_step="Give `occurrence` and `times` from 1 up, and `seconds` from 0 up.",
            )


@dataclass(frozen=True, slots=True)
class Hit:
    kind: str
    seconds: float
    """For a rate limit, what is left of it."""


def arm(state: Json, fault: Fault) -> None:
    state["faults"] = [*state.get("faults", ()), {"fault": asdict(fault), "seen": 0, "until": None}]


def listed(state: Json, clock: float, *, spent: bool) -> list[Fault]:
    return [Fault(**entry["fault"]) for entry in state.get("faults", ()) if _is_spent(entry, clock) == spent]


def _is_spent(entry: Json, clock: float) -> bool:
    fault = entry["fault"]
    if fault["kind"] in RATE_LIMITS and fault["seconds"]:
        return entry["until"] is not None and entry["until"] <= clock
    return fault["times"] is not None and entry["seen"] >= fault["occurrence"] + fault["times"] - 1


def hit(state: Json, clock: float, kinds: Collection[str], names: Collection[str]) -> Hit | None:
    """Count one call against every matching fault, and return the first that hits it."""
    first = None
    for entry in state.get("faults", ()):
        fault = entry["fault"]
        if fault["kind"] not in kinds or not any(fnmatchcase(name, fault["operation"]) for name in names):
            continue
        entry["seen"] += 1
        number = entry["seen"] - fault["occurrence"]
        if number < 0:
            continue
        seconds = fault["seconds"]
        if fault["kind"] in RATE_LIMITS and seconds:
            if entry["until"] is None:
                entry["until"] = clock + seconds
            seconds = round(entry["until"] - clock, 6)
            hits = seconds > 0
        else:
            hits = fault["times"] is None or number < fault["times"]
        if hits and first is None:
            first = Hit(fault["kind"], seconds)
    return first
