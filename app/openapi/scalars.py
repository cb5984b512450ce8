"""Made-up text and numbers that fit a form."""

import math
import re
import string
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import format_datetime
from random import Random
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from app.twin.objects import Json

LONGEST = 4096
_LETTERS = string.ascii_lowercase + string.digits
_CATEGORIES = {"CATEGORY_DIGIT": string.digits, "CATEGORY_SPACE": " ", "CATEGORY_NOT_WORD": "-"}
_BY_FORMAT = {
    "time": "12:00:00Z",
    "duration": "PT1H",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "byte": "ZXhhbXBsZQ==",
    "phone-number": "+14155550100",
    "currency": "USD",
}


def moment(form: Json, seconds: float) -> Any:
    if form.get("type") in ("integer", "number"):
        example = form.get("example")
        return int(seconds * 1000 if isinstance(example, int) and example > 10**11 else seconds)
    when = datetime.fromtimestamp(int(seconds), UTC)
    if "2822" in form.get("format", ""):
        return format_datetime(when)
    return when.date().isoformat() if form.get("format") == "date" else when.strftime("%Y-%m-%dT%H:%M:%SZ")


def texts(form: Json, name: str, random: Random, now: float) -> Iterator[str]:
    """Candidates, the most natural first."""
    kind, word = form.get("format", ""), "".join(random.choices(_LETTERS, k=14))
    if kind.startswith("date"):
        yield moment(form, now)
    elif kind == "uuid":
        yield str(uuid.UUID(int=random.getrandbits(128), version=4))
    elif kind == "email" or name.endswith("email"):
        yield f"{word[:8]}@example.com"
    elif kind.startswith(("uri", "url", "iri")) or name.endswith(("url", "uri")):
        yield f"https://example.com/{word[:8]}"
    elif kind in _BY_FORMAT:
        yield _BY_FORMAT[kind]
    least, most = (int(min(form.get(key, default), LONGEST)) for key, default in (("minLength", 0), ("maxLength", 99)))
    if "pattern" in form:
        for stretch in (12, least, 1, 0):
            yield _matching(form["pattern"], random, stretch)
    yield word.ljust(least, "x")[: max(least, most)]


def identifier(form: Json, noun: str, random: Random) -> str:
    """In the style of the spec's example, where it has one."""
    example = str(form.get("example", ""))
    if re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", example):
        return str(uuid.UUID(int=random.getrandbits(128), version=4))
    prefix = re.match(r"[a-z]{2,12}_", example)
    return (prefix[0] if prefix else f"{noun[:3]}_") + "".join(random.choices(_LETTERS, k=16))


def numbers(form: Json, wanted: int) -> Iterator[int | float]:
    low, high = form.get("minimum", form.get("exclusiveMinimum")), form.get("maximum", form.get("exclusiveMaximum"))
    step = form.get("multipleOf") or 1
    yield wanted
    for bound in (low, high, 1):
        if bound is not None and abs(bound / step) < 2**53:
            yield from (math.ceil(bound / step) * step + offset for offset in (0, step, -step))
    if low is not None and high is not None:
        yield (low + high) / 2


def _matching(pattern: str, random: Random, stretch: int) -> str:
    try:
        tree = _parser.parse(re.sub(r"\\p\{\w+\}", "a", pattern[:1000]).replace("(?<", "(?P<"))
        return _spell(tree, random, stretch, [LONGEST])
    except (re.error, OverflowError, RecursionError):
        return ""


def _spell(tree: Any, random: Random, stretch: int, room: list[int]) -> str:
    spelled = ""
    for operation, argument in tree:
        name = str(operation)
        room[0] -= 1
        if name == "LITERAL":
            spelled += chr(argument)
        elif name in ("ANY", "NOT_LITERAL"):
            spelled += random.choice(string.ascii_lowercase)
        elif name == "IN":
            spelled += random.choice(_members(argument))
        elif name == "BRANCH":
            spelled += _spell(argument[1][0], random, stretch, room)
        elif name == "SUBPATTERN":
            spelled += _spell(argument[3], random, stretch, room)
        elif name.endswith("_REPEAT"):
            least, most, inner = argument
            single = len(inner) == 1 and str(inner[0][0]) in ("IN", "ANY", "NOT_LITERAL")
            for _ in range(min(LONGEST, max(least, min(most, stretch)) if single else least)):
                room[0] -= 1
                if room[0] < 0:
                    break
                spelled += _spell(inner, random, stretch, room)
    return spelled


def _members(items: list[tuple[Any, Any]]) -> str:
    found = ""
    for operation, argument in items:
        if str(operation) == "LITERAL":
            found += chr(argument)
        elif str(operation) == "RANGE":
            found += "".join(map(chr, range(argument[0], min(argument[1], argument[0] + 94) + 1)))
        elif str(operation) == "CATEGORY":
            found += _CATEGORIES.get(str(argument), _LETTERS)
    if str(items[0][0]) == "NEGATE":
        return "".join(letter for letter in _LETTERS if letter not in found) or "-"
    return "".join(filter(str.isalnum, found)) or found or "a"
