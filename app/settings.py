"""Every setting. A field `job_seconds` is read from TWINPROOF_JOB_SECONDS.

pydantic-settings would add a fifth of a second to every command, and still need the checks and messages below.
"""

import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from app.errors import BadInput


def _user_folder(variable: str, fallback: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / fallback) / "twinproof"


@dataclass(frozen=True)
class Settings:
    home: Path = field(default_factory=lambda: _user_folder("XDG_DATA_HOME", ".local/share"))
    cache: Path = field(default_factory=lambda: _user_folder("XDG_CACHE_HOME", ".cache"))
    host: str = "127.0.0.1"
    port: int = 8787
    public_url: str = ""
    trusted_proxies: str = ""
    """Addresses or networks, separated by commas, whose X-Forwarded-For is believed."""

    database_url: str = field(default="", repr=False)
    redis_url: str = field(default="", repr=False)
    s3_bucket: str = ""
    s3_endpoint_url: str = ""
    s3_region: str = "us-east-1"
    s3_access_key_id: str = field(default="", repr=False)
    s3_secret_access_key: str = field(default="", repr=False)

    github_client_id: str = ""
    github_client_secret: str = field(default="", repr=False)
    github_url: str = "https://github.com"
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: str = field(default="", repr=False)
    oidc_name: str = "single sign-on"
    metrics_token: str = field(default="", repr=False)

    model_url: str = ""
    """Where `fix` may ask a model for diffs, such as https://host/v1. The app's source is sent there."""
    model_name: str = ""
    model_api: str = "openai"
    model_key: str = field(default="", repr=False)
    model_tries: int = 3

    workers: int = 2
    require_isolation: bool = True
    """A hosted server runs no job without gVisor, or seccomp and cgroup limits."""
    job_lease_seconds: int = 30
    anonymous_evidence_days: int = 15

    webhook_networks: str = ""
    """Private networks, separated by commas, that a hosted server may send webhooks to."""
    requests_at_once: int = 256
    twin_calls_at_once: int = 512
    requests_per_minute: int = 1200
    twin_calls_per_minute: int = 30_000
    jobs_per_day: int = 500
    runs_per_day: int = 10_000
    sandboxes_per_day: int = 2000
    specs_per_day: int = 100
    sandbox_megabytes: int = 512
    waiting_jobs: int = 50
    anonymous_percent: int = 5
    """An anonymous machine's share of an account's daily quotas. 0 turns anonymous use off."""
    machines_per_address: int = 3
    machines_in_total: int = 200

    @classmethod
    def from_env(cls, environ: Mapping[str, str] = os.environ, **overrides: Any) -> "Settings":
        values: dict[str, Any] = {}
        for setting in fields(cls):
            name = f"TWINPROOF_{setting.name.upper()}"
            if text := environ.get(name, "").strip():
                values[setting.name] = _parse(name, text, setting.type)
        return cls(**values | {name: value for name, value in overrides.items() if value is not None})

    @property
    def local(self) -> bool:
        """Only this machine can reach the server, so its keyless callers are the machine's own user."""
        return not self.public_url and is_loopback(self.host)

    @property
    def base_url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return self.public_url or f"http://{'127.0.0.1' if host in ('0.0.0.0', '[::]') else host}:{self.port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def networks(text: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    return [ipaddress.ip_network(each.strip()) for each in text.split(",") if each.strip()]


def _parse(name: str, text: str, kind: object) -> Any:
    if kind is Path:
        return Path(text).expanduser().absolute()
    if kind is bool:
        if text.lower() not in ("1", "true", "0", "false"):
            raise BadInput(cause=f"{name} is {text!r}.", next_step="Set it to 1 or 0.")
        return text.lower() in ("1", "true")
    if kind is int:
        if not text.isdecimal():
            raise BadInput(cause=f"{name} is {text!r}, not a whole number.", next_step="Correct it or unset it.")
        if name.endswith("_AT_ONCE") and not int(text):
            raise BadInput(cause=f"{name} is 0, which would refuse everything.", next_step="Raise it or unset it.")
        return int(text)
    if name == "TWINPROOF_WEBHOOK_NETWORKS":
        try:
            networks(text)
        except ValueError as error:
            raise BadInput(cause=f"In {name}, {error}.", next_step="Write it as 10.1.0.0/16,10.2.3.4.") from None
    if name.removeprefix("TWINPROOF_") in ("PUBLIC_URL", "OIDC_ISSUER", "GITHUB_URL", "S3_ENDPOINT_URL", "MODEL_URL"):
        url = urlsplit(text)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise BadInput(cause=f"{name} is not an http or https URL.", next_step="Write it as https://host.")
        if name == "TWINPROOF_PUBLIC_URL" and url.path.strip("/"):
            raise BadInput(cause=f"{name} has a path.", next_step="Give Twinproof a host name of its own.")
        return text.rstrip("/")
    return text
