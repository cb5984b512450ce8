from dataclasses import dataclass

CENTS_PER_MINUTE = 10
MIN_MINUTES = 50
MAX_MINUTES = 20_000

# (from this many minutes, percent off), largest first
VOLUME_TIERS = [(5000, 25), (2000, 20), (500, 10)]


@dataclass(frozen=True)
class Quote:
    minutes: int
    list_cents: int
    percent_off: int
    total_cents: int


def quote(minutes: int) -> Quote:
    percent = next((off for floor, off in VOLUME_TIERS if minutes >= floor), 0)
    list_cents = minutes * CENTS_PER_MINUTE
    return Quote(minutes, list_cents, percent, list_cents * (100 - percent) // 100)


def billable_minutes(seconds: int) -> int:
    return (seconds + 59) // 60
