"""What a container may use, and what to tell the user when an app passes it."""

from dataclasses import dataclass

from app.proof.ports import CannotRun
from workers.runtime.outputs import gist

MB = 2**20


@dataclass(frozen=True)
class Limits:
    memory: int = 2048 * MB
    build_memory: int = 4096 * MB
    tasks: int = 512
    """Processes and threads together."""
    disk: int = 512 * MB
    """For each writable folder."""
    install_disk: int = 4096 * MB
    output: int = 32 * MB
    seconds: int = 1800
    """The whole life of one container."""
    install_seconds: int = 600
    build_seconds: int = 600
    setup_seconds: int = 120
    boot_seconds: int = 60
    settle_seconds: int = 20

    def passed(self, kind: str, detail: str, output: str) -> CannotRun:
        """The error for a stop that the supervisor announced."""
        cause, next_step = {
            "memory": (f"The app used more than {self.memory // MB} MB of memory.", "Look for what keeps growing."),
            "tasks": (
                f"The app started more than {self.tasks} processes and threads.",
                "Look for a loop that forks or starts threads.",
            ),
            "disk": (f"The app wrote more than {self.disk // MB} MB to disk.", "Look for a file that keeps growing."),
            "install_disk": (
                f"The dependencies take more than {self.install_disk // MB} MB.",
                "Leave out the packages that the server doesn't need.",
            ),
            "output": (f"The app printed more than {self.output // MB} MB.", "Look for a loop that logs."),
            "seconds": (f"The app ran for more than {self.seconds} s.", "Look for what makes its answers slow."),
        }.get(kind, _stopped(detail, output))
        return CannotRun(cause=cause, next_step=next_step, output=output)


def _stopped(detail: str, output: str) -> tuple[str, str]:
    cause = f"{detail}{gist(output)}."
    if "ERR_UNKNOWN_BUILTIN_MODULE" in output:
        return cause, "The app needs a newer Node.js. Put one first on PATH."
    return cause, "Read its last output, and fix what stops it."
