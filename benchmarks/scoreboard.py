"""Proves every diff of every case in a folder, then finds and fixes each fault unaided.

Exits 1 on a false green, or on a case's own fix that is not proven.
"""

import argparse
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from app.progress import Progress
from app.settings import Settings
from app.source.patch import apply_diff
from app.source.trees import copy_tree
from benchmarks.cases import Case, load_cases
from workers.jobs.find import FindRequest, find
from workers.jobs.findings import Finding
from workers.jobs.fix import FixRequest, fix
from workers.jobs.warm import WARM_TREES

ROW = "{:<26} {:<15} {:<30} {:>7}"
PARTS = ("prove", "find", "fix", "quiet")
NEAR = 10


def score(case: Case, totals: Counter[str], seconds: list[float], *, verbose: bool) -> None:
    with WARM_TREES.open():
        own = case.prove(case.fix.read_bytes())
        wrong = [case.prove(diff.read_bytes()) for diff in case.wrong]
    totals.update(fixes=1, proven=int(own.green_allowed), named=int(own.pattern == case.pattern), wrong=len(wrong))
    totals["false green"] += sum(report.green_allowed for report in wrong)
    totals["unproven"] += sum(report.verdict == "unproven" for report in (own, *wrong))
    seconds.append(own.seconds)
    verdicts = ", ".join("FALSE GREEN" if report.green_allowed else report.verdict for report in wrong)
    print(ROW.format(case.name, own.verdict, verdicts, f"{own.seconds:.1f}"), flush=True)
    for report in (own, *wrong):
        expected = report.green_allowed if report is own else report.verdict in ("not_fixed", "regressed")
        if verbose or not expected:
            print(f"    {report.verdict} ({report.pattern}): {report.reason}")
    if verbose:
        print(*(f"    finding: {finding}" for finding in own.findings), sep="\n")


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
    parser.add_argument("folder", type=Path)
    parser.add_argument("only", nargs="*", help="parts of the names of the cases to run")
    parser.add_argument("--verbose", "-v", action="store_true", help="print every reason and finding")
    parser.add_argument("--part", action="append", choices=PARTS, help="run only this part; may be repeated")
    options = parser.parse_args()
    parts = options.part or PARTS
    totals: Counter[str] = Counter()
    seconds: list[float] = []
    cases = load_cases(options.folder, options.only)
    if "prove" in parts:
        print(ROW.format("case", "fix", "wrong diffs", "seconds"))
        for case in cases:
            score(case, totals, seconds, verbose=options.verbose)
        print(
            f"\nproven {totals['proven']} of {totals['fixes']} ({totals['named']} under the labelled class), "
            f"false green {totals['false green']} of {totals['wrong']}, unproven {totals['unproven']}, "
            f"median {statistics.median(seconds):.1f} s a proof\n"
        )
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
    return int(totals["false green"] > 0 or totals["proven"] < totals["fixes"])


if __name__ == "__main__":
    sys.exit(main())
