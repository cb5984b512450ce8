"""The differences between two copies of an app's state."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import orjson

from app.proof.observe.normalise import Normaliser, is_id_name, is_random
from app.proof.subject import TAG

_ABSENT: Any = object()


class Rows(dict[str, Any]):
    """A table by primary key."""


@dataclass(frozen=True)
class StateChange:
    place: str
    kind: Literal["added", "removed", "changed"]
    old: Any
    new: Any
    whose: str
    key: str | None = None
    """What the record, or the changed number, is filed under."""


def changes(name: str, old: Any, new: Any, normal: Normaliser, *, keyed: bool = False) -> Iterator[StateChange]:
    """`keyed` says that `name` may hold an id, as a file's or a Redis key's does. None is absent."""
    old, new = (_ABSENT if value is None else value for value in (old, new))
    walk = _Walk(normal)
    shape = re.sub(r"‹[^›]*›|\d+", "*", normal.text(name)) if keyed else name
    if shape != name and not (name.endswith(".log") or isinstance(new, list)):
        return walk.member(shape, name, old, new, "")
    return walk.any(shape, old, new, normal.subject.whose(name))


class _Walk:
    def __init__(self, normal: Normaliser) -> None:
        self._normal = normal

    def any(self, place: str, old: Any, new: Any, whose: str) -> Iterator[StateChange]:
        if old == new:
            return
        kinds = {type(value) for value in (old, new) if value is not _ABSENT and value is not None}
        if self._normal.is_payload(new):
            yield StateChange(place, "changed", None, new, whose)
        elif kinds and kinds <= {dict, Rows}:
            yield from self._mapping(place, _or(old, {}), _or(new, {}), whose, table=Rows in kinds)
        elif kinds == {list}:
            yield from self._sequence(place, _or(old, []), _or(new, []), whose)
        elif _or(old, None) != _or(new, None):
            yield StateChange(place, "changed", _or(old, None), _or(new, None), whose)

    def member(self, place: str, key: str | None, old: Any, new: Any, whose: str) -> Iterator[StateChange]:
        whose = self._owner(key, old if new is _ABSENT else new) or whose
        if _is_amount(new, self._normal) and not isinstance(old, dict | list) and key is not None:
            yield StateChange(place, "changed", _or(old, None), new, whose, key)
        elif isinstance(new, list) and key is not None:
            yield from self.any(place, old, new, whose)
        elif old is _ABSENT:
            yield StateChange(place, "added", None, new, whose, key)
        elif new is _ABSENT:
            yield StateChange(place, "removed", old, None, whose, key)
        else:
            yield from self.any(place, old, new, whose)

    def _mapping(self, place: str, old: Any, new: Any, whose: str, *, table: bool) -> Iterator[StateChange]:
        differing = [key for key in {**old, **new} if old.get(key, _ABSENT) != new.get(key, _ABSENT)]
        members = {key for key in differing if table or self._normal.is_key(key, new.get(key, old.get(key)))}
        gone, come = [key for key in members if key not in new], [key for key in members if key not in old]
        if len(gone) == len(come) == 1 and _same_record(old[gone[0]], new[come[0]]):
            yield from self._replaced(place, old[gone[0]], new[come[0]], whose)
            differing = [key for key in differing if key not in (*gone, *come)]
        for key in differing:
            before, after = old.get(key, _ABSENT), new.get(key, _ABSENT)
            if key in members:
                yield from self.member(f"{place}[*]", key, before, after, whose)
            else:
                yield from self.any(f"{place}.{key}", before, after, whose)

    def _sequence(self, place: str, old: list[Any], new: list[Any], whose: str) -> Iterator[StateChange]:
        if new[: len(old)] == old:
            gone, come = [], new[len(old) :]
        else:
            gone, come = _without(old, new), _without(new, old)
        for record in come:
            earlier = next((candidate for candidate in gone if _same_record(candidate, record)), None)
            if earlier is None and len(gone) == len(come) == 1:
                is_edited = _in_the_same_slot(old, gone[0], new, record) or _has_the_same_ids(gone[0], record)
                earlier = gone[0] if is_edited else None
            if earlier is None:
                yield from self.member(f"{place}[*]", None, _ABSENT, record, whose)
            else:
                gone.remove(earlier)
                yield from self._replaced(place, earlier, record, whose)
        for record in gone:
            yield from self.member(f"{place}[*]", None, record, _ABSENT, whose)

    def _replaced(self, place: str, old: Any, new: Any, whose: str) -> Iterator[StateChange]:
        """A record that was rewritten whole is the same record, whatever row id it got."""
        return self.member(f"{place}[*]", None, old | {"id": None}, new | {"id": None}, whose)

    def _owner(self, key: str | None, record: Any) -> str:
        texts = [key, *(record.values() if isinstance(record, dict) else [record])]
        owners = {self._normal.subject.whose(text) for text in texts if isinstance(text, str)}
        # A bare value has only its key to say whose it is.
        is_bare = key is not None and not isinstance(record, dict)
        is_anothers = "other" in owners or (is_bare and self._normal.subject.is_like_her_user_id(str(key)))
        return "mine" if "mine" in owners else "other" if is_anothers else ""


def _or(value: Any, empty: Any) -> Any:
    return empty if value is _ABSENT or value is None else value


def _is_amount(value: Any, normal: Normaliser) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and normal.moment(value) is None


def _same_record(old: Any, new: Any) -> bool:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return False
    if "id" in old and old["id"] == new.get("id"):
        return True
    identifying = [name for name, value in old.items() if name != "id" and value and _identifies(name, value)]
    return all(old[name] == new.get(name) for name in identifying) and (bool(identifying) or "id" not in old)


def _in_the_same_slot(old: list[Any], gone: Any, new: list[Any], come: Any) -> bool:
    return (
        isinstance(gone, dict)
        and isinstance(come, dict)
        and old.index(gone) == new.index(come)
        and gone.get("id") == come.get("id")
    )


def _has_the_same_ids(gone: Any, come: Any) -> bool:
    """An edit can move a record in a sorted list."""
    ids = [name for name in gone if is_id_name(name)] if isinstance(gone, dict) and isinstance(come, dict) else []
    return bool(ids) and all(gone[name] == come.get(name) for name in ids)


def _identifies(name: str, value: Any) -> bool:
    if "event" in name.lower():
        return False
    is_token = isinstance(value, str) and re.fullmatch(r"[\w-]+", value) and not re.match(r"\d{4}-\d\d-", value)
    return is_id_name(name) or bool(TAG.search(str(value)[:200])) or bool(is_token and is_random(value))


def _without(items: list[Any], others: list[Any]) -> list[Any]:
    spare = Counter(_frozen(item) for item in others)
    kept = []
    for item in items:
        frozen = _frozen(item)
        spare[frozen] -= 1
        if spare[frozen] < 0:
            kept.append(item)
    return kept


def _frozen(item: Any) -> bytes:
    try:
        return orjson.dumps(item, option=orjson.OPT_SORT_KEYS)
    except TypeError:
        return repr(item).encode()
