"""How one tree is installed, built and started. Detection makes a plan, and runs nothing."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from app.proof.ports import Route, Stack
from workers.runtime.fileset import FileSet

NEON_HOST = "ep-twinproof-pooler.us-east-1.aws.neon.tech"
"""Neon's drivers open a WebSocket to this host, and send HTTP to another that they derive from it."""
MAX_PASSED_OVER = 12
FELL_BACK = "twinproof-fell-back"
TABLES = ("dependencies", "optionalDependencies", "devDependencies")


def or_else(migration: str, from_the_models: str) -> str:
    """A set-up step for migrations that may not replay on an empty database. Its output tells whether they did."""
    return f"{{ {migration}; }} || {{ {from_the_models} && echo {FELL_BACK}; }}"


@dataclass
class PythonPackages:
    requirements: list[str]
    constraints: list[str] = field(default_factory=list)
    python: str = ""
    """The project's `requires-python`."""
    preferred_python: str = ""
    """The version that it is deployed with, such as `3.12`."""
    own_folders: list[str] = field(default_factory=list)
    """Packages of the project's own, which are imported from the tree."""
    released_before: str = ""
    """A date, after which no release is considered."""
    old_build_tools: bool = False
    left_out: tuple[str, ...] = ()
    """Packages that are not installed, whatever asks for them."""


@dataclass
class NodePackages:
    """All that an install sees of a Node project."""

    manifests: dict[str, dict[str, Any]]
    """Each package.json without its scripts, by its folder relative to `root`. The app's own is first."""
    root: str = ""
    """The folder of the lock file: the app's, or its workspace's."""
    tool: str = "npm"
    """The package manager, as a package on the registry."""
    lock: dict[str, bytes] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """Workspace settings and patches."""
    links: dict[str, str] = field(default_factory=dict)
    """Names in node_modules that lead into the tree."""
    added: dict[str, str] = field(default_factory=dict)
    """What Twinproof needs besides. It is installed apart, so that the lock file holds as it is."""
    absent: list[str] = field(default_factory=list)
    """Dependencies that the registry turned out not to have."""

    @property
    def wanted(self) -> dict[str, str]:
        """Every direct dependency. Where two manifests differ, the app's own range."""
        return {name: version for table in reversed(self._tables()) for name, version in table.items()} | self.added

    def add(self, name: str, version: str) -> None:
        """Unless the project has it."""
        if name not in self.wanted:
            self.added[name] = version

    def replace(self, name: str, version: str) -> None:
        self.drop({name})
        self.add(name, version)

    def drop(self, names: Iterable[str]) -> None:
        for name, table in itertools.product(names, [*self._tables(), self.added]):
            table.pop(name, None)

    def _tables(self) -> list[dict[str, str]]:
        return [manifest[table] for manifest in self.manifests.values() for table in TABLES if table in manifest]


@dataclass
class Database:
    """The names by which the app expects to reach a database server, and what makes its tables."""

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
    host: str = "127.0.0.1"
    made_by_the_app: bool = False
    """A set-up step or the app itself makes the tables, later than the scripts."""
    wants_vectors: bool = False
    """Those tables need pgvector."""
    replicated: bool = False
    """For MongoDB, whose transactions need a replica set."""


@dataclass(frozen=True)
class PrismaSchema:
    provider: str
    parts: list[str]
    """Its files in the tree, first the one with the datasource."""
    migrations: list[str]
    variables: list[str]
    """Those that it takes the database's address from."""
    lacking: tuple[str, ...] = ()
    """Its tables and columns that no migration names."""
    too_early: str = ""
    """A migration that needs a table which only a later one makes."""


@dataclass
class Generation:
    """A build step that reads only a few files, so that its result serves both trees."""

    what: str
    command: str
    inputs: FileSet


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
    generations: list[Generation] = field(default_factory=list)
    build: list[str] = field(default_factory=list)
    lean: bool = False
    """Whether the front end was left out. A lean build that fails is made again in full."""
    setup: list[str] = field(default_factory=list)
    seed: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    python_path: list[str] = field(default_factory=list)
    routes: list[Route] = field(default_factory=list)
    """Those that the file layout gives."""
    local: dict[str, str] = field(default_factory=dict)
    """The folder of each package of the project's own that the app depends on."""
    doubtful: bool = False
    """Nothing but a start script says that this is a server."""
    prisma: PrismaSchema | None = None
    postgres: Database | None = None
    mariadb: Database | None = None
    mongodb: Database | None = None
    redis: bool = False
    sqlite_url: str | None = None
    """For an app that asks for a database URL and has no server's driver."""
    notes: list[str] = field(default_factory=list)
    passed_over: dict[str, None] = field(default_factory=dict)
    """What its build and its boots went on past, in order."""
    schema_gaps: tuple[str, ...] = ()

    @property
    def workdir(self) -> str:
        return f"/app/{self.directory}".rstrip("/")

    def folders(self) -> list[str]:
        """Those that hold the app's code."""
        return [self.directory, *self.local.values()]

    def in_tree(self, name: str) -> str:
        return f"{self.directory}/{name}".lstrip("/")

    @property
    def stack(self) -> Stack:
        services = [name for name in ("postgres", "mariadb", "mongodb", "redis") if getattr(self, name)]
        return Stack(
            self.runtime,
            self.framework,
            self.directory,
            self.start,
            self.package_manager,
            tuple(self.setup),
            tuple(services),
            (*self.notes, *_first_few(list(self.passed_over))),
            frozenset(self.passed_over),
            bool(self.prisma and (self.prisma.lacking or self.prisma.too_early)),
            self.schema_gaps,
        )

    def pass_over_in_the_schema(self, *gaps: str) -> None:
        self.passed_over = self.passed_over | dict.fromkeys(gaps)
        self.schema_gaps = tuple(dict.fromkeys((*self.schema_gaps, *gaps)))


def _first_few(notes: list[str]) -> list[str]:
    rest = len(notes) - MAX_PASSED_OVER
    return notes[:MAX_PASSED_OVER] + [f"And {rest} more of the kind."] * (rest > 0)
