"""The rows of docs/limits.md, by the name in their last column."""

import pkgutil
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UNITS = {"": 1, "bytes": 1, "characters": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
UNITS |= {"s": 1, "min": 60, "day": 86_400, "days": 86_400}


def _rows():
    for line in (ROOT / "docs/limits.md").read_text("utf-8").splitlines():
        if line.startswith("| ") and not line.startswith(("| **", "| Limit |")):
            _, number, unit, name = re.fullmatch(r"\| (.+) \| ([\d,]+) ?(\w*) \|.*\| `(\S+)` \|", line).groups()
            yield name, int(number.replace(",", "")) * UNITS[unit]


ROWS = list(_rows())


def limit(name):
    return dict(ROWS)[name]


def lower(monkeypatch, name, value):
    """For a limit that would be slow to reach."""
    module, _, constant = name.rpartition(".")
    assert value < limit(name)
    monkeypatch.setattr(pkgutil.resolve_name(module), constant, value)
