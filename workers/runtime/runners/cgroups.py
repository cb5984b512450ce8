"""Kernel-enforced limits for bubblewrap, in a cgroup that is delegated to us.

TWINPROOF_CGROUP names a cgroup v2 folder, or the v1 folders of the memory and pids controllers with a colon between.
"""

import contextlib
import dataclasses
import os
import secrets
import time
from pathlib import Path

from app.proof.ports import CannotRun
from workers.runtime.limits import Limits
from workers.runtime.runners.base import Invocation

V1_FILES = {"memory": "memory.limit_in_bytes", "pids": "pids.max"}
_LEAF = "worker"
JOIN = 'while [ "$1" != -- ]; do echo $$ > "$1/cgroup.procs" || exit 1; shift; done; shift; exec "$@"'


def configured() -> list[Path] | None:
    return [Path(part) for part in os.environ.get("TWINPROOF_CGROUP", "").split(":") if part] or None


def claim(mount: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> None:
    """Use this process's own v2 cgroup, if systemd has delegated it or it is the whole of a container's."""
    if configured():
        return
    with contextlib.suppress(OSError):
        group = mount / membership.read_text().partition("0::/")[2].strip()
        group = group.parent if group.name == _LEAF else group
        offered = (group / "cgroup.controllers").read_text().split()
        if not (V1_FILES.keys() <= set(offered) and _is_delegated(group, mount)):
            return
        # A cgroup that hands out controllers may hold no process itself.
        (group / _LEAF).mkdir(exist_ok=True)
        for process in (group / "cgroup.procs").read_text().split():
            with contextlib.suppress(ProcessLookupError), (group / _LEAF / "cgroup.procs").open("a") as members:
                members.write(f"{process}\n")
        (group / "cgroup.subtree_control").write_text("+memory +pids")
        os.environ["TWINPROOF_CGROUP"] = str(group)


def _is_delegated(group: Path, mount: Path) -> bool:
    if group == mount:
        # Only the machine's own root has no type.
        return (group / "cgroup.type").exists()
    return bool({"user.delegate", "trusted.delegate"} & set(os.listxattr(group)))


def enforced() -> bool:
    """Whether the configured cgroups have both controllers."""
    offered = set()
    for parent in configured() or ():
        with contextlib.suppress(OSError):
            offered |= set((parent / "cgroup.subtree_control").read_text().split())
        offered |= {name for name, file in V1_FILES.items() if (parent / file).exists() and (parent / "tasks").exists()}
    return offered >= V1_FILES.keys()


def ceilings(limits: Limits) -> tuple[int, int]:
    """Bytes and tasks, past the limits at which the supervisor stops the app and says why. Files are in memory."""
    return limits.memory + 2**30 + limits.disk, limits.tasks + 64


def limited(invocation: Invocation, limits: Limits) -> Invocation:
    parents = configured()
    if not parents:
        return invocation
    name = f"twinproof-{secrets.token_hex(8)}"
    groups = [parent / name for parent in parents]

    def clean_up() -> None:
        # Those left by a worker that was killed go too. A cgroup with a process in it can't be removed.
        for group in (group for parent in parents for group in parent.glob("twinproof-*")):
            with contextlib.suppress(OSError):
                if group.name == name or group.stat().st_mtime < time.time() - limits.seconds:
                    group.rmdir()

    try:
        for group in groups:
            _create(group, limits)
    except OSError as error:
        clean_up()
        raise CannotRun(
            cause=f"No cgroup can be made in TWINPROOF_CGROUP: {error}.",
            next_step="Delegate that cgroup, with its memory and pids controllers, to this user.",
            app_at_fault=False,
        ) from error
    argv = ["/bin/sh", "-c", JOIN, "join", *map(str, groups), "--", *invocation.argv]
    return dataclasses.replace(invocation, argv=argv, clean_up=clean_up)


def _create(group: Path, limits: Limits) -> None:
    memory, tasks = ceilings(limits)
    group.mkdir()
    values = {"memory.max": memory, "memory.limit_in_bytes": memory, "memory.swap.max": 0, "pids.max": tasks}
    offered = [name for name in values if (group / name).exists()]
    if not offered:
        raise OSError(f"{group.parent} has neither a memory nor a pids controller")
    for name in offered:
        (group / name).write_text(str(values[name]))
