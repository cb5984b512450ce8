"""How well symptoms are routed, on the labelled texts in tests/guide/symptoms. `--learn` first rewrites the weights."""

import json
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from app.guide import cues, symptoms
from app.guide.catalogue import class_texts
from app.guide.cues import Reading
from app.guide.symptoms import UNRELATED, Fit, Weights

ROOT = Path(__file__).resolve().parents[1]
SETS = ROOT / "tests/guide/symptoms"
HELD_OUT = "held-out"
_DESCENTS = 3
_ROUNDS = 14
_STEP = 0.05
_SMALLEST = 0.08
_DROPPED = 0.3
_LEAST_PAIRS = 4
"""A pair of words counts only if so many texts have it."""

Labelled = list[tuple[str, str]]


def labelled(name: str) -> Labelled:
    by_class = yaml.safe_load((SETS / f"{name}.yaml").read_bytes())
    return [(label, text) for label, texts in by_class.items() for text in texts]


def bugs_of(folder: Path) -> Labelled:
    cases = (json.loads(file.read_bytes()) for file in sorted(folder.glob("*/case.json")))
    return [(case["pattern"], case["bug"]) for case in cases if case["pattern"] in class_texts()]


def lessons() -> Labelled:
    sets = [file.stem for file in sorted(SETS.glob("*.yaml")) if not file.stem.startswith(HELD_OUT)]
    own = [(name, words) for name, text in class_texts().items() for words in (text.title, text.symptom, text.cause)]
    # The bugs of apps that run are few beside the rest, and the only ones whose class was measured.
    return [*(example for name in sets for example in labelled(name)), *bugs_of(ROOT / "tests/cases") * 3, *own]


def learn(examples: Sequence[tuple[str, Reading]]) -> Weights:
    """The mean of several descents, since one alone shifts with every added text."""
    seen = Counter(feature for _, reading in examples for feature in reading.features)
    rare = {feature for feature, count in seen.items() if " " in feature and count < _LEAST_PAIRS}
    examples = [(label, replace(reading, features=reading.features - rare)) for label, reading in examples]
    weights: Weights = defaultdict(lambda: defaultdict(float))
    for seed in range(_DESCENTS):
        for feature, row in _descend(examples, seed).items():
            for name, weight in row.items():
                weights[feature][name] += weight / _DESCENTS
    return _rounded(weights)


def _descend(examples: Sequence[tuple[str, Reading]], seed: int) -> Weights:
    """Softmax regression by gradient descent. Features and cues are hidden at random, as new wordings lack them."""
    weights: Weights = defaultdict(lambda: defaultdict(float))
    shuffler, silent = random.Random(seed), cues.read("").cued
    for label, whole in (example for _ in range(_ROUNDS) for example in shuffler.sample(examples, len(examples))):
        kept = {feature for feature in sorted(whole.features) if shuffler.random() > _DROPPED}
        if uncued := shuffler.random() < _DROPPED:
            kept -= {f"{{{name}}}" for name in silent}
        reading = Reading(frozenset(kept | {"{any}"}), silent if uncued else whole.cued, whole.is_elsewhere)
        for name, chance in symptoms.chances(reading, weights).items():
            if abs(error := (name == label) - chance) > 0.01:
                for feature in reading.features:
                    weights[feature][name] += _STEP * error
    return weights


def _rounded(weights: Weights) -> Weights:
    rounded = {
        feature: {name: round(weight, 2) for name, weight in sorted(row.items()) if abs(weight) >= _SMALLEST}
        for feature, row in sorted(weights.items())
    }
    return {feature: row for feature, row in rounded.items() if row}


def figures(results: Sequence[tuple[str, list[Fit]]]) -> str:
    faults = [(label, [fit.pattern for fit in fits]) for label, fits in results if label != UNRELATED]
    first, listed = sum(found[:1] == [label] for label, found in faults), sum(label in found for label, found in faults)
    unrelated = [fits for label, fits in results if label == UNRELATED]
    return (
        f"{first}/{len(faults)} first ({first / len(faults):.1%}), {listed} listed,"
        f" {sum(not found for _, found in faults)} unrouted;"
        f" unrelated routed: {sum(map(bool, unrelated))}/{len(unrelated)}"
    )


def main() -> None:
    if "--learn" in sys.argv:
        weights = learn([(label, cues.read(text)) for label, text in lessons()])
        rows = (f"{json.dumps(feature)}:{json.dumps(row, separators=(',', ':'))}" for feature, row in weights.items())
        (ROOT / "specs" / symptoms.WEIGHTS_FILE).write_text("{\n" + ",\n".join(rows) + "\n}\n")
    sets = {"learned from": lessons(), "shared": bugs_of(ROOT.parent / "shared/cases")}
    sets |= {file.stem: labelled(file.stem) for file in sorted(SETS.glob(f"{HELD_OUT}*.yaml"))}
    for name, examples in sets.items():
        if examples:
            print(f"{name}: {figures([(label, symptoms.rank(text)) for label, text in examples])}")


if __name__ == "__main__":
    main()
