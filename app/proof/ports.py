"""What a proof needs from a running app. `workers` implements it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal, Protocol

from app.errors import TwinproofError
from app.twin.wire import Request, Response

WATCHED_JSON = b"{ \t "


class CannotRun(TwinproofError):
    """The app can't be installed, built or booted, or it died or passed a limit while running."""

    code = "cannot_run"

    def __init__(self, *, cause: str, next_step: str, output: str = "", app_at_fault: bool = True) -> None:
        super().__init__(cause=cause, next_step=next_step)
        self.output = output
        self.app_at_fault = app_at_fault
        """False when the machine is the obstacle: no container, no runtime, no registry."""


@dataclass(frozen=True)
class Launch:
    """What `twinproof.yaml` says about starting the app. Whatever is left out is detected."""

    directory: str | None = None
    start: str | None = None
    build: str | None = None
    port: int | None = None
    setup: tuple[str, ...] = ()
    services: tuple[Literal["postgres", "redis", "mongodb", "mariadb"], ...] = ()
    changed: tuple[str, ...] = ()
    """The files that a diff touches. Of several apps in a tree, the one that they belong to is run."""
    like: tuple[str, str] | None = None
    """The folder and runtime of the app that this tree is compared with. It is run here too, if it is still there."""
    made: date | None = None
    """When the code was written. Python packages that it doesn't pin are those of that time."""
    trusts_migrations: bool = False
    """They are applied even if they lack some of the schema, since that is then the diff's doing."""


@dataclass(frozen=True)
class Stack:
    """What was detected about one tree, without running it."""

    runtime: Literal["python", "node", "deno"]
    framework: str
    directory: str
    """The app's folder, relative to the tree; empty for its root."""
    start: str
    package_manager: str
    setup: tuple[str, ...] = ()
    services: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """Limits to state on the receipt: a stubbed font, a skipped extension."""
    passed_over: frozenset[str] = frozenset()
    """Type errors, failed migration statements and tables that no migration makes. Whole once the tree has booted.

    A real deploy would stop at one that only the new tree has.
    """
    outgrew_its_migrations: bool = False
    schema_gaps: tuple[str, ...] = ()
    """Those of `passed_over` that may have left the database without a constraint that the live one has."""


@dataclass(frozen=True)
class Route:
    """A route as the running framework, or its file layout, reports it."""

    method: str
    path: str
    """With every mount prefix, and parameters written `{name}`."""
    source: str = ""
    """The text of the handler and of the middleware and decorators of this route alone."""
    file: str = ""
    line: int = 0
    body_schema: Mapping[str, Any] | None = None
    """JSON Schema with references resolved, where the framework has one."""
    query_schema: Mapping[str, Any] | None = None
    body_type: Literal["json", "form", "multipart"] | None = None
    fixed_fields: Mapping[str, str] = field(default_factory=dict)
    """Form fields that select the handler, such as a Server Action's id."""
    action: str = ""
    """That handler's name."""

    @property
    def name(self) -> str:
        return f"{self.method} {self.path}" + (f" ({self.action})" if self.action else "")

    @property
    def is_rendered(self) -> bool:
        """Whether it is a React page. Its client components are not built, so it may show less than it really does."""
        return self.file.endswith("x")

    @property
    def purpose(self) -> str:
        """The path, or what stands in for one in saying what the route is for."""
        return f"/{self.action}" if self.action else self.path


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    required: bool
    """NOT NULL, with no default."""
    references: tuple[str, str] | None = None
    choices: tuple[str, ...] = ()
    default: str | None = None


@dataclass(frozen=True)
class Table:
    database: str
    """A SQLite file's path in the tree, or `postgres`, `mariadb` or `mongodb`."""
    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]
    rows: Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Snapshot:
    """All the state that the app holds. Values are JSON; times are ISO 8601 text."""

    tables: Sequence[Table] = ()
    files: Mapping[str, Any] = field(default_factory=dict)
    """Files that differ from the tree as given: parsed if JSON, a list of lines if text, else a hash."""
    memory: Mapping[str, Any] = field(default_factory=dict)
    """`module.variable` of the app's own code. Sets are lists; maps and instances are objects."""
    redis: Mapping[str, Any] = field(default_factory=dict)
    gaps: tuple[str, ...] = ()
    """State that exists but could not be read, or was cut at a limit. A proof with gaps is not green."""


@dataclass(frozen=True)
class Coverage:
    """Which of the app's own code ran. Paths are relative to the tree. The app could forge this."""

    ran: Mapping[str, frozenset[int]] = field(default_factory=dict)
    """In each watched file, the lines on which a statement starts that ran since the previous reading."""
    loaded: frozenset[str] = frozenset()
    """Every file that the server has loaded so far, or that a bundler compiled into it."""
    measured: bool = False
    """False where the runtime gave nothing."""
    countable: Mapping[str, frozenset[int]] = field(default_factory=dict)
    """In each watched file that has started to run, the lines that can be in `ran`: no comment, type or bracket."""


