"""Cuts a history down to the fewest and plainest steps that still show a fault."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from app.proof.history.steps import Act, Delivery, Forge, History, Move, Redeliver, Release, Retry, Step, opening

MOST_TRIES = 12
_LATE = (Delivery.HELD, Delivery.LAST_HELD)


def shrink(history: History, shows: Callable[[History], bool], tries: int = MOST_TRIES) -> History:
    """Each try is a play on a running app, so it takes the first smaller history that works, and stops at `tries`."""
    tried = {history}
    while True:
        for smaller in map(_mended, _smaller(history)):
            if smaller in tried:
                continue
            if len(tried) > tries:
                return history
            tried.add(smaller)
            if shows(smaller):
                history = smaller
                break
        else:
            return history


def _mended(history: History) -> History:
    """Without the steps that refer to one that is gone, and with nothing held that is never released."""
    steps: list[Step] = []
    held = moved = acted = False
    for position, step in enumerate(history.steps):
        if {Release: not held, Redeliver: not moved, Retry: not acted}.get(type(step)):
            continue
        if isinstance(step, Move):
            if step.delivery in _LATE and not any(type(each) is Release for each in history.steps[position:]):
                step = replace(step, delivery=Delivery.ONCE)
            held, moved = held or step.delivery in _LATE, True
        held, acted = held and not isinstance(step, Release), acted or isinstance(step, Act)
        steps.append(step)
    return replace(history, steps=tuple(steps))


def _smaller(history: History) -> Iterator[History]:
    steps = history.steps
    # The journey's own actions are already the shortest way to its purchase.
    first = next(
        (n for n, pair in enumerate(zip(steps, opening(history.journey).steps, strict=False)) if pair[0] != pair[1]),
        None,
    )
    first = min(len(steps), len(opening(history.journey).steps)) if first is None else first
    for position, step in enumerate(steps):
        if isinstance(step, Forge) and len(step.forms) > 1:
            yield from (history.with_step(position, replace(step, forms=(form,))) for form in step.forms)
    for length in (2, 1):
        for position in range(len(steps) - length, first - 1, -1):
            yield replace(history, steps=(*steps[:position], *steps[position + length :]))
    for position, step in enumerate(steps):
        if isinstance(step, Move) and step.tied:
            yield replace(history, steps=tuple(replace(s, tied=False) if isinstance(s, Move) else s for s in steps))
        elif isinstance(step, Act) and step.edits:
            yield history.with_step(position, replace(step, edits=()))
    yield replace(history, quantity=2, variant=0, trait="plain")
