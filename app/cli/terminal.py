"""Progress on stderr, results on stdout."""

import json
import re
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import click
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from app.progress import Progress
from app.runs.verdicts import wording

if TYPE_CHECKING:
    from app.gate.decision import Item
    from app.gate.formats import CheckResult
    from workers.jobs.proving import ProofSummary

COLOURS = {"good": "green", "bad": "red", "unsure": "yellow", "plain": "blue"}
_STATE_COLOURS = {"held": "green", "violated": "red", "unmeasured": "yellow"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def console(*, stderr: bool = False) -> Console:
    made = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not made.is_terminal:
        made.width = 120
    return made


def plain(text: str, style: str = "") -> Text:
    """An app's or a user's text, with nothing left in it that a terminal would obey."""
    return Text(without_controls(text), style)


def without_controls(text: str) -> str:
    return _CONTROL_CHARACTERS.sub("", text)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value.model_dump(mode="json") if hasattr(value, "model_dump") else value, indent=2))


@contextmanager
def watched(timeout: float | None = None, *, quiet: bool = False) -> Iterator[Progress]:
    """Shows each phase. Ctrl-C, SIGTERM and a hang-up ask the work to stop, so that it cleans up after itself."""
    from app.runs.redact import Redactor

    screen, redactor, stop = console(stderr=True), Redactor(), threading.Event()
    status = screen.status("")
    meta = click.get_current_context().meta
    seen: set[str] = set()

    def on_signal(number: int, _: object) -> None:
        meta["signal_status"] = 128 + number
        stop.set()

    def on_phase(phase: str, detail: str) -> None:
        line = Text.assemble((f"{phase:<8}", "cyan"), plain(redactor.text(detail), "dim"))
        status.update(line)
        if phase not in seen:
            seen.add(phase)
            screen.print(Text("  ") + line)

    previous = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        with nullcontext() if quiet else status:
            yield Progress(on_phase, stop, time.monotonic() + timeout if timeout else None)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def print_result(
    label: str,
    tone: str,
    reason: str,
    rows: Iterable[tuple[str, str | Text]],
    receipt_url: str | None = None,
    *,
    stderr: bool = False,
) -> None:
    screen = console(stderr=stderr)
    screen.print()
    screen.print(Text.assemble(plain(f" {label.upper()} ", f"bold reverse {COLOURS[tone]}"), " ", plain(reason)))
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in rows:
        table.add_row(plain(name), plain(value) if isinstance(value, str) else value)
    for line in screen.render_lines(Padding(table, (1, 0, 0, 2), expand=False), pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        screen.print(text)
    if receipt_url:
        screen.print(Text.assemble("\n  ", ("Receipt  ", "bold"), plain(receipt_url)), soft_wrap=True)


def print_proof(summary: "ProofSummary", *, stderr: bool = False) -> None:
    words = wording(summary.verdict)
    print_result(words.label, words.tone, summary.reason, _proof_rows(summary), summary.receipt_url, stderr=stderr)


def print_check(result: "CheckResult") -> None:
    from app.gate.decision import FAILING, HEADINGS

    rows = [
        (HEADINGS[item.status], plain(_item_text(item), "red" if item.status in FAILING else ""))
        for item in result.items
        if item.status != "held"
    ]
    rows += (
        [("Held", plain(", ".join(item.pattern for item in held), "dim"))] if (held := result.having("held")) else []
    )
    rows += [("Next", plain(result.next_step))] if result.next_step else []
    words = wording(result.verdict)
    print_result(words.label, words.tone, result.reason, rows, result.receipt_url)


def _item_text(item: "Item") -> str:
    handle = f"  [{item.id}]" if item.status in ("changed", "accepted", "still_broken") else ""
    return "\n".join(filter(None, [item.title + handle, item.detail, ", ".join(item.lines[:3])]))


def _proof_rows(summary: "ProofSummary") -> Iterator[tuple[str, Text]]:
    if summary.invariant:
        yield "Must hold", plain(summary.invariant)
        before, after = ((state, _STATE_COLOURS[state]) for state in (summary.before, summary.after))
        yield "Measured", Text.assemble(before, " -> ", after, (f"  ({summary.pattern})", "dim"))
    for difference in [each for each in summary.differences if each.before != each.after][:4] or summary.differences[
        :1
    ]:
        yield "", plain(f"{difference.label}: {difference.before} -> {difference.after}", "bold")
    for control in [each for each in summary.broken_controls if each.partition(". ")[0] not in summary.reason][:3]:
        yield "Broken", plain(control, "red")
    for change in [each for each in summary.changes if not each.material][:3]:
        yield "Minor", plain(change.text)
    for finding in summary.findings[:3]:
        yield "Also found", plain(finding)
    for text, side in {text: side for side, text in reversed(summary.output.items())}.items():
        yield f"Output {side}", plain(text, "dim")
    if summary.offered_check:
        yield "Check", plain(f"{summary.offered_check}Save this as a file, and pass it with --check.")
    if summary.next_step:
        yield "Next", plain(summary.next_step)
    phases = ", ".join(f"{phase} {seconds:.1f}" for phase, seconds in summary.timings.items())
    played = f", {summary.histories} histories" if summary.histories else ""
    yield "Time", Text(f"{summary.seconds:.1f} s{played}" + (f" ({phases})" if phases else ""))
