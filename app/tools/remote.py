"""This machine as the client of a Twinproof server: which server, which key, which machine id."""

import json
import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.errors import BadInput, TwinproofError
from app.settings import Settings
from app.storage.files import write_durably
from app.text import decode


class ServerRefused(TwinproofError):
    code = "server_refused"

    def __init__(self, status: int, body: Any) -> None:
        detail = body.get("detail") if isinstance(body, dict) else None
        super().__init__(cause=f"The server answered {status}.", next_step=detail if isinstance(detail, str) else "")
        self.status = status
        self.detail = detail


def from_environment(name: str) -> str:
    return (os.environ.get(f"TWINPROOF_{name}") or os.environ.get(f"FETCHSANDBOX_{name}") or "").strip()


@dataclass(frozen=True)
class Remote:
    """There is no default server: without one named, nothing leaves the machine."""

    url: str
    home: Path

    @classmethod
    def configured(cls, url: str | None = None) -> "Remote | None":
        url = (url or from_environment("BASE_URL")).rstrip("/")
        if url and not url.startswith(("http://", "https://")):
            raise BadInput(
                cause=f"The server {url!r} is not an http or https URL.", next_step="Write it as https://host."
            )
        return cls(url, Settings.from_env().home) if url else None

    @property
    def key(self) -> str:
        """A key in the environment wins over the one stored for this server."""
        return from_environment("API_KEY") or self.stored.get("api_key", "")

    @property
    def stored(self) -> dict[str, str]:
        return self._read().get("servers", {}).get(self.url, {})

    @property
    def machine_id(self) -> str | None:
        if from_environment("TELEMETRY").lower() in ("0", "false", "off", "no"):
            return None
        saved = self._read()
        if "machine_id" not in saved:
            self._write(saved := saved | {"machine_id": str(uuid.uuid4())})
        # Holding a machine id means owning its anonymous runs, so no two servers are told the same one.
        return str(uuid.uuid5(uuid.UUID(saved["machine_id"]), self.url))

    def store(self, credentials: dict[str, str]) -> None:
        saved = self._read()
        self._write(saved | {"servers": saved.get("servers", {}) | {self.url: credentials}})

    def call(self, method: str, path: str, body: Any = None, *, timeout: float = 60) -> Any:
        import httpx

        headers = {"authorization": self.key and f"Bearer {self.key}", "x-twinproof-machine": self.machine_id}
        try:
            sent = {name: value for name, value in headers.items() if value}
            answer = httpx.request(method, self.url + path, json=body, headers=sent, timeout=timeout)
            data = answer.json()
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            cause = f"{self.url} did not answer as a Twinproof server."
            raise TwinproofError(cause=cause, next_step="Check the URL, and that the server is running.") from error
        if not answer.is_success:
            raise ServerRefused(answer.status_code, data)
        return data

    def _read(self) -> dict[str, Any]:
        path = self.home / "credentials.json"
        try:
            return dict(json.loads(decode(path.read_bytes())))
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError) as error:
            raise BadInput(cause=f"{path} can't be read.", next_step="Delete it and sign in again.") from error

    def _write(self, saved: dict[str, Any]) -> None:
        write_durably(self.home / "credentials.json", json.dumps(saved, indent=2).encode(), 0o600)
