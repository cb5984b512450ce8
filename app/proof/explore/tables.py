"""Which tables a piece of code names, and which it adds rows to, whatever its ORM calls them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from app.proof.ports import Table
from app.source.files import singular, words

_NAME = r"""[\\"'`]*(?:\w+\.)?([A-Za-z_]\w*)[\\"'`]*"""
_READ = re.compile(
    rf"(?i:\b(?:from|join|update|table|query|select|collection|knex|db|get))(?:\s+|\s*\(\s*){_NAME}"
    r"|\b(\w++)\s*+\.\s*(?=find|objects|query|count|update|select|aggregate|get_?[bB]y)"
)
_FILL = re.compile(
    rf"(?i:\binto\s+|\binsert\s*\(\s*|\bnew\s+|\.add\(\s*){_NAME}"
    r"""|\b(\w++)["'`)]*\s*(?:\.objects)?\s*\.\s*(?=a?create|insert|upsert|get_or_create|update_or_create)"""
    r"|=\s*([A-Z]\w+)\("
)


class TableUses:
    def __init__(self, tables: Iterable[Table]) -> None:
        self._names: dict[str, set[str]] = defaultdict(set)
        shortened: dict[str, set[str]] = defaultdict(set)
        for table in tables:
            if not table.name.startswith("auth."):
                spelled = words(table.name.rpartition(".")[2])
                self._names[_joined(spelled)].add(table.name)
                # Django, and some Drizzle projects, put a prefix before each.
                shortened[_joined(spelled[1:])].add(table.name)
        self._names = {**shortened, **self._names, "": set()}

    def named(self, code: str) -> set[str]:
        return self._found(_READ, code) | self.filled(code)

    def filled(self, code: str) -> set[str]:
        return self._found(_FILL, code)

    def _found(self, pattern: re.Pattern[str], code: str) -> set[str]:
        return {name for spelling in _spellings(pattern, code) for name in self._names.get(spelling, ())}


@lru_cache(maxsize=512)
def _spellings(pattern: re.Pattern[str], code: str) -> set[str]:
    return {_joined(words("".join(groups))) for groups in set(pattern.findall(code))}


def _joined(spelled: list[str]) -> str:
    return "".join(singular(word) for word in spelled if word not in ("table", "model"))
