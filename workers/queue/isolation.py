"""A hosted server runs strangers' code only where the kernel bounds it."""

import logging
from functools import cache

from app.errors import TwinproofError
from app.settings import Settings

log = logging.getLogger(__name__)

_HOW_TO_GET_IT = (
    "Its operator can give the worker a cgroup of its own (`Delegate=yes` in its systemd unit, or TWINPROOF_CGROUP),"
    " Docker, Podman or gVisor: see docs/operations.md. Meanwhile `twinproof prove` works on your own machine."
)


class NotIsolated(TwinproofError):
    """HTTP 403."""

    code = "not_isolated"


def require_isolation(settings: Settings) -> None:
    if settings.require_isolation and (lack := _lack()):
        raise NotIsolated(
            cause=f"This server runs no uploaded code, as it can't isolate it. Its containers have: {lack}.",
            next_step=_HOW_TO_GET_IT,
        )


@cache
def _lack() -> str:
    """What containers here have, if that is too little."""
    from workers.runtime import probe
    from workers.runtime.runners import cgroups

    cgroups.claim()
    machine = probe.describe()
    log.info("Containers here have: %s", machine)
    return "" if machine.fit_for_strangers else str(machine).rstrip(".")
