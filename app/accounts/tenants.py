"""Who owns things: an account, the machine's own user, or an anonymous caller."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, select

from app.errors import BadInput
from app.storage.database import upsert
from app.storage.schema import identities, tenants

Kind = Literal["account", "local", "machine", "address"]
ANONYMOUS: tuple[Kind, ...] = ("machine", "address")


@dataclass(frozen=True)
class Tenant:
    id: str
    kind: Kind
    """`address` is a caller with no machine id. Strangers share addresses, so it has quotas but owns nothing:
    what it makes is open to whoever holds the id, and is in no list."""
    email: str | None = None

    @property
    def anonymous(self) -> bool:
        return self.kind in ANONYMOUS

    def owns(self, tenant_id: str) -> bool:
        return self.id == tenant_id and self.kind != "address"

    def may_use(self, tenant_id: str) -> bool:
        """Whether this caller, who knows the id of a sandbox, spec or job of `tenant_id`, may act on it."""
        return self.id == tenant_id or tenant_id.startswith("address_")


LOCAL = Tenant("local", "local")


def digest(secret: str) -> str:
    """For random tokens, which need no slow hash."""
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()


def machine(machine_id: str) -> Tenant:
    return Tenant(f"machine_{digest(machine_id)[:32]}", "machine")


def address(network_address: str) -> Tenant:
    return Tenant(f"address_{digest(network_address)[:32]}", "address")


def is_anonymous(tenant_id: str) -> bool:
    return tenant_id.partition("_")[0] in ANONYMOUS


def ensure(connection: Connection, tenant: Tenant) -> None:
    """Anonymous and local tenants get a row when they first store something."""
    if tenant.kind != "account":
        row = {"id": tenant.id, "kind": tenant.kind, "created_at": time.time()}
        connection.execute(upsert(connection, tenants).on_conflict_do_nothing(), row)


def find(connection: Connection, tenant_id: str) -> Tenant | None:
    row = connection.execute(
        select(tenants.c.id, tenants.c.kind, tenants.c.email).where(tenants.c.id == tenant_id)
    ).first()
    return Tenant(*row) if row else None


def account_for_email(connection: Connection, email: str) -> Tenant:
    """The account with this verified address, made if need be."""
    email = email.strip().lower()
    name, _, domain = email.rpartition("@")
    if not name or not domain or len(email) > 254 or not email.isprintable() or " " in email:
        raise BadInput(cause=f"{email[:100]!r} is not an email address.", next_step="Write it as name@example.com.")
    connection.execute(upsert(connection, tenants).on_conflict_do_nothing(), _new_account(email))
    return Tenant(
        connection.execute(select(tenants.c.id).where(tenants.c.email == email)).scalar_one(), "account", email
    )


def account_for_identity(connection: Connection, issuer: str, subject: str, verified_email: str | None) -> Tenant:
    """Only an address that the provider has verified joins an identity to an existing account."""
    known = select(identities.c.tenant_id).where(identities.c.issuer == issuer, identities.c.subject == subject)
    if (tenant_id := connection.scalar(known)) and (tenant := find(connection, tenant_id)):
        return tenant
    if verified_email:
        tenant = account_for_email(connection, verified_email)
    else:
        row = _new_account(None)
        connection.execute(tenants.insert(), row)
        tenant = Tenant(str(row["id"]), "account")
    link = {"issuer": issuer, "subject": subject, "tenant_id": tenant.id}
    connection.execute(upsert(connection, identities).on_conflict_do_nothing(), link)
    return tenant


def _new_account(email: str | None) -> dict[str, object]:
    return {"id": f"account_{secrets.token_hex(12)}", "kind": "account", "email": email, "created_at": time.time()}
