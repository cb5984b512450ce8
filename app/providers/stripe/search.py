"""Stripe's search query language."""

import operator
import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

from app.providers.stripe import base
from app.providers.stripe.base import api, refuse
from app.twin.objects import Json, Kind
from app.twin.params import Params
from app.twin.world import World

_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_CLAUSE = re.compile(
    rf"\s*(?:(?P<joiner>AND|OR)\s+)?(?P<negated>-)?(?P<field>[a-z_.0-9]+)(?:\[(?P<key>{_QUOTED})\])?"
    rf"\s*(?P<operator>>=|<=|[:~<>=])\s*(?P<value>{_QUOTED}|-?[0-9]{{1,18}}|null|NULL|true|false)(?=\s|$)\s*"
)
_ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_MAX_CLAUSES = 10
_SEARCHABLE = {
    "charges": (
        base.CHARGES,
        "amount billing_details.address.postal_code created currency customer disputed refunded status"
        " payment_method_details.card.last4 payment_method_details.card.brand payment_method_details.card.fingerprint",
    ),
    "customers": (base.CUSTOMERS, "created email name phone"),
    "invoices": (base.INVOICES, "created currency customer number receipt_number status subscription total"),
    "payment_intents": (base.INTENTS, "amount created currency customer status"),
    "prices": (base.PRICES, "active currency lookup_key product type"),
    "products": (base.PRODUCTS, "active description name shippable url"),
    "subscriptions": (base.SUBSCRIPTIONS, "canceled_at created status"),
}


@dataclass(frozen=True)
class Clause:
    path: tuple[str, ...]
    operator: str
    value: str | None
    negated: bool

    def holds(self, candidate: Json) -> bool:
        found: Any = candidate
        for step in self.path:
            found = found.get(step) if isinstance(found, dict) else None
        return self._compare(found) != self.negated

    def _compare(self, found: Any) -> bool:
        if self.value is None or found is None:
            return self.value is None and found in (None, "")
        if self.operator in _ORDERINGS:
            return isinstance(found, int) and _ORDERINGS[self.operator](found, int(self.value))
        text, wanted = str(found).lower(), self.value.lower()
        return wanted in text if self.operator == "~" else wanted == text


def parse(query: str) -> tuple[list[Clause], bool]:
    """The clauses, and whether one of them is enough."""
    clauses: list[Clause] = []
    joiners, position = set(), 0
    while position < len(query):
        match = _CLAUSE.match(query, position)
        if not match or (match["joiner"] and not clauses):
            raise refuse('We were unable to parse your search query. Try the format `field:"value"`.', param="query")
        if clauses:
            joiners.add(match["joiner"] or "AND")
        clauses.append(_clause(match))
        position = match.end()
    if len(joiners) > 1:
        raise base.misuse("A search query can't mix AND and OR.", param="query")
    if len(clauses) > _MAX_CLAUSES:
        raise base.misuse(f"A search query can have up to {_MAX_CLAUSES} clauses.", param="query")
    return clauses, joiners == {"OR"}


def _clause(match: re.Match[str]) -> Clause:
    path = (*match["field"].split("."), *([_unquote(match["key"])] if match["key"] else []))
    value = None if match["value"].lower() == "null" else _unquote(match["value"])
    if match["operator"] in _ORDERINGS and not re.fullmatch(r"-?[0-9]{1,18}", value or ""):
        raise base.misuse(f"The operator {match['operator']} needs a number.", param="query")
    if match["operator"] == "~" and len(value or "") < 3:
        raise base.misuse("A substring to match must have at least 3 characters.", param="query")
    return Clause(path, match["operator"], value, bool(match["negated"]))


def _unquote(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] in "\"'" else text


def _declare(resource: str, kind: Kind, fields: str) -> None:
    @api(f"GET /v1/{resource}/search", f"{resource}.search")
    def search(w: World, p: Params) -> Json:
        clauses, either = parse(p.needed("query", longest=5000))
        for clause in clauses:
            if clause.path[0] != "metadata" and ".".join(clause.path) not in fields.split():
                raise base.misuse(f"Field `{'.'.join(clause.path)}` is an unsupported search field.", param="query")
        limit = p.integer("limit", 10, least=1, most=base.LARGEST_PAGE)
        after = w.rank(kind, p.text("page")) if p.text("page") else None
        if p.text("page") and after is None:
            raise refuse("The page token is invalid.", param="page")
        passes = any if either else all
        where, label = (None, None) if either else (_by_index(kind, clauses), _by_label(w, kind, clauses))
        found = w.select(kind, where, label=label, after=after, descending=True)
        page = list(islice((one for one in found if passes(clause.holds(one) for clause in clauses)), limit + 1))
        next_page = page[limit - 1]["id"] if len(page) > limit else None
        result = base.as_list(w.request.path, page[:limit], next_page is not None)
        return result | {"object": "search_result", "next_page": next_page}


def _by_index(kind: Kind, clauses: list[Clause]) -> Json:
    """Only ids: other text matches in any case, which an index can't do."""
    exact = (clause for clause in clauses if clause.operator == ":" and not clause.negated)
    ids = {"customer", "subscription", "product"} & set(kind.index)
    return {clause.path[0]: clause.value for clause in exact if clause.path[0] in ids}


def _by_label(w: World, kind: Kind, clauses: list[Clause]) -> tuple[str, str] | None:
    for clause in clauses if kind.labels else ():
        if clause.operator == ":" and not clause.negated and clause.path[0] in ("email", "metadata"):
            return base.folded(w, "folded_email" if clause.path[0] == "email" else ".".join(clause.path), clause.value)
    return None


for _resource, (_kind, _fields) in _SEARCHABLE.items():
    _declare(_resource, _kind, _fields)
