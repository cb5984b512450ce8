"""Imports every OpenAPI 3 file in a folder and runs the derived workflows: python -m benchmarks.openapi [FOLDER]"""

import sys
from pathlib import Path

from tests.openapi.conformance import content_of, score, spec_files


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[2] / "shared" / "openapi"
    notes = []
    print("| File | Operations | Import, CPU s | Collections covered | Workflows passed | Answers that fit |")
    print("|---|---|---|---|---|---|")
    for file in spec_files(folder):
        found = score(content_of(file))
        shares = (
            f"{total - len(bad)}/{total}"
            for bad, total in (
                (found.uncovered, found.collections),
                (found.failed, found.workflows),
                (found.misfits, found.answers),
            )
        )
        print(f"| {file.name.partition('.')[0]} | {found.operations} | {found.seconds:.2f} | {' | '.join(shares)} |")
        notes += [f"{file.name}: {note}" for note in (*found.uncovered, *found.failed, *found.misfits)]
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
