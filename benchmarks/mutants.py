"""Tests the judge with bad fixes, changes far from the fix, and harmless variants. Exits 1 on a green bad fix."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cases import Case, load_cases, proving
from benchmarks.mutation.bad import bad_mutants
from benchmarks.mutation.far import far_mutants
from benchmarks.mutation.harmless import harmless_variants
from benchmarks.mutation.tree import diff, versions


def mutants(case: Case) -> Iterator[tuple[str, str, str]]:
    """Each one's kind, name and diff."""
    faulty, fixed = versions(case)
    for kind, make in (("harmless", harmless_variants), ("bad", bad_mutants), ("far", far_mutants)):
        yield from ((kind, name, diff(faulty, files)) for name, files in make(case, faulty, fixed))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--only", nargs="*", default=[], help="parts of the names of the cases to run")
    parser.add_argument("--skip", nargs="*", default=[], help="parts of the names of cases to leave out")
    parser.add_argument("--named", default="", help="part of the names of the mutants to run")
    parser.add_argument("--show", action="store_true", help="print the diffs instead of proving them")
    options = parser.parse_args()
    totals: dict[str, Counter[str]] = {"bad": Counter(), "far": Counter(), "harmless": Counter()}
    cases = [case for case in load_cases(options.folders, options.only) if case.fix.is_file()]
    for case in (case for case in cases if not any(word in case.name for word in options.skip)):
        chosen = [mutant for mutant in mutants(case) if options.named in f"{mutant[0]} {mutant[1]}"]
        if options.show:
            print(*(f"# {case.name}: {kind}: {name}\n{text}" for kind, name, text in chosen), sep="\n")
            continue
        with proving(case.app, case.bug, seed=1) as prove:
            for kind, name, text in chosen:
                report = prove(text)
                booted = "" if report.histories else " at boot"
                totals[kind][report.verdict + booted] += 1
                expected = report.green_allowed == (kind == "harmless") and not booted
                reason = "" if expected else f"\n    {report.reason}"
                print(f"{case.name}: {kind}: {name}: {report.verdict}{booted}{reason}", flush=True)
    for kind, counts in totals.items():
        print(f"{kind}: {counts.total()} ({', '.join(f'{verdict} {n}' for verdict, n in counts.most_common())})")
    return int(totals["bad"]["proven"] > 0)


if __name__ == "__main__":
    sys.exit(main())
