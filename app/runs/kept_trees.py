"""The project of a call, kept for a short time so that the next call can send only what changed."""

from sqlalchemy import Connection, select

from app.accounts import tenants, tokens
from app.accounts.tenants import Tenant
from app.errors import NotFound
from app.storage import schema
from app.storage.backend import Backend

KEPT_SECONDS = 900
_PURPOSE = "tree"


def keep(backend: Backend, tenant: Tenant, name: str, archive: bytes) -> str:
    """Returns its id. Nothing ever claims the blob, so it is swept when its time is up."""
    tree_id, key = f"tree_{name}", f"jobs/{name}.tree"
    with backend.db.write() as connection:
        tenants.ensure(connection, tenant)
        tokens.keep(connection, _PURPOSE, tree_id, KEPT_SECONDS, tenant.id, {"blob": key})
    backend.stage_blob(key, archive, seconds=KEPT_SECONDS)
    return tree_id


def load(backend: Backend, tenant: Tenant, tree_id: str) -> bytes:
    with backend.db.read() as connection:
        found = tokens.look_up(connection, _PURPOSE, tree_id)
    archive = backend.blobs.get(found.data["blob"]) if found and tenant.may_use(found.tenant_id or "") else None
    if archive is None:
        raise NotFound(
            cause=f"There is no tree {tree_id[:80]!r}. One is kept for {KEPT_SECONDS // 60} minutes.",
            next_step="Send all of the app's `files` again, or its `repo`.",
        )
    return archive


def blobs_of(connection: Connection, tenant_id: str) -> list[str]:
    table = schema.tokens
    kept = select(table.c.data).where(table.c.tenant_id == tenant_id, table.c.purpose == _PURPOSE)
    return [data["blob"] for data in connection.scalars(kept)]
