"""How well symptoms are routed, on the labelled texts in tests/guide/symptoms. `--learn` first rewrites the weights."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import yaml

from app.guide import bayes, cues, symptoms
from app.guide.catalogue import class_texts
from app.guide.symptoms import UNRELATED, Fit

ROOT = Path(__file__).resolve().parents[1]
SETS = ROOT / "tests/guide/symptoms"
HELD_OUT = "held-out"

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
        model = bayes.learn([(label, cues.read(text).features) for label, text in lessons()])
        written = json.dumps(asdict(model), separators=(",", ":")).replace('],"', '],\n"')
        (ROOT / "specs" / symptoms.WEIGHTS_FILE).write_text(written + "\n")
    sets = {"own cases": bugs_of(ROOT / "tests/cases"), "shared": bugs_of(ROOT.parent / "shared/cases")}
    sets |= {file.stem: labelled(file.stem) for file in sorted(SETS.glob(f"{HELD_OUT}*.yaml"))}
    for name, examples in sets.items():
        if examples:
            print(f"{name}: {figures([(label, symptoms.rank(text)) for label, text in examples])}")


if __name__ == "__main__":
    main()
