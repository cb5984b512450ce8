"""Rows made from a table's schema, for apps whose customers come from somewhere else."""

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from app.proof.explore import vocabulary
from app.proof.explore.guess import Guesser
from app.proof.explore.walk import Walk
from app.proof.plan import Own, Seed
from app.proof.ports import Column, Table
from app.source.files import nouns, singular, words

if TYPE_CHECKING:
    from app.proof.explore.explore import Explorer

MOST_SEEDS = 8
_CATALOGUE = {"product", "plan", "course", "event", "item", "class", "room", "listing", "service"}


def seeds_for(explorer: "Explorer", walk: Walk, skip: Collection[object]) -> Iterator[Seed]:
    """Parents first. Each seed is to be performed before the next is asked for."""
    tree = explorer.tree
    every = {table.name: table for table in tree.app.snapshot().tables}
    # A trigger may have made the signed-in user's profile already.
    own = {
        name
        for name, table in every.items()
        if any(walk.subject.user_id in row.values() for row in table.rows if walk.subject.user_id)
    }
    tables = {name: table for name, table in every.items() if name not in skip and name not in own}
    code = "\n".join(tree.code_of(route) for route in tree.routes)
    wanted = [name for name, table in tables.items() if _is_wanted(table, code)]
    for name in _parents_first(wanted, tables)[:MOST_SEEDS]:
        guesser = explorer.guesser(walk, code)
        columns = [column for column in tables[name].columns if _needs_value(column, tables[name], walk)]
        values = {
            column.name: Own("user")
            if column.references and column.references[0] in own
            else _value(column, guesser, walk)
            for column in columns
        }
        yield Seed(next(explorer.ids), name, values)


def _is_wanted(table: Table, code: str) -> bool:
    """A table of customers, or of orders or goods that the routes read and never fill."""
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


def _needs_value(column: Column, table: Table, walk: Walk) -> bool:
    if table.key == (column.name,) and "int" in column.type.lower():
        return False
    name = nouns(column.name)
    links = bool(name & {"stripe", "paddle"} and "customer" in name) and not walk.subject.purchase
    unset_key = column.name in table.key and column.default is None
    belongs = column.references is not None and not nouns(column.references[0]) & {"category", "tag"}
    return column.required or unset_key or links or belongs or name in ({"email"}, {"phone"}, {"user", "id"})


def _value(column: Column, guesser: Guesser, walk: Walk) -> Any:
    kind, name = column.type.lower(), nouns(column.name)
    if column.references:
        table, key = column.references
        if table == "auth.users":
            return Own("user")
        if matches := guesser.matches(key, table):
            return matches[0]
        if not column.required:
            return None
    if column.choices:
        return min(column.choices, key=lambda choice: choice.lower() not in vocabulary.UNPAID | {"free", "inactive"})
    if "bool" in kind:
        return "active" in name
    if "json" in kind:
        return "{}"
    if "time" in kind or "date" in kind:
        return Own("time") if "time" in kind else Own("date")
    if any(word in kind for word in ("int", "numeric", "real", "double", "decimal", "float")):
        first = guesser.options(column.name, {"type": "integer"}, optional=False)[0]
        return (
            0
            if name & {"credit", "balance", "point", "paid", "is"}
            else 1000
            if name & {"stock", "capacity"}
            else first
        )
    if name == {"id"}:
        return Own("user") if walk.subject.user_id else Own("uuid")
    if "uuid" in kind:
        return next(iter(guesser.matches(column.name)), Own("user") if walk.subject.user_id else Own("uuid"))
    if name & {"status", "state"}:
        return "pending"
    return "free" if name & {"plan", "tier"} else guesser.options(column.name, {"type": "string"}, optional=False)[0]
