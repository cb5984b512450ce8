"""Ranks the failure classes by how well a symptom in everyday words fits each."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from app.guide.catalogue import class_text, class_texts, read_spec

FITS = 3.0
LONGEST_TEXT = 4000
NAMED = 100.0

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
    text = " ".join(symptom[:LONGEST_TEXT].lower().replace("’", "'").split())
    if named := [Fit(name, NAMED, (name,)) for name in class_texts() if name in text.replace("-", "_")]:
        return named
    fits = [_fit(name, text) for name in class_texts()]
    # "The tax is added twice" is about tax, but a fault that is spelled out may mention tax in passing.
    least = 7.5 if re.search(_shared()["elsewhere"], text) else FITS
    return sorted((fit for fit in fits if fit.score >= least), key=lambda fit: -fit.score)


def class_of_scenario(scenario: str) -> str:
    name = scenario.strip().lower().replace("-", "_")
    return class_text(SCENARIO_CLASSES.get(name, name)).id


def topics(pattern: str, symptom: str) -> set[str]:
    return {name for name, words in class_text(pattern).topics.items() if re.search(words, symptom, re.I)}


def _fit(pattern: str, text: str) -> Fit:
    score, signals = 0.0, []
    for weight, *patterns in class_texts()[pattern].cues:
        found = []
        for part in patterns:
            if not (match := _compiled(part).search(text)):
                break
            found.append(match[0].strip()[:40])
        else:
            score += weight
            signals += found if weight > 0 else []
    return Fit(pattern, score, tuple(dict.fromkeys(signals)))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    words = _shared()["words"]
    expanded = re.sub(r"\{([a-z]+)\}", lambda name: f"(?:{words[name[1]]})", pattern)
    # "n't" is the end of a word, and a phrase that ends in a space has no boundary after it.
    return re.compile(rf"(?:(?<!\w)|(?=n't))(?:{expanded})(?:(?!\w)|(?<= ))")


@cache
def _shared() -> dict[str, Any]:
    return read_spec("symptoms.yaml")
