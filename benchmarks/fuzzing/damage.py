"""Seeded damage to a sample: to its bytes, its lines, or one value of the document that it holds."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

import tomlkit

ODD_VALUES = json.loads(
    r"""[null, true, false, 0, -1, 1.5, 1e300, 99999999999, "", " ", "{", "}", "*", "\u0000", "\ud800", "é", "../x",
    "${x}", [], [[]], [1], [null], [{}], ["x"], {}, {"": ""}, {"x": 1}, {"x": []}, {"x": {}}, {"$ref": "#/paths"}]"""
)
ODD_BYTES = (
    *(b"\0", b"\xff", b"\xef\xbb\xbf", b"\r", b"\n", b"\t", b" ", b"\\", b'"', b"\xed\xa0\x80", b"\xc2\xb2", b"\x0c"),
    *(b"9" * 5000, b"[" * 1200, b'{"a":' * 1200, b"(" * 1200, b"a/" * 500, b"\xe2\x80\xa8", b"-1", b"1e999", b"NaN"),
)


def damaged(data: bytes, words: Sequence[bytes], random: Random) -> bytes:
    for _ in range(random.choice((1, 1, 2, 4))):
        data = (random.random() < 0.6 and _with_odd_value(data, random)) or _with_odd_bytes(data, words, random)
    return data


def pumped(data: bytes, words: Sequence[bytes], random: Random, size: int) -> bytes:
    """A short piece, repeated up to `size`. This is what shows up work that grows faster than the input."""
    at = random.randrange(len(data) + 1)
    pieces = (
        b"".join(random.choices([*words, *ODD_BYTES[:9]], k=random.randint(1, 3))),
        data[at : at + random.choice((1, 2, 5, 20))] or b"a",
        random.choice(data.splitlines(keepends=True) or [b"a"]),
    )
    piece = random.choice(pieces)
    return data[:at] + piece * (size // len(piece)) + random.choice((data[at:], b""))


def _with_odd_bytes(data: bytes, words: Sequence[bytes], random: Random) -> bytes:
    parts = random.choice((data.splitlines(keepends=True), re.findall(rb"\w+|\W", data)))
    at = random.randrange(len(parts) + 1)
    added = random.choice(([], [random.choice(ODD_BYTES)], [random.choice(words)], random.choices(parts or [b""])))
    parts[at : at + random.choice((0, 1, 1, 3))] = added
    return b"".join(parts)


def _with_odd_value(data: bytes, random: Random) -> bytes | None:
    for load, dump in ((json.loads, json.dumps), (tomllib.loads, tomlkit.dumps)):
        try:
            document = load(data.decode())
            slots = list(slots_of(document))
            (holder, key), (other, other_key) = random.choice(slots), random.choice(slots)
            value = json.loads(json.dumps(random.choice((other[other_key], *random.choices(ODD_VALUES, k=3)))))
            if isinstance(holder, dict) and random.random() < 0.3:
                key = value if isinstance(value, str) else str(other_key)
                value = other[other_key] if other is holder else random.choice(ODD_VALUES)
            holder[key] = json.loads(json.dumps(value))
            return dump(document).encode()
        except (ValueError, TypeError, IndexError, RecursionError):
            continue
    return None


def slots_of(node: Any) -> Iterator[tuple[Any, Any]]:
    for key in range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ():
        yield node, key
        yield from slots_of(node[key])
