"""Facts: what was seen of one customer, as values by place, and how two sets of them differ."""

import re
from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

MANY = "[*]"
_A_FEW = 4
UNSTEADY = ("‹unsteady›",)
"""The values of a place that differs from play to play in no way that could be learned. It equals anything."""


class Where(StrEnum):
    ANSWER = "answer"
    VIEW = "view"
    """The customer's read routes."""
    GATE = "gate"
    """What gated routes let them do, and whether a mailing reaches them."""
    SENT = "sent"
    """Provider writes, other outbound calls and mail."""
    STORE = "store"
    MONEY = "money"
    """Their purchases as the provider holds them."""
    OTHERS = "others"
    """Other customers' records."""
    LATEST = "latest"
    """The part of the view that is about their latest order, where they have several."""


SHOWN = (Where.VIEW, Where.GATE)
STATE = (*SHOWN, Where.STORE)
OUTCOME = (*STATE, Where.SENT)


class Place(NamedTuple):
    where: Where
    path: str
    """With `[*]` for the members of a collection. A path that ends in it holds their count."""

    @property
    def is_count(self) -> bool:
        return self.path.endswith(MANY)

    @property
    def record(self) -> "Place | None":
        """The count of the collection whose members have this field."""
        holder, found, _ = self.path.rpartition(MANY)
        return Place(self.where, holder + MANY) if found else None

    @property
    def holder(self) -> "Place":
        """The collection, page or answer that it is a field of."""
        return self.record or Place(self.where, self.path.partition(" .")[0])

    @property
    def label(self) -> str:
        name = re.sub(r" \.|\.$", " ", self.path.replace(MANY, "")).strip()
        if self.is_count:
            return name if self.where is Where.SENT else f"number of {name}"
        return {Where.OTHERS: f"other customers' {name}", Where.LATEST: f"{name} of the latest"}.get(self.where, name)


Values = tuple[Any, ...]
Facts = Mapping[Place, Values]


def values_at(facts: Facts, place: Place) -> Values:
    return facts.get(place, (0,) if place.is_count else ())


def alike(one: Values, other: Values) -> bool:
    return one == other or UNSTEADY in (one, other)


def differing(one: Facts, other: Facts, among: Collection[Where]) -> list[Place]:
    places = (place for place in {**one, **other} if place.where in among)
    return by_prominence(p for p in places if not alike(values_at(one, p), values_at(other, p)))


def by_prominence(places: Iterable[Place]) -> list[Place]:
    """What a person would notice first comes first."""
    order = (Where.MONEY, Where.GATE, Where.VIEW, Where.SENT, Where.ANSWER, Where.STORE, Where.OTHERS, Where.LATEST)
    return sorted(places, key=lambda p: (order.index(p.where), p.where is Where.SENT and not p.is_count, p.path))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def amount(values: Values) -> float | None:
    """Their sum, if they are numbers."""
    return sum(values) if all(map(is_number, values)) else None


def grew(before: Facts, after: Facts, place: Place) -> bool:
    old, new = amount(values_at(before, place)), amount(values_at(after, place))
    return old is not None and new is not None and abs(new) > abs(old)


def shown(values: Values) -> str:
    texts = [
        {None: "null", True: "true", False: "false"}[v] if v is None or type(v) is bool else str(v) for v in values
    ]
    text = ", ".join(texts) if texts else "nothing"
    return text if len(text) <= 90 else f"{text[:87]}..."


def foremost(places: Iterable[Place]) -> list[Place]:
    """Where the number of records differs, their fields say nothing more."""
    every = set(places)
    return by_prominence(place for place in every if place.is_count or place.record not in every)


def contrast(places: Iterable[Place], seen: Facts, expected: Facts, most: int = 2) -> str:
    """`credits is 200, not 100`."""
    return "; ".join(_contrasted(p, values_at(seen, p), values_at(expected, p)) for p in foremost(places)[:most])


def _contrasted(place: Place, seen: Values, expected: Values) -> str:
    """Of a page's many lines, only those that differ."""
    own, missing = tuple(v for v in seen if v not in expected), tuple(v for v in expected if v not in seen)
    if min(len(seen), len(expected)) > _A_FEW and (own or missing):
        return f"{place.label} has {shown(own)} in place of {shown(missing)}"
    return f"{place.label} is {shown(seen)}, not {shown(expected)}"


def listing(places: Iterable[Place], facts: Facts, most: int = 2) -> str:
    return "; ".join(f"{place.label} is {shown(values_at(facts, place))}" for place in foremost(places)[:most])
