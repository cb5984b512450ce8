"""A small upload that expands costs the worker disk, not memory."""

import subprocess
import sys

import pytest

from app.errors import BadInput
from app.source.files import Source
from tests.limits.table import ROOT, lower
from workers.runtime.fileset import FileSet

WORKER = """
import sys
from pathlib import Path
from app.progress import Progress
from app.source import archives
from workers.runtime import runners
from workers.runtime.cache import Cache
from workers.runtime.container import Container
from workers.runtime.fileset import FileSet
from workers.runtime.limits import Limits
from workers.runtime.runners.base import KIT, Mount
from workers.runtime.runners.kit import kit

def peak():
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) // 1024

folder, before = Path(sys.argv[1]), peak()
archives.unpack((folder / "upload").read_bytes(), folder / "tree")
mounts = [Mount(kit(Cache(folder / "cache", Progress())), KIT)]
with Container(runners.choose(), mounts, Limits(), Progress()) as container:
    container.unpack(FileSet.read(folder / "tree"))
    print(container.run("cat data/* | cksum", "/app", {"PATH": "/usr/bin:/bin"}, 100)[1].strip())
print(peak() - before)
"""


def test_an_upload_reaches_its_container_whole_without_passing_through_the_workers_memory(tmp_path):
    (data := tmp_path / "given/data").mkdir(parents=True)
    for number in range(3):
        (data / str(number)).write_bytes(b"row %d of the shop's data\n" % number * 1_300_000)
    subprocess.run(["tar", "-I", "gzip -1", "-cf", tmp_path / "upload", "-C", data.parent, "."], check=True)
    done = subprocess.run([sys.executable, "-c", WORKER, tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    checksum, megabytes = done.stdout.splitlines()

    assert checksum == subprocess.getoutput(f"cat {data}/* | cksum") and int(megabytes) < 30


def test_only_so_much_source_is_read(tmp_path, monkeypatch):
    for name in ("a.py", "b.py", "c.env"):
        (tmp_path / name).write_text("x = 1\n" * 10)
    lower(monkeypatch, "app.source.files.MAX_SOURCE_BYTES", 100)
    assert Source(tmp_path).skipped.keys() == {"b.py", "c.env"}

    lower(monkeypatch, "workers.runtime.fileset.MAX_TEXT_BYTES", 240)
    assert FileSet.read(tmp_path).code(".py") == ["a.py"]
    lower(monkeypatch, "workers.runtime.fileset.MAX_TEXT_BYTES", 100)
    with pytest.raises(BadInput, match=r"With b\.py"):
        FileSet.read(tmp_path).joined(["a.py", "b.py"])
