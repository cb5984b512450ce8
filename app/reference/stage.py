"""The small app in which a reference handler runs, and the twin around it."""

import json
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from app import providers
from app.reference.endpoints import ENDPOINTS, Answer
from app.reference.events import FORMATS, Notice
from app.twin.stories import Person
from app.twin.twin import Twin
from app.twin.wire import Request

Handler = Callable[..., int]
SAM = Person("Sam Rivera", "sam@example.com", "+14155550123")

_SCHEMA = """
CREATE TABLE handled (id TEXT PRIMARY KEY);
CREATE TABLE work (subject TEXT);
CREATE TABLE accounts (id TEXT PRIMARY KEY, status TEXT, as_of, seats INTEGER DEFAULT 0);
"""


@dataclass
class App:
    """All that a handler may touch: a database, the provider's API, and the settings of its environment."""

    _twin: Twin
    db: sqlite3.Connection
    before_work: Callable[[], None] = lambda: None
    """Where a trial makes the work slow, or makes it fail."""

    def __post_init__(self) -> None:
        self.provider = self._twin.provider.name
        self.settings = self._twin.settings()

    def is_signed(self, request: Request) -> bool:
        return FORMATS[self.provider].is_signed(request, self.settings["webhook_secret"])

    def read(self, request: Request) -> Notice:
        return FORMATS[self.provider].read(request)

    def do_work(self, subject: str) -> None:
        self.before_work()
        self.db.execute("INSERT INTO work VALUES (?)", [subject])

    def sleep(self, seconds: float) -> None:
        self._twin.advance(seconds)

    def request(self, method: str, path: str, query: dict[str, Any] | None = None, body: Any = None) -> Request:
        return self._twin.provider.client_request(
            self.settings, method, path.format(**self.settings), query or {}, body
        )

    def send(self, request: Request, headers: dict[str, str] | None = None) -> Answer:
        response = self._twin.handle(replace(request, headers=request.headers | (headers or {})))
        if response.drop:
            raise ConnectionError("the connection closed before the answer")
        return Answer(response.status, response.headers, json.loads(response.body or b"null"))

    def create(self, reference: str, headers: dict[str, str] | None = None) -> Answer:
        endpoint = ENDPOINTS[self.provider]
        return self.send(self.request("POST", endpoint.create, body=endpoint.body(reference)), headers)

    def page_request(self, cursor: dict[str, Any]) -> Request:
        endpoint = ENDPOINTS[self.provider]
        if endpoint.lists_by_post:
            return self.request("POST", endpoint.listing, body=endpoint.page_size | cursor)
        return self.request("GET", endpoint.listing, endpoint.page_size | cursor)

    def list_page(self, cursor: dict[str, Any]) -> tuple[list[Any], dict[str, Any] | None]:
        return ENDPOINTS[self.provider].read_page(self.send(self.page_request(cursor)), cursor)

    def find(self, reference: str) -> list[Any]:
        """The provider's latest objects that carry this reference."""
        return [item for item in self.list_page({})[0] if reference in json.dumps(item)]


@dataclass
class Rehearsal:
    twin: Twin
    handler: Handler
    database: Path
    app: App = field(init=False)

    @classmethod
    @contextmanager
    def open(cls, provider: str, handler: Handler) -> Iterator["Rehearsal"]:
        with tempfile.TemporaryDirectory(prefix="twinproof-reference-") as folder:
            stage = cls(Twin.in_memory(providers.load(provider), seed=1, lenient=True), handler, Path(folder) / "db")
            with stage.process() as stage.app:
                stage.app.db.executescript(_SCHEMA)
                yield stage

    @contextmanager
    def process(self) -> Iterator[App]:
        """The app with a connection of its own, as one more server process has."""
        with closing(sqlite3.connect(self.database, timeout=30)) as db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("PRAGMA journal_mode = MEMORY")
            yield App(self.twin, db)

    def story(self, kind: Callable[..., Any]) -> Any:
        return self.twin.story(kind)

    def run(self, argument: Any, app: App | None = None) -> int:
        """Call the handler as a web framework would: commit what it leaves open, and answer 500 if it raises."""
        app = app or self.app
        try:
            with app.db:
                return self.handler(app, argument)
        except OSError:
            return 500

    def run_in_an_outage(self, argument: Any) -> int:
        def outage() -> None:
            raise ConnectionError("a dependency is down")

        with self.process() as failing:
            failing.before_work = outage
            return self.run(argument, failing)

    def run_twice_at_once(self, argument: Any) -> int:
        """The first copy's work is slow: it lasts until the second has ended, or has begun to write."""
        overtaken, copies = threading.Event(), []

        def second_copy() -> int:
            with self.process() as app:
                app.db.set_trace_callback(lambda statement: None if statement.startswith("SELECT") else overtaken.set())
                try:
                    return self.run(argument, app)
                finally:
                    overtaken.set()

        def wait_for_the_copy() -> None:
            copies.append(pool.submit(second_copy))
            overtaken.wait()

        with ThreadPoolExecutor(1) as pool, self.process() as first:
            first.before_work = wait_for_the_copy
            return max([self.run(argument, first), *(copy.result() for copy in copies)])

    def work_done(self) -> int:
        return int(self.app.db.execute("SELECT count(*) FROM work").fetchone()[0])

    def account(self) -> tuple[str, int]:
        """The status and the seats of its one customer."""
        status, seats = self.app.db.execute("SELECT max(status), max(seats) FROM accounts").fetchone()
        return status or "none", seats or 0
