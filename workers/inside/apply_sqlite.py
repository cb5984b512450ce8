"""`apply_sqlite.py DATABASE SCRIPT...`: what `sqlite3 DATABASE < SCRIPT` does, without that program."""

import sqlite3
import sys
from pathlib import Path

APPLIED = Path("/home/app/.config/twinproof-applied")
"""Kept over a deploy, which applies only the new scripts."""


def main() -> None:
    database, *scripts = map(Path, sys.argv[1:])
    database.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(database)
    applied = APPLIED.read_text().splitlines() if APPLIED.exists() else []
    for script in scripts:
        if f"{database} {script}" not in applied:
            connection.executescript(script.read_text(encoding="utf-8-sig"))
            applied.append(f"{database} {script}")
    APPLIED.parent.mkdir(parents=True, exist_ok=True)
    APPLIED.write_text("\n".join(applied))
    connection.close()


if __name__ == "__main__":
    main()
