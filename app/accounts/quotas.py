"""What a tenant may use of a hosted server, per minute and per day."""

import time
from typing import Literal

from sqlalchemy import Connection, delete, select

from app.accounts import tenants
from app.accounts.errors import QuotaExceeded, RateLimited
from app.accounts.tenants import Tenant
from app.settings import Settings
from app.storage.backend import Backend
from app.storage.counters import MinuteCounters
from app.storage.database import upsert
from app.storage.schema import identities, usage

Resource = Literal["jobs", "runs", "sandboxes", "specs"]
RESOURCES: tuple[Resource, ...] = ("jobs", "runs", "sandboxes", "specs")
DAY = 86_400


def share(settings: Settings, anonymous: bool, full: int) -> int:
    return -(-full * settings.anonymous_percent // 100) if anonymous else full


def daily_limit(settings: Settings, tenant: Tenant, resource: Resource) -> int:
    return share(settings, tenant.anonymous, getattr(settings, f"{resource}_per_day"))


def charge(
    connection: Connection, settings: Settings, tenant: Tenant, address: str, resource: Resource, amount: int = 1
) -> None:
    """Count against today's quota inside the caller's transaction, so that a refused request costs nothing."""
    tenants.ensure(connection, tenant)
    if tenant.kind == "local" or settings.local:
        return
    limit = daily_limit(settings, tenant, resource)
    allowances = [(tenant.id, limit, f"Your quota of {limit:,} {resource} a day is used up.")]
    if tenant.anonymous:
        # A machine id is whatever the caller says, so its address and all anonymous callers have quotas too.
        network = f"network_{tenants.digest(address)[:32]}"
        allowances += [
            (
                network,
                limit * settings.machines_per_address,
                f"Today's anonymous {resource} for your network are used up.",
            ),
            (
                "anonymous",
                limit * settings.machines_in_total,
                f"Today's anonymous {resource} on this server are used up.",
            ),
        ]
    for holder, allowed, cause in allowances:
        add = upsert(connection, usage).values(day=today(), counter=f"{holder}:{resource}", count=amount)
        add = add.on_conflict_do_update(index_elements=["day", "counter"], set_={"count": usage.c.count + amount})
        if connection.execute(add.returning(usage.c.count)).scalar_one() > allowed:
            next_step = "Sign in for a larger quota." if tenant.anonymous else "It starts again at midnight UTC."
            raise QuotaExceeded(cause=cause, next_step=next_step, retry_after=DAY - int(time.time()) % DAY)


def used_today(connection: Connection, tenant: Tenant) -> dict[str, int]:
    names = {f"{tenant.id}:{resource}": resource for resource in RESOURCES}
    rows = connection.execute(
        select(usage.c.counter, usage.c.count).where(usage.c.day == today(), usage.c.counter.in_(names))
    )
    return dict.fromkeys(RESOURCES, 0) | {names[counter]: count for counter, count in rows}


def leave(connection: Connection, tenant: Tenant) -> None:
    """Delete an account's counts. Until midnight, today's wait under a hash for whoever signs in the same way."""
    used = used_today(connection, tenant)
    connection.execute(delete(usage).where(usage.c.counter.in_([f"{tenant.id}:{name}" for name in RESOURCES])))
    for holder in _former_holders(connection, tenant):
        _raise_to(connection, holder, used)


def resume(connection: Connection, tenant: Tenant) -> None:
    """Take over what `leave` left, so that deleting an account does not renew its quotas."""
    names = [f"{holder}:{name}" for holder in _former_holders(connection, tenant) for name in RESOURCES]
    left = delete(usage).where(usage.c.day == today(), usage.c.counter.in_(names))
    for counter, count in connection.execute(left.returning(usage.c.counter, usage.c.count)).all():
        _raise_to(connection, tenant.id, {counter.partition(":")[2]: count})


def _former_holders(connection: Connection, tenant: Tenant) -> list[str]:
    known = connection.execute(select(*identities.c["issuer", "subject"]).where(identities.c.tenant_id == tenant.id))
    marks = [*filter(None, [tenant.email]), *(f"{issuer} {subject}" for issuer, subject in known)]
    return [f"former_{tenants.digest(f'{today()} {mark}')[:32]}" for mark in marks]


def _raise_to(connection: Connection, holder: str, counts: dict[str, int]) -> None:
    for name, count in counts.items():
        if count:
            row = upsert(connection, usage).values(day=today(), counter=f"{holder}:{name}", count=count)
            lower = usage.c.count < count
            connection.execute(
                row.on_conflict_do_update(index_elements=["day", "counter"], set_={"count": count}, where=lower)
            )


def limit_rate(backend: Backend, key: str, per_minute: int) -> None:
    if not backend.settings.local and not backend.part(MinuteCounters).take(key, per_minute):
        wait = 60 - int(time.time()) % 60
        raise RateLimited(
            cause=f"That is more than {per_minute:,} requests a minute.", next_step=f"Wait {wait} s.", retry_after=wait
        )


def today() -> int:
    return int(time.time() // DAY)
