"""What a boot and a step cost: `python -m benchmarks.boot [APP_FOLDER ...]`. Each figure is a median."""

import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from app.progress import Progress
from app.proof.ports import Launch, Mail, Sql
from app.twin.wire import Request, Response
from workers.runtime.project import prepare

T = TypeVar("T")

APPS = Path(__file__).resolve().parents[1] / "tests/workers/apps"
CACHE = Path.home() / ".cache/twinproof"
BOOTS, STEPS = 5, 40


class Nobody:
    def http(self, request: Request) -> Response:
        return Response(200, {"content-type": "application/json"}, b"{}")

    def mail(self, mail: Mail) -> bool:
        return True

    def postgres_ready(self, sql: Sql) -> None: ...

    def unreachable(self, address: str) -> None: ...


def measure(tree: Path) -> dict[str, float]:
    taken: dict[str, list[float]] = defaultdict(list)

    def timed(name: str, work: Callable[[], T]) -> T:
        started = time.perf_counter()
        result = work()
        taken[name].append(time.perf_counter() - started)
        return result

    with prepare(tree, launch=Launch(), env={}, cache=CACHE, progress=Progress()) as project:
        for _ in range(BOOTS):
            app = project.open(Nobody())
            timed("container and services", app.set_up)
            timed("app start", app.restart)
            timed("routes", app.routes)
            timed("first snapshot", app.snapshot)
            for _ in range(STEPS):
                timed("send", lambda app=app: app.send(Request("POST", "/absent")))  # type: ignore[misc]
                timed("settle", app.settle)
                timed("snapshot", app.snapshot)
            timed("close", app.close)
    return {name: statistics.median(times) * 1000 for name, times in taken.items()}


def main() -> None:
    for tree in [Path(name) for name in sys.argv[1:]] or sorted(APPS.iterdir()):
        print(f"{tree.name}: " + ", ".join(f"{name} {value:.1f} ms" for name, value in measure(tree).items()))


if __name__ == "__main__":
    main()
