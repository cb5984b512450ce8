"""Attacks the oracle: proves bad fixes and harmless variants of every case's fix. Exits 1 on a green bad fix."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from app.progress import Progress
from app.settings import Settings
from benchmarks.cases import Case, load_cases
from benchmarks.mutation.bad import bad_mutants
from benchmarks.mutation.harmless import harmless_variants
from benchmarks.mutation.tree import diff, versions
from workers.jobs.prove import Prover
from workers.jobs.workspace import Workspace


def mutants(case: Case) -> Iterator[tuple[str, str, str]]:
    """Each one's kind, name and diff."""
    faulty, fixed = versions(case)
    for kind, make in (("harmless", harmless_variants), ("bad", bad_mutants)):
        yield from ((kind, name, diff(faulty, files)) for name, files in make(case, faulty, fixed))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--only", nargs="*", default=[], help="parts of the names of the cases to run")
    parser.add_argument("--skip", nargs="*", default=[], help="parts of the names of cases to leave out")
    parser.add_argument("--named", default="", help="part of the names of the mutants to run")
    parser.add_argument("--show", action="store_true", help="print the diffs instead of proving them")
    options = parser.parse_args()
    totals: dict[str, Counter[str]] = {"bad": Counter(), "harmless": Counter()}
    cases = [case for folder in options.folders for case in load_cases(folder)]
    cases = [case for case in cases if not any(word in case.name for word in options.skip)]
    for case in (case for case in cases if not options.only or any(word in case.name for word in options.only)):
        chosen = [mutant for mutant in mutants(case) if options.named in f"{mutant[0]} {mutant[1]}"]
        if options.show:
            print(*(f"# {case.name}: {kind}: {name}\n{text}" for kind, name, text in chosen), sep="\n")
            continue
        with Workspace(cache=Settings.from_env().cache, progress=Progress(), seed=1) as bench:
            prover = Prover(bench, case.app, case.bug)
            for kind, name, text in chosen:
                report = prover.prove(text).report
                booted = "" if report.classes or report.controls else " at boot"
                totals[kind][report.verdict + booted] += 1
                expected = report.green_allowed if kind == "harmless" else report.verdict in ("not_fixed", "regressed")
                reason = "" if expected and not booted else f"\n    {report.reason}"
                print(
                    f"{case.name}: {kind}: {name}: {report.verdict}{booted} ({report.seconds:.1f} s){reason}",
                    flush=True,
                )
    for kind, counts in totals.items():
        print(f"{kind}: {counts.total()} ({', '.join(f'{verdict} {n}' for verdict, n in counts.most_common())})")
    return int(totals["bad"]["proven"] > 0)


if __name__ == "__main__":
    sys.exit(main())
