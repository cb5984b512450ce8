"""Reads facts off answers, calls and two looks at an app, and leaves its bookkeeping out."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from app.proof.observe.changes import Rows, StateChange, changes
from app.proof.observe.look import Look, differing_rows
from app.proof.observe.normalise import (
    EVENT,
    EVENT_TYPE,
    ID,
    ME,
    NOW,
    OTHER,
    PAYLOAD,
    Normaliser,
    is_id_name,
    is_own_id,
    is_time,
)
from app.proof.observe.places import MANY, Facts, Place, Where, is_number
from app.proof.ports import Table
from app.proof.twins import Outcall
from app.source.files import nouns

MADE_ANEW = "‹made anew›"
SHOWN_TO_HER = "shown to her"
_OF_THE_EVENT = (EVENT, EVENT_TYPE, PAYLOAD)
_LABEL = re.compile(r"‹[^›]*›")


class Reading:
    """Facts as they are gathered."""

    def __init__(self, normal: Normaliser, noise: Collection[str] = ()) -> None:
        self._normal, self._noise = normal, noise
        self._values: dict[Place, list[Any]] = {}
        self._counts: Counter[Place] = Counter()
        self.quoted: set[Place] = set()
        """Places that only repeat what an event said, such as an amount or a payment's id."""
        self.relative: set[Place] = set()
        """Places that all customers share, so that they hold what was added to them."""

    @property
    def values(self) -> Facts:
        found = {place: tuple(sorted(values, key=_order)) for place, values in self._values.items()}
        found |= {place: (count,) for place, count in self._counts.items()}
        return {place: values for place, values in found.items() if not self._is_noise(place)}

    def put(self, where: Where, path: str, value: Any) -> None:
        self._values.setdefault(Place(where, path), []).append(value)

    def add(self, where: Where, path: str, value: Any) -> None:
        """A whole value, less whatever in it is about another customer."""
        normal = self._normal
        if normal.is_payload(value):
            return
        if isinstance(value, dict):
            for key, member in value.items():
                if normal.is_key(key, member):
                    self._member(where, path + MANY, member, key)
                else:
                    self.add(where, f"{path}.{key}", member)
        elif isinstance(value, list):
            self._counts[Place(where, path + MANY)] += 0
            for member in value:
                self._member(where, path + MANY, member)
        elif (plain := normal.value(path, value)) not in _OF_THE_EVENT:
            self.put(where, path, plain)
            if plain == ME or (type(value) is not bool and value in self._said and not _is_small(value)):
                self.quoted.add(Place(where, path))

    def add_call(self, call: Outcall) -> None:
        texts = call.recipients if call.is_message else f"{call.params} {call.request.path}"
        if self._normal.subject.whose(texts) == "other":
            return
        operation = re.sub(r"‹[^›]*›|(?<=/)[0-9]+", "*", self._normal.text(call.operation))
        # Messages are the same to those who get them, whether they went one by one or in a batch.
        is_a_batch = call.is_message and isinstance(call.params, list)
        path = f"{call.dependency} {operation.removesuffix('_batch') if is_a_batch else operation}{MANY}"
        for params in call.accepted if is_a_batch else [call.params]:
            if not (is_a_batch and self._normal.subject.whose(replace(call, params=params).recipients) == "other"):
                self._counts[Place(Where.SENT, path)] += 1
                self.add(Where.SENT, path + ("" if isinstance(params, dict) else "."), params)
                copied = params.get("cc") if call.is_message and isinstance(params, dict) else None
                if copied and self._normal.subject.sees_another_in(str(copied)):
                    self._values[Place(Where.OTHERS, f"addresses in the copy line of {operation}")] = [SHOWN_TO_HER]

    def add_change(self, where: Where, change: StateChange) -> None:
        if change.whose == "other":
            if change.kind != "added" and where is Where.STORE and not self._is_a_write_time(change):
                self._values[Place(Where.OTHERS, change.place)] = [change.kind]
        elif change.kind == "added":
            self._member(where, change.place, change.new, change.key)
        elif change.kind == "removed":
            if not self._is_bookkeeping(where, change.old, change.key) and (change.whose or where is Where.STORE):
                self._counts[Place(where, change.place)] -= 1
        else:
            self._changed(where, change)

    def _member(self, where: Where, path: str, record: Any, key: str | None = None) -> None:
        if not self._is_anothers(record, key) and not self._is_bookkeeping(where, record, key):
            self._counts[Place(where, path)] += 1
            self.add(where, path if isinstance(record, dict) else f"{path}.", record)

    def _changed(self, where: Where, change: StateChange) -> None:
        normal, path = self._normal, change.place + ("." if change.place.endswith(MANY) else "")
        if self._is_a_write_time(change) or (change.key is not None and EVENT in normal.text(change.key)):
            return
        old, new = (_as_number(normal.value(path, value)) for value in (change.old, change.new))
        if is_number(new) and (old is None or is_number(old)):
            step = round(new - (old or 0), 6)
            # A number that is nobody's and moves by one is a sequence or a tally.
            if change.whose or where is not Where.STORE or step != 1 or MANY in path:
                self.put(where, path, step)
                self.relative |= set() if change.whose else {Place(where, path)}
        elif old == new and ID in str(new):
            self.put(where, path, MADE_ANEW)
        else:
            self.add(where, path, change.new)

    def _is_a_write_time(self, change: StateChange) -> bool:
        old, new = (self._normal.value("", value) for value in (change.old, change.new))
        return change.kind == "changed" and is_time(old) and new in (NOW, old)

    def _is_anothers(self, record: Any, key: str | None) -> bool:
        texts = [key, *(record.values() if isinstance(record, dict) else [record])]
        owners = {self._normal.subject.whose(text) for text in texts if isinstance(text, str)}
        is_their_event = any(isinstance(text, str) and self._normal.is_anothers_event(text) for text in texts)
        return ("other" in owners or is_their_event) and "mine" not in owners

    def _is_bookkeeping(self, where: Where, record: Any, key: str | None) -> bool:
        """Whether a record says no more than that an event came."""
        if where not in (Where.STORE, Where.VIEW):
            return False
        normal = self._normal
        if normal.is_payload(record):
            return True
        fields = record if isinstance(record, dict) else {"": record}
        plain = {name: PAYLOAD if normal.is_payload(v) else normal.value(name, v) for name, v in fields.items()}
        values = [*plain.values(), *([normal.text(key)] if key is not None else [])]
        names_id = any(isinstance(value, str) and EVENT in value for value in values)
        if PAYLOAD in values or (names_id and EVENT_TYPE in values and not self._holds_a_sum(plain)):
            return True
        # Beside an event's type, the object that it was about is a copy of the event.
        own = {name: v for name, v in plain.items() if not (EVENT_TYPE in values and self._is_an_object(fields[name]))}
        has_substance = any(self._is_substance(fields[name], value) for name, value in own.items())
        if names_id or EVENT_TYPE in values:
            return not has_substance
        is_a_mark = where is Where.STORE and not isinstance(record, dict | list)
        return is_a_mark and not has_substance and not any(ME in str(value) for value in values)

    def _is_an_object(self, value: Any) -> bool:
        told = (event.object_id for event in self._normal.subject.events.values())
        return isinstance(value, dict) and any(each == value.get("id") for each in told)

    def _holds_a_sum(self, plain: dict[str, Any]) -> bool:
        return any(is_number(value) and not _is_small(value) and value in self._said for value in plain.values())

    def _is_substance(self, raw: Any, value: Any) -> bool:
        """Whether it is more than an id, a time, a flag, or a word of the app's own for how the handling went."""
        if isinstance(raw, dict | list):
            return bool(raw)
        if not isinstance(value, str):
            return is_number(value) and value not in (0, 1)
        if ME in value or OTHER in value:
            return True
        rest = _LABEL.sub("", value)
        return bool(rest) and rest == value and (raw in self._said or raw not in self._normal.constants)

    def _is_noise(self, place: Place) -> bool:
        return any(place.path == path or place.path.startswith((f"{path}.", path + MANY)) for path in self._noise)

    @cached_property
    def _said(self) -> frozenset[Any]:
        return frozenset(leaf for event in self._normal.subject.events.values() for leaf in _leaves(event.payload))


