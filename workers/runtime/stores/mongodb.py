"""A real MongoDB, whose collections are shown as tables."""

import base64
import contextlib
import datetime
import hashlib
import json
import math
import shlex
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import bson
from bson.errors import BSONError

from app.proof.ports import CannotRun, Column, Table
from workers.inside.mongodb_gate import PORT, SERVER_PORT, message
from workers.runtime.container import Container, Stream
from workers.runtime.phases import Phases
from workers.runtime.runners.base import KIT
from workers.runtime.stacks.plan import Database

MAX_DOCUMENTS = 20000
DATA = "/run/mongodb"
FLAGS = (
    f"--port {SERVER_PORT} --dbpath {DATA} --nounixsocket --quiet --logpath /dev/null --logappend"
    " --wiredTigerCacheSizeGB 0.25 --wiredTigerEngineConfigString 'log=(file_max=2MB,prealloc=false)'"
    " --setParameter diagnosticDataCollectionEnabled=false --setParameter ttlMonitorEnabled=false > /dev/null"
)
ITS_OWN = ("admin", "config", "local")
TYPES: dict[type, str] = {
    bool: "boolean",
    int: "integer",
    bson.Int64: "integer",
    float: "numeric",
    bson.Decimal128: "numeric",
    str: "text",
    datetime.datetime: "timestamp",
    bson.ObjectId: "objectid",
}
_OPTIONS: bson.CodecOptions[dict[str, Any]] = bson.CodecOptions(
    tz_aware=True, datetime_conversion=bson.codec_options.DatetimeConversion.DATETIME_AUTO
)


class Refused(Exception):
    """The server's own error message."""


