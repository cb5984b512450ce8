"""The worker's copy of the app's state, kept current from the changes that the supervisor sends."""

import json
from collections.abc import Mapping
from typing import Any

from app.proof.ports import Column, Route, Snapshot, Table


class Mirror:
    """What did not change is the same object from one snapshot to the next, so comparing it costs nothing."""

    def __init__(self) -> None:
        self._parts: dict[str, dict[str, Any]] = {"tables": {}, "files": {}, "memory": {}, "redis": {}}

    def updated(self, changes: Mapping[str, Any]) -> Snapshot:
        for name, part in self._parts.items():
            for key, text in changes[name].items():
                if text is None:
                    part.pop(key, None)
                else:
                    part[key] = _table(json.loads(text)) if name == "tables" else json.loads(text)
        tables, files, memory, redis = (dict(sorted(part.items())) for part in self._parts.values())
        return Snapshot(list(tables.values()), files, memory, redis, tuple(changes["gaps"]))


def column(found: Mapping[str, Any]) -> Column:
    references = (found["references"][0], found["references"][1]) if found["references"] else None
    return Column(
        found["name"], found["type"], found["required"], references, tuple(found["choices"]), found["default"]
    )


def route(found: Mapping[str, Any]) -> Route:
    return Route(**{name: value for name, value in found.items() if name in Route.__dataclass_fields__})


def _table(found: Mapping[str, Any]) -> Table:
    columns = tuple(map(column, found["columns"]))
    names = [each.name for each in columns]
    rows = [dict(zip(names, row, strict=False)) for row in found["rows"]]
    return Table(found["database"], found["name"], columns, tuple(found["key"]), rows)
