"""The ways a twin refuses a request. Each provider words them in its own envelope."""

from typing import Any, Literal


class ApiError(Exception):
    """An error in the provider's own terms. The request's changes are undone unless it `commits`.

    It is `malformed` if the call's own parameters are at fault, whatever the account holds.
    """

    def __init__(
        self,
        status: int,
        code: str | int | None,
        message: str,
        *,
        commits: bool = False,
        malformed: bool = False,
        headers: dict[str, str] | None = None,
        **details: Any,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        self.commits = commits
        self.malformed = malformed
        self.headers = headers or {}
        self.details = details


Reason = Literal[
    "no_key",
    "bad_key",
    "forbidden",
    "rejected",
    "rate_limited",
    "unavailable",
    "server_error",
    "bad_gateway",
    "malformed",
    "missing",
    "invalid",
    "key_reused",
    "not_modelled",
]


class Refusal(Exception):
    """An error that every provider has. `Provider.explain` turns it into an `ApiError`."""

    def __init__(
        self, reason: Reason, message: str = "", *, param: str | None = None, seconds: int = 1, quiet: bool = False
    ) -> None:
        super().__init__(message or reason)
        self.reason: Reason = reason
        self.message = message
        self.param = param
        self.seconds = seconds
        self.quiet = quiet
        """A rate limit that sends no Retry-After."""


def not_modelled(what: str) -> Refusal:
    return Refusal("not_modelled", f"Not modelled by Twinproof: {what}. The real provider may well support it.")
