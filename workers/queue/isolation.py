"""What a process that runs strangers' code says, and insists on, before it takes a job."""

import logging

from app.errors import BadInput
from app.settings import Settings

log = logging.getLogger(__name__)


def announce_isolation(settings: Settings) -> None:
    from workers.runtime import probe

    machine = probe.describe()
    if machine.fit_for_strangers:
        log.info("Containers here have: %s", machine)
    elif settings.require_isolation:
        raise BadInput(
            cause=f"TWINPROOF_REQUIRE_ISOLATION is set, and containers here have: {machine}.",
            next_step="Give the worker gVisor, or seccomp and cgroup limits. See docs/runners.md.",
        )
    else:
        log.warning("Containers here have: %s. Strangers' code needs gVisor, or seccomp and cgroup limits.", machine)
