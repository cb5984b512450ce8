"""API keys. Only a hash is stored, and every request looks it up, so a revoked key stops at once."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, select, update

from app.accounts import tenants
from app.accounts.errors import SignInNeeded
from app.accounts.tenants import Tenant
from app.errors import BadInput, NotFound
from app.names import tidy_name
from app.storage import schema
from app.storage.database import Database
from app.storage.errors import Unavailable
from app.storage.schema import api_keys

PREFIX = "fsk_"
MAX_KEYS = 100
_LAST_USE_RESOLUTION = 60


@dataclass(frozen=True)
class Key:
    id: str
    name: str
    hint: str
    created_at: float
    last_used_at: float | None


@dataclass(frozen=True)
class NewKey(Key):
    api_key: str
    email: str | None


def create(connection: Connection, tenant: Tenant, name: str) -> NewKey:
    if not 0 < len(name := tidy_name(name)) <= 80:
        raise BadInput(cause="A key's name has 1 to 80 characters.", next_step="Name it after where it is used.")
    tenants.ensure(connection, tenant)
    if connection.execute(select(func.count()).where(api_keys.c.tenant_id == tenant.id)).scalar_one() >= MAX_KEYS:
        raise BadInput(cause=f"An account has at most {MAX_KEYS} keys.", next_step="Revoke one that is unused.")
    secret = PREFIX + secrets.token_hex(24)
    key = Key(f"key_{secrets.token_hex(8)}", name, f"{PREFIX}…{secret[-4:]}", time.time(), None)
    connection.execute(api_keys.insert(), vars(key) | {"tenant_id": tenant.id, "digest": tenants.digest(secret)})
    return NewKey(**vars(key), api_key=secret, email=tenant.email)


def listed(connection: Connection, tenant: Tenant) -> list[Key]:
    query = select(*api_keys.c["id", "name", "hint", "created_at", "last_used_at"]).where(
        api_keys.c.tenant_id == tenant.id
    )
    return [Key(*row) for row in connection.execute(query.order_by(api_keys.c.created_at.desc()))]


def revoke(connection: Connection, tenant: Tenant, key_id: str) -> None:
    if not connection.execute(
        delete(api_keys).where(api_keys.c.id == key_id, api_keys.c.tenant_id == tenant.id)
    ).rowcount:
        raise NotFound(cause=f"You have no key {key_id!r}.", next_step="List your keys to see their ids.")


def authenticate(database: Database, secret: str) -> Tenant:
    query = select(*api_keys.c["id", "last_used_at"], *schema.tenants.c["id", "kind", "email"]).join(schema.tenants)
    with database.read() as connection:
        row = connection.execute(query.where(api_keys.c.digest == tenants.digest(secret))).first()
    if row is None:
        raise SignInNeeded(
            cause="This server doesn't know that key, or it was revoked.", next_step="Make a key at /keys."
        )
    key_id, last_used_at, *tenant = row
    if time.time() - (last_used_at or 0) > _LAST_USE_RESOLUTION:
        with suppress(Unavailable), database.write() as connection:
            connection.execute(update(api_keys).where(api_keys.c.id == key_id).values(last_used_at=time.time()))
    return Tenant(*tenant)
