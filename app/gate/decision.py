"""Sorts every measurement of two trees by how it changed, and decides whether the change may merge."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from app.proof.probes import CUT_SHORT
from app.proof.report import Check, ClassResult, Report

GateVerdict = Literal["no_regression", "regressed", "unproven"]
Status = Literal["newly_broken", "no_longer_measured", "fixed", "still_broken", "unmeasured", "held"]

EXIT_CODES: dict[GateVerdict, int] = {"no_regression": 0, "regressed": 1, "unproven": 3}
HEADINGS: dict[Status, str] = {
    "newly_broken": "Newly broken",
    "no_longer_measured": "No longer measured",
    "fixed": "Fixed",
    "still_broken": "Still broken",
    "unmeasured": "Unmeasured",
    "held": "Held",
}
FAILING: tuple[Status, ...] = ("newly_broken", "no_longer_measured")


class Item(BaseModel):
    status: Status
    pattern: str
    """A failure class, or `control` or `boot`."""
    title: str
    detail: str


class Decision(BaseModel):
    verdict: GateVerdict
    reason: str
    next_step: str = ""
    items: list[Item]
    """One for each class and status, the worst first."""

    def having(self, status: Status) -> list[Item]:
        return [item for item in self.items if item.status == status]


def decide(report: Report) -> Decision:
    items = [item for result in report.classes for item in _items(result)]
    items += [
        Item(status="newly_broken", pattern="control", title=control.title, detail=control.detail)
        for control in report.controls
        if not control.intact
    ]
    if report.verdict == "regressed" and not any(item.status == "newly_broken" for item in items):
        items.append(Item(status="newly_broken", pattern="boot", title="The app runs", detail=report.reason))
    if any(not control.intact for control in report.controls):
        for item in (item for item in items if item.status == "fixed"):
            item.status, item.detail = "unmeasured", "The fault no longer shows, but a broken control may be hiding it."
    items.sort(key=lambda item: list(HEADINGS).index(item.status))
    counts = {status: sum(item.status == status for item in items) for status in HEADINGS}
    tally = ", ".join(f"{count} {HEADINGS[status].lower()}" for status, count in counts.items() if count) + "."
    if any(counts[status] for status in FAILING):
        return Decision(verdict="regressed", reason=tally, next_step="Restore what the change broke.", items=items)
    if not (counts["fixed"] or counts["still_broken"] or counts["held"]):
        reason = report.reason if report.verdict == "unproven" else "No invariant could be measured."
        return Decision(verdict="unproven", reason=reason, next_step=report.next_step, items=items)
    if unseen := next((gap for gap in report.not_checked if gap.startswith("Unseen:")), None):
        next_step = "Let the app use a store that Twinproof can read; see docs/proofs.md."
        return Decision(verdict="unproven", reason=f"{tally} {unseen}", next_step=next_step, items=items)
    return Decision(verdict="no_regression", reason=tally, items=items)


def _items(result: ClassResult) -> Iterator[Item]:
    before, after = ({check.key: check for check in side.checks} for side in (result.before, result.after))
    measures_nothing_now = all(check.state == "unmeasured" for check in after.values())
    found: dict[Status, Check] = {}
    for key in before | after:
        if status := _status(before.get(key), after.get(key), measures_nothing_now):
            found.setdefault(status, before[key] if status == "fixed" else after.get(key) or before[key])
    # A class is not called fixed or held while another of its forms is broken or lost.
    if found.keys() & {*FAILING, "still_broken"}:
        found = {status: check for status, check in found.items() if status in (*FAILING, "still_broken")}
    else:
        found = next(
            ({status: found[status]} for status in HEADINGS if status in found and status != "unmeasured"), found
        )
    for status, check in found.items():
        detail = check.detail if check.key in after else "Its trial no longer runs."
        if status == "fixed":
            detail = f"Before: {detail}"
        elif status == "still_broken" and (check.key not in before or before[check.key].state == "unmeasured"):
            detail += " It could not be measured before."
        yield Item(status=status, pattern=result.pattern, title=result.title, detail=f"{check.title}. {detail}".strip())


def _status(before: Check | None, after: Check | None, measures_nothing_now: bool) -> Status | None:
    old = before.state if before else "unmeasured"
    if after is None:
        # Forms follow what the app does, so one that held may rightly be gone. The controls compare what it does.
        return "no_longer_measured" if old == "violated" or (old == "held" and measures_nothing_now) else None
    if after.state == "violated":
        return "newly_broken" if old == "held" else "still_broken"
    if after.state == "held":
        return "fixed" if old == "violated" else "held"
    newly_cut_short = after.key == CUT_SHORT and before is None
    return "no_longer_measured" if old != "unmeasured" or newly_cut_short else "unmeasured"