def facts_between(
    old: Look,
    new: Look,
    calls: Sequence[Outcall],
    normal: Normaliser,
    noise: Collection[str],
    shared: Collection[str] | None = None,
) -> Reading:
    """What changed from one look to the other. With `shared`, any page that is not among them counts whole."""
    reading = Reading(normal, noise)
    for call in calls:
        if call.changed and call.source != "database":
            reading.add_call(call)
    for change in _stored_changes(old, new, normal):
        is_anothers = change.kind == "removed" and not change.whose and _belongs_to_another(change.old, old, normal)
        reading.add_change(Where.STORE, replace(change, whose="other") if is_anothers else change)
    for (route, url), page in new.pages.items():
        earlier = old.pages.get((route, url))
        if earlier is None or (shared is not None and route not in shared):
            reading.add(Where.VIEW, f"{route} ", page)
            if shared is not None and route not in shared and normal.subject.sees_another_in(str(page)):
                reading.put(Where.OTHERS, f"details at {route}", SHOWN_TO_HER)
        elif earlier != page:
            for change in changes(f"{route} ", earlier, page, normal):
                reading.add_change(Where.VIEW, change)
    return reading


def _stored_changes(old: Look, new: Look, normal: Normaliser) -> Iterator[StateChange]:
    loaded = {name.rpartition(".")[0] for source, name in old.state if source == "memory"}
    for source, name in {**old.state, **new.state}:
        before, after = old.state.get((source, name)), new.state.get((source, name))
        if before is after:
            continue
        if source == "database":
            table: Any = after or before
            before, after = (_with_new_parents_unnumbered(rows, table, old) for rows in differing_rows(before, after))
        elif source == "memory" and name.rpartition(".")[0] not in loaded and not _is_about(after, normal):
            continue  # The constants of a module that has only now been imported.
        elif source == "file" and isinstance(after, list) and all(isinstance(line, str) for line in after):
            after = [line for line in after if line in (before or ()) or not _names_an_event(line, normal)]
            before = [line for line in before or () if line in after]
        if before != after:
            yield from changes(name, before, after, normal, keyed=source in ("file", "redis"))


