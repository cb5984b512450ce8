"""Replaces what differs from trial to trial (ids, names, times) with labels."""

import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Any

from app.proof.subject import PHONE, TAG, Subject
from app.source.files import words

ID, EVENT, EVENT_TYPE, PAYLOAD, NOW, ME = "‹id›", "‹event›", "‹event type›", "‹payload›", "‹now›", "‹me›"
ANY = "‹any›"

# A twin's clock runs a little ahead of the app's, since each step of a story is later than the last.
_NOW_SECONDS = 40 * 60
_YEAR = 365 * 86400
_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?"
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_TOKEN = re.compile(rf"(?P<time>{_ISO})|(?P<uuid>{_UUID})|(?P<clock>\b\d\d?:\d\d(?::\d\d)?\b)|\w{{6,}}")
_WHOLE_TIME = re.compile(_ISO)
_MAX_TEXT = 4000


def is_random(word: str) -> bool:
    """Whether a run of letters, digits and underscores looks generated."""
    if word.isdigit():
        return len(word) >= 8
    if re.fullmatch(r"[a-f]+\d+|[A-F]+\d+", word) and len(word) >= 6:
        return True
    for part in word.split("_"):
        if len(part) >= 6 and not part.isalpha() and not part.isdigit() and not re.fullmatch(r"[A-Za-z]+\d{1,3}", part):
            return True
        if len(part) >= 10 and (part.isdigit() or len(re.findall(r"[a-z][A-Z]|[A-Z]{2}[a-z]", part)) > len(part) / 5):
            return True
    return False


def is_id_name(name: str) -> bool:
    return words(name)[-1:] in (["id"], ["pk"], ["rowid"], ["uuid"], ["sid"])


def is_time(value: Any) -> bool:
    return isinstance(value, str) and (value == NOW or value.startswith("‹time"))


class Normaliser:
    def __init__(self, subject: Subject, now: float, constants: Collection[str]) -> None:
        self.subject = subject
        self._now = now
        self._constants = constants
        self._event_types = {event.type for event in subject.events.values()}

    def value(self, name: str, value: Any) -> Any:
        if isinstance(value, bool) or value is None:
            return value
        if (moment := self.moment(value)) is not None:
            return self._relative(moment, whole_day=isinstance(value, str) and len(value) == 10 and "-" in value)
        if isinstance(value, int | float):
            return ID if is_id_name(name) or (value >= 10**5 and str(value) in self.subject.ids) else value
        text = str(value)
        if text in self._event_types:
            return EVENT_TYPE
        if self.is_payload(text):
            return PAYLOAD
        return ID if is_id_name(name) and text.isdigit() else self.text(text)

    def text(self, text: str) -> str:
        text = text[:_MAX_TEXT]
        for event_id in self.subject.events:
            text = text.replace(event_id, EVENT)
        text = TAG.sub(self._person, text)
        text = PHONE.sub(self._person, text)
        return _TOKEN.sub(self._token, text)

    def fields(self, value: Any) -> dict[str, Any]:
        return {path: self.value(path, leaf) for path, leaf in self.leaves(value)}

    def leaves(self, value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
        if self.is_payload(value):
            yield path, PAYLOAD
        elif isinstance(value, dict):
            for number, (key, member) in enumerate(value.items()):
                name = f"[{number}]" if self.is_key(key, member) else f".{key}"
                yield from self.leaves(member, (path + name).lstrip("."))
        elif isinstance(value, list):
            for number, member in enumerate(value):
                yield from self.leaves(member, f"{path}[{number}]")
        else:
            yield path, value

    def is_key(self, key: str, member: Any) -> bool:
        """Whether a mapping's key identifies one of many, rather than naming a field."""
        if key in self.subject.ids or self.text(key) != key or re.search(r"(^|[\W_])\d+$|^\d", key):
            return True
        return isinstance(member, dict) and key in member.values()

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
        ahead = moment - (self._now // 86400 * 86400 if whole_day else self._now)
        if abs(ahead) < _NOW_SECONDS:
            return NOW
        return f"‹time {round(ahead / 3600):+d} h›" if abs(ahead) < 72000 else f"‹time {round(ahead / 86400):+d} days›"

    def _person(self, found: re.Match[str]) -> str:
        return ME if self.subject.whose(found[0]) == "mine" else "‹other›"

    def _token(self, found: re.Match[str]) -> str:
        if found["time"] or found["clock"]:
            return "‹time›"
        if found[0] in self._constants:
            return found[0]
        if found[0].startswith(("evt_", "ntf_")):
            return EVENT
        return ID if found["uuid"] or is_random(found[0]) else found[0]
