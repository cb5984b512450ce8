"""Work on both trees at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from app.proof.ports import CannotRun

T = TypeVar("T")
U = TypeVar("U")


class TreeFailed(Exception):
    """One of the trees stopped working, for good."""

    def __init__(self, side: int, error: CannotRun) -> None:
        super().__init__(str(error))
        self.side, self.error = side, error


def on_each(sides: Sequence[T], work: Callable[[T], U]) -> list[U]:
    """Do the work on all trees at once. When several fail, the earliest tree's failure is the one raised."""
    pool = ThreadPoolExecutor(len(sides))
    results = []
    try:
        for side, future in enumerate([pool.submit(work, each) for each in sides]):
            try:
                results.append(future.result())
            except CannotRun as error:
                raise TreeFailed(side, error) from error
    finally:
        # After a failure or Ctrl-C the others end when their containers close, which the caller does next.
        pool.shutdown(wait=False)
    return results
