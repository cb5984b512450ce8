"""From an intent in everyday words to a provider, a workflow, a scenario and a failure class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from app import providers
from app.flows import catalogue
from app.guide import symptoms
from app.guide.catalogue import read_spec
from app.guide.symptoms import Fit
from app.reference import providers_of

_WORDS = read_spec("intents.yaml")


@dataclass(frozen=True)
class Routing:
    provider: str | None
    guessed: bool
    """Neither the text nor the project named the provider."""
    workflow: str | None
    scenario: str | None
    fits: list[Fit]
    signals: list[str]
    confidence: float


def route(intent: str, *, provider: str | None = None, detected: Sequence[str] = ()) -> Routing:
    """`detected` are the providers that the caller's project seems to use."""
    text, fits = intent[: symptoms.LONGEST_TEXT].lower(), symptoms.rank(intent)
    usual = providers_of(fits[0].pattern) if fits else ()
    able = usual or tuple(providers.names())
    named = [provider] if provider else named_providers(text)
    used = [name for name in able if name in detected]
    evoked = [name for name, words in _WORDS["providers"].items() if name in able and _finds(words, text)]
    candidates = [name for name in named if name in able] or named or [name for name in evoked if name in used]
    chosen = next(iter(candidates or (used if fits else []) or evoked or usual), None)
    guessed = chosen not in (*named, *used)
    workflow, words = pick_workflow(chosen, text, fits[0].pattern if fits else None) if chosen else (None, "")
    as_a_goal = 0.0 if chosen is None else 0.3 + 0.3 * (not guessed) + 0.2 * bool(words)
    return Routing(
        provider=chosen,
        guessed=guessed,
        workflow=workflow,
        scenario=_scenario(chosen, fits[0].pattern) if chosen and fits else None,
        fits=fits,
        signals=list(dict.fromkeys(filter(None, [*named, *(fits[0].signals if fits else ()), words]))),
        confidence=round(_confidence(fits) if fits else as_a_goal, 2),
    )


def named_providers(text: str) -> list[str]:
    """In the order of the text."""
    found = {name: _finds(_WORDS["names"].get(name, name), text.lower()) for name in providers.names()}
    places = {name: match.start() for name, match in found.items() if match}
    return sorted(places, key=places.__getitem__)


def pick_workflow(provider: str, text: str, pattern: str | None = None) -> tuple[str | None, str]:
    """The workflow, and the words that chose it. With no such words it is the class's usual one, or the first."""
    ids = [workflow.id for workflow in catalogue.workflows(provider)]
    for wanted in (text.lower(), _WORDS["classes"].get(pattern, "")):
        for name, words in _WORDS["workflows"].items():
            if name in ids and (match := _finds(f"{name}|{words}", wanted)):
                return name, match[0] if wanted == text.lower() else ""
    return next(iter(ids), None), ""


def _scenario(provider: str, pattern: str) -> str | None:
    """Only one that leads back to the class, since an agent may pass it on to prove_fix."""
    offered = {scenario.id for scenario in catalogue.scenarios(providers.load(provider))}
    return next((name for name, its in symptoms.SCENARIO_CLASSES.items() if its == pattern and name in offered), None)


def _confidence(fits: list[Fit]) -> float:
    """Grows with the best score and with its lead over the next. It is not a probability."""
    best, second = fits[0].score, fits[1].score if len(fits) > 1 else 0.0
    return 0.3 + 0.35 * min(1.0, best / 12) + 0.3 * (1 - second / best)


def _finds(words: str, text: str) -> re.Match[str] | None:
    return re.search(rf"\b(?:{words})\b", text)
