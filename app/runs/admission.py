"""Refuses work at once when as much as a process can finish soon is already under way."""

from collections import Counter

from app.accounts.errors import RateLimited
from app.errors import TwinproofError


class Overloaded(TwinproofError):
    """Nothing was done. HTTP 503, with Retry-After."""

    code = "overloaded"


class Places:
    """Counts what is under way on one event loop."""

    def __init__(self, most: int, what: str) -> None:
        self.most, self.what = most, what
        self.taken = 0
        self._by_tenant: Counter[str] = Counter()

    def take(self, tenant_id: str = "") -> None:
        """A named tenant gets at most half of the places."""
        if tenant_id and self._by_tenant[tenant_id] * 2 >= self.most:
            raise RateLimited(
                cause=f"You have {self._by_tenant[tenant_id]:,} {self.what} under way.",
                next_step="Send fewer at once.",
                retry_after=1,
            )
        if self.taken >= self.most:
            raise Overloaded(
                cause=f"This server has its limit of {self.most:,} {self.what} under way, and did nothing with yours.",
                next_step="Try again in a moment.",
            )
        self.taken += 1
        if tenant_id:
            self._by_tenant[tenant_id] += 1

    def give_back(self, tenant_id: str = "") -> None:
        self.taken -= 1
        if tenant_id:
            self._by_tenant[tenant_id] -= 1
            if not self._by_tenant[tenant_id]:
                del self._by_tenant[tenant_id]
