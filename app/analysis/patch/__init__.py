"""Applies diffs as agents hand them over. It forgives form, and never guesses at meaning."""

from app.analysis.patch.apply import apply_diff
from app.analysis.patch.parse import MAX_DIFF_BYTES

__all__ = ["MAX_DIFF_BYTES", "apply_diff"]
