"""What a search for faults answers, and how rules and experiments are weighed into it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from app.guide.catalogue import class_texts
from app.proof import classes
from app.proof.history.play import Plays
from app.proof.history.steps import Present, Wait
from app.proof.history.words import tell_history
from app.proof.judge.question import OF_STANDING
from app.proof.laws.ruling import Ruling, Weight
from app.proof.observe.normalise import is_ahead
from app.proof.observe.places import SHOWN, differing
from app.proof.plan import Story
from app.repair.rules.suspicion import LIKELY, SURE, Suspicion

SEVERITIES = ("critical", "high", "medium")
_CRITICAL = {
    "webhook_signature_unverified",
    "webhook_genuine_rejected",
    "jwt_signature_unverified",
    "retry_without_idempotency_key",
    "decline_treated_as_paid",
    "hard_coded_secret",
}
_MEDIUM = {"pagination_truncated", "rate_limit_unhandled"}
_ANY_FORM = (classes.UNPAID, classes.DRIFT, classes.RATE_LIMIT)
_BROUGHT_BY = {
    classes.DUPLICATE: (classes.CONCURRENT, classes.LOST, classes.UNKEYED_RETRY),
    classes.REJECTED: (classes.CRASHES, classes.NOT_FULFILLED, classes.RACE),
    classes.CRASHES: (classes.NOT_FULFILLED,),
    classes.COUNTED_TWICE: (classes.DRIFT,),
    classes.DECLINE: (classes.SWALLOWED,),
    classes.UNPAID: (classes.DECLINE,),
    classes.TOKEN_SIGNATURE: (classes.TOKEN_CLAIMS,),
    classes.MALFORMED: (classes.REQUEST_FAILS,),
    classes.OLD_ENDS_NEW: (classes.NOT_FULFILLED,),
}
_PAST_THE_PERIOD = 45 * 86400
_UNCLASSED = {
    "hard_coded_secret": ("A secret is written in the source", "Whoever can read the repository can act as the app."),
    "cannot_boot": ("The app can't start", "Nothing that the app does works."),
}


class Finding(BaseModel):
    pattern: str
    title: str
    file: str
    line: int
    """0, with an empty `file`, when nothing pointed at a place."""
    confirmed: bool
    """The fault was reproduced in the running app."""
    severity: str
    summary: str
    cost: str
    evidence: str
    figures: dict[str, str] = {}
    stack: list[str] = []
    """`file:line` of the calls that led to the offending effect, innermost first."""
    fix_arguments: dict[str, str] = {}
    """For `fix_bug`. Empty where no proof could judge a fix."""
    receipt_url: str = ""


class Held(BaseModel):
    pattern: str
    invariant: str
    checks: int


class Findings(BaseModel):
    """What `twinproof find --json` prints, and the result of a `find` job."""

    findings: list[Finding] = []
    summary: str = ""
    ran: bool = False
    """At least one invariant was measured on the running app."""
    questions: list[str] = []
    """What was measured and may be deliberate, such as a refund that takes nothing away."""
    held: list[Held] = []
    not_checked: list[str] = []
    skipped_files: dict[str, str] = {}
    files_read: int = 0
    draft_manifest: str | None = None
    stack: dict[str, str] = {}
    receipt_url: str = ""
    run_id: str = ""
    timings: dict[str, float] = {}
    seconds: float = 0.0
    histories: int = 0
    seed: int = 0
    engine: str = ""


def weight_of(ruling: Ruling, plays: Plays) -> Weight:
    """With no complaint to go by, access that runs out by itself a little later may be meant to."""
    last = ruling.history.last
    is_cached = isinstance(last, Present) and last.token.kept_for > 0
    # The live database may have a table that the app's set-up doesn't make.
    is_ours = ruling.lacks_a_table or _fails_at_a_stand_in(ruling)
    # The app's own checkout may never sell her the second subscription that the driver started.
    is_ours |= ruling.pattern == classes.OLD_ENDS_NEW and ruling.history.journey.is_made_up
    is_doubted = ruling.weight is Weight.SURE and (is_cached or is_ours or _runs_out(ruling, plays))
    return Weight.QUESTION if is_doubted else ruling.weight


def _fails_at_a_stand_in(ruling: Ruling) -> bool:
    """Nothing tells how much the app needs a host with no twin."""
    trouble = ruling.history.trouble
    return ruling.pattern == classes.SWALLOWED and trouble is not None and "." in trouble.dependency


def _runs_out(ruling: Ruling, plays: Plays) -> bool:
    """Whether the app keeps the period's end, and shows her something else once that has passed."""
    if (ruling.pattern, ruling.topic) != (classes.DROPPED, Story.CANCEL):
        return False
    now = plays(ruling.history).facts
    if not any(is_ahead(value) for values in now.values() for value in values):
        return False
    later = plays(ruling.history.then(Wait(_PAST_THE_PERIOD))).facts
    changed = differing(now, later, SHOWN)
    # Where the fault shows only in the store, nothing tells what the app makes of that time.
    return not ruling.places.isdisjoint(changed) or not any(place.where in SHOWN for place in ruling.places)


