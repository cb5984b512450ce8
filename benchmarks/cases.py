"""A folder of cases: each holds `app/`, `case.json`, `fix.diff`, and wrong diffs named `wrong-*.diff`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from app.errors import BadInput
from app.progress import Progress
from app.proof.report import Report
from app.settings import Settings
from app.text import decode
from workers.jobs.prove import ProofRequest, prove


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

    @property
    def wrong(self) -> list[Path]:
        return sorted(self.folder.glob("wrong-*.diff"))

    def prove(self, diff: str | bytes) -> Report:
        """Only the app's folder and the bug text reach the engine."""
        try:
            return prove(
                ProofRequest(self.app, diff, self.bug), cache=Settings.from_env().cache, progress=Progress()
            ).report
        except BadInput as error:
            return Report(verdict="unproven", reason=f"Refused as bad input: {error.cause}")


def load_cases(folder: Path, only: Sequence[str] = ()) -> list[Case]:
    cases = []
    for label in sorted(folder.glob("*/case.json")):
        fields = json.loads(decode(label.read_bytes()))
        if not only or any(word in label.parent.name for word in only):
            cases.append(
                Case(label.parent, fields["bug"], fields["pattern"], fields.get("file", ""), fields.get("line", 0))
            )
    if not cases:
        raise SystemExit(f"There is no case in {folder}. Name a folder of cases: make scoreboard CASES=tests/cases")
    return cases
