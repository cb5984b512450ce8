"""Removes the dependency caches of tenants who have left. Each worker has its own, so each does so for itself."""

import shutil
import time
from contextlib import suppress

from sqlalchemy import Connection, select

from app.accounts import tokens
from app.settings import Settings
from app.storage import schema
from app.storage.backend import Backend
from workers.runtime.cache import KEPT_SECONDS, digest

_PURPOSE = "deleted_account"


def announce_deletion(connection: Connection, tenant_id: str) -> None:
    """A worker that is away for longer finds the cache unused, and removes it for that."""
    tokens.keep(connection, _PURPOSE, f"{_PURPOSE} {tenant_id}", KEPT_SECONDS, data={"folder": digest(tenant_id)})


def remove(settings: Settings, tenant_id: str) -> None:
    shutil.rmtree(settings.cache / "tenants" / digest(tenant_id), ignore_errors=True)


def tidy(backend: Backend) -> None:
    if not (folders := list(backend.settings.cache.glob("tenants/*"))):
        return
    with backend.db.read() as connection:
        announced = connection.scalars(select(schema.tokens.c.data).where(schema.tokens.c.purpose == _PURPOSE))
        deleted = {account["folder"] for account in announced}
    for folder in folders:
        with suppress(OSError):
            used_at = max(path.lstat().st_mtime for path in (folder, *folder.glob("*/*")))
            if folder.name in deleted or used_at < time.time() - KEPT_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
