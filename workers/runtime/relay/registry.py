"""The install's only way out: a proxy that reaches the configured registries, and no other private address."""

import base64
import contextlib
import ipaddress
import os
import re
import shutil
import socket
import ssl
import subprocess
import threading
import urllib.request
from collections.abc import Iterable
from configparser import ConfigParser, Error
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from workers.runtime.container import Stream

PUBLIC_INDEX = ("https://pypi.org/simple", "https://files.pythonhosted.org")
"""Every installer's default, and the host that serves its files."""
NPM_CREDENTIAL = re.compile(r"//.*:(_authToken|_auth|username|_password)$")

Address = tuple[str, int]


@dataclass(frozen=True)
class Registries:
    """This machine's settings. They reach the download alone, and a project's own registry settings are ignored."""

    python: tuple[str, ...]
    """The main index first."""
    npmrc: dict[str, str] = field(repr=False)

    @classmethod
    def of_this_machine(cls) -> "Registries":
        pip = _pip_settings()
        main = (
            _first_set("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL") or pip.get("index-url") or PUBLIC_INDEX[0]
        )
        extra = _first_set("UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL") or pip.get("extra-index-url", "")
        npmrc = _npm_settings()
        named = _first_set("npm_config_registry", "NPM_CONFIG_REGISTRY") or npmrc.get("registry")
        if registry := named or _npm_default():
            npmrc["registry"] = registry
        return cls((main, *(url for url in extra.split() if url.startswith("http"))), npmrc)

    @property
    def python_has_credentials(self) -> bool:
        return any(urlsplit(url).username for url in self.python)

    def addresses(self) -> set[Address]:
        urls = [*self.python, *(url for name, url in self.npmrc.items() if name.endswith("registry"))]
        urls += PUBLIC_INDEX if PUBLIC_INDEX[0] in (url.rstrip("/") for url in self.python) else ()
        return {_address(url) for url in [*urls, *os.environ.get("TWINPROOF_REGISTRY_HOSTS", "").split(",")] if url}

    def redact(self, text: str) -> str:
        secrets = [value for name, value in self.npmrc.items() if NPM_CREDENTIAL.match(name)]
        for secret in filter(None, [*secrets, *(urlsplit(url).password for url in self.python)]):
            text = text.replace(secret, "****")
        return text


@cache
def _npm_default() -> str | None:
    """Asked where no project's settings apply. Without npm on this machine, the container's npm uses its own."""
    if not (npm := shutil.which("npm")):
        return None
    asked = subprocess.run([npm, "config", "get", "registry"], cwd="/", capture_output=True, text=True, check=False)
    return asked.stdout.strip() if asked.stdout.startswith("http") else None


def trusted_certificates() -> str:
    import certifi

    names = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")
    paths = [*map(os.environ.get, names), _pip_settings().get("cert"), ssl.get_default_verify_paths().cafile]
    files = dict.fromkeys(Path(path) for path in [*paths, certifi.where()] if path and os.path.isfile(path))
    pattern = r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----"
    found = (block for path in files for block in re.findall(pattern, path.read_text(errors="replace"), re.DOTALL))
    return "\n".join(dict.fromkeys(found)) + "\n"


