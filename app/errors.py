"""The root of Twinproof's own errors. A twin's errors keep its provider's shape instead."""

from typing import ClassVar


class TwinproofError(Exception):
    """Something a user can act on: what went wrong, and what to do about it."""

    code: ClassVar[str] = "error"

    def __init__(self, *, cause: str, next_step: str) -> None:
        super().__init__(f"{cause} {next_step}".strip())
        self.cause = cause
        self.next_step = next_step


class BadInput(TwinproofError):
    """The caller's arguments or files can't be used. Exit status 2, HTTP 400."""

    code = "bad_input"


class NotFound(TwinproofError):
    """The named thing doesn't exist, or isn't the caller's. Exit status 2, HTTP 404."""

    code = "not_found"


class Cancelled(TwinproofError):
    """The work was stopped, by its caller or by its deadline."""

    code = "cancelled"
