"""Sets trees up for measuring: each read, installed and booted against twins of its own."""

import secrets
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from types import TracebackType

from app.errors import BadInput, TwinproofError
from app.progress import Progress
from app.proof.draft import draft_manifest
from app.proof.engine import Memory
from app.proof.manifest import Manifest, read_manifest
from app.proof.ports import CannotRun, Launch
from app.proof.sides import TreeFailed, on_each
from app.proof.tree import RunningTree
from app.proof.twins import Twins
from app.proof.variables import AppVariables
from app.source.survey import Survey
from app.source.trees import copy_tree, tree_sha256
from workers.jobs.warm import WARM_TREES
from workers.runtime.project import detect, prepare

MOST_WATCHED = 150


class NoApp(BadInput):
    """Nothing in the folder can be started."""


class TreeCopy:
    """A private copy of one tree. Raises NoApp."""

    def __init__(self, tree: Path, manifest: Manifest, launch: Launch, first: "TreeCopy | None" = None) -> None:
        """The manifest, and the example values of variables, come from the first tree alone."""
        self.tree, self.manifest, self.launch = tree, manifest, launch
        try:
            self.stack = detect(tree, self.launch)
        except BadInput as error:
            raise NoApp(cause=error.cause, next_step=error.next_step) from error
        self.survey: Survey = Survey(tree)
        self.survey.complete()
        earlier = first.survey.variables if first else {}
        variables = {
            name: replace(own, example=earlier[name].example, configured=earlier[name].configured)
            if name in earlier
            else own
            for name, own in self.survey.variables.items()
        }
        self.twins = Twins()
        self.variables: AppVariables = AppVariables(
            self.survey, variables, self.stack, self.twins, manifest.variables, first.variables if first else None
        )
        self.running: RunningTree | None = None
        self.memory = Memory()
        self.containers = ExitStack()
        self.progress = Progress()
        self.made_at = time.monotonic()
        self.sha256 = ""
        self.reused = False

    def close(self) -> None:
        self.containers.close()

    def answer_to(self, progress: Progress) -> None:
        """Its containers outlive a job when it is kept, and then stop when the next job is told to."""
        self.progress.stop, self.progress.deadline = progress.stop, progress.deadline

    def is_reusable(self) -> bool:
        """Whether it has been played on, with nothing that could weigh on another proof, and still runs."""
        tree = self.running
        if tree is None or not (tree.booted and self.memory.examination):
            return False
        with suppress(TwinproofError):
            return tree.app.settle() and not (tree.gaps or tree.twins.unreached)
        return False

    def secrets(self) -> frozenset[str]:
        return frozenset(self.variables.secrets() | {v for v in self.manifest.variables.values() if "${" not in v})

    def described(self) -> dict[str, str]:
        stack = self.stack
        described = {"runtime": stack.runtime, "framework": stack.framework, "start": stack.start}
        described |= {"services": ", ".join(stack.services), "providers": ", ".join(self.survey.providers)}
        described["runner"] = getattr(self.running.project, "runner", "") if self.running else ""
        described["old tree"] = "measured by an earlier job" if self.reused else ""
        return {name: value for name, value in described.items() if value}

    def draft(self) -> str:
        return draft_manifest(
            self.stack,
            self.variables.guessed,
            self.running.plan if self.running and self.running.planned else None,
            self.manifest,
        )


