"""What a user has let an MCP client do: call one resource, with tokens that are short-lived and rotate.

A grant is listed and revoked as a key is, but has no secret of its own.
"""

import secrets
import time
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, func, select, update

from app.accounts import keys, tenants, tokens
from app.accounts.errors import SignInNeeded
from app.accounts.tenants import Tenant
from app.storage.schema import api_keys

ACCESS_PREFIX = f"{keys.PREFIX}oat"
ACCESS_SECONDS = 3600
REFRESH_SECONDS = 30 * 86_400
_HINT = "MCP only"


@dataclass(frozen=True)
class Grant:
    key_id: str
    tenant_id: str
    client_id: str
    resource: str


def begin(connection: Connection, tenant: Tenant, client_id: str, client_name: str, resource: str) -> Grant:
    key = keys.create(connection, tenant, f"{client_name} (OAuth)")
    connection.execute(update(api_keys).where(api_keys.c.id == key.id).values(hint=_HINT))
    return Grant(key.id, tenant.id, client_id, resource)


def issue(connection: Connection, grant: Grant) -> dict[str, str | int]:
    """The token endpoint's answer."""
    access, refresh = ACCESS_PREFIX + secrets.token_hex(24), f"{keys.PREFIX}ort{secrets.token_hex(24)}"
    tokens.keep(connection, "oauth_access", access, ACCESS_SECONDS, grant.tenant_id, asdict(grant))
    tokens.keep(connection, "oauth_refresh", refresh, REFRESH_SECONDS, grant.tenant_id, asdict(grant))
    connection.execute(update(api_keys).where(api_keys.c.id == grant.key_id).values(last_used_at=time.time()))
    return {"access_token": access, "token_type": "Bearer", "expires_in": ACCESS_SECONDS, "refresh_token": refresh}


def redeem(connection: Connection, refresh_token: str, client_id: str, resource: str) -> Grant | None:
    """A refresh token works once. If it comes again, two parties hold it, and the grant ends for both."""
    if used := tokens.look_up(connection, "oauth_used", refresh_token):
        connection.execute(delete(api_keys).where(api_keys.c.id == used.data["key_id"]))
        return None
    grant = _standing(connection, tokens.look_up(connection, "oauth_refresh", refresh_token), resource)
    if not (grant and grant.client_id == client_id and tokens.spend(connection, "oauth_refresh", refresh_token)):
        return None
    tokens.keep(connection, "oauth_used", refresh_token, REFRESH_SECONDS, grant.tenant_id, asdict(grant))
    return grant


def authenticate(connection: Connection, access_token: str, resource: str) -> Tenant:
    grant = _standing(connection, tokens.look_up(connection, "oauth_access", access_token), resource)
    if grant is None or (tenant := tenants.find(connection, grant.tenant_id)) is None:
        raise SignInNeeded(
            cause="That OAuth token has expired, was revoked, or is not for this address.",
            next_step="It works only at /mcp/v1. Elsewhere, use a key from /keys.",
        )
    return tenant


def remove_lapsed(connection: Connection, now: float) -> None:
    refreshed = func.coalesce(api_keys.c.last_used_at, api_keys.c.created_at)
    connection.execute(delete(api_keys).where(api_keys.c.hint == _HINT, refreshed < now - REFRESH_SECONDS))


def _standing(connection: Connection, token: tokens.Token | None, resource: str) -> Grant | None:
    grant = Grant(**token.data) if token else None
    if grant and grant.resource == resource.lower():
        return grant if connection.scalar(select(api_keys.c.id).where(api_keys.c.id == grant.key_id)) else None
    return None
