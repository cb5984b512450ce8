"""Device-code sign-in, after RFC 8628: an editor shows a code, its user approves it, the editor gets a key."""

import secrets
import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, delete, select, update

from app.accounts import keys, tenants, tokens
from app.accounts.keys import NewKey
from app.accounts.tenants import Tenant
from app.errors import NotFound
from app.names import tidy_name
from app.storage import schema
from app.storage.schema import device_codes

EXPIRES_IN = 900
INTERVAL = 2
_ALPHABET = "BCDFGHJKLMNPQRSTVWXZ"


class NotApproved(Exception):
    """Its argument is the RFC's word: authorization_pending, access_denied or expired_token."""


@dataclass(frozen=True)
class Pending:
    user_code: str
    client_name: str


def begin(connection: Connection, client_name: str, machine_id: str | None) -> tuple[str, str]:
    """The device's secret code, and the code for its user."""
    device_code, user_code = secrets.token_urlsafe(32), _formatted("".join(secrets.choice(_ALPHABET) for _ in range(8)))
    row = {
        "digest": tenants.digest(device_code),
        "user_code": user_code,
        "client_name": tidy_name(client_name)[:60] or "unknown",
        "machine_tenant_id": tenants.machine(machine_id).id if machine_id else None,
        "state": "pending",
        "expires_at": time.time() + EXPIRES_IN,
    }
    connection.execute(device_codes.insert(), row)
    return device_code, user_code


def pending(connection: Connection, user_code: str) -> Pending:
    row = connection.execute(select(*device_codes.c["user_code", "client_name"]).where(_is_pending(user_code))).first()
    if row is None:
        raise _unknown_code()
    return Pending(*row)


def decide(connection: Connection, user_code: str, tenant: Tenant, *, approve: bool) -> None:
    decision = update(device_codes).values(state="approved" if approve else "denied", tenant_id=tenant.id)
    if connection.execute(decision.where(_is_pending(user_code))).rowcount:
        tokens.keep(
            connection, "device_decision", _decision_name(user_code, tenant), 86_400, tenant.id, {"yes": approve}
        )
    elif decided(connection, user_code, tenant) is None:
        raise _unknown_code()


def decided(connection: Connection, user_code: str, tenant: Tenant) -> bool | None:
    """Whether this user approved the code, which outlasts the code itself. None if they have not decided on it."""
    found = tokens.look_up(connection, "device_decision", _decision_name(user_code, tenant))
    return found.data["yes"] if found else None


def _decision_name(user_code: str, tenant: Tenant) -> str:
    return f"device {tenant.id} {_formatted(user_code)}"


def redeem(connection: Connection, device_code: str) -> NewKey:
    this = device_codes.c.digest == tenants.digest(device_code)
    row = connection.execute(select(device_codes).where(this).with_for_update()).first()
    if row is None or row.expires_at < time.time():
        raise NotApproved("expired_token")
    tenant = tenants.find(connection, row.tenant_id) if row.state == "approved" else None
    if tenant is None:
        raise NotApproved("authorization_pending" if row.state == "pending" else "access_denied")
    connection.execute(delete(device_codes).where(this))
    if row.machine_tenant_id:
        _claim(connection, row.machine_tenant_id, tenant)
    return keys.create(connection, tenant, f"{row.client_name} (device sign-in)")


def _claim(connection: Connection, machine_tenant_id: str, tenant: Tenant) -> None:
    # Jobs go first: one that is finishing holds its row, so its run is there by the time runs are claimed.
    for table in (schema.jobs, schema.runs, schema.specs, schema.sandboxes):
        lasting = {"expires_at": None} if table is schema.sandboxes else {}
        connection.execute(
            update(table).where(table.c.tenant_id == machine_tenant_id).values(tenant_id=tenant.id, **lasting)
        )


def _formatted(code: str) -> str:
    letters = "".join(letter for letter in code.upper() if letter.isalnum())
    return f"{letters[:4]}-{letters[4:]}"


def _is_pending(user_code: str) -> ColumnElement[bool]:
    codes = device_codes.c
    return (codes.user_code == _formatted(user_code)) & (codes.state == "pending") & (codes.expires_at > time.time())


def _unknown_code() -> NotFound:
    return NotFound(
        cause="That code is wrong, used or expired.",
        next_step="Check it, or restart the editor's Twinproof server or `twinproof login` to get a new one.",
    )
