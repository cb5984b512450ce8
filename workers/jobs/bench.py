"""Sets trees up for measuring: each read, installed and booted against twins of its own."""

import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import TracebackType

from app.analysis.survey import Survey
from app.progress import Progress
from app.proof.draft import draft_manifest
from app.proof.lab import Lab
from app.proof.manifest import Manifest, read_manifest
from app.proof.measure import on_each
from app.proof.ports import Project, Stack
from app.proof.settings import Settings
from app.proof.world import World
from workers.project import detect, prepare
from workers.trees import copy_tree


class Bench:
    """A context manager. Leaving it ends every container and removes every copy."""

    def __init__(
        self, *, cache: Path, progress: Progress, seed: int, tenant: str = "local", hosted: bool = False
    ) -> None:
        self._cache, self._seed, self._tenant, self._hosted = cache, seed, tenant, hosted
        self._outer = progress
        self._closing = threading.Event()
        self.progress = replace(progress, stop=_Either(progress.stop, self._closing), on_phase=lambda *_: None)
        self._stack = ExitStack()
        self._opening = threading.Condition()
        self._busy = 0
        self._phase: tuple[str, float] | None = None
        self.timings: dict[str, float] = {}
        self.manifest = Manifest()
        self.stacks: list[Stack] = []
        self.settings: list[Settings] = []
        self.labs: list[Lab] = []

    def __enter__(self) -> "Bench":
        self._folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="twinproof-")))
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._closing.set()
        with self._opening:
            self._opening.wait_for(lambda: not self._busy)
        self._stack.close()

    def phase(self, name: str, detail: str = "") -> None:
        """Start the next phase. An empty name only ends the last."""
        now = time.monotonic()
        if self._phase:
            self.timings[self._phase[0]] = round(self.timings.get(self._phase[0], 0) + now - self._phase[1], 3)
        self._phase = (name, now) if name else None
        if name:
            self._outer.on_phase(name, detail)

    def copy(self, source: Path, name: str) -> Path:
        copy_tree(source, self._folder / name)
        return self._folder / name

    def read(self, trees: Sequence[Path]) -> None:
        """The manifest, and the example values of variables, come from the first tree alone."""
        self._trees = trees
        self.manifest = read_manifest(trees[0])
        self.surveys = [Survey(tree) for tree in trees]
        self.worlds = [World() for _ in trees]
        for tree, survey, world in zip(trees, self.surveys, self.worlds, strict=True):
            self.stacks.append(detect(tree, self.manifest.launch))
            first = self.surveys[0].variables
            variables = {
                name: replace(own, example=first[name].example, configured=first[name].configured)
                if name in first
                else own
                for name, own in survey.variables.items()
            }
            self.settings.append(Settings(survey, variables, self.stacks[-1], world, self.manifest.variables))

    def boot(self) -> list[Lab]:
        """Raises TreeFailed."""
        self.phase("install", f"Installing dependencies ({self.stacks[0].package_manager})")
        projects = on_each(range(len(self._trees)), self._prepare)
        self.labs = [
            Lab(*parts, self.progress, self._seed)
            for parts in zip(projects, self.surveys, self.worlds, self.settings, strict=True)
        ]
        self.phase("boot", f"Starting {self.stacks[0].start}")
        on_each(self.labs, Lab.boot)
        return self.labs

    def secrets(self) -> frozenset[str]:
        given = {value for value in self.manifest.variables.values() if "${" not in value}
        return frozenset(given.union(*(settings.secrets() for settings in self.settings)))

    def described(self) -> dict[str, str]:
        stack = self.stacks[0]
        described = {"runtime": stack.runtime, "framework": stack.framework, "start": stack.start}
        described |= {"services": ", ".join(stack.services), "providers": ", ".join(self.surveys[0].providers)}
        described["runner"] = getattr(self.labs[0].project, "runner", "") if self.labs else ""
        return {name: value for name, value in described.items() if value}

    def draft(self) -> str:
        planned = self.labs[0].plan if "drive" in self.timings or (self._phase and self._phase[0] == "drive") else None
        return draft_manifest(self.stacks[0], self.settings[0].guessed, planned)

    def _prepare(self, side: int) -> Project:
        with self._opening:
            self.progress.check()
            self._busy += 1
        try:
            return self._stack.enter_context(
                prepare(
                    self._trees[side],
                    launch=self.manifest.launch,
                    env=self.settings[side].env,
                    cache=self._cache,
                    progress=self.progress,
                    tenant=self._tenant,
                    hosted=self._hosted,
                )
            )
        finally:
            with self._opening:
                self._busy -= 1
                self._opening.notify_all()


class _Either(threading.Event):
    def __init__(self, *events: threading.Event) -> None:
        super().__init__()
        self._events = events

    def is_set(self) -> bool:
        return any(event.is_set() for event in self._events)
