"""HTTP messages as plain values, free of any server or client."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    path: str
    """Percent-encoded as on the wire, without the query and without a sandbox's prefix."""
    query: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    """Names in lower case."""
    body: bytes = b""
    base_url: str = ""
    """What the caller put before `path`: `https://api.stripe.com`, `http://host/sandbox/<id>`."""

    @property
    def host(self) -> str:
        return self.base_url.partition("://")[2].partition("/")[0].partition(":")[0].lower()

    @property
    def target(self) -> str:
        return f"{self.path}?{self.query}" if self.query else self.path


@dataclass(slots=True)
class Response:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    """Names in lower case. Several `set-cookie` values are joined by newlines."""
    body: bytes = b""
    delay: float = 0.0
    """Seconds that the transport waits before it answers. A twin itself never sleeps."""
    drop: bool = False
    """The transport closes the connection instead of answering."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300
