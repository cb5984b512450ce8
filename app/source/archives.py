"""Uploaded projects: gzipped tar files, read as untrusted input."""

import gzip
import hashlib
import io
import os
import posixpath
import shutil
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, cast

from app.errors import BadInput
from app.source import trees
from app.source.credentials import live_credential
from app.source.tar_headers import GuardedMember, check_attributes, irregular
from app.text import encoding_of

MAX_PACKED_BYTES = 40 * 2**20
MAX_EXPANDED_BYTES = 256 * 2**20
MAX_MEMBERS = 20_000
MAX_NAME_BYTES = 1024
_CHUNK = 2**20
_OVERLAP = 4096
_LEAVE_OUT = "Leave out dependencies, build output and data, and upload it again."


def inspect(archive: bytes) -> str:
    """Check every rule without writing anything. Returns a hash of the contents, which ignores times and order."""
    entries = []
    for name, member, content in _members(archive):
        digest = hashlib.sha256(f"{name}\0{member.linkname}\0".encode())
        tail, codec = b"", ""
        while content and (chunk := content.read(_CHUNK)):
            digest.update(chunk)
            codec = codec or _scanning_codec(chunk)
            if kind := live_credential((tail + chunk).decode(codec, "replace")):
                raise BadInput(
                    cause=f"{name} holds what looks like {kind}, so the upload was not kept.",
                    next_step="Take it out of the file or leave the file out. A proof needs no real credentials.",
                )
            tail = chunk[-_OVERLAP:]
        if not member.isdir():
            entries.append(digest.digest())
    if not entries:
        raise BadInput(cause="The archive has no files.", next_step="Pack the folder that holds the app.")
    return hashlib.sha256(b"".join(sorted(entries))).hexdigest()


