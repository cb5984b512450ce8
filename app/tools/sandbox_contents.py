"""Read what happened in a sandbox, and what it holds."""

from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

import orjson
from pydantic import BaseModel, TypeAdapter, ValidationError
from sqlalchemy import func, select

from app.storage.schema import twin_rows
from app.tools.context import Context
from app.tools.sandboxes import opened, usable
from app.twin.ledger import LedgerEntry
from app.twin.objects import public
from app.twin.world import EVENTS

_LONGEST_BODY = 20_000
_CREATED = ("created", "created_at", "createdAt", "createdTime", "date_created")
_MOMENT = TypeAdapter(datetime)


class Call(BaseModel):
    position: int
    at: float
    operation: str
    method: str
    url: str
    request_headers: dict[str, str]
    request_body: str
    status: int
    response_body: str
    object_ids: list[str]
    changed: bool
    replayed: bool
    modelled: bool
    fault: str | None


class Ledger(BaseModel):
    total: int
    entries: list[Call]


class StoredObject(BaseModel):
    position: int
    kind: str
    id: str
    data: dict[str, Any]

    @property
    def created_at(self) -> float | None:
        """Providers write it in seconds, in milliseconds or as text, under several names."""
        given = next((self.data[name] for name in _CREATED if name in self.data), None)
        with suppress(ValidationError):
            return _MOMENT.validate_python(given).timestamp()
        with suppress(ValueError):
            return parsedate_to_datetime(str(given)).timestamp()
        return None


class StoredObjects(BaseModel):
    kinds: dict[str, int]
    """How many there are of each."""
    entries: list[StoredObject]


def objects(
    context: Context, sandbox_id: str, kind: str | None = None, before: int | None = None, limit: int = 100
) -> StoredObjects:
    """The provider's objects as the twin keeps them, newest first."""
    sandbox, rows = usable(context, sandbox_id), twin_rows.c
    own = (rows.space == sandbox.space) & ~rows.kind.startswith("twin.") & ~rows.kind.endswith(".removed")
    with opened(context, sandbox) as live:
        counted = live.connection.execute(select(rows.kind, func.count()).where(own).group_by(rows.kind))
        kinds = {row[0]: row[1] for row in sorted(counted)}
        query = select(rows.rank, rows.kind, rows.id, rows.data).where(
            rows.space == sandbox.space,
            rows.kind.in_([kind] if kind else kinds),
            own,
            rows.rank < (before or 2**63 - 1),
        )
        found = live.connection.execute(query.order_by(rows.rank.desc()).limit(limit)).all()
    entries = [
        StoredObject(position=rank, kind=name, id=own_id or str(rank), data=public(orjson.loads(data)))
        for rank, name, own_id, data in found
    ]
    return StoredObjects(kinds=kinds, entries=entries)


def ledger(context: Context, sandbox_id: str, since: int | None = None, limit: int = 100) -> Ledger:
    """The calls after position `since`, oldest first. Without it, the last ones."""
    with opened(context, usable(context, sandbox_id)) as live, live.twin.world:
        total = live.twin.ledger_count
        start = max(0, total - limit) if since is None else min(since, total)
        entries = live.twin.ledger(start, limit)
    return Ledger(total=total, entries=[call_of(entry, position) for position, entry in enumerate(entries, start + 1)])


def events(context: Context, sandbox_id: str, since: int | None = None, limit: int = 100) -> list[dict[str, Any]]:
    with opened(context, usable(context, sandbox_id)) as live, live.twin.world:
        total = live.twin.event_count
        start = max(0, total - limit) if since is None else min(since, total)
        return [
            {
                "position": position,
                "at": live.twin.world.need(EVENTS, event.id)["at"],
                "id": event.id,
                "type": event.type,
                "object_id": event.object_id,
                "payload": event.payload,
            }
            for position, event in enumerate(live.twin.events(start, limit), start + 1)
        ]


def messages(context: Context, sandbox_id: str, to: str | None = None, limit: int = 100) -> list[dict[str, Any]]:
    """Mail and SMS as their recipients got them, newest first."""
    with opened(context, usable(context, sandbox_id)) as live:
        return live.twin.sent(to, limit)


def call_of(entry: LedgerEntry, position: int) -> Call:
    request, response = entry.request, entry.response
    return Call(
        **{
            name: getattr(entry, name)
            for name in ("at", "operation", "object_ids", "changed", "replayed", "modelled", "fault")
        },
        position=position,
        method=request.method,
        url=request.target,
        request_headers=request.headers,
        request_body=request.body[:_LONGEST_BODY].decode(errors="replace"),
        status=0 if response.drop else response.status,
        response_body=response.body[:_LONGEST_BODY].decode(errors="replace"),
    )
