"""Random tokens that expire: browser sessions, one-time sign-in links, sign-ins under way."""

import secrets
import time
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select

from app.accounts.tenants import digest
from app.storage.database import upsert
from app.storage.schema import tokens


class Token(NamedTuple):
    tenant_id: str | None
    data: dict[str, Any]


def issue(
    connection: Connection,
    purpose: str,
    seconds: float,
    tenant_id: str | None = None,
    data: dict[str, Any] | None = None,
) -> str:
    secret = secrets.token_urlsafe(32)
    keep(connection, purpose, secret, seconds, tenant_id, data)
    return secret


def keep(
    connection: Connection,
    purpose: str,
    secret: str,
    seconds: float,
    tenant_id: str | None = None,
    data: dict[str, Any] | None = None,
) -> None:
    """Store data under a secret of the caller's choice, or replace it. The owner stays the first one."""
    fresh = {"data": data or {}, "expires_at": time.time() + seconds}
    row = upsert(connection, tokens).values(digest=digest(secret), purpose=purpose, tenant_id=tenant_id, **fresh)
    connection.execute(row.on_conflict_do_update(index_elements=["digest"], set_=fresh))


def claim(connection: Connection, purpose: str, secret: str, seconds: float) -> bool:
    """Of any number of callers with one secret, only the first is told True."""
    connection.execute(delete(tokens).where(tokens.c.digest == digest(secret), tokens.c.expires_at <= time.time()))
    row = {"digest": digest(secret), "purpose": purpose, "data": {}, "expires_at": time.time() + seconds}
    added = upsert(connection, tokens).values(row).on_conflict_do_nothing().returning(tokens.c.digest)
    return connection.execute(added).first() is not None


def look_up(connection: Connection, purpose: str, secret: str) -> Token | None:
    row = connection.execute(select(*tokens.c["tenant_id", "data"]).where(_valid(purpose, secret))).first()
    return Token(*row) if row else None


def spend(connection: Connection, purpose: str, secret: str) -> Token | None:
    """Of any number of callers with one token, only one gets it."""
    statement = delete(tokens).where(_valid(purpose, secret)).returning(tokens.c.tenant_id, tokens.c.data)
    row = connection.execute(statement).first()
    return Token(*row) if row else None


def _valid(purpose: str, secret: str) -> ColumnElement[bool]:
    return (tokens.c.digest == digest(secret)) & (tokens.c.purpose == purpose) & (tokens.c.expires_at > time.time())