class Proxy:
    def __init__(self, allowed: Iterable[Address], *, public_too: bool) -> None:
        self._allowed, self._public_too = set(allowed), public_too
        self.refused: set[str] = set()
        self.unreachable: set[str] = set()

    def serve(self, service: str, host: str, stream: Stream) -> None:
        received = b""
        while service == "proxy" and b"\r\n\r\n" not in received and len(received) < 1 << 16:
            if not (data := stream.read()):
                return
            received += data
        head, _, rest = received.partition(b"\r\n\r\n")
        if not (asked := re.match(rb"([A-Z]+) ((?:http://)?[^/\s]+)(\S*) (HTTP/1\.[01].*)", head, re.DOTALL)):
            return
        try:
            remote = self._connect(_address(asked[2].decode()))
        except (OSError, ValueError) as error:
            stream.write(b"HTTP/1.1 %d No\r\n\r\n" % (403 if isinstance(error, PermissionError) else 502))
            return
        with remote, contextlib.suppress(OSError):
            if asked[1] == b"CONNECT":
                stream.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                # One request to a connection: the next might be for another host.
                lines = re.sub(rb"(?i)\r\n(proxy-)?connection:[^\r]*", b"", asked[4])
                rest = b"%b %b %b\r\nConnection: close\r\n\r\n%b" % (asked[1], asked[3] or b"/", lines, rest)
            remote.sendall(rest)
            splice(stream, remote)

    def _connect(self, address: Address) -> socket.socket:
        host, port = address
        if address not in self._allowed:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM) if self._public_too else []
            if not found or not all(ipaddress.ip_address(entry[4][0]).is_global for entry in found):
                self.refused.add(f"{host}:{port}")
                raise PermissionError(host)
            # The address that was checked, not the name, which could resolve otherwise a second time.
            host = str(found[0][4][0])
        try:
            return _through_proxy(address) or socket.create_connection((host, port), timeout=30)
        except OSError:
            if address in self._allowed:
                self.unreachable.add(f"{host}:{port}")
            raise


def splice(stream: Stream, peer: socket.socket) -> None:
    """Carry bytes both ways until either side ends."""

    def inwards() -> None:
        with contextlib.closing(stream), contextlib.suppress(OSError):
            while data := peer.recv(1 << 18):
                stream.write(data)

    peer.settimeout(None)
    threading.Thread(target=inwards, name="splice", daemon=True).start()
    with contextlib.suppress(OSError):
        while data := stream.read():
            peer.sendall(data)
        peer.shutdown(socket.SHUT_RDWR)


def _through_proxy(address: Address) -> socket.socket | None:
    setting = urllib.request.getproxies_environment().get("https")
    if not setting or urllib.request.proxy_bypass(address[0]):
        return None
    proxy = urlsplit(setting if "://" in setting else f"http://{setting}")
    lines = ["CONNECT {}:{} HTTP/1.1".format(*address), "Host: {}:{}".format(*address)]
    if proxy.username:
        login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
        lines.append(f"Proxy-Authorization: Basic {login}")
    tunnel = socket.create_connection((proxy.hostname, proxy.port or 80), timeout=30)
    tunnel.sendall("\r\n".join([*lines, "", ""]).encode())
    answer = b""
    while not answer.endswith(b"\r\n\r\n") and (byte := tunnel.recv(1)):
        answer += byte
    if answer[9:12] != b"200":
        tunnel.close()
        raise ConnectionError("this machine's proxy refused")
    return tunnel


def _address(url: str) -> Address:
    parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
    return parts.hostname or "", parts.port or (80 if parts.scheme == "http" else 443)


def _first_set(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def _pip_settings() -> dict[str, str]:
    parser = ConfigParser(interpolation=None)
    files = ["/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf"]
    with contextlib.suppress(Error, UnicodeError):
        parser.read([*map(os.path.expanduser, files), os.environ.get("PIP_CONFIG_FILE", "")])
    return dict(parser["global"]) if parser.has_section("global") else {}


def _npm_settings() -> dict[str, str]:
    path = Path(_first_set("NPM_CONFIG_USERCONFIG", "npm_config_userconfig") or "~/.npmrc").expanduser()
    lines = path.read_text(errors="replace").splitlines() if os.access(path, os.R_OK) else []
    pairs = ((name.strip(), value.strip()) for name, _, value in (line.partition("=") for line in lines))
    return {
        name: os.path.expandvars(value)
        for name, value in pairs
        if re.fullmatch(r"(@[\w.-]+:)?registry", name) or NPM_CREDENTIAL.match(name)
    }
