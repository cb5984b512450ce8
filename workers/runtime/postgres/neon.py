"""Neon's two ways to Postgres, SQL over HTTP and its wire protocol over a WebSocket, led to the app's own server."""

import contextlib
import json
import struct
from collections.abc import Callable, Iterator
from typing import Any

import psycopg
from psycopg import pq
from websockets.frames import Frame, Opcode
from websockets.http11 import Request as Handshake
from websockets.server import ServerProtocol

from app.twin.wire import Request, Response
from workers.runtime.container import Stream
from workers.runtime.relay.tls import Connection

ERROR_FIELDS = {
    "message": "M",
    "severity": "S",
    "code": "C",
    "detail": "D",
    "hint": "H",
    "position": "P",
    "where": "W",
    "schema": "s",
    "table": "t",
    "column": "c",
    "dataType": "d",
    "constraint": "n",
}
ISOLATION = {
    "ReadUncommitted": "READ UNCOMMITTED",
    "ReadCommitted": "READ COMMITTED",
    "RepeatableRead": "REPEATABLE READ",
    "Serializable": "SERIALIZABLE",
}
PATIENCE = 60


class _Refused(Exception):
    """Carries the error as the driver expects it."""


def answer(request: Request, connect: Callable[[], psycopg.Connection[Any]]) -> Response:
    """One query, or a batch in one transaction. Values are text, which the driver parses by their types."""
    status = 200
    body: dict[str, Any]
    try:
        asked = json.loads(request.body)
        with contextlib.closing(connect()) as connection:
            if "queries" in asked:
                level = ISOLATION.get(request.headers.get("neon-batch-isolation-level", ""), "READ COMMITTED")
                mode = "ONLY" if request.headers.get("neon-batch-read-only") == "true" else "WRITE"
                _result(connection, {"query": f"BEGIN ISOLATION LEVEL {level} READ {mode}"})
                body = {"results": [_result(connection, query) for query in asked["queries"]]}
                _result(connection, {"query": "COMMIT"})
            else:
                body = _result(connection, asked)
    except _Refused as refusal:
        status, body = 400, refusal.args[0]
    except (ValueError, KeyError, TypeError, AttributeError, psycopg.Error) as error:
        status, body = 400, {"message": str(error)}
    return Response(status, {"content-type": "application/json"}, json.dumps(body).encode())


def _result(connection: psycopg.Connection[Any], query: dict[str, Any]) -> dict[str, Any]:
    def text(value: bytes | None) -> str | None:
        return None if value is None else value.decode(errors="replace")

    given = (v if v is None or isinstance(v, str) else json.dumps(v) for v in query.get("params") or ())
    result = connection.pgconn.exec_params(query["query"].encode(), [v if v is None else v.encode() for v in given])
    if result.status == pq.ExecStatus.FATAL_ERROR:
        raise _Refused({name: text(result.error_field(ord(code))) for name, code in ERROR_FIELDS.items()})
    columns = range(result.nfields)
    return {
        "command": (text(result.command_status) or "").partition(" ")[0],
        "rowCount": result.command_tuples,
        "fields": [
            {"name": text(result.fname(at)), "dataTypeID": result.ftype(at), "format": "text"} for at in columns
        ],
        "rows": [[text(result.get_value(row, at)) for at in columns] for row in range(result.ntuples)],
        "rowAsArray": True,
    }


def carry(client: Connection, server: Stream) -> None:
    """Each request is answered in full before the next is read, so the container is not quiet in between."""
    socket, unsent, started = ServerProtocol(max_size=2**25), bytearray(), False
    answers = _messages(server)
    with contextlib.closing(server), contextlib.suppress(TimeoutError, StopIteration):
        while data := client.read():
            socket.receive_data(data)
            for event in socket.events_received():
                if isinstance(event, Handshake):
                    socket.send_response(socket.accept(event))
                elif isinstance(event, Frame) and event.opcode in (Opcode.BINARY, Opcode.CONT):
                    unsent += event.data
            # The first message has no letter for its kind.
            while len(unsent) >= 5 and len(unsent) >= (end := started + struct.unpack_from("!I", unsent, started)[0]):
                request, kind = bytes(unsent[:end]), unsent[:1] if started else b"S"
                del unsent[: max(end, 1)]
                started = True
                # The driver sends its password unasked, and this server wants none.
                if kind != b"p":
                    server.write(request)
                while kind in (b"S", b"Q"):
                    socket.send_binary(reply := next(answers))
                    kind = b"" if reply[:1] == b"Z" else kind
            if not all(outgoing := socket.data_to_send()):
                client.write(b"".join(outgoing))
                return
            client.write(b"".join(outgoing))


def _messages(server: Stream) -> Iterator[bytes]:
    buffer = bytearray()
    while data := server.read(PATIENCE):
        buffer += data
        while len(buffer) >= 5 and len(buffer) >= (end := 1 + struct.unpack_from("!I", buffer, 1)[0]):
            yield bytes(buffer[:end])
            del buffer[:end]
