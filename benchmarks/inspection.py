"""Times the static pass over a generated tree of 5,000 files, a tenth of which name a provider."""

import tempfile
import time
from pathlib import Path

from app.analysis.rules import inspect
from app.analysis.source import Source

FILES = 5000
PYTHON = "def step_{n}_{i}(order, rate):\n    total = order['cents'] * rate\n    return round(total + {i})\n\n\n"
SCRIPT = "export function step{n}x{i}(order: Order) {{\n  const total = order.cents * 2;\n  return total + {i};\n}}\n\n"
LISTING = "export const all{n} = async () => (await stripe.charges.list({{ limit: 100 }})).data;\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for n in range(FILES):
            template, suffix = (PYTHON, "py") if n % 2 else (SCRIPT, "ts")
            text = "".join(template.format(n=n, i=i) for i in range(20)) + LISTING.format(n=n) * (n % 10 == 0)
            file = Path(folder, f"part{n // 50}", f"module{n}.{suffix}")
            file.parent.mkdir(exist_ok=True)
            file.write_text(text, "utf-8")
        started, spent = time.perf_counter(), time.process_time()
        inspection = inspect(Source(Path(folder)))
        seconds, processor = time.perf_counter() - started, time.process_time() - spent
    print(f"{inspection.files} files, {len(inspection.suspicions)} matches: {seconds:.1f} s ({processor:.1f} s of CPU)")


if __name__ == "__main__":
    main()
