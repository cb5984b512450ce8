import gzip
import io
import subprocess
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import BadInput
from app.source import archives
from app.source.trees import tree_sha256

LIVE_KEY = "sk_live_" + "51HxQz7Lm2Np4Rs6Tv8Wy0Ab"


def tar(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, kind, value in members:
            member = tarfile.TarInfo(name)
            member.type = kind
            if kind == tarfile.REGTYPE:
                member.size = len(value)
                archive.addfile(member, io.BytesIO(value))
            else:
                member.linkname = value
                archive.addfile(member)
    return buffer.getvalue()


def file(name, content=b"x"):
    return name, tarfile.REGTYPE, content


def link(name, to):
    return name, tarfile.SYMTYPE, to


def test_what_the_system_tar_packs_comes_out_the_same(tmp_path):
    source = tmp_path / "source"
    (source / "lib").mkdir(parents=True)
    (source / "lib" / f"{'é' * 90}.py").write_bytes(b"a" * 3_000_000)
    (source / "run").write_text("sk_test_51HxQz7Lm2Np4Rs6Tv8Wy0Ab AKIAIOSFODNN7EXAMPLE sk_live_" + "x" * 24)
    (source / "run").chmod(0o4755)
    (source / "lib/soft").symlink_to("../run")
    (source / "hard").hardlink_to(source / "run")
    packed = subprocess.run(["tar", "czf", "-", "-C", source, "."], capture_output=True, check=True).stdout
    archives.inspect(packed)
    archives.unpack(packed, tmp_path / "out")
    assert tree_sha256(tmp_path / "out") == tree_sha256(source)
    assert (tmp_path / "out/run").stat().st_mode & 0o7777 == 0o755


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([file("../x")], "leads outside"),
        ([file("/x")], "leads outside"),
        ([link("a", "../x")], "leads outside"),
        ([link("a", "/")], "leads outside"),
        ([link("a", "."), link("b", "a/..")], "leads outside"),
        ([link("a", "."), file("a/x")], "inside a file or link"),
        ([file("a/x"), link("a", ".")], "twice"),
        ([("h", tarfile.LNKTYPE, "missing")], "leads outside"),
        ([("pipe", tarfile.FIFOTYPE, "")], "not a regular file"),
        ([], "has no files"),
        ([file(f"{number}") for number in range(11)], "more than 10 files"),
        ([file("a", b"0" * 600), ("b", tarfile.LNKTYPE, "a")], "expands to over"),
    ],
)
def test_refusals(members, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 10)
    monkeypatch.setattr(archives, "MAX_EXPANDED_BYTES", 1000)
    with pytest.raises(BadInput, match=cause):
        archives.inspect(tar(*members))
        archives.unpack(tar(*members), tmp_path / "out")
    assert {path.name for path in tmp_path.iterdir()} <= {"out"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("padding", [0, 2**20 - 20])
def test_a_live_key_is_refused_by_file_name_and_never_by_value(encoding, padding):
    with pytest.raises(BadInput, match=r"config/keys\.py holds what looks like a live Stripe") as refusal:
        archives.inspect(tar(file("config/keys.py", f"{' ' * padding}KEY = '{LIVE_KEY}'".encode(encoding))))
    assert LIVE_KEY[8:] not in str(refusal.value)


def test_an_oversized_upload_is_refused_unread():
    with pytest.raises(BadInput, match="40 MiB"):
        archives.inspect(bytes(archives.MAX_PACKED_BYTES + 1))


SOUND = gzip.decompress(tar(file("a/b.py", b"print()"), link("c", "a"), file("d" * 120)))


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.integers(0, 3500), st.binary(max_size=12), st.integers(0, 400))
def test_a_damaged_archive_is_read_or_refused(position, noise, cut):
    damaged = gzip.compress(SOUND[:position] + noise + SOUND[position + len(noise) :])
    try:
        assert len(archives.inspect(damaged[: len(damaged) - cut // 4])) == 64
    except BadInput as refusal:
        assert refusal.next_step
