"""Limits on files. Each is nonsense or cut short, so a parser that went on would say something else."""

import gzip
import json
import os
import tarfile

import pytest

from app.errors import BadInput
from app.openapi import compile_spec
from app.openapi.schemas import Schemas
from app.proof.manifest import parse_manifest
from app.proof.ports import CannotRun, Launch
from app.runs import specs
from app.source import archives, trees
from app.source.files import Source
from app.source.patch import apply_diff
from tests.limits.table import limit, lower
from tests.repair.support import inspected
from tests.workers.support import write_tree
from workers.runtime.fileset import FileSet
from workers.runtime.project import detect

FLASK = "from flask import Flask\napp = Flask(__name__)\n"


def sparse(folder, *sizes):
    folder.mkdir()
    for number, size in enumerate(sizes):
        (folder / str(number)).touch()
        os.truncate(folder / str(number), size)
    return folder


def headers_only(*members):
    """An archive that is cut off before the content of its last member."""
    blocks = []
    for name, size in members:
        member = tarfile.TarInfo(name)
        member.size = size
        blocks.append(member.tobuf())
    return gzip.compress(b"".join(blocks), 1)


def test_a_diff(tmp_path):
    with pytest.raises(BadInput, match="diff is over the 8 MiB limit"):
        apply_diff(tmp_path, "@" * (limit("app.source.patch.parse.MAX_DIFF_BYTES") + 1))


