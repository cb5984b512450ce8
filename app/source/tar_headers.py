"""Keeps from tarfile the headers over which it takes unbounded time: before Python 3.11.10, even one long number."""

import re
import tarfile
from typing import Any

from app.errors import BadInput

MAX_ATTRIBUTES = 100


class GuardedMember(tarfile.TarInfo):
    """Sets `at_attributes` on the archive's file, which then has to pass its next read to `check_attributes`."""

    def _proc_member(self, archive: Any) -> Any:
        if self.type == tarfile.GNUTYPE_SPARSE:
            raise irregular(self.name)
        if len(archive.pax_headers) > MAX_ATTRIBUTES:
            raise _too_many_attributes()
        archive.fileobj.at_attributes = self.type in (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
        return super()._proc_member(archive)  # type: ignore[misc]


def check_attributes(block: bytes) -> None:
    """The records of a pax header, each `LENGTH NAME=VALUE` and a line feed."""
    if re.search(rb"(?<![0-9])[0-9]{256}", block):
        raise ValueError("a pax header is malformed")
    for _ in range(MAX_ATTRIBUTES + 1):
        if not block.strip(b"\0"):
            return
        record = re.match(rb"([0-9]{1,7}) ([^=\n]+)=", block)
        if not record or record.end() >= (length := int(record[1])) or block[length - 1 : length] != b"\n":
            raise ValueError("a pax header is malformed")
        if record[2].startswith(b"GNU.sparse."):
            raise irregular("A sparse file")
        block = block[length:]
    raise _too_many_attributes()


def irregular(name: str) -> BadInput:
    return BadInput(cause=f"{name} is not a regular file, folder or link.", next_step="Leave it out.")


def _too_many_attributes() -> BadInput:
    return BadInput(
        cause=f"A file in the archive has more than {MAX_ATTRIBUTES} extended attributes.",
        next_step="Pack it again with `tar --no-xattrs`.",
    )
