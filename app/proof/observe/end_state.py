"""The current values that a trial leaves behind, without the history of how it got there."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from app.proof.observe.model import Effect, label, shown, state
from app.proof.observe.normalise import NOW


@dataclass(frozen=True)
class Value:
    place: str
    value: Any
    """For a number that was there before, how far it moved."""
    text: str
    was: str = "absent"


def end_state(effects: Iterable[Effect], *, inner_sizes: bool = False) -> dict[str, Value]:
    """By label. A collection that gained several records is history, so only its size is kept.

    `inner_sizes` adds the length of each list inside a single new record.
    """
    values: dict[str, Value] = {}
    records: dict[str, list[Effect]] = defaultdict(list)
    for effect in state(effects):
        if effect.kind == "added":
            records[effect.place].append(effect)
        elif effect.kind == "removed":
            values[f"removed from {label(effect.place)}"] = Value(effect.place, True, "yes")
        elif _is_current(effect.value):
            values[label(effect.place)] = Value(
                effect.place, effect.delta or effect.value, shown(effect.value), shown(effect.was)
            )
    for place, added in records.items():
        values[size_of(place)] = Value(place, len(added), str(len(added)))
        for name, value in added[0].fields.items() if len(added) == 1 else ():
            if "[" not in name and _is_current(value):
                values[f"{label(place)}.{name}".rstrip(".")] = Value(place, value, shown(value))
            elif inner_sizes and (member := re.match(r"([^\[]+)\[(\d+)\]", name)):
                inner, size = f"{place}.{member[1]}[*]", int(member[2]) + 1
                values[size_of(inner)] = Value(inner, size, str(size))
    return values


def size_of(place: str) -> str:
    return f"records in {label(place)}"


def _is_current(value: Any) -> bool:
    return not (isinstance(value, str) and (value == NOW or "‹id›" in value))
