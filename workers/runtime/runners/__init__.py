"""Picks the way to start containers. Without one, no code of the user's runs."""

import os
import shutil
import threading

from app.proof.ports import CannotRun
from workers.runtime.runners.base import Runner
from workers.runtime.runners.bubblewrap import Bubblewrap
from workers.runtime.runners.oci import DEFAULT_IMAGE, Oci

EXECUTABLES = {"bubblewrap": "bwrap", "docker": "docker", "podman": "podman"}
HOW_TO_GET_ONE = (
    "On Linux, install bubblewrap (`sudo apt install bubblewrap` or `sudo dnf install bubblewrap`) and allow "
    "unprivileged user namespaces. On macOS or Windows, install Docker or Podman. See docs/runners.md."
)

_chosen: dict[tuple[str, ...], Runner] = {}
_lock = threading.Lock()


def choose() -> Runner:
    """The runner that TWINPROOF_RUNNER names, or else the first that works."""
    names = ("TWINPROOF_RUNNER", "TWINPROOF_RUNNER_IMAGE", "TWINPROOF_RUNNER_RUNTIME", "TWINPROOF_CGROUP", "PATH")
    settings = tuple(os.environ.get(name, "").strip() for name in names)
    with _lock:
        if settings not in _chosen:
            _chosen[settings] = _first_working(settings[0].lower(), settings[1] or DEFAULT_IMAGE, settings[2] or None)
        return _chosen[settings]


def _first_working(wanted: str, image: str, runtime: str | None) -> Runner:
    if wanted not in ("", "auto", *EXECUTABLES):
        cause = f"TWINPROOF_RUNNER is {wanted!r}."
        raise CannotRun(cause=cause, next_step="Set it to bubblewrap, docker or podman.", app_at_fault=False)
    obstacles = []
    for name in [wanted] if wanted in EXECUTABLES else EXECUTABLES:
        obstacle: str | None = "it is not installed"
        if name == "bubblewrap" and runtime:
            obstacle = f"it can't use {runtime}"
        elif executable := shutil.which(EXECUTABLES[name]):
            runner = Bubblewrap(executable) if name == "bubblewrap" else Oci(executable, image, runtime)
            if not (obstacle := runner.obstacle()):
                return runner
        obstacles.append(f"{name}: {obstacle}")
    cause = f"No container can start here, and an app is never run without one ({'; '.join(obstacles)})."
    raise CannotRun(cause=cause, next_step=HOW_TO_GET_ONE, app_at_fault=False)
