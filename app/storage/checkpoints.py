"""Copies SQLite's log into the database on a thread of its own, so that the event loop does not wait for the disk."""

import sqlite3
import threading
from contextlib import closing, suppress

from app.storage.database import prepare_sqlite

_PAUSE_SECONDS = 0.1


class Checkpoints:
    """A writer's own checkpoint still ends each log, since only that lets it start again. Little is left for it."""

    def __init__(self, path: str) -> None:
        self._written, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=[path], name="checkpoints", daemon=True)
        self._thread.start()

    def note_commit(self) -> None:
        if not self._written.is_set():
            self._written.set()

    def close(self) -> None:
        self._closed.set()
        self._written.set()
        self._thread.join()

    def _run(self, path: str) -> None:
        while self._written.wait() and not self._closed.wait(_PAUSE_SECONDS):
            self._written.clear()
            if self._closed.is_set():
                return
            # A failure, such as a full disk, loses nothing: the log stays, and the writers report the cause.
            with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as connection:
                prepare_sqlite(connection)
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
