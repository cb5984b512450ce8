"""Prints docs/providers.md, from the providers' code and the data in specs/."""

import sys
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from jinja2 import Environment

from app import providers
from app.flows import catalogue
from app.twin.stories import Webhooks
from app.twin.timing import HOUR


def _describe(name: str) -> dict[str, Any]:
    provider = providers.load(name)
    operations = [operation for operation in provider.api.operations if not operation.page]
    gaps = list(takewhile(bool, (provider.retry_gap("", attempts, 500) for attempts in count(1))))
    return {
        "title": provider.fingerprint.title,
        "operations": len(operations),
        "resources": sorted({operation.name.partition(".")[0].replace("_", " ") for operation in operations}),
        "webhooks": provider.stories.get(Webhooks),
        "success": "2xx" if provider.acknowledged(204) else "200",
        "deadline": round(provider.webhook_timeout),
        "retries": len(gaps),
        "retry_hours": round(sum(gap or 0 for gap in gaps) / HOUR),
        "reconnects": provider.retry_gap("", 1, None) is not None,
        "differences": provider.differences,
    }


def render() -> str:
    environment = Environment(trim_blocks=True, keep_trailing_newline=True)
    return environment.from_string(Path(__file__).with_name("manual.md.j2").read_text(encoding="utf-8")).render(
        twins=[_describe(name) for name in providers.names()],
        scenarios=catalogue.scenarios(providers.load("stripe")),
    )


if __name__ == "__main__":
    sys.stdout.buffer.write(render().encode())
