"""Who the caller is; their keys, sign-in, export and deletion."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel
from sqlalchemy import delete, or_, select, update

from app.accounts import devices, grants, keys, quotas, tenants, tokens
from app.accounts.errors import Refused, SignInNeeded
from app.accounts.keys import Key, NewKey
from app.accounts.tenants import LOCAL, Tenant
from app.runs import jobs, kept_trees, records, sandboxes, specs
from app.storage import schema
from app.storage.backend import Backend, discard_blobs
from app.tools.context import Context
from workers.queue import caches

SESSION_SECONDS = 30 * quotas.DAY
LINK_SECONDS = 3600


class Usage(BaseModel):
    used: int
    limit: int | None


class Account(BaseModel):
    kind: str
    email: str | None
    today: dict[str, Usage]


class DeviceCode(BaseModel):
    device_code: str
    user_code: str
    verification_uri: str
    verification_uri_complete: str
    expires_in: int = devices.EXPIRES_IN
    interval: int = devices.INTERVAL


def identify(
    backend: Backend,
    *,
    base_url: str,
    address: str,
    key: str = "",
    session: str = "",
    machine_id: str = "",
    path: str = "",
) -> Context:
    """The context of a remote caller, whose rate this also limits. An OAuth token works for one `path` only."""
    settings = backend.settings
    try:
        tenant = _key_holder(backend, key, base_url + path) if key else _session_holder(backend, session)
    except SignInNeeded:
        quotas.limit_rate(backend, f"address:{address}", settings.requests_per_minute)
        raise
    quotas.limit_rate(backend, tenant.id if tenant else f"address:{address}", settings.requests_per_minute)
    if tenant:
        return Context(backend, tenant, base_url, address, signed_in=True)
    stranger = tenants.machine(machine_id) if machine_id else tenants.address(address)
    return Context(backend, LOCAL if settings.local else stranger, base_url, address)


def _key_holder(backend: Backend, key: str, resource: str) -> Tenant:
    if not key.startswith(grants.ACCESS_PREFIX):
        return keys.authenticate(backend.db, key)
    with backend.db.read() as connection:
        return grants.authenticate(connection, key, resource)


def _session_holder(backend: Backend, session: str) -> Tenant | None:
    if not session:
        return None
    with backend.db.read() as connection:
        token = tokens.look_up(connection, "session", session)
        return tenants.find(connection, token.tenant_id) if token and token.tenant_id else None


def require_sign_in(context: Context) -> None:
    if not context.signed_in:
        raise SignInNeeded(
            cause="This needs a key.", next_step=f"Make one at {context.base_url}/keys, or run `twinproof login`."
        )


def describe(context: Context) -> Account:
    with context.backend.db.read() as connection:
        used = quotas.used_today(connection, context.tenant)
    limited = context.hosted and context.tenant.kind != "local"
    today: dict[str, Usage] = {
        name: Usage(
            used=used[name],
            limit=quotas.daily_limit(context.backend.settings, context.tenant, name) if limited else None,
        )
        for name in quotas.RESOURCES
    }
    return Account(kind=context.tenant.kind, email=context.tenant.email, today=today)


def nudge(context: Context) -> str | None:
    """An invitation to sign in: at most once a day, and only to an anonymous caller who has stored something."""
    if not context.tenant.anonymous:
        return None
    table, now = schema.tenants, time.time()
    due = (table.c.id == context.tenant.id) & or_(table.c.nudged_at.is_(None), table.c.nudged_at < now - quotas.DAY)
    with context.backend.db.write() as connection:
        if not connection.execute(update(table).where(due).values(nudged_at=now)).rowcount:
            return None
    days = context.backend.settings.anonymous_evidence_days
    command = f"twinproof login --server {context.base_url}"
    return f"Anonymous evidence is archived after {days} days. Sign in with `{command}` to keep it."


def create_key(context: Context, name: str) -> NewKey:
    require_sign_in(context)
    with context.backend.db.write() as connection:
        return keys.create(connection, context.tenant, name)


def list_keys(context: Context) -> list[Key]:
    require_sign_in(context)
    with context.backend.db.read() as connection:
        return keys.listed(connection, context.tenant)


def revoke_key(context: Context, key_id: str) -> None:
    require_sign_in(context)
    with context.backend.db.write() as connection:
        keys.revoke(connection, context.tenant, key_id)


def act_as(context: Context, email: str) -> Context:
    """For an operator at the server's own command line. The account is made if need be."""
    with context.backend.db.write() as connection:
        quotas.resume(connection, tenant := tenants.account_for_email(connection, email))
    return Context(context.backend, tenant, signed_in=True)


def note_address(backend: Backend) -> None:
    """For commands that are run beside the server, without its options."""
    with backend.db.write() as connection:
        tokens.keep(
            connection, "address", "the server's address", 3650 * quotas.DAY, data={"url": backend.settings.base_url}
        )


def noted_address(backend: Backend) -> str | None:
    with backend.db.read() as connection:
        found = tokens.look_up(connection, "address", "the server's address")
    return found.data["url"] if found else None


def sign_in_link(context: Context, base_url: str | None = None) -> str:
    """A link that signs one browser in as this tenant, once, within the hour."""
    require_sign_in(context)
    with context.backend.db.write() as connection:
        tenants.ensure(connection, context.tenant)
        token = tokens.issue(connection, "link", LINK_SECONDS, context.tenant.id)
    return f"{base_url or context.backend.settings.base_url}/login/link?token={token}"


