"""A certificate authority that lasts for one run, and TLS over a relayed stream."""

import contextlib
import datetime
import ipaddress
import ssl
import tempfile
import threading
from typing import Protocol

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

MAX_HOSTS = 256


class Connection(Protocol):
    def read(self) -> bytes: ...

    def write(self, data: bytes) -> None: ...


class Authority:
    """Its own key never leaves the worker's memory."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._server_key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Twinproof run")])
        self._contexts: dict[str, ssl.SSLContext] = {}
        self._lock = threading.Lock()
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.certificate = self._sign(self._name, self._key, x509.BasicConstraints(True, 0), signs_certificates)

    def server_pem(self, host: str) -> str:
        """A key and a certificate for `host`."""
        try:
            name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            name = x509.DNSName(host.encode("ascii", "replace").decode())
        names = [name, x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
        subject = x509.Name([x509.NameAttribute(NameOID.ORGANIZATION_NAME, "Twinproof twin")])
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        key = self._server_key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return key.decode() + self._sign(subject, self._server_key, x509.SubjectAlternativeName(names), usage)

    def accept(self, connection: Connection, host: str) -> "Tls":
        return Tls(connection, self._context(host))

    def _context(self, host: str) -> ssl.SSLContext:
        with self._lock:
            if host not in self._contexts:
                if len(self._contexts) > MAX_HOSTS:
                    self._contexts.clear()
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.num_tickets = 0
                context.set_alpn_protocols(["http/1.1"])
                with tempfile.NamedTemporaryFile("w", prefix="twinproof-") as file:
                    file.write(self.server_pem(host))
                    file.flush()
                    context.load_cert_chain(file.name)
                self._contexts[host] = context
            return self._contexts[host]

    def _sign(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> str:
        now = datetime.datetime.now(datetime.UTC)
        # Years, because the app's clock is moved on.
        start, end = now - datetime.timedelta(days=2), now + datetime.timedelta(days=3650)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), start, end
        )
        own_id = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        issuer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        for extension in (*extensions, own_id, issuer_id):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


class Tls:
    """Raises ssl.SSLError if the app refuses the handshake."""

    def __init__(self, connection: Connection, context: ssl.SSLContext) -> None:
        self._connection = connection
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        while True:
            try:
                self._session.do_handshake()
                break
            except ssl.SSLWantReadError:
                self._exchange()

    def read(self) -> bytes:
        while True:
            try:
                return self._session.read(1 << 16)
            except ssl.SSLWantReadError:
                self._exchange()
            except ssl.SSLError:
                return b""

    def write(self, data: bytes) -> None:
        with contextlib.suppress(ssl.SSLError):
            self._session.write(data)
        self._connection.write(self._outgoing.read())

    def _exchange(self) -> None:
        self._connection.write(self._outgoing.read())
        if data := self._connection.read():
            self._incoming.write(data)
        else:
            self._incoming.write_eof()
