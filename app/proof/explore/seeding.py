"""Rows made from a table's schema, for apps whose customers and goods come from somewhere else."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from app.proof.explore import staff, vocabulary
from app.proof.explore.guess import Guesser
from app.proof.explore.tables import TableUses
from app.proof.plan import Given, Own, Ref, Seed, Text
from app.proof.ports import Column, Table
from app.proof.subject import Subject
from app.source.files import literals, nouns, singular, words

MOST_SEEDS = 12
_CATALOGUE = {"product", "plan", "course", "event", "item", "class", "room", "listing", "service"}
_NO_ONES = {"django", "migration", "webhook", "processed", "log", "audit", "session", "verification"}
_LONG_TEXTS, _WIDEST_TEXT = (Own("text"), Own("url")), 40
_USABLE = {"active", "enabled", "verified", "published", "available", "approved"}


class Seeder:
    """Each seed is to be performed before the next is asked for, since it may be that one's parent."""

    def __init__(
        self,
        tables: Collection[Table],
        subject: Subject,
        filled: Collection[object],
        guesser: Callable[[], Guesser],
        ids: Iterator[int],
    ) -> None:
        """`filled` names the tables in which an action has made a row of the subject's."""
        self._subject, self._guesser, self._ids = subject, guesser, ids
        # A trigger or a webhook may have made the signed-in user's profile already.
        self._own = {table.name for table in tables if any(map(subject.is_named_in, table.rows))}
        self._tables = {table.name: table for table in tables if table.name not in {*filled, *self._own}}

    def customers(self, code: str) -> Iterator[Seed]:
        """In the tables of customers, and those of orders or goods that the routes read and never fill."""
        return self._seeds([name for name, table in self._tables.items() if _is_wanted(table, code)], code)

    def account(self, code: str) -> Iterator[Seed]:
        """For an app that has a way to sign in, and none to sign up."""
        tables = [t for t in staff.accounts_among(self._tables.values()) if any(map(staff.is_a_password, t.columns))]
        return self._seeds([table.name for table in tables[:1]], code)

    def looked_up(self, code: str, uses: TableUses, *, before: Collection[str] = ()) -> Iterator[Seed]:
        """In the tables that `code` reads, where it would find nothing. None needs a row of the tables `before`."""

        def is_lacking(table: Table) -> bool:
            parents = {column.references[0] for column in table.columns if column.references and column.required}
            is_a_list = bool(table.rows) and not any(map(self._subject.is_anothers, table.rows))
            return not (nouns(table.name) & _NO_ONES or parents & set(before) or is_a_list)

        read = uses.named(code) - uses.filled(code) - set(before)
        return self._seeds([name for name, table in self._tables.items() if name in read and is_lacking(table)], code)

    def _seeds(self, wanted: list[str], code: str) -> Iterator[Seed]:
        for name in _parents_first(wanted, self._tables)[:MOST_SEEDS]:
            guesser, table = self._guesser(), self._tables[name]
            columns = [column for column in table.columns if self._needs_value(column, table)]
            yield Seed(next(self._ids), name, {c.name: self._value(c, table, guesser, code) for c in columns})

    def _needs_value(self, column: Column, table: Table) -> bool:
        if table.key == (column.name,) and "int" in column.type.lower() and not column.references:
            return False
        name = nouns(column.name)
        links = name & {"stripe", "paddle"} and ("price" in name or ("customer" in name and not self._subject.purchase))
        unset_key = column.name in table.key and column.default is None
        belongs = column.references is not None and not nouns(column.references[0]) & {"category", "tag"}
        names_them = name in ({"email"}, {"phone"}, {"user", "id"}) or self._is_their_id(name)
        return bool(
            column.required
            or unset_key
            or links
            or belongs
            or names_them
            or (staff.is_a_password(column) and not self._subject.user_id)
            or (name == {"role"} and column.choices and "role" in nouns(table.name))
        )

    def _is_their_id(self, name: set[str]) -> bool:
        return bool(self._subject.user_id and name & {"id", "uid"} and name & {"auth", "clerk", "supabase"})

    def _value(self, column: Column, table: Table, guesser: Guesser, code: str) -> Any:
        kind, name, signed_in = column.type.lower(), nouns(column.name), self._subject.user_id
        if column.references:
            parent, key = column.references
            made = (ref for ref in guesser.matches(key, parent) if isinstance(ref, Ref))
            if parent == "auth.users":
                return Own("user")
            if ref := guesser.key_of(parent, key):
                return ref
            if parent in self._own:
                return Own(f"column {key} of {parent}")
            if not column.required:
                return None
            if matches := [*made, *guesser.matches(key, parent)]:
                return matches[0]
        if column.choices:
            return _choice(column, code)
        if self._is_their_id(name):
            return Own("user")
        if staff.is_a_password(column):
            return Own("password hash")
        if kind == "objectid":
            return Own("object id")
        if kind.endswith("[]") or "json" in kind:
            return [] if kind.endswith("[]") else {}
        if "bool" in kind:
            return bool(name & _USABLE)
        if re.match(r"time(tz)?\b", kind):
            return "10:00"
        if "time" in kind or "date" in kind:
            later = "later " if name & {"end", "until", "out", "expire", "expiry"} else ""
            return Own(later + ("time" if "time" in kind else "date"))
        if any(word in kind for word in ("int", "numeric", "real", "double", "decimal", "float")):
            return _number(column, table, guesser)
        if name == {"id"}:
            is_them = signed_in and nouns(table.name) & {"user", "profile", "customer", "account", "member"}
            return Own("user") if is_them else Own("uuid")
        if "uuid" in kind:
            return next(iter(guesser.matches(column.name)), Own("user") if signed_in else Own("uuid"))
        if name & {"status", "state"}:
            return "pending" if nouns(table.name) & vocabulary.ORDERS or "active" not in literals(code) else "active"
        if name & {"plan", "tier"}:
            return "free"
        first = guesser.options(column.name, {"type": "string"}, context=table.name, optional=False)[0]
        if (width := re.search(r"char\D*\((\d+)\)", kind)) and int(width[1]) < _WIDEST_TEXT and first in _LONG_TEXTS:
            return Own("slug")
        if first == Own("price"):
            return Text(("price_", Own("slug"))) if "stripe" in name else first
        # Another row's code or name may be one that no second row can have.
        is_unique = isinstance(first, Ref | Given) and bool(name & {"code", "slug", "sku", "key", "number"})
        is_unique |= isinstance(first, Given) and "id" in name and not name & {"price", "plan", "product"}
        return Own("slug") if is_unique else first