class Workspace:
    """A context manager. Leaving it ends every container and removes every copy."""

    def __init__(
        self, *, cache: Path, progress: Progress, seed: int | None, tenant: str = "local", hosted: bool = False
    ) -> None:
        """With no seed, one is drawn, or taken over with a tree that an earlier job measured."""
        self.seed = secrets.randbits(31) if seed is None else seed
        self._seeded = seed is not None
        self.timings: dict[str, float] = {}
        self._cache, self._tenant, self._hosted = cache, tenant, hosted
        self._announce = progress.on_phase
        self.doing = ""
        self._closing = threading.Event()
        self._progress = replace(progress, stop=_Either(progress.stop, self._closing), on_phase=lambda *_: None)
        self._stack = ExitStack()
        self._opening = threading.Condition()
        self._busy = 0
        self._copies: dict[Path, ExitStack] = {}
        self._original: TreeCopy | None = None
        self._phase: tuple[str, float] | None = None

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        with self._stack:
            if kind is None and not self._hosted:
                self._keep_warm()
            self._closing.set()
            self._wait_for_installs()

    def phase(self, name: str, detail: str = "") -> None:
        """Start the next phase. An empty name only ends the last."""
        now = time.monotonic()
        if self._phase:
            self.timings[self._phase[0]] = round(self.timings.get(self._phase[0], 0) + now - self._phase[1], 3)
        self._phase = (name, now) if name else None
        if name:
            self.doing = detail
            self._announce(name, detail)

    def copy(self, source: Path) -> Path:
        owner = self._stack.enter_context(ExitStack())
        target = Path(owner.enter_context(tempfile.TemporaryDirectory(prefix="twinproof-")), "tree")
        self._copies[target] = owner
        copy_tree(source, target)
        return target

    def original(
        self, source: Path, *, afresh: bool = False, changed: tuple[str, ...] = (), made: date | None = None
    ) -> TreeCopy:
        """The tree that diffs are judged against, as an earlier job left it if one measured the same content.

        Of several apps in it, it is the one that holds the `changed` files. Raises NoApp.
        """
        tree = self.copy(source)
        sha256 = tree_sha256(tree)
        side = None if afresh or self._seeded or self._hosted else self._take_warm(sha256)
        if side and changed:
            stack = detect(tree, replace(side.launch, changed=changed))
            side = side if (stack.directory, stack.start) == (side.stack.directory, side.stack.start) else None
        self._original = side = side or self.read(tree, changed=changed, made=made)
        side.sha256 = sha256
        return side

    def read(self, tree: Path, *, changed: tuple[str, ...] = (), made: date | None = None) -> TreeCopy:
        """`tree` is a copy."""
        manifest = read_manifest(tree)
        return self._owned(TreeCopy(tree, manifest, replace(manifest.launch, changed=changed, made=made)))

    def read_beside(self, first: TreeCopy, tree: Path) -> TreeCopy:
        """`tree` is a copy that will be compared with `first`, and is run as that is."""
        like, is_outgrown = (first.stack.directory, first.stack.runtime), first.stack.outgrew_its_migrations
        launch = replace(first.launch, like=like, trusts_migrations=not is_outgrown)
        return self._owned(TreeCopy(tree, first.manifest, launch, first))

    def _owned(self, side: TreeCopy) -> TreeCopy:
        if side.tree in self._copies:
            side.containers.push(self._copies.pop(side.tree).pop_all())
        return self._adopt(side)

    def install(self, sides: Sequence[TreeCopy]) -> list[RunningTree]:
        """Raises TreeFailed."""
        self.phase("install", f"Installing dependencies ({sides[0].stack.package_manager})")
        return on_each(sides, lambda side: side.running or self._prepare(side))

    def boot(self, sides: Sequence[TreeCopy], watch: frozenset[str] = frozenset()) -> list[RunningTree]:
        """Install and start those that aren't running, measuring the lines of `watch`. Raises TreeFailed."""
        trees = self.install(sides)
        self.phase("boot", f"Starting {sides[0].stack.start}")

        def start(side: TreeCopy) -> None:
            tree = side.running
            assert tree
            if not (tree.booted and watch <= set(tree.watch)):
                files = [file.path for file in side.survey.source.files]
                # A tree that is kept meets other diffs, whose lines it then needn't be played again for.
                is_kept = side is self._original and WARM_TREES.is_open and len(files) <= MOST_WATCHED
                tree.watch, side.memory = {*watch, *tree.watch, *(files if is_kept else ())}, Memory()
                tree.used = True
                tree.renew()

        on_each(sides, start)
        return trees

    @contextmanager
    def variant(self, of: TreeCopy, first: TreeCopy, file: str, text: str) -> Iterator[RunningTree]:
        """That tree with another text in one file, booted. Raises TreeFailed."""
        copy = self.copy(of.tree)
        (copy / file).unlink(missing_ok=True)
        (copy / file).write_text(text, encoding="utf-8")
        try:
            side = self.read_beside(first, copy)
        except BadInput as error:
            raise TreeFailed(0, CannotRun(cause=error.cause, next_step=error.next_step)) from error
        try:
            (tree,) = self.boot([side])
            self.phase("judge", f"Playing the diff without its edit of {file}")
            yield tree
        finally:
            self.clear(side)

    def clear(self, side: TreeCopy) -> None:
        """End one tree's containers before the workspace itself closes."""
        self._wait_for_installs()
        side.close()

    def _adopt(self, side: TreeCopy) -> TreeCopy:
        side.answer_to(self._progress)
        self._stack.enter_context(side.containers)
        return side

    def _take_warm(self, sha256: str) -> TreeCopy | None:
        if (side := WARM_TREES.take((self._tenant, self._cache, sha256))) is None:
            return None
        if not (self._adopt(side).is_reusable() and side.running):
            return None
        self.seed, side.reused = side.running.seed, True
        return side

    def _keep_warm(self) -> None:
        if (side := self._original) and side.is_reusable():
            side.containers = side.containers.pop_all()
            side.answer_to(Progress())
            WARM_TREES.put((self._tenant, self._cache, side.sha256), side)

    def _prepare(self, side: TreeCopy) -> RunningTree:
        with self._opening:
            self._progress.check()
            self._busy += 1
        try:
            preparing = prepare(
                side.tree,
                launch=side.launch,
                env=side.variables.env,
                cache=self._cache,
                progress=side.progress,
                tenant=self._tenant,
                hosted=self._hosted,
            )
            project = side.containers.enter_context(preparing)
            side.running = RunningTree(project, side.survey, side.twins, side.variables, side.progress, self.seed)
            return side.running
        finally:
            with self._opening:
                self._busy -= 1
                self._opening.notify_all()

    def _wait_for_installs(self) -> None:
        with self._opening:
            self._opening.wait_for(lambda: not self._busy)


class _Either(threading.Event):
    def __init__(self, *events: threading.Event) -> None:
        super().__init__()
        self._events = events

    def is_set(self) -> bool:
        return any(event.is_set() for event in self._events)
