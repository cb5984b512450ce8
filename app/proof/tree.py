"""One tree under test: its running app, its twins, and the plan that drives it."""

import random
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, TypeVar

from app.errors import TwinproofError
from app.progress import Progress
from app.proof.plan import Journey, Plan
from app.proof.ports import CannotRun, Project, Route, RunningApp, Stored
from app.proof.subject import Subject
from app.proof.twins import Twins
from app.proof.variables import AppVariables
from app.source.survey import Survey
from app.twin.stories import Catalogue, StoryError, Teams
from app.twin.wire import Request, Response

T = TypeVar("T")

MOST_CRASHES = 24
MOST_SILENCES = 2
MOST_UNANSWERED = 8
CROWDED = 16
_FOR_AN_IGNORED_EVENT = 0.3
_FIND_THE_WAIT = "Look for a wait that never ends, or a branch that sends no answer."
_TEAM_CLAIM = re.compile(r"""\borgId\b[^\n]*[aA]uth\(|auth\S*\.orgId\b|["']org_id["'][\])]""")


class RunningTree:
    app: RunningApp

    def __init__(
        self, project: Project, survey: Survey, twins: Twins, variables: AppVariables, progress: Progress, seed: int
    ) -> None:
        self.project, self.survey, self.twins, self.variables = project, survey, twins, variables
        self.progress = progress
        self._twins_before_a_boot = self._twins_after_it = twins.rows()
        self.constants = frozenset(survey.source.literals) | survey.source.names | set(variables.env.values())
        """Texts that are no names, however random they look."""
        self.seed = seed
        self.rng = random.Random(seed)
        self.plan = Plan()
        self.watch: Collection[str] = ()
        """The files whose lines are measured, from the next boot on."""
        self.renamed: dict[str, Route] = {}
        """Where this tree serves the routes that the plan knows by another name."""
        self.ran: dict[str, set[int]] = {}
        self.countable: dict[str, frozenset[int]] = {}
        self.loaded: set[str] = set()
        self.is_covered = False
        """Whether the runtime has told of any line."""
        self.proxies: dict[str, str | None] = {}
        """By provider, the proxy through which alone the app takes its events: its host, or empty for the app's."""
        self.noise: set[str] = set()
        """Places that an event which concerns nobody changes too."""
        self.troubles: list[str] = []
        """What made an observation unsafe to judge by, in order."""
        self.gaps: set[str] = set()
        self.hopeless: set[str] = set()
        """Journeys that fail on a fresh boot too."""
        self.crashes = 0
        self.no_answers = 0
        """Requests that it died on, or left waiting."""
        self.used = False
        self.booted = False
        self._rewinds = self._starts_over = True
        """Whether each way back to its start has worked so far."""
        self.customers = 0
        """How many it has had since its start."""
        self.planned = False
        self._silences = self._unanswered = 0
        self._silent_pages: set[tuple[str, str]] = set()
        self._ignored_events: set[str] = set()
        self._subjects = 0
        self._is_watching: set[str] = set()
        self._memo: dict[Any, Any] = {}
        self._first_rows: dict[str, Sequence[Mapping[str, Any]]] = {}

    def boot(self, stored: Stored | None = None) -> None:
        self.close()
        self.app = self.project.boot(self.twins, watch=self.watch, stored=stored)
        self.twins.clock, self._is_watching = self.app.now, set(self.watch)
        if stored is None:
            self.app.checkpoint()
            self._twins_after_it = self.twins.rows()
            self._first_rows = {table.name: table.rows for table in self.app.snapshot().tables}
        self.booted, self.used, self.customers = True, False, 0

    def close(self) -> None:
        if self.booted:
            with suppress(TwinproofError):
                self.lines()
            self.booted = False
            self.app.close()

    def renew(self) -> None:
        """The app and its twins as they were before any customer came."""
        if self.used or not self.booted:
            self._memo.pop("price", None)
            if self.booted and self._is_watching == set(self.watch) and self._go_back():
                self.used, self.customers = False, 0
            else:
                self.twins.rewind(self._twins_before_a_boot)
                self.boot()

    def _go_back(self) -> bool:
        """To the end of its boot, in the same process or else in a new one."""
        self.twins.rewind(self._twins_after_it)
        if self.app.rewind():
            return True
        self._rewinds, self._starts_over = False, self._starts_over and self.app.start_over()
        return self._starts_over

    def is_crowded(self, journey: Journey) -> bool:
        """Each customer makes lists, files and mailings longer for all who follow, and so every history slower."""
        return self._rewinds and self.customers > (0 if journey.sweeps else CROWDED)

    def deployed_over(self, old: "RunningTree") -> "RunningTree":
        """Another boot of this tree, on a copy of what `old` has stored and of its twins. Raises CannotRun."""
        tree = RunningTree(self.project, self.survey, old.twins.copy(), self.variables, self.progress, self.seed)
        tree.stand_in_for(self)
        tree.watch, tree.ran, tree.countable, tree.loaded = self.watch, self.ran, self.countable, self.loaded
        tree._memo = {key: value for key, value in old._memo.items() if key == "price"}
        tree.boot(old.app.stored())
        tree._first_rows = old._first_rows
        tree._subjects, tree.customers = old._subjects + 5000, old.customers
        return tree

    def stand_in_for(self, other: "RunningTree") -> None:
        """Take over what has been learned about driving it."""
        self.plan, self.renamed = other.plan, other.renamed
        self.noise, self.proxies = other.noise, other.proxies
        self.constants |= other.constants

    def lines(self) -> dict[str, frozenset[int]]:
        """The watched lines that ran since the last call."""
        coverage = self.app.coverage()
        self.is_covered |= coverage.measured
        self.loaded |= coverage.loaded
        self.countable.update(coverage.countable)
        for file, lines in coverage.ran.items():
            self.ran.setdefault(file, set()).update(lines)
        return dict(coverage.ran)

    @contextmanager
    def lines_uncounted(self) -> Iterator[None]:
        """For requests whose outcome is compared with nothing."""
        self.lines()
        earlier = {file: set(lines) for file, lines in self.ran.items()}
        yield
        self.lines()
        for file, lines in self.ran.items():
            lines &= earlier.get(file, set())

    @cached_property
    def routes(self) -> list[Route]:
        return [route for route in self.app.routes() if route.method not in ("HEAD", "OPTIONS")]

    def code_of(self, route: Route) -> str:
        handlers = self.once("handlers", lambda: frozenset(each.source for each in self.routes))
        return self.once(
            ("code", route.source), lambda: self.survey.definitions.reach(route.source, route.file, handlers)
        )

    def own_key(self, value: Any) -> Any:
        """A row that a migration or a seed makes may get another key at each boot."""
        if not isinstance(value, str) or value not in self.plan.first_rows:
            return value
        table, column, row = self.plan.first_rows[value]
        rows = self._first_rows.get(table, ())
        if any(each.get(column) == value for each in rows):
            return value
        return max(rows, key=lambda each: sum(each.get(n) == v for n, v in row.items()), default=row).get(column, value)

    def once(self, key: Any, make: Callable[[], T]) -> T:
        if key not in self._memo:
            self._memo[key] = make()
        return self._memo[key]

    def new_subject(self) -> Subject:
        self._subjects += 1
        self.customers += 1
        subject = Subject.new(self.rng, self._subjects)
        subject.slot = self.customers
        return subject

    def story(self, provider: str, kind: Callable[..., T]) -> T:
        story = self.twins.twin(provider).story(kind)
        if story is None:
            raise StoryError(f"{provider} has no such story")
        return story

    def has_story(self, provider: str, kind: Callable[..., Any]) -> bool:
        return self.twins.twin(provider).story(kind) is not None

    def uses_teams(self, provider: str) -> bool:
        """Whether the app names an organization's events, or reads one from the session."""
        named = any(kind.startswith("organization") for kind in self.plan.heard.get(provider) or ())
        is_read = self.once("reads a team", lambda: bool(_TEAM_CLAIM.search(self.survey.source.code)))
        return (named or is_read) and self.has_story(provider, Teams)

    def provider_with(self, kind: Callable[..., Any]) -> str | None:
        return next((name for name in self.survey.providers if self.has_story(name, kind)), None)

    def price(self, catalogue: Catalogue) -> str:
        return self.once("price", lambda: catalogue.add_price(recurring=self.variables.sells_subscriptions))

    def send(self, request: Request, *, unwanted: str = "") -> Response:
        """An app that dies on a request has given no answer. It is started again, as its supervisor would.

        `unwanted` is the type of an event that the app has no use for, which many a handler forgets to answer.
        """
        self.progress.check()
        if (request.method, request.path) in self._silent_pages:
            return Response(0)
        self.used = True
        try:
            is_ignored = unwanted in self._ignored_events
            response = self.app.send(request, _FOR_AN_IGNORED_EVENT) if is_ignored else self.app.send(request)
        except CannotRun as death:
            self.no_answers += 1
            self._revive(death)
            return Response(0)
        if not response.status and unwanted:
            self._ignored_events.add(unwanted)
        elif not response.status:
            self.no_answers += 1
            self._note_silence(request)
        return response

    def settle(self) -> None:
        try:
            if not self.app.settle():
                self.troubles.append("the app's background work did not come to rest")
                self._silences += 1
                if self._silences > MOST_SILENCES:
                    cause = "The app's background work never comes to rest."
                    raise CannotRun(cause=cause, next_step=_FIND_THE_WAIT, output=self.app.output())
        except CannotRun as death:
            if self._silences > MOST_SILENCES:
                raise
            self._revive(death)

    def _note_silence(self, request: Request) -> None:
        crashes = self.crashes
        self.settle()
        if request.method == "GET" and self.crashes == crashes and not self.plan.journeys:
            # A stream, or a picture that needs the network. The rest of the app can be driven without it.
            self._silent_pages.add((request.method, request.path))
            return
        self._unanswered += self.crashes == crashes
        if self._unanswered > MOST_UNANSWERED:
            cause = f"The app does not answer {request.method} {request.path}."
            raise CannotRun(cause=cause, next_step=_FIND_THE_WAIT, output=self.app.output())

    def _revive(self, death: CannotRun) -> None:
        self.crashes += 1
        if self.crashes > MOST_CRASHES or not death.app_at_fault:
            raise death
        self.app.restart()
