"""Folders of cases. Each holds `app/`, `case.json`, and diffs that are named for their sort."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from app.errors import BadInput
from app.progress import Progress
from app.proof.report import Report
from app.settings import Settings
from app.text import decode
from workers.jobs.prove import ProofRequest, Prover, prove
from workers.jobs.workspace import Workspace

RIGHT = ("fix", "right")
BAD = ("wrong", "subtle", "collateral")


@dataclass(frozen=True)
class Case:
    folder: Path
    bug: str
    pattern: str
    file: str
    line: int

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def app(self) -> Path:
        return self.folder / "app"

    @property
    def fix(self) -> Path:
        return self.folder / "fix.diff"

    def diffs(self, *sorts: str) -> list[Path]:
        return [path for sort in sorts for path in sorted(self.folder.glob(f"{sort}*.diff"))]

    def prove(self, diff: str | bytes) -> Report:
        """Only the app's folder and the bug text reach the engine."""
        try:
            return prove(
                ProofRequest(self.app, diff, self.bug), cache=Settings.from_env().cache, progress=Progress()
            ).report
        except BadInput as error:
            return Report(verdict="unproven", reason=f"Refused as bad input: {error.cause}")


@contextmanager
def proving(tree: Path, bug: str, seed: int) -> Iterator[Callable[[str | bytes], Report]]:
    """Proves one diff after another against a tree that is measured once."""
    with Workspace(cache=Settings.from_env().cache, progress=Progress(), seed=seed) as workspace:
        prover = Prover(workspace, ProofRequest(tree, "", bug), Progress())
        yield lambda diff: prover.prove(diff).report


def load_cases(folders: Sequence[Path], only: Sequence[str] = ()) -> list[Case]:
    cases = []
    for label in (label for folder in folders for label in sorted(folder.glob("*/case.json"))):
        fields = json.loads(decode(label.read_bytes()))
        if not only or any(word in label.parent.name for word in only):
            cases.append(
                Case(label.parent, fields["bug"], fields["pattern"], fields.get("file", ""), fields.get("line", 0))
            )
    if not cases:
        raise SystemExit("No case was found. Name a folder of cases: make scoreboard CASES=tests/cases")
    return cases
