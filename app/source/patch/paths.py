"""Maps a diff's file names onto a tree."""

import os
import re
from pathlib import Path, PurePosixPath

from app.errors import BadInput
from app.source.patch.parse import FilePatch

_RELATIVE = "Name files relative to the app's folder, and leave out changes to anything else."


def anchor(root: Path, patches: list[FilePatch]) -> None:
    """Rewrite the patches' names to be relative to `root`, wherever the diff was made."""
    for patch in patches:
        _settle_names(root, patch)
    sources = [patch.old for patch in patches if patch.old]
    if not sources or any(_holds(root, patch) for patch in patches if patch.old):
        return
    if prefix := _prefix_above(root, patches):
        for patch in patches:
            patch.old, patch.new = _below(prefix, patch.old), _below(prefix, patch.new)
    elif folder := _folder_below(root, sources):
        for patch in patches:
            patch.old, patch.new = patch.old and f"{folder}/{patch.old}", patch.new and f"{folder}/{patch.new}"


def inside(root: Path, name: str) -> Path:
    path = Path(os.path.realpath(root / name))
    if not path.is_relative_to(root):
        raise _outside(f"{name} (through a link)")
    if (root / name).is_symlink():
        raise BadInput(
            cause=f"The diff changes {name}, which is a link.", next_step="Change the file that it leads to."
        )
    return path


def _settle_names(root: Path, patch: FilePatch) -> None:
    if patch.old and patch.new and patch.old != patch.new and not (patch.moved or patch.copied):
        # `diff -u app.py.orig app.py` and `diff -ru old new` name one file twice.
        only_old = _is_file(root, patch.old) and not _is_file(root, patch.new)
        patch.old = patch.new = patch.old if only_old else patch.new
    patch.old, patch.new = (None if name is None else _checked(name) for name in (patch.old, patch.new))
    if patch.old is None and patch.new is None:
        raise BadInput(cause="The diff both creates and deletes one file.", next_step=_RELATIVE)


def _checked(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/|~/", name):
        raise _outside(name)
    if not path.parts or "\0" in name or len(name) > 1024 or any(len(os.fsencode(part)) > 255 for part in path.parts):
        raise BadInput(cause=f"The diff has an unusable file name, {name[:100]!r}.", next_step=_RELATIVE)
    if ".git" in (part.lower() for part in path.parts):
        raise BadInput(cause=f"The diff changes {name}, which is git's own.", next_step=_RELATIVE)
    return path.as_posix()


def _is_file(root: Path, name: str | None) -> bool:
    return name is not None and not os.path.isabs(name) and ".." not in name.split("/") and os.path.isfile(root / name)


def _holds(root: Path, patch: FilePatch, prefix: str = "") -> bool:
    names = (patch.old, patch.new if patch.moved else None)
    return any(name and name.startswith(prefix) and _is_file(root, name.removeprefix(prefix)) for name in names)


def _prefix_above(root: Path, patches: list[FilePatch]) -> str | None:
    """The leading folders, such as `services/billing/`, under which most of the changed files are the tree's."""
    changed = [patch for patch in patches if patch.old]
    names = [str(patch.old) for patch in changed]
    prefixes = {name[: slash.end()] for name in names for slash in re.finditer("/", name)}
    scores = {prefix: sum(_holds(root, patch, prefix) for patch in changed) for prefix in sorted(prefixes, key=len)}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] else None


def _below(prefix: str, name: str | None) -> str | None:
    if name is None:
        return None
    # In `diff -ruN old new`, a deleted file has only the old side's first folder.
    first, _, rest = prefix.partition("/")
    other, _, tail = name.partition("/")
    sides = {"old", "new", "orig", "original", "before", "after", "fixed", "a", "b"}
    if (other == first or {first, other} <= sides or other == f"{first}.orig") and tail.startswith(rest):
        return tail.removeprefix(rest)
    raise _outside(name)


def _folder_below(root: Path, sources: list[str]) -> str | None:
    """The one folder of the tree in which the diff was made."""
    folders = [
        Path(folder).relative_to(root).as_posix()
        for folder, _, _ in os.walk(root)
        if all(_is_file(Path(folder), name) for name in sources)
    ]
    if len(folders) > 1:
        raise BadInput(
            cause=f"The diff's {sources[0]} could be the one in {' or in '.join(sorted(folders)[:4])}.",
            next_step=_RELATIVE,
        )
    return folders[0] if folders else None


def _outside(name: str) -> BadInput:
    return BadInput(cause=f"The diff reaches outside the app's folder: {name}.", next_step=_RELATIVE)
