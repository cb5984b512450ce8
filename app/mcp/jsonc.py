"""Sets one value in JSON that may have comments and trailing commas, and leaves every other character alone."""

import json
import re
from collections.abc import Sequence
from typing import Any

# What is never closed runs to the end, and is left for the JSON parser to refuse.
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING}|/\*(?:(?!\*/).)*+\Z)|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_GAP = re.compile(r"[\s,:]*")


def plain(text: str) -> str:
    """Strict JSON in which everything is at the same place."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
    return text


def with_value(text: str, keys: Sequence[str], value: Any) -> str:
    """Raises ValueError if the text is not JSON, or something other than an object is on the way."""
    if not plain(text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    strict = plain(text)
    try:
        json.loads(strict)
    except RecursionError as error:
        raise ValueError("it nests too deeply") from error
    start = len(strict) - len(strict.lstrip())
    for depth, key in enumerate(keys, 1):
        if strict[start] != "{":
            raise ValueError(f"{'.'.join(keys[: depth - 1]) or 'its content'} is not an object")
        members = _members(strict, start)
        if key not in members:
            for inner in reversed(keys[depth:]):
                value = {inner: value}
            return _with_member(text, start, key, value, depth, has_others=bool(members))
        start, end = members[key]
    return text if json.loads(strict[start:end]) == value else text[:start] + json.dumps(value) + text[end:]


def _members(strict: str, start: int) -> dict[str, tuple[int, int]]:
    """Where each value of the object at `start` begins and ends."""

    def after_gap(position: int) -> int:
        gap = _GAP.match(strict, position)
        return gap.end() if gap else position

    decoder, members, position = json.JSONDecoder(), {}, after_gap(start + 1)
    while strict[position] != "}":
        key, position = decoder.raw_decode(strict, position)
        begin = after_gap(position)
        members[key] = (begin, decoder.raw_decode(strict, begin)[1])
        position = after_gap(members[key][1])
    return members


def _with_member(text: str, start: int, key: str, value: Any, depth: int, *, has_others: bool) -> str:
    member = f"\n{json.dumps(key)}: {json.dumps(value, indent=2)}".replace("\n", "\n" + "  " * depth)
    return text[: start + 1] + member + ("," if has_others else "\n" + "  " * (depth - 1)) + text[start + 1 :]
