"""What every way of starting a container offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from app.proof.ports import CannotRun
from workers.runtime.cache import Cache
from workers.runtime.limits import Limits

KIT = "/twinproof"
"""Where the supervisor and the agents are mounted."""
MODULES = "/app/node_modules"
SCRATCH = ("/app", "/tmp", "/data", "/home/app", "/run", "/dev/shm")
NOBODY = 65534
HOW_TO_GET = {
    "node": "Install Node.js 20 or later (https://nodejs.org/en/download, or `sudo apt install nodejs npm`).",
    "npm": "Install npm (`sudo apt install npm`, or with Node.js from https://nodejs.org/en/download).",
    "postgres": "Install the server (`sudo apt install postgresql`). It need not be running.",
    "redis-server": "Install the server (`sudo apt install redis-server`). It need not be running.",
    "mongod": "Install MongoDB and put mongod on PATH (`micromamba install -c conda-forge mongodb`).",
    "mariadbd": "Install the server (`sudo apt install mariadb-server-core`). It need not be running.",
}


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True)
class Invocation:
    """A command whose stdio is the container's first process's, and which ends when that does."""

    argv: list[str]
    env: Mapping[str, str]
    kill: Callable[[], object] = lambda: None
    """Whatever is needed, besides killing the command, to end a container that ignores its closed stdin."""
    clean_up: Callable[[], object] = lambda: None


class Runner(ABC):
    """A container has no network but loopback, no variable of ours, and nothing writable but SCRATCH."""

    description: str
    starts_as_root = False
    """Whether the supervisor starts as the machine's root, and has to give that up itself."""

    @property
    @abstractmethod
    def limits_by_cgroup(self) -> bool: ...

    @abstractmethod
    def invocation(self, program: Sequence[str], mounts: Sequence[Mount], limits: Limits) -> Invocation: ...

    @abstractmethod
    def find(self, program: str) -> str | None:
        """A program's path within the container."""

    @abstractmethod
    def identity(self, program: str) -> str:
        """Changes when the program does, for the keys of what it has built."""

    @abstractmethod
    def python_for(self, requirement: str) -> str | None:
        """An interpreter within the container that meets a `requires-python`."""

    def add_python(self, requirement: str, cache: Cache) -> str | None:
        """Install one, where the runner can."""
        return None

    def require(self, program: str) -> str:
        if path := self.find(program):
            return path
        raise CannotRun(
            cause=f"This app needs {program}, which {self.description} can't find.",
            next_step=HOW_TO_GET.get(program, f"Install {program}."),
            app_at_fault=False,
        )

    def search_path(self) -> str:
        found = filter(None, map(self.find, ("node", "npm", "postgres", "redis-server")))
        folders = [path.rpartition("/")[0] for path in found]
        return ":".join(dict.fromkeys([*folders, "/usr/local/bin", "/usr/bin", "/bin"]))
