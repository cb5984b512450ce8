"""Database servers other than Postgres and Redis, each started in the app's container."""

from collections.abc import Mapping
from typing import Any, Protocol

from app.proof.ports import Table
from workers.runtime.container import Container
from workers.runtime.phases import Phases
from workers.runtime.stacks.plan import BootPlan


class Store(Protocol):
    def start(self, stored: bytes | None) -> None:
        """`stored` is what another boot's `stored` gave."""

    def tables(self) -> tuple[list[Table], list[str]]:
        """Its tables, and the gaps in them."""

    def insert(self, table: Table, row: Mapping[str, Any]) -> Mapping[str, Any] | str: ...

    def update(self, table: Table, key: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
        """False if it refuses."""

    def fail_write(self, nth: int | None, lasting: bool) -> int: ...

    def stored(self) -> bytes: ...

    def put_back(self, stored: bytes) -> None:
        """Restore the rows that it had then. A caller reads the tables to see whether that worked."""


def wanted(plan: BootPlan, container: Container, phases: Phases) -> dict[str, Store]:
    """By the name that their tables give as their database. A driver is imported only when it is needed."""
    stores: dict[str, Store] = {}
    if plan.mongodb:
        from workers.runtime.stores.mongodb import MongoDB

        stores["mongodb"] = MongoDB(container, plan.mongodb, phases)
    if plan.mariadb:
        from workers.runtime.stores.mariadb import MariaDB

        stores["mariadb"] = MariaDB(container, plan.mariadb, phases, plan.source)
    return stores
