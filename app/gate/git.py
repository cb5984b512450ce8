"""A folder as it was at a git ref and as it is now. Nothing in the repository is written to."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PurePosixPath

from app.errors import BadInput
from app.gate.decision import TRAILER
from app.source.patch import MAX_DIFF_BYTES

_SUBMODULE = b"160000"
_MIGRATIONS = "supabase/migrations/"
_FETCH_IT = "Name a branch, tag or commit. In CI, fetch the history first (fetch-depth: 0)."


@dataclass(frozen=True)
class TwoTrees:
    before: Path
    after: Path
    diff: bytes
    commit: str
    files: list[str]
    """Changed and still there, relative to the repository's root."""
    folder: str
    """From that root, with a closing slash."""
    accepted: list[str]
    """The ids that trailers of the branch's commits name."""
    made: date
    """When HEAD was committed."""


@contextmanager
def change_since(path: Path, base: str) -> Iterator[TwoTrees]:
    """From where HEAD left `base`, to the work tree, new files included. Ignored files are in neither."""
    if not path.is_dir():
        raise BadInput(cause=f"{path} is not a folder.", next_step="Give the folder that holds the app.")
    git = _Git(path)
    outside = BadInput(cause=f"{path} is not in a git repository.", next_step="Run this in one, or pass a diff.")
    root = Path(git.text("rev-parse", "--show-toplevel", failure=outside))
    prefix = git.text("rev-parse", "--show-prefix")
    objects = (path / git.text("rev-parse", "--git-path", "objects")).resolve()
    commit = _fork_point(git, base)
    absent = BadInput(cause=f"{prefix} does not exist at {base}.", next_step="Name a ref that has the app.")
    old = git.text("rev-parse", "--verify", f"{commit}:{prefix}", failure=absent)
    with tempfile.TemporaryDirectory(prefix="twinproof-git-") as temporary:
        folder = Path(temporary)
        (folder / "objects").mkdir()
        scratch = _Git(
            root,
            GIT_INDEX_FILE=str(folder / "index"),
            GIT_OBJECT_DIRECTORY=str(folder / "objects"),
            GIT_ALTERNATE_OBJECT_DIRECTORIES='"' + re.sub(r'(["\\])', r"\\\1", str(objects)) + '"',
        )
        scratch.run("read-tree", "HEAD")
        beside = _migrations_beside(scratch, prefix)
        scratch.run("add", "--all", "--", prefix or ".", *filter(None, [beside]))
        new = _present_part(scratch, prefix)
        if beside:
            new = _with_migrations(scratch, new, scratch.text("write-tree", "--missing-ok"), beside)
            old = _with_migrations(scratch, old, commit, beside)
        scratch.run("read-tree", old)
        old = _present_part(scratch, "")
        for name, tree in (("before", old), ("after", new)):
            (folder / name).mkdir()
            scratch.run("read-tree", tree)
            scratch.run(f"--work-tree={folder / name}", "checkout-index", "--all")
        diff = scratch.run("diff-tree", "-r", "-p", "--full-index", "--no-ext-diff", "--no-textconv", old, new)
        if len(diff) > MAX_DIFF_BYTES:
            cause = f"The diff since {base} is over the {MAX_DIFF_BYTES >> 20} MiB limit."
            raise BadInput(cause=cause, next_step="Narrow --path, or have git ignore generated files.")
        names = scratch.run("diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", old, new).split(b"\0")
        changed = [name.decode(errors="replace") for name in names if name]
        above = beside.removesuffix(_MIGRATIONS)
        files = [(above if beside and name.startswith(_MIGRATIONS) else prefix) + name for name in changed]
        trailers = git.text("log", f"--format=%(trailers:key={TRAILER},valueonly)", f"{commit}..HEAD")
        accepted = re.findall(r"[0-9a-f]+", trailers.lower())
        made = date.fromisoformat(git.text("log", "-1", "--no-show-signature", "--format=%cs"))
        yield TwoTrees(folder / "before", folder / "after", diff, commit, files, prefix, accepted, made)


def _migrations_beside(git: "_Git", prefix: str) -> str:
    """A Supabase project's folder, where that is in one above the app's. Empty if there is none."""
    if not prefix or (git.folder / prefix / _MIGRATIONS).exists():
        return ""
    folders = (f"{parent}/{_MIGRATIONS}".removeprefix("./") for parent in PurePosixPath(prefix).parents)
    found = next((each for each in folders if git.run("ls-files", "--", each)), "")
    lists = (git.folder / prefix / name for name in ("package.json", "requirements.txt", "pyproject.toml"))
    return found if any(file.is_file() and b"supabase" in file.read_bytes() for file in lists) else ""


def _with_migrations(git: "_Git", tree: str, whole: str, folder: str) -> str:
    git.run("read-tree", tree)
    if git.run("ls-tree", whole, "--", folder) and not git.run("ls-files", "--", _MIGRATIONS):
        git.run("read-tree", f"--prefix={_MIGRATIONS}", f"{whole}:{folder}")
    return git.text("write-tree", "--missing-ok")


def _present_part(git: "_Git", prefix: str) -> str:
    """The index as a tree, less the files whose content a sparse or partial clone doesn't hold."""
    entries = [entry.split(b"\t", 1) for entry in git.run("ls-files", "--stage", "-z").split(b"\0") if entry]
    files = [(fields.split()[1], name) for fields, name in entries if not fields.startswith(_SUBMODULE)]
    answers = git.run("cat-file", "--batch-check", given=b"".join(blob + b"\n" for blob, _ in files)).splitlines()
    missing = [name for (_, name), answer in zip(files, answers, strict=True) if answer.endswith(b" missing")]
    git.run("update-index", "--force-remove", "-z", "--stdin", given=b"".join(name + b"\0" for name in missing))
    return git.text("write-tree", f"--prefix={prefix}")


def _fork_point(git: "_Git", base: str) -> str:
    unknown = BadInput(cause=f"git knows no commit {base[:100]!r}.", next_step=_FETCH_IT)
    if "\0" in base:
        raise unknown
    commit = git.text("rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}", failure=unknown)
    unrelated = BadInput(cause=f"HEAD and {base[:100]} share no history here.", next_step=_FETCH_IT)
    return git.text("merge-base", commit, "HEAD", failure=unrelated)


class _Git:
    def __init__(self, folder: Path, **variables: str) -> None:
        self.folder = folder
        # A git hook sets these for its own repository and index.
        inherited = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"}
        self.env = {name: value for name, value in os.environ.items() if name not in inherited} | variables

    def run(self, *arguments: str, failure: BadInput | None = None, given: bytes = b"") -> bytes:
        quiet = ("core.fsmonitor=false", "core.splitIndex=false", "core.safecrlf=false", f"core.hooksPath={os.devnull}")
        command = ["git", "--literal-pathspecs", *(word for setting in quiet for word in ("-c", setting)), *arguments]
        try:
            done = subprocess.run(command, cwd=self.folder, env=self.env, input=given, capture_output=True)
        except FileNotFoundError:
            raise BadInput(cause="git is not installed.", next_step="Install it, or pass a diff.") from None
        if done.returncode == 0:
            return done.stdout
        said = done.stderr.decode(errors="replace").strip()[:300]
        if failure and "dubious ownership" not in said:
            raise failure
        raise BadInput(cause=f"git failed: {said}", next_step="Check the repository with `git status`.")

    def text(self, *arguments: str, failure: BadInput | None = None) -> str:
        return os.fsdecode(self.run(*arguments, failure=failure)).removesuffix("\n")
