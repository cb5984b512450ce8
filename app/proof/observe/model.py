"""One thing that an app did."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

DURABLE = ("database", "file", "redis")
OUTGOING = ("provider", "outbound", "mail")


@dataclass(frozen=True)
class Effect:
    source: str
    place: str
    """Where, with ids as `*`: `users[*].credits`, or a provider's operation."""
    kind: Literal["added", "removed", "changed", "sent"]
    fields: dict[str, Any]
    """Normalised values. A changed value is under the empty name."""
    text: str
    was: Any = None
    delta: float | None = None
    whose: str = ""
    business: bool = True
    marker: bool = False
    """It holds nothing but ids, so it may be the app's note that it has seen something."""
    noun: str = ""

    @property
    def value(self) -> Any:
        return self.fields.get("")


def business(effects: Iterable[Effect]) -> list[Effect]:
    """The effects that count: no bookkeeping, and nothing about another subject."""
    return [effect for effect in effects if effect.business and effect.whose != "other"]


def state(effects: Iterable[Effect]) -> list[Effect]:
    return [effect for effect in effects if effect.kind != "sent" and effect.source != "response"]


def describe(effects: Iterable[Effect], most: int = 2) -> str:
    counted = Counter(_in_short(effect) for effect in sorted(effects, key=_prominence))
    texts = [text if times == 1 else f"{text}, {times} times" for text, times in counted.items()]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return "; ".join(texts[:most]) + more


def figures(effects: Iterable[Effect]) -> dict[str, str]:
    """Effects counted for a reader: `emails sent: 2`, `users.credits: +200`."""
    counts: Counter[str] = Counter()
    values: dict[str, str] = {}
    for effect in sorted(effects, key=_prominence):
        if effect.kind == "changed":
            values[label(effect.place)] = f"{effect.delta:+g}" if effect.delta else shown(effect.value)
        else:
            name = effect.noun or f"{effect.kind} in {label(effect.place)}"
            counts[name] += 1
            values[name] = str(counts[name])
    return values


def label(place: str) -> str:
    return place.replace("[*]", "").replace(" .", " ").strip()


def shown(value: Any) -> str:
    text = {None: "null", True: "true", False: "false"}[value] if value is None or isinstance(value, bool) else value
    return str(text) if len(str(text)) <= 60 else f"{str(text)[:57]}..."


def _in_short(effect: Effect) -> str:
    return effect.text.partition(" (")[0] if effect.kind == "sent" else effect.text


def _prominence(effect: Effect) -> tuple[bool, bool, bool, bool]:
    return effect.kind != "sent", effect.marker, not effect.delta, effect.source != "read-back"