def session_from_link(backend: Backend, token: str) -> str:
    with backend.db.write() as connection:
        link = tokens.spend(connection, "link", token)
        if link is None:
            raise Refused(
                cause="That sign-in link is used or expired.", next_step="Run `twinproof keys link` for a new one."
            )
        return tokens.issue(connection, "session", SESSION_SECONDS, link.tenant_id)


def session_from_identity(backend: Backend, issuer: str, subject: str, verified_email: str | None) -> str:
    with backend.db.write() as connection:
        tenant = tenants.account_for_identity(connection, issuer, subject, verified_email)
        quotas.resume(connection, tenant)
        return tokens.issue(connection, "session", SESSION_SECONDS, tenant.id)


def end_session(backend: Backend, session: str) -> None:
    with backend.db.write() as connection:
        tokens.spend(connection, "session", session)


def begin_device_sign_in(context: Context, client_name: str, machine_id: str | None) -> DeviceCode:
    quotas.limit_rate(context.backend, f"device:{context.address}", 20)
    with context.backend.db.write() as connection:
        device_code, user_code = devices.begin(connection, client_name, machine_id)
    page = f"{context.base_url}/device"
    return DeviceCode(
        device_code=device_code,
        user_code=user_code,
        verification_uri=page,
        verification_uri_complete=f"{page}?code={user_code}",
    )


def pending_device(context: Context, user_code: str) -> devices.Pending:
    _limit_guesses(context)
    with context.backend.db.read() as connection:
        return devices.pending(connection, user_code)


def device_decision(context: Context, user_code: str) -> bool | None:
    with context.backend.db.read() as connection:
        return devices.decided(connection, user_code, context.tenant)


def decide_device(context: Context, user_code: str, *, approve: bool) -> None:
    _limit_guesses(context)
    with context.backend.db.write() as connection:
        devices.decide(connection, user_code, context.tenant, approve=approve)


def _limit_guesses(context: Context) -> None:
    require_sign_in(context)
    quotas.limit_rate(context.backend, f"codes:{context.tenant.id}", 20)


def redeem_device(context: Context, device_code: str) -> NewKey:
    with context.backend.db.write() as connection:
        return devices.redeem(connection, device_code)


def export(context: Context) -> Iterator[dict[str, Any]]:
    """Everything that is kept about the caller, one record at a time. Each has a `type`."""
    require_sign_in(context)
    return _exported(context.backend, context.tenant)


def _exported(backend: Backend, tenant: Tenant) -> Iterator[dict[str, Any]]:
    yield {"type": "account", "id": tenant.id, "email": tenant.email}
    listed = {
        "identity": schema.identities.c["issuer", "subject"],
        "key": schema.api_keys.c["id", "name", "hint", "created_at", "last_used_at"],
        "job": schema.jobs.c["id", "kind", "title", "status", "result", "created_at"],
        "spec": schema.specs.c["id", "name", "created_at"],
    }
    for kind, columns in listed.items():
        with backend.db.read() as connection:
            rows = (
                connection.execute(select(*columns).where(columns[0].table.c.tenant_id == tenant.id)).mappings().all()
            )
        for row in rows:
            content = backend.blobs.get(specs.blob_key(row["id"])) if kind == "spec" else None
            yield {"type": kind, **row, **({"content": content.decode(errors="replace")} if content else {})}
    for run in records.search(backend, schema.runs.c.tenant_id == tenant.id, limit=None):
        yield {"type": "run", **asdict(run), "evidence": records.evidence(backend, run)}
    for sandbox in sandboxes.search(backend, schema.sandboxes.c.tenant_id == tenant.id, limit=None):
        yield {"type": "sandbox", "id": sandbox.id, "spec": sandbox.spec, "name": sandbox.name}
        for kind, data in sandboxes.contents(backend, sandbox):
            yield {"type": "sandbox_object", "sandbox_id": sandbox.id, "kind": kind, "data": data}


def delete_account(context: Context) -> None:
    """The account, and with it every key, session, sandbox, spec, job, run, receipt and cached dependency."""
    require_sign_in(context)
    backend, tenant_id = context.backend, context.tenant.id
    with backend.db.write() as connection:
        jobs.end(connection, schema.jobs.c.tenant_id == tenant_id, "cancelled", {})
        run_ids = connection.scalars(select(schema.runs.c.id).where(schema.runs.c.tenant_id == tenant_id)).all()
        spec_ids = connection.scalars(select(schema.specs.c.id).where(schema.specs.c.tenant_id == tenant_id)).all()
        discard_blobs(connection, [*map(records.evidence_key, run_ids), *map(specs.blob_key, spec_ids)])
        discard_blobs(connection, kept_trees.blobs_of(connection, tenant_id))
        quotas.leave(connection, context.tenant)
        if context.tenant.kind == "account":
            caches.announce_deletion(connection, tenant_id)
        connection.execute(delete(schema.tenants).where(schema.tenants.c.id == tenant_id))
    for run_id in run_ids:
        records.receipt_file(backend, run_id).unlink(missing_ok=True)
    caches.remove(backend.settings, tenant_id)
    backend.sweep_blobs()
