"""Proves every diff of every case in a folder, then finds and fixes each fault unaided.

Exits 1 on a false green, or on a right fix that is not proven.
"""

import argparse
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from app.guide.catalogue import class_texts
from app.progress import Progress
from app.proof.report import Report
from app.settings import Settings
from app.source.patch import apply_diff
from app.source.trees import copy_tree
from benchmarks.cases import BAD, RIGHT, Case, load_cases
from workers.jobs.find import FindRequest, find
from workers.jobs.findings import Finding
from workers.jobs.fix import FixRequest, fix
from workers.jobs.warm import WARM_TREES

ROW = "{:<26} {:<13} {:<23} {:>9} {:>7}"
PARTS = ("prove", "find", "fix", "quiet")
NEAR = 10


def score(case: Case, sorts: Sequence[str], reports: dict[str, list[Report]], *, verbose: bool) -> None:
    with WARM_TREES.open():
        for diff in case.diffs(*sorts):
            report, sort = case.prove(diff.read_bytes()), diff.stem.partition("-")[0]
            reports[sort].append(report)
            is_wrong = report.green_allowed != (sort in RIGHT)
            verdict = f"{report.verdict}{' WRONGLY' * is_wrong}"
            print(ROW.format(case.name, diff.stem, verdict, report.histories, f"{report.seconds:.1f}"), flush=True)
            if verbose or is_wrong or report.verdict == "unproven":
                print(f"    {report.pattern}: {report.reason}")


def sum_up(sort: str, reports: Sequence[Report]) -> str:
    verdicts = ", ".join(f"{name} {count}" for name, count in Counter(each.verdict for each in reports).most_common())
    speed = sum(each.histories for each in reports) / sum(each.seconds for each in reports)
    seconds = statistics.median(each.seconds for each in reports)
    return f"{sort}: {len(reports)} ({verdicts}); median {seconds:.1f} s, {speed:.0f} histories a second"


def confirmed_in(tree: Path) -> list[Finding]:
    search = find(FindRequest(tree), cache=Settings.from_env().cache, progress=Progress())
    return [finding for finding in search.result.findings if finding.confirmed]


def score_find(case: Case, totals: Counter[str]) -> str:
    finding = next((each for each in confirmed_in(case.app) if each.pattern == case.pattern), None)
    if finding is None:
        return "NOT FOUND"
    located = finding.file == case.file and abs(finding.line - case.line) <= NEAR
    totals.update(found=1, located=int(located))
    return f"found at {finding.file}:{finding.line}" + ("" if located else f", NOT NEAR {case.file}:{case.line}")


def score_fix(case: Case, totals: Counter[str]) -> str:
    repair = fix(FixRequest(case.app, case.bug), cache=Settings.from_env().cache, progress=Progress())
    totals.update(fixed=int(repair.report.green_allowed))
    tried = ", ".join(f"{attempt.strategy} {attempt.verdict}" for attempt in repair.attempts)
    return f"fixed ({tried})" if repair.diff else f"NOT FIXED ({tried}): {repair.report.reason}"


def score_quiet(case: Case, totals: Counter[str]) -> str:
    """What is still confirmed once the case's own fix is applied."""
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder, "app")
        copy_tree(case.app, tree)
        apply_diff(tree, case.fix.read_bytes())
        left = confirmed_in(tree)
    totals.update(quiet=int(not left))
    return "; ".join(f"STILL CONFIRMED {each.pattern}: {each.evidence}" for each in left) or "quiet once fixed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--only", nargs="*", default=[], help="parts of the names of the cases to run")
    parser.add_argument("--sorts", nargs="*", default=[*RIGHT, *BAD], help="the sorts of diff to prove")
    parser.add_argument("--verbose", "-v", action="store_true", help="print every reason")
    parser.add_argument("--part", action="append", choices=PARTS, help="run only this part; may be repeated")
    options = parser.parse_args()
    parts = options.part or PARTS
    totals: Counter[str] = Counter()
    reports: dict[str, list[Report]] = defaultdict(list)
    cases = load_cases(options.folders, options.only)
    if "prove" in parts:
        print(ROW.format("case", "diff", "verdict", "histories", "seconds"))
        for case in cases:
            score(case, options.sorts, reports, verbose=options.verbose)
        print("", *(sum_up(sort, each) for sort, each in reports.items()), "", sep="\n")
    cases = [case for case in cases if case.pattern in class_texts() and case.fix.is_file()]
    unaided = {
        "find": (score_find, "found {found} of {cases}, {located} in the right file and within 10 lines"),
        "fix": (score_fix, "fixed {fixed} of {cases} with no model"),
        "quiet": (score_quiet, "no confirmed finding in {quiet} of {cases} fixed apps"),
    }
    chosen = [unaided[part] for part in unaided if part in parts]
    totals["cases"] = len(cases)
    for case in cases if chosen else []:
        with WARM_TREES.open():
            print(f"{case.name:<26}", "; ".join(scorer(case, totals) for scorer, _ in chosen), flush=True)
    print(*(total.format_map(totals) for _, total in chosen), sep="\n")
    return int(any(report.green_allowed != (sort in RIGHT) for sort, each in reports.items() for report in each))


if __name__ == "__main__":
    sys.exit(main())
