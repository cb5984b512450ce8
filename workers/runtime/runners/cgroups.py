"""Kernel-enforced limits for bubblewrap, in a cgroup that the operator has delegated.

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
JOIN = 'while [ "$1" != -- ]; do echo $$ > "$1/cgroup.procs" || exit 1; shift; done; shift; exec "$@"'


def configured() -> list[Path] | None:
    return [Path(part) for part in os.environ.get("TWINPROOF_CGROUP", "").split(":") if part] or None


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
