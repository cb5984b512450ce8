"""A diff that may fix a fault. Only a proof says whether it does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    pattern: str
    strategy: str
    summary: str
    diff: str
