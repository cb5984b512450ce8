"""The failure classes in words, from specs/classes."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from typing import Any

import yaml

from app.data import data_dir
from app.errors import BadInput
from app.plain_yaml import SafeLoader


@dataclass(frozen=True)
class ClassText:
    id: str
    title: str
    invariant: str
    symptom: str
    cause: str
    fix: str
    cues: list[list[Any]]
    """Each is a weight, then patterns that a symptom has to match all of."""
    topics: dict[str, str] = field(default_factory=dict)
    """Forms of the fault, with the words by which a symptom asks for one."""


def read_spec(*path: str) -> Any:
    text = data_dir("specs").joinpath(*path).read_text(encoding="utf-8")
    return yaml.load(text, SafeLoader)


@cache
def class_texts() -> dict[str, ClassText]:
    files = sorted((data_dir("specs") / "classes").glob("*.yaml"))
    return {file.stem: ClassText(file.stem, **read_spec("classes", file.name)) for file in files}


def class_text(name: str) -> ClassText:
    wanted = name.strip().lower().replace("-", "_")
    if wanted not in class_texts():
        near = get_close_matches(wanted, class_texts(), n=3, cutoff=0.4) or list(class_texts())
        raise BadInput(cause=f"There is no failure class {name!r}.", next_step=f"Use one of: {', '.join(near)}.")
    return class_texts()[wanted]
