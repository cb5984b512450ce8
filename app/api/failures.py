"""Twinproof's errors as HTTP answers. `detail` is always one string, which is all that some clients show."""

from typing import Any

from app.accounts.errors import RateLimited
from app.errors import TwinproofError

_STATUS = {
    "sign_in_needed": 401,
    "refused": 403,
    "not_isolated": 403,
    "sandbox_full": 403,
    "not_found": 404,
    "cancelled": 409,
    "too_large": 413,
    "rate_limited": 429,
    "quota_exceeded": 429,
    "internal": 500,
    "unavailable": 503,
    "overloaded": 503,
}


class TooLarge(TwinproofError):
    code = "too_large"

    def __init__(self, limit: int) -> None:
        super().__init__(cause=f"The request exceeds the {limit >> 20} MB cap.", next_step="Send less.")


class Internal(TwinproofError):
    code = "internal"


def describe(error: TwinproofError) -> tuple[int, dict[str, str], dict[str, Any]]:
    """Status, headers and body."""
    status, headers = _STATUS.get(error.code, 400), {}
    if isinstance(error, RateLimited):
        headers["retry-after"] = str(error.retry_after)
    elif status == 503:
        headers["retry-after"] = "2"
    elif status == 401:
        headers["www-authenticate"] = "Bearer"
    cause = error.cause.encode("utf-8", "replace").decode()
    return (
        status,
        headers,
        {"detail": f"{cause} {error.next_step}".strip(), "code": error.code, "next_step": error.next_step},
    )
