"""Applies diffs as agents hand them over. It forgives form, and never guesses at meaning."""

from app.source.patch.apply import apply_diff
from app.source.patch.parse import MAX_DIFF_BYTES

__all__ = ["MAX_DIFF_BYTES", "apply_diff"]
