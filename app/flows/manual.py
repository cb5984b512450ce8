"""Prints docs/providers.md, from the providers' code and the data in specs/."""

import sys
from pathlib import Path
from typing import Any

from jinja2 import Environment

from app import providers
from app.flows import catalogue
from app.twin.faults import KINDS


def _describe(name: str) -> dict[str, Any]:
    provider = providers.load(name)
    operations: dict[str, list[str]] = {}
    for operation in sorted(provider.api.operations, key=lambda one: (one.name, one.path, one.method)):
        operations.setdefault(operation.name, []).append(f"{operation.method} {operation.path}")
    return {
        "title": provider.fingerprint.title,
        "operations": operations,
        "events": sorted(provider.fingerprint.event_types),
        "workflows": catalogue.workflows(name),
        "stories": sorted(story.__name__ for story in provider.stories),
        "differences": provider.differences,
    }


def render() -> str:
    environment = Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters["code"] = lambda text: f"`{text}`"
    return environment.from_string(Path(__file__).with_name("manual.md.j2").read_text(encoding="utf-8")).render(
        twins=[_describe(name) for name in providers.names()],
        scenarios=catalogue.scenarios(providers.load("stripe")),
        fault_kinds=KINDS,
    )


if __name__ == "__main__":
    sys.stdout.buffer.write(render().encode())
