"""Checks that verdicts don't depend on luck, load or names. Exits 1 if one changes."""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from app.progress import Progress
from app.proof.engine import Brief, Comparison
from app.proof.judge.question import Question
from app.proof.present import report_of
from app.settings import Settings
from app.source.edits import edits_between
from app.source.files import LANGUAGES
from app.source.patch import apply_diff
from benchmarks.cases import Case, load_cases, proving
from benchmarks.mutation.harmless import renamed
from benchmarks.mutation.tree import Files, diff, patched, read_tree, versions
from workers.jobs.workspace import Workspace


def differences(tree: Path, seed: int) -> Iterator[list[str]]:
    """What the gate's measurement finds in an empty change, and in one that adds a comment to every source file."""
    files = read_tree(tree)
    marks = {path: "#" if path.endswith(".py") else "//" for path in files if Path(path).suffix in LANGUAGES}
    commented = files | {path: f"{files[path]}\n{mark} A note.\n" for path, mark in marks.items()}
    with Workspace(cache=Settings.from_env().cache, progress=Progress(), seed=seed) as workspace:
        old = workspace.original(tree)
        for change in ("", diff(files, commented)):
            copy = workspace.copy(tree)
            if change:
                apply_diff(copy, change)
            new = workspace.read_beside(old, copy)
            # With every file counted as edited, no history is skipped for being far from the change.
            edits = replace(edits_between(old.survey.source, new.survey.source), others=("package.json",))
            brief = Brief(Question(), old.manifest, 0, thorough=True)
            before, after = workspace.boot([old, new], edits.files)
            comparison = Comparison(before, after, edits, brief, old.memory, workspace.phase, None)
            report = report_of(comparison, comparison.prove(), defaultdict(lambda: ("", "")))
            workspace.clear(new)
            faults = (each for each in report.faults if each.status != "remaining")
            yield [*(each.text for each in report.changes), *(f"{each.status}: {each.detail}" for each in faults)]


def verdicts(case: Case) -> list[str]:
    with proving(case.app, case.bug, seed=0) as prove:
        return [prove(path.read_bytes()).verdict for path in case.diffs("fix", "wrong")]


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
    for original in case.diffs("fix", "wrong"):
        (folder / original.name).write_text(diff(disguise(faulty), disguise(patched(case, original))))
    return replace(case, folder=folder)


def keep_busy(cores: int) -> None:
    for _ in range(cores):
        multiprocessing.Process(target=_spin, daemon=True).start()


def _spin() -> None:
    while True:
        pass


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="folders of cases, or apps")
    parser.add_argument("--only", nargs="*", default=[], help="parts of the names of the cases to run")
    parser.add_argument("--runs", type=int, default=100, help="of changes that change nothing, over all the apps")
    parser.add_argument("--renamed", type=int, default=8, help="cases to prove again under other names")
    parser.add_argument("--busy", type=int, default=os.cpu_count(), help="processes that keep the cores busy")
    options = parser.parse_args()
    keep_busy(options.busy)
    cases = load_cases(options.folders, options.only)
    apps = [*(each for each in options.folders if each.name == "app"), *(case.app for case in cases)]
    unsteady = 0
    for seed, tree in zip(range(options.runs // 2), cycle(apps), strict=False):
        found = list(differences(tree, seed))
        unsteady += sum(map(bool, found))
        print(f"{tree.parent.name}, seed {seed}: {found if any(found) else 'no difference'}", flush=True)
    print(f"differences in {unsteady} of {options.runs // 2 * 2} runs")
    for case in [case for case in cases if case.fix.is_file()][: options.renamed]:
        with tempfile.TemporaryDirectory() as folder:
            plain, after_renaming = verdicts(case), verdicts(disguised(case, Path(folder)))
        unsteady += plain != after_renaming
        print(f"{case.name}: {', '.join(plain)}; renamed: {', '.join(after_renaming)}", flush=True)
    return int(unsteady > 0)


if __name__ == "__main__":
    sys.exit(main())
