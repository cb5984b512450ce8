"""Pages of a list, under the names that APIs commonly give to their parts."""

from dataclasses import dataclass
from typing import Any

from app.openapi.endpoints import Endpoint
from app.openapi.schemas import Schemas, plain
from app.twin.objects import Json

DEFAULT_SIZE, MAX_SIZE = 100, 1000
_SIZE = ("limit", "perpage", "pagesize", "maxresults", "pagelimit", "maxitems", "size", "count", "top", "take", "first")
_OFFSET = ("offset", "skip", "pageoffset", "start", "startat")
_NUMBER = ("page", "pagenumber")
_CURSOR = ("startingafter", "after", "cursor", "pagetoken", "nexttoken", "pagecursor", "startcursor", "marker")
_NEXT_CURSOR = ("nextcursor", "nextpagetoken", "nexttoken", "cursor", "endcursor", "after", "nextmarker")
_NEXT_URL = ("next", "nexturl", "nextpageurl", "nextpageuri", "nextlink")
_TOTAL = ("total", "totalcount", "totalentries", "totalitems", "totalresults", "totalelements", "estimatedtotal")
PAGING_NAMES = frozenset((*_SIZE, *_OFFSET, *_NUMBER, *_CURSOR))


@dataclass
class Page:
    size: int
    skip: int
    cursor: str | None
    first_number: int
    declared: dict[str, str]

    @classmethod
    def asked_for(cls, schemas: Schemas, endpoint: Endpoint, query: Json) -> "Page":
        parameters = {plain(each.name): each for each in endpoint.located("query")}

        def form(names: tuple[str, ...]) -> Json:
            return next((schemas.forms(parameters[name].schema)[0] for name in names if name in parameters), {})

        def given(names: tuple[str, ...]) -> Any:
            return next((value for name, value in query.items() if plain(name) in names), None)

        def number(names: tuple[str, ...], default: int) -> int:
            values = (str(given(names)), str(form(names).get("default")))
            return next((int(value) for value in values if value.isdecimal() and len(value) < 10), default)

        pages = not parameters.keys().isdisjoint(PAGING_NAMES)
        size = max(1, min(number(_SIZE, DEFAULT_SIZE if pages else MAX_SIZE), MAX_SIZE))
        first = 0 if 0 in (form(_NUMBER).get("minimum"), form(_NUMBER).get("default")) else 1
        skip = number(_OFFSET, 0) + max(0, number(_NUMBER, first) - first) * size
        cursor = given(_CURSOR)
        declared = {name: each.name for name, each in parameters.items()}
        return cls(size, 0 if cursor else skip, str(cursor) if cursor else None, first, declared)

    @property
    def number(self) -> int:
        return self.skip // self.size + self.first_number

    def next_query(self, last_key: str) -> Json:
        for names, value in ((_CURSOR, last_key), (_NUMBER, self.number + 1), (_OFFSET, self.skip + self.size)):
            if name := next((self.declared[name] for name in names if name in self.declared), None):
                return {name: value}
        return {}

    def hints(self, total: int, shown: int, last_key: str | None, next_url: str | None) -> Json:
        """Values for the envelope. `last_key` is None on the last page."""
        more, pages = last_key is not None, max(1, -(-total // self.size))
        following = [self.number + 1] if more else []
        groups: dict[tuple[str, ...], list[Any]] = {
            _TOTAL: [total],
            ("count",): [total if self.declared.keys().isdisjoint(_CURSOR) else shown],
            ("hasmore", "hasnext", "hasnextpage", "more"): [more],
            _NEXT_CURSOR: [last_key] if more else [None, ""],
            _NEXT_URL: [next_url, *following] if more else [None, ""],
            ("nextpage",): following or [None],
            ("previouspage", "prevpage"): [self.number - 1 if self.skip else None],
            ("page", "currentpage", "pagenumber"): [self.number],
            ("lastpage", "totalpages", "pages", "pagecount"): [pages],
            ("limit", "perpage", "pagesize"): [self.size],
            ("offset",): [self.skip],
            ("object",): ["list"],
        }
        return {name: values for names, values in groups.items() for name in names}
