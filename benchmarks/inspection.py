"""Times the static pass over a generated tree of 5,000 files, a tenth of which name a provider."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from app.repair.rules import inspect
from app.source.files import Source
from benchmarks.figures import Figure, table

FILES = 5000
PYTHON = "def step_{n}_{i}(order, rate):\n    total = order['cents'] * rate\n    return round(total + {i})\n\n\n"
SCRIPT = "export function step{n}x{i}(order: Order) {{\n  const total = order.cents * 2;\n  return total + {i};\n}}\n\n"
LISTING = "export const all{n} = async () => (await stripe.charges.list({{ limit: 100 }})).data;\n"


def write_modules(folder: Path, count: int, *, listings: bool = False) -> None:
    """Files of 100 lines, Python and TypeScript in turn."""
    for n in range(count):
        template, suffix = (PYTHON, "py") if n % 2 else (SCRIPT, "ts")
        text = "".join(template.format(n=n, i=i) for i in range(20))
        file = folder / f"part{n // 50}" / f"module{n}.{suffix}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text + LISTING.format(n=n) * (listings and n % 10 == 0), "utf-8")


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        write_modules(Path(folder), FILES, listings=True)
        started = time.perf_counter()
        source = Source(Path(folder))
        read = time.perf_counter() - started
        inspection = inspect(source)
        seconds = time.perf_counter() - started
    name = f"Static pass, {inspection.files:,} files"
    yield Figure(name=name, value=seconds, unit="s", at_most=10, beside=f"reading them {read:.2f} s")


if __name__ == "__main__":
    print(table(figures()))
