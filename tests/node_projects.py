import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


def installed(fixture, target):
    """A copy of a Node project, beside packages that are installed once for each version of its package.json."""
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("Node.js is not installed")
    digest = hashlib.sha256((fixture / "package.json").read_bytes()).hexdigest()[:16]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "twinproof-tests" / f"node-sdks-{digest}"
    if not cache.is_dir():
        cache.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache.parent) as folder:
            staged = shutil.copytree(fixture, Path(folder) / "staged")
            subprocess.run(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=staged, check=True)
            try:
                staged.rename(cache)
            except OSError:
                assert cache.is_dir(), "only another test process may have got there first"
    folder = shutil.copytree(fixture, target)
    (folder / "node_modules").symlink_to(cache / "node_modules")
    return folder
