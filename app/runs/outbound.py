"""The one HTTP client for addresses that a user names: webhook receivers, spec URLs, deployed apps."""

import asyncio
import ipaddress
import socket
import ssl
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from app.errors import BadInput
from app.settings import Settings, networks
from app.twin.wire import Response

if TYPE_CHECKING:
    import httpx  # Slow to import, and many servers never call out.

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

# Ranges that some versions of `ipaddress` call global, and IPv6 ranges that wrap an IPv4 address.
_ALSO_PRIVATE = [
    ipaddress.ip_network(network)
    for network in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16")
]
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")


class AddressRefused(BadInput):
    """The URL is not one that this server may call."""


class Unreachable(BadInput):
    """No usable answer came."""


class TooSlow(Unreachable):
    """The server was reached, and did not answer in time."""


def is_public(address: Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _ALSO_PRIVATE)


async def system_resolver(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


@cache
def _tls() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()


@dataclass(frozen=True)
class GuardedClient:
    """Resolves a host once, checks every address, and connects to one that it checked. So does each redirect."""

    allows: Callable[[Address], bool] = is_public
    resolve: Callable[[str], Awaitable[list[str]]] = system_resolver

    @classmethod
    def for_server(cls, settings: Settings) -> "GuardedClient":
        return cls(allows=lambda address: True) if settings.local else cls()

    @classmethod
    def for_webhooks(cls, settings: Settings) -> "GuardedClient":
        usual, named = cls.for_server(settings).allows, networks(settings.webhook_networks)
        return cls(allows=lambda address: usual(address) or any(address in network for network in named))

    async def check(self, url: str) -> tuple["httpx.URL", list[str]]:
        target = _parsed(url)
        try:
            addresses = [str(ipaddress.ip_address(target.host))]
        except ValueError:
            try:
                addresses = await asyncio.wait_for(self.resolve(target.raw_host.decode()), 5)
            except (OSError, UnicodeError):
                addresses = []
        if not addresses:
            raise Unreachable(cause=f"The host {target.host} did not resolve.", next_step="Check the URL.")
        if not all(self.allows(ipaddress.ip_address(address)) for address in addresses):
            raise AddressRefused(
                cause=f"The host {target.host} has a loopback or other non-public IP address.",
                next_step="Use a public URL, or run `twinproof serve` on your own machine, which may call it.",
            )
        return target, addresses

    async def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes = b"",
        timeout: float = 15,
        max_bytes: int = 2**20,
        redirects: int = 0,
    ) -> Response:
        """`timeout` covers everything. The body is cut after `max_bytes`. A redirect is followed as a bare GET."""
        import httpx

        steps: list[str] = []

        async def trace(step: str, _: object) -> None:
            steps.append(step)

        try:
            async with asyncio.timeout(timeout):
                response = await self._once(method, url, headers or {}, body, max_bytes, trace)
                for _ in range(redirects):
                    if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
                        break
                    url = str(httpx.URL(url).join(response.headers["location"]))
                    response = await self._once("GET", url, {}, b"", max_bytes, trace)
                return response
        except TimeoutError:
            kind = TooSlow if "http11.send_request_headers.started" in steps else Unreachable
            raise kind(cause=f"No answer came within {timeout:g} s.", next_step="Check the server.") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            cause = f"The request failed: {str(error).rstrip('.') or 'the connection was lost'}."
            raise Unreachable(cause=cause, next_step="Check the URL and that its server is running.") from error

    async def _once(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes, max_bytes: int, trace: object
    ) -> Response:
        import httpx

        target, addresses = await self.check(url)
        sent = {"user-agent": "Twinproof", **headers, "host": target.netloc.decode()}
        async with httpx.AsyncClient(verify=_tls(), trust_env=False, timeout=None) as client:
            for address in addresses:
                pinned = target.copy_with(host=address)
                extensions = {"sni_hostname": target.raw_host.decode(), "trace": trace}
                request = httpx.Request(method, pinned, headers=sent, content=body, extensions=extensions)
                try:
                    return await _read(await client.send(request, stream=True), max_bytes)
                except httpx.ConnectError:
                    if address == addresses[-1]:
                        raise
        raise AssertionError("check() returns at least one address")


async def _read(answer: "httpx.Response", max_bytes: int) -> Response:
    # No compression is asked for or undone, so a small answer can't expand.
    body = bytearray()
    async for chunk in answer.aiter_raw():
        body += chunk
        if len(body) >= max_bytes:
            break
    await answer.aclose()
    return Response(answer.status_code, dict(answer.headers), bytes(body[:max_bytes]))


def _parsed(url: str) -> "httpx.URL":
    import httpx

    try:
        target = httpx.URL(url)
        if target.scheme in ("http", "https") and target.host and 0 < (target.port or 80) < 65536:
            return target
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise AddressRefused(
        cause="The URL must be http or https, with a host.", next_step="Write it as https://host/path."
    )
