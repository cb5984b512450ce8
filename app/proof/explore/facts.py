"""Values that the driver has come across, with the words that say what each one is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from app.proof.explore import vocabulary
from app.proof.plan import Action, Call, Given, Ref, Seed
from app.proof.ports import Snapshot
from app.proof.subject import Subject
from app.source.files import nouns

IDENTIFIERS = frozenset({"id", "uuid", "slug", "sku", "code", "key", "ref", "reference", "number", "pk", "handle"})
_FILLER = frozenset({"api", "v", "1", "2", "body", "data", "create", "new", "row", "function", "main", "app"})
_MOST_MEMBERS = 3


@dataclass(frozen=True)
class Fact:
    template: Ref | Given
    value: Any
    leaf: frozenset[str]
    """The words of its own name."""
    context: frozenset[str]
    """The words of what holds it."""
    table: str = ""
    """The table, if it is a value of a seeded row."""

    @property
    def was_sent(self) -> bool:
        """Whether it came in a message to the subject."""
        return isinstance(self.template, Ref) and self.template.path[0] == "message"


def learned(subject: Subject, actions: dict[int, Action]) -> list[Fact]:
    """What this subject's actions produced, latest first."""
    found = []
    for ref, value in reversed(subject.known.items()):
        if isinstance(value, bool) or not isinstance(value, str | int) or len(str(value)) > 200:
            continue
        *holders, leaf = [part for part in ref.path if isinstance(part, str)]
        context = nouns(" ".join(holders)) - _FILLER
        if not context or holders[0] == "location":
            context |= _subject_of(actions[ref.action])
        table = action.table if isinstance(action := actions[ref.action], Seed) else ""
        found.append(Fact(ref, value, frozenset(nouns(leaf)), frozenset(context), table))
    return found


def given(snapshot: Snapshot) -> list[Fact]:
    """What the app held before anyone used it: its catalogue, and any customers it was seeded with."""
    held: dict[str, Any] = {table.name: list(table.rows[:_MOST_MEMBERS]) for table in snapshot.tables}
    held |= {name.rpartition(".")[2]: value for name, value in snapshot.memory.items()} | dict(snapshot.files)
    return [fact for name, value in held.items() for fact in listed(name, value)]


def listed(name: str, value: Any, depth: int = 0) -> Iterator[Fact]:
    """The keys and identifying fields of the members of a collection."""
    context = frozenset(nouns(name) - _FILLER)
    shared = bool(context & (vocabulary.ACCOUNTS | vocabulary.ORDERS)) and not context & {"type", "price", "plan"}
    columns: dict[str, list[Any]] = {}
    if isinstance(value, dict):
        alike = len({type(member) for member in value.values()}) == 1
        columns["key"] = [key for key in value if alike and re.fullmatch(r"[\w@.-]+", key)]
        for key, member in value.items():
            if depth < 2 and isinstance(member, list | dict) and _holds_records(member):
                yield from listed(key, member, depth + 1)
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        for field, leaf in member.items() if isinstance(member, dict) else [("key", member)]:
            identifies = nouns(field) & (IDENTIFIERS | {"email", "name", "token"})
            if identifies and type(leaf) in (str, int) and (isinstance(value, list) or isinstance(member, dict)):
                columns.setdefault(field, []).append(leaf)
    for field, values in columns.items():
        for number, leaf in enumerate(values[:_MOST_MEMBERS]):
            other = None if shared else values[(number + 1) % len(values)]
            yield Fact(Given(leaf, other, shared), leaf, frozenset(nouns(field)), context)


def _holds_records(value: list[Any] | dict[str, Any]) -> bool:
    return any(isinstance(member, dict) for member in (value.values() if isinstance(value, dict) else value))


def _subject_of(action: Action) -> set[str]:
    if isinstance(action, Seed):
        return nouns(action.table)
    if not isinstance(action, Call):
        return set()
    path = action.route.purpose
    if vocabulary.is_sign_up(path) or vocabulary.is_sign_in(path):
        return {"user", "account", "customer", "member"}
    return nouns(re.split(r"\}", path.rstrip("/"))[-1] or re.sub(r"\{.*?\}", "", path)) - _FILLER
