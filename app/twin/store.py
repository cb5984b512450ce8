"""Where a twin keeps all of its state: rows of JSON, found by id or by tag in rank order."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol


class Row(NamedTuple):
    kind: str
    id: str
    rank: int
    """Orders the rows of a kind. Unique within it, never negative, below 2**63, and fixed for the row's life."""
    tags: tuple[str, ...]
    """Distinct index entries, such as `customer=cus_1`."""
    data: bytes
    """UTF-8 JSON."""


Change = tuple[Row | None, Row | None]
"""A row before and after: an insert, an update or a delete."""

MAX_KEY = 200
"""No id or tag that reaches a store is longer than this, and none holds a control character."""


class Store(Protocol):
    def get(self, kind: str, row_id: str) -> Row | None: ...

    def page(self, kind: str, tag: str | None, *, after: int | None, descending: bool, limit: int) -> list[Row]:
        """Rows that have the tag (all, for None) in rank order, starting beyond the rank `after`."""

    def count(self, kind: str, tag: str | None) -> int: ...

    def write(self, changes: Sequence[Change]) -> None:
        """Apply the changes. No two of them name the same row."""


class MemoryStore:
    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._by_id: defaultdict[str, dict[str, Row]] = defaultdict(dict)
        self._by_rank: defaultdict[str, dict[int, Row]] = defaultdict(dict)
        self._ranks: defaultdict[str, dict[str | None, list[int]]] = defaultdict(dict)
        self.write([(None, row) for row in rows])

    def rows(self) -> list[Row]:
        """A snapshot, from which `MemoryStore(rows)` makes an independent copy."""
        return [row for rows in self._by_id.values() for row in rows.values()]

    def get(self, kind: str, row_id: str) -> Row | None:
        return self._by_id[kind].get(row_id)

    def page(self, kind: str, tag: str | None, *, after: int | None, descending: bool, limit: int) -> list[Row]:
        ranks = self._ranks[kind].get(tag, [])
        if descending:
            end = len(ranks) if after is None else bisect_left(ranks, after)
            chosen = ranks[max(0, end - limit) : end][::-1]
        else:
            start = 0 if after is None else bisect_right(ranks, after)
            chosen = ranks[start : start + limit]
        rows = self._by_rank[kind]
        return [rows[rank] for rank in chosen]

    def count(self, kind: str, tag: str | None) -> int:
        return len(self._ranks[kind].get(tag, ()))

    def write(self, changes: Sequence[Change]) -> None:
        for old, new in changes:
            if old and new:
                if old.tags != new.tags:
                    self._unindex(old, set(old.tags) - set(new.tags))
                    self._index(new, set(new.tags) - set(old.tags))
            elif new:
                self._index(new, (None, *new.tags))
            elif old:
                self._unindex(old, (None, *old.tags))
                del self._by_id[old.kind][old.id], self._by_rank[old.kind][old.rank]
            if new:
                self._by_id[new.kind][new.id] = self._by_rank[new.kind][new.rank] = new

    def _index(self, row: Row, tags: Iterable[str | None]) -> None:
        index = self._ranks[row.kind]
        for tag in tags:
            ranks = index.setdefault(tag, [])
            if ranks and ranks[-1] > row.rank:
                insort(ranks, row.rank)
            else:
                ranks.append(row.rank)

    def _unindex(self, row: Row, tags: Iterable[str | None]) -> None:
        index = self._ranks[row.kind]
        for tag in tags:
            ranks = index[tag]
            del ranks[bisect_left(ranks, row.rank)]
            if not ranks:
                del index[tag]
