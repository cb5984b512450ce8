from app.errors import TwinproofError


class SignInNeeded(TwinproofError):
    """No key, or one that this server doesn't know. HTTP 401."""

    code = "sign_in_needed"


class Refused(TwinproofError):
    """The request is understood and not allowed. HTTP 403."""

    code = "refused"


class RateLimited(TwinproofError):
    """HTTP 429, with Retry-After."""

    code = "rate_limited"

    def __init__(self, *, cause: str, next_step: str, retry_after: int) -> None:
        super().__init__(cause=cause, next_step=next_step)
        self.retry_after = retry_after


class QuotaExceeded(RateLimited):
    """A day's allowance is spent, so a short wait won't help."""

    code = "quota_exceeded"
