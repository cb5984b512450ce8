"""What a proof costs with dependencies cached: beside its floor, in a loop over MCP, and on a larger project.

The cases are those of `../shared/cases`, or the project's own where that folder is absent.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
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
_TARGETS = {
    "Green proof": 10,
    "Wrong diff": 4,
    "Green proof, old tree already measured": 4,
    "Wrong diff, old tree already measured": 1.5,
}


def figures() -> Iterator[Figure]:
    cases = load_cases([SHARED if SHARED.is_dir() else ROOT / "tests/cases"])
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


def _timed(case: Case, diff: Path) -> tuple[float, int]:
    """The seconds of the whole call, with the closing of its containers, and the histories played."""
    started = time.perf_counter()
    report = _proven(case) if diff == case.fix else case.prove(diff.read_bytes())
    return time.perf_counter() - started, report.histories


def _floor(case: Case) -> float:
    """Starting the installed app once, in its container and with its services, and getting one answer."""
    with Workspace(cache=Settings.from_env().cache, progress=Progress(), seed=0) as workspace:
        (tree,) = workspace.boot([workspace.original(case.app)])
        tree.close()
        started = time.perf_counter()
        tree.boot()
        tree.send(Request("GET", "/"))
        return time.perf_counter() - started


def _beside_floor(cases: list[Case]) -> Generator[Figure, None, dict[Case, float]]:
    floors, histories = {}, 0
    seconds: dict[str, dict[Case, float]] = defaultdict(dict)
    for case in cases:
        wrong = case.diffs("wrong")[0]
        floors[case] = statistics.median(_floor(case) for _ in range(ROUNDS))
        seconds["Wrong diff"][case], _ = _timed(case, wrong)
        with WARM_TREES.open():
            seconds["Green proof"][case], played = _timed(case, case.fix)
            seconds["Green proof, old tree already measured"][case], _ = _timed(case, case.fix)
            seconds["Wrong diff, old tree already measured"][case], _ = _timed(case, wrong)
        histories += played
        taken = ", ".join(f"{each[case]:.1f}" for each in seconds.values())
        print(f"{case.name}: {taken} s, floor {floors[case]:.2f} s", file=sys.stderr)
    floor = amount(statistics.median(floors.values()), "s")
    for name, each in seconds.items():
        ratio = statistics.median(each[case] / floors[case] for case in cases)
        beside = f"{amount(statistics.median(each.values()), 's')}; one start and one answer {floor}"
        yield Figure(name=f"{name}, to its floor", value=ratio, unit="×", at_most=_TARGETS[name], beside=beside)
    green = seconds["Green proof"]
    yield Figure(name="Green proof, slowest app", value=max(green.values()), unit="s")
    yield Figure(name="Histories in green proofs", value=histories / sum(green.values()), unit="/s")
    return green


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
