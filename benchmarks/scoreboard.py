"""Proves every diff of every case in a folder. Exits 1 on a false green, or on a fix that is not proven."""

import argparse
import statistics
import sys
from collections import Counter
from pathlib import Path

from benchmarks.cases import Case, load_cases

ROW = "{:<26} {:<15} {:<30} {:>7}"


def score(case: Case, totals: Counter[str], seconds: list[float], *, verbose: bool) -> None:
    fix = case.prove(case.fix.read_bytes())
    wrong = [case.prove(diff.read_bytes()) for diff in case.wrong]
    totals.update(fixes=1, proven=fix.green_allowed, named=fix.pattern == case.pattern, wrong=len(wrong))
    totals["false green"] += sum(report.green_allowed for report in wrong)
    totals["unproven"] += sum(report.verdict == "unproven" for report in (fix, *wrong))
    seconds.append(fix.seconds)
    verdicts = ", ".join("FALSE GREEN" if report.green_allowed else report.verdict for report in wrong)
    print(ROW.format(case.name, fix.verdict, verdicts, f"{fix.seconds:.1f}"), flush=True)
    for report in (fix, *wrong):
        expected = report.green_allowed if report is fix else report.verdict in ("not_fixed", "regressed")
        if verbose or not expected:
            print(f"    {report.verdict} ({report.pattern}): {report.reason}")
    if verbose:
        print(*(f"    finding: {finding}" for finding in fix.findings), sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("only", nargs="*", help="parts of the names of the cases to run")
    parser.add_argument("--verbose", "-v", action="store_true", help="print every reason and finding")
    options = parser.parse_args()
    totals: Counter[str] = Counter()
    seconds: list[float] = []
    cases = load_cases(options.folder, options.only)
    print(ROW.format("case", "fix", "wrong diffs", "seconds"))
    for case in cases:
        score(case, totals, seconds, verbose=options.verbose)
    print(
        f"\nproven {totals['proven']} of {totals['fixes']} ({totals['named']} under the labelled class), "
        f"false green {totals['false green']} of {totals['wrong']}, unproven {totals['unproven']}, "
        f"median {statistics.median(seconds):.1f} s a proof"
    )
    return int(totals["false green"] > 0 or totals["proven"] < totals["fixes"])


if __name__ == "__main__":
    sys.exit(main())
