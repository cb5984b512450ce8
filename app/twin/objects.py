"""A unit of work over a store: each object is loaded once, and all changes are written together."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from app.twin.store import MAX_KEY, Change, Row, Store

Json = dict[str, Any]
"""An object in its provider's own shape. Top-level keys that start with `_` are the twin's private notes."""


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    index: tuple[str, ...] = ()
    """Top-level fields that `select` finds without a scan, the most selective first. A list matches by any item."""
    key: str = "id"
    internal: bool = False
    """Bookkeeping of the twin's: the ledger doesn't count a change to it as a change at the provider."""
    stamps: tuple[str, ...] = ("updated_at",)
    """Fields that a write of the same values may still move."""
    labels: Callable[[Json], Iterable[tuple[str, Any]]] | None = None
    """Further (name, value) pairs to index, for `select(label=...)`."""


@dataclass(slots=True)
class _Slot:
    kind: Kind
    id: str
    rank: int
    value: Json | None
    stored: Row | None
    quiet: bool = False


def public(value: Json) -> Json:
    return {name: field for name, field in value.items() if name[:1] != "_"}


def clone(value: Any) -> Any:
    return orjson.loads(orjson.dumps(value))


def _key(text: str) -> str:
    if len(text) <= MAX_KEY and text.isprintable():
        return text
    return "#" + hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _tags(kind: Kind, value: Json) -> tuple[str, ...]:
    tags = []
    for name in kind.index:
        field = value.get(name)
        if isinstance(field, list):
            tags += [_key(f"{name}={item}") for item in field]
        elif field is not None:
            tags.append(_key(f"{name}={field}"))
    if kind.labels:
        tags += [_key(f"{name}={label}") for name, label in kind.labels(value)]
    return tuple(dict.fromkeys(tags))


def _matches(value: Json, where: Mapping[str, Any]) -> bool:
    for name, wanted in where.items():
        field = value.get(name)
        if field != wanted and not (isinstance(field, list) and wanted in field):
            return False
    return True


def _differs(kind: Kind, old: Row, value: Json) -> bool:
    before = orjson.loads(old.data)
    return any(before.get(name) != value.get(name) for name in before.keys() | value.keys() if name not in kind.stamps)


class Objects:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.state: Json = {}
        """Small values of the twin as a whole. Replace a value, never mutate it: a rollback copies one level."""
        self.changed: dict[str, None] = {}
        """Ids of the provider's objects that were made or changed, in order."""
        self.quiet = False
        self._slots: dict[tuple[str, str], _Slot] = {}
        self._owners: dict[int, _Slot] = {}
        self._dirty: dict[tuple[str, str], _Slot] = {}
        self._unwritten: dict[tuple[str, str], Change] = {}
        self._undo: list[Change] = []

    def next_number(self, name: str = "counter") -> int:
        number: int = self.state.get(name, 0) + 1
        self.state[name] = number
        return number

    def get(self, kind: Kind, object_id: Any) -> Json | None:
        if object_id is None:
            return None
        slot = self._slot(kind, str(object_id))
        return slot.value if slot else None

    def need(self, kind: Kind, object_id: Any) -> Json:
        """An object that another one refers to, and that therefore exists or once did."""
        value = self.get(kind, object_id) or self.removed(kind, object_id)
        if value is None:
            raise LookupError(f"{kind.name} {object_id}")
        return value

    def add(self, kind: Kind, value: Json, *, rank: int | None = None) -> Json:
        """Store a new object. The caller sees to it that the id is free."""
        object_id = str(value[kind.key])
        slot = _Slot(kind, object_id, self.next_number() if rank is None else rank, value, None, self.quiet)
        if earlier := self._slots.get((kind.name, object_id)):
            self._serialise()
            self._write()
            slot.stored = earlier.stored
        self._slots[kind.name, object_id] = self._owners[id(value)] = self._dirty[kind.name, object_id] = slot
        return value

    def append(self, kind: Kind, value: Json, rank: int) -> None:
        """Store a record as it is at this moment."""
        tags = _tags(kind, value) if kind.index or kind.labels else ()
        row = Row(kind.name, _key(str(value[kind.key])), rank, tags, orjson.dumps(value))
        self._stage(None, row)

    def save(self, value: Json, **fields: Any) -> Json:
        """Set fields of an object that `get`, `add` or `select` returned, and keep all its changes."""
        value.update(fields)
        slot = self._owners[id(value)]
        slot.quiet = slot.quiet and self.quiet
        self._dirty[slot.kind.name, slot.id] = slot
        return value

    def remove(self, value: Json) -> None:
        """Delete an object. One of the provider's stays known to `removed`, and still works as a cursor."""
        slot = self._owners.pop(id(value))
        slot.value = None
        self._dirty[slot.kind.name, slot.id] = slot
        if not slot.kind.internal:
            if earlier := self.removed(slot.kind, slot.id):
                self.remove(earlier)
            self.add(_graveyard(slot.kind), value, rank=slot.rank)

    def removed(self, kind: Kind, object_id: Any) -> Json | None:
        return self.get(_graveyard(kind), object_id)

    def rank(self, kind: Kind, object_id: str) -> int | None:
        slot = self._slot(kind, object_id) or self._slot(_graveyard(kind), object_id)
        return slot.rank if slot else None

    def select(
        self,
        kind: Kind,
        where: Mapping[str, Any] | None = None,
        *,
        label: tuple[str, Any] | None = None,
        after: int | None = None,
        descending: bool = False,
        batch: int = 50,
    ) -> Iterator[Json]:
        """Matching objects, oldest first, beyond the rank `after`. A None in `where` is no condition."""
        tag, rest = self._plan(kind, where, label)
        if tag is None and after is None and kind.key in rest:
            value = self.get(kind, rest[kind.key])
            yield from [value] if value is not None and _matches(value, rest) else []
            return
        while True:
            self.flush()
            rows = self.store.page(kind.name, tag, after=after, descending=descending, limit=batch)
            for row in rows:
                value = self._load(kind, row).value
                if value is not None and (not rest or _matches(value, rest)):
                    yield value
            if len(rows) < batch:
                return
            after, batch = rows[-1].rank, min(batch * 4, 1000)

    def first(self, kind: Kind, **where: Any) -> Json | None:
        """The oldest match. Unlike in `select`, nothing matches a None."""
        return None if None in where.values() else next(self.select(kind, where, batch=1), None)

    def count(self, kind: Kind, where: Mapping[str, Any] | None = None) -> int:
        tag, rest = self._plan(kind, where, None)
        if rest:
            return sum(1 for _ in self.select(kind, where))
        self.flush()
        return self.store.count(kind.name, tag)

    def flush(self) -> None:
        if self._dirty:
            self._serialise()
        if self._unwritten:
            self._write()

    def let_go(self) -> None:
        """Keep the changes and drop the loaded objects, so that what follows in the unit sees only what was saved."""
        if self._dirty:
            self._serialise()
        self._slots.clear()
        self._owners.clear()

    def _plan(
        self, kind: Kind, where: Mapping[str, Any] | None, label: tuple[str, Any] | None
    ) -> tuple[str | None, Json]:
        rest = {name: wanted for name, wanted in (where or {}).items() if wanted is not None}
        if label is None:
            label = next(((name, rest.pop(name)) for name in kind.index if name in rest), None)
        return (_key(f"{label[0]}={label[1]}") if label else None), rest

    def _slot(self, kind: Kind, object_id: str) -> _Slot | None:
        if slot := self._slots.get((kind.name, object_id)):
            return slot
        key = _key(object_id)
        unwritten = self._unwritten.get((kind.name, key))
        row = unwritten[1] if unwritten else self.store.get(kind.name, key)
        return self._load(kind, row) if row else None

    def _load(self, kind: Kind, row: Row) -> _Slot:
        if slot := self._slots.get((kind.name, row.id)):
            return slot
        value = orjson.loads(row.data)
        object_id = str(value[kind.key])
        slot = self._slots.setdefault((kind.name, object_id), _Slot(kind, object_id, row.rank, value, row))
        if slot.value is value:
            self._owners[id(value)] = slot
        return slot

    def _serialise(self) -> None:
        for slot in self._dirty.values():
            kind, old, value = slot.kind, slot.stored, slot.value
            new = None
            if value is not None:
                new = Row(kind.name, _key(slot.id), slot.rank, _tags(kind, value), orjson.dumps(value))
            if old == new:
                continue
            if not (kind.internal or slot.quiet) and (old is None or value is None or _differs(kind, old, value)):
                self.changed[slot.id] = None
            self._stage(old, new)
            slot.stored = new
        self._dirty.clear()

    def _stage(self, old: Row | None, new: Row | None) -> None:
        row = old or new
        assert row is not None
        earlier = self._unwritten.get((row.kind, row.id))
        self._unwritten[row.kind, row.id] = (earlier[0] if earlier else old, new)

    def _write(self) -> None:
        changes = [change for change in self._unwritten.values() if change[0] != change[1]]
        self._unwritten.clear()
        if changes:
            self.store.write(changes)
            self._undo += changes

    def _undo_to(self, length: int) -> None:
        self._forget()
        while len(self._undo) > length:
            old, new = self._undo.pop()
            self.store.write([(new, old)])

    def _forget(self) -> None:
        self._slots.clear()
        self._owners.clear()
        self._dirty.clear()
        self._unwritten.clear()


def _graveyard(kind: Kind) -> Kind:
    return Kind(f"{kind.name}.removed", key=kind.key, internal=True)
