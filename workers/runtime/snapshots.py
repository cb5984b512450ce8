"""The worker's copy of the app's state, kept current from the changes that the supervisor sends."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from app.proof.ports import Column, Route, Snapshot, Table
from app.proof.subject import TAG

_AN_ID = re.compile(rf"{TAG.pattern}|\b(?!pr[io]\w*_)[a-z]+_[A-Za-z0-9]{{14,}}|[0-9a-f-]{{24,}}|\d+(\.\d+){{3}}")


class Mirror:
    """What did not change is the same object from one snapshot to the next, so comparing it costs nothing."""

    def __init__(self) -> None:
        self._parts: dict[str, dict[str, Any]] = {"tables": {}, "files": {}, "memory": {}, "redis": {}}
        self._first_seen: dict[str, Any] = {}

    def without_late_constants(self, snapshot: Snapshot, earlier: Snapshot) -> Snapshot:
        """Less those of modules that have been loaded since. A variable that has changed, or holds an id, is none."""

        def is_one(name: str, value: Any) -> bool:
            is_as_it_was = name not in earlier.memory and self._first_seen.get(name) == value
            return is_as_it_was and not (isinstance(value, dict | list) and _AN_ID.search(json.dumps(value)))

        return replace(snapshot, memory={k: value for k, value in snapshot.memory.items() if not is_one(k, value)})

    def updated(self, changes: Mapping[str, Any]) -> Snapshot:
        for name, part in self._parts.items():
            for key, text in changes[name].items():
                if text is None:
                    part.pop(key, None)
                elif name == "tables":
                    part[key] = _table(part.get(key), text)
                else:
                    part[key] = _sharing(part.get(key), json.loads(text))
                    if name == "memory":
                        self._first_seen.setdefault(key, part[key])
        tables, files, memory, redis = (dict(sorted(part.items())) for part in self._parts.values())
        return Snapshot(list(tables.values()), files, memory, redis, tuple(changes["gaps"]))


def named_apart(tables: Sequence[Table]) -> list[Table]:
    """Where several databases have a table of one name, all but one carry their database's name before it."""
    plain = {table.name: table for table in sorted(tables, key=lambda each: each.database == "postgres")}
    return [each if plain[each.name] is each else replace(each, name=f"{each.database}.{each.name}") for each in tables]


def are_alike(one: Snapshot, other: Snapshot) -> bool:
    """Apart from the order of rows, and variables that only count, as the next id does."""

    def uncounted(snapshot: Snapshot) -> Snapshot:
        memory = {name: value for name, value in snapshot.memory.items() if not _is_a_counter(value)}
        # A collection has no columns but those of its documents, and may come to be without any.
        tables = [replace(each, columns=(), rows=sorted(each.rows, key=str)) for each in snapshot.tables if each.rows]
        return replace(snapshot, memory=memory, tables=tables)

    return uncounted(one) == uncounted(other) and not other.gaps


def _is_a_counter(value: Any) -> bool:
    return type(value) is int or (isinstance(value, str) and value.startswith("count("))


def column(found: Mapping[str, Any]) -> Column:
    references = (found["references"][0], found["references"][1]) if found["references"] else None
    return Column(
        found["name"], found["type"], found["required"], references, tuple(found["choices"]), found["default"]
    )


def route(found: Mapping[str, Any]) -> Route:
    return Route(**{name: value for name, value in found.items() if name in Route.__dataclass_fields__})


def _table(before: Table | None, difference: Mapping[str, Any]) -> Table:
    if shape := difference["shape"]:
        before = Table(shape["database"], shape["name"], tuple(map(column, shape["columns"])), tuple(shape["key"]), [])
    assert before
    names = [each.name for each in before.columns]
    rows: list[Mapping[str, Any]] = []
    for part in difference["rows"]:
        is_run = isinstance(part, dict)
        rows += before.rows[part["from"] : part["to"]] if is_run else [dict(zip(names, part, strict=False))]
    return replace(before, rows=rows)


def _sharing(before: Any, now: Any) -> Any:
    """`now`, made of the parts of `before` that it still has."""
    if type(before) is not type(now):
        return now
    if isinstance(now, dict):
        return before if before == now else {key: _sharing(before.get(key), value) for key, value in now.items()}
    if isinstance(now, list):
        return before if before == now else [*map(_sharing, before, now), *now[len(before) :]]
    return now
