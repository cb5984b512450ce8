"""The record of every request that a twin answered."""

from dataclasses import dataclass
from typing import Any

from app.twin.objects import Json, Kind
from app.twin.routes import OperationKind
from app.twin.wire import Request, Response

LEDGER = Kind("twin.ledger", internal=True)


@dataclass(slots=True)
class LedgerEntry:
    request: Request
    response: Response
    operation: str
    """A stable name such as `payment_intents.create`. For a path that is not modelled, the method and path."""
    kind: OperationKind
    noun: str
    """A plural phrase for receipts: `emails sent`."""
    at: float = 0.0
    """On the twin's clock."""
    params: Any = None
    object_ids: tuple[str, ...] = ()
    """What it made or changed, the main object first."""
    changed: bool = False
    """False for reads, refusals, writes of the same values and idempotent replays."""
    replayed: bool = False
    modelled: bool = True
    fault: str | None = None


def pack_response(response: Response) -> list[Any]:
    # Latin-1 maps bytes to characters one to one, so any body fits in JSON.
    return [response.status, response.headers, response.body.decode("latin-1"), response.delay, response.drop]


def unpack_response(packed: list[Any]) -> Response:
    status, headers, body, delay, drop = packed
    return Response(status, dict(headers), body.encode("latin-1"), delay, drop)


def pack(entry: LedgerEntry, position: int) -> Json:
    sent = entry.request
    return {
        "id": position,
        "request": [sent.method, sent.path, sent.query, sent.headers, sent.body.decode("latin-1"), sent.base_url],
        "response": pack_response(entry.response),
        "call": [entry.operation, entry.kind, entry.noun, entry.at, entry.params],
        "outcome": [entry.object_ids, entry.changed, entry.replayed, entry.modelled, entry.fault],
    }


def unpack(record: Json) -> LedgerEntry:
    method, path, query, headers, body, base_url = record["request"]
    request = Request(method, path, query, headers, body.encode("latin-1"), base_url)
    entry = LedgerEntry(request, unpack_response(record["response"]), *record["call"])
    object_ids, entry.changed, entry.replayed, entry.modelled, entry.fault = record["outcome"]
    entry.object_ids = tuple(object_ids)
    return entry
