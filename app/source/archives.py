"""Uploaded projects: gzipped tar files, read as untrusted input."""

import codecs
import gzip
import hashlib
import io
import json
import os
import posixpath
import shutil
import tarfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from app.errors import BadInput
from app.source import tar_headers, trees
from app.source.credentials import live_credential

MAX_PACKED_BYTES = 40 * 2**20
MAX_EXPANDED_BYTES = 256 * 2**20
MAX_MEMBERS = 20_000
MAX_NAME_BYTES = 1024
_OVERLAP = 4096
_LEAVE_OUT = "Leave out dependencies, build output and data, and upload it again."
_Member = tuple[tarfile.TarInfo, Iterable[bytes]]


def inspect(archive: bytes) -> str:
    """Check every rule without writing anything. Returns a hash of the contents, which ignores times and order."""
    entries = []
    for name, member, content in _members(archive):
        digest = hashlib.sha256(f"{name}\0{member.linkname}\0".encode())
        text, decoder = "", None
        for chunk in content:
            digest.update(chunk)
            decoder = decoder or codecs.getincrementaldecoder(json.detect_encoding(chunk))("replace")
            if kind := live_credential(text := text[-_OVERLAP:] + decoder.decode(chunk)):
                raise BadInput(
                    cause=f"{name} holds what looks like {kind}, so the upload was not kept.",
                    next_step="Take it out of the file or leave the file out. A proof needs no real credentials.",
                )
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
        elif member.isreg():
            with path.open("wb") as file:
                file.writelines(content)
            path.chmod(0o755 if member.mode & 0o100 else 0o644)
    # Links are made last, so nothing is ever written through one.
    for path, destination in links:
        path.symlink_to(destination)
    for path, _ in links:
        if not Path(os.path.realpath(path)).is_relative_to(root):
            raise _leaves_tree(str(path.relative_to(root)))


def pack(files: Mapping[str, str | bytes]) -> bytes:
    """An archive of files given by name."""
    return _packed(_named(files))


def edited(archive: bytes, files: Mapping[str, str | None], rename: Callable[[str], str | None] = str) -> bytes:
    """With `files` in place of its own, where None deletes one. `rename` moves a member, or leaves it out."""
    changed = {_given_name(name) for name in files}

    def kept() -> Iterator[_Member]:
        for name, member, content in _members(archive):
            if not member.isdir() and (new_name := rename(name)) and new_name not in changed:
                member.name = new_name
                yield member, content
        yield from _named({name: text for name, text in files.items() if text is not None})

    return _packed(kept())


def _given_name(name: str) -> str:
    return _safe_name(name.replace("\\", "/"))


def _named(files: Mapping[str, str | bytes]) -> Iterator[_Member]:
    for name, content in files.items():
        data = content.encode("utf-8", "replace") if isinstance(content, str) else content
        member = tarfile.TarInfo(_given_name(name))
        member.size = len(data)
        yield member, [data]


def _packed(members: Iterable[_Member]) -> bytes:
    buffer = io.BytesIO()
    with gzip.GzipFile(fileobj=buffer, mode="w", compresslevel=3) as file:
        for member, content in members:
            file.write(member.tobuf())
            file.writelines(content)
            file.write(bytes(-member.size % tarfile.BLOCKSIZE))
        file.write(bytes(2 * tarfile.BLOCKSIZE))
    return buffer.getvalue()


def _members(archive: bytes) -> Iterator[tuple[str, tarfile.TarInfo, Iterator[bytes]]]:
    if len(archive) > MAX_PACKED_BYTES:
        raise BadInput(cause=f"The archive is over the {MAX_PACKED_BYTES >> 20} MiB limit.", next_step=_LEAVE_OUT)
    layout = _Layout()
    for member, content in tar_headers.members(archive, room=MAX_MEMBERS * 2048):
        yield layout.admit(member), member, content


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
            raise BadInput(
                cause=f"The archive expands to over the {MAX_EXPANDED_BYTES >> 20} MiB limit.", next_step=_LEAVE_OUT
            )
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
        if not member.isreg() or member.size < 0:
            raise tar_headers.irregular(name)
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


def _leaves_tree(name: str) -> BadInput:
    return BadInput(cause=f"{name[:200]!r} in the archive leads outside the project.", next_step="Leave it out.")
