"""What Twinproof makes of a folder: what it detects, what it can drive, and what is missing."""

from pathlib import Path

from pydantic import BaseModel

from app.progress import Progress
from app.proof.explore.planner import TOUR
from app.proof.obstacles import blind_spots, obstacle
from app.proof.planning import learn
from app.proof.sides import TreeFailed
from app.proof.tree import RunningTree
from workers.jobs.workspace import TreeCopy, Workspace


class Diagnosis(BaseModel):
    ready: bool
    """The app boots, and a webhook has an effect or, where it takes none, a flow reaches a provider."""
    detected: dict[str, str]
    webhooks: list[str] = []
    flows: list[str] = []
    read_backs: list[str] = []
    missing: list[str] = []
    notes: list[str] = []
    output: str = ""
    """The end of the app's output, if it failed."""
    manifest: str
    """A twinproof.yaml that says the same."""


def diagnose(tree: Path, *, cache: Path, progress: Progress) -> tuple[Diagnosis, frozenset[str]]:
    """With the values to redact from it. Raises BadInput."""
    with Workspace(cache=cache, progress=progress, seed=1) as workspace:
        workspace.phase("read", "Reading the app")
        side = workspace.read(workspace.copy(tree))
        try:
            (running,) = workspace.boot([side])
            workspace.phase("drive", "Learning how to use the app")
            learn([running], side.manifest)
        except TreeFailed as failure:
            error = failure.error
            diagnosis = Diagnosis(
                ready=False, detected=side.described(), missing=[str(error)], output=error.output, manifest=side.draft()
            )
        else:
            diagnosis = _of_a_running_app(side, running)
        guessed = ", ".join(side.variables.guessed)
        diagnosis.notes += [
            *side.stack.notes,
            *([f"These variables got made-up values: {guessed}."] if guessed else []),
        ]
        return diagnosis, side.secrets()


def _of_a_running_app(side: TreeCopy, running: RunningTree) -> Diagnosis:
    plan, flows = running.plan, [each for each in running.plan.journeys if each.name != TOUR]
    reaches = any(journey.seller or journey.messenger or journey.listings for journey in plan.journeys)
    ready = bool(plan.effective) if plan.hooks else bool(reaches or plan.guarded)
    missing = [f"{name} could not be driven: {why}" for name, why in plan.obstacles.items()]
    missing += [f"Unseen: {spot}." for spot in blind_spots([running])] + [
        f"{trouble}." for trouble in dict.fromkeys(running.troubles)
    ]
    if plan.hooks and not plan.effective:
        missing.append("No webhook had an effect that could be seen.")
    return Diagnosis(
        ready=ready,
        detected=side.described(),
        webhooks=[f"{hook.provider}: POST {hook.path}" for hook in plan.hooks],
        flows=[" > ".join(action.name for action in each.actions) for each in flows],
        read_backs=sorted({call.name for journey in flows for call in journey.reads}),
        missing=missing or ([] if ready else [obstacle(running)]),
        notes=list(plan.notes),
        manifest=side.draft(),
    )
