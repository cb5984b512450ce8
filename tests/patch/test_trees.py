import os

import pytest

from app.errors import BadInput
from app.source import trees
from app.source.trees import copy_tree, tree_sha256


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "project"
    for name in ("app.py", ".env", "env/settings.py", ".git/HEAD", "web/node_modules/x.js", "py/pyvenv.cfg"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    (tmp_path / "private").write_text("private")
    (root / "leak").symlink_to("../private")
    (root / "alias").symlink_to(root / "app.py")
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "pipe")
    return root


def test_a_copy_holds_only_the_project(project, tmp_path):
    copy = tmp_path / "copy"
    copy_tree(project, copy)
    names = {path.relative_to(copy).as_posix() for path in copy.rglob("*") if not path.is_dir()}
    assert names == {"app.py", ".env", "env/settings.py", "alias"}
    assert (copy / "alias").resolve() == copy / "app.py"
    assert tree_sha256(copy) == tree_sha256(project)


def test_the_hash_follows_names_and_contents(project):
    hashes = {tree_sha256(project)}
    (project / ".env").write_text("changed")
    hashes.add(tree_sha256(project))
    (project / ".env").rename(project / ".env.local")
    hashes.add(tree_sha256(project))
    assert len(hashes) == 3


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MAX_FILES", "more than 2 files"), ("MAX_FILE_BYTES", "for a file"), ("MAX_TREE_BYTES", "project is")],
)
def test_limits_are_refused_before_copying(project, tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(trees, limit, 2)
    with pytest.raises(BadInput, match=cause):
        copy_tree(project, tmp_path / "copy")
    assert not list((tmp_path / "copy").iterdir())


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(BadInput, match="nowhere does not exist"):
        copy_tree(tmp_path / "nowhere", tmp_path / "copy")
