"""Compares what two trials did."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any

from app.proof.observe.model import Effect
from app.proof.observe.normalise import ANY, ID, is_time

_TOKENS = re.compile(r"‹[^›]*›|\w+|\W")
_WILDCARDS = {ANY: r".*?", ID: r"(?:[\w=+/-]|‹[^›]*›)+"}


@dataclass(frozen=True)
class Gap:
    missing: list[Effect]
    extra: list[Effect]

    @property
    def doubled(self) -> list[Effect]:
        return [effect for effect in self.extra if effect.kind in ("added", "sent") or effect.delta]

    def __bool__(self) -> bool:
        return bool(self.missing or self.extra)


def same_value(expected: Any, actual: Any) -> bool:
    if expected in (actual, ANY):
        return True
    if not isinstance(expected, str) or actual is None:
        return str(expected) == actual
    if ANY not in expected and ID not in expected:
        return expected == str(actual)
    pattern = "".join(_WILDCARDS.get(part) or re.escape(part) for part in re.split(f"({ANY}|{ID})", expected))
    return re.fullmatch(pattern, str(actual), re.S) is not None


def same_content(expected: Effect, actual: Effect) -> bool:
    """Whether `actual` does all that `expected` does. It may hold more fields, and name them otherwise."""
    if expected.kind != actual.kind:
        return False
    if expected.kind == "changed":
        if expected.delta and expected.delta == actual.delta:
            return True
        return same_value(expected.value, actual.value) and not (expected.value == ANY and expected.delta)
    for name, value in expected.fields.items():
        if name in actual.fields:
            if not same_value(value, actual.fields[name]) and not (value is None and _is_label(actual.fields[name])):
                return False
        elif value is not None and not _is_label(value):
            renamed = (other for field, other in actual.fields.items() if field not in expected.fields)
            if not any(same_value(value, other) for other in renamed):
                return False
    return True


def same(expected: Effect, actual: Effect) -> bool:
    return (expected.source, expected.place) == (actual.source, actual.place) and same_content(expected, actual)


def gap(expected: Sequence[Effect], actual: Sequence[Effect], alike: Callable[[Effect, Effect], bool] = same) -> Gap:
    extra, missing = list(actual), []
    for effect in expected:
        index = next((index for index, other in enumerate(extra) if alike(effect, other)), None)
        if index is None:
            missing.append(effect)
        else:
            del extra[index]
    return Gap(missing, extra)


def common(expected: Sequence[Effect], actual: Sequence[Effect]) -> list[Effect]:
    """The effects of `actual` that `expected` has too."""
    return [effect for effect in actual if any(same(other, effect) for other in expected)]


def blur(effects: Sequence[Effect], again: Sequence[Effect]) -> list[Effect]:
    """`effects`, with a wildcard for whatever an identical trial did differently."""
    spare, blurred = list(again), []
    for effect in effects:
        peers = [other for other in spare if (other.place, other.kind) == (effect.place, effect.kind)]
        if not peers:
            blurred.append(effect)
            continue
        peer = max(peers, key=lambda other: sum(other.fields.get(name) == v for name, v in effect.fields.items()))
        spare.remove(peer)
        fields = {name: _blur_value(value, peer.fields.get(name)) for name, value in effect.fields.items()}
        blurred.append(replace(effect, fields=fields, delta=effect.delta if effect.delta == peer.delta else None))
    return blurred


def _blur_value(value: Any, other: Any) -> Any:
    if value == other:
        return value
    if not (isinstance(value, str) and isinstance(other, str)):
        return ANY
    tokens = _TOKENS.findall(value)
    edits = SequenceMatcher(None, tokens, _TOKENS.findall(other), autojunk=False).get_opcodes()
    parts = ("".join(tokens[start:end]) if edit == "equal" else ANY for edit, start, end, _, _ in edits)
    # Two random codes can share a separator or a short word by chance.
    return re.sub(rf"{ANY}(?:[\w-]{{0,3}}{ANY})+", ANY, "".join(parts))


def _is_label(value: Any) -> bool:
    return value in (ID, ANY) or is_time(value)
