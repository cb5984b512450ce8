"""The result of a proof. Receipts store it as JSON, so an earlier one has to validate too."""

from typing import Literal

from pydantic import BaseModel, computed_field

Verdict = Literal["proven", "not_fixed", "regressed", "proven_declared", "not_reproduced", "unproven"]
State = Literal["held", "violated", "unmeasured"]

EXIT_CODES: dict[Verdict, int] = {
    "proven": 0,
    "not_fixed": 1,
    "regressed": 1,
    "proven_declared": 3,
    "not_reproduced": 3,
    "unproven": 3,
}


class Exchange(BaseModel):
    """One request and its answer. Status 0 means that none came."""

    method: str
    url: str
    request_headers: dict[str, str] = {}
    request_body: str = ""
    status: int
    response_body: str = ""


class SeenEffect(BaseModel):
    source: str
    """`provider`, `outbound`, `mail`, `database`, `file`, `memory`, `redis` or `read-back`."""
    text: str
    business: bool = True
    """False for bookkeeping, which neither violates an invariant nor satisfies a control."""


class StepRecord(BaseModel):
    title: str
    injected: bool = False
    """The fault was injected here."""
    offending: bool = False
    """This step's effects break the invariant."""
    exchange: Exchange | None = None
    calls: list[Exchange] = []
    """What the app sent to the outside world during the step."""
    effects: list[SeenEffect] = []


class Check(BaseModel):
    """One law's ruling on one history, on one tree."""

    key: str
    """The same on both trees."""
    title: str
    state: State
    detail: str
    figures: dict[str, str] = {}
    """What was counted, such as `{"emails sent": "2"}`."""
    steps: list[StepRecord] = []


class Measurement(BaseModel):
    """One failure class on one tree."""

    state: State
    detail: str
    checks: list[Check] = []


class Control(BaseModel):
    """Behaviour that a real fix keeps: a break or a material change is one that is not intact."""

    title: str
    intact: bool
    detail: str


class Difference(BaseModel):
    """Shown as `emails sent: 2 -> 1`."""

    label: str
    before: str
    after: str


class ClassResult(BaseModel):
    pattern: str
    title: str
    invariant: str
    before: Measurement
    after: Measurement
    controls: list[Control] = []
    shown: str | None = None
    """The key of the check that best shows the result."""
    differences: list[Difference] = []
    """The figures of the shown check on both trees, those that differ first."""


class ChangeRecord(BaseModel):
    """Differences between the trees that have one cause, and that no repair accounts for."""

    id: str
    """Bound to its values."""
    material: bool
    """It moves money or access, or loses data."""
    text: str
    history: str = ""
    lines: list[str] = []
    """`file:line` of the changed lines that its history ran."""
    accepted: bool = False


class FaultRecord(BaseModel):
    """One cause of violations, with its shortest history."""

    id: str
    pattern: str
    title: str
    status: Literal["broken", "repaired", "remaining"]
    history: str
    detail: str
    lines: list[str] = []
    put_aside: str = ""
    """The reason that twinproof.yaml gives for living with it."""


class LineRecord(BaseModel):
    """One line of the diff."""

    side: Literal["before", "after"]
    file: str
    line: int
    state: Literal["ran", "harmless", "not loaded", "unexamined"]
    """`harmless` never ran, and can only refuse, raise or log."""


class Report(BaseModel):
    verdict: Verdict
    reason: str
    next_step: str = ""
    bug: str = ""
    pattern: str | None = None
    """The failure class that the verdict is about. Its result is among `classes`, if it ran."""
    history: str = ""
    """The shortest history that shows the result, in words."""
    histories: int = 0
    """How many were played."""
    is_inert: bool = False
    """The diff touches nothing that the server loads, so no history was needed."""
    blind_spots: list[str] = []
    """Reasons why the app could have done something unseen."""
    untried: list[str] = []
    """Changed routes on a provider's path that were never seen to work, each with why."""
    changes: list[ChangeRecord] = []
    faults: list[FaultRecord] = []
    lines: list[LineRecord] = []
    offered_check: str | None = None
    """A check, as YAML, that declares the diff's change to be the fix."""
    classes: list[ClassResult] = []
    controls: list[Control] = []
    """All of them, broken ones first. The class that the verdict is about lists them too."""
    findings: list[str] = []
    """Other faults seen, which the diff did not cause."""
    not_checked: list[str] = []
    draft_manifest: str | None = None
    """A `twinproof.yaml` to finish, with an unproven verdict."""
    diff: str = ""
    output: dict[str, str] = {}
    """The end of the app's own output, under `before` and `after`."""
    stack: dict[str, str] = {}
    """What was detected: runtime, framework, start command, providers, runner."""
    timings: dict[str, float] = {}
    """Seconds by phase."""
    seconds: float = 0.0
    seed: int = 0
    engine: str = ""
    tree_sha256: str = ""
    diff_sha256: str = ""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def green_allowed(self) -> bool:
        return self.verdict == "proven"

    @property
    def target(self) -> ClassResult | None:
        return next((result for result in self.classes if result.pattern == self.pattern), None)
