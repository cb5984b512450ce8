"""Builds a spec's values from YAML events, and stops at one that is too deep or expands too far."""

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from app.errors import BadInput

MAX_DEPTH = 128
MAX_VALUES = 3_000_000
MAX_ALIASED_CHARACTERS = 40 * 2**20

_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,18})")
_FLOAT = re.compile(r"[-+]?([0-9]{1,30}\.[0-9]*|\.[0-9]+|[1-9][0-9]{0,29})([eE][-+]?[0-9]{1,3})?")
_NO_KEY = object()


class Builder:
    """YAML 1.2 values, as OpenAPI asks: `on` and dates stay text, and keys are always text.

    It works on the parser's events so that it can stop at a bomb, and is several times faster than `yaml.load`.
    """

    def __init__(self) -> None:
        self.values = self.characters = 0
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.open: list[list[Any]] = []

    def build(self, events: Iterator[Any]) -> Any:
        for event in events:
            kind, before = type(event), (self.values, self.characters)
            if kind is yaml.ScalarEvent:
                self.characters += len(event.value)
                value, anchor = self._scalar(event), event.anchor
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                self.open.append([{} if kind is yaml.MappingStartEvent else [], _NO_KEY, event.anchor, before])
                if len(self.open) > MAX_DEPTH:
                    raise too_deep()
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                value, _, anchor, before = self.open.pop()
            elif kind is yaml.AliasEvent:
                value, anchor = self._aliased(event.anchor), None
            else:
                continue
            self.values += 1
            if anchor:
                self.anchors[anchor] = (value, self.values - before[0], self.characters - before[1])
            if not self.open:
                return value
            self._place(value)
        return None

    def _scalar(self, event: Any) -> Any:
        word = event.value
        is_key = self.open and self.open[-1][1] is _NO_KEY and type(self.open[-1][0]) is dict
        if is_key or not event.implicit[0]:
            return word
        if word in _WORDS:
            return _WORDS[word]
        if _INTEGER.fullmatch(word) and abs(int(word)) < 2**63:
            return int(word)
        return float(word) if _FLOAT.fullmatch(word) and math.isfinite(float(word)) else word

    def _aliased(self, anchor: str) -> Any:
        if anchor not in self.anchors:
            raise BadInput(
                cause=f"The YAML alias *{anchor[:40]} is undefined or holds itself.", next_step="Use $ref for a cycle."
            )
        value, values, characters = self.anchors[anchor]
        self.values += values
        self.characters += characters
        if self.values > MAX_VALUES or self.characters > MAX_ALIASED_CHARACTERS:
            raise BadInput(
                cause="The spec's YAML aliases expand too far (an alias bomb).",
                next_step="Use $ref instead of aliases.",
            )
        return value

    def _place(self, value: Any) -> None:
        frame = self.open[-1]
        container, key = frame[0], frame[1]
        if type(container) is list:
            container.append(value)
        elif key is _NO_KEY:
            frame[1] = "?" if isinstance(value, dict | list) else str(value)
        else:
            frame[1] = _NO_KEY
            if key != "<<":
                container[key] = value
                return
            for merged in value if isinstance(value, list) else [value]:
                if isinstance(merged, dict):
                    container.update({name: item for name, item in merged.items() if name not in container})


def too_deep() -> BadInput:
    return BadInput(
        cause=f"The spec nests deeper than {MAX_DEPTH} levels.", next_step="Move inner schemas to components."
    )
