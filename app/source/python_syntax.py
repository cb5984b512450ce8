"""Parses Python from any thread."""

import ast
import threading

# CPython 3.11 keeps one recursion counter for all threads while it builds a tree, and raises SystemError on a mix-up.
_one_at_a_time = threading.Lock()


def parse_python(text: str) -> ast.Module:
    with _one_at_a_time:
        return ast.parse(text)
