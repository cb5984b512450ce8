"""Puts the app's files and SQLite databases back as they were. The worker checks the outcome."""

import contextlib
import os
from typing import Any

from .files import Files
from .listing import TREE

BUSY_OR_LOCKED = (5, 6)


class Checkpoint:
    def __init__(self, files: Files) -> None:
        import sqlite3

        self._files = files
        changed, databases = files.scan([])
        self._databases: dict[str, Any] = {path: sqlite3.connect(":memory:") for path in databases}
        for path, copy in self._databases.items():
            with contextlib.closing(sqlite3.connect(path, timeout=1)) as database:
                database.backup(copy)
        self._contents = {}
        for path in (os.path.join(TREE, name) for name in changed):
            with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                self._contents[path] = file.read()

    def rewind(self) -> None:
        import sqlite3

        def give_up_if_locked(status: int, *_: int) -> None:
            if status in BUSY_OR_LOCKED:
                raise sqlite3.OperationalError("the database is locked")

        for path, copy in self._databases.items():
            with contextlib.closing(sqlite3.connect(path, timeout=1)) as database:
                copy.backup(database, progress=give_up_if_locked)
        for path in {*(os.path.join(TREE, name) for name in self._files.scan([])[0]), *self._contents}:
            content = self._contents.get(path, self._files.given.get(path))
            if content is None:
                os.unlink(path)
            else:
                with open(path, "wb") as file:
                    file.write(content)
