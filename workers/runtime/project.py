"""One tree, from detection through install and build to as many boots as a proof wants."""

import contextlib
import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from app.progress import Progress
from app.proof.ports import Launch, Outside, Stack, Stored
from workers.runtime import building, environment, runners, stacks
from workers.runtime.cache import Cache
from workers.runtime.fileset import FileSet
from workers.runtime.install import node, python
from workers.runtime.limits import Limits
from workers.runtime.phases import Phases
from workers.runtime.relay.tls import Authority
from workers.runtime.runners.kit import kit
from workers.runtime.running import App, BootImage
from workers.runtime.stacks import full_stack, nextjs, server_actions
from workers.runtime.stacks.modules import PACKAGE
from workers.runtime.stacks.plan import BootPlan, PythonPackages

AS_DETECTED = Launch()
USUAL_LIMITS = Limits()


def detect(tree: Path, launch: Launch = AS_DETECTED) -> Stack:
    """Runs nothing. Raises BadInput if the folder holds no app."""
    return stacks.plan(FileSet.read(tree), launch).stack


class PreparedProject:
    def __init__(self, image: BootImage) -> None:
        self.image = image
        self.runner = image.phases.runner.description
        self._apps: list[App] = []
        self._lock = threading.Lock()

    @property
    def stack(self) -> Stack:
        return self.image.plan.stack

    def boot(self, outside: Outside, *, watch: Collection[str] = (), stored: Stored | None = None) -> App:
        app = self.open(outside, watch)
        try:
            app.set_up(stored)
            app.restart()
        except BaseException:
            app.close()
            raise
        return app

    def open(self, outside: Outside, watch: Collection[str] = ()) -> App:
        """A container that holds nothing yet, and that ends with the project at the latest."""
        app = App(self.image, outside, watch)
        with self._lock:
            self._apps = [*(other for other in self._apps if not other.closed), app]
        return app

    def close(self) -> None:
        with self._lock, contextlib.ExitStack() as closing:
            for app in self._apps:
                closing.callback(app.close)


@contextlib.contextmanager
def prepare(
    tree: Path,
    *,
    launch: Launch,
    env: Mapping[str, str],
    cache: Path,
    progress: Progress,
    tenant: str = "local",
    hosted: bool = False,
    dev: bool = False,
    limits: Limits = USUAL_LIMITS,
) -> Iterator[PreparedProject]:
    """Install and build. With `dev`, for `run_command`: development dependencies too, and no build."""
    source = FileSet.read(tree)
    plan = stacks.plan(source, launch, dev=dev)
    shared = Cache(cache, progress)
    phases = Phases(runners.choose(), kit(shared), shared, shared.of_tenant(tenant), limits, progress, hosted)
    try:
        image = _image(plan, phases, env, launch, dev)
    except building.BuildFailed as failure:
        # Leaving the front end out may be what broke it, and that must not be laid to the app.
        if not plan.lean or building.SYNTAX_ERROR.search(failure.output):
            raise
        image = _image(stacks.plan(source, launch, lean=False), phases, env, launch, dev)
    with contextlib.closing(PreparedProject(image)) as project:
        yield project


def _image(plan: BootPlan, phases: Phases, env: Mapping[str, str], launch: Launch, dev: bool) -> BootImage:
    if isinstance(plan.packages, PythonPackages):
        dependencies, notes = python.install(plan.packages, phases, launch.made)
    else:
        dependencies, notes = node.install(plan.packages, phases)
        for name in plan.packages.absent:
            plan.passed_over[f"{name} could not be fetched, so any use of that package fails."] = None
    plan.notes += notes
    variables = environment.for_commands(plan, env, phases.base_env(), launch.port or environment.DEFAULT_PORT)
    image = BootImage(plan, phases, dependencies, variables, Authority(), plan.source)
    for generation in plan.generations:
        image = replace(image, source=image.source | building.generated(image, generation))
    if dev or not plan.build:
        return image
    built = building.built(image)
    if plan.framework == "next":
        plan.routes = nextjs.in_its_own_language([*plan.routes, *server_actions.routes(plan, built)], plan.source)
    plan.routes += full_stack.listed_routes(plan, built)
    for error in built.text(building.TYPE_ERRORS).splitlines():
        # Without its line, which a diff above it moves.
        plan.passed_over[f"A type error was passed over in {re.sub(r'[(][0-9,]+[)]', '', error)[:300]}"] = None
    for missing in built.text(building.MISSING_IMPORTS).splitlines():
        if plan.lean and (package := PACKAGE.match(missing.rpartition(" ")[2])) and package[0] in plan.dependencies:
            raise building.BuildFailed(cause=f"{missing}, which was left out.", next_step="Build it in full.")
        plan.passed_over[f"{missing[:300]}, which is not there, so that module fails to load."] = None
    return replace(image, source=image.source | built)


def run_command(
    project: PreparedProject, command: str, outside: Outside, on_output: Callable[[str], None] = lambda text: None
) -> int:
    """Run a shell command in the app's folder, on fresh state and with the relay. Returns its exit status."""
    with contextlib.closing(project.open(outside)) as app:
        app.set_up()
        return app.run(command, on_output)
