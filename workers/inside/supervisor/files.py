"""The app's files: unpacked from the worker, and compared with what was given."""

import contextlib
import functools
import json
import os
import stat
import time
from collections.abc import Mapping
from typing import Any

from .listing import TREE, Found, Watcher, listed, walk

WATCHED = (TREE, "/data", "/tmp", "/home/app")
NOT_STATE = {"node_modules", "__pycache__", ".git", ".next", ".cache", ".npm", ".config", ".pytest_cache"}
SQLITE_HEADER = b"SQLite format 3\0"
SQLITE_SIDE_FILES = ("-wal", "-shm", "-journal")
LINE_BY_LINE = (".jsonl", ".ndjson", ".jl", ".log")
MAX_PARSED = 4 * 2**20
MAX_CHANGED = 2000
RACY_NANOSECONDS = 20_000_000
WORTH_WATCHING = 64
"""With fewer files, listing them all costs less than ending a watch."""

Signature = tuple[int, int, int]


def signature(status: os.stat_result) -> Signature | None:
    """None while the file is so fresh that another write could leave the same time stamp."""
    if time.time_ns() - status.st_ctime_ns < RACY_NANOSECONDS:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def shown(path: str) -> str:
    return path.removeprefix(f"{TREE}/")


class Files:
    def __init__(self) -> None:
        self.given: dict[str, memoryview] = {}
        self._seen: dict[str, tuple[Signature | None, str, str]] = {}
        self._watcher: Watcher | None = None

    def unpack(self, entries: list[list[Any]], blob: bytes, given: bool) -> None:
        """What is not `given` counts as written by the app."""
        view, at = memoryview(blob), 0
        for name, mode, size in entries:
            path = os.path.join(TREE, name)
            content, at = view[at : at + size], at + size
            os.makedirs(path if stat.S_ISDIR(mode) else os.path.dirname(path), exist_ok=True)
            if stat.S_ISLNK(mode):
                with contextlib.suppress(FileExistsError):
                    os.symlink(bytes(content), path)
            elif stat.S_ISREG(mode):
                with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, stat.S_IMODE(mode)), "wb") as file:
                    file.write(content)
                if given:
                    self.given[path] = content

    def built(self) -> tuple[list[list[Any]], bytes]:
        """What a build added to the tree or changed in it, in the form that `unpack` takes."""
        return _packed(walk([TREE], functools.partial(listed, {"__pycache__", ".cache"})), self.given)

    def written(self) -> tuple[list[list[Any]], bytes]:
        """The files that the app made or changed, in the form that `unpack` takes."""
        found = self._listing() | listed((), "/home/app/.config")[0]
        regular = {path: status for path, status in found.items() if stat.S_ISREG(status.st_mode)}
        # SQLite makes the index of its write-ahead log anew.
        return _packed({path: s for path, s in regular.items() if not path.endswith("-shm")}, self.given)

    def scan(self, gaps: list[str]) -> tuple[dict[str, str], list[str]]:
        """The changed files as JSON text, and the paths of SQLite databases."""
        found = {
            path: status
            for path, status in self._listing().items()
            if stat.S_ISREG(status.st_mode) and not path.endswith(SQLITE_SIDE_FILES)
        }
        changed = {shown(path): "null" for path in self._seen.keys() - found.keys() if path in self.given}
        databases = []
        for path, status in found.items():
            known = self._seen.get(path)
            current = signature(status)
            if not known or current is None or known[0] != current:
                try:
                    known = self._seen[path] = (current, *self._classify(path))
                except FileNotFoundError:
                    continue
                except OSError as error:
                    gaps.append(f"{shown(path)} could not be read: {error.strerror}.")
                    continue
            if known[1] == "database":
                databases.append(path)
            elif known[1] == "changed":
                changed[shown(path)] = known[2]
            if len(changed) > MAX_CHANGED:
                gaps.append(f"The app changed more than {MAX_CHANGED} files.")
                break
        return changed, sorted(databases)

    def _listing(self) -> Found:
        if len(self.given) < WORTH_WATCHING:
            return walk(WATCHED, functools.partial(listed, NOT_STATE))
        self._watcher = self._watcher or Watcher(NOT_STATE, self.given)
        return self._watcher.walk(WATCHED)

    def _classify(self, path: str) -> tuple[str, str]:
        with open(path, "rb") as file:
            content = file.read(len(SQLITE_HEADER))
            if content == SQLITE_HEADER:
                return "database", ""
            content += file.read()
        if self.given.get(path) == content:
            return "same", ""
        return "changed", json.dumps(parse(path, content))


def changed_from(folder: str, template: str) -> tuple[list[list[Any]], bytes]:
    """The files of `folder` that were written since it was copied from `template`, by their paths within it."""
    now, then = (walk([root], functools.partial(listed, ())) for root in (folder, template))
    stamps = {folder + path.removeprefix(template): status.st_mtime_ns for path, status in then.items()}
    entries, blob = _packed({path: s for path, s in now.items() if stamps.get(path) != s.st_mtime_ns}, {})
    return [[os.path.relpath(path, folder), *rest] for path, *rest in entries], blob


def _packed(found: Found, given: Mapping[str, memoryview]) -> tuple[list[list[Any]], bytes]:
    entries, contents = [], []
    for path, status in found.items():
        if stat.S_ISLNK(status.st_mode):
            content = os.readlink(path.encode())
        else:
            with open(path, "rb") as file:
                content = file.read()
        if given.get(path) != content:
            entries.append([shown(path), status.st_mode, len(content)])
            contents.append(content)
    return entries, b"".join(contents)


def parse(path: str, content: bytes) -> Any:
    """JSON as its value, other text as its lines, and anything else as its hash."""
    if len(content) <= MAX_PARSED and b"\0" not in content:
        with contextlib.suppress(UnicodeDecodeError):
            text = content.decode("utf-8-sig")
            if not path.lower().endswith(LINE_BY_LINE):
                with contextlib.suppress(ValueError, RecursionError):
                    return json.loads(text, parse_constant=str)
            return [_record(line) for line in text.splitlines()]
    import hashlib

    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def _record(line: str) -> Any:
    if line.startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(line, parse_constant=str)
    return line
