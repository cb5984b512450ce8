"""Folders that are made once, under a name that hashes all that they depend on."""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from app.progress import Progress

KEPT_SECONDS = 30 * 86400


def digest(*parts: object) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True, default=str).encode()
        hasher.update(b"%d:" % len(data))
        hasher.update(data)
    return hasher.hexdigest()[:32]


class Cache:
    def __init__(self, root: Path, progress: Progress) -> None:
        self.root, self.progress = root.resolve(), progress
        self.root.mkdir(parents=True, exist_ok=True, mode=0o700)

    def of_tenant(self, tenant: str) -> "Cache":
        """Tenants share nothing that their code can write to."""
        return Cache(self.root / "tenants" / digest(tenant), self.progress)

    def folder(self, name: str) -> Path:
        """A folder that containers keep adding to, such as a package manager's downloads."""
        path = self.root / name
        path.mkdir(exist_ok=True)
        return path

    def entry(self, kind: str, key: str, make: Callable[[Path], None]) -> Path:
        """The finished folder for `key`. Of those who ask at once, one calls `make` and the rest wait."""
        path = self.folder(kind) / key
        if not path.is_dir():
            with self._locked(path.with_suffix(".lock")):
                if not path.is_dir():
                    self._make(path, make)
                    self._prune(path.parent)
        os.utime(path)
        return path

    @contextlib.contextmanager
    def borrowed(self, kind: str, key: str) -> Iterator[Path]:
        """A folder that one user at a time keeps adding to."""
        path = self.entry(kind, key, lambda folder: None)
        with self._locked(path.with_suffix(".turn")):
            yield path

    def _make(self, path: Path, make: Callable[[Path], None]) -> None:
        unfinished = path.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir()
        unfinished.chmod(0o755)
        try:
            make(unfinished)
            unfinished.rename(path)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)

    def _prune(self, folder: Path) -> None:
        for path in folder.iterdir():
            with contextlib.suppress(OSError):
                if path.is_dir() and path.stat().st_mtime < time.time() - KEPT_SECONDS:
                    shutil.rmtree(path.rename(path.with_suffix(".expired")))

    @contextlib.contextmanager
    def _locked(self, path: Path) -> Iterator[None]:
        with path.open("w") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    self.progress.check()
                    time.sleep(0.02)
            yield
