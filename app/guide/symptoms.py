"""Ranks the failure classes by how well a symptom in everyday words fits each.

A model weighs the text's words together with the classes' cues. `python -m benchmarks.symptoms --learn` writes it.
"""

import json
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from app.data import data_dir
from app.guide import cues
from app.guide.bayes import Model
from app.guide.catalogue import class_text, class_texts
from app.guide.cues import Reading

FITS = 3.0
LONGEST_TEXT = 4000
NAMED = 100.0
UNRELATED = "unrelated"
WEIGHTS_FILE = "symptom-weights.json"

_BEST_SCORE = 12.0
_CUE_WEIGHT = 0.1
_SHARPNESS = 2.2
"""With this, a chance is about as high as the share of held-out texts on which it is right."""
_PRIOR_DOUBT = 1.2
"""A text is about no class some three times as often as about any one."""
_STRONGEST_CUES = 12.0
_SPELLED_OUT = 8.0
_MOST_DOUBT = 0.2
_MOST_DOUBT_WITHOUT_CUES = 0.05
_MOST_DOUBT_OFF_TOPIC = 0.01
_LEAST_CHANCE = 0.25
_WEAK_CHANCE = 0.02
_NO_BETTER_THAN_LUCK = 0.12
"""Where no class has this chance, the model knows too few of the words."""
_REAL_CHANCE = 0.04
_AS_LIKELY_AS_NOT = 0.5
_RUNNERS_UP = 7
_BEHIND_A_NOUN = 4
_NEARLY = 0.65

# Scenarios of the twins that exercise a class.
SCENARIO_CLASSES = {
    "webhook_retries": "webhook_duplicate_side_effect",
    "webhook_repeated": "webhook_duplicate_side_effect",
    "webhook_duplicates": "webhook_duplicate_side_effect",
    "webhook_reordered": "webhook_out_of_order",
    "webhooks_reordered": "webhook_out_of_order",
    "payment_declined": "decline_treated_as_paid",
    "rate_limited": "rate_limit_unhandled",
    "rate_limited_briefly": "rate_limit_unhandled",
    "auth_failure": "provider_auth_error_swallowed",
    "lost_response": "retry_without_idempotency_key",
    "lost_responses": "retry_without_idempotency_key",
    "commit_then_error": "retry_without_idempotency_key",
}


@dataclass(frozen=True)
class Fit:
    pattern: str
    score: float
    signals: tuple[str, ...] = ()
    """The words that matched."""


def rank(symptom: str) -> list[Fit]:
    """The classes that fit, best first. Empty when none does."""
    text = symptom[:LONGEST_TEXT].lower()
    if named := [Fit(name, NAMED, (name,)) for name in class_texts() if name in text.replace("-", "_")]:
        return named
    return _fits_of(cues.read(text))


def _fits_of(reading: Reading) -> list[Fit]:
    chance = chances(reading)
    doubt, best = chance.pop(UNRELATED), max(chance, key=chance.__getitem__)
    # "The tax is added twice" is about tax, but a fault that is spelled out may mention tax in passing.
    likely = (name for name in chance if name == best or chance[name] >= _LEAST_CHANCE)
    off_topic = reading.is_elsewhere and all(reading.cued[name].score < _SPELLED_OUT for name in likely)
    is_cued = reading.cued[best].score >= FITS
    most_doubt = _MOST_DOUBT_OFF_TOPIC if off_topic else _MOST_DOUBT if is_cued else _MOST_DOUBT_WITHOUT_CUES
    if doubt > most_doubt or chance[best] < _LEAST_CHANCE:
        return []
    scores = {name: round(_BEST_SCORE * math.sqrt(share), 1) for name, share in chance.items()}
    # A text may spell out two faults, and then both have to be cured.
    spelled_out = (name for name in chance if reading.cued[name].score >= _STRONGEST_CUES)
    scores |= {name: scores[best] for name in spelled_out if chance[name] >= _WEAK_CHANCE}
    return [
        Fit(name, scores[name], reading.cued[name].signals)
        for name in sorted(chance, key=lambda name: -chance[name])[:3]
        if scores[name] >= (FITS if _look_alike(name, best) else _NEARLY * scores[best])
    ]


