"""What a change does to customers, one item for each cause, and whether it may merge."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from app.proof.report import Report

GateVerdict = Literal["no_regression", "regressed", "unproven"]
Status = Literal["newly_broken", "changed", "accepted", "minor", "fixed", "still_broken", "held"]

EXIT_CODES: dict[GateVerdict, int] = {"no_regression": 0, "regressed": 1, "unproven": 3}
HEADINGS: dict[Status, str] = {
    "newly_broken": "Newly broken",
    "changed": "Changed",
    "accepted": "Accepted",
    "minor": "Minor",
    "fixed": "Fixed",
    "still_broken": "Still broken",
    "held": "Held",
}
FAILING: tuple[Status, ...] = ("newly_broken", "changed")
TRAILER = "Twinproof-Accept"
_OF_A_FAULT: dict[str, Status] = {"broken": "newly_broken", "repaired": "fixed", "remaining": "still_broken"}


class Item(BaseModel):
    status: Status
    pattern: str
    """A failure class, or `change` or `boot`."""
    title: str
    detail: str
    id: str = ""
    """What `--accept` takes for a change, and twinproof.yaml for a fault to put aside."""
    lines: list[str] = []
    """`file:line` of the changed lines that its history ran, from the app's folder."""


class Decision(BaseModel):
    verdict: GateVerdict
    reason: str
    next_step: str = ""
    items: list[Item]
    """The worst first."""

    def having(self, status: Status) -> list[Item]:
        return [item for item in self.items if item.status == status]


def decide(report: Report) -> Decision:
    if report.is_inert:
        return Decision(verdict="no_regression", reason=report.reason, items=[])
    items = sorted(_items(report), key=lambda item: list(HEADINGS).index(item.status))
    counts = {status: sum(item.status == status for item in items) for status in HEADINGS}
    tally = ", ".join(f"{count} {HEADINGS[status].lower()}" for status, count in counts.items() if count) + "."
    if any(counts[status] for status in FAILING):
        ids = [item.id for item in items if item.status == "changed"]
        steps = ["Repair what is newly broken."] * bool(counts["newly_broken"])
        accept = " ".join(f"--accept {each}" for each in ids)
        steps += [
            f"If a change is meant, accept it with {accept}, or with a `{TRAILER}: ID` trailer in a commit."
        ] * bool(ids)
        return Decision(verdict="regressed", reason=tally, next_step=" ".join(steps), items=items)
    if not (counts["fixed"] or counts["still_broken"] or counts["held"]):
        reason = "No law could be measured." if report.histories else report.reason
        step = "Run `twinproof doctor` to see what is missing." if report.histories else report.next_step
        return Decision(verdict="unproven", reason=reason, next_step=step, items=items)
    if report.untried:
        reason = f"{tally} But the change is to code that could not be tried. {'. '.join(report.untried[:3])}."
        step = "Declare a flow in twinproof.yaml that reaches it: see docs/manifest.md."
        return Decision(verdict="unproven", reason=reason, next_step=step, items=items)
    if report.blind_spots:
        reason = f"{tally} The app may have done something unseen: {report.blind_spots[0]}."
        return Decision(
            verdict="unproven", reason=reason, next_step="See what Twinproof can read, in docs/stacks.md.", items=items
        )
    return Decision(verdict="no_regression", reason=tally, items=items)


def _items(report: Report) -> Iterator[Item]:
    if report.verdict == "regressed" and not report.histories:
        yield Item(status="newly_broken", pattern="boot", title="The app doesn't start", detail=report.reason)
    for fault in (each for each in report.faults if not each.put_aside):
        detail = f"{fault.history} {'Before: ' * (fault.status == 'repaired')}{fault.detail}"
        status = _OF_A_FAULT[fault.status]
        yield Item(
            status=status, pattern=fault.pattern, title=fault.title, detail=detail, id=fault.id, lines=fault.lines
        )
    for change in report.changes:
        status = "accepted" if change.accepted else "changed" if change.material else "minor"
        yield Item(
            status=status, pattern="change", title=change.text, detail=change.history, id=change.id, lines=change.lines
        )
    faulty = {fault.pattern for fault in report.faults}
    for result in report.classes:
        if result.after.state == "held" and result.pattern not in faulty:
            yield Item(status="held", pattern=result.pattern, title=result.title, detail=result.invariant)