@dataclass(frozen=True)
class Raised:
    """An exception that escaped a handler or that the app logged, at the innermost frame of the app's own."""

    kind: str
    message: str
    file: str
    line: int


@dataclass(frozen=True)
class Stored:
    """A copy of all that outlives the app's process. Only whoever made it reads it."""

    clock_offset: float
    parts: Mapping[str, bytes]


@dataclass(frozen=True)
class Mail:
    sender: str
    recipients: tuple[str, ...]
    subject: str
    text: str


class Sql(Protocol):
    def connect(self) -> Any:
        """A psycopg connection, as superuser, to the app's throwaway Postgres."""


class Outside(Protocol):
    """The world beyond the container. Called from the relay's threads, from boot onwards."""

    def http(self, request: Request) -> Response:
        """Answer an outbound call. The relay honours the answer's `delay` and `drop`."""

    def mail(self, mail: Mail) -> bool:
        """Take a message sent over SMTP. False is a temporary failure."""

    def postgres_ready(self, sql: Sql) -> None:
        """The app's Postgres is migrated, and the app has not started yet."""

    def unreachable(self, address: str) -> None:
        """The app tried to reach something that is neither HTTP, SMTP nor one of its services."""


class RunningApp(Protocol):
    origin: str
    """`http://localhost:<port>`, as the app sees itself."""

    def routes(self) -> list[Route]: ...

    def send(self, request: Request, timeout: float = 15.0) -> Response:
        """Safe from several threads. Follows no redirect. Status 0 means that no answer came.

        Each `x-forwarded-for` has a loopback address of its own to come from, for apps that limit by address.
        Raises CannotRun once the app has died or passed a limit.
        """

    def settle(self) -> bool:
        """Wait until the work that earlier requests started is done: background tasks, threads,
        timers, the next tick of a poller, outbound calls. False if it didn't end within the limit."""

    def snapshot(self) -> Snapshot:
        """A table, row, variable or file that has not changed is the same object as in the previous snapshot."""

    def tables(self) -> Sequence[Table]:
        """Those of a snapshot, for less than the whole costs."""

    def coverage(self) -> Coverage:
        """The first reading includes the start. A restart loses nothing."""

    def raised(self) -> list[Raised]:
        """Since the previous call, as far as can be told."""

    def missed_fields(self) -> list[str]:
        """What the app has looked for in vain, since the previous call, in JSON bodies that begin with WATCHED_JSON."""

    def stored(self) -> Stored:
        """What a deploy would find: databases, the files that the app wrote, and the time."""

    def insert(self, table: Table, row: Mapping[str, Any]) -> Mapping[str, Any] | str:
        """Seed a row. Returns it as stored, or the database's refusal."""

    def update(self, table: Table, row: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
        """Give a row these values. False where its database refuses."""

    def fail_writes(self, failing: bool) -> bool:
        """Make the app's writes to its databases fail at once, or work again. False if it has none."""

    def fail_write(self, nth: int | None, *, lasting: bool = False) -> int:
        """Make the nth write statement from now fail, counted from 1, and with `lasting` all later ones too.

        None disarms. Returns how many write statements the app has attempted since the previous call.
        """

    def slow_writes(self, count: int) -> None:
        """The next so many write statements to Postgres take long enough for other requests to read meanwhile."""

    def now(self) -> float:
        """Unix time on the app's clock."""

    def advance_clock(self, seconds: float) -> None:
        """Move the app's wall and monotonic clocks on. Its timers and Redis keys that fall due expire."""

    def restart(self) -> None:
        """Start the app's process again. Files, databases and its clock stay."""

    def checkpoint(self) -> None:
        """Keep the state as it is now, for `rewind`."""

    def rewind(self) -> bool:
        """Put the state back to the checkpoint, far sooner than a boot would. Counters and the clock go on.

        False unless a snapshot then shows the same as it did. The app is then of no use until it starts over.
        """

    def start_over(self) -> bool:
        """The same with a new process, which spares a boot its services and migrations. False leaves it of no use."""

    def output(self) -> str:
        """The end of what the app has printed."""

    def close(self) -> None: ...


class Project(Protocol):
    """One tree, installed and built."""

    @property
    def stack(self) -> Stack: ...

    def boot(self, outside: Outside, *, watch: Collection[str] = (), stored: Stored | None = None) -> RunningApp:
        """Start it and wait until it answers. Several boots may run at once.

        `watch` names the files whose lines are measured. The state is fresh, or else what another tree's app
        left in `stored`, on which this tree's set-up runs as in a deploy. Raises CannotRun.
        """
