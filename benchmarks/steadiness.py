"""Checks that verdicts don't depend on luck, load or names. Exits 1 if one changes."""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from app.progress import Progress
from app.settings import Settings
from benchmarks.cases import Case, load_cases
from benchmarks.mutation.harmless import renamed
from benchmarks.mutation.tree import Files, diff, patched, versions
from workers.jobs.prove import Prover
from workers.jobs.workspace import Workspace

DEFAULT_CASES = ["py-stripe-retry", "js-stripe-credits", "js-paddle-seats", "py-stripe-giftcards"]


def verdicts(case: Case, seed: int) -> tuple[str, ...]:
    with Workspace(cache=Settings.from_env().cache, progress=Progress(), seed=seed) as bench:
        prover = Prover(bench, case.app, case.bug)
        return tuple(prover.prove(path.read_bytes()).report.verdict for path in (case.fix, *case.wrong))


def disguised(case: Case, folder: Path) -> Case:
    """The same case with meaningless names for its routes, files, top-level variables and settings."""
    faulty = versions(case)[0]
    source = "\n".join(faulty.values())
    segments = {
        word
        for path in re.findall(r"""\.(?:get|post|put|route)\(["'](/[^"']+)""", source)
        for word in re.findall(r"/([a-z-]+)", path)
    }
    modules = {Path(path).stem for path in faulty if path.endswith((".py", ".js"))}
    files = {name: f"part{number}" for number, name in enumerate(sorted(modules))}

    def disguise(tree: Files) -> Files:
        result = {}
        for path, text in renamed(tree, like=faulty).items():
            for old, new in files.items():
                text = re.sub(rf"(?<=\./){old}\b|\b{old}(?=\.js\b|:app)", new, text)
                path = re.sub(rf"\b{old}(?=\.(py|js)$)", new, path)
            for number, word in enumerate(sorted(segments)):
                text = re.sub(rf"(?<![.\w@-]\.)/{word}(?![\w.-])", f"/x{chr(97 + number)}", text)
            result[path] = text.replace("_WEBHOOK_SECRET", "_HOOK_KEY").replace("_SECRET_KEY", "_TOKEN")
        return result

    for path, text in disguise(faulty).items():
        (folder / "app" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "app" / path).write_text(text)
    for original in (case.fix, *case.wrong):
        (folder / original.name).write_text(diff(disguise(faulty), disguise(patched(case, original))))
    return replace(case, folder=folder)


def spin() -> None:
    while True:
        pass


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("only", nargs="*", default=DEFAULT_CASES)
    parser.add_argument("--times", type=int, default=20)
    parser.add_argument("--busy", type=int, default=os.cpu_count(), help="processes that keep the cores busy")
    options = parser.parse_args()
    for _ in range(options.busy):
        multiprocessing.Process(target=spin, daemon=True).start()
    steady = True
    own = Path(__file__).parents[1] / "tests" / "cases"
    cases = [case for folder in {options.folder, own} if folder.is_dir() for case in load_cases(folder)]
    for case in (case for case in cases if case.name in options.only):
        seen = Counter(verdicts(case, seed) for seed in range(options.times))
        with tempfile.TemporaryDirectory() as folder:
            after_renaming = verdicts(disguised(case, Path(folder)), 0)
        steady &= list(seen) == [after_renaming]
        runs = "; ".join(f"{count} x {', '.join(each)}" for each, count in seen.items())
        print(f"{case.name}: {runs}; renamed: {', '.join(after_renaming)}", flush=True)
    return int(not steady)


if __name__ == "__main__":
    sys.exit(main())
