"""One tree, from detection through install and build to as many boots as a proof wants."""

import contextlib
import json
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from app.progress import Progress
from app.proof.ports import Launch, Outside, Stack, Stored
from workers.runtime import environment, runners, stacks
from workers.runtime.cache import Cache, digest
from workers.runtime.fileset import FileSet
from workers.runtime.install import node, python
from workers.runtime.limits import Limits
from workers.runtime.phases import Phases
from workers.runtime.relay.tls import Authority
from workers.runtime.runners.kit import AUTHORITY, kit
from workers.runtime.running import App, BootImage
from workers.runtime.stacks import server_actions
from workers.runtime.stacks.plan import BootPlan, PythonPackages

AS_DETECTED = Launch()
USUAL_LIMITS = Limits()


def detect(tree: Path, launch: Launch = AS_DETECTED) -> Stack:
    """Runs nothing. Raises BadInput if the folder holds no app."""
    return stacks.plan(FileSet.read(tree), launch).stack


class PreparedProject:
    def __init__(self, blueprint: BootImage) -> None:
        self.blueprint = blueprint
        self.stack = blueprint.plan.stack
        self.runner = blueprint.workshop.runner.description
        self._apps: list[App] = []
        self._lock = threading.Lock()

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
        app = App(self.blueprint, outside, watch)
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
    plan = stacks.plan(FileSet.read(tree), launch, dev=dev)
    shared = Cache(cache, progress)
    workshop = Phases(runners.choose(), kit(shared), shared, shared.of_tenant(tenant), limits, progress, hosted)
    if isinstance(plan.packages, PythonPackages):
        dependencies, notes = python.install(plan.packages, workshop)
        plan.notes += notes
    else:
        dependencies = node.install(plan.packages, workshop)
    variables = environment.for_commands(plan, env, workshop.base_env(), launch.port or environment.DEFAULT_PORT)
    blueprint = BootImage(plan, workshop, dependencies, variables, Authority(), plan.source)
    if plan.build and not dev:
        built = _built(blueprint)
        plan.routes += server_actions.routes(plan, built) if plan.framework == "next" else ()
        blueprint = replace(blueprint, source=plan.source | built)
    with contextlib.closing(PreparedProject(blueprint)) as project:
        yield project


def run_command(
    project: PreparedProject, command: str, outside: Outside, on_output: Callable[[str], None] = lambda text: None
) -> int:
    """Run a shell command in the app's folder, on fresh state and with the relay. Returns its exit status."""
    with contextlib.closing(project.open(outside)) as app:
        app.set_up()
        return app.run(command, on_output)


def _built(blueprint: BootImage) -> FileSet:
    """What the build adds to the tree. A hosted worker keeps none of it, as it is made of the tenant's source."""
    plan, workshop = blueprint.plan, blueprint.workshop
    if workshop.hosted:
        return _build(blueprint)

    def make(folder: Path) -> None:
        entries, blob = _build(blueprint).packed
        (folder / "entries.json").write_text(json.dumps(entries))
        (folder / "contents").write_bytes(blob)

    key = digest(
        *plan.source.packed, plan.build, plan.env, blueprint.dependencies.source, _build_env(plan, blueprint.env)
    )
    folder = workshop.cache.entry("builds", key, make)
    return FileSet.from_packed(json.loads((folder / "entries.json").read_text()), (folder / "contents").read_bytes())


def _build_env(plan: BootPlan, env: Mapping[str, str]) -> dict[str, str]:
    """The variables whose values a build may copy into its output. Credentials are read when the app runs."""
    configs = plan.source.joined(plan.source.code(".config.js", ".config.mjs", ".config.ts"))
    return {name: value for name, value in env.items() if "PUBLIC_" in name or name in configs}


def _build(blueprint: BootImage) -> FileSet:
    plan, workshop = blueprint.plan, blueprint.workshop
    with workshop.container([blueprint.dependencies], building=True) as container:
        container.unpack(plan.source.with_texts({AUTHORITY: blueprint.authority.certificate}))
        for command in plan.build:
            workshop.progress.on_phase("install", "Building the app")
            container.must_run("The app's build", command, plan.workdir, blueprint.env, workshop.limits.build_seconds)
        entries, blob = container.call_for_blob("built")
    return FileSet.from_packed(entries, blob)
