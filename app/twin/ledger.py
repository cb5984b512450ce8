"""The record of every request that a twin answered."""

import re
from dataclasses import dataclass
from typing import Any

import orjson

from app.twin.objects import Json, Kind
from app.twin.routes import OperationKind
from app.twin.wire import Request, Response

LEDGER = Kind("twin.ledger", internal=True)

# A field of a form or of JSON that holds a card's number or its security code.
_CARD_FIELD = re.compile(
    r"(?i)(?:(?<![a-z_])|(?<=%5B))(?:(?P<number>(?:card_?)?number|test_card|pan)|cv[cv]|security_?code)"
    r'(?:\]|%5D)?(?:=|"\s*:\s*(?P<quote>")?)(?P<digits>(?:%20|[ +.-])*[0-9](?:%20|[0-9 +.-])*)'
)
_SHORTEST_CARD_NUMBER = 12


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
    """The armed fault that hit it, or whose stored 500 it got under its idempotency key."""
    malformed: bool = False
    """Refused for a bad or missing parameter: not for a fault, a decline, an unknown id or an object's state."""


def masked(text: str) -> str:
    """Someone may have typed a real card. Only the last four digits of its number stay."""

    def mask(field: re.Match[str]) -> str:
        digits, name = re.sub(r"%20|\D", "", field["digits"]), field[0][: field.start("digits") - field.start()]
        if field["number"] and len(digits) < _SHORTEST_CARD_NUMBER:
            return field[0]
        shown = digits[-4:].rjust(len(digits), "*") if field["number"] else "***"
        return name + (shown if field["quote"] or name.endswith("=") else f'"{shown}"')

    return _CARD_FIELD.sub(mask, text)


def frozen(params: Any) -> orjson.Fragment:
    """A call's parameters as they are before its handler has them."""
    return orjson.Fragment(masked(orjson.dumps(params).decode()))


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
        "request": [
            sent.method,
            sent.path,
            masked(sent.query),
            sent.headers,
            masked(sent.body.decode("latin-1")),
            sent.base_url,
        ],
        "response": pack_response(entry.response),
        "call": [entry.operation, entry.kind, entry.noun, entry.at, entry.params],
        "outcome": [entry.object_ids, entry.changed, entry.replayed, entry.modelled, entry.fault],
        "malformed": entry.malformed,
    }


def unpack(record: Json) -> LedgerEntry:
    method, path, query, headers, body, base_url = record["request"]
    request = Request(method, path, query, headers, body.encode("latin-1"), base_url)
    entry = LedgerEntry(request, unpack_response(record["response"]), *record["call"])
    object_ids, entry.changed, entry.replayed, entry.modelled, entry.fault = record["outcome"]
    entry.object_ids, entry.malformed = tuple(object_ids), record.get("malformed", False)
    return entry
