"""Starts an empty container, to see what holds in it."""

import tempfile
from pathlib import Path

from app.progress import Progress
from workers.runtime.cache import Cache
from workers.runtime.container import Container
from workers.runtime.limits import Limits
from workers.runtime.runners.base import KIT, Mount, Runner
from workers.runtime.runners.kit import kit


def has_seccomp(runner: Runner) -> bool:
    progress = Progress()
    with tempfile.TemporaryDirectory(prefix="twinproof-probe-") as folder:
        mounts = [Mount(kit(Cache(Path(folder), progress)), KIT)]
        with Container(runner, mounts, Limits(seconds=60), progress) as container:
            return bool(container.call("hello")["seccomp"])
