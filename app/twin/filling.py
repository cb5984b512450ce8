"""What every provider's `Listings.fill` does the same way."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import TypeVar

F = TypeVar("F")

_EXCLUDED_EVERY = 4


def interleaved(count: int, make: Callable[[F, int], str], filters: F, excluded: Sequence[F] = ()) -> list[str]:
    """The ids of `count` objects made for `filters`. Among them, in turn, lie some made for each of `excluded`."""
    made, others = [], cycle(excluded)
    for position in range(count):
        if excluded and position % _EXCLUDED_EVERY == 0:
            make(next(others), position)
        made.append(make(filters, position))
    return made


def varied_amount(position: int) -> int:
    return 500 + position * 137 % 9000


def varied_currency(position: int) -> str:
    """One of them has no minor unit."""
    return ("usd", "usd", "eur", "usd", "jpy")[position % 5]