def test_a_project_is_refused_before_a_file_is_copied(tmp_path, monkeypatch):
    file, whole = limit("app.source.trees.MAX_FILE_BYTES"), limit("app.source.trees.MAX_TREE_BYTES")
    lower(monkeypatch, "app.source.trees.MAX_FILES", 20)
    projects = {"for a file": [1, file + 1], "project is over": [file] * (whole // file) + [1], "20 files": [1] * 21}
    for cause, sizes in projects.items():
        with pytest.raises(BadInput, match=cause):
            trees.copy_tree(sparse(tmp_path / cause, *sizes), tmp_path / "copy")
        assert not list((tmp_path / "copy").iterdir())


def test_files_for_a_container_are_refused_unread(tmp_path, monkeypatch):
    tree = sparse(tmp_path / "app", limit("workers.runtime.fileset.MAX_BYTES") + 1)
    monkeypatch.delattr("pathlib.Path.read_bytes")
    with pytest.raises(BadInput, match="more than 256 MB"):
        FileSet.read(tree)


def test_a_deeper_app_has_to_be_named(tmp_path):
    def tree(depth):
        files = {"package.json": "{}", "server.js": "app.listen(1)"}
        return write_tree(tmp_path / str(depth), {"a/" * depth + name: text for name, text in files.items()})

    depth = limit("workers.runtime.stacks.MAX_DEPTH")
    assert detect(tree(depth)).runtime == detect(tree(depth + 1), Launch("a/" * (depth + 1))).runtime == "node"
    with pytest.raises(BadInput, match="No app was found"):
        detect(tree(depth + 1))


def test_an_upload_is_refused_by_its_headers(monkeypatch):
    with pytest.raises(BadInput, match="archive is over the 40 MiB"):
        archives.inspect(bytes(limit("app.source.archives.MAX_PACKED_BYTES") + 1))
    with pytest.raises(BadInput, match="64 MiB limit for a file"):
        archives.inspect(headers_only(("a", limit("app.source.trees.MAX_FILE_BYTES") + 1)))
    with pytest.raises(BadInput, match="unusable file name"):
        archives.inspect(headers_only(("a/" * (limit("app.source.archives.MAX_NAME_BYTES") // 2) + "a", 1)))
    lower(monkeypatch, "app.source.archives.MAX_EXPANDED_BYTES", 2**20)
    with pytest.raises(BadInput, match="expands to over the 1 MiB"):
        archives.inspect(headers_only(("a", 2**20 + 1)))
    lower(monkeypatch, "app.source.archives.MAX_MEMBERS", 2)
    with pytest.raises(BadInput, match="more than 2 files"):
        archives.inspect(headers_only(("a", 0), ("b", 0), ("c", 1)))


def test_a_files_attributes():
    member = tarfile.TarInfo("a")
    member.pax_headers = {f"a{number}": "" for number in range(limit("app.source.tar_headers.MAX_ATTRIBUTES") + 1)}
    with pytest.raises(BadInput, match="more than 100 extended attributes"):
        archives.inspect(gzip.compress(member.tobuf()[:-512]))


def test_a_toml_key(tmp_path):
    key = "a" + ".a" * limit("workers.runtime.stacks.documents.MAX_KEY_PARTS")
    with pytest.raises(CannotRun, match="a key has more than 64 parts"):
        detect(write_tree(tmp_path, {"app.py": FLASK, "pyproject.toml": f"{key} = nonsense"}))


def test_a_manifests_size_and_levels():
    with pytest.raises(BadInput, match="larger than 256 KiB"):
        parse_manifest(b"`" * (limit("app.proof.manifest.MAX_BYTES") + 1))
    with pytest.raises(BadInput, match="deeper than 32 levels"):
        parse_manifest(b"[" * (limit("app.plain_yaml.MAX_DEPTH") + 1))


STEP = {"request": "GET /"}
CHECK = {"name": "a", "steps": [STEP], "expect": [{"status": 200}]}


@pytest.mark.parametrize(
    ("name", "manifest"),
    [
        ("app.proof.manifest.Manifest.flows", lambda count: {"flows": [{"steps": [STEP]}] * count}),
        ("app.proof.manifest.Manifest.checks", lambda count: {"checks": [CHECK] * count}),
        ("app.proof.manifest.Manifest.known", lambda count: {"known": [{"id": "a", "reason": "Ours."}] * count}),
        ("app.proof.manifest.Flow.steps", lambda count: {"flows": [{"steps": [STEP] * count}]}),
        ("app.proof.manifest.DeclaredCheck.steps", lambda count: {"checks": [CHECK | {"steps": [STEP] * count}]}),
    ],
)
def test_a_manifests_lists(name, manifest):
    parse_manifest(json.dumps(manifest(limit(name))).encode())
    with pytest.raises(BadInput, match=f"at most {limit(name)} items"):
        parse_manifest(json.dumps(manifest(limit(name) + 1)).encode())


def test_a_spec():
    with pytest.raises(BadInput, match="20 MB cap"):
        specs.compile_spec(b"`" * (limit("app.runs.specs.MAX_SPEC_BYTES") + 1))
    with pytest.raises(BadInput, match="deeper than 128 levels"):
        compile_spec(b"[" * (limit("app.openapi.yaml_values.MAX_DEPTH") + 1))


@pytest.mark.parametrize(
    ("name", "thousand"),
    [
        ("app.openapi.yaml_values.MAX_VALUES", ["1"] * 1000),
        ("app.openapi.yaml_values.MAX_ALIASED_CHARACTERS", ["x" * 1000]),
    ],
)
def test_a_specs_aliases_are_counted_and_never_expanded(name, thousand):
    spec = f"a: &a [{','.join(thousand)}]\nb: &b [{'*a,' * 1000}]\nc: [{'*b,' * (limit(name) // 10**6 + 1)}"
    with pytest.raises(BadInput, match="alias bomb"):
        compile_spec(spec.encode())


def test_a_schemas_alternatives_stop_multiplying():
    either = [{"oneOf": [{"required": [f"a{number}"]}, {"required": [f"b{number}"]}]} for number in range(40)]
    assert len(Schemas({}).forms({"allOf": either})) == limit("app.openapi.schemas.MAX_FORMS")


def test_source_that_the_rules_skip(tmp_path, monkeypatch):
    (tmp_path / "big.py").write_bytes(b"\0" * (limit("app.source.files.MAX_FILE_BYTES") + 1))
    assert Source(tmp_path).skipped == {"big.py": "larger than 512 KiB"}
    lower(monkeypatch, "app.repair.syntax.program.MOST_MODULES", 1)
    skipped = inspected(tmp_path, {"a.py": "import stripe\n", "b.py": "import stripe\n"}).skipped
    assert skipped.keys() == {"big.py", "b.py"} and "files at most" in skipped["b.py"]


def test_what_git_ignores_and_large_dumps_are_left_out(tmp_path, monkeypatch):
    ignored, ballast = limit("app.source.trees.MAX_IGNORED_BYTES"), limit("workers.runtime.fileset.MAX_BALLAST_BYTES")
    lower(monkeypatch, "app.source.trees.MAX_IGNORED_FILES", 2)
    for name, sizes in {"kept": [ignored], "heavy": [ignored, 1], "many": [1, 1, 1], "dumps": [ballast + 1]}.items():
        sparse(tmp_path / name, *sizes)
    (tmp_path / "dumps/0").rename(tmp_path / "dumps/0.sql")
    (tmp_path / ".gitignore").write_text("kept\nheavy\nmany")

    assert FileSet.read(tmp_path).named("0", "0.sql") == ["kept/0"]