class MongoDB:
    def __init__(self, container: Container, database: Database, phases: Phases) -> None:
        self._container, self._database, self._phases = container, database, phases
        self._streams: dict[int, Stream] = {}
        self._places: dict[str, tuple[str, str]] = {}
        self._read: tuple[int, list[Table]] = (-1, [])

    def start(self, stored: bytes | None) -> None:
        container, runner, env = self._container, self._phases.runner, self._phases.base_env()
        command = f"mkdir -p {DATA} && exec {shlex.quote(runner.require('mongod'))} {FLAGS}"
        command += " --replSet app" * self._database.replicated
        container.call("start_service", name="MongoDB", command=command, env=env)
        gate = f"exec {shlex.quote(runner.require('python3'))} -I -S {KIT}/mongodb_gate.py"
        container.call("start_service", name="MongoDB", command=gate, env=env)
        for port in (SERVER_PORT, PORT):
            container.call("await_service", port=port, seconds=container.limits.boot_seconds)
        try:
            if self._database.replicated:
                self._command(
                    "admin", replSetInitiate={"_id": "app", "members": [{"_id": 0, "host": f"127.0.0.1:{PORT}"}]}
                )
            for _ in range(50 * container.limits.boot_seconds):
                if self._command("admin", hello=1)["isWritablePrimary"]:
                    break
                container.pause(0.02)
            for command_document in bson.decode_all(stored or b""):
                self._command(command_document.pop("$db"), **command_document)
        except Refused as refusal:
            cause = f"MongoDB did not start: {refusal}."
            raise CannotRun(cause=cause, next_step="Run it again.", app_at_fault=False) from refusal

    def tables(self) -> tuple[list[Table], list[str]]:
        try:
            version = self._ask(PORT, {"twinproofVersion": 1})["n"]
            if version != self._read[0]:
                self._read = (version, list(self._tables()))
        except Refused as refusal:
            return [], [f"MongoDB could not be read: {refusal}"]
        tables = self._read[1]
        full = (table.name for table in tables if len(table.rows) > MAX_DOCUMENTS)
        return tables, [f"The collection {name} has more than {MAX_DOCUMENTS} documents." for name in full]

    def insert(self, table: Table, row: Mapping[str, Any]) -> Mapping[str, Any] | str:
        database, collection = self._places[table.name]
        types = {column.name: column.type for column in table.columns}
        defaults = {column.name: column.default for column in table.columns if column.default is not None}
        self._read = (-1, [])
        try:
            given = {name: _typed(value, types.get(name, "")) for name, value in {**defaults, **row}.items()}
            document = {"_id": bson.ObjectId(), **given}
            self._command(database, insert=collection, documents=[document])
        except (Refused, BSONError, ValueError, OverflowError) as refusal:
            return str(refusal)
        return {**dict.fromkeys(types), **_plain(document)}

    def update(self, table: Table, key: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
        database, collection = self._places[table.name]
        types = {column.name: column.type for column in table.columns}
        self._read = (-1, [])
        try:
            query, given = ({n: _typed(value, types.get(n, "")) for n, value in each.items()} for each in (key, values))
            return bool(self._command(database, update=collection, updates=[{"q": query, "u": {"$set": given}}])["n"])
        except (Refused, BSONError, ValueError, OverflowError):
            return False

    def fail_write(self, nth: int | None, lasting: bool) -> int:
        try:
            return int(self._ask(PORT, {"twinproofFault": -(nth or 0) if lasting else nth or 0})["n"])
        except Refused as refusal:
            raise CannotRun(cause=f"MongoDB took no fault: {refusal}.", next_step="Run it again.") from refusal

    def stored(self) -> bytes:
        """The commands that make it again."""
        commands: list[dict[str, Any]] = []
        for database, name in self._collections():
            indexes = self._command(database, listIndexes=name)["cursor"]["firstBatch"]
            commands.append({"createIndexes": name, "indexes": indexes, "$db": database})
            commands += (
                {"insert": name, "documents": [one], "$db": database} for one in self._documents(database, name)
            )
        return b"".join(map(bson.encode, commands))

    def put_back(self, stored: bytes) -> None:
        commands = bson.decode_all(stored)
        kept = {(command["$db"], command["createIndexes"]) for command in commands if "createIndexes" in command}
        self._read = (-1, [])
        with contextlib.suppress(Refused):
            for database, name in list(self._collections()):
                emptied = {"delete": name, "deletes": [{"q": {}, "limit": 0}]}
                self._command(database, **(emptied if (database, name) in kept else {"drop": name}))
            for command in (command for command in commands if "insert" in command):
                self._command(command.pop("$db"), **command)

    def _tables(self) -> Iterator[Table]:
        """Mongoose's schemas give the columns of a collection that is still empty."""
        answers = self._container.call("ask_agents", question="models")
        models = {(model["database"], model["name"]): model for a in answers for model in a.get("models", ())}
        places = sorted({*self._collections(), *models})
        alone = len({database for database, _ in places}) == 1
        self._places = {name if alone else f"{database}.{name}": (database, name) for database, name in places}
        for label, place in self._places.items():
            documents = self._documents(*place)
            columns = _columns(models.get(place, {}).get("columns", ()), documents)
            empty = dict.fromkeys(column.name for column in columns)
            yield Table("mongodb", label, columns, ("_id",), [{**empty, **_plain(one)} for one in documents])

    def _collections(self) -> Iterator[tuple[str, str]]:
        for database in self._command("admin", listDatabases=1, nameOnly=True)["databases"]:
            if (name := database["name"]) not in ITS_OWN:
                listed = self._command(name, listCollections=1, nameOnly=True, filter={"type": "collection"})
                yield from ((name, collection["name"]) for collection in listed["cursor"]["firstBatch"])

    def _documents(self, database: str, collection: str) -> list[dict[str, Any]]:
        cursor = self._command(database, find=collection, limit=MAX_DOCUMENTS + 1, batchSize=MAX_DOCUMENTS + 1)[
            "cursor"
        ]
        documents = list(cursor["firstBatch"])
        while cursor["id"]:
            cursor = self._command(database, getMore=bson.Int64(cursor["id"]), collection=collection)["cursor"]
            documents += cursor["nextBatch"]
        return documents

    def _command(self, database: str, /, **command: Any) -> dict[str, Any]:
        return self._ask(SERVER_PORT, {**command, "$db": database})

    def _ask(self, port: int, command: Mapping[str, Any]) -> dict[str, Any]:
        stream = self._streams[port] = self._streams.get(port) or self._container.connect(port)
        stream.write(message(0, bson.encode(command)))
        received = bytearray()
        with contextlib.suppress(TimeoutError, BSONError):
            while len(received) < 4 or len(received) < struct.unpack_from("<i", received)[0]:
                if not (data := stream.read(self._container.limits.boot_seconds)) or len(received) > 2**25:
                    break
                received += data
            answer = bson.decode(received[21:], _OPTIONS)
            if not answer.get("ok") or answer.get("writeErrors"):
                raise Refused(answer.get("writeErrors", [answer])[0].get("errmsg"))
            return answer
        self._streams.pop(port).close()
        raise self._container.failure or Refused("it gave no answer")


def _columns(declared: Sequence[Mapping[str, Any]], documents: list[dict[str, Any]]) -> tuple[Column, ...]:
    columns = {"_id": Column("_id", "objectid", False)}
    for own in declared:
        references = (own["references"], "_id") if own["references"] else None
        columns[own["name"]] = Column(
            own["name"], own["type"], own["required"], references, tuple(own["choices"]), own["default"]
        )
    for document in documents:
        for name in document.keys() - columns.keys():
            columns[name] = Column(name, TYPES.get(type(document[name]), "json"), False)
    return tuple(columns[name] for name in sorted(columns))


def _typed(value: Any, kind: str) -> Any:
    if not isinstance(value, str):
        return value
    if kind == "objectid":
        return bson.ObjectId(value if bson.ObjectId.is_valid(value) else hashlib.sha256(value.encode()).digest()[:12])
    if kind == "timestamp":
        return datetime.datetime.fromisoformat(value)
    if kind in ("boolean", "numeric", "integer", "json"):
        with contextlib.suppress(ValueError):
            return json.loads(value)
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, bson.Int64):
        return int(value)
    return value if value is None or isinstance(value, str | int) or _is_finite(value) else str(value)


def _is_finite(value: Any) -> bool:
    return isinstance(value, float) and math.isfinite(value)
