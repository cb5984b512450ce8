"""How one tree is installed, built and started. Detection makes a plan, and runs nothing."""

from dataclasses import dataclass, field
from typing import Any, Literal

from app.proof.ports import Route, Stack
from workers.runtime.fileset import FileSet


@dataclass
class PythonPackages:
    requirements: list[str]
    constraints: list[str] = field(default_factory=list)
    python: str = ""
    """The project's `requires-python`."""


@dataclass
class NodePackages:
    manifest: dict[str, Any]
    """A package.json of dependencies alone."""
    lock: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    """The project's own packages, and their folders within the container."""


@dataclass
class Database:
    """The names by which the app expects to reach Postgres."""

    name: str = "postgres"
    roles: tuple[str, ...] = ()
    scheme: str = "postgresql"
    scripts: list[str] = field(default_factory=list)
    """Migrations to apply in order, relative to the tree."""
    loose_scripts: list[str] = field(default_factory=list)
    """SQL files that no migration tool owns. The app may well apply them itself."""
    own_scripts: list[str] = field(default_factory=list)
    """SQL files that the app names. They are applied only if it starts without making a table."""
    supabase: bool = False


@dataclass
class BootPlan:
    runtime: Literal["python", "node", "deno"]
    framework: str
    directory: str
    package_manager: str
    packages: PythonPackages | NodePackages
    dependencies: set[str]
    source: FileSet
    """The tree, with whatever the container needs added to it."""
    start: str
    workers: list[str] = field(default_factory=list)
    build: list[str] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)
    seed: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    python_path: list[str] = field(default_factory=list)
    routes: list[Route] = field(default_factory=list)
    """Those that the file layout gives."""
    postgres: Database | None = None
    redis: bool = False
    sqlite_url: str | None = None
    """For an app that asks for a database URL and has no server's driver."""
    notes: list[str] = field(default_factory=list)

    @property
    def workdir(self) -> str:
        return f"/app/{self.directory}".rstrip("/")

    def in_tree(self, name: str) -> str:
        return f"{self.directory}/{name}".lstrip("/")

    @property
    def stack(self) -> Stack:
        services = [name for name, wanted in (("postgres", self.postgres), ("redis", self.redis)) if wanted]
        return Stack(
            self.runtime,
            self.framework,
            self.directory,
            self.start,
            self.package_manager,
            tuple(self.setup),
            tuple(services),
            tuple(self.notes),
        )
