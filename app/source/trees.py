"""The one walk over a user's project, and the private copies and hashes that come of it."""

import contextlib
import hashlib
import itertools
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from app.errors import BadInput
from app.text import decode

MAX_FILES = 50_000
MAX_FILE_BYTES = 64 * 2**20
MAX_TREE_BYTES = 512 * 2**20
MAX_IGNORED_BYTES = 8 * 2**20
MAX_IGNORED_FILES = 2000

PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".bmp", ".tif", ".tiff", ".heic", ".psd")
RECORDINGS = (".mp4", ".mov", ".webm", ".mkv", ".avi", ".m4v", ".mp3", ".wav", ".ogg", ".flac", ".m4a", ".aac")
_BULK = (
    *(".sql", ".dump", ".bak", ".backup", ".bson", ".rdb", ".log", ".csv", ".parquet", ".pdf", ".glb", ".fbx"),
    *(".zip", ".gz", ".tgz", ".tar", ".xz", ".bz2", ".zst", ".7z", ".rar", ".apk", ".aab", ".ipa", ".dmg", ".exe"),
)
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


def walk(root: Path, enter: Callable[[os.DirEntry[str]], bool] = lambda folder: True) -> Iterator[os.DirEntry[str]]:
    """A project's own files, folders and links in a fixed order, parents first. Follows no link.

    What git ignores counts while it is small, as an app may need its `.env` or a generated client to run.
    """
    return _walk(str(root), enter, ())


def is_ballast(name: str) -> bool:
    """Media, dumps and archives. They count against no limit."""
    return name.lower().endswith((*PICTURES, *RECORDINGS, *_BULK))


def _walk(
    folder: str, enter: Callable[[os.DirEntry[str]], bool], rules: Sequence[tuple[str, GitIgnoreSpec]] | None
) -> Iterator[os.DirEntry[str]]:
    """With None for `rules`, nothing is ignored."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name == ".gitignore" and rules is not None and entry.is_file(follow_symlinks=False):
            rules = [(folder, _ignore_rules(entry.path)), *rules]
    for entry in entries:
        if entry.name in _LEFT_OUT or entry.name.startswith("._"):
            continue
        if entry.is_dir(follow_symlinks=False):
            if enter(entry) and not _is_environment(entry.path):
                yield entry
                if not _is_ignored(f"{entry.path}/", rules):
                    yield from _walk(entry.path, enter, rules)
                elif _is_small(within := list(itertools.islice(_walk(entry.path, enter, None), MAX_IGNORED_FILES + 1))):
                    yield from within
        elif entry.is_symlink():
            yield entry
        elif entry.is_file():
            size = entry.stat().st_size
            too_large = size > MAX_FILE_BYTES and is_ballast(entry.name)
            if not (too_large or (size > MAX_IGNORED_BYTES and _is_ignored(entry.path, rules))):
                yield entry


def _ignore_rules(path: str) -> GitIgnoreSpec:
    with open(path, "rb") as file:
        lines = decode(file.read(2**16)).splitlines()
    rules = GitIgnoreSpec([])
    # Git passes over a line that is no pattern. One with many stars could take for ever to match.
    for line in (line for line in lines if line.count("*") <= 5):
        with contextlib.suppress(ValueError, re.error):
            rules += GitIgnoreSpec.from_lines([line])
    return rules


def _is_ignored(path: str, rules: Sequence[tuple[str, GitIgnoreSpec]] | None) -> bool:
    """The nearest .gitignore that has a say decides."""
    answers = (spec.check_file(path[len(folder) + 1 :]).include for folder, spec in rules or ())
    return next((answer for answer in answers if answer is not None), False)


def _is_small(entries: Sequence[os.DirEntry[str]]) -> bool:
    size = sum(entry.stat(follow_symlinks=False).st_size for entry in entries if not entry.is_dir())
    return len(entries) <= MAX_IGNORED_FILES and size <= MAX_IGNORED_BYTES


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
    total = count = 0
    for entry in walk(root, lambda folder: Path(folder.path) != skip):
        entries.append(entry)
        if is_ballast(entry.name) and entry.is_file():
            continue
        count += 1
        size = entry.stat(follow_symlinks=False).st_size
        total += size
        if size > MAX_FILE_BYTES:
            name = os.path.relpath(entry.path, root)
            raise BadInput(
                cause=f"{name} is over the {MAX_FILE_BYTES >> 20} MiB limit for a file.", next_step=_NARROW_IT
            )
        if total > MAX_TREE_BYTES:
            raise BadInput(cause=f"The project is over the {MAX_TREE_BYTES >> 20} MiB limit.", next_step=_NARROW_IT)
        if count > MAX_FILES:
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