def unpack(archive: bytes, target: Path) -> None:
    root = target.resolve()
    root.mkdir(exist_ok=True)
    links: list[tuple[Path, str]] = []
    for name, member, content in _members(archive):
        path = root / name
        (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
        if member.issym():
            links.append((path, member.linkname))
        elif member.islnk():
            shutil.copy(root / _safe_name(member.linkname), path)
        elif content:
            with path.open("wb") as file:
                shutil.copyfileobj(content, file, _CHUNK)
            path.chmod(0o755 if member.mode & 0o100 else 0o644)
    # Links are made last, so nothing is ever written through one.
    for path, destination in links:
        path.symlink_to(destination)
    for path, _ in links:
        if not Path(os.path.realpath(path)).is_relative_to(root):
            raise _leaves_tree(str(path.relative_to(root)))


def pack(files: Mapping[str, str | bytes]) -> bytes:
    """An archive of files given by name."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=3) as archive:
        for name, content in files.items():
            data = content.encode("utf-8", "replace") if isinstance(content, str) else content
            member = tarfile.TarInfo(_safe_name(name.replace("\\", "/")))
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def _members(archive: bytes) -> Iterator[tuple[str, tarfile.TarInfo, IO[bytes] | None]]:
    if len(archive) > MAX_PACKED_BYTES:
        raise BadInput(cause=f"The archive is over the {MAX_PACKED_BYTES >> 20} MiB limit.", next_step=_LEAVE_OUT)
    layout = _Layout()
    try:
        with tarfile.open(fileobj=cast(IO[bytes], _Expanding(archive)), mode="r:", tarinfo=GuardedMember) as tar:
            for member in tar:
                name = layout.admit(member)
                yield name, member, tar.extractfile(member) if member.isreg() else None
    except (tarfile.TarError, ValueError, RecursionError) as error:
        raise _unreadable() from error


class _Expanding:
    """The archive's bytes as they are expanded, up to the limit."""

    def __init__(self, archive: bytes) -> None:
        self.file = gzip.GzipFile(fileobj=io.BytesIO(archive))
        self.tell = self.file.tell
        self.at_attributes = False

    def read(self, size: int) -> bytes:
        # Contents are read in chunks, so only a swollen header asks for more at once.
        if not 0 <= size <= _CHUNK:
            raise _unreadable()
        if self.tell() > MAX_EXPANDED_BYTES + MAX_MEMBERS * 2048:
            raise _too_large()
        try:
            data = self.file.read(size)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise _unreadable() from error
        if self.at_attributes:
            self.at_attributes = False
            check_attributes(data)
        return data

    def seek(self, position: int) -> None:
        if position < self.tell():
            raise _unreadable()
        while position > self.tell() and self.read(min(_CHUNK, position - self.tell())):
            pass

    def seekable(self) -> bool:
        return True


class _Layout:
    """The names and sizes seen so far."""

    def __init__(self) -> None:
        self.folders = {"."}
        self.sizes: dict[str, int | None] = {}
        self.total = 0
        self.count = 0

    def admit(self, member: tarfile.TarInfo) -> str:
        name = _safe_name(member.name)
        parents = [str(parent) for parent in PurePosixPath(name).parents]
        if (
            name in self.sizes
            or any(parent in self.sizes for parent in parents)
            or (name in self.folders and not member.isdir())
        ):
            raise BadInput(
                cause=f"The archive has {name} twice, or inside a file or link.", next_step="Pack it again with tar."
            )
        self.folders.update(parents)
        if member.isdir():
            self.folders.add(name)
        else:
            self.sizes[name] = size = self.size_of(name, member)
            self.total += size or 0
        self.count += 1
        if max(self.count, len(self.folders) + len(self.sizes) - 1) > MAX_MEMBERS:
            raise BadInput(cause=f"The archive has more than {MAX_MEMBERS:,} files and folders.", next_step=_LEAVE_OUT)
        if self.total > MAX_EXPANDED_BYTES:
            raise _too_large()
        return name

    def size_of(self, name: str, member: tarfile.TarInfo) -> int | None:
        if member.issym():
            destination = posixpath.normpath(posixpath.join(posixpath.dirname(name), member.linkname))
            if not 0 < len(member.linkname) <= MAX_NAME_BYTES or not member.linkname.isprintable():
                raise _leaves_tree(name)
            if destination.startswith("/") or destination.split("/")[0] == "..":
                raise _leaves_tree(name)
            return None
        if member.islnk():
            if (size := self.sizes.get(_safe_name(member.linkname))) is None:
                raise _leaves_tree(name)
            return size
        if not member.isreg() or member.issparse() or member.size < 0:
            raise irregular(name)
        if member.size > trees.MAX_FILE_BYTES:
            raise BadInput(
                cause=f"{name} is over the {trees.MAX_FILE_BYTES >> 20} MiB limit for a file.", next_step=_LEAVE_OUT
            )
        return member.size


def _safe_name(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise _leaves_tree(name)
    if not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES or any(len(p.encode()) > 255 for p in path.parts):
        raise BadInput(cause=f"The archive has an unusable file name, {name[:100]!r}.", next_step="Rename the file.")
    return str(path)


def _scanning_codec(head: bytes) -> str:
    codec = encoding_of(head[:200])
    if codec == "utf-16":
        return "utf-16-le" if head.startswith(b"\xff") else "utf-16-be"
    return codec if codec.startswith("utf-16") else "latin-1"


def _leaves_tree(name: str) -> BadInput:
    return BadInput(cause=f"{name[:200]!r} in the archive leads outside the project.", next_step="Leave it out.")


def _too_large() -> BadInput:
    return BadInput(
        cause=f"The archive expands to over the {MAX_EXPANDED_BYTES >> 20} MiB limit.", next_step=_LEAVE_OUT
    )


def _unreadable() -> BadInput:
    return BadInput(
        cause="The archive is not a complete gzipped tar file.", next_step="Make it with `tar czf - -C DIR .`"
    )
