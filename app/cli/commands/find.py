import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli import options

if TYPE_CHECKING:
    from workers.jobs.findings import Findings


@click.command("find")
@click.option("--path", type=click.Path(path_type=Path), default=".", help="The app's folder.")
@options.seed
@options.timeout
@options.as_json
def command(path: Path, seed: int | None, timeout: float, as_json: bool) -> None:
    """Find faults in an app, and reproduce them.

    Exits 1 if a fault is confirmed, 0 if none is, 2 on bad input, 3 if no experiment could run.
    """
    from app.cli import terminal
    from app.tools.context import local_context
    from app.tools.findings import find_in_folder

    with local_context() as context, terminal.watched(timeout) as progress:
        result = find_in_folder(context, path, seed=seed, progress=progress)
    if as_json:
        terminal.print_json(result)
    else:
        _print(result)
    sys.exit(1 if any(finding.confirmed for finding in result.findings) else 0 if result.ran else 3)


def _print(result: "Findings") -> None:
    import shlex

    from rich.padding import Padding
    from rich.text import Text

    from app.cli.terminal import console, plain

    screen = console()

    def detail(text: str, style: str = "") -> None:
        screen.print(Padding(plain(text, style), (0, 0, 0, 2), expand=False))

    for finding in result.findings:
        badge = (" CONFIRMED ", "bold reverse red") if finding.confirmed else (" SUSPECTED ", "bold reverse yellow")
        screen.print(Text.assemble("\n", badge, " ", plain(finding.title, "bold"), (f"  {finding.severity}", "dim")))
        if finding.file:
            detail(f"{finding.file}:{finding.line}", "cyan")
        detail(finding.summary)
        detail(finding.cost, "dim")
        if finding.fix_arguments:
            screen.print(plain(f"  twinproof fix --bug {shlex.quote(finding.fix_arguments['bug'])}"), soft_wrap=True)
    screen.print(Text.assemble("\n", plain(result.summary, "bold")))
    for question in result.questions:
        detail(f"Is this meant? {question}", "yellow")
    if result.held:
        detail("Held: " + ", ".join(each.pattern for each in result.held), "green")
    for line in (*result.not_checked, *(f"{file} was skipped: {why}." for file, why in result.skipped_files.items())):
        detail(f"Not checked: {line}", "dim")
    screen.print(Text.assemble("\n  ", ("Receipt  ", "bold"), result.receipt_url), soft_wrap=True)
