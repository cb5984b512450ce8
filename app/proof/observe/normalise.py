"""Replaces what differs from customer to customer (ids, names, times) with labels."""

import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from app.proof.subject import PHONE, TAG, Subject
from app.source.files import words

ID, EVENT, EVENT_TYPE, PAYLOAD, NOW, ME = "‹id›", "‹event›", "‹event type›", "‹payload›", "‹now›", "‹me›"
OTHER = "‹other›"

# A twin's clock runs a little ahead of the app's, since each step of a story is later than the last.
_NOW_SECONDS = 40 * 60
_MONTH = (
    "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    "|Nov(?:ember)?|Dec(?:ember)?)"
)
_YEAR = 365 * 86400
_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?"
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = rf"\b{_WEEKDAY}(?:{_DAY} {_MONTH}|{_MONTH}\.? {_DAY})\b(?:,? \d{{4}}\b)?|\b\d\d?[./]\d\d?[./]20\d\d\b"
_CLOCK = r"\b\d\d?:\d\d(?::\d\d)?\b(?: ?[AP]M| [ap]\.m\.)?|\b\d\d? [ap]\.m\.|(?<=\d{4}, )(?:noon|midnight)"
_TOKEN = re.compile(rf"(?P<time>{_ISO})|(?P<date>{_DATE})|(?P<uuid>{_UUID})|(?P<clock>{_CLOCK})|\w{{6,}}")
_LONG_TOKEN = re.compile(r"(?<![\w-])(?!evt_|ntf_)(?=[\w-]*[a-z][A-Z])(?=[\w-]*[A-Z][\w-]*[A-Z][\w-]*[A-Z])[\w-]{20,}")
_GROUPED_KEY = re.compile(
    "|".join(
        rf"\b(?:[0-9A-Z]{{{n}}}(?:-[0-9A-Z]{{{n}}}){{2,}}|[0-9a-f]{{{n}}}(?:-[0-9a-f]{{{n}}}){{2,}})\b"
        for n in range(6, 13)
    )
)
"""A licence key. Judged one by one, some of its groups would pass for words or figures by chance."""
_RUN_OF_IDS = re.compile(rf"{ID}(?:[-_.+/=%]*{ID})+=*")
_PASSWORD_HASH = re.compile(r"[\w:-]*(?:\$[\w=,:.+/-]*)+\$[\w.+/=-]{20,}")
"""The modular crypt format and its kin. Their alphabet has punctuation, which would cut one into words at random."""
_WHOLE_TIME = re.compile(_ISO)
_MAX_TEXT = 4000


def is_random(word: str) -> bool:
    """Whether a run of letters, digits and underscores looks generated."""
    if word.isdigit():
        return len(word) >= 8
    if re.fullmatch(r"[a-f]+\d+|[A-F]+\d+", word) and len(word) >= 6:
        return True
    if re.fullmatch(r"[a-z]{2,5}_(?=\w*[A-Z])[A-Za-z0-9]{14,}", word):
        return True  # A provider's id, which may happen to have no digit.
    for part in word.split("_"):
        if len(part) >= 6 and not part.isalpha() and not part.isdigit() and not re.fullmatch(r"[A-Za-z]+\d{1,3}", part):
            return True
        if len(part) >= 10 and (part.isdigit() or len(re.findall(r"[a-z][A-Z]|[A-Z]{2}[a-z]", part)) > len(part) / 5):
            return True
    return False


def is_id_name(name: str) -> bool:
    return words(name)[-1:] in (["id"], ["pk"], ["rowid"], ["uuid"], ["sid"])


def is_own_id(path: str) -> bool:
    """Whether a field is its record's key. Any other id is told by experiment, since `plan_id` may be what is sold."""
    return re.split(r"[. ]", path)[-1] in ("id", "pk", "rowid")


def is_time(value: Any) -> bool:
    return isinstance(value, str) and (value == NOW or value.startswith("‹time"))


def is_ahead(value: Any) -> bool:
    """Whether it holds a time in the future."""
    return isinstance(value, str) and "‹time +" in value


