"""Learns by experiment which values are names: ids, hashes, codes and serials, which differ in every play."""

from collections.abc import Sequence
from typing import Any

from app.proof.observe.normalise import ID
from app.proof.observe.places import UNSTEADY, Facts, Place, Values, alike, is_number, values_at

_A_CODE = 6


class Names:
    def __init__(self) -> None:
        self._words: dict[Place, set[tuple[str, str]]] = {}
        """By place, the word that comes before each name, and the name's shape."""
        self.version = 0

    def mask(self, facts: Facts) -> Facts:
        return facts | {place: self._masked(place, facts[place]) for place in self._words if place in facts}  # type: ignore[operator]

    def mask_within_texts(self, facts: Facts) -> Facts:
        """For the other tree's facts. A name on one tree and a constant on the other is a difference."""
        texts = (p for p in self._words if p in facts and all(len(_words(v)) > 1 or ID in str(v) for v in facts[p]))
        return {**facts, **{place: self._masked(place, facts[place]) for place in texts}}

    def learn(self, samples: Sequence[Facts]) -> None:
        """From three or more plays of one history. A value that two of them share is no name."""
        masked = [self.mask(sample) for sample in samples]
        for place in masked[0]:
            columns = [values_at(sample, place) for sample in masked]
            if place.is_count or len({len(column) for column in columns}) > 1:
                continue
            common = set(columns[0]).intersection(*columns[1:])
            rest = [sorted((value for value in column if value not in common), key=_outline) for column in columns]
            for row in zip(*rest, strict=False):
                if names := _names_in(row):
                    self._words.setdefault(place, set()).update(names)
                    self.version += 1

    def _masked(self, place: Place, values: Values) -> Values:
        def masked(value: Any) -> Any:
            words = _words(value)
            kept = [ID if _context(words, n) in self._words[place] else word for n, word in enumerate(words)]
            return value if kept == words else " ".join(kept)

        found = [masked(value) for value in values]
        return values if found == list(values) else tuple(sorted(found, key=str))


def agreed(samples: Sequence[Facts]) -> Facts:
    """At each place, what most plays say."""
    facts = {}
    for place in {place: None for sample in samples for place in sample}:
        seen = [values_at(sample, place) for sample in samples]
        most = next((each for each in seen if 2 * sum(alike(each, other) for other in seen) > len(seen)), UNSTEADY)
        if most:
            facts[place] = most
    return facts


def _names_in(row: Sequence[Any]) -> set[tuple[str, str]]:
    texts = [_words(value) for value in row]
    if len({len(words) for words in texts}) > 1:
        return set()
    found = set()
    for position, column in enumerate(zip(*texts, strict=True)):
        unknown = [word for word in column if word != ID]
        if len(set(column)) > 1 and len(set(unknown)) == len(unknown):
            found |= {_context(words, position) for words in texts}
            # The next such code may have no digit.
            spelled = (words for words in texts if len(words[position]) >= _A_CODE and ID not in words[position])
            found |= {
                _context([*words[:position], "x" * len(words[position]), *words[position + 1 :]], position)
                for words in spelled
            }
    return found


def _words(value: Any) -> list[str]:
    return str(value).split() if isinstance(value, str) or is_number(value) else []


def _context(words: list[str], position: int) -> tuple[str, str]:
    before = words[position - 1] if position else ""
    alone = "alone" if len(words) == 1 else "among words"
    return "" if any(map(str.isdigit, before)) or "‹" in before else before, alone + _shape(words, position)


def _shape(words: list[str], position: int) -> str:
    """Among words, a name without a digit is told from a plain word by its length."""
    word = words[position]
    return "" if len(words) == 1 else ", with digits" if any(map(str.isdigit, word)) or ID in word else f", {len(word)}"


def _outline(value: Any) -> tuple[int, str]:
    return len(_words(value)), str(value)
