"""The person a history is about, and all that the app and the twins have said about them."""

import random
import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from app.proof.ports import Table
from app.source.files import nouns
from app.twin.stories import Event, Person, Purchase

# Every subject's name, email and texts carry a tag, so that an effect shows whose it is.
TAG = re.compile(r"(?<![A-Za-z1-9])(?:[zZ]q[a-z]{8}|ZQ[A-Z]{8})")
# An app's example numbers are in the exchange 555, so no subject's is.
_DIGITS_OF_A_PHONE = re.compile(r"202[2-46-9]\d{6}\b")
PHONE = re.compile(rf"\+?1?{_DIGITS_OF_A_PHONE.pattern}")
_AN_ID = re.compile(r"(?=.*\d)[\w-]{8,}")


@dataclass
class Subject:
    number: int
    tag: str
    person: Person
    quantity: int = 2
    variant: int = 0
    """1 makes a purchase differ from the first in quantity, amount and product."""
    slot: int = 0
    """Their place among the customers of one boot, which gives each a day of their own to book."""
    plan_changes: int = 0
    moves: int = 0
    """How often they have gone to another address."""
    round: int = 0
    """How many purchases came before this one."""
    known: dict[Any, Any] = field(default_factory=dict)
    ids: set[str] = field(default_factory=set)
    cookies: dict[str, str] = field(default_factory=dict)
    bearer: str | None = None
    guesses_her_token: bool = False
    """Nothing in the name of her `bearer` said that it is one."""
    nonces: int = 0
    user_id: str | None = None
    team_id: str | None = None
    purchase: Purchase | None = None
    card: str | None = None
    """Their saved card. Two orders that are alike in it too show a key that is made from the request."""
    other_card: str | None = None
    message_id: str | None = None
    reported_id: str | None = None
    """The message that was last reported on."""
    files: list[str] = field(default_factory=list)
    """The ids of those that came with their latest message."""
    activity_id: str | None = None
    events: dict[str, Event] = field(default_factory=dict)
    """Every event that was sent about them, genuine or not."""

    @classmethod
    def new(cls, rng: random.Random, number: int) -> "Subject":
        tag = "zq" + "".join(rng.choices(string.ascii_lowercase, k=8))
        phone = f"+1202{rng.choice('2346789')}{rng.randrange(100):02d}{number % 10000:04d}"
        return cls(number, tag, Person(f"Ada {tag.title()}", f"ada.{tag}@example.com", phone))

    def day(self, now: float, round_number: int | None = None) -> datetime:
        """The day that they book, at ten."""
        today = datetime.fromtimestamp(now, UTC).replace(hour=10, minute=0, second=0, microsecond=0)
        return today + timedelta(days=45 + 3 * self.slot + 400 * (self.round if round_number is None else round_number))

    def whose(self, text: str) -> str:
        """`mine` if the text names this subject, `other` if it names another, else empty."""
        if text in self.ids:
            return "mine"
        # These searches are slow, and most texts hold nothing that they could find.
        tags = TAG.findall(text) if "zq" in text.lower() else []
        phones = PHONE.findall(text) if _DIGITS_OF_A_PHONE.search(text) else []
        if self.tag in map(str.lower, tags) or any(phone[-10:] == self.person.phone[-10:] for phone in phones):
            return "mine"
        return "other" if tags or phones else ""

    @property
    def address(self) -> str:
        """Where their browser is."""
        number = int(self.tag, 36) + self.moves
        return f"23.{2 + number % 250}.{number // 250 % 250}.{1 + number // 62500 % 250}"

    def forget(self, action: int) -> None:
        """What that action told them."""
        self.known = {ref: value for ref, value in self.known.items() if ref.action != action}

    def is_like_her_user_id(self, text: str) -> bool:
        prefix, mark, _ = (self.user_id or "").partition("_")
        return bool(mark) and text.startswith(prefix + mark) and len(text) == len(self.user_id or "")

    def is_named_in(self, row: Mapping[str, Any]) -> bool:
        return any(value in (self.user_id, self.person.email) for value in row.values() if value)

    def rows_in(self, tables: Sequence[Table]) -> dict[str, Mapping[str, Any]]:
        """By table, the latest row that names them or something of theirs, or else that refers to such a row."""
        known = self.ids | {
            value for value in self.known.values() if isinstance(value, str) and _AN_ID.fullmatch(value)
        }
        named = (
            (table.name, row)
            for table in tables
            for row in table.rows
            if self.is_named_in(row) or any(type(value) is str and value in known for value in row.values())
        )
        own = dict(named)
        keys = [(nouns(name) | {"id"}, row["id"]) for name, row in own.items() if "id" in row]
        for table in (each for each in tables if each.name not in own):
            links = [(c.name, key) for c in table.columns for words, key in keys if nouns(c.name) == words]
            if row := next((row for row in reversed(table.rows) if any(row[name] == key for name, key in links)), None):
                own[table.name] = row
        return own

    def sees_another_in(self, text: str) -> bool:
        phones = (phone[-10:] != self.person.phone[-10:] for phone in PHONE.findall(text))
        return any(tag.lower() != self.tag for tag in TAG.findall(text)) or any(phones)

    def is_anothers(self, row: Mapping[str, Any]) -> bool:
        return self.whose(str(row)) == "other"