def chances(reading: Reading) -> dict[str, float]:
    """Of each class, and of the text being about none. They add up to one."""
    totals = {name: _SHARPNESS * total for name, total in _model().evidence(reading.features).items()}
    totals[UNRELATED] += _PRIOR_DOUBT
    for name, one in reading.cued.items():
        totals[name] += _CUE_WEIGHT * min(one.score, _STRONGEST_CUES)
    greatest = max(totals.values())
    odds = {name: math.exp(total - greatest) for name, total in totals.items()}
    whole = sum(odds.values())
    return {name: value / whole for name, value in odds.items()}


def class_of_scenario(scenario: str) -> str:
    name = scenario.strip().lower().replace("-", "_")
    return class_text(SCENARIO_CLASSES.get(name, name)).id


def topics(pattern: str, symptom: str) -> set[str]:
    return {name for name, words in class_text(pattern).topics.items() if re.search(words, symptom, re.I)}


def causes_of(fit: Fit) -> list[str]:
    """The other classes that can produce its symptom."""
    return [] if fit.score == NAMED else cues.shared()["other_causes"][fit.pattern]


def other_causes(symptom: str, best: Fit) -> list[str]:
    """Classes that can produce the best fit's symptom, or that the words leave a real chance. Likeliest first."""
    if best.score == NAMED:
        return []
    reading = cues.read(symptom[:LONGEST_TEXT].lower())
    chance = chances(reading)
    possible = [
        name for name in class_texts() if chance[name] >= _REAL_CHANCE or reading.cued[name].score >= _STRONGEST_CUES
    ]
    if best.pattern in (narrow := cues.shared()["narrow"]):
        possible += likeliest_among(symptom, [name for name in class_texts() if name not in narrow])[:_BEHIND_A_NOUN]
    causes = dict.fromkeys([*causes_of(best), *possible])
    return sorted((name for name in causes if name != best.pattern), key=lambda name: -round(chance[name], 1))


def runners_up(symptom: str, best: Fit) -> list[str]:
    """The classes that keep a weak chance, and where the best fit is less likely than not, the next few."""
    chance = chances(cues.read(symptom[:LONGEST_TEXT].lower()))
    del chance[UNRELATED]
    ranked = sorted(chance, key=lambda name: -chance[name])
    least = _RUNNERS_UP if chance[best.pattern] < _AS_LIKELY_AS_NOT else 0
    likely = [name for place, name in enumerate(ranked) if place < least or chance[name] >= _WEAK_CHANCE]
    return [] if best.score == NAMED else likely[1:]


def weak_fits(symptom: str) -> list[str]:
    """For a text that is about an integration and fits no class: those that it may yet be about, likeliest first."""
    reading = cues.read(symptom[:LONGEST_TEXT].lower())
    chance = chances(reading)
    if chance.pop(UNRELATED) > (_MOST_DOUBT_WITHOUT_CUES if reading.is_elsewhere else _MOST_DOUBT):
        return []
    if max(chance.values()) < _NO_BETTER_THAN_LUCK:
        return []
    return sorted((name for name in chance if chance[name] >= _WEAK_CHANCE), key=lambda name: -chance[name])


def likeliest_among(symptom: str, possible: Collection[str]) -> list[str]:
    """Those that keep a weak chance, once it is known that the text can be about no other class."""
    chance = chances(cues.read(symptom[:LONGEST_TEXT].lower()))
    least = _WEAK_CHANCE * sum(chance[name] for name in possible)
    return sorted((name for name in possible if chance[name] >= least), key=lambda name: -chance[name])[:_RUNNERS_UP]


def _look_alike(one: str, other: str) -> bool:
    return any(one in group and other in group for group in cues.shared()["alike"])


@cache
def _model() -> Model:
    return Model(**json.loads((data_dir("specs") / WEIGHTS_FILE).read_bytes()))
