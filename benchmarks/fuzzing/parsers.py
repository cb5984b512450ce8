"""Each parser that Twinproof has of its own: how to feed it bytes, and the errors that it may raise."""

import contextlib
import dataclasses
import gzip
import io
import json
import os
import stat
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import orjson
import yaml

from app.errors import BadInput
from app.flows.model import Workflow
from app.flows.runner import run_workflow
from app.mcp import jsonc
from app.openapi import compile_spec, reading, requests
from app.proof.manifest import parse_manifest
from app.proof.ports import CannotRun, Launch
from app.providers.stripe import forms
from app.providers.supabase import filters
from app.providers.supabase.reading import Reading
from app.source import archives, trees
from app.source.patch import apply_diff
from app.twin import params
from app.twin.refusals import ApiError, Refusal
from app.twin.twin import Twin
from workers.inside.supervisor import frames
from workers.runtime import stacks
from workers.runtime.cache import digest
from workers.runtime.container import NONSENSE, Container
from workers.runtime.fileset import File, FileSet
from workers.runtime.limits import Limits
from workers.runtime.relay import smtp

SAMPLES = Path(__file__).with_name("samples")


@dataclass(frozen=True)
class Parser:
    read: Callable[[bytes], object]
    refusals: tuple[type[Exception], ...]
    samples: Sequence[bytes]
    vocabulary: bytes
    """Words of its grammar, with `|` between them."""

    @property
    def words(self) -> list[bytes]:
        return self.vocabulary.split(b"|")

    def accepts(self, data: bytes) -> bool:
        """Any exception that gets out of this is a find."""
        try:
            self.read(data)
        except self.refusals as refusal:
            assert str(refusal) or isinstance(refusal, Refusal | ApiError)
            return False
        return True


def sample(name: str) -> bytes:
    return (SAMPLES / f"{name}.sample").read_bytes()


def form(data: bytes) -> None:
    text = data.decode(errors="replace")
    flat = params.flat_form(text)
    assert params.flat_form(params.encode_form(flat)) == flat
    orjson.dumps(forms.decode(text))
    if data.startswith(b"{"):
        orjson.dumps(params.json_body(data))
    if data.startswith(b"--"):
        orjson.dumps(requests._multipart("multipart/form-data; boundary=b", data))


def write_patchable(tree: Path) -> None:
    """The files that the sample diffs change."""
    (tree / "src").mkdir(parents=True)
    (tree / "app.py").write_bytes(b"one\ntwo\nthree\ntwo\n")
    (tree / "src/b.js").write_bytes("a\r\né\r\n".encode("utf-16"))


