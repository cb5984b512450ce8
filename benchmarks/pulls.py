"""Checks each pull request of a folder with the gate. Exits 1 if one doesn't get the result that it expects."""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from app.gate.decision import Decision, decide
from app.progress import Progress
from app.settings import Settings
from app.source.patch import apply_diff
from app.source.trees import copy_tree
from benchmarks.steadiness import keep_busy
from workers.jobs.prove import ProofRequest, prove


def check(pull: Path, accept: tuple[str, ...] = ()) -> Decision:
    with tempfile.TemporaryDirectory() as folder:
        copy_tree(pull.parent / "app", base := Path(folder, "app"))
        if (first := pull / "base.diff").is_file() and first.stat().st_size:
            apply_diff(base, first.read_bytes())
        request = ProofRequest(base, (pull / "change.diff").read_bytes(), gate=True, accept=accept)
        return decide(prove(request, cache=Settings.from_env().cache, progress=Progress()).report)


def result_of(pull: Path, expected: str) -> tuple[str, Decision]:
    decision = check(pull)
    changes = tuple(item.id for item in decision.having("changed"))
    if expected == "accept" and changes and check(pull, changes).verdict == "no_regression":
        return "accept", decision
    return {"no_regression": "pass", "regressed": "fail"}.get(decision.verdict, decision.verdict), decision


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("only", nargs="*", help="names of the pull requests to check")
    parser.add_argument("--times", type=int, default=1)
    parser.add_argument("--busy", type=int, default=0, help="processes that keep the cores busy")
    options = parser.parse_args()
    keep_busy(options.busy)
    tally: Counter[bool] = Counter()
    for label in sorted(options.folder.glob("*/pull.json")) * options.times:
        if options.only and label.parent.name not in options.only:
            continue
        expected = json.loads(label.read_bytes())["expect"]
        result, decision = result_of(label.parent, expected)
        tally[result == expected] += 1
        print(f"{label.parent.name}: {result}{'' if result == expected else f', NOT {expected}'}. {decision.reason}")
        for item in decision.items:
            if item.status not in ("held", "still_broken"):
                print(f"    {item.status}: {item.title}. {item.detail}", flush=True)
    print(f"as expected: {tally[True]} of {tally.total()}")
    return int(tally[False] > 0 or not tally)


if __name__ == "__main__":
    sys.exit(main())
