"""A tree of files in memory. It reaches a container over its stdio, so no folder of the user's is mounted."""

import os
import posixpath
import stat
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from app.errors import BadInput
from app.text import decode, encoding_of

MAX_BYTES = 256 * 2**20
NEVER_SOURCE = {".git", "node_modules", "__pycache__", ".next", ".turbo", ".mypy_cache", ".ruff_cache", ".tox"}
NOT_THE_SERVER = {"test", "tests", "__tests__", "e2e", "docs", "dist", "build", "public", "static", "vendor"}


class File(NamedTuple):
    mode: int
    content: bytes


class FileSet:
    def __init__(self, files: Mapping[str, File]) -> None:
        self.files = dict(sorted(files.items()))
        self._texts: dict[str, str] = {}

    @classmethod
    def read(cls, tree: Path) -> "FileSet":
        """Links are kept as links and never followed."""
        if not tree.is_dir():
            raise BadInput(cause=f"{tree} is not a folder.", next_step="Give the folder that holds the app.")
        files, size, folders = {}, 0, [""]
        while folders:
            folder = folders.pop()
            for entry in list(os.scandir(tree / folder)):
                name, status = posixpath.join(folder, entry.name), entry.stat(follow_symlinks=False)
                if entry.name in NEVER_SOURCE:
                    continue
                if stat.S_ISLNK(status.st_mode):
                    files[name] = File(status.st_mode, os.fsencode(os.readlink(entry)))
                elif stat.S_ISDIR(status.st_mode) and not os.path.exists(f"{entry.path}/pyvenv.cfg"):
                    files[name] = File(stat.S_IFDIR | 0o755, b"")
                    folders.append(name)
                elif stat.S_ISREG(status.st_mode):
                    if (size := size + status.st_size) > MAX_BYTES:
                        cause = f"The app's files take more than {MAX_BYTES // 2**20} MB."
                        raise BadInput(cause=cause, next_step="Give only the folder that holds the server.")
                    mode = 0o755 if status.st_mode & 0o100 else 0o644
                    files[name] = File(stat.S_IFREG | mode, Path(entry).read_bytes())
        return cls(files)

    @classmethod
    def from_packed(cls, entries: Iterable[list[Any]], blob: bytes) -> "FileSet":
        files, at = {}, 0
        for name, mode, size in entries:
            files[name] = File(mode, blob[at : at + size])
            at += size
        return cls(files)

    @cached_property
    def packed(self) -> tuple[list[list[Any]], bytes]:
        entries = [[name, file.mode, len(file.content)] for name, file in self.files.items()]
        return entries, b"".join(file.content for file in self.files.values())

    def __contains__(self, name: str) -> bool:
        return name in self.files and stat.S_ISREG(self.files[name].mode)

    def __or__(self, other: "FileSet") -> "FileSet":
        return FileSet({**self.files, **other.files})

    def with_texts(self, texts: Mapping[str, str], mode: int = 0o644) -> "FileSet":
        return self | FileSet({name: File(stat.S_IFREG | mode, text.encode()) for name, text in texts.items()})

    def with_links(self, links: Mapping[str, str]) -> "FileSet":
        return self | FileSet({name: File(stat.S_IFLNK | 0o777, target.encode()) for name, target in links.items()})

    def as_usually_saved(self, names: Iterable[str]) -> "FileSet":
        """These files under their usual spelling too, as Windows and macOS would find them, and not in UTF-16."""
        usual = {name.lower(): name for name in names}
        changed = {}
        for name, file in self.files.items():
            folder, _, base = name.rpartition("/")
            if base.lower() in usual:
                path = posixpath.join(folder, usual[base.lower()])
                if encoding_of(file.content[:3]) == "utf-16" and (path == name or path not in self.files):
                    changed[path] = File(file.mode, self.text(name).encode())
                elif path not in self.files:
                    changed[path] = file
        return self | FileSet(changed) if changed else self

    def spelled(self, name: str) -> str:
        """The file that has this name in whatever case."""
        return name if name in self else next((own for own in self.files if own.lower() == name.lower()), name)

    def under(self, directory: str) -> "FileSet":
        prefix = f"{directory}/" if directory else ""
        return FileSet({name[len(prefix) :]: file for name, file in self.files.items() if name.startswith(prefix)})

    def text(self, name: str) -> str:
        """Empty if there is no such file."""
        if name not in self._texts:
            self._texts[name] = decode(self.files[name].content) if name in self else ""
        return self._texts[name]

    def named(self, *endings: str) -> list[str]:
        """Files by how their names end, the shallowest first."""
        return sorted((name for name in self.files if name.endswith(endings) and name in self), key=_depth)

    def code(self, *endings: str) -> list[str]:
        """The same, without tests, bundles and hidden folders."""
        return [name for name in self.named(*endings) if _is_server_code(name)]

    def joined(self, names: Iterable[str]) -> str:
        return "\n".join(map(self.text, names))


def _depth(name: str) -> int:
    return name.count("/")


def _is_server_code(name: str) -> bool:
    *folders, base = name.split("/")
    if any(folder in NOT_THE_SERVER or folder.startswith(".") for folder in folders):
        return False
    return not (base.startswith(("test_", "conftest.")) or any(mark in base for mark in (".test.", ".spec.", ".min.")))
