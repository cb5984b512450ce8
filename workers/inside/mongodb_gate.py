"""Stands between the app and MongoDB, to count its writes and fail a chosen one. The server's fail points can't."""

import contextlib
import socket
import struct
import threading

PORT, SERVER_PORT = 27017, 27018
OP_MSG = 2013
WRITES = {b"insert", b"update", b"delete", b"findAndModify", b"findandmodify", b"bulkWrite"}
CHANGE_NOTHING = {b"find", b"hello", b"isMaster", b"ismaster", b"ping", b"getMore", b"count", b"distinct"}
INTERNAL_ERROR = 1


def message(in_answer_to: int, document: bytes) -> bytes:
    return struct.pack("<iiiiIB", 21 + len(document), 1, in_answer_to, OP_MSG, 0, 0) + document


def document(**fields: int | str) -> bytes:
    body = b""
    for name, value in fields.items():
        if isinstance(value, int):
            body += b"\x10%b\0%b" % (name.encode(), struct.pack("<i", value))
        else:
            body += b"\x02%b\0%b%b\0" % (name.encode(), struct.pack("<i", len(value) + 1), value.encode())
    return struct.pack("<i", len(body) + 5) + body + b"\0"


def command_of(request: bytes) -> tuple[bytes, bytes]:
    """The first field of its body: the name, and the bytes that follow."""
    at = 20
    # Sequences of documents may come before the body.
    while request[at : at + 1] == b"\1":
        at += 1 + max(4, struct.unpack_from("<i", request, at + 1)[0])
    name, _, rest = request[at + 6 : at + 80].partition(b"\0")
    return (name, rest) if struct.unpack_from("<i", request, 12)[0] == OP_MSG else (b"hello", b"")


class Gate:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._version = self._attempted = 0
        self._failing = 0
        """The write that fails. If negative, all from that one on."""

    def serve(self, client: socket.socket) -> None:
        changing = threading.Event()
        with contextlib.suppress(OSError), client, socket.create_connection(("127.0.0.1", SERVER_PORT)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._carry_answers, args=(server, client, changing), daemon=True).start()
            reader = client.makefile("rb")
            while len(head := reader.read(16)) == 16:
                length, number = struct.unpack_from("<ii", head)
                request = head + reader.read(length - 16)
                name, rest = command_of(request)
                if answer := self._answer(name, rest):
                    client.sendall(message(number, answer))
                    continue
                if name not in CHANGE_NOTHING:
                    changing.set()
                server.sendall(request)
            server.shutdown(socket.SHUT_RDWR)

    def _answer(self, name: bytes, rest: bytes) -> bytes | None:
        with self._lock:
            if name == b"twinproofVersion":
                return document(ok=1, n=self._version)
            if name == b"twinproofFault":
                attempted, self._attempted, self._failing = self._attempted, 0, struct.unpack_from("<i", rest)[0]
                return document(ok=1, n=attempted)
            self._version += name not in CHANGE_NOTHING
            self._attempted += name in WRITES
            if name in WRITES and (self._attempted == self._failing or 0 < -self._failing <= self._attempted):
                return document(ok=0, code=INTERNAL_ERROR, errmsg="could not write to the database")
        return None

    def _carry_answers(self, server: socket.socket, client: socket.socket, changing: threading.Event) -> None:
        with contextlib.suppress(OSError):
            while data := server.recv(1 << 16):
                # Again, as the state may have been read while the server was still writing.
                with self._lock:
                    self._version += changing.is_set()
                changing.clear()
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)


def main() -> None:
    gate = Gate()
    with socket.create_server(("0.0.0.0", PORT)) as listener:
        while True:
            threading.Thread(target=gate.serve, args=(listener.accept()[0],), daemon=True).start()


if __name__ == "__main__":
    main()
