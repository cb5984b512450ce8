"""What can be read off a symptom's text: its words, the ideas in it, and each class's cues."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from app.guide.catalogue import class_texts, read_spec

_SPELLINGS = (
    (r"\b(can't|cannot|cant)\b", "can not"),
    (r"\bwon't\b", "will not"),
    (r"n't\b|(?<=\bdo)nt\b|(?<=\bdid)nt\b|(?<=\bdoes)nt\b|(?<=\bis)nt\b", " not"),
    (r"'(s|ve|re|d|ll|m)\b|(?<=\d),(?=\d{3})", ""),
    (r"/success\b", " success page"),
    (r"[^\w,.;:!?]|_|[,.;:!?](?=\w)", " "),
    (r"[,.;:!?]+", " , "),
)
_ENDING = re.compile(r"(?<=\w{3})(ations?|ments?|ings?|ies|ied|ed|es|ly|(?<!s)s|e|y)$")
_STEM_LENGTH = 6
_FILLERS = frozenset({"a", "an", "the", "is", "are", "was", "were", "be", "been", "of", "and", "their", "her", "his"})


@dataclass(frozen=True)
class Cued:
    score: float
    signals: tuple[str, ...]


@dataclass(frozen=True)
class Reading:
    features: frozenset[str]
    cued: dict[str, Cued]
    is_elsewhere: bool
    """It mentions something that no class measures, such as tax or a page's layout."""


def read(symptom: str) -> Reading:
    text = _plain(symptom)
    stems = [_ENDING.sub("", word)[:_STEM_LENGTH] for word in re.sub(r"\d+", "0", text).split() if word not in _FILLERS]
    ideas = [f"{{{name}}}" for name in shared()["words"] if _compiled(f"{{{name}}}").search(text)]
    cued = {name: _cued(name, text) for name in class_texts()}
    is_elsewhere = bool(_compiled(shared()["elsewhere"]).search(text))
    marks = ["{any}", *["{elsewhere}"] * is_elsewhere, *(f"{{{name}}}" for name, one in cued.items() if one.score > 0)]
    return Reading(frozenset([*stems, *map(" ".join, pairwise(stems)), *ideas, *marks]), cued, is_elsewhere)


def _plain(text: str) -> str:
    """As specs/symptoms.yaml describes it."""
    text = unicodedata.normalize("NFKC", text.lower()).replace("’", "'")
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())


def _cued(pattern: str, text: str) -> Cued:
    score, signals = 0.0, []
    for weight, *parts in class_texts()[pattern].cues:
        found = []
        for part in parts:
            match = _compiled(part.removeprefix("!")).search(text)
            if bool(match) == part.startswith("!"):
                break
            found += [match[0].strip(" ,")[:40]] if match else []
        else:
            score += weight
            signals += found if weight > 0 else []
    return Cued(score, tuple(dict.fromkeys(signals)))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{_expanded(pattern)})(?!\w)")


def _expanded(pattern: str) -> str:
    with_words = re.sub(r"\{([a-z_]+)\}", lambda name: f"(?:{_expanded(shared()['words'][name[1]])})", pattern)
    return with_words.replace(" ~ ", r" (?:\w+ ){0,4}")


@cache
def shared() -> dict[str, Any]:
    return read_spec("symptoms.yaml")
