"""Users' YAML as a tree of bounded size: it has no aliases, and is shallow enough for libyaml's recursion."""

from typing import Any

import yaml

MAX_DEPTH = 32

SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
TextLoader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
"""Every scalar stays text."""


def load(text: str, loader: Any) -> Any:
    """Raises YAMLError."""
    depth = 0
    for event in yaml.parse(text, TextLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            raise refusal("YAML aliases are not read, so write the value out", event)
        if depth > MAX_DEPTH:
            raise refusal(f"it nests deeper than {MAX_DEPTH} levels", event)
    return yaml.load(text, loader)


def refusal(problem: str, place: Any) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)


def explain(text: str, error: yaml.YAMLError) -> tuple[int, str]:
    """The line and the problem."""
    if isinstance(error, yaml.reader.ReaderError):
        character = chr(error.character) if isinstance(error.character, int) else "\0"
        return text.count("\n", 0, max(0, text.find(character))) + 1, f"YAML can't hold the character {character!r}"
    mark = getattr(error, "problem_mark", None)
    return mark.line + 1 if mark else 1, getattr(error, "problem", None) or "it can't be read as YAML"
