"""A folder as an upload, without what a proof doesn't need and a server shouldn't see."""

import io
import os
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

from app.errors import BadInput
from app.source import archives, trees

_INSTRUCTIONS = (
    r"claude(\.local)?\.md|agents?\.md|gemini\.md|copilot-instructions\.md|\.(claude|cursor|windsurf|codex|gemini)"
    r"|\.(cursor|windsurf|cline|aider)rules|\.aider.*|\.?mcp\.json"
)
_CREDENTIALS = (
    r"\.env(\..*)?|.*\.env|\.envrc|\.dev\.vars|\.?(secrets?|credentials)(\..*)?|.*\.secrets\..*|service.?account.*\.json"
    r"|id_(rsa|dsa|ecdsa|ed25519).*|.*\.(pem|key|p12|pfx|jks|keystore|ppk|kdbx|asc|gpg|tfvars|tfstate(\..*)?)"
    r"|\.(npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials|aws|ssh|gnupg|docker|kube)"
)
_PRIVATE = re.compile(f"{_INSTRUCTIONS}|{_CREDENTIALS}", re.IGNORECASE)
# An app may not start without these. Like every file, they are still searched for live keys.
_NEEDED = re.compile(r"\.env\.(example|sample|template)|(secrets?|credentials)\.(py|[cm]?[jt]sx?)", re.IGNORECASE)
_BUILD_OUTPUT = frozenset({"dist", "build", "out", "coverage", "htmlcov", ".output", ".vercel"})
_PROJECT_MARKS = ("package.json", "pyproject.toml", "setup.py", "requirements.txt")


def project_folder(path: str) -> Path:
    """Editors start a server in `/` or the home folder when no project is open, and neither is an app."""
    try:
        folder = Path(os.path.expanduser(path or ".")).resolve()
        is_folder = folder.is_dir()
    except (OSError, ValueError):
        is_folder = False
    if not is_folder:
        raise BadInput(cause=f"{path[:200]!r} is not a folder.", next_step="Give the app's folder as `path`.")
    if Path.home().resolve().is_relative_to(folder):
        raise BadInput(cause=f"{folder} is not a project's folder.", next_step="Give the app's folder as `path`.")
    return folder


def pack_folder(root: Path) -> bytes:
    """Reads the archive back, and refuses it if a file holds a live-looking secret."""
    buffer = io.BytesIO()
    try:
        with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=3) as archive:
            for path in _kept(root):
                _add(archive, path, root)
                if buffer.tell() > archives.MAX_PACKED_BYTES:
                    break
    except OSError as error:
        raise BadInput(
            cause=f"{error.filename} can't be read: {error.strerror}.", next_step="Check its permissions."
        ) from error
    archives.inspect(buffer.getvalue())
    return buffer.getvalue()


def _kept(root: Path) -> Iterator[Path]:
    left_out: set[Path] = set()
    for entry in trees.walk(root):
        path = Path(entry.path)
        if path.parent in left_out or is_private(path.name) or _is_build_output(path, root):
            left_out.add(path)
        elif not entry.is_dir(follow_symlinks=False):
            yield path


def without_private(files: dict[str, str | None]) -> dict[str, str | None]:
    return {name: text for name, text in files.items() if not any(map(is_private, re.split(r"[/\\]", name)))}


def is_private(name: str) -> bool:
    return bool(_PRIVATE.fullmatch(name) and not _NEEDED.fullmatch(name))


def _is_build_output(path: Path, root: Path) -> bool:
    """Only at the top of a project: `src/build` may well be source."""
    if path.name not in _BUILD_OUTPUT or not path.is_dir():
        return False
    return path.parent == root or any((path.parent / mark).exists() for mark in _PROJECT_MARKS)


def _add(archive: tarfile.TarFile, path: Path, root: Path) -> None:
    member = tarfile.TarInfo(path.relative_to(root).as_posix())
    if path.is_symlink():
        if (destination := trees.inner_link(path, root)) is not None:
            member.type, member.linkname = tarfile.SYMTYPE, destination
            archive.addfile(member)
        return
    status = path.stat()
    member.size, member.mode = status.st_size, status.st_mode & 0o777
    with path.open("rb") as file:
        archive.addfile(member, file)