def _choice(column: Column, code: str) -> str:
    """For a role, one that the code asks for. For anything else, the state in which a thing begins."""
    asked = [choice for choice in column.choices if choice in literals(code)] if "role" in nouns(column.name) else []
    first = vocabulary.UNPAID | {"free", "inactive"}
    return asked[0] if asked else min(column.choices, key=lambda choice: choice.lower() not in first)


def _number(column: Column, table: Table, guesser: Guesser) -> Any:
    name = nouns(column.name)
    for marks, value in (({"credit", "balance", "point", "paid", "is"}, 0), ({"stock", "capacity"}, 1000)):
        if name & marks:
            return value
    first = 30000 if "max" in name else guesser.options(column.name, {"type": "integer"}, optional=False)[0]
    # A position or a rank that varied with what she buys would pass for part of her purchase.
    is_bought = name & vocabulary.QUANTITIES or nouns(table.name) & vocabulary.ORDERS
    return 2 if first == Own("quantity") and not is_bought else first


def _is_wanted(table: Table, code: str) -> bool:
    name = nouns(table.name.rpartition(".")[2])
    if name & {"auth", "django", "migration", "role", "webhook", "processed"} or table.name.startswith("auth."):
        return table.name == "auth_user"
    spelled = code.lower()
    if singular(words(table.name)[-1]) not in spelled:
        return False
    inserted = re.search(
        rf"""into\s+\W?{re.escape(table.name.lower())}\b|{re.escape(table.name.lower())}\W+(insert|upsert)\(""", spelled
    )
    of_goods = name & _CATALOGUE and not table.rows and "stripe" not in name
    return bool(name & vocabulary.ACCOUNTS or (not inserted and (name & vocabulary.ORDERS or of_goods)))


def _parents_first(wanted: list[str], tables: dict[str, Table]) -> list[str]:
    ordered: list[str] = []

    def visit(name: str, path: tuple[str, ...]) -> None:
        if name in ordered or name in path or name not in tables:
            return
        for column in tables[name].columns:
            parent = column.references[0] if column.references else None
            if parent and (column.required or parent in wanted) and not parent.startswith("auth."):
                visit(parent, (*path, name))
        ordered.append(name)

    for name in sorted(wanted, key=lambda name: not nouns(name) & vocabulary.ACCOUNTS):
        visit(name, ())
    return ordered