def diff(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_patchable(tree := Path(folder, "tree"))
        before = trees.tree_sha256(tree)
        try:
            # A diff from the API is text, and JSON can spell half of a surrogate pair.
            apply_diff(tree, data.decode("utf-8", "surrogatepass") if _is_half_pair(data) else data)
        except BadInput:
            assert trees.tree_sha256(tree) == before, "a refused diff changed the tree"
            raise
        assert os.listdir(folder) == ["tree"]


def _is_half_pair(data: bytes) -> bool:
    return b"\xed\xa0\x80" in data and data.replace(b"\xed\xa0\x80", b"").isascii()


def archive(data: bytes) -> None:
    """`data` lists the members as JSON, or is the tar file itself, whose checksums are then made right."""
    packed = gzip.compress(_tar(data) if data.startswith(b"[") else _with_checksums(data), 1)
    archives.inspect(packed)
    with tempfile.TemporaryDirectory() as folder:
        archives.unpack(packed, Path(folder, "tree"))
        assert os.listdir(folder) == ["tree"]
        trees.tree_sha256(Path(folder, "tree"))


def _tar(listing: bytes) -> bytes:
    buffer = io.BytesIO()
    with contextlib.suppress(Exception), tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, kind, link, extended in json.loads(listing):
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.pax_headers = kind.encode(), link, extended
            member.size = 3 if kind == "0" else 0
            tar.addfile(member, io.BytesIO(b"abc"))
    return buffer.getvalue()


def _with_checksums(data: bytes) -> bytes:
    blocks = [data[at : at + 512].ljust(512, b"\0") for at in range(0, len(data), 512)]
    return b"".join(
        block[:148] + b"%06o\0 " % (sum(block[:148] + block[156:]) + 256) + block[156:] if b"ustar" in block else block
        for block in blocks
    )


def manifest(data: bytes) -> None:
    found = parse_manifest(data)
    steps = [step for part in (*found.flows, *found.checks) for step in part.steps]
    orjson.dumps([found.variables, *([step.body, step.form, step.row] for step in steps)])
    orjson.dumps([[each.body, each.where] for check in found.checks for each in check.expect])
    for text in (found.start, found.build, found.directory, *found.setup, *found.variables, *found.variables.values()):
        assert b"\0" not in (text or "").encode()


def openapi(data: bytes) -> None:
    compiled = compile_spec(data)
    twin = Twin.in_memory(compiled.provider, seed=1)
    for workflow in json.loads(orjson.dumps(compiled.workflows)):
        run_workflow(twin, Workflow.model_validate(workflow))
    assert all(entry.modelled for entry in twin.ledger()), "the twin crashed"


def supabase(data: bytes) -> None:
    keys = [("posts_author", "posts", "users", ["author"], ["id"], False)]
    connection: Any = SimpleNamespace(execute=lambda *_: keys)
    pairs = params.pairs(data.decode(errors="replace"))
    selected = filters.selection(dict(pairs).get("select", "*"))
    rows, _ = Reading(connection, "public").query(filters.Identifier("users"), "users", "users", selected, pairs)
    assert "\0" not in rows.as_string()


def relay(data: bytes) -> None:
    """`data` lists frames as JSON, or is the stream itself. It goes through the worker's own reader."""
    with contextlib.suppress(ValueError, TypeError, RecursionError, frames.struct.error):
        data = b"".join(frames.frame(kind, number, frames.pack(message)) for kind, number, message in json.loads(data))
    container: Any = object.__new__(Container)
    vars(container).update(limits=Limits(), streams={}, clock_offset=0.0, _replies={}, on_output=len, failure=None)
    vars(container).update(_on_unreachable=len, _serve=lambda *_: None)
    reader = frames.Reader()
    for at in range(0, len(data), 4096):
        for frame in reader.feed(data[at : at + 4096]):
            container._receive(*frame)
            if frame[0] == frames.REPLY:
                container._result("start", frame[2])
    assert abs(container.clock_offset) < float("inf")


def mail(data: bytes) -> None:
    pieces = (data[at : at + 512] for at in range(0, len(data), 512))
    connection: Any = SimpleNamespace(read=lambda: next(pieces, b""), write=len)
    smtp.Session(connection, lambda same: same, lambda taken: bool(orjson.dumps(taken))).serve()


def project_with(name: str, data: bytes) -> FileSet:
    """A small Python or Node app, whichever the dependency file belongs to."""
    if name.lower().endswith((".txt", ".toml", "pipfile", "uv.lock")):
        files = {"app.py": b"from flask import Flask\napp = Flask(__name__)\n", "requirements/base.txt": b"flask"}
        files |= {"pyproject.toml": sample("pyproject.toml")} if name.lower() == "uv.lock" else {}
    else:
        files = {"server.js": b"require('express')().listen(3000)"}
        files |= {} if name.lower() == "package.json" else {"package.json": sample("package.json")}
    return FileSet({path: File(stat.S_IFREG | 0o644, content) for path, content in (files | {name: data}).items()})


def dependencies(name: str, data: bytes) -> None:
    found = stacks.plan(project_with(name, data), Launch(), dev=True)
    digest(dataclasses.asdict(found.packages))
    assert b"\0" not in " ".join([found.start, *found.setup, *found.build, *found.env.values()]).encode()


def settings_file(data: bytes) -> None:
    edited = jsonc.with_value(data.decode(errors="replace"), ("servers", "twinproof", "args"), ["mcp"])
    assert json.loads(jsonc.plain(edited))["servers"]["twinproof"]["args"] == ["mcp"]


_MEMBERS = b"""[["app/", "5", "", {}], ["app/a.py", "0", "", {"mtime": "1.5"}], ["b", "2", "app/a.py", {}],
["c", "1", "app/a.py", {}], ["app/d", "2", "..", {}], ["e", "0", "", {"path": "f/g"}]]"""
_FRAMES = b"""[[2, 0, {"event": "clock", "offset": 1.5}], [2, 0, {"event": "output", "text": "hi"}],
[1, 1, {"result": 1}], [3, 2, {"service": "https", "host": "h"}], [4, 2, "x"],
[2, 0, {"event": "unreachable", "address": "a"}],
[2, 0, {"event": "stopped", "kind": "memory", "detail": "", "output": ""}]]"""
_SPEC = (Path(__file__).parents[2] / "tests/openapi/library.yaml").read_bytes()
_YAML = b"- |: |? |&a |*a|<<: |!!binary |!!set |!!python/name:a |!!float |!!int |.nan|1:30|0o7|---\n|{|}|[|]|,|'|#|  "
_DEPENDENCY_FILES = (
    *("requirements.txt", "pyproject.toml", "Pipfile", "uv.lock"),
    *("package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
)

PARSERS = {
    "forms": Parser(
        form,
        (Refusal,),
        [
            b"amount=5&items[0][price]=p%20&items[1][price]=q&metadata[1]=v&expand[]=a&expand[]=b&x[][a]=1&x[][b]=2",
            b'{"a": [1, 2.5, {"b": null}], "c": "\\u00e9"}',
            b'--b\r\nContent-Disposition: form-data; name="a[b]"; filename="c"\r\n\r\n1\r\n--b\r\n'
            b"Content-Disposition: form-data; name=d\r\nContent-Transfer-Encoding: base64\r\n\r\nYQ==\r\n--b--\r\n",
        ],
        b"&|=|[|]|[]|[0]|%|%00|%ff|+|;|*=|utf-8''|=?utf-8?q?|?=|\r\n|--b\r\n|Content-Type: multipart/a; boundary=b\r\n",
    ),
    "diffs": Parser(
        diff,
        (BadInput,),
        [sample("git.diff"), sample("envelope.diff")],
        b'@@|@@ -1 +1 @@\n|--- a/app.py\n|+++ b/app.py\n|diff --git |/dev/null|```\n|> |\n+|\n-|\n |\\ No|"|'
        b"../|src|\x1b[m",
    ),
    "archives": Parser(
        archive,
        (BadInput,),
        [_MEMBERS, _tar(_MEMBERS)[:8192]],
        b"../|/|.|app|b|b/|GNU.sparse.map|GNU.sparse.size|linkpath|hdrcharset|L|K|S|x|g|1|2|5|77777777777",
    ),
    "manifests": Parser(
        manifest,
        (BadInput,),
        [sample("twinproof.yaml"), json.dumps(yaml.safe_load(sample("twinproof.yaml"))).encode()],
        _YAML,
    ),
    "openapi": Parser(openapi, (BadInput,), [json.dumps(reading.read(_SPEC)).encode(), _SPEC], _YAML + b"|$ref|#/"),
    "supabase": Parser(
        supabase,
        (ApiError, Refusal),
        [
            b'select=id,n:name::text,data->a->>0,posts!inner(*,users(id))&age=not.in.(1,"a,b")&posts.limit=2&offset=1',
            b"or=(a.eq.1,and(b.like(any).{x*},c.is.null))&order=a.desc.nullslast,b&t=wfts(english).cat&x=cs.{1}",
        ],
        b'(|)|{|}|,|.|:|::|!|"|->|->>|%00|%|not.|or(|and|in.|select=|&|=|...|posts(|users(',
    ),
    "frames": Parser(
        relay,
        (*NONSENSE, CannotRun),
        [_FRAMES, b"".join(frames.frame(kind, at, frames.pack(each)) for kind, at, each in json.loads(_FRAMES))],
        b"\0\0\0|\2|\3|Infinity|event|offset",
    ),
    "smtp": Parser(
        mail,
        (),
        [sample("session.smtp").replace(b"\n", b"\r\n")],
        b"\r\n|\r\n.\r\n|DATA\r\n|<|>|:|;|(|=?|?=|=?utf-16?b?|*0*=|charset=|idna|hex|multipart/related|message/rfc822"
        b"|Content-Type: |Content-Disposition: |Content-Transfer-Encoding: |--b\r\n|uuencode",
    ),
    **{
        name: Parser(
            partial(dependencies, name),
            (CannotRun, BadInput),
            [sample(name)],
            b'-r |#|==|^|~|@|[|]|{|}|,|;|\\\n| --hash=|"resolved":|file:|npm run start|npx| && |&a |*a|- |: |.|a.',
        )
        for name in _DEPENDENCY_FILES
    },
    "jsonc": Parser(settings_file, (ValueError,), [sample("settings.jsonc"), b'{"servers": {}}'], b"//|/*|*/|,|{|}|]"),
}
