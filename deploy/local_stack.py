"""The production shape without Docker: Postgres, Redis, an S3 server, APIs, workers and beat, all on loopback."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import psycopg

TWINPROOF = [sys.executable, "-m", "app.cli"]
CHECKOUT = Path(__file__).resolve().parents[1]
_SOURCES = {
    "postgres": "Debian's postgresql",
    "initdb": "Debian's postgresql",
    "redis-server": "Debian's redis-server",
    "rclone": "rclone 1.65 or later, as from conda-forge",
}


class MissingProgram(Exception):
    pass


def program(name: str) -> str:
    folders = [Path(sys.prefix, "tools/bin"), *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")]))
    if not found:
        raise MissingProgram(f"{name} is not installed. It comes with {_SOURCES[name]}.")
    return found


def free_port() -> int:
    """One below the range that the kernel hands to outgoing connections, so that it stays free across a restart."""
    while True:
        with (
            contextlib.suppress(OSError),
            socket.create_server(("127.0.0.1", port := 12_000 + secrets.randbelow(20_000))),
        ):
            return port


@dataclass
class Service:
    """A process group that can be stopped, killed and started again."""

    command: list[str]
    log: Path
    ready: Callable[[], object] = lambda: True
    stop_signal: int = signal.SIGTERM
    options: dict[str, Any] = field(default_factory=dict)
    process: subprocess.Popen[bytes] | None = None

    def start(self, *, wait: bool = True) -> "Service":
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **self.options
            )
        return self.wait() if wait else self

    def wait(self) -> "Service":
        deadline = time.monotonic() + 120
        while self.running and time.monotonic() < deadline:
            with contextlib.suppress(OSError, httpx.HTTPError, psycopg.OperationalError):
                self.ready()
                return self
            time.sleep(0.1)
        raise RuntimeError(f"{self.log.stem} did not start:\n{self.log.read_text()[-3000:]}")

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def stop(self) -> None:
        if self.process and self.running:
            self.process.send_signal(self.stop_signal)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(30)
        self.kill()

    def kill(self) -> None:
        if self.process and self.running:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


class Stack:
    """Starts each part when asked, and stops them all, last first, on leaving a `with` block."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.services: dict[str, Service] = {}
        # It listens on loopback only, so the code that it runs is this machine's own.
        self.settings = {"TWINPROOF_HOME": str(folder / "home"), "TWINPROOF_REQUIRE_ISOLATION": "0"}
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o711)
        secret_file = folder / "secret"
        if not secret_file.exists():
            secret_file.touch(0o600)
            secret_file.write_text(secrets.token_hex(16))
        self.secret = self.settings["TWINPROOF_METRICS_TOKEN"] = secret_file.read_text()

    def __enter__(self) -> "Stack":
        return self

    def __exit__(self, *_: object) -> None:
        for service in reversed(self.services.values()):
            service.stop()

    @property
    def environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TWINPROOF_")}
        cache = {name: value for name, value in os.environ.items() if name == "TWINPROOF_CACHE"}
        return inherited | cache | self.settings

    def start_stores(self) -> None:
        self.start_postgres()
        self.start_redis()
        self.start_s3()

    def start_postgres(self) -> None:
        data, port = self.folder / "postgres", free_port()
        # Postgres refuses to run as root.
        options: dict[str, Any] = {"cwd": "/"} | ({"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {})
        if not (data / "PG_VERSION").exists():
            data.mkdir(mode=0o700, exist_ok=True)
            password = self.folder / "postgres-password"
            password.touch(0o600)
            password.write_text(self.secret)
            for path in (data, password) if "user" in options else ():
                shutil.chown(path, "nobody")
            initdb = [program("initdb"), "-D", str(data), "-U", "twinproof", "-E", "UTF8", "--no-locale", "--no-sync"]
            subprocess.run(
                [*initdb, "-A", "scram-sha-256", f"--pwfile={password}"], check=True, capture_output=True, **options
            )
        url = self.settings["TWINPROOF_DATABASE_URL"] = (
            f"postgresql://twinproof:{self.secret}@127.0.0.1:{port}/postgres"
        )
        command = [program("postgres"), "-D", str(data), "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        self._add(
            "postgres", command, lambda: psycopg.connect(url).close(), stop_signal=signal.SIGINT, options=options
        ).start()

    def start_redis(self) -> None:
        port, config = free_port(), self.folder / "redis.conf"
        config.touch(0o600)
        config.write_text(f'bind 127.0.0.1\nport {port}\nsave ""\nrequirepass {self.secret}\n')
        self.settings["TWINPROOF_REDIS_URL"] = f"redis://:{self.secret}@127.0.0.1:{port}/0"
        self._add("redis", [program("redis-server"), str(config)], lambda: _connect(port)).start()

    def start_s3(self) -> None:
        data, port = self.folder / "s3", free_port()
        data.mkdir(mode=0o700, exist_ok=True)
        self.settings |= {
            "TWINPROOF_S3_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "TWINPROOF_S3_BUCKET": "twinproof",
            "TWINPROOF_S3_ACCESS_KEY_ID": "twinproof",
            "TWINPROOF_S3_SECRET_ACCESS_KEY": self.secret,
        }
        command = [program("rclone"), "serve", "s3", str(data), f"--addr=127.0.0.1:{port}", "--config=", "--no-cleanup"]
        options = {"env": {"HOME": str(self.folder), "RCLONE_AUTH_KEY": f'"twinproof,{self.secret}"'}}
        self._add("s3", command, lambda: _connect(port), options=options).start()

    def start_twinproof(self, ports: list[int], workers: int, concurrency: int = 1) -> None:
        """Migrate, then start an API on each port, the workers and beat. The first port is the public one."""
        self.settings["TWINPROOF_PUBLIC_URL"] = f"http://127.0.0.1:{ports[0]}"
        self.twinproof("migrate", "--create-bucket")
        options = {"env": self.environment, "cwd": CHECKOUT}
        added = [
            self._add(f"api-{number}", [*TWINPROOF, "serve", f"--port={port}"], _readiness(port), options=options)
            for number, port in enumerate(ports, 1)
        ]
        for number in range(1, workers + 1):
            added.append(
                self._add(f"worker-{number}", [*TWINPROOF, "worker", f"--concurrency={concurrency}"], options=options)
            )
        added.append(self._add("beat", [*TWINPROOF, "worker", "--beat"], options=options))
        for service in added:
            service.start(wait=False)
        for service in added:
            service.wait()

    def twinproof(self, *arguments: str) -> str:
        """Run an operator's command against this stack."""
        done = subprocess.run(
            [*TWINPROOF, *arguments], env=self.environment, cwd=CHECKOUT, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"twinproof {' '.join(arguments)} failed:\n{done.stderr}")
        return done.stdout

    def _add(self, name: str, command: list[str], *ready: Callable[[], object], **more: Any) -> Service:
        self.services[name] = Service(command, self.folder / f"{name}.log", *ready, **more)  # type: ignore[arg-type]
        return self.services[name]


def _connect(port: int) -> None:
    socket.create_connection(("127.0.0.1", port), timeout=1).close()


def _readiness(port: int) -> Callable[[], object]:
    return lambda: httpx.get(f"http://127.0.0.1:{port}/readyz", trust_env=False).raise_for_status()
