"""One tree under test: its running app, its twins, and the plan that drives it."""

import random
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from app.progress import Progress
from app.proof.plan import Plan, Subscribed
from app.proof.ports import CannotRun, Project, Route, RunningApp
from app.proof.subject import Subject
from app.proof.twins import Twins
from app.proof.variables import AppVariables
from app.source.survey import Survey
from app.twin.stories import Catalogue, StoryError
from app.twin.wire import Request, Response

if TYPE_CHECKING:
    from app.proof.baselines import Baseline
    from app.proof.probes import Probe

T = TypeVar("T")

MOST_CRASHES = 12
MOST_SILENCES = 2


class RunningTree:
    app: RunningApp

    def __init__(
        self, project: Project, survey: Survey, twins: Twins, variables: AppVariables, progress: Progress, seed: int
    ) -> None:
        self.project, self.survey, self.twins, self.variables = project, survey, twins, variables
        self.progress = progress
        twins.remember()
        self.seed = seed
        self.rng = random.Random(seed)
        self.plan = Plan()
        self.thorough = False
        """The class now running is one that the verdict may be about, so it gets its slow forms too."""
        self.noise: set[str] = set()
        """Places that change whatever the app is sent."""
        self.baselines: dict[str, Baseline] = {}
        self.caveats: dict[str, None] = {}
        self.troubles: list[str] = []
        """What made an observation unsafe to judge by, in order."""
        self.gaps: set[str] = set()
        self.hopeless: set[str] = set()
        """Journeys that fail on a fresh boot too."""
        self.crashes = 0
        self.used = False
        self.booted = False
        self.planned = False
        self.planned_for: Subscribed | None = None
        """While this stays the same, its plan and all that has been measured stand. None if they hold for one diff."""
        self.results: dict[str, list[Probe]] = {}
        self.in_depth: set[str] = set()
        """The classes whose results include their slow forms."""
        self._silences = 0
        self._subjects = 0
        self._memo: dict[Any, Any] = {}

    def boot(self) -> None:
        self.close()
        self.app = self.project.boot(self.twins)
        self.twins.clock = self.app.now
        self.booted, self.used = True, False

    def close(self) -> None:
        if self.booted:
            self.booted = False
            self.app.close()

    def renew(self) -> None:
        """The app and its twins as they were before any trial."""
        if self.used:
            self.close()
            self.twins.rewind()
            self._memo.pop("price", None)
            self.boot()

    def start_over(self) -> None:
        self.renew()
        self.baselines, self.results, self.noise, self._memo = {}, {}, set(), {}
        self.in_depth = set()

    @cached_property
    def routes(self) -> list[Route]:
        return [route for route in self.app.routes() if route.method not in ("HEAD", "OPTIONS")]

    @cached_property
    def constants(self) -> frozenset[str]:
        return frozenset(self.survey.source.literals) | self.survey.source.names | set(self.variables.env.values())

    def code_of(self, route: Route) -> str:
        others = (other.source for other in self.routes if other.source != route.source)
        return self.once(
            ("code", route.source), lambda: self.survey.definitions.reach(route.source, route.file, set(others))
        )

    def once(self, key: Any, make: Callable[[], T]) -> T:
        if key not in self._memo:
            self._memo[key] = make()
        return self._memo[key]

    def new_subject(self, given_name: str = "Robin") -> Subject:
        self._subjects += 1
        return Subject.new(self.rng, self._subjects, given_name)

    def story(self, provider: str, kind: Callable[..., T]) -> T:
        story = self.twins.twin(provider).story(kind)
        if story is None:
            raise StoryError(f"{provider} has no such story")
        return story

    def has_story(self, provider: str, kind: Callable[..., Any]) -> bool:
        return self.twins.twin(provider).story(kind) is not None

    def provider_with(self, kind: Callable[..., Any]) -> str | None:
        return next((name for name in self.survey.providers if self.has_story(name, kind)), None)

    def price(self, catalogue: Catalogue) -> str:
        code = self.survey.source.code
        return self.once("price", lambda: catalogue.add_price(recurring="subscription" in code.lower()))

    def send(self, request: Request) -> Response:
        """An app that dies on a request has given no answer. It is started again, as its supervisor would."""
        self.progress.check()
        self.used = True
        try:
            response = self.app.send(request)
        except CannotRun as death:
            self._revive(death)
            return Response(0)
        if not response.status:
            self._note_silence(request)
        return response

    def settle(self) -> None:
        try:
            if not self.app.settle():
                self.troubles.append("the app's background work did not come to rest")
                self._give_up_after_silences("The app's background work never comes to rest.")
        except CannotRun as death:
            if self._silences > MOST_SILENCES:
                raise
            self._revive(death)

    def caveat(self, text: str) -> None:
        self.caveats[text] = None

    def _note_silence(self, request: Request) -> None:
        crashes = self.crashes
        self.settle()
        if self.crashes == crashes:
            self._give_up_after_silences(f"The app does not answer {request.method} {request.path}.")

    def _give_up_after_silences(self, cause: str) -> None:
        self._silences += 1
        if self._silences > MOST_SILENCES:
            raise CannotRun(cause=cause, next_step="Look for a wait that never ends.", output=self.app.output())

    def _revive(self, death: CannotRun) -> None:
        self.crashes += 1
        if self.crashes > MOST_CRASHES or not death.app_at_fault:
            raise death
        self.app.restart()
