"""Times as providers write them, and calendar steps."""

import calendar
from datetime import UTC, datetime

MINUTE, HOUR, DAY = 60, 3600, 86400
LAST_TIME = 9_000_000_000
"""In the year 2255. Nothing is scheduled later, so that a rank fits 63 bits."""


def due_rank(due: float, number: int) -> int:
    """Orders by time, and within one millisecond by `number`."""
    return int(min(max(due, 0), LAST_TIME) * 1000) * 1_000_000 + number % 1_000_000


def iso(at: float, precision: str = "milliseconds") -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def from_iso(text: str) -> float:
    """Raises ValueError. A time without a zone is UTC."""
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def add_interval(at: float, interval: str, count: int) -> float:
    """`count` days, weeks, months or years later. 31 January plus a month is the last day of February."""
    if interval in ("day", "week"):
        return at + count * DAY * (7 if interval == "week" else 1)
    moment = datetime.fromtimestamp(at, UTC)
    year, month = divmod(moment.year * 12 + moment.month - 1 + count * (12 if interval == "year" else 1), 12)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    return moment.replace(year=year, month=month + 1, day=day).timestamp()
