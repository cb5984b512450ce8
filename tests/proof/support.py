import shutil
from contextlib import contextmanager
from pathlib import Path

from app.progress import Progress
from benchmarks.cases import load_cases
from workers.jobs.prove import ProofRequest, Prover
from workers.jobs.workspace import Workspace

CASES = Path(__file__).resolve().parents[1] / "cases"


def case_named(name, folder=CASES):
    (case,) = load_cases([folder], [name])
    return case


@contextmanager
def proving(tree, cache, bug="", scenario=None, **more):
    """Yields a function from a diff to its report."""
    with Workspace(cache=cache, progress=Progress(), seed=7) as workspace:
        prover = Prover(workspace, ProofRequest(tree, "", bug, scenario, **more), Progress())
        yield lambda diff: prover.prove(diff.read_bytes() if isinstance(diff, Path) else diff).report


def copy_of(case, tmp_path):
    tree = Path(shutil.copytree(case.app, tmp_path / "app", copy_function=shutil.copyfile))
    for path in (tree, *tree.rglob("*")):
        path.chmod(0o755)
    return tree


def comment_only(file, text):
    mark = "#" if file.endswith(".py") else "//"
    first = text.splitlines()[0]
    return f"--- a/{file}\n+++ b/{file}\n@@ -1,1 +1,2 @@\n+{mark} Fixed: every event is now handled once.\n {first}\n"
