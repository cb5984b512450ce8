"""The right fix, and one small change in a function that the fix leaves alone.

Some of these change nothing that a customer sees, so each green one has to be read.
"""

import random
from collections.abc import Iterator
from http import HTTPStatus

from benchmarks.cases import Case
from benchmarks.mutation.bad import without_work
from benchmarks.mutation.tree import Files, Function, functions, walk

EACH_SORT = 2
_STATUSES = {str(status.value) for status in HTTPStatus}


def far_mutants(case: Case, faulty: Files, fixed: Files) -> Iterator[tuple[str, Files]]:
    untouched = [each for each in functions(fixed) if each.node.text() in faulty.get(each.path, "")]
    for mutate in (_other_numbers, _other_branches, without_work):
        found = {f"{each.path}: {name}": files for each in untouched for name, files in mutate(each)}
        yield from random.Random(case.name).sample(sorted(found.items()), min(EACH_SORT, len(found)))


def _other_numbers(function: Function) -> Iterator[tuple[str, Files]]:
    for node in walk(function.node):
        if node.kind() in ("integer", "number") and node.text().isdigit() and node.text() not in _STATUSES:
            label = f"{node.text()} grows on line {node.range().start.line + 1}"
            yield label, function.replace(node, str(2 * int(node.text()) + 1))


def _other_branches(function: Function) -> Iterator[tuple[str, Files]]:
    for node in walk(function.node):
        if node.kind() == "if_statement" and (condition := node.field("condition")):
            opposite = f"not ({condition.text()})" if function.python else f"(!{condition.text()})"
            yield (
                f"the condition is reversed on line {node.range().start.line + 1}",
                function.replace(condition, opposite),
            )
