"""The body of a search: from a folder to the faults in it."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from app import __version__, providers
from app.errors import BadInput, Cancelled, TwinproofError
from app.guide.catalogue import class_texts
from app.progress import Progress
from app.proof import classes
from app.proof.alone import examine_alone
from app.proof.examination import Examination
from app.proof.history.steps import Present
from app.proof.history.words import tell_history
from app.proof.judge.evidence import by_cause
from app.proof.laws.ruling import Ruling, Weight
from app.proof.obstacles import not_driven, obstacle
from app.proof.ports import CannotRun
from app.proof.present import timeline
from app.proof.report import Check
from app.proof.sides import TreeFailed
from app.repair.rules import Inspection, inspect
from app.repair.rules.suspicion import LIKELY, Suspicion
from app.source.edits import Lines
from app.source.files import Source
from app.source.integration import events_named
from workers.jobs import findings, locating
from workers.jobs.findings import Findings
from workers.jobs.workspace import TreeCopy, Workspace

MOST_SUSPICIONS = 4
MOST_QUESTIONS = 4

_AT_THE_RAISE = (classes.CRASHES, classes.REQUEST_FAILS, classes.MALFORMED)
_log = logging.getLogger(__name__)
_FRAME = re.compile(r'/app/(?!node_modules/)([\w./\[\]@-]+)(?:", line |:)(\d+)')


@dataclass(frozen=True)
class FindRequest:
    tree: Path
    seed: int | None = None
    tenant: str = "local"
    hosted: bool = False
    histories: int = 0


@dataclass
class Search:
    result: Findings
    timelines: dict[str, Check] = field(default_factory=dict)
    """How each confirmed class was reproduced."""
    secrets: frozenset[str] = frozenset()
    """Values to redact before anything is stored or shown."""


def find(request: FindRequest, *, cache: Path, progress: Progress) -> Search:
    """Raises BadInput and Cancelled. An app that can't run still gets its source read."""
    with Workspace(
        cache=cache, progress=progress, seed=request.seed, tenant=request.tenant, hosted=request.hosted
    ) as workspace:
        workspace.phase("read", "Reading the app")
        try:
            # Only a tree that was booted for a search records call stacks.
            side = workspace.original(request.tree, afresh=True)
        except BadInput as error:
            inspection = inspect(source := Source(workspace.copy(request.tree)))
            if not inspection.files and not inspection.skipped:
                raise
            search = _weigh(Search(Findings(not_checked=[str(error)])), inspection, source)
        else:
            locating.record_stacks(side)
            search = examine(workspace, side, inspect(side.survey.source), progress, request.histories)
        workspace.phase("")
        result = search.result
        result.timings, result.seconds = workspace.timings, round(sum(workspace.timings.values()), 3)
        result.seed, result.engine = workspace.seed, f"twinproof {__version__}"
        return search


def examine(
    workspace: Workspace, side: TreeCopy, inspection: Inspection, progress: Progress, histories: int = 0
) -> Search:
    search = Search(result := Findings())
    rulings: list[Ruling] = []
    on_a_path: dict[str, set[int]] | None = None
    try:
        watch = frozenset(each.file for each in inspection.suspicions if each.weight >= LIKELY)
        (tree,) = workspace.boot([side], watch)
        examination = examine_alone(tree, side.manifest, side.memory, workspace.phase, histories)
        result.ran = any(each.state != "idle" for each in examination.rulings())
        _reproduce(search, examination, inspection.suspicions, side)
        rulings, on_a_path = examination.rulings(), _lines_near_a_provider(examination)
        result.not_checked += dict.fromkeys(not_driven([tree]))
        result.histories = len(examination.plays.histories)
        if not result.ran:
            result.not_checked.insert(0, obstacle(tree))
    except (TreeFailed, CannotRun) as failure:
        _could_not_run(result, failure.error if isinstance(failure, TreeFailed) else failure, side)
    except Cancelled as stopped:
        if progress.stop.is_set():
            raise
        result.not_checked.append(f"{stopped} It was at this: {workspace.doing}.")
    except TwinproofError:
        raise
    except Exception as error:
        _log.debug("a search was cut short", exc_info=True)
        result.not_checked.append(f"Twinproof itself failed on this app: {type(error).__name__}: {error}.")
    if progress.stop.is_set():
        progress.check()
    result.stack, search.secrets = side.described(), side.secrets()
    result.draft_manifest = None if result.ran else side.draft()
    return _weigh(search, inspection, side.survey.source, rulings, on_a_path, side.stack.directory)


