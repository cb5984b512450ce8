"""What an app holds and has sent at one moment, and the effects between two such moments."""

import html
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from app.proof.observe.changes import Change, Rows, changes
from app.proof.observe.classify import call_effect, change_effect
from app.proof.observe.model import Effect
from app.proof.observe.normalise import Normaliser
from app.proof.ports import Snapshot
from app.proof.twins import Outcall, decoded
from app.twin.wire import Response


@dataclass(frozen=True)
class Observation:
    state: dict[tuple[str, str], Any]
    """By source and name."""
    read_backs: dict[tuple[str, str], Any]
    """By route and URL."""
    calls: int
    now: float


def state_of(snapshot: Snapshot) -> dict[tuple[str, str], Any]:
    state: dict[tuple[str, str], Any] = {}
    for table in snapshot.tables:
        keyed = table.key and Rows(("|".join(str(row.get(name)) for name in table.key), row) for row in table.rows)
        state["database", table.name] = keyed if table.key else list(table.rows)
    for source, values in (("file", snapshot.files), ("memory", snapshot.memory), ("redis", snapshot.redis)):
        state.update(((source, name), value) for name, value in values.items())
    return state


def content(response: Response) -> Any:
    """An answer's JSON, or the lines of text that a person would read on it."""
    body = decoded(response.body, "")
    if not isinstance(body, str):
        return body
    text = re.sub(r"(?is)<(script|style)\b.*?</\1>|<!--.*?-->", "", body)
    text = re.sub(r"(?i)</?(?:b|i|em|strong|span|code|a|td)\b[^>]*>", " ", text)
    lines = (" ".join(html.unescape(line).split()) for line in re.split(r"<[^>]*>|\n", text))
    return [line for line in lines if line]


def read_back(response: Response) -> dict[str, Any]:
    body = content(response) if response.ok else {}
    return (body if isinstance(body, dict) else {"items": body}) | {"HTTP status": response.status}


def effects_between(
    old: Observation, new: Observation, calls: list[Outcall], normal: Normaliser, noise: Collection[str]
) -> list[Effect]:
    found = [call_effect(call, normal) for call in calls if call.changed and call.source != "database"]
    found += _state_effects(old, new, normal)
    shifted = {effect.place for effect in found if effect.kind == "added" and effect.source == "read-back"}
    return [replace(effect, business=False) if _is_noise(effect, noise, shifted) else effect for effect in found]


def _state_effects(old: Observation, new: Observation, normal: Normaliser) -> Iterator[Effect]:
    loaded = {name.rpartition(".")[0] for source, name in old.state if source == "memory"}
    for source, name in {**old.state, **new.state}:
        before, after = old.state.get((source, name)), new.state.get((source, name))
        # The constants of a module that has only now been imported were not put there by this step.
        just_loaded = source == "memory" and name.rpartition(".")[0] not in loaded and not _is_about(after, normal)
        if before is not after and before != after and not just_loaded:
            for change in changes(name, before, after, normal, keyed=source in ("file", "redis")):
                yield from change_effect(source, change, normal)
    for (route, url), after in new.read_backs.items():
        before = old.read_backs.get((route, url))
        if before is None and after["HTTP status"] < 300:
            yield from change_effect("read-back", Change(f"{route} ", "added", None, after, "mine"), normal)
        elif before is not None and before != after:
            for change in changes(f"{route} ", before, after, normal):
                yield from change_effect("read-back", change, normal)


def _is_about(value: Any, normal: Normaliser) -> bool:
    text = str(value)
    return normal.subject.whose(text) == "mine" or any(known in text for known in normal.subject.ids)


def _is_noise(effect: Effect, noise: Collection[str], shifted: set[str]) -> bool:
    if effect.kind == "sent":
        return effect.place in noise and effect.whose != "mine"
    if effect.kind == "removed" and effect.place in shifted and effect.whose != "mine":
        return True  # It fell off the end of a list of the latest few.
    return any(effect.place == place or effect.place.startswith(f"{place}.") for place in noise)
