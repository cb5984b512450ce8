"""The folder that every container gets: the code of `workers.inside`, compiled, and a minimal /etc."""

import compileall
import functools
import os
import sys
from pathlib import Path

from workers.runtime.cache import Cache, digest
from workers.runtime.runners.base import KIT, NOBODY

INSIDE = Path(__file__).resolve().parents[2] / "inside"
AUTHORITY = "/run/twinproof/ca.pem"


def kit(cache: Cache) -> Path:
    files, key = _contents()

    def make(folder: Path) -> None:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        compileall.compile_dir(folder, ddir=KIT, quiet=2)
        for path in folder.rglob("*"):
            path.chmod(0o755 if path.is_dir() else 0o644)

    return cache.entry("kits", key, make)


@functools.cache
def _contents() -> tuple[dict[str, bytes], str]:
    paths = sorted(path for path in INSIDE.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    files = {str(path.relative_to(INSIDE)): path.read_bytes() for path in paths}
    users = {os.getuid(): "user", 0: "root", 1000: "app", NOBODY: "nobody"}
    etc = {
        "passwd": "".join(f"{name}:x:{number}:{number}::/home/app:/bin/sh\n" for number, name in users.items()),
        "group": "".join(f"{name}:x:{number}:\n" for number, name in users.items()),
        "hosts": "127.0.0.1 localhost twinproof\n",
        "resolv.conf": "nameserver 127.0.0.1\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    }
    files.update({f"etc/{name}": text.encode() for name, text in etc.items()})
    return files, digest(sys.version, list(files), *files.values())
