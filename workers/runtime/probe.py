"""Starts an empty container, to see what holds in it."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from app.progress import Progress
from app.proof.ports import CannotRun
from workers.runtime import runners
from workers.runtime.cache import Cache
from workers.runtime.container import Container
from workers.runtime.limits import Limits
from workers.runtime.runners.base import KIT, Mount, Runner
from workers.runtime.runners.bubblewrap import Bubblewrap
from workers.runtime.runners.kit import kit


@dataclass(frozen=True)
class Machine:
    """What this machine can offer an app."""

    runner: str | None
    obstacle: str | None = None
    """Why there is no runner, and how to get one."""
    seccomp: bool = False
    cgroups: bool = False
    gvisor: bool = False
    programs: tuple[str, ...] = ()

    @property
    def fit_for_strangers(self) -> bool:
        return self.gvisor or (self.seccomp and self.cgroups)

    def __str__(self) -> str:
        if not self.runner:
            return f"no container: {self.obstacle}"
        have = {"seccomp": self.seccomp, "cgroup limits": self.cgroups, "gVisor": self.gvisor}
        return ", ".join([self.runner, *(name if there else f"no {name}" for name, there in have.items())])


def describe() -> Machine:
    try:
        runner = runners.choose()
        seccomp = _has_seccomp(runner)
    except CannotRun as error:
        return Machine(runner=None, obstacle=f"{error} {error.output}".strip())
    programs = tuple(filter(runner.find, ("python3", "node", "npm", "postgres", "redis-server", "mongod", "mariadbd")))
    gvisor = "runsc" in runner.description or (isinstance(runner, Bubblewrap) and _inside_gvisor())
    return Machine(runner.description, None, seccomp, runner.limits_by_cgroup, gvisor, programs)


def _inside_gvisor() -> bool:
    """As in a pod of that runtime class. Its kernel's log begins with its name."""
    dmesg = shutil.which("dmesg")
    return bool(dmesg and b"Starting gVisor" in subprocess.run([dmesg], capture_output=True, timeout=30).stdout[:100])


def _has_seccomp(runner: Runner) -> bool:
    progress = Progress()
    with tempfile.TemporaryDirectory(prefix="twinproof-probe-") as folder:
        mounts = [Mount(kit(Cache(Path(folder), progress)), KIT)]
        with Container(runner, mounts, Limits(seconds=60), progress) as container:
            return bool(container.call("hello")["seccomp"])