def _with_new_parents_unnumbered(rows: Rows | list[Any], table: Table, earlier: Look) -> Rows | list[Any]:
    """A foreign key to a row that was made meanwhile says only how many rows came before that one."""
    known = {
        column.name: {row.get(column.references[1]) for row in parent.rows}
        for column in table.columns
        if rows and column.references and (parent := earlier.state.get(("database", column.references[0])))
    }

    def unnumbered(row: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**row, **{name: ID for name in known if type(row.get(name)) is int and row[name] not in known[name]}}

    if isinstance(rows, Rows):
        return Rows((key, unnumbered(row)) for key, row in rows.items())
    return list(map(unnumbered, rows))


def _belongs_to_another(record: Any, look: Look, normal: Normaliser) -> bool:
    """Whether a row that names nobody refers to another customer's, as `user_id` does to one of `users`."""
    fields = record.items() if isinstance(record, dict) else ()
    parents = (
        row
        for field, value in fields
        if is_id_name(field) and not is_own_id(field)
        for (source, name), table in look.state.items()
        if source == "database" and nouns(field) - {"id"} <= nouns(name)
        for row in table.rows
        if row.get("id") == value
    )
    return any(map(normal.subject.is_anothers, parents))


def _names_an_event(line: str, normal: Normaliser) -> bool:
    return any(event.id in line or event.type in line for event in normal.subject.events.values())


def _is_about(value: Any, normal: Normaliser) -> bool:
    text = str(value)
    return normal.subject.whose(text) == "mine" or any(known in text for known in normal.subject.ids)


def _is_small(value: Any) -> bool:
    return value is None or (is_number(value) and abs(value) < 50)


def _as_number(value: Any) -> Any:
    return float(value) if isinstance(value, str) and re.fullmatch(r"-?\d{1,9}(\.\d+)?", value) else value


def _order(value: Any) -> tuple[bool, float, str]:
    return not is_number(value), value if is_number(value) else 0, str(value)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield value
