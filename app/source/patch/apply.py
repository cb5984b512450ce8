"""Applies a whole diff to a tree: every file or none."""

from pathlib import Path

from app.errors import BadInput
from app.source.patch.hunks import AlreadyApplied, patched, same_text
from app.source.patch.parse import REGENERATE, FilePatch, parse
from app.source.patch.paths import anchor, inside

_UNFIXED = (
    "A proof starts from the code as it was before the fix. Undo the fix (`git stash`, or `git apply -R` with this "
    "diff), run the proof, then restore it."
)


def apply_diff(tree: Path, diff: str | bytes) -> list[str]:
    """Change `tree` in place and return the paths that changed. A refused diff changes nothing."""
    root = tree.resolve()
    try:
        patches = parse(diff)
        anchor(root, patches)
        changes = _Changes(root)
        present = [patch for patch in patches if not changes.take(patch)]
        if present:
            raise _already_applied(present, patches)
        return changes.write()
    except (OSError, UnicodeError) as error:
        problem = error.strerror if isinstance(error, OSError) else "it holds text that its files can't encode"
        raise BadInput(cause=f"The diff could not be applied: {problem}.", next_step=REGENERATE) from error


def _already_applied(present: list[FilePatch], patches: list[FilePatch]) -> BadInput:
    if all(patch.new is None for patch in present):
        return BadInput(
            cause=f"The diff deletes {present[0].old}, which is not in the folder: it may be already applied.",
            next_step=_UNFIXED,
        )
    if len(present) == len([patch for patch in patches if patch in present or patch.hunks]):
        return BadInput(cause="The diff is already applied to this folder.", next_step=_UNFIXED)
    names = ", ".join(str(patch.new or patch.old) for patch in present[:5])
    return BadInput(cause=f"The diff is partly applied: it is already applied to {names}.", next_step=_UNFIXED)


class _Changes:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.contents: dict[Path, bytes | None] = {}
        self.executable: dict[Path, bool] = {}

    def read(self, name: str) -> bytes | None:
        path = inside(self.root, name)
        return self.contents[path] if path in self.contents else _on_disk(path)

    def take(self, patch: FilePatch) -> bool:
        """Stage one file's patch. False if the tree already has it."""
        try:
            if patch.old is None or self.is_unmarked_creation(patch):
                self.create(str(patch.new), patch)
            elif patch.new is None:
                self.delete(patch.old, patch)
            else:
                self.change(patch.old, patch.new, patch)
        except AlreadyApplied:
            return False
        if patch.new and patch.mode:
            self.executable[inside(self.root, patch.new)] = patch.mode == "100755"
        return True

    def is_unmarked_creation(self, patch: FilePatch) -> bool:
        only_adds = len(patch.hunks) == 1 and not patch.hunks[0].old and not patch.hunks[0].start
        return only_adds and patch.old == patch.new and self.read(str(patch.old)) is None

    def create(self, name: str, patch: FilePatch) -> None:
        content, existing = patched(name, b"", FilePatch(None, name, patch.hunks)), self.read(name)
        if existing is not None and same_text(existing, content):
            raise AlreadyApplied
        if existing:
            raise BadInput(cause=f"The diff creates {name}, which exists with other content.", next_step=REGENERATE)
        self.contents[inside(self.root, name)] = content

    def delete(self, name: str, patch: FilePatch) -> None:
        existing = self.read(name)
        if existing is None:
            raise AlreadyApplied
        if patch.hunks and not same_text(patched(name, existing, patch), b""):
            raise BadInput(
                cause=f"The diff deletes {name}, which has lines that it doesn't list.", next_step=REGENERATE
            )
        self.contents[inside(self.root, name)] = None

    def change(self, old: str, new: str, patch: FilePatch) -> None:
        source, target = inside(self.root, old), inside(self.root, new)
        existing = (_on_disk(source) if patch.copied else None) or self.read(old)
        if old != new and self.read(new) is not None:
            if existing is None or patch.copied:
                raise AlreadyApplied
            raise BadInput(cause=f"The diff renames {old} to {new}, which exists.", next_step=REGENERATE)
        if existing is None:
            raise BadInput(
                cause=f"The diff does not apply: it changes {old}, which is not in the folder.",
                next_step="Check that the folder is the one that the diff was made in.",
            )
        if old == new and not patch.hunks and not patch.mode:
            raise BadInput(cause=f"The diff names {old} but has no hunk for it.", next_step=REGENERATE)
        content = patched(old, existing, patch)
        if old != new and source.is_file():
            self.executable[target] = bool(source.stat().st_mode & 0o100)
        if patch.moved:
            self.contents[source] = None
        self.contents[target] = content

    def write(self) -> list[str]:
        changed = {
            path: content
            for path, content in self.contents.items()
            if content != _on_disk(path) or path in self.executable
        }
        if not changed:
            raise BadInput(cause="The diff changes nothing.", next_step=REGENERATE)
        for path, content in changed.items():
            if content is not None:
                self.require_room(path)
        for path in (path for path, content in changed.items() if content is None):
            path.unlink(missing_ok=True)
            for folder in path.parents:
                if folder == self.root or not folder.is_dir() or any(folder.iterdir()):
                    break
                folder.rmdir()
        for path, content in changed.items():
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                if path in self.executable:
                    path.chmod(0o755 if self.executable[path] else 0o644)
        return sorted(path.relative_to(self.root).as_posix() for path in changed)

    def require_room(self, path: Path) -> None:
        def stays(other: Path) -> bool:
            return self.contents[other] is not None if other in self.contents else other.is_file()

        if any(map(stays, path.parents)) or (path.is_dir() and any(map(stays, path.rglob("*")))):
            name = path.relative_to(self.root)
            raise BadInput(cause=f"The diff writes {name}, but a file or folder is in the way.", next_step=REGENERATE)


def _on_disk(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
