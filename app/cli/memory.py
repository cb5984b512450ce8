"""How a process manages its memory. Imports make half a million objects that never die."""

import atexit
import gc

_M_ARENA_MAX = -8


def for_a_command() -> None:
    """Look for cycles of garbage seldom, and not at exit."""
    gc.set_threshold(50_000, 5, 10)
    atexit.register(gc.freeze)


def for_a_server() -> None:
    """Call it after the imports, and before any thread starts."""
    import ctypes

    # Often, or dead connections and their buffers pile up; and never among what was imported.
    gc.freeze()
    gc.set_threshold(1000, 5, 5)
    # glibc gives threads eight heaps a core, and each keeps its own peak. Python's threads take turns anyway.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