class Normaliser:
    def __init__(self, subject: Subject, started: float, now: float, constants: Collection[str]) -> None:
        """Any time from `started` to `now` is the present."""
        self.subject = subject
        self._started, self._now = started, now
        self.constants = constants
        self._event_types = {event.type for event in subject.events.values()}

    def value(self, name: str, value: Any) -> Any:
        if isinstance(value, bool) or value is None:
            return value
        if (moment := self.moment(value)) is not None:
            return self._relative(moment, whole_day=isinstance(value, str) and len(value) == 10 and "-" in value)
        if isinstance(value, int | float):
            return ID if is_own_id(name) or (value >= 10**5 and str(value) in self.subject.ids) else value
        text = str(value)
        if text in self._event_types:
            return EVENT_TYPE
        if self.is_payload(text):
            return PAYLOAD
        is_a_name = (is_own_id(name) and text.isdigit()) or (len(text) < 300 and _PASSWORD_HASH.fullmatch(text))
        return ID if is_a_name else self.text(text)

    def text(self, text: str) -> str:
        text = text[:_MAX_TEXT]
        for event_id in self.subject.events:
            text = text.replace(event_id, EVENT)
        text = TAG.sub(self._person, text)
        text = PHONE.sub(self._person, text)
        for shape in (_LONG_TOKEN, _GROUPED_KEY):
            text = shape.sub(lambda found: found[0] if found[0] in self.constants else ID, text)
        return _RUN_OF_IDS.sub(ID, _TOKEN.sub(self._token, text))

    def is_key(self, key: str, member: Any) -> bool:
        """Whether a mapping's key identifies one of many, rather than naming a field."""
        if key in self.subject.ids or self.text(key) != key or re.search(r"(^|[\W_])\d+$|^\d", key):
            return True
        return isinstance(member, dict) and key in member.values()

    def is_anothers_event(self, text: str) -> bool:
        return text.startswith("evt_") and text.isidentifier() and text not in self.subject.events

    def is_payload(self, value: Any) -> bool:
        if isinstance(value, dict):
            kind = value.get("type", value.get("event_type", value.get("eventType")))
            return "data" in value and isinstance(kind, str) and kind in self._event_types
        if not isinstance(value, str) or len(value) < 120:
            return False
        return "data" in value and "{" in value[:3] and any(kind in value for kind in self._event_types)

    def moment(self, value: Any) -> float | None:
        """The Unix time that a value stands for, if it is one."""
        if isinstance(value, str) and value.isdigit() and len(value) in (10, 13):
            value = int(value)
        if isinstance(value, int | float):
            return next((value / unit for unit in (1, 1e3, 1e6) if abs(value / unit - self._now) < 5 * _YEAR), None)
        if not isinstance(value, str) or not _WHOLE_TIME.fullmatch(value):
            return None
        try:
            parsed = datetime.fromisoformat(value)
        except ValueError:
            return None
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()

    def _relative(self, moment: float, *, whole_day: bool) -> str:
        slack = 86400 if whole_day else _NOW_SECONDS
        if self._started - slack < moment < self._now + (0 if whole_day else slack):
            return NOW
        if not whole_day and abs(moment - time.time()) < _NOW_SECONDS:
            return NOW  # A database's own clock is not moved with the app's.
        for round_number in range(self.subject.round + 1):
            booked = self.subject.day(self._started, round_number).timestamp() // 86400
            if 0 <= (days := round(moment // 86400 - booked)) <= 2 and (whole_day or moment % 1800 == 0):
                return f"‹time booked {round_number + 1}{'+' * days}›"
        ahead = moment - (self._started // 86400 * 86400 if whole_day else self._started)
        return f"‹time {round(ahead / 3600):+d} h›" if abs(ahead) < 72000 else f"‹time {round(ahead / 86400):+d} days›"

    def _person(self, found: re.Match[str]) -> str:
        return ME if self.subject.whose(found[0]) == "mine" else OTHER

    def _token(self, found: re.Match[str]) -> str:
        if found["clock"]:
            return "‹time›"
        if found["time"] or found["date"]:
            days = sorted(
                _days_of(found[0], self._now), key=lambda day: (day < self._started - 86400, abs(day - self._now))
            )
            labels = [self._relative(day, whole_day=True) for day in days]
            return next((each for each in labels if each == NOW or "booked" in each), labels[0] if labels else "‹time›")
        if found[0] in self.constants:
            return found[0]
        if found[0].startswith(("evt_", "ntf_")):
            return EVENT
        return ID if found["uuid"] or is_random(found[0]) else found[0]


def _days_of(text: str, now: float) -> Iterator[float]:
    """Each day that it may mean, where it has no year or its day and month could be either way round."""
    parts = re.findall(r"\d+|[A-Z][a-z]{2}", re.sub(rf"^{_WEEKDAY}", "", text))[:3]
    year = datetime.fromtimestamp(now, UTC).year
    for whole in [parts] if len(parts) == 3 else ([*parts, str(year + ahead)] for ahead in (-1, 0, 1, 2)):
        for shape in ("%Y %m %d",) if len(parts[0]) == 4 else ("%d %b %Y", "%b %d %Y", "%m %d %Y", "%d %m %Y"):
            with suppress(ValueError):
                yield datetime.strptime(" ".join(whole), shape).replace(tzinfo=UTC).timestamp()
