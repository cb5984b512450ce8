"""What every operation is given: the backend, and who is calling."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, false

from app.accounts import quotas, tenants
from app.accounts.tenants import LOCAL, Tenant
from app.runs import records
from app.settings import Settings
from app.storage.backend import Backend


@dataclass(frozen=True)
class Context:
    backend: Backend
    tenant: Tenant = LOCAL
    base_url: str = ""
    """The server's origin as the caller sees it. Empty with no server: receipts are then written as files."""
    address: str = ""
    signed_in: bool = False
    """The caller showed a key or a session."""

    @property
    def hosted(self) -> bool:
        return bool(self.base_url) and not self.backend.settings.local

    def charge(self, connection: Connection, resource: quotas.Resource, amount: int = 1) -> None:
        """Count against the caller's quota, in the transaction that stores the thing."""
        quotas.charge(connection, self.backend.settings, self.tenant, self.address, resource, amount)

    def mine(self, table: Table) -> ColumnElement[bool]:
        """The rows that the caller may list."""
        return table.c.tenant_id == self.tenant.id if self.tenant.owns(self.tenant.id) else false()

    def receipt_url(self, run_id: str) -> str:
        if self.base_url:
            return f"{self.base_url}/runs/{run_id}"
        return records.receipt_file(self.backend, run_id).as_uri()


@contextmanager
def local_context(settings: Settings | None = None) -> Iterator[Context]:
    """For the machine's own user, with no server."""
    backend = Backend.open(settings or Settings.from_env())
    try:
        with backend.db.write() as connection:
            tenants.ensure(connection, LOCAL)
        yield Context(backend, signed_in=True)
    finally:
        backend.close()
