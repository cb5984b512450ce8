"""Private copies of a user's project, and their hashes."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from app.errors import BadInput

MAX_FILES = 50_000
MAX_FILE_BYTES = 64 * 2**20
MAX_TREE_BYTES = 512 * 2**20

_LEFT_OUT = frozenset(
    {
        *(".git", ".hg", ".svn", ".jj", ".DS_Store", ".idea", ".terraform"),
        *("node_modules", ".pnpm-store", ".npm", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".cache"),
        *(".venv", "__pycache__", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"),
    }
)
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_NARROW_IT = "Point --path at the app's own folder, or move large data out of it."


def copy_tree(source: Path, target: Path) -> None:
    """Copy a project without its history, dependencies and caches. Links that lead outside it are left out."""
    root = _project_folder(source)
    target.mkdir(parents=True, exist_ok=True)
    try:
        for entry in _within_limits(root, skip=target.resolve()):
            _copy_entry(entry, root, target / os.path.relpath(entry.path, root))
    except OSError as error:
        raise BadInput(
            cause=f"{error.filename or source} could not be copied: {error.strerror}.",
            next_step="Check its permissions and the free disk space.",
        ) from error


def tree_sha256(tree: Path) -> str:
    """A hash of the names, contents and links that `copy_tree` keeps. Times, modes and empty folders don't count."""
    root = _project_folder(tree)
    digest = hashlib.sha256()
    for entry in walk(root):
        name = os.fsencode(Path(entry.path).relative_to(root).as_posix())
        if entry.is_symlink():
            if (link := inner_link(Path(entry.path), root)) is not None:
                digest.update(b"link\0" + name + b"\0" + os.fsencode(link) + b"\0")
        elif entry.is_file():
            with open(entry.path, "rb") as file:
                digest.update(b"file\0" + name + b"\0" + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def walk(folder: Path | str, skip: Path | None = None) -> Iterator[os.DirEntry[str]]:
    """A project's own files, folders and links in a fixed order, parents first. Follows no link."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name in _LEFT_OUT or entry.name.startswith("._"):
            continue
        if entry.is_dir(follow_symlinks=False):
            if Path(entry.path) != skip and not _is_environment(entry.path):
                yield entry
                yield from walk(entry.path, skip)
        elif entry.is_symlink() or entry.is_file():
            yield entry


def inner_link(link: Path, root: Path) -> str | None:
    """Where a link finally leads, relative to its own folder, or None if that is outside `root`."""
    destination = Path(os.path.realpath(link))
    if not destination.is_relative_to(root) or not destination.exists():
        return None
    return os.path.relpath(destination, link.parent)


def _is_environment(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, mark)) for mark in _ENVIRONMENT_MARKS)


def _project_folder(path: Path) -> Path:
    if not path.is_dir():
        problem = "is a file, not a folder" if path.exists() else "does not exist"
        raise BadInput(cause=f"{path} {problem}.", next_step="Give the folder that holds the app.")
    return path.resolve()


def _within_limits(root: Path, skip: Path) -> list[os.DirEntry[str]]:
    entries: list[os.DirEntry[str]] = []
    total = 0
    for entry in walk(root, skip):
        entries.append(entry)
        size = entry.stat(follow_symlinks=False).st_size
        total += size
        if size > MAX_FILE_BYTES:
            name = os.path.relpath(entry.path, root)
            raise BadInput(
                cause=f"{name} is over the {MAX_FILE_BYTES >> 20} MiB limit for a file.", next_step=_NARROW_IT
            )
        if total > MAX_TREE_BYTES:
            raise BadInput(cause=f"The project is over the {MAX_TREE_BYTES >> 20} MiB limit.", next_step=_NARROW_IT)
        if len(entries) > MAX_FILES:
            raise BadInput(cause=f"The project has more than {MAX_FILES:,} files and folders.", next_step=_NARROW_IT)
    return entries


def _copy_entry(entry: os.DirEntry[str], root: Path, destination: Path) -> None:
    if entry.is_symlink():
        if (link := inner_link(Path(entry.path), root)) is not None:
            destination.symlink_to(link)
    elif entry.is_dir():
        destination.mkdir(exist_ok=True)
    else:
        shutil.copyfile(entry.path, destination)
        destination.chmod(0o755 if entry.stat().st_mode & stat.S_IXUSR else 0o644)
