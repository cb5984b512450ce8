"""Twinproof: proves a fix by running the real app against stateful twins of its providers."""

__version__ = "0.2.0"
