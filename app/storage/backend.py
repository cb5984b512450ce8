"""Where one process keeps things, as its settings say."""

import time
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from sqlalchemy import Connection, delete, select

from app.errors import BadInput
from app.settings import Settings
from app.storage import migrate
from app.storage.blobs import Blobs, FolderBlobs, S3Blobs
from app.storage.database import Database, upsert
from app.storage.schema import loose_blobs

Part = TypeVar("Part")
_UNCLAIMED_SECONDS = 3600


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings.database_url or f"sqlite:///{settings.home / 'twinproof.db'}")
        self._parts: dict[Callable[..., Any], Any] = {}

    @classmethod
    def open(cls, settings: Settings) -> "Backend":
        """A backend with a migrated database."""
        try:
            settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise BadInput(
                cause=f"{settings.home} can't be used for Twinproof's data: {error.strerror}.",
                next_step="Set TWINPROOF_HOME to a folder that you can write to.",
            ) from error
        backend = cls(settings)
        migrate.upgrade(backend.db)
        return backend

    @cached_property
    def blobs(self) -> Blobs:
        return S3Blobs(self.settings) if self.settings.s3_bucket else FolderBlobs(self.settings.home / "blobs")

    def part(self, make: Callable[["Backend"], Part]) -> Part:
        """This backend's one instance of something that holds connections or a cache."""
        if make not in self._parts:
            self._parts.setdefault(make, make(self))
        return self._parts[make]

    def stage_blob(self, key: str, data: bytes, seconds: float = _UNCLAIMED_SECONDS) -> None:
        """Write a blob that is deleted after `seconds` unless a transaction calls `keep_blob`."""
        with self.db.write() as connection:
            discard_blobs(connection, [key], after=seconds)
        self.blobs.put(key, data)

    def sweep_blobs(self) -> None:
        due = select(loose_blobs.c.key).where(loose_blobs.c.delete_at <= time.time()).limit(500)
        while True:
            with self.db.read() as connection:
                keys = connection.scalars(due).all()
            if not keys:
                return
            for key in keys:
                self.blobs.delete(key)
            with self.db.write() as connection:
                connection.execute(delete(loose_blobs).where(loose_blobs.c.key.in_(keys)))

    def close(self) -> None:
        for part in self._parts.values():
            if hasattr(part, "close"):
                part.close()
        self.db.close()


def keep_blob(connection: Connection, key: str) -> None:
    connection.execute(delete(loose_blobs).where(loose_blobs.c.key == key))


def discard_blobs(connection: Connection, keys: Iterable[str], after: float = 0) -> None:
    """The next `sweep_blobs` deletes these, if the transaction commits."""
    due = time.time() + after
    if rows := [{"key": key, "delete_at": due} for key in keys]:
        statement = upsert(connection, loose_blobs).on_conflict_do_update(
            index_elements=["key"], set_={"delete_at": due}
        )
        connection.execute(statement, rows)
