"""Sets trees up for measuring: each read, installed and booted against twins of its own."""

import shutil
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path
from types import TracebackType

from app.analysis.survey import Survey
from app.progress import Progress
from app.proof.draft import draft_manifest
from app.proof.lab import Lab
from app.proof.manifest import Manifest, read_manifest
from app.proof.measure import on_each
from app.proof.settings import Settings
from app.proof.world import World
from workers.project import detect, prepare
from workers.trees import copy_tree


class Side:
    """One tree on the bench. Raises BadInput when it holds no app."""

    def __init__(self, tree: Path, manifest: Manifest, first: "Side | None" = None) -> None:
        """The manifest, and the example values of variables, come from the first tree alone."""
        self.tree, self.manifest = tree, manifest
        self.stack = detect(tree, manifest.launch)
        self.survey: Survey = Survey(tree)
        earlier = first.survey.variables if first else {}
        variables = {
            name: replace(own, example=earlier[name].example, configured=earlier[name].configured)
            if name in earlier
            else own
            for name, own in self.survey.variables.items()
        }
        self.world = World()
        self.settings = Settings(self.survey, variables, self.stack, self.world, manifest.variables)
        self.lab: Lab | None = None
        self.containers = ExitStack()

    def secrets(self) -> frozenset[str]:
        return frozenset(self.settings.secrets() | {v for v in self.manifest.variables.values() if "${" not in v})

    def described(self) -> dict[str, str]:
        stack = self.stack
        described = {"runtime": stack.runtime, "framework": stack.framework, "start": stack.start}
        described |= {"services": ", ".join(stack.services), "providers": ", ".join(self.survey.providers)}
        described["runner"] = getattr(self.lab.project, "runner", "") if self.lab else ""
        return {name: value for name, value in described.items() if value}

    def draft(self) -> str:
        return draft_manifest(self.stack, self.settings.guessed, self.lab.plan if self.lab and self.lab.brief else None)


class Bench:
    """A context manager. Leaving it ends every container and removes every copy."""

    def __init__(
        self, *, cache: Path, progress: Progress, seed: int, tenant: str = "local", hosted: bool = False
    ) -> None:
        self.seed = seed
        self.timings: dict[str, float] = {}
        self._cache, self._tenant, self._hosted = cache, tenant, hosted
        self._announce = progress.on_phase
        self._closing = threading.Event()
        self._progress = replace(progress, stop=_Either(progress.stop, self._closing), on_phase=lambda *_: None)
        self._stack = ExitStack()
        self._opening = threading.Condition()
        self._busy = 0
        self._copies = count()
        self._phase: tuple[str, float] | None = None

    def __enter__(self) -> "Bench":
        self._folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="twinproof-")))
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._closing.set()
        self._wait_for_installs()
        self._stack.close()

    def phase(self, name: str, detail: str = "") -> None:
        """Start the next phase. An empty name only ends the last."""
        now = time.monotonic()
        if self._phase:
            self.timings[self._phase[0]] = round(self.timings.get(self._phase[0], 0) + now - self._phase[1], 3)
        self._phase = (name, now) if name else None
        if name:
            self._announce(name, detail)

    def copy(self, source: Path) -> Path:
        target = self._folder / str(next(self._copies))
        copy_tree(source, target)
        return target

    def read(self, tree: Path, first: Side | None = None) -> Side:
        """`tree` is a copy. `first` is the tree that it will be compared with."""
        side = Side(tree, first.manifest if first else read_manifest(tree), first)
        self._stack.enter_context(side.containers)
        return side

    def boot(self, sides: Sequence[Side]) -> list[Lab]:
        """Install and start those that aren't running. Raises TreeFailed."""
        self.phase("install", f"Installing dependencies ({sides[0].stack.package_manager})")
        labs = on_each(sides, lambda side: side.lab or self._prepare(side))
        self.phase("boot", f"Starting {sides[0].stack.start}")
        on_each(labs, lambda lab: None if lab.booted else lab.boot())
        return labs

    def clear(self, side: Side) -> None:
        """End one tree's containers before the bench itself closes."""
        self._wait_for_installs()
        side.containers.close()
        shutil.rmtree(side.tree, ignore_errors=True)

    def _prepare(self, side: Side) -> Lab:
        with self._opening:
            self._progress.check()
            self._busy += 1
        try:
            preparing = prepare(
                side.tree,
                launch=side.manifest.launch,
                env=side.settings.env,
                cache=self._cache,
                progress=self._progress,
                tenant=self._tenant,
                hosted=self._hosted,
            )
            project = side.containers.enter_context(preparing)
            side.lab = Lab(project, side.survey, side.world, side.settings, self._progress, self.seed)
            return side.lab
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
