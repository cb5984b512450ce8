"""A copy of a tree of files. It reaches a container over its stdio, so no folder of the user's is mounted."""

import json
import os
import posixpath
import re
import shutil
import stat
import tempfile
import weakref
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from app.errors import BadInput
from app.source import trees
from app.source.files import is_own_code
from app.text import decode
from app.twin.pixel import PIXEL

MAX_BYTES = 256 * 2**20
MAX_TEXT_BYTES = 32 * 2**20
_IN_MEMORY = 4 * 2**20
_LARGEST_CODE = 2**20
MAX_BALLAST_BYTES = 8 * 2**20
_FOR_BROWSERS = {"docs", "build", "public", "static"}


class _Spool:
    """A file with no name, which goes with the last File that is in it."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def add(self, path: str) -> "_Spooled":
        start = self.file.tell()
        with open(path, "rb") as source:
            shutil.copyfileobj(source, self.file)
        self.file.flush()
        return _Spooled(self, start, self.file.tell() - start)


class _Spooled(NamedTuple):
    spool: _Spool
    start: int
    size: int


class File(NamedTuple):
    mode: int
    held: bytes | _Spooled

    @property
    def size(self) -> int:
        return len(self.held) if isinstance(self.held, bytes) else self.held.size

    @property
    def content(self) -> bytes:
        return b"".join(self.chunks())

    def chunks(self) -> Iterator[bytes]:
        if isinstance(self.held, bytes):
            yield self.held
            return
        spool, start, size = self.held
        for at in range(0, size, _IN_MEMORY):
            yield os.pread(spool.file.fileno(), min(_IN_MEMORY, size - at), start + at)


class FileSet:
    def __init__(self, files: Mapping[str, File]) -> None:
        self.files = dict(sorted(files.items()))
        self._texts: dict[str, str] = {}
        self._text_bytes = 0

    @classmethod
    def read(cls, tree: Path) -> "FileSet":
        """Links are kept as links and never followed. All but the first few megabytes wait on disk."""
        if not tree.is_dir():
            raise BadInput(cause=f"{tree} is not a folder.", next_step="Give the folder that holds the app.")
        files, size, ballast, spool = {}, 0, 0, _Spool()
        for entry in trees.walk(tree):
            name, status = os.path.relpath(entry.path, tree), entry.stat(follow_symlinks=False)
            mode = stat.S_IFREG | (0o755 if status.st_mode & 0o100 else 0o644)
            if stat.S_ISLNK(status.st_mode):
                files[name] = File(status.st_mode, os.fsencode(os.readlink(entry)))
            elif stat.S_ISDIR(status.st_mode):
                files[name] = File(stat.S_IFDIR | 0o755, b"")
            elif name.lower().endswith((*trees.PICTURES, *trees.RECORDINGS)):
                # A bundler reads the size of each picture that is imported.
                files[name] = File(mode, PIXEL if name.lower().endswith(trees.PICTURES) else b"")
            elif trees.is_ballast(name):
                # Small SQL files are migrations, and a PDF may be what the app sells.
                fits = status.st_size <= MAX_BALLAST_BYTES and ballast < 8 * MAX_BALLAST_BYTES
                if fits or (name.endswith(".sql") and status.st_size <= _LARGEST_CODE):
                    ballast += status.st_size
                    files[name] = File(mode, spool.add(entry.path))
            elif (size := size + status.st_size) > MAX_BYTES:
                cause = f"The app's files take more than {MAX_BYTES // 2**20} MB."
                raise BadInput(cause=cause, next_step="Give only the folder that holds the server.")
            else:
                files[name] = File(mode, Path(entry).read_bytes() if size <= _IN_MEMORY else spool.add(entry.path))
        return cls(files)

    @classmethod
    def from_packed(cls, entries: Iterable[list[Any]], contents: BinaryIO) -> "FileSet":
        files, at, spool = {}, 0, _Spool()
        shutil.copyfileobj(contents, spool.file)
        spool.file.flush()
        for name, mode, size in entries:
            files[name] = File(mode, _Spooled(spool, at, size))
            at += size
        return cls(files)

    @property
    def entries(self) -> list[list[Any]]:
        return [[name, file.mode, file.size] for name, file in self.files.items()]

    def chunks(self) -> Iterator[bytes]:
        return (chunk for file in self.files.values() for chunk in file.chunks())

    def __contains__(self, name: str) -> bool:
        return name in self.files and stat.S_ISREG(self.files[name].mode)

    def __or__(self, other: "FileSet") -> "FileSet":
        return FileSet({**self.files, **other.files})

    def without(self, names: Collection[str]) -> "FileSet":
        return FileSet({name: file for name, file in self.files.items() if name not in names})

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
                wide = not json.detect_encoding(file.content).startswith("utf-8")
                if wide and (path == name or path not in self.files):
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
            self._text_bytes += self.files[name].size if name in self else 0
            if self._text_bytes > MAX_TEXT_BYTES:
                cause = f"With {name}, the files that say how to run the app take over {MAX_TEXT_BYTES >> 20} MiB."
                raise BadInput(cause=cause, next_step="Give only the folder that holds the server, without its data.")
            self._texts[name] = decode(self.files[name].content) if name in self else ""
        return self._texts[name]

    def named(self, *endings: str) -> list[str]:
        """Files by how their names end, the shallowest first."""
        return sorted((name for name in self.files if name.endswith(endings) and name in self), key=_depth)

    def code(self, *endings: str) -> list[str]:
        """The same, without tests, bundles and hidden folders, and as many as fill a quarter of the limit on text."""
        names = [name for name in self.named(*endings) if _is_server_code(name)]
        sizes = {name: size for name in names if (size := self.files[name].size) <= _LARGEST_CODE}
        totals = accumulate(sizes.values())
        return [name for name, total in zip(sizes, totals, strict=True) if total <= MAX_TEXT_BYTES // 4]

    def small(self, *endings: str) -> list[str]:
        """Files that a bundler may read. A route's folder can have any name, so only `public` is left out."""
        names = (name for name in self.named(*endings) if not re.match(r"([^/]+/){0,2}(?<!app/)public/", name))
        return [name for name in names if self.files[name].size <= _LARGEST_CODE]

    def joined(self, names: Iterable[str]) -> str:
        return "\n".join(map(self.text, names))


def _depth(name: str) -> int:
    return name.count("/")


def _is_server_code(name: str) -> bool:
    *folders, base = name.split("/")
    if any(folder in _FOR_BROWSERS or not is_own_code(folder) for folder in folders):
        return False
    return not (base.startswith(("test_", "conftest.")) or any(mark in base for mark in (".test.", ".spec.", ".min.")))