def _reproduce(search: Search, examination: Examination, suspicions: Sequence[Suspicion], side: TreeCopy) -> None:
    plays = examination.plays

    def is_a_question(ruling: Ruling) -> bool:
        return findings.weight_of(ruling, plays) is Weight.QUESTION

    faults = examination.confirmed_faults(lambda ruling: findings.counts(ruling, suspicions, plays))
    for ruling in findings.own_causes(faults):
        play = plays(ruling.history)
        own = locating.in_reach(side, play, [each for each in suspicions if each.pattern == ruling.pattern])
        stack = locating.stack_of(side, play, ruling)
        has_raised = stack and any(done.raised for done in play.done) and ruling.pattern in _AT_THE_RAISE
        finding = findings.confirmed(
            ruling, None if has_raised else locating.best_place(own, ruling.topic, stack), stack
        )
        if all(
            (each.pattern, each.file, each.line) != (finding.pattern, finding.file, finding.line)
            for each in search.result.findings
        ):
            search.result.findings.append(finding)
            search.timelines.setdefault(ruling.pattern, timeline(examination, ruling))
    found = {each.pattern for each in faults}
    asked = [
        each for each in examination.rulings() if each.is_violated and is_a_question(each) and each.pattern not in found
    ]
    wanted = {each.key for each in by_cause(asked)[:MOST_QUESTIONS]}
    questions = examination.confirmed_faults(lambda each: is_a_question(each) and each.key in wanted)
    search.result.questions = [f"{each.pattern}: {tell_history(each.history)} {each.detail}" for each in questions]


def _lines_near_a_provider(examination: Examination) -> dict[str, set[int]] | None:
    """The lines that ran while the app took an event or a token, or called a provider. None if no line was told."""
    lines: dict[str, set[int]] = {}
    for play in map(examination.plays, examination.plays.histories):
        last = play.done[-1] if play.done else None
        if last and (
            last.event_types or isinstance(last.step, Present) or any(c.source != "database" for c in last.calls)
        ):
            for file, ran in play.last_lines.items():
                lines.setdefault(file, set()).update(ran)
    return lines if examination.tree.is_covered and examination.tree.plan.effective else None


def _could_not_run(result: Findings, error: CannotRun, side: TreeCopy) -> None:
    result.not_checked.append(f"No invariant was measured. {error}")
    if error.app_at_fault and not (side.running and side.running.planned):
        frames = [frame for frame in _FRAME.findall(error.output) if (side.tree / frame[0]).is_file()]
        innermost_last = frames if side.stack.runtime == "python" else frames[::-1]
        file, line = innermost_last[-1] if frames else ("", "0")
        result.findings.append(findings.unbootable(file, int(line), error.cause))


def _weigh(
    search: Search,
    inspection: Inspection,
    source: Source,
    rulings: Sequence[Ruling] = (),
    ran: dict[str, set[int]] | None = None,
    directory: str = "",
) -> Search:
    result = search.result
    reproduced = {each.pattern for each in result.findings}
    suspicions: dict[object, Suspicion] = {}
    for each in findings.unrefuted(rulings, inspection.suspicions):
        matters = each.pattern not in class_texts() or _is_on_a_providers_path(each, source, ran)
        matters &= ran is not None or each.file.startswith(directory) or each.pattern not in class_texts()
        if matters and each.pattern not in reproduced:
            suspicions.setdefault((each.pattern, each.file), each)
    result.findings += [findings.suspected(each) for each in list(suspicions.values())[:MOST_SUSPICIONS]]
    result.findings.sort(key=lambda each: (not each.confirmed, findings.SEVERITIES.index(each.severity)))
    questioned = {question.partition(":")[0] for question in result.questions}
    result.held = [each for each in findings.held(rulings, result.findings) if each.pattern not in questioned]
    result.skipped_files, result.files_read = inspection.skipped, inspection.files
    result.not_checked += [f"The rule {name} could not read this code." for name in inspection.failed_rules]
    result.summary = findings.summary_of(result)
    return search


def _is_on_a_providers_path(suspicion: Suspicion, source: Source, ran: dict[str, set[int]] | None) -> bool:
    """By what ran, where the app took events. Otherwise by whether its file names a provider."""
    file = next((each for each in source.files if each.path == suspicion.file), None)
    if file is None:
        return True  # A setting, such as one of supabase/config.toml.
    names_one = any(
        name in file.code.lower() or events_named(file.code, name) for name in providers.names() if name != "supabase"
    )
    if ran is None:
        return names_one or suspicion.pattern.startswith("jwt_")
    # A helper far behind the handler may rightly go on past a failure of its own.
    is_close = names_one or suspicion.pattern != classes.LOST
    own = Lines(file, []).function(suspicion.line) or [suspicion.line]
    return is_close and not ran.get(file.path, set()).isdisjoint(own)
