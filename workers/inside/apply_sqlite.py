"""`apply_sqlite.py DATABASE SCRIPT...`: what `sqlite3 DATABASE < SCRIPT` does, without that program."""

import sqlite3
import sys
from pathlib import Path


def main() -> None:
    database, *scripts = map(Path, sys.argv[1:])
    database.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(database)
    for script in scripts:
        connection.executescript(script.read_text(encoding="utf-8-sig"))
    connection.close()


if __name__ == "__main__":
    main()
