"""Progress on stderr, results on stdout."""

import json
import re
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from app.progress import Progress
from app.runs.verdicts import wording

if TYPE_CHECKING:
    from workers.proving import ProofSummary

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
    return Text(_CONTROL_CHARACTERS.sub("", text), style)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value.model_dump(mode="json") if hasattr(value, "model_dump") else value, indent=2))


@contextmanager
def watched(timeout: float | None = None) -> Iterator[Progress]:
    """Shows each phase. Ctrl-C, SIGTERM and a hang-up ask the work to stop, so that it cleans up after itself."""
    from app.runs.redact import Redactor

    screen, redactor, stop = console(stderr=True), Redactor(), threading.Event()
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
        with screen.status("") as status:
            yield Progress(on_phase, stop, time.monotonic() + timeout if timeout else None)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def print_proof(summary: "ProofSummary", *, stderr: bool = False) -> None:
    screen = console(stderr=stderr)
    words = wording(summary.verdict)
    screen.print()
    screen.print(
        Text.assemble((f" {words.label.upper()} ", f"bold reverse {COLOURS[words.tone]}"), " ", plain(summary.reason))
    )
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in _proof_rows(summary):
        table.add_row(label, text)
    for line in screen.render_lines(Padding(table, (1, 0, 0, 2), expand=False), pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        screen.print(text)
    screen.print(Text.assemble("\n  ", ("Receipt  ", "bold"), summary.receipt_url), soft_wrap=True)


def _proof_rows(summary: "ProofSummary") -> Iterator[tuple[str, Text]]:
    if summary.invariant:
        yield "Must hold", plain(summary.invariant)
        before, after = ((state, _STATE_COLOURS[state]) for state in (summary.before, summary.after))
        yield "Measured", Text.assemble(before, " -> ", after, (f"  ({summary.pattern})", "dim"))
    for difference in [each for each in summary.differences if each.before != each.after][:4] or summary.differences[
        :1
    ]:
        yield "", plain(f"{difference.label}: {difference.before} -> {difference.after}", "bold")
    for control in summary.broken_controls[:3]:
        yield "Broken", plain(control, "red")
    for finding in summary.findings[:3]:
        yield "Also found", plain(finding)
    for text, side in {text: side for side, text in reversed(summary.output.items())}.items():
        yield f"Output {side}", plain(text, "dim")
    if summary.next_step:
        yield "Next", plain(summary.next_step)
    phases = ", ".join(f"{phase} {seconds:.1f}" for phase, seconds in summary.timings.items())
    yield "Time", Text(f"{summary.seconds:.1f} s" + (f" ({phases})" if phases else ""))
