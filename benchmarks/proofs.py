"""What a proof costs with dependencies cached: beside its floor, in a loop over MCP, and on a larger project.

The cases are those of `../shared/cases`, or the project's own where that folder is absent.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import TextContent

from app.progress import Progress
from app.proof.report import Report
from app.settings import Settings
from app.source.trees import copy_tree
from app.twin.wire import Request
from benchmarks import inspection
from benchmarks.cases import Case, load_cases
from benchmarks.figures import Figure, amount, table
from workers.jobs.warm import WARM_TREES
from workers.jobs.workspace import Workspace

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared/cases"
LOOP_CASES = ("js-paddle-seats", "py-paddle-desks")
ROUNDS = 3
USUAL_FILES = 100


def figures() -> Iterator[Figure]:
    cases = load_cases(SHARED if SHARED.is_dir() else ROOT / "tests/cases")
    seconds = yield from _beside_floor(cases)
    yield from _loop(next(case for case in cases if case.name in LOOP_CASES))
    # A Python app has no build that would take the added files in.
    unbuilt = sorted((case for case in cases if case.name.startswith("py-")), key=seconds.__getitem__)
    yield from _larger(unbuilt[len(unbuilt) // 2])
    yield from inspection.figures()


def _proven(case: Case) -> Report:
    report = case.prove(case.fix.read_bytes())
    if not report.green_allowed:
        raise RuntimeError(f"{case.name} is {report.verdict}, so its time means nothing: {report.reason}")
    return report


def _timed(case: Case) -> float:
    """The whole call, with the closing of its containers."""
    started = time.perf_counter()
    _proven(case)
    return time.perf_counter() - started


def _floor(case: Case) -> float:
    """Starting the installed app once, in its container and with its services, and getting one answer."""
    with Workspace(cache=Settings.from_env().cache, progress=Progress(), seed=0) as bench:
        (lab,) = bench.boot([bench.original(case.app)])
        lab.close()
        started = time.perf_counter()
        lab.boot()
        lab.send(Request("GET", "/"))
        return time.perf_counter() - started


def _beside_floor(cases: list[Case]) -> Generator[Figure, None, dict[Case, float]]:
    seconds, floors, again = {}, {}, {}
    for case in cases:
        with WARM_TREES.open():
            _proven(case)
            again[case] = _timed(case)
        floors[case] = statistics.median(_floor(case) for _ in range(ROUNDS))
        seconds[case] = _timed(case)
        print(f"{case.name}: {seconds[case]:.2f} s, floor {floors[case]:.2f} s", file=sys.stderr)
    median, floor = (statistics.median(each.values()) for each in (seconds, floors))
    beside = f"one start and one answer {amount(floor, 's')}"
    yield Figure(name=f"Proof, median of {len(cases)} apps", value=median, unit="s", at_most=3, beside=beside)
    ratio = statistics.median(seconds[case] / floors[case] for case in cases)
    yield Figure(name="Proof to its app's floor, median", value=ratio, unit="×", at_most=4, beside=beside)
    yield Figure(name="Proof, slowest app", value=max(seconds.values()), unit="s")
    name = "Proof with the old tree already measured, median"
    yield Figure(name=name, value=statistics.median(again.values()), unit="s", beside=f"anew {amount(median, 's')}")
    return seconds


def _loop(case: Case) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as home:
        taken = anyio.run(_ask_in_turn, case, home)
    beside = ", ".join(f"{tool} {amount(seconds, 's')}" for tool, seconds in taken.items())
    yield Figure(name=f"Loop over MCP on {case.name}", value=sum(taken.values()), unit="s", at_most=30, beside=beside)


async def _ask_in_turn(case: Case, home: str) -> dict[str, float]:
    env = {name: value for name, value in os.environ.items() if not name.startswith(("TWINPROOF_", "FETCHSANDBOX_"))}
    env |= {"TWINPROOF_HOME": home, "TWINPROOF_CACHE": str(Settings.from_env().cache), "TWINPROOF_PORT": "0"}
    server = StdioServerParameters(command=str(Path(sys.executable).with_name("twinproof")), args=["mcp"], env=env)
    taken: dict[str, float] = {}

    async def ask(tool: str, **arguments: str) -> Any:
        started = time.perf_counter()
        result = await client.call_tool(tool, arguments)
        taken[tool] = time.perf_counter() - started
        if result.is_error or not isinstance(answer := result.content[0], TextContent):
            raise RuntimeError(f"{tool} failed: {result.content}")
        return json.loads(answer.text)

    async with Client(stdio_client(server)) as client:
        path = str(case.app)
        await ask("guide", intent=case.bug)
        await ask("find_bugs", path=path)
        repair = await ask("fix_bug", path=path, bug=case.bug)
        proof = await ask("prove_fix", path=path, bug=case.bug, diff=repair["diff"])
    if not proof["green_allowed"]:
        raise RuntimeError(f"The loop did not end green: {proof}")
    return taken


def _larger(case: Case) -> Iterator[Figure]:
    """The same app among 100 more source files, and among 1,000."""
    scan, rest = [], []
    for files in (USUAL_FILES, 10 * USUAL_FILES):
        with tempfile.TemporaryDirectory() as folder:
            grown = replace(case, folder=Path(folder))
            copy_tree(case.folder, grown.folder)
            inspection.write_modules(grown.app / "modules", files)
            reports = [_proven(grown) for _ in range(ROUNDS)]
        scans = [report.timings["read"] + report.timings["install"] for report in reports]
        scan.append(statistics.median(scans))
        rest.append(statistics.median(report.seconds - each for report, each in zip(reports, scans, strict=True)))
    beside = (
        f"{amount(rest[0])} to {amount(rest[1], 's')}; install and scan {amount(scan[0])} to {amount(scan[1], 's')}"
    )
    name = "Proof on ten times the files, less install and scan"
    yield Figure(name=name, value=rest[1] / rest[0], unit="×", at_most=1.1, beside=beside)


if __name__ == "__main__":
    print(table(figures()))
