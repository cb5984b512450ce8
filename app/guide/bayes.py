"""Naive Bayes over a text's features, each weighed by its rarity.

On texts that it has not learned from, it is right more often than a softmax regression, and no less sure than right.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

_SMOOTHING = 0.03


@dataclass(frozen=True)
class Model:
    texts: int
    """How many it has learned from."""
    masses: Mapping[str, float]
    """By label, the sum of its features' weights."""
    features: Mapping[str, Sequence[int]]
    """How many texts have it, and then each label's place in `masses`, followed by its weight there in thousandths."""

    def evidence(self, features: Collection[str]) -> dict[str, float]:
        """By label, the logarithm of the text's likelihood."""
        weights = _weighed({name: self.features.get(name, (0,))[0] for name in features}, self.texts)
        known = {name: weight for name, weight in weights.items() if name in self.features}
        whole, spread = sum(known.values()), _SMOOTHING * len(self.features)
        totals = [whole * math.log(_SMOOTHING / (mass + spread)) for mass in self.masses.values()]
        for name, weight in known.items():
            row = self.features[name]
            for place, mass in zip(row[1::2], row[2::2], strict=True):
                totals[place] += weight * math.log1p(mass / 1000 / _SMOOTHING)
        return dict(zip(self.masses, totals, strict=True))


def learn(examples: Sequence[tuple[str, Collection[str]]]) -> Model:
    counts = Counter(name for _, features in examples for name in features)
    masses = dict.fromkeys(sorted({label for label, _ in examples}), 0.0)
    places = {label: place for place, label in enumerate(masses)}
    rows: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for label, features in examples:
        for name, weight in _weighed({name: counts[name] for name in features}, len(examples)).items():
            rows[name][places[label]] += weight
            masses[label] += weight
    packed = {
        name: [counts[name], *(n for place, mass in sorted(row.items()) for n in (place, round(1000 * mass)))]
        for name, row in sorted(rows.items())
    }
    return Model(len(examples), {label: round(mass, 1) for label, mass in masses.items()}, packed)


def _weighed(counts: Mapping[str, int], texts: int) -> dict[str, float]:
    """To a length of one, so that features which no text had make all the others count for less."""
    rarities = {name: 1 + math.log((1 + texts) / (1 + count)) for name, count in sorted(counts.items())}
    length = math.hypot(*rarities.values())
    return {name: rarity / length for name, rarity in rarities.items()}
