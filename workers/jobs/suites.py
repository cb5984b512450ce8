"""Runs a command of the user's, such as a test suite, with every provider routed to a twin. It judges nothing."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from app import providers
from app.flows import catalogue
from app.flows.model import Scenario
from app.progress import Progress
from app.proof.manifest import read_manifest
from app.proof.twins import DATABASE_PROVIDER, Outcall, Twins
from app.proof.variables import AppVariables
from app.runs.redact import Redactor
from app.source.environment import variables
from app.source.files import LANGUAGES, MAX_FILE_BYTES, Source, SourceFile
from app.source.integration import providers_used
from app.source.survey import Survey
from app.source.trees import copy_tree, walk
from app.text import decode
from app.twin.twin import Twin
from workers.runtime import stacks
from workers.runtime.fileset import FileSet
from workers.runtime.project import prepare, run_command


class LedgerLine(BaseModel):
    provider: str
    """A twin's name, or the host of a call that has no twin and was answered with a plain 200."""
    operation: str
    method: str
    url: str
    status: int
    """0 if the connection was dropped."""
    params: object
    object_ids: list[str]
    changed: bool
    modelled: bool
    fault: str | None


class Execution(BaseModel):
    exit_status: int
    scenario: str | None
    ledger: list[LedgerLine]
    unreachable: list[str]


class _ArmedWorld(Twins):
    """Each twin that the scenario can happen to starts with it armed."""

    def __init__(self, scenario: Scenario | None) -> None:
        super().__init__()
        self._scenario = scenario

    def twin(self, name: str) -> Twin:
        with self._lock:
            is_new, twin = name not in self._twins, super().twin(name)
            if is_new and name != DATABASE_PROVIDER and self._scenario in catalogue.scenarios(twin.provider):
                for fault in self._scenario.faults if self._scenario else ():
                    twin.arm(fault)
            return twin


class _SurveyWithTests(Survey):
    """A proof reads no test files. Here their variables need values too."""

    def __init__(self, root: Path) -> None:
        self.source = Source(root)
        read = {file.path for file in self.source.files}
        for entry in walk(root):
            path, language = Path(entry.path).relative_to(root), LANGUAGES.get(Path(entry.name).suffix.lower())
            is_test = re.search(r"test|spec|e2e", path.as_posix(), re.IGNORECASE) and path.as_posix() not in read
            if language and is_test and entry.is_file() and entry.stat().st_size <= MAX_FILE_BYTES:
                self.source.files.append(SourceFile(path.as_posix(), language, decode(Path(entry).read_bytes())))
        self.variables = variables(self.source)
        self.providers = providers_used(self.source, self.variables)
        self._events = {}


def run_suite(
    path: Path, command: str, *, scenario: str | None, cache: Path, progress: Progress, on_output: Callable[[str], None]
) -> Execution:
    chosen = _scenario(scenario) if scenario else None
    world = _ArmedWorld(chosen)
    with tempfile.TemporaryDirectory(prefix="twinproof-") as folder:
        tree = Path(folder) / "tree"
        copy_tree(path, tree)
        manifest, survey = read_manifest(tree), _SurveyWithTests(tree)
        launch = manifest.launch
        stack = stacks.plan(FileSet.read(tree), launch, dev=True).stack
        settings = AppVariables(survey, survey.variables, stack, world, manifest.variables)
        with prepare(tree, launch=launch, env=settings.env, cache=cache, progress=progress, dev=True) as project:
            status = run_command(project, command, world, on_output)
    redactor = Redactor(settings.secrets())
    ledger = [LedgerLine(**redactor.data(_line(call), frozenset({"provider", "operation"}))) for call in world.calls]
    return Execution(
        exit_status=status, scenario=chosen.id if chosen else None, ledger=ledger, unreachable=sorted(world.unreached)
    )


def _scenario(name: str) -> Scenario:
    """Nothing listens for webhooks here, so their scenarios would do nothing."""
    every = {each.id: each for slug in providers.names() for each in catalogue.scenarios(providers.load(slug))}
    return catalogue.pick([each for each in every.values() if each.needs != "Webhooks"], name, "scenario")


def _line(call: Outcall) -> dict[str, object]:
    request, response = call.request, call.response
    line = {name: getattr(call, name) for name in ("operation", "params", "object_ids", "changed", "modelled", "fault")}
    status = 0 if response.drop else response.status
    return line | {
        "provider": call.dependency,
        "method": request.method,
        "url": request.base_url + request.target,
        "status": status,
    }
