"""Containers from Docker or Podman, optionally under gVisor, over an image that holds the programs."""

import functools
import os
import resource
import secrets
import subprocess
from collections.abc import Sequence
from pathlib import Path

from packaging.specifiers import SpecifierSet

from workers.runtime.limits import Limits
from workers.runtime.runners import cgroups
from workers.runtime.runners.base import KIT, NOBODY, SCRATCH, Invocation, Mount, Runner

DEFAULT_IMAGE = "twinproof-runtime"
RECIPE = Path(__file__).with_name("runtime.Dockerfile")
LOCATE = (
    'PATH="$PATH:$(echo /usr/lib/postgresql/*/bin | tr " " :)";'
    " for name in python3 uv node npm postgres mongod mariadbd;"
    ' do path=$(command -v $name) && echo "$name $(readlink -f "$path")"; done;'
    ' path=$(command -v redis-server) && echo "redis-server $path"; true'
)
READ_LIMITS = "cd /sys/fs/cgroup && cat memory.max pids.max memory/memory.limit_in_bytes pids/pids.max"
_PROBE_MEMORY, _PROBE_TASKS = str(64 * 2**20), "37"


def within_our_limits() -> list[str]:
    """Left to itself, an engine asks for limits so high that a confined worker may not grant them."""
    flags = []
    for name, limit in (("nofile", resource.RLIMIT_NOFILE), ("nproc", resource.RLIMIT_NPROC)):
        ours = resource.getrlimit(limit)[1]
        value = 16384 if ours == resource.RLIM_INFINITY else min(ours, 16384)
        flags += ["--ulimit", f"{name}={value}:{value}"]
    return flags


class Oci(Runner):
    def __init__(self, executable: str, image: str, runtime: str | None) -> None:
        self._executable, self._image = executable, image
        self._engine = Path(executable).name
        self._runtime = ["--runtime", runtime] if runtime else []
        version = self._ask("version", "--format", "{{.Client.Version}}").stdout.strip()
        self.description = f"{self._engine} {version}".strip() + (f" with {runtime}" if runtime else "")

    @functools.cached_property
    def limits_by_cgroup(self) -> bool:
        """An engine that can't apply a limit warns and goes on, so a container is asked what it got."""
        asked = ["--memory", _PROBE_MEMORY, "--pids-limit", _PROBE_TASKS, "--entrypoint", "/bin/sh", self._image]
        given = self._ask("run", *self._isolation(), *asked, "-c", READ_LIMITS).stdout.split()
        return {_PROBE_MEMORY, _PROBE_TASKS} <= set(given)

    def obstacle(self) -> str | None:
        engine = self._ask("info")
        if engine.returncode:
            return engine.stderr.strip().rpartition("\n")[2] or "its engine doesn't answer"
        if not self._image_id:
            return f"it has no image {self._image}; build it with `{self._engine} build -t {self._image} - < {RECIPE}`"
        if "python3" not in self._programs:
            return self._probe.stderr.strip() or f"the image {self._image} has no python3"
        return None

    def invocation(self, program: Sequence[str], mounts: Sequence[Mount], limits: Limits) -> Invocation:
        name = f"twinproof-{secrets.token_hex(8)}"
        memory, tasks = cgroups.ceilings(limits)
        argv = [self._executable, "run", "--interactive", "--name", name, *self._isolation()]
        argv += ["--memory", str(memory), "--pids-limit", str(tasks), "--shm-size", str(limits.disk)]
        argv += ["--sysctl", "net.ipv4.ip_unprivileged_port_start=0"]
        for folder in set(SCRATCH) - {"/dev/shm"}:
            argv += ["--tmpfs", f"{folder}:rw,exec,size={limits.disk},mode=1777"]
        kit = next(mount.source for mount in mounts if mount.target == KIT)
        etc = [Mount(path, f"/etc/{path.name}") for path in (kit / "etc").iterdir()]
        for mount in [*mounts, *etc]:
            if mount.writable and os.geteuid() == 0:
                os.chown(mount.source, NOBODY, NOBODY)
            argv += ["--volume", f"{mount.source}:{mount.target}:{'rw' if mount.writable else 'ro'}"]
        argv += ["--entrypoint", program[0], self._image, *program[1:]]
        return Invocation(argv, env=dict(os.environ), kill=lambda: self._ask("kill", name))

    def find(self, program: str) -> str | None:
        return self._programs.get(program)

    def python_for(self, requirement: str) -> str | None:
        asked = ["--entrypoint", "python3", self._image, "--version"]
        version = self._ask("run", *self._isolation(), *asked).stdout.rpartition(" ")[2].strip() if requirement else ""
        return self.find("python3") if not version or version in SpecifierSet(requirement) else None

    def identity(self, program: str) -> str:
        return f"{self._image_id} {program}"

    def _isolation(self) -> list[str]:
        user = f"{os.getuid()}:{os.getgid()}" if os.geteuid() else f"{NOBODY}:{NOBODY}"
        flags = ["--rm", "--pull", "never", "--network", "none", "--read-only", "--hostname", "twinproof"]
        flags += ["--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--user", user, "--log-driver", "none"]
        if self._engine == "podman":
            flags += [
                "--http-proxy=false",
                "--read-only-tmpfs=false",
                *(["--userns", "keep-id"] if os.geteuid() else []),
            ]
        return [*flags, *within_our_limits(), *self._runtime]

    @functools.cached_property
    def _image_id(self) -> str:
        return self._ask("image", "inspect", "--format", "{{.Id}}", self._image).stdout.strip()

    @functools.cached_property
    def _probe(self) -> subprocess.CompletedProcess[str]:
        return self._ask("run", *self._isolation(), "--entrypoint", "/bin/sh", self._image, "-c", LOCATE)

    @property
    def _programs(self) -> dict[str, str]:
        return {name: path for name, _, path in (line.partition(" ") for line in self._probe.stdout.splitlines())}

    def _ask(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        argv = [self._executable, *arguments]
        try:
            return subprocess.run(argv, capture_output=True, text=True, timeout=60, stdin=subprocess.DEVNULL)
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(argv, 1, "", "it did not answer within a minute")
