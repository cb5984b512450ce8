import os

import pytest

from app.errors import BadInput
from app.source import trees
from app.source.trees import copy_tree, tree_sha256
from workers.runtime.fileset import FileSet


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


def test_media_dumps_and_what_git_ignores_count_against_no_limit(tmp_path, monkeypatch):
    root = tmp_path / "project"
    sizes = {"app.py": 1, ".env": 1, "generated/client.js": 1, "data.db": 9, "uploads/a.bin": 5, "uploads/b.bin": 5}
    for name, megabytes in {**sizes, "dump.sql": 80, "public/hero.jpg": 30, "web/kept.db": 9}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
        os.truncate(root / name, megabytes * 2**20)
    (root / ".gitignore").write_text(".env\r\n*.db\r\n/uploads/\r\ngenerated\r\n!\r\n")
    (root / "web/.gitignore").write_text("!kept.db")
    monkeypatch.setattr(trees, "MAX_TREE_BYTES", 13 * 2**20)

    copy_tree(root, copy := tmp_path / "copy")

    names = {path.relative_to(copy).as_posix() for path in copy.rglob("*.*") if path.name != ".gitignore"}
    assert names == {"app.py", ".env", "generated/client.js", "public/hero.jpg", "web/kept.db"}
    assert tree_sha256(copy) == tree_sha256(root)
    assert FileSet.read(root).files["public/hero.jpg"].size < 100
