"""A diff that may fix a fault. Only a proof says whether it does."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    pattern: str
    strategy: str
    summary: str
    diff: str


Rewriter = Callable[..., None]
"""Takes a Patch, the node that a rule matched, and the match's parts by name. Its docstring is its summary."""

REWRITES: list[tuple[str, tuple[str, ...], Rewriter]] = []


def rewrite(strategy: str, *rules: str) -> Callable[[Rewriter], Rewriter]:
    """Registers a rewrite for what these rules match. Those registered first are tried first."""

    def register(rewriter: Rewriter) -> Rewriter:
        REWRITES.append((strategy, rules, rewriter))
        return rewriter

    return register
