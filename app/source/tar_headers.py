"""Reads a gzipped tar file as a stream, in bounded time and memory.

`tarfile` parses each header block. Its reader is not used: before Python 3.11.10, one pax header can hold it for hours.
"""

import gzip
import io
import re
import tarfile
import zlib
from collections.abc import Iterator

from app.errors import BadInput

MAX_ATTRIBUTES = 100
CHUNK = 2**20
_PAX = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
_LONG = {tarfile.GNUTYPE_LONGNAME: b"path", tarfile.GNUTYPE_LONGLINK: b"linkpath"}
_DAMAGE = (tarfile.TarError, ValueError, EOFError, gzip.BadGzipFile, zlib.error)
_RECORD = re.compile(rb"([0-9]{1,7}) ([^=\n]+)=")


def members(archive: bytes, room: int) -> Iterator[tuple[tarfile.TarInfo, Iterator[bytes]]]:
    """Each member, and its content in chunks. `room` bounds the bytes of all extended headers together."""
    try:
        yield from _members(archive, room)
    except _DAMAGE as error:
        raise _unreadable() from error


def _members(archive: bytes, room: int) -> Iterator[tuple[tarfile.TarInfo, Iterator[bytes]]]:
    file = gzip.GzipFile(fileobj=io.BytesIO(archive))
    extended: dict[bytes, bytes] = {}
    while (block := file.read(tarfile.BLOCKSIZE)).strip(b"\0"):
        member = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
        if member.type in _PAX or member.type in _LONG:
            room -= tarfile.BLOCKSIZE + member.size
            if room < 0 or not 0 <= member.size <= CHUNK:
                raise ValueError("its headers are too long")
            data = b"".join(_content(file, member.size))
            found = {_LONG[member.type]: data.rstrip(b"\0")} if member.type in _LONG else _attributes(data)
            extended |= {} if member.type == tarfile.XGLTYPE else found
            continue
        member.name = extended.get(b"path", b"").decode("utf-8", "surrogateescape") or member.name
        member.linkname = extended.get(b"linkpath", b"").decode("utf-8", "surrogateescape") or member.linkname
        member.size = int(extended.get(b"size", member.size)) if member.isreg() else 0
        if member.type == tarfile.GNUTYPE_SPARSE or any(name.startswith(b"GNU.sparse.") for name in extended):
            raise irregular(member.name)
        yield member, (content := _content(file, member.size))
        for _ in content:
            pass
        extended = {}
    if not block:
        raise EOFError


def irregular(name: str) -> BadInput:
    return BadInput(cause=f"{name[:200]!r} is not a regular file, folder or link.", next_step="Leave it out.")


def _content(file: gzip.GzipFile, size: int) -> Iterator[bytes]:
    try:
        for start in range(0, size, CHUNK):
            wanted = min(CHUNK, size - start)
            if len(chunk := file.read(wanted)) < wanted:
                raise EOFError
            yield chunk
        file.read(-size % tarfile.BLOCKSIZE)
    except _DAMAGE as error:
        raise _unreadable() from error


def _attributes(block: bytes) -> dict[bytes, bytes]:
    """The records of a pax header, each `LENGTH NAME=VALUE` and a line feed."""
    found: dict[bytes, bytes] = {}
    at = 0
    for _ in range(MAX_ATTRIBUTES + 1):
        if at == len(block):
            return found
        record = _RECORD.match(block, at)
        if not record or record.end() >= (at := at + int(record[1])) or block[at - 1 : at] != b"\n":
            raise ValueError("a pax header is malformed")
        found[record[2]] = block[record.end() : at - 1]
    raise BadInput(
        cause=f"A file in the archive has more than {MAX_ATTRIBUTES} extended attributes.",
        next_step="Pack it again with `tar --no-xattrs`.",
    )


def _unreadable() -> BadInput:
    return BadInput(
        cause="The archive is not a complete gzipped tar file.", next_step="Make it with `tar czf - -C DIR .`"
    )
