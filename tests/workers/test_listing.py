"""A watched tree lists as a walked one does, whatever is done to it."""

import functools
import os
import random
import shutil

import pytest

from workers.inside.supervisor import listing


def signatures(found):
    return {path: (status.st_ino, status.st_size, status.st_mode) for path, status in found.items()}


def grown(root):
    for n in range(30):
        (root / f"a{n % 3}/b{n % 4}").mkdir(parents=True, exist_ok=True)
        (root / f"a{n % 3}/b{n % 4}/file{n}.py").write_text("x")
    return {str(path) for path in root.rglob("*.py")}


def disturb(root, rng, step):
    folders = sorted(path for path in root.rglob("*") if path.is_dir())
    files = sorted(path for path in root.rglob("*") if path.is_file())
    folder, file = rng.choice(folders), rng.choice(files)

    def swap():
        folder.rename(root / f"moved{step}")
        shutil.copytree(root / f"moved{step}", folder)

    rng.choice(
        [
            lambda: file.write_text("x" * (step + 2)),
            lambda: file.chmod(0o600 + step % 8),
            lambda: file.rename(folder / f"renamed{step}"),
            lambda: (folder / f"new{step}").write_text("x"),
            (folder / f"folder{step}").mkdir,
            file.unlink,
            swap,
        ]
    )()


@pytest.mark.parametrize("seed", range(20))
def test_no_change_is_missed(seed, tmp_path):
    watcher, rng = listing.Watcher((), grown(tmp_path)), random.Random(seed)
    for step in range(20):
        walked = listing.walk([str(tmp_path)], functools.partial(listing.listed, ()))
        assert signatures(watcher.walk([str(tmp_path)])) == signatures(walked)
        disturb(tmp_path, rng, step)


def test_only_a_folder_that_changed_is_listed_again(tmp_path, monkeypatch):
    watcher = listing.Watcher((), grown(tmp_path))
    watcher.walk([str(tmp_path)])
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    (tmp_path / "a0/b0/file0.py").write_text("changed")
    watcher.walk([str(tmp_path)])

    assert listed == [str(tmp_path / "a0/b0")]
