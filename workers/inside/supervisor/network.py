"""The container's whole network: DNS that answers with loopback, and ports carried to the worker."""

import contextlib
import select
import socket
import struct
import time

from . import frames
from .loop import Loop, announce, send

RELAYED = {80: "http", 443: "https", 25: "smtp", 587: "smtp", 1025: "smtp", 2525: "smtp", 465: "smtps", 2465: "smtps"}
STORE_PORTS = {
    "5432": "Postgres",
    "6379": "Redis",
    "27017": "MongoDB",
    "3306": "MySQL",
    "1433": "SQL Server",
    "1521": "Oracle",
    "5672": "RabbitMQ",
    "9092": "Kafka",
    "9200": "Elasticsearch",
    "9042": "Cassandra",
    "7687": "Neo4j",
    "11211": "Memcached",
    "4222": "NATS",
    "8123": "ClickHouse",
    "26257": "CockroachDB",
    "7233": "Temporal",
}
PROXY_PORT = 3128
MAX_STREAMS = 200


def listen(port: int) -> socket.socket:
    server = socket.socket()
    server.bind(("0.0.0.0", port))
    server.listen(128)
    server.setblocking(False)
    return server


def listening_ports() -> set[int]:
    ports = set()
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError), open(f"/proc/net/{table}") as file:
            rows = (line.split() for line in file)
            ports |= {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == "0A"}
    return ports


def connect(port: int, source: str = "") -> socket.socket | None:
    for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        with contextlib.suppress(OSError):
            peer = socket.socket(family)
            peer.settimeout(2)
            if source and family == socket.AF_INET:
                peer.bind((source, 0))
            if peer.connect_ex((address, port)) == 0:
                return peer
            peer.close()
    return None


class Stream:
    def __init__(self, network: "Network", number: int, peer: socket.socket) -> None:
        self.network, self.number, self.peer = network, number, peer
        self.sent = self.handled = 0
        self.unwritten = bytearray()
        self.closing = False
        self.connected = True
        peer.setblocking(False)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        network.streams[number] = self
        network.loop.watch(peer.fileno(), self._ready)

    @property
    def busy(self) -> bool:
        """Whether an outbound call on it is waiting for the worker."""
        return self.number % 2 == 0 and self.sent != self.handled

    def tell(self, kind: int, payload: bytes = b"") -> None:
        self.sent += 1
        send(kind, self.number, payload)

    def write(self, data: bytes = b"") -> None:
        self.unwritten += data
        try:
            if self.unwritten:
                del self.unwritten[: self.peer.send(self.unwritten)]
        except BlockingIOError:
            pass
        except OSError:
            self.unwritten.clear()
        if self.closing and not self.unwritten:
            self._disconnect()
            self.network.streams.pop(self.number, None)
        elif self.connected:
            mask = select.POLLIN | (select.POLLOUT if self.unwritten else 0)
            self.network.loop.watch(self.peer.fileno(), self._ready, mask)

    def _ready(self, mask: int) -> None:
        if mask & select.POLLOUT:
            self.write()
        if not self.connected or mask == select.POLLOUT:
            return
        try:
            data = self.peer.recv(1 << 18)
            # A delayed ACK would hold the app's next write for 40 ms, with every thread asleep.
            self.peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self.tell(frames.DATA, data)
        else:
            self._disconnect()
            self.tell(frames.CLOSE)
            self.write()

    def _disconnect(self) -> None:
        if self.connected:
            self.connected = False
            self.network.loop.forget(self.peer.fileno())
            self.peer.close()


class Network:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.streams: dict[int, Stream] = {}
        self.outbound_frames = 0
        self.store_missed_at = float("inf")
        self.ports = {**RELAYED, PROXY_PORT: "proxy"}
        self._next_number = 0
        self._addresses: dict[str, str] = {}
        self._reported: set[str] = set()
        self._servers = {port: listen(port) for port in self.ports}
        for port, server in self._servers.items():
            loop.watch(server.fileno(), lambda _, port=port: self._accept(port))  # type: ignore[misc]
        self._dns = socket.socket(type=socket.SOCK_DGRAM)
        self._dns.bind(("127.0.0.1", 53))
        loop.watch(self._dns.fileno(), self._resolve)

    @property
    def busy(self) -> bool:
        return any(stream.busy for stream in self.streams.values())

    def receive(self, kind: int, number: int, payload: bytes) -> None:
        if kind == frames.OPEN:
            port, _, source = payload.decode().partition(" ")
            if peer := connect(int(port), source):
                Stream(self, number, peer)
            else:
                send(frames.CLOSE, number)
        elif stream := self.streams.get(number):
            if kind == frames.IDLE:
                stream.handled = frames.COUNT.unpack(payload)[0]
                return
            self.outbound_frames += kind == frames.DATA and number % 2 == 0
            stream.closing = kind == frames.CLOSE
            stream.write(payload)

    def note_connection(self, host: str, port: int) -> None:
        """Report a connection of the app's that nothing here will answer."""
        address = f"{self._name_of(host)}:{port}"
        if address in self._reported or len(self._reported) > 100:
            return
        self._reported.add(address)
        literal = ":" in host or host.replace(".", "").isdigit()
        elsewhere = literal and not host.startswith(("127.", "0.", "::"))
        if elsewhere or (port not in self.ports and port not in listening_ports()):
            announce("unreachable", address=address)
            if str(port) in STORE_PORTS:
                self.store_missed_at = min(self.store_missed_at, time.monotonic())

    def _name_of(self, address: str) -> str:
        return next((name for name, given in self._addresses.items() if given == address), address)

    def _accept(self, port: int) -> None:
        try:
            peer, _ = self._servers[port].accept()
        except OSError:
            return
        if len(self.streams) >= MAX_STREAMS:
            peer.close()
            return
        self._next_number += 2
        opening = {"service": self.ports[port], "host": self._name_of(peer.getsockname()[0])}
        Stream(self, self._next_number, peer).tell(frames.OPEN, frames.pack(opening))

    def _resolve(self, _: int) -> None:
        query, asker = self._dns.recvfrom(1024)
        labels, at = [], 12
        while at < len(query) and query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode("ascii", "replace"))
            at += 1 + query[at]
        if at + 5 > len(query):
            return
        answer = b""
        if query[at + 1 : at + 3] == b"\0\1":
            # Each name gets an address of its own, so that a connection says whom it was meant for.
            count = len(self._addresses) % 60000
            name = ".".join(labels).lower()
            address = self._addresses.setdefault(name, f"127.1.{count // 250}.{count % 250 + 1}")
            answer = struct.pack("!HHHIH", 0xC00C, 1, 1, 3600, 4) + socket.inet_aton(address)
        header = query[:2] + struct.pack("!HHHHH", 0x8180, 1, bool(answer), 0, 0)
        self._dns.sendto(header + query[12 : at + 5] + answer, asker)