def counts(ruling: Ruling, suspicions: Sequence[Suspicion], plays: Plays) -> bool:
    """What a correct app might also do is a fault only where a rule is sure of its cause."""
    if (weight := weight_of(ruling, plays)) is Weight.SURE:
        return True
    if _fails_at_a_stand_in(ruling):
        return False
    is_plain = weight is Weight.QUESTION and (ruling.history.is_calm or ruling.pattern not in OF_STANDING)
    sure = (each for each in suspicions if each.pattern == ruling.pattern and each.weight >= SURE)
    return is_plain and any(
        each.topic == ruling.topic or (not each.topic and ruling.pattern in _ANY_FORM) for each in sure
    )


def own_causes(faults: Sequence[Ruling]) -> list[Ruling]:
    """Without those that another fault brings about: what repeats in turn also repeats at once."""

    def follows(ruling: Ruling, cause: Ruling) -> bool:
        if (cause.pattern, ruling.pattern) == (classes.OUT_OF_ORDER, classes.LOST):
            # An event that fails once comes again after those that followed it.
            return ruling.places <= cause.places and not any(place.is_count for place in ruling.places)
        if (cause.pattern, ruling.pattern) == (classes.SWALLOWED, classes.RATE_LIMIT):
            # An app that mishandles any failure of a call mishandles its rate limit too.
            one, other = (each.history.trouble for each in (ruling, cause))
            is_one_call = one and other and one.operation == other.operation and ruling.triggers & cause.triggers
            return ruling.places == cause.places and bool(
                is_one_call or (ruling.places and ruling.detail == cause.detail)
            )
        if ruling.pattern not in _BROUGHT_BY.get(cause.pattern, ()):
            return False
        return cause.taints_all or not (
            ruling.places.isdisjoint(cause.places) and ruling.triggers.isdisjoint(cause.triggers)
        )

    return [
        each
        for each in faults
        if not any(follows(each, cause) for cause in faults if not cause.topic or cause.pattern == classes.DROPPED)
    ]


def unrefuted(rulings: Sequence[Ruling], suspicions: Sequence[Suspicion]) -> Iterator[Suspicion]:
    """Those that no history bears on. One that was tried and didn't show is dropped."""
    for suspicion in (each for each in suspicions if each.weight >= LIKELY):
        own = [
            r for r in rulings if r.pattern == suspicion.pattern and (r.topic == suspicion.topic or not suspicion.topic)
        ]
        if not any(each.state == "held" for each in own) or any(
            each.is_violated and each.weight is Weight.QUESTION for each in own
        ):
            yield suspicion


def confirmed(ruling: Ruling, place: Suspicion | None, stack: Sequence[str]) -> Finding:
    evidence = f"{tell_history(ruling.history)} {ruling.detail}"
    file, _, line = (f"{place.file}:{place.line}" if place else next(iter(stack), ":0")).rpartition(":")
    finding = _finding(ruling.pattern, file, int(line), evidence, evidence, ruling.topic)
    return finding.model_copy(update={"confirmed": True, "figures": ruling.figures, "stack": list(stack)})


def suspected(suspicion: Suspicion) -> Finding:
    evidence = f"Read in the source by the rule {suspicion.rule}; not reproduced."
    return _finding(suspicion.pattern, suspicion.file, suspicion.line, suspicion.summary, evidence, suspicion.topic)


def unbootable(file: str, line: int, cause: str) -> Finding:
    """Not confirmed: what stops an app here may be a service or a setting that it has in production."""
    return _finding("cannot_boot", file, line, cause, "Starting the app in a container failed.", "")


def _finding(pattern: str, file: str, line: int, summary: str, evidence: str, topic: str) -> Finding:
    text = class_texts().get(pattern)
    title, cost = (text.title, text.symptom) if text else _UNCLASSED[pattern]
    bug = pattern + (f" ({topic})" if topic else "") + (f" at {file}:{line}" if file else "")
    return Finding(
        pattern=pattern,
        title=title,
        file=file,
        line=line,
        confirmed=False,
        severity="critical" if pattern in _CRITICAL else "medium" if pattern in _MEDIUM else "high",
        summary=summary,
        cost=cost,
        evidence=evidence,
        fix_arguments={"bug": bug} if text else {},
    )


def held(rulings: Sequence[Ruling], findings: Sequence[Finding]) -> list[Held]:
    faulty = {each.pattern for each in findings if each.confirmed}
    faulty |= {each.pattern for each in rulings if each.is_violated and each.weight is Weight.SURE}
    counted = Counter(each.pattern for each in rulings if each.state == "held" and each.pattern not in faulty)
    texts = class_texts()
    return [
        Held(pattern=name, invariant=text.invariant, checks=counted[name])
        for name, text in texts.items()
        if name in counted
    ]


def summary_of(result: Findings) -> str:
    sure = sum(finding.confirmed for finding in result.findings)
    unsure = len(result.findings) - sure
    if not result.ran:
        return f"No experiment could run, so nothing is cleared. Suspected from the source alone: {unsure}."
    return f"Reproduced: {sure}. Suspected, not reproduced: {unsure}. Invariants that held: {len(result.held)}."
